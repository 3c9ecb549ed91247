"""BlackLab as a peer, run from a directory of its JARs and configured to store only what the queries need."""

import shutil
import subprocess
from pathlib import Path

import zamler
from zamler.util.threads import count_usable_cpus

_INPUT_FORMAT = """
fileType: tabular
fileTypeOptions: {type: tsv, columnNames: true, escapeCharacter: "\\x01", quoteCharacter: "\\x02"}
store: false
annotatedFields:
  contents:
    annotations:
    - {name: word, valuePath: word, sensitivity: s}
    - {name: wholetag, valuePath: tag, sensitivity: s}
"""


class BlackLab:
    def __init__(self, jars: Path, directory: Path) -> None:
        self._jars, self._books, self.index = jars, directory / "tsv", directory / "blacklab"

    def build_index(self, lake: Path) -> float:
        """Index the body text of `lake`, and return the seconds taken, excluding the export of BlackLab's input."""
        for directory in (self._books, self.index):
            shutil.rmtree(directory, ignore_errors=True)
        self._books.mkdir()
        (self._books / "tagged.blf.yaml").write_text(_INPUT_FORMAT)
        pairs = "list_zip(split(replace(words, chr(9), ' '), ' '), split(tags, ' '))"
        lines = f"array_to_string([pair[1] || chr(9) || pair[2] FOR pair IN {pairs}], chr(10))"
        body = "FROM tagged WHERE region = 'body' GROUP BY doc_id"
        books = f"SELECT string_agg({lines}, chr(10) ORDER BY sentence_id) {body}"
        for index, book in enumerate(zamler.sql(books, lake)[0]):
            (self._books / f"{index}.tsv").write_text(f"word\ttag\n{book.as_py()}\n", "utf-8")
        [(seconds,)] = self._run_action("index", self._books)
        return seconds

    def run_queries(self, queries: list[str]) -> list[list[float]]:
        """Return [hit count, seconds] for each of `queries`."""
        (self._books / "queries").write_text("\n".join(query.replace('="', '="(?-i)') for query in queries), "utf-8")
        return self._run_action("search", self._books / "queries")

    def _run_action(self, action: str, source: Path) -> list[list[float]]:
        jars = self._jars / "*"
        java = ["java", "-Xmx8g", "-XX:+UseParallelGC", "-cp", jars, Path(__file__).with_name("BlackLabPeer.java")]
        output = subprocess.check_output(
            [*map(str, java), action, source, self.index, str(count_usable_cpus())], text=True
        )
        return [list(map(float, line.split()[1:])) for line in output.splitlines() if line.startswith("= ")]
