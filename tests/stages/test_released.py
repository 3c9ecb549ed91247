"""A lake of release 0.1.0 accepts a new book, and retains its books, models and reviews."""

import shutil

import pytest

import zamler
from tests.released.probes import list_hits, read_rows
from zamler.lake.local.backend import LocalBackend
from zamler.lake.spark.backend import SparkBackend
from zamler.settings import Settings
from zamler.stages.ingest import Ingest
from zamler.stages.pipeline import build_pipeline, run_stages

pytestmark = pytest.mark.classic
NEW_BOOK = "דער פֿאָטאָגראַף זאָגען גוט."


@pytest.mark.parametrize("lake_name", ["local-lake", pytest.param("spark-lake", marks=pytest.mark.lifecycle)])
def test_released_lake_accepts_a_new_book(spark, released, released_answers, lake_name, tmp_path):
    books, lake = (shutil.copytree(released / name, tmp_path / name) for name in ("books", lake_name))
    (books / "new.txt").write_text(NEW_BOOK)
    is_local = lake_name == "local-lake"
    stages = build_pipeline(Ingest(books=str(books)), model=None if is_local else str(released / "models/small-tagger"))
    run_stages(stages, lake, Settings(), spark, backend_factory=LocalBackend if is_local else SparkBackend)

    expected = released_answers["lakes"][lake_name]
    doc_ids = zamler.sql("SELECT doc_id FROM documents ORDER BY doc_id", lake)["doc_id"].to_pylist()
    assert doc_ids == ["mayses/a-briv", "mayses/der-zamler", "new", "nybc000000", "old", "reprint"]
    assert list_hits(lake, "fotograf") == [["new", 1, "פֿאָטאָגראַף"]]
    assert list_hits(lake, "bukh", duplicates=True) == expected["hits"]["bukh"]
    for name in ("norms", "diacritics", "variant_reviews"):
        table = expected["tables"][name]
        rows = read_rows(lake, name, table["columns"])
        assert [row for row in rows if not row.startswith("('new'")] == table["rows"], name
    for view in ("tokens", "norms", "dependencies", "diacritics"):
        words = zamler.sql(f"SELECT word FROM {view} WHERE doc_id = 'new' ORDER BY position", lake)["word"]
        assert [words.to_pylist()] == zamler.tokenize(NEW_BOOK), view
