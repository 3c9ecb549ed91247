"""The two backends read and write tables alike, and each can continue from the other's commits."""

import dataclasses
import json
import shutil
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable

import zamler
from tests.lake.builders import get_table_states
from tests.stages.delta_log import clean_up_log
from tests.support.stages import run_steps
from zamler.errors import ZamlerError
from zamler.lake.backend import select_backend
from zamler.lake.execution.workers import ArrowPipeline, map_in_tasks
from zamler.lake.filters import InFilter
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.local.backend import LocalBackend
from zamler.lake.location import Location
from zamler.lake.spark.backend import SparkBackend
from zamler.lake.spark.reader import SparkReader
from zamler.lake.tables import PAGES, REJECTS, TOKENIZED, get_table
from zamler.lake.views import get_views
from zamler.settings import Settings

NORMALIZED = get_table("normalized")
SPEC = StageSpec("ingest")


@pytest.fixture(params=[select_backend, pytest.param(SparkBackend, marks=pytest.mark.classic)])
def open_lake(request, spark, make_lake_name, tmp_path):
    location = Location.parse(make_lake_name())
    return lambda: Lake(spark, location, str(tmp_path / "files"), backend_factory=request.param)


def build_rows(table, **columns):
    row_count = len(columns["doc_id"])
    return pa.table({name: columns.get(name, [None] * row_count) for name in table.schema.names}, table.schema)


def build_pages(*books):
    return build_rows(PAGES, doc_id=books, sequence=[0] * len(books), text=[f"of {book}" for book in books])


def collect_rows(pipeline):
    return [tuple(row) for row in pipeline.to_frame().collect()]


@pytest.mark.parametrize("replacing", [None, InFilter("source", ["a"])], ids=["whole", "in part"])
def test_write_planned_on_an_old_version_raises_a_conflict(open_lake, replacing):
    def write_reject(lake, reason):
        lake.write_table(REJECTS, pa.table({"source": ["a"], "reason": [reason]}), SPEC, replacing)

    first_writer, early_planner, second_writer = (open_lake() for _ in range(3))
    early_planner.reader.get_state(REJECTS)
    write_reject(first_writer, "first")
    write_reject(second_writer, "second")
    for stale_lake in (first_writer, early_planner):
        with pytest.raises(ZamlerError, match="another run changed rejects"):
            write_reject(stale_lake, "late")
    assert first_writer.reader.read_rows(REJECTS) == [{"source": "a", "reason": "second"}]


def test_column_that_old_files_lack_is_null_until_a_write_adds_it(spark, open_lake):
    old_pages = dataclasses.replace(PAGES, schema=PAGES.schema.remove(PAGES.schema.get_field_index("page")))
    open_lake().write_table(old_pages, build_pages("a", "b").drop_columns("page"), SPEC)
    lake = open_lake()

    def assert_pages(expected):
        assert sorted(collect_rows(lake.scan_table(PAGES, "doc_id", "page"))) == expected
        for reader in (lake.reader, SparkReader(spark, lake.location)):
            assert [
                tuple(row.values()) for row in reader.read_rows(PAGES, "doc_id", "page", order_by="doc_id")
            ] == expected

    assert_pages([("a", None), ("b", None)])
    lake.write_table(PAGES, build_rows(PAGES, doc_id=["c"], page=[7]), SPEC, InFilter("doc_id", ["c"]))
    assert_pages([("a", None), ("b", None), ("c", 7)])


def get_table_directory(lake, table):
    location = lake.spark.sql(f"DESCRIBE DETAIL {lake.location.get_identifier(table.name)}").first().location
    return location.removeprefix("file:") if lake.location.in_catalog else f"{lake.location}/{table.name}"


def test_delta_rs_reads_a_table_that_workers_wrote(spark, open_lake):
    lake = open_lake()
    lake.write_table(
        PAGES, ArrowPipeline.from_items(spark, [build_pages("a")], lambda table: [table], PAGES.schema), SPEC
    )
    assert DeltaTable(get_table_directory(lake, PAGES)).to_pyarrow_table().to_pylist() == build_pages("a").to_pylist()


def test_record_and_conflict_detection_survive_log_clean_up(spark, open_lake):
    spec = StageSpec("ingest", settings={"encoding": "it's \\ ${ב}"})
    open_lake().write_table(PAGES, build_pages("a"), SPEC)
    open_lake().write_table(PAGES, build_pages("b"), spec)
    clean_up_log(get_table_directory(open_lake(), PAGES))
    stale_lake, other_lake = open_lake(), open_lake()
    assert stale_lake.reader.get_state(PAGES).written_version is None
    assert stale_lake.reader.get_record(PAGES)["settings"] == spec.settings
    other_lake.write_table(PAGES, build_pages("c"), spec, InFilter("doc_id", ["c"]))
    with pytest.raises(ZamlerError, match="another run changed pages"):
        stale_lake.write_table(PAGES, build_pages("d"), SPEC)
    assert SparkReader(spark, stale_lake.location).get_record(PAGES)["settings"] == spec.settings
    assert open_lake().reader.get_book_fingerprints(PAGES).keys() == {"b", "c"}


def test_catalog_view_is_altered_when_its_definition_changes(spark, tmp_path):
    location = Location.parse(f"spark_catalog.views_{abs(hash(tmp_path))}")
    sentences = build_rows(TOKENIZED, doc_id=["a"], sentence_id=[0], words=["ער קומט"])
    old_view = dataclasses.replace(
        get_views()[0], build_query=lambda dialect, tokenized: f"SELECT words FROM {tokenized}"
    )
    with mock.patch("zamler.lake.spark.catalog_views.get_views", return_value=[old_view]):
        Lake(spark, location).write_table(TOKENIZED, sentences, SPEC)
    assert spark.table(f"{location}.sentences").columns == ["words"]
    run_steps({}, str(location), Settings(), spark)
    assert spark.table(f"{location}.sentences").select("text").collect() == [("ער קומט",)]


@pytest.mark.classic
def test_stream_skips_the_uncommitted_files_of_a_failed_task(spark, tmp_path):
    Lake(spark, Location.parse(tmp_path)).write_table(PAGES, build_pages("a"), SPEC)
    lake = Lake(spark, Location.parse(tmp_path), backend_factory=SparkBackend)
    write_parquet = type(spark.range(0).write).parquet

    def write_with_failed_attempt(writer, uri):
        write_parquet(writer, uri)
        [part] = Path(uri.removeprefix("file://")).glob("part-*.parquet")
        (attempt_directory := part.parent / "_temporary/0").mkdir(parents=True)
        shutil.copy(part, attempt_directory)

    with mock.patch.object(type(spark.range(0).write), "parquet", write_with_failed_attempt):
        streamed = pa.concat_tables(lake.stream_rows(PAGES, ["text"]))
    assert streamed["text"].to_pylist() == ["of a"]


def test_scans_return_whole_books_in_order_from_shuffled_rows(open_lake, tmp_path):
    lake, books, ids = open_lake(), list("cabdabca"), [1, 2, 0, 0, 0, 1, 0, 1]
    words = [f"{book}{sentence_id}" for book, sentence_id in zip(books, ids, strict=True)]
    lake.write_table(TOKENIZED, build_rows(TOKENIZED, doc_id=books, sentence_id=ids, words=words), SPEC)
    norms = build_rows(NORMALIZED, doc_id=books, sentence_id=ids, norms=list(map(str.upper, words)))
    lake.write_table(NORMALIZED, iter([norms[4:], norms[:4]]), SPEC)

    partitions = lake.scan_partitions({"c": 7, "a": 7, "b": 8}, {TOKENIZED: ["words"], NORMALIZED: ["norms"]})
    assert sorted(collect_rows(partitions), key=lambda row: row[0]) == [
        (8 if word[0] == "b" else 7, word, word.upper()) for word in "a0 a1 a2 c0 c1 b0 b1".split()
    ]
    assert sorted(collect_rows(lake.scan_table(TOKENIZED, "words", books=["b", "d"]))) == [("b0",), ("b1",), ("d0",)]
    assert not collect_rows(lake.scan_table(TOKENIZED, "words", books=[]))
    streamed = lake.stream_rows(TOKENIZED, ["words"], ["c", "d"], lambda rows: rows.filter(pc.field("words") != "c1"))
    assert sorted(pa.concat_tables(streamed)["words"].to_pylist()) == ["c0", "d0"]
    assert not list(lake.stream_rows(TOKENIZED, ["words"], []))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.classic
def test_each_backend_replaces_rows_that_the_other_wrote(spark, tmp_path):
    """Spark finds the books that it replaces by the statistics in the log."""
    location, long_id = Location.parse(tmp_path / "100% [a] lake"), "ת" * 5000
    Lake(spark, location).write_table(PAGES, build_pages("a", "ב'", "𐤀"), SPEC)
    Lake(spark, location).write_table(PAGES, build_pages(long_id), SPEC, InFilter("doc_id", [long_id]))
    spark_lake = Lake(spark, location, backend_factory=SparkBackend)
    spark_lake.write_table(PAGES, build_pages("c", "d"), SPEC, InFilter("doc_id", ["𐤀", long_id, "c", "d"]))
    Lake(spark, location).write_table(PAGES, build_pages("e"), SPEC, InFilter("doc_id", ["a", "c", "e"]))
    texts = spark.read.format("delta").load(location.get_table_uri("pages")).select("text").collect()
    assert sorted(texts) == [("of d",), ("of e",), ("of ב'",)]
    assert all(json.loads(commit["userMetadata"]) for commit in DeltaTable(f"{location}/pages").history(4))


@pytest.mark.classic
def test_many_small_writes_leave_few_files_and_a_log_that_spark_reads(spark, tmp_path):
    lake = Lake(spark, Location.parse(tmp_path))
    for book in map(str, range(105)):  # past a checkpoint
        lake.write_table(PAGES, build_pages(book), SPEC, InFilter("doc_id", [book]))
        assert len(lake.reader.get_data_paths(PAGES)) <= 5
    books = spark.read.format("delta").load(str(tmp_path / "pages")).select("doc_id").collect()
    assert sorted(int(book) for (book,) in books) == list(range(105))


@pytest.mark.classic
def test_vacuum_deletes_old_versions_only_when_they_are_old_enough(spark, open_lake):
    lake = open_lake()
    for reason in ("old", "new"):
        lake.sync_table(REJECTS, [{"source": "a", "reason": reason}], SPEC)
    directory = Path(lake.location.root)
    (directory / "files/scratch").mkdir(parents=True)
    (directory / "files/scratch/model-0123456789abcdef").touch()
    (directory / "rejects/part-never-committed.parquet").touch()
    for options, expected_count in [({}, 4), ({"keep_hours": 0.5}, 4), ({"keep_hours": 0}, 1)]:
        run_steps({"vacuum": options}, directory, Settings(), spark)
        assert len([*directory.glob("rejects/*.parquet"), *directory.glob("files/scratch/*")]) == expected_count
    assert zamler.sql("SELECT reason FROM rejects", directory).to_pylist() == [{"reason": "new"}]


@pytest.mark.classic
def test_table_is_created_over_an_empty_log_but_not_over_user_files(open_lake):
    lake = open_lake()
    directory = Path(lake.location.root, "rejects")
    (directory / "_delta_log").mkdir(parents=True)
    (directory / "mine.txt").touch()
    with pytest.raises(ZamlerError, match="holds other files"):
        lake.sync_table(REJECTS, [], SPEC)
    (directory / "mine.txt").unlink()
    lake.sync_table(REJECTS, [], SPEC)
    assert get_table_states(lake.location.root)["rejects"] == "up to date"


@pytest.mark.classic
@pytest.mark.parametrize(
    ("name", "expected"), [("lake", LocalBackend), ("hdfs:///lake", SparkBackend), ("catalog.schema", SparkBackend)]
)
def test_local_backend_is_selected_only_for_a_local_path(spark, name, expected):
    assert type(select_backend(Location.parse(name), spark)) is expected


def test_reader_filters_sorts_and_sums_on_both_engines(spark, open_lake):
    lake = open_lake()
    rows = build_rows(PAGES, doc_id=["b'", "a", "a", "c"], sequence=[0, 0, 1, 0], page=[5, 1, 2, 9])
    lake.write_table(PAGES, rows, SPEC)
    selected_books = InFilter("doc_id", ["a", "b'"])
    for reader in (lake.reader, SparkReader(spark, lake.location)):
        assert reader.read_rows(PAGES, "page", where=selected_books, order_by="page DESC", limit=1) == [{"page": 5}]
        assert reader.read_book_values(PAGES, "page") == {"a": 1, "b'": 5, "c": 9}
        assert (reader.count_rows(PAGES), reader.sum_column(PAGES, "page")) == (4, 17)
        totals = reader.sum_by_keys(PAGES, "page", ["doc_id"], selected_books)
        assert dict(zip(*totals.to_pydict().values(), strict=True)) == {"a": 3, "b'": 5}


def test_map_in_tasks_keeps_the_order_and_raises_a_workers_error_unwrapped(spark):
    def square(number):
        if number < 0:
            raise ZamlerError("negative number")
        return number**2

    assert map_in_tasks(spark, square, [3, 1, 2]) == [9, 1, 4]
    with pytest.raises(ZamlerError, match=r"^negative number$"):
        map_in_tasks(spark, square, [-1])
