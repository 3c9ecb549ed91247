"""After any sequence of maintenance operations, a lake equals a fresh build from the same settings, up to ids."""

from collections import Counter
from pathlib import Path

import pytest

import zamler
from tests.nlp.dependency.toy_treebank import write_toy_files
from tests.stages.lifecycle_model import FILE_OPERATIONS, OPERATIONS, LakeModel
from zamler.cli import main
from zamler.lake.spark.backend import SparkBackend
from zamler.lake.views import get_views
from zamler.ml.model_files import Model

COMPARED_TABLES = ("documents", "pages", "vocabulary", "duplicates", "rejects")
ID_COLUMNS = {"doc_id", "duplicate_of"}
FINGERPRINT_COLUMNS = {"fingerprint", "measured"}  # they hash the id
QUERY = '[tag="D"] []{0,1} [tag="N"] | "און"'


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The bundled tagger with two tags swapped and half its words unknown, so that stale rows would show."""
    directory, bundled = tmp_path_factory.mktemp("models"), Model.load()
    tags = [{"N": "ADJ", "ADJ": "N"}.get(tag, tag) for tag in bundled.description["tags"]]
    words = [
        f"{word}?" if len(word) > 3 and index % 2 else word for index, word in enumerate(bundled.description["words"])
    ]
    description = bundled.description | {"tags": tags, "words": words}
    Model.build(bundled.model_type, bundled.load_weights(), **description).save(directory)
    return {"tagger": directory}


@pytest.fixture(scope="module")
def models_with_parser(models, tmp_path_factory):
    write_toy_files(directory := tmp_path_factory.mktemp("parser"))
    output_directory, conf = directory / "model", directory / "conf.toml"
    main(["parse", "train", f"{directory}/treebank.conllu", "--out", str(output_directory), "--conf", str(conf)])
    return models | {"parser": output_directory / "parser"}


def read_lake(spark, lake):
    """Return each view's and each search's rows as a multiset, with `source` in place of every id."""
    if is_in_catalog := isinstance(lake, str):
        zamler.register(spark, lake)

    def select_all(name):
        query = f"SELECT * FROM {name}"
        return (
            [row.asDict() for row in spark.sql(query).collect()]
            if is_in_catalog
            else zamler.sql(query, lake).to_pylist()
        )

    states = {row["table"]: row["state"] for row in zamler.status(lake).to_pylist() if row["state"] != "not made"}
    assert set(states.values()) == {"up to date"}, states
    views = [view.name for view in get_views() if {table.name for table in view.tables} <= states.keys()]
    results = {name: select_all(name) for name in (*COMPARED_TABLES, *views)}
    queries = [QUERY, *['[norm="און"]'] * ("norms" in views), *['[deprel="root"]'] * ("dependencies" in views)]
    for query in queries:
        results[query] = zamler.search(query, lake).concordance(None).to_pylist()
        assert results[query], query
    sources = {row["doc_id"]: row["source"] for row in results["documents"]}

    def normalize_row(row):
        columns = (column for column in row if column not in FINGERPRINT_COLUMNS)
        return repr(
            {
                column: row[column] and (sources[row[column]] if column in ID_COLUMNS else row[column])
                for column in columns
            }
        )

    return {name: Counter(map(normalize_row, rows)) for name, rows in results.items()}


def read_books(model):
    """Check the paths and years in `documents` against `model`, and return each book's (id, text) by its path."""
    documents = zamler.sql("SELECT doc_id, source, year FROM documents", model.lake).to_pylist()
    paths = [Path(row["source"]).relative_to(model.library) for row in documents]
    assert sorted(zip(paths, (row["year"] or "" for row in documents), strict=True)) == sorted(model.years.items())
    return {
        path: (row["doc_id"], (model.library / path).read_text()) for path, row in zip(paths, documents, strict=True)
    }


def assert_ids_are_kept(previous_books, books):
    """A text that only one file has keeps its id, unless another text has taken its path, which may be an edit."""
    previous_counts, counts = (Counter(text for _, text in rows.values()) for rows in (previous_books, books))
    for path, (doc_id, text) in previous_books.items():
        if previous_counts[text] == counts[text] == 1 and (path not in books or books[path][1] == text):
            assert (doc_id, text) in books.values(), path


def assert_equals_fresh_build(model, fresh_lake):
    model.build_fresh_lake(fresh_lake)
    actual, expected = read_lake(model.spark, model.lake), read_lake(model.spark, fresh_lake)
    assert actual.keys() == expected.keys()
    for name in expected:
        extra_rows, missing_rows = list(actual[name] - expected[name]), list(expected[name] - actual[name])
        assert not extra_rows + missing_rows, f"{name} has {extra_rows[:3]} and lacks {missing_rows[:3]}"


def check_sequence(model, operations, run_count, comparison_count, make_lake_name):
    """Apply `operations` in a random order, with `run_count` runs and `comparison_count` fresh builds among them."""
    for operation in ("add", "add", "add", "reprint"):
        model.apply_operation(operation)
    model.update_lake()
    books = read_books(model)
    shuffled = model.random.sample(operations, len(operations))
    for run_index in range(run_count):
        for operation in shuffled[run_index::run_count]:
            print(f"run {run_index}: {operation}")  # pytest shows the sequence of a failed test
            model.apply_operation(operation)
        model.update_lake()
        previous_books, books = books, read_books(model)
        assert_ids_are_kept(previous_books, books)
        if (run_index + 1) * comparison_count % run_count == 0:
            assert_equals_fresh_build(model, make_lake_name())


@pytest.mark.classic
def test_short_sequence_equals_fresh_build(spark, models, tmp_path):
    model = LakeModel(0, tmp_path, tmp_path / "lake", spark, models)
    check_sequence(model, OPERATIONS, 4, 1, lambda: tmp_path / "fresh")


@pytest.mark.lifecycle
@pytest.mark.classic
@pytest.mark.parametrize("seed", [1, 2])
def test_long_sequence_on_local_backend_equals_fresh_build(spark, models_with_parser, make_lake_name, tmp_path, seed):
    model = LakeModel(seed, tmp_path, make_lake_name(), spark, models_with_parser)
    check_sequence(model, [*OPERATIONS, "parse", *FILE_OPERATIONS], 6, 2, make_lake_name)


@pytest.mark.lifecycle
def test_sequence_on_spark_backend_equals_fresh_build(spark, models_with_parser, make_lake_name, tmp_path):
    """With `--connect` both lakes are in a catalog. Otherwise the local backend builds the fresh one."""
    model = LakeModel(4, tmp_path, make_lake_name(), spark, models_with_parser, SparkBackend)
    check_sequence(model, [*OPERATIONS, "parse"], 2, 1, make_lake_name)
