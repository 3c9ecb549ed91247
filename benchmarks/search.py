"""Compare indexing and search with BlackLab and with plain SQL in DuckDB, on a synthetic corpus."""

import argparse
import functools
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import zamler
from benchmarks import print_table
from benchmarks.blacklab import BlackLab
from tests.support.synthetic_library import LibraryGenerator
from zamler.settings import Settings
from zamler.stages.index import Index
from zamler.stages.pipeline import run_stages

_LIBRARIES = "import deltalake, msgspec, numpy, pyarrow.compute, pyarrow.parquet, regex, threadpoolctl"
_TOKEN_ORDER_WINDOW = "WINDOW w AS (PARTITION BY doc_id ORDER BY sentence_id, position)"


def build_queries(rare: str) -> dict[str, tuple[str, str]]:
    """Map each query's name to its CQL, and to a SQL expression for the number of hits that start at a token."""
    return {
        "all nouns": ('[wholetag="N"]', "(tag = 'N')::INT"),
        "ADJ N": ('[wholetag="ADJ"] [wholetag="N"]', "(tag = 'ADJ' AND lead(tag) OVER w = 'N')::INT"),
        "D, a gap of 0-2, N": (
            '[wholetag="D"] []{0,2} [wholetag="N"]',
            " + ".join(f"(tag = 'D' AND lead(tag, {step}, '') OVER w = 'N')::INT" for step in (1, 2, 3)),
        ),
        "a common word": ('[word="און"]', "(word = 'און')::INT"),
        "a suffix": ('[word=".*ונג"]', "(word LIKE '%ונג')::INT"),
        "a rare word": (f'[word="{rare}"]', f"(word = '{rare}')::INT"),
        "a tag, a rare word": (f'[wholetag="D"] [word="{rare}"]', f"(tag = 'D' AND lead(word) OVER w = '{rare}')::INT"),
    }


def find_rare_word(lake: Path, frequency: int = 50) -> str:
    """Return a noun that has about `frequency` tokens."""
    counted = "SELECT word, sum(token_count) AS n FROM index WHERE part = 'postings' AND tag = 'N' GROUP BY word"
    is_plain_noun = "n = frequency AND regexp_full_match(word, '[א-ת]+')"
    query = f"SELECT word FROM ({counted}) JOIN vocabulary USING (word) WHERE {is_plain_noun}"
    return zamler.sql(f"{query} ORDER BY abs(n - {frequency}), word LIMIT 1", lake)[0][0].as_py()


def compare_indexing(lake: Path, peer: BlackLab | None) -> list[dict[str, Any]]:
    def reindex(run: Callable[[], object]) -> float:
        shutil.rmtree(lake / "index", ignore_errors=True)
        return _time_call(run)

    # In a session that has run a job, as it has in `zamler run`.
    shutil.copytree(lake / "tagged", lake.with_name("warm-up") / "tagged", dirs_exist_ok=True)
    shutil.rmtree(lake.with_name("warm-up") / "index", ignore_errors=True)
    job_seconds = _time_call(lambda: run_stages([Index()], lake.with_name("warm-up"), Settings()))
    seconds = reindex(lambda: run_stages([Index()], lake, Settings()))
    tokens = zamler.sql("SELECT sum(token_count)::BIGINT FROM tagged", lake)[0][0].as_py()
    runs = {
        "zamler": (seconds, _measure_index_bytes(lake / "index")),
        "zamler, with Spark's start": (job_seconds, None),
    }
    if peer:
        runs["BlackLab"] = (peer.build_index(lake), sum(path.stat().st_size for path in peer.index.rglob("*")))
    return [
        {
            "indexer": name,
            "tokens/s": round(tokens / elapsed),
            "zamler is faster by": round(elapsed / seconds, 1),
            "bytes per token": size and round(size / tokens, 2),
        }
        for name, (elapsed, size) in runs.items()
    ]


def compare_queries(lake: Path, peer: BlackLab | None, with_sql: bool = True) -> list[dict[str, Any]]:
    """Time the full count and the first page of each query, warm. SQL computes only the count."""

    def search(query: str) -> int:
        result = zamler.search(query, lake, "all", duplicates=True, log_notices=False)  # as the peers count
        result.concordance()
        return result.count()

    def count_in_sql(hits: str) -> int:
        return zamler.sql(
            f"SELECT sum(n)::BIGINT FROM (SELECT {hits} AS n FROM tokens WHERE region = 'body' {_TOKEN_ORDER_WINDOW})",
            lake,
        )[0][0].as_py()

    queries, rows = build_queries(find_rare_word(lake)), []
    peer_results = peer.run_queries([query for query, _ in queries.values()]) if peer else []
    for query_index, (name, (query, sql)) in enumerate(queries.items()):
        seconds = statistics.median([_time_call(functools.partial(search, query)) for _ in range(12)][5:])
        row, counts = {"query": name, "hits": search(query), "ms": round(1000 * seconds, 1)}, []
        if peer_results:
            counts.append(peer_results[query_index][0])
            row |= {
                "BlackLab ms": round(1000 * peer_results[query_index][1], 1),
                "zamler is faster by": round(peer_results[query_index][1] / seconds, 1),
            }
        if with_sql:
            started = time.perf_counter()
            counts.append(count_in_sql(sql))
            row["SQL ms"] = round(1000 * (time.perf_counter() - started))
        rows.append(row | {"counts agree": all(count == row["hits"] for count in counts)})
    return rows


def compare_cold_start(lake: Path) -> list[dict[str, Any]]:
    """Time new processes, alternating between the commands, with the files in the page cache."""
    lines = {"importing the libraries": ["-c", _LIBRARIES]}
    for frequency in (3, 50):
        search = ["-m", "zamler", "search", "--lake", str(lake), find_rare_word(lake, frequency)]
        lines[f"zamler search, a word with {frequency} hits"] = search
    run = functools.partial(subprocess.run, check=True, capture_output=True)
    rounds = [
        [_time_call(functools.partial(run, [sys.executable, *line])) for line in lines.values()] for _ in range(9)
    ]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    return [
        {"command": name, "ms": round(1000 * elapsed), "ratio": round(elapsed / medians[0], 2)}
        for name, elapsed in zip(lines, medians, strict=True)
    ]


def _measure_index_bytes(index: Path) -> int:
    """Return the size of `index` without page and line numbers, which the peer does not store."""
    size = 0
    for path in index.glob("segment=*/*/*.parquet"):
        footer = pq.read_metadata(path)
        column = [field.path for field in footer.schema].index("lines")
        lines = (footer.row_group(group).column(column).total_compressed_size for group in range(footer.num_row_groups))
        size += path.stat().st_size - sum(lines)
    return size


def _time_call(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory of real .txt books")
    parser.add_argument("--work", type=Path, required=True, help="a directory with 5 GB to spare")
    parser.add_argument("--blacklab", type=Path, help="a directory with BlackLab 4.0's JARs and all that they need")
    parser.add_argument("--tokens", type=int, default=52_000_000)
    arguments = parser.parse_args()
    directory = arguments.work.resolve() / str(arguments.tokens)
    books, lake = directory / "books", directory / "lake"
    if not books.exists():
        LibraryGenerator(arguments.corpus).write_library(books, arguments.tokens, seed=0)
    if not (lake / "tagged").exists():
        subprocess.run([sys.executable, "-m", "zamler", "run", books, "--lake", lake], check=True)
    peer = BlackLab(arguments.blacklab, directory) if arguments.blacklab else None
    print_table("Indexing", compare_indexing(lake, peer))
    print_table("Warm queries", compare_queries(lake, peer))
    print_table("A cold command", compare_cold_start(lake))


if __name__ == "__main__":
    main()
