"""Book ids survive moves, joined page files and id conflicts in real tables."""

import gzip
import shutil

import pytest

import zamler
from tests.formats.memory_lake import make_alto, make_hocr, make_text
from tests.support.stages import run_steps
from zamler.errors import ZamlerError
from zamler.settings import Settings


def test_books_keep_their_ids_through_join_move_and_conflict(spark, select_rows, make_lake_name, tmp_path, caplog):
    contents = {
        "books/mayse/0001.xml": make_alto("ער איז געקו-"),
        "books/mayse/0002.xml": make_alto("מען אהיים."),
        "books/it/it_hocr.html": make_hocr("די באבע באקט", "א לעקעך."),
        "books/it/it_djvu.txt": "די באבע באקט\n\nא לעקעך.",
        "books/novel/1.txt": make_text(1),
        "books/novel/2.txt": make_text(2),
        "books/download.zip": "",
        "other/mayse.txt": "אַן אַנדער בוך.",
    }
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "books/it/it_chocr.html.gz").write_bytes(gzip.compress(contents["books/it/it_hocr.html"].encode()))
    lake = make_lake_name()

    def ingest_directory(name, **options):
        run_steps({"ingest": {"books": str(tmp_path / name), **options}, "tokenize": {}}, lake, Settings(), spark)

    with pytest.raises(ZamlerError, match="--join novl: there is no such directory"):
        ingest_directory("books", join=["novl"])
    ingest_directory("books", join=["novel"])
    assert select_rows("SELECT page, text FROM sentences WHERE doc_id = 'mayse'", lake) == [
        (1, "ער איז געקומען אהיים.")
    ]
    query = "SELECT doc_id, page_count, fingerprint FROM documents ORDER BY doc_id"
    documents = select_rows(query, lake)
    assert [row[:2] for row in documents] == [("it/it", 2), ("mayse", 2), ("novel", 2)]

    (tmp_path / "books/novel").rename(tmp_path / "books/roman")
    (tmp_path / "books").rename(tmp_path / "library")
    ingest_directory("library")
    assert select_rows(query, lake) == documents
    assert select_rows("SELECT source FROM documents WHERE doc_id = 'novel'", lake) == [
        (f"{tmp_path}/library/roman/*",)
    ]
    assert select_rows("SELECT source FROM rejects", lake) == [(f"{tmp_path}/library/download.zip",)]

    ingest_directory("other")
    assert select_rows(query, lake) == documents
    assert "to have both books, rename one or pass --keep-both" in caplog.text
    ingest_directory("other", keep_both=True)
    assert select_rows("SELECT text FROM pages WHERE doc_id = 'mayse~2'", lake) == [("אַן אַנדער בוך.",)]


@pytest.mark.classic
def test_released_lake_keeps_ids_when_its_books_move(spark, released, tmp_path):
    lake = shutil.copytree(released / "local-lake", tmp_path / "lake")
    books = shutil.copytree(released / "books", tmp_path / "library/moved")
    (books / "mayses/a-briv.txt").rename(books / "letter.txt")
    query = "SELECT doc_id, title, year, page_count FROM documents ORDER BY doc_id"
    expected = zamler.sql(query, lake)
    run_steps({"ingest": {"books": str(books.parent)}}, lake, Settings(), spark)
    assert zamler.sql(query, lake) == expected
    sources = zamler.sql("SELECT source FROM documents UNION ALL SELECT source FROM rejects", lake)["source"]
    assert sorted(sources.to_pylist()) == sorted(str(path) for path in books.rglob("*.*") if path.suffix != ".csv")
