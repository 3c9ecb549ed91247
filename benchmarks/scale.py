"""Measure each stage's time, memory, shuffle and disk use on a synthetic library."""

import argparse
import json
import logging
import shutil
import time
from pathlib import Path
from typing import Any

import zamler
from benchmarks import print_table
from benchmarks.resource_usage import measure_disk_megabytes, measure_resources
from tests.support.synthetic_library import get_cached_library
from zamler.lake.backend import BackendFactory, select_backend
from zamler.lake.execution.session import get_spark_session
from zamler.lake.spark.backend import SparkBackend
from zamler.settings import CooccurSettings, EmbedSettings, Settings
from zamler.stages.ingest import Ingest
from zamler.stages.pipeline import run_stages
from zamler.stages.registry import get_stages

STAGES = ("ingest", "tokenize", "tag", "index", "cooccur", "embed")
_MAX_VECTOR_WORDS = 500_000  # at 5 kB each


def measure_stages(books: Path, lake: Path, stages: list[str], through_spark: bool) -> list[dict[str, Any]]:
    settings = Settings(cooccur=CooccurSettings(max_words=_MAX_VECTOR_WORDS), embed=EmbedSettings(passes=1))
    started = time.perf_counter()
    spark = get_spark_session(settings.spark_properties, not through_spark)
    backend_factory: BackendFactory = SparkBackend if through_spark else select_backend
    rows: list[dict[str, Any]] = []
    startup_seconds = round(time.perf_counter() - started, 1)
    for stage in stages:
        previous_megabytes = measure_disk_megabytes(lake)
        step = Ingest(books=str(books)) if stage == "ingest" else get_stages()[stage]()
        with measure_resources(spark) as measurements:
            run_stages([step], lake, settings, spark, backend_factory=backend_factory)
        rows.append({"stage": stage, **measurements, "disk MB": measure_disk_megabytes(lake) - previous_megabytes})
        logging.info("%s", rows[-1])
    return [dict.fromkeys(rows[0]) | {"stage": "starting Spark", "seconds": startup_seconds}, *rows]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory of real .txt books")
    parser.add_argument("--work", type=Path, required=True, help="a directory with 50 bytes per token to spare")
    parser.add_argument("--millions", type=int, required=True, help="of tokens")
    parser.add_argument(
        "--stages",
        nargs="+",
        choices=[*STAGES, "normalize", "diacritize", "variants"],
        default=STAGES,
        help="without ingest, on the last lake",
    )
    parser.add_argument("--books", type=int, help="default: as many as the real library has for so many tokens")
    parser.add_argument("--through-spark", action="store_true", help="Spark reads and writes, as on a cluster")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("py4j").setLevel(logging.WARNING)
    books = get_cached_library(arguments.corpus, arguments.work, arguments.millions, arguments.books)
    lake = books.with_name(books.name.replace("books", "spark-lake" if arguments.through_spark else "lake"))
    if "ingest" in arguments.stages:
        shutil.rmtree(lake, ignore_errors=True)
    rows = measure_stages(books, lake, arguments.stages, arguments.through_spark)
    [sizes] = zamler.sql(
        "SELECT CAST(sum(frequency) AS BIGINT) AS tokens, count(*) AS types FROM vocabulary", lake
    ).to_pylist()
    sizes |= {"books": len(list(books.iterdir())), "text MB": measure_disk_megabytes(books)}
    print_table(f"Synthetic: {sizes}", rows)
    result_path = lake.with_suffix(".json")
    earlier = (
        json.loads(result_path.read_text())["stages"]
        if result_path.exists() and "ingest" not in arguments.stages
        else {}
    )
    result_path.write_text(json.dumps(sizes | {"stages": earlier | {row["stage"]: row for row in rows}}))


if __name__ == "__main__":
    main()
