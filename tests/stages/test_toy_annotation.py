"""One declaration gives an annotation its table, view, job, status row, refresh and CQL attributes."""

import pyarrow.compute as pc
import pytest

import zamler
from zamler.cli import build_parser
from zamler.ml.model_files import Model
from zamler.nlp.annotation import Codec, Column, TokenAnnotation
from zamler.nlp.annotations import ANNOTATIONS

# Spark's workers cannot import this module, so its functions are lambdas, which are pickled by value.
ANNOTATION = TokenAnnotation(
    stage="truncate",
    summary="keep the first letters of every token",
    source="tagged",
    table="truncated",
    view="stems",
    columns=(Column("stems", "stem", Codec.SPELLING, "stems"), Column("initials", "initial", Codec.LABEL, "initials")),
    annotate=lambda model, batch: [
        pc.utf8_slice_codeunits(batch.words, 0, length) for length in (model.description["stem_length"], 1)
    ],
    check_model=lambda model: model.require_type("truncator", expected="a truncator"),
)


@pytest.fixture(autouse=True)
def register_annotation(monkeypatch):
    """Do what a module in `zamler.nlp.annotations` gets from being there."""
    monkeypatch.setitem(ANNOTATIONS, ANNOTATION.stage, ANNOTATION)


def run_job(*arguments):
    parsed = build_parser().parse_args(["job", *map(str, arguments)])
    parsed.command(parsed)


def get_status(lake, table_name):
    [row] = (row for row in zamler.status(lake).to_pylist() if row["table"] == table_name)
    return row["rows"], row["state"]


def test_declaration_alone_adds_an_annotation(spark, make_lake_name, conf, tmp_path):
    books, lake, model_directory = tmp_path / "books", make_lake_name(), tmp_path / "model"
    books.mkdir()
    (books / "first.txt").write_text("ער זאָגט גוטע װערטער")
    Model.build("truncator", {}, stem_length=3).save(model_directory)
    zamler.run(books, lake, conf=conf, spark=spark)
    assert get_status(lake, "truncated") == (None, "not made")
    with pytest.raises(zamler.ZamlerError, match="no `stem` or `initial`; run the truncate job"):
        zamler.search('[stem="גוט"]', lake).count()
    with pytest.raises(zamler.ZamlerError, match="not a truncator"):
        run_job("truncate", "--lake", lake, "--conf", conf, "--model", "yiddish")

    run_job("truncate", "--lake", lake, "--conf", conf, "--model", model_directory)
    assert get_status(lake, "truncated") == (1, "up to date")
    assert zamler.sql("SELECT stems, initials FROM truncated", lake).to_pylist() == [
        {"stems": "\tזאָ\tגוט\tװער", "initials": "ע ז ג װ"}
    ]
    assert zamler.sql("SELECT word, stem, initial FROM stems ORDER BY position LIMIT 2", lake).to_pylist() == [
        {"word": "ער", "stem": "ער", "initial": "ע"},
        {"word": "זאָגט", "stem": "זאָ", "initial": "ז"},
    ]
    assert zamler.search('[stem="גוט"] [initial="װ"]', lake).concordance()["hit"].to_pylist() == ["גוטע װערטער"]

    (books / "second.txt").write_text("אַ גוטער טאָג")
    run_job("ingest", books, "--lake", lake, "--conf", conf)
    assert get_status(lake, "truncated") == (1, "out of date: 1 book(s)")
    zamler.run(books, lake, conf=conf, spark=spark)
    assert (get_status(lake, "truncated"), get_status(lake, "index")[1]) == ((2, "up to date"), "up to date")
    assert zamler.search('[initial="ג"]', lake).frequencies("stem").to_pylist() == [{"stem": "גוט", "hits": 2}]
    hits_in_workers = zamler.search_frame(spark, '[stem="גוט" & initial="ג"]', lake).select("hit").collect()
    assert sorted(hit for (hit,) in hits_in_workers) == ["גוטע", "גוטער"]
