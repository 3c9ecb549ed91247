"""Incremental updates of a lake, and the errors for a lake that cannot be updated."""

import shutil
from collections import Counter

import pytest
from deltalake import DeltaTable

import zamler
from tests.lake.builders import get_table_states
from tests.support.stages import run_steps
from zamler.errors import ZamlerError
from zamler.settings import Settings


def test_changes_mark_tables_stale_and_the_next_run_equals_a_fresh_build(
    spark, select_rows, make_lake_name, uses_catalog, tmp_path
):
    books, lake = tmp_path / "books", make_lake_name()
    books.mkdir()
    for name in ("shortened", "removed", "spoiled", "kept"):
        (books / f"{name}.txt").write_text("ער קומט אַהײם. " * 10)
    zamler.run(books, lake, spark=spark)

    if uses_catalog:  # as after a week without writes, Delta then refuses to read any version but the latest
        retention = "'delta.deletedFileRetentionDuration' = 'interval 0 hours'"
        spark.sql(f"ALTER TABLE {lake}.tokenized SET TBLPROPERTIES ({retention})")
    (books / "shortened.txt").write_text("זי גײט אַװעק. " * 7)
    (books / "added.txt").write_text("אַ נײַ בוך.")
    (books / "removed.txt").unlink()
    (books / "spoiled.txt").write_bytes(b"\xff")
    run_steps({"ingest": {"books": str(books)}}, lake, Settings(), spark)
    assert select_rows("SELECT count(*) FROM documents", lake) == [(5,)]
    assert get_table_states(lake)["pages"] == "up to date"
    assert get_table_states(lake)["index"] == "out of date: 2 book(s)"
    assert get_table_states(lake)["vocabulary"] == "out of date"
    if uses_catalog:
        assert ("shortened",) not in spark.sql(f"SELECT doc_id FROM {lake}.tokens").collect()
        assert ("kept",) in spark.sql(f"SELECT doc_id FROM {lake}.postings").collect()

    zamler.run(books, lake, remove_missing=True, spark=spark)
    assert set(get_table_states(lake).values()) == {"up to date", "not made"}
    texts = {
        "shortened": "זי גײט אַװעק. " * 7,
        "added": "אַ נײַ בוך.",
        **dict.fromkeys(["spoiled", "kept"], "ער קומט אַהײם. " * 10),
    }
    expected = sorted(
        (book, sentence_id, position, token.word, token.tag)
        for book, text in texts.items()
        for sentence_id, sentence in enumerate(zamler.tag(text))
        for position, token in enumerate(sentence)
    )
    for view in ("tokens", "postings"):
        assert sorted(select_rows(f"SELECT doc_id, sentence_id, position, word, tag FROM {view}", lake)) == expected
    assert dict(select_rows("SELECT word, frequency FROM vocabulary", lake)) == Counter(token[3] for token in expected)


def test_directory_without_books_changes_nothing(spark, lake, tmp_path):
    with pytest.raises(ZamlerError, match="has no books"):
        zamler.run(tmp_path, lake, remove_missing=True, spark=spark)
    assert set(get_table_states(lake).values()) == {"up to date", "not made"}


@pytest.mark.parametrize(
    ("stage", "producer"),
    [
        ("tokenize", "ingest"),
        ("cooccur", "tokenize"),
        ("embed", "cooccur"),
        ("tag", "tokenize"),
        ("index", "tag"),
    ],
)
def test_missing_input_error_names_its_producer(spark, tmp_path, stage, producer):
    with pytest.raises(ZamlerError, match=f"run the {producer} job first"):
        run_steps({stage: {}}, tmp_path, Settings(), spark)


@pytest.mark.classic
def test_newer_table_format_is_rejected(lake, tmp_path):
    table = shutil.copytree(lake / "documents", tmp_path / "documents")
    DeltaTable(table).alter.set_table_properties({"zamler.format": "99"}, raise_if_not_exists=False)
    with pytest.raises(ZamlerError, match="documents has format 99"):
        zamler.status(tmp_path)


def test_dotted_lake_name_is_rejected_without_a_persistent_catalog(spark, books):
    with pytest.raises(ZamlerError, match=r"write \./my\.lake"):
        zamler.run(books, "my.lake", spark=spark)
