"""Search on a lake whose index is out of date, damaged, or has duplicates."""

import shutil

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import zamler
from tests.lake.builders import copy_model
from tests.support.paths import SAMPLES
from tests.support.stages import run_steps
from zamler.lake.location import Location
from zamler.lake.spark.backend import SparkBackend
from zamler.query.search import Search
from zamler.settings import SearchSettings, Settings

pytestmark = pytest.mark.classic


@pytest.fixture(scope="module")
def books_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("books")
    story = max((SAMPLES / "mayses").glob("*.txt"), key=lambda path: path.stat().st_size).read_text()
    texts = {"first": f"{story}\n\nאַ פּאַפּוגײַ.", "reprint": f"{story}\n\nאַ פּאַפּוגײַ!", "short": "נאָך אַ פּאַפּוגײַ."}
    for name, text in texts.items():
        (directory / f"{name}.txt").write_text(text)
    return directory


@pytest.fixture(scope="module")
def current_lake(spark, books_directory, tmp_path_factory):
    lake = tmp_path_factory.mktemp("freshness") / "lake"
    zamler.run(books_directory, lake, spark=spark)
    return lake


@pytest.fixture
def lake_copy(current_lake, tmp_path):
    return shutil.copytree(current_lake, tmp_path / "lake")


def list_books(lake, **options):
    return zamler.search("papugay", lake, **options).concordance()["doc_id"].to_pylist()


def test_command_omits_a_duplicate_and_reports_it_on_stderr(command, current_lake):
    default, included = (
        command("search", "--lake", current_lake, "papugay", "--count", *flags) for flags in ([], ["--duplicates"])
    )
    assert (default.stdout, included.stdout, included.stderr) == ("2\n", "3\n", "")
    assert default.stderr.startswith("1 hit(s) in 1 duplicate book(s) are left out")
    assert len(default.stderr.splitlines()) == 1


def test_removed_book_is_omitted_and_reported(spark, books_directory, lake_copy, tmp_path):
    assert list_books(lake_copy) == ["first", "short"]
    removed_path = (books_directory / "first.txt").rename(tmp_path / "first.txt")
    try:
        run_steps({"ingest": {"books": str(books_directory), "remove_missing": True}}, lake_copy, Settings(), spark)
    finally:
        removed_path.rename(books_directory / "first.txt")
    assert list_books(lake_copy) == list_books(lake_copy, duplicates=True) == ["reprint", "short"]
    assert "1 removed or changed book(s) are left out" in zamler.search("papugay", lake_copy).notices[0]
    rows = zamler.search_frame(spark, "papugay", lake_copy).collect()
    assert sorted(row.doc_id for row in rows) == ["reprint", "short"]


def test_index_older_than_the_tags_is_reported(spark, lake_copy, tmp_path):
    assert zamler.search("papugay", lake_copy, duplicates=True).notices == []
    copy_model("yiddish").save(tmp_path / "mine")
    run_steps({"tag": {"model": str(tmp_path / "mine")}}, lake_copy, Settings(), spark)
    [notice] = zamler.search("papugay", lake_copy, duplicates=True).notices
    assert notice.startswith("the index is out of date: 3 book(s) are searched with their earlier tokens or tags")


@pytest.mark.parametrize("damage", ["missing", "truncated", "overwritten"])
def test_damaged_index_file_gives_cause_and_remedy(lake_copy, damage):
    [path] = lake_copy.glob("index/*/part=forward/*.parquet")
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[:100] if damage == "truncated" else bytes(len(content)))
    with pytest.raises(zamler.ZamlerError, match=rf"^the data file .*{path.name} .*: restore it.* remove the table.*$"):
        list_books(lake_copy)


def test_missing_index_file_on_spark_gives_cause_and_remedy(spark, lake_copy):
    corpus = SparkBackend(Location.parse(lake_copy), spark).open_corpus(SearchSettings())
    [path] = lake_copy.glob("index/*/part=words/*.parquet")
    path.unlink()
    with pytest.raises(zamler.ZamlerError, match=rf"^the data file .*{path.name} cannot be read.*: restore it.*$"):
        Search(corpus, "papugay").count()


def test_column_that_documents_lacks_reads_as_null(lake_copy):
    documents = DeltaTable(lake_copy / "documents")
    rows = pq.read_table(documents.file_uris(), partitioning=None).drop_columns(["duplicate_of"])
    write_deltalake(documents, rows, mode="overwrite", schema_mode="overwrite")
    assert list_books(lake_copy) == ["first", "reprint", "short"]
