"""No view serves a stale row, and every reader of the state agrees, before and after log clean-up."""

from unittest import mock

import pytest
from deltalake import DeltaTable

import zamler
from tests.lake.builders import INDEX, TAG, TOKENIZE, build_lake, derive_books, derive_table, use_format_1, write_books
from tests.stages.delta_log import clean_up_logs
from zamler.lake import tables
from zamler.lake.lake import StageSpec
from zamler.lake.local.delta_files import ParquetReader
from zamler.lake.location import Location
from zamler.lake.staleness import check_index

DIACRITIZE = StageSpec("diacritize", tables.TOKENIZED, {"model": "points"})
NORMALIZE = StageSpec("normalize", tables.TAGGED, {"model": "norms"})
RETAG = StageSpec("tag", tables.TOKENIZED, {"model": "mine"})


@pytest.fixture
def lake(tmp_path):
    return build_lake(tmp_path)


@pytest.fixture
def warnings():
    with mock.patch("zamler.lake.reader.log") as log:
        yield lambda: [call.args[1] for call in log.warning.call_args_list]


def get_stale_tables(lake):
    return {row["table"] for row in zamler.status(lake).to_pylist() if row["state"].startswith("out of date")}


def get_books(lake, view):
    return zamler.sql(f"SELECT doc_id FROM {view} ORDER BY doc_id", lake)["doc_id"].to_pylist()


def check_lake_index(lake):
    return check_index(ParquetReader(Location.parse(lake)))


def test_current_index_is_checked_from_documents_alone(lake):
    for path in lake.glob("*/**/*.parquet"):
        if path.parent.name != "documents":
            path.unlink()
    assert check_lake_index(lake) == (set(), ())


@pytest.mark.parametrize("is_log_cleaned", [False, True])
def test_views_and_search_leave_out_changed_and_removed_books(lake, warnings, is_log_cleaned):
    derive_books(lake, tables.get_table("diacritized"), DIACRITIZE)
    write_books(lake, a="first", b="edited", d="new")
    if is_log_cleaned:
        clean_up_logs(lake)
    for view in ("sentences", "tokens", "diacritics"):
        assert get_books(lake, view) == ["a"]
    assert get_books(lake, "tagged") == ["a", "b", "c"]
    assert warnings()[2:] == [
        "diacritics leaves out 3 book(s), as the table diacritized is out of date: 3 book(s); "
        "`zamler run` refreshes it",
        "the table tagged is out of date: 3 book(s); `zamler run` refreshes it",
    ]
    stale_books, [message] = check_lake_index(lake)
    assert stale_books == {"b", "c"}
    assert "2 removed or changed book(s) are left out, 1 new book(s) are not searched" in message

    for table, spec in {tables.TOKENIZED: TOKENIZE, tables.TAGGED: TAG, tables.INDEX: INDEX}.items():
        derive_books(lake, table, spec)
    assert get_books(lake, "tokens") == ["a", "b", "d"]
    assert get_stale_tables(lake) == {"diacritized"}
    assert check_lake_index(lake) == (set(), ())


def test_query_that_reads_no_stale_table_has_no_warning(lake, warnings):
    write_books(lake, a="first")
    zamler.sql("SELECT count(*) AS tokens FROM documents WHERE doc_id <> 'tagged' -- index", lake)
    assert warnings() == []


def test_stale_table_is_read_whole_with_a_warning(lake, warnings):
    derive_table(lake, tables.VOCABULARY, StageSpec("vocabulary", tables.TOKENIZED))
    write_books(lake, a="first")
    assert zamler.sql("SELECT * FROM pages, (SELECT count(*) FROM vocabulary)", lake).num_rows == 1
    assert warnings() == ["the table vocabulary is out of date; `zamler run` refreshes it"]


def test_retagging_is_reported_by_norms_and_search(lake, warnings):
    derive_books(lake, tables.get_table("normalized"), NORMALIZE)
    assert "lacks the lake's latest norms" in check_lake_index(lake).messages[0]
    derive_books(lake, tables.TAGGED, RETAG)
    assert get_books(lake, "norms") == []
    assert warnings()[0].startswith("norms leaves out 3 book(s)")
    stale_books, [message] = check_lake_index(lake)
    assert not stale_books
    assert "3 book(s) are searched with their earlier tokens or tags" in message


def test_restored_table_has_the_record_of_its_rows(lake):
    derive_books(lake, tables.TAGGED, RETAG)
    DeltaTable(lake / "tagged").restore(1)
    assert get_stale_tables(lake) == set()


def test_variants_are_out_of_date_after_other_vectors(lake):
    derive_table(lake, tables.VOCABULARY, StageSpec("vocabulary", tables.TOKENIZED))
    derive_table(lake, tables.COOCCURRENCE, StageSpec("cooccur", tables.VOCABULARY))
    derive_table(lake, tables.VECTORS, StageSpec("embed", tables.COOCCURRENCE, {"dimensions": 32}))
    derive_table(lake, tables.VARIANTS, StageSpec("variants", tables.VOCABULARY))
    clean_up_logs(lake)
    assert get_stale_tables(lake) == set()
    derive_table(lake, tables.VECTORS, StageSpec("embed", tables.COOCCURRENCE, {"dimensions": 64}))
    assert get_stale_tables(lake) == {"variants"}


@pytest.mark.parametrize("is_record_lost", [False, True])
def test_format_1_lake_is_read_without_migration(tmp_path, is_record_lost):
    with use_format_1():
        lake = build_lake(tmp_path)
        write_books(lake, a="first", b="second", c="edited")
    if is_record_lost:
        clean_up_logs(lake)
    assert get_books(lake, "tokens") == ["a", "b"]
    assert check_lake_index(lake).stale_books == {"c"}
