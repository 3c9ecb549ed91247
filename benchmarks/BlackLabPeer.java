import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import nl.inl.blacklab.index.DocumentFormats;
import nl.inl.blacklab.index.Indexer;
import nl.inl.blacklab.queryParser.corpusql.CorpusQueryLanguageParser;
import nl.inl.blacklab.search.BlackLab;
import nl.inl.blacklab.search.results.ContextSize;
import nl.inl.blacklab.search.results.QueryInfo;
import nl.inl.blacklab.search.results.SearchSettings;

/** `index DIR INDEX THREADS` or `search QUERIES INDEX THREADS`. Each result is a line that starts with "=". */
public class BlackLabPeer {
    public static void main(String[] arguments) throws Exception {
        File input = new File(arguments[1]), directory = new File(arguments[2]);
        int threads = Integer.parseInt(arguments[3]);
        if (arguments[0].equals("index")) index(input, directory, threads);
        else search(input.toPath(), directory, threads);
        System.exit(0);
    }

    static void index(File books, File directory, int threads) throws Exception {
        long started = System.nanoTime();
        DocumentFormats.addConfigFormatsInDirectories(List.of(books));
        Indexer indexer = Indexer.create(BlackLab.openForWriting(directory, true, "tagged"));
        indexer.setNumberOfThreadsToUse(threads);
        indexer.index(books, "*.tsv");
        indexer.close();
        System.out.println("= " + (System.nanoTime() - started) / 1e9);
    }

    /** The count and the median seconds of the later rounds, by which time the JVM has compiled its code. */
    static void search(Path queries, File directory, int threads) throws Exception {
        var index = BlackLab.createEngine(threads, threads).open(directory);
        index.setSearchSettings(SearchSettings.get(Integer.MAX_VALUE, Integer.MAX_VALUE));
        for (String query : Files.readAllLines(queries)) {
            double[] seconds = new double[12];
            long count = 0;
            for (int round = 0; round < seconds.length; round++) {
                long started = System.nanoTime();
                var hits = index.find(CorpusQueryLanguageParser.parse(query).toQuery(QueryInfo.create(index)));
                count = hits.size();
                hits.window(0, Math.min(50, count)).kwics(ContextSize.get(8, ContextSize.MAX_HIT_SIZE));
                seconds[round] = (System.nanoTime() - started) / 1e9;
            }
            Arrays.sort(seconds, 5, 12);
            System.out.println("= " + count + " " + seconds[8]);
        }
    }
}
