"""Compare the pipeline with its peers, on one synthetic library and the same cores. zamler's times include start-up."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import zamler
from benchmarks import print_table
from tests.support.synthetic_library import get_cached_library
from zamler.lake.execution.session import get_spark_session
from zamler.lake.lake import Lake
from zamler.lake.location import Location
from zamler.lake.tables import COOCCURRENCE_WORDS, TOKENIZED
from zamler.settings import CooccurSettings
from zamler.util.arrays import join_lines
from zamler.util.threads import count_usable_cpus

_PEER_BOOK_STEP = 10  # the slow peers get one book in so many
_PARTS = ("tagged", "cooccurrence", "self-join", "one-core")
_DEFAULT_JVM_PROPERTIES = {"spark.driver.defaultJavaOptions": "-XX:+UseParallelGC", "spark.log.level": "ERROR"}
_RUN_STAGES_SCRIPT = """
import json, logging, sys
from zamler.settings import Settings
from zamler.stages.pipeline import run_stages
from zamler.stages.registry import get_stages
logging.basicConfig(format="%(message)s"); logging.getLogger("zamler").setLevel(logging.INFO)
stages = [get_stages()[name](**options) for name, options in json.loads(sys.argv[1]).items()]
run_stages(stages, sys.argv[2], Settings())
"""


class PipelineComparison:
    """Runs the comparisons on the library `books`, and collects one row for each in `rows`."""

    def __init__(self, books: Path, work_directory: Path) -> None:
        self.books, self.work_directory, self.lake = books, work_directory, work_directory / "lake"
        self.rows: list[dict[str, object]] = []

    def compare_tagging(self, twin: Path, treebank: Path) -> float:
        seconds, text = self._time_from_files("tag"), self._export_tokenized_text()
        single_core_seconds = _time_command(
            [sys.executable, "-m", "zamler", "tag", "--pretokenized", text], on_one_core=True
        )
        self._record_ratio(
            "files to tagged table",
            seconds,
            "`tag --pretokenized` on one core, times the cores",
            single_core_seconds / count_usable_cpus(),
        )

        (sample_path := self.work_directory / "some-books").mkdir()
        for book in sorted(self.books.iterdir())[::_PEER_BOOK_STEP]:
            shutil.copy(book, sample_path)
        command = [twin, "-m", "benchmarks.spark_nlp_peer", treebank, sample_path, self.work_directory / "spark-nlp"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_")}
        peer = json.loads(subprocess.check_output(list(map(str, command)), env=environment).splitlines()[-1])
        token_fraction = self._compute_token_fraction([book.stem for book in sample_path.iterdir()])
        self._record_ratio(
            "files to tagged table",
            seconds,
            f"Spark NLP, {peer['accuracy']}% correct",
            peer["seconds"] / token_fraction,
        )
        return seconds

    def compare_cooccurrence(self, glove: Path) -> None:
        seconds, text, settings = self._time_from_files("cooccur"), self._export_tokenized_text(), CooccurSettings()
        words, pairs, shuffled = (self.work_directory / name for name in ("words.txt", "pairs.bin", "shuffled.bin"))
        programs = [
            (["vocab_count", "-min-count", settings.min_count], text, words),
            (["cooccur", "-memory", 8, "-vocab-file", words, "-window-size", settings.window], text, pairs),
            (["shuffle", "-memory", 8], pairs, shuffled),
        ]
        program_seconds = [
            _time_command([glove / name, *options, "-verbose", 0], source, out, working_directory=self.work_directory)  # type: ignore[operator]
            for (name, *options), source, out in programs
        ]
        self._record_ratio(
            "files to co-occurrence table",
            seconds,
            f"Stanford's three programs, {[round(value) for value in program_seconds]} s",
            sum(program_seconds),
        )
        pairs.unlink()
        shuffled.unlink()

    def compare_self_join(self) -> None:
        """Compare `cooccur` with a Spark SQL self-join. Both start from the `tokenized` table."""
        for table in ("cooccurrence", "cooccurrence_words"):
            shutil.rmtree(self.lake / table, ignore_errors=True)
        seconds = self._time_stages({"cooccur": {}})
        lake = Lake(get_spark_session(_DEFAULT_JVM_PROPERTIES), Location.parse(self.lake))
        books = sorted(lake.reader.get_book_fingerprints(TOKENIZED))[::_PEER_BOOK_STEP]
        sentences = (
            lake.scan_table(TOKENIZED).to_frame().where(F.col("doc_id").isin(books) & (F.col("region") == "body"))
        )
        sentences.repartition(2 * count_usable_cpus()).write.format("delta").save(
            sample_path := str(self.work_directory / "some-sentences")
        )
        tables = list(
            map(
                lake.spark.read.format("delta").load,
                [sample_path, lake.location.get_table_uri(COOCCURRENCE_WORDS.name)],
            )
        )
        for rows in tables:  # or the cost of a first read would be scaled up too
            rows.first()
        started = time.perf_counter()
        pairs = count_by_self_join(tables[0], tables[1], CooccurSettings().window)
        pairs.write.format("delta").save(str(self.work_directory / "self-join"))
        self._record_ratio(
            "co-occurrence",
            seconds,
            "explode, self-join and group",
            (time.perf_counter() - started) / self._compute_token_fraction(books),
        )

    def compare_one_core(self, seconds: float) -> None:
        self._record_ratio(
            "files to tagged table", seconds, "the same on one core", self._time_from_files("tag", on_one_core=True)
        )

    def _time_from_files(self, last_stage: str, on_one_core: bool = False) -> float:
        shutil.rmtree(self.lake, ignore_errors=True)
        return self._time_stages({"ingest": {"books": str(self.books)}, "tokenize": {}, last_stage: {}}, on_one_core)

    def _time_stages(self, steps: dict[str, dict[str, str]], on_one_core: bool = False) -> float:
        return _time_command(
            [sys.executable, "-c", _RUN_STAGES_SCRIPT, json.dumps(steps), self.lake], on_one_core=on_one_core
        )

    def _export_tokenized_text(self) -> Path:
        if not (path := self.work_directory / "tokenized.txt").exists():
            query = "SELECT replace(words, chr(9), ' ') AS words FROM tokenized WHERE region = 'body'"
            with path.open("w", encoding="utf-8") as file:
                for sentences in zamler.sql(query, self.lake)["words"].chunks:
                    print(join_lines(sentences.cast(pa.string())), file=file)
        return path

    def _compute_token_fraction(self, books: list[str]) -> float:
        sizes = {row["doc_id"]: row["token_count"] for row in zamler.sql("FROM documents", self.lake).to_pylist()}
        return sum(map(sizes.__getitem__, books)) / sum(sizes.values())

    def _record_ratio(self, task: str, seconds: float, peer: str, peer_seconds: float) -> None:
        row = {"work": task, "zamler s": round(seconds, 1), "peer": peer, "peer s": round(peer_seconds, 1)}
        self.rows.append(row | {"ratio": round(peer_seconds / seconds, 2)})
        print(self.rows[-1], file=sys.stderr)


def count_by_self_join(sentences: DataFrame, words: DataFrame, window: int) -> DataFrame:
    """Count one triangle of co-occurrences in plain Spark SQL, on integer ids. Unknown words add distance."""
    tokens = sentences.select(
        "fingerprint", "sentence_id", F.posexplode(F.split("words", r"[ \t]")).alias("at", "word")
    )
    tokens = tokens.join(F.broadcast(words.select("word", "word_id")), "word", "inner").drop("word")
    token_pairs = tokens.alias("a").join(tokens.alias("b"), ["fingerprint", "sentence_id"], "inner")
    gap, id_columns = F.col("b.at") - F.col("a.at"), ("a.word_id", "b.word_id")
    keys = F.greatest(*id_columns).alias("word_id"), F.least(*id_columns).alias("context_id")
    return token_pairs.where(gap.between(1, window)).groupBy(*keys).agg(F.sum(1 / gap).alias("weight"))


def _time_command(
    command: Sequence[object],
    source: Path | None = None,
    out: Path | None = None,
    working_directory: Path | None = None,
    on_one_core: bool = False,
) -> float:
    pinned = ["taskset", "-c", max(os.sched_getaffinity(0))] if on_one_core else []
    with (source or Path(os.devnull)).open("rb") as input_file, (out or Path(os.devnull)).open("wb") as output_file:
        started = time.perf_counter()
        subprocess.run(
            list(map(str, [*pinned, *command])), stdin=input_file, stdout=output_file, cwd=working_directory, check=True
        )
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ratios", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds corpus/ and ppchy/")
    parser.add_argument("--work", type=Path, required=True, help="a directory with 20 GB to spare")
    parser.add_argument("--twin", type=Path, required=True, help="the Python of the twin stack, for Spark NLP")
    parser.add_argument("--glove", type=Path, help="Stanford's `glove` binary, beside its other programs")
    parser.add_argument("--millions", type=int, default=65, help="of tokens")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS, help="the last two need the first")
    arguments = parser.parse_args()
    books = get_cached_library(arguments.data / "corpus", arguments.work, arguments.millions)
    work_directory = arguments.work.resolve() / "ratios"
    shutil.rmtree(work_directory, ignore_errors=True)
    work_directory.mkdir()
    comparison = PipelineComparison(books, work_directory)
    if "tagged" in arguments.only:
        seconds = comparison.compare_tagging(arguments.twin, arguments.data / "ppchy")
        if "one-core" in arguments.only:
            comparison.compare_one_core(seconds)
    if "cooccurrence" in arguments.only and arguments.glove:
        comparison.compare_cooccurrence(arguments.glove.resolve().parent)
    if "self-join" in arguments.only:
        comparison.compare_self_join()
    print_table(f"{arguments.millions}M synthetic tokens, on {count_usable_cpus()} cores", comparison.rows)


if __name__ == "__main__":
    main()
