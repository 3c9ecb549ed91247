"""Small lakes written from the driver, which needs no JVM."""

from contextlib import contextmanager
from unittest import mock

import pyarrow as pa

import zamler
from zamler.lake import tables
from zamler.lake.filters import InFilter
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.local.backend import LocalBackend
from zamler.lake.location import Location
from zamler.ml.model_files import Model
from zamler.util.fingerprints import compute_fingerprint

TOKENIZE = StageSpec("tokenize", tables.PAGES, {"version": 1, "abbreviations": []})
TAG = StageSpec("tag", tables.TOKENIZED, {"model": "60996e66a89e3f90"})  # the tagger bundled with format 1
INDEX = StageSpec("index", tables.TAGGED, {"version": 1})
_SENTENCE = {
    **{"sequence": 0, "sentence_id": 0, "region": "body", "token_count": 1, "segment": 0, "part": "forward"},
    **{"lines": [{"page": 1, "line": 1, "start": 0, "length": 1}], "tags": "N", "confidences": b"d", "norms": ""},
}


def open_lake(directory):
    return Lake(None, Location.parse(directory), backend_factory=LocalBackend)


@contextmanager
def use_format_1():
    """Write tables whose record is in commit metadata alone."""

    def build_empty_metadata(table, *_):
        return {name: {} for name in table.schema.names}

    with (
        mock.patch("zamler.lake.tables.FORMAT", 1),
        mock.patch("zamler.lake.lake.FORMAT", 1),
        mock.patch("zamler.lake.local.store.build_column_metadata", build_empty_metadata),
    ):
        yield


def write_books(directory, **words):
    """Write `pages` and `documents`. Each keyword is a `doc_id`, and its value determines the book's fingerprint."""
    rows = [
        _SENTENCE | {"doc_id": book, "fingerprint": compute_fingerprint(book, word)} for book, word in words.items()
    ]
    for table in (tables.PAGES, tables.DOCUMENTS):
        open_lake(directory).write_table(table, pa.Table.from_pylist(rows, table.schema), StageSpec("ingest"))


def derive_books(directory, table, spec):
    """Write one sentence for each book of `spec.source`, with the book's id as its word."""
    lake = open_lake(directory)
    diff, rows = lake.diff_table(table, spec), []
    for book, book_fingerprint in lake.reader.get_book_fingerprints(spec.source).items():
        row = _SENTENCE | {"doc_id": book, "fingerprint": book_fingerprint ^ spec.salt, "tagged_as": book_fingerprint}
        rows.append(row | ({"lines": None} if table is tables.INDEX else {"words": book, "marked": book}))
    replacing = (
        None if table is tables.INDEX or lake.is_full_rewrite(table, diff) else InFilter("doc_id", diff.outdated)
    )
    rows = [row for row in rows if not replacing or row["doc_id"] in diff.missing]
    lake.write_table(table, pa.Table.from_pylist(rows, table.schema), spec, replacing)


def derive_table(directory, table, spec):
    open_lake(directory).write_table(table, table.schema.empty_table(), spec)


def copy_model(name):
    """Return a bundled model under another digest."""
    model = Model.load(name)
    description = {key: value for key, value in model.description.items() if key not in ("format", "kind")}
    return Model.build(model.description["kind"], model.load_weights(), **description, owner="test")


def get_table_states(lake):
    return {row["table"]: row["state"] for row in zamler.status(lake).to_pylist()}


def build_lake(directory, tokenize=TOKENIZE, tag=TAG):
    write_books(directory, a="first", b="second", c="third")
    for table, spec in {tables.TOKENIZED: tokenize, tables.TAGGED: tag, tables.INDEX: INDEX}.items():
        derive_books(directory, table, spec)
    return directory
