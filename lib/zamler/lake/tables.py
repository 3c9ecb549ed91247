"""The stored tables, each with the job that writes it and its source. docs/reference/tables.md lists the columns."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.inventory.entry import InventoryEntry
from zamler.nlp.annotation import Codec, TokenAnnotation
from zamler.nlp.annotations import get_annotations
from zamler.query.index.layout import SEGMENT_SCHEMA

FORMAT = 2
FORMAT_PROPERTY = "zamler.format"
ZSTD_LEVEL = 3

_Columns = dict[str, pa.DataType]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    schema: pa.Schema
    producer: str = ""  # the job that writes it
    source: "Table | None" = None  # the table that its fingerprints derive from
    secondary_sources: tuple["Table", ...] = ()  # other tables whose change makes it out of date
    statistics_column_count: int = 1  # Delta keeps the range of this many leading columns, at a cost for each row
    partition_by: tuple[str, ...] = ()
    plain_encoded: tuple[str, ...] = ()  # columns with mostly distinct values, which get no Parquet dictionary
    delta_encoded: tuple[str, ...] = ()  # integer columns that are stored as differences
    row_group_bytes: int = 4 << 20  # a row group is the smallest unit that is read
    max_rows_per_file: int = 0  # 0 means no limit
    book_row_filter: str | None = None  # for a table that is updated per book: SQL that selects a few rows of each

    @property
    def properties(self) -> dict[str, str]:
        """The Delta table properties. They configure Spark's Parquet writer even where session settings cannot."""
        parquet = {
            "compression.codec.zstd.level": ZSTD_LEVEL,
            "block.size": self.row_group_bytes,
            "page.size.row.check.min": 1,  # a row may be a whole book
            "page.size.row.check.max": 500,
            "statistics.truncate.length": 64,
            **({"writer.version": "PARQUET_2_0"} if self.delta_encoded else {}),
            **{f"enable.dictionary#{leaf}": "false" for leaf in self.list_leaf_paths(self.plain_encoded)},
        }
        return {
            FORMAT_PROPERTY: str(FORMAT),
            "delta.dataSkippingNumIndexedCols": str(self.statistics_column_count),
            "delta.enableDeletionVectors": "false",  # so that the data files alone are the table
            **{f"parquet.{key}": str(value) for key, value in parquet.items()},
        }

    def select_schema(self, names: Iterable[str]) -> pa.Schema:
        return pa.schema(map(self.schema.field, names))

    def list_leaf_paths(self, names: Iterable[str]) -> list[str]:
        """Return the Parquet paths of the primitive fields in the columns `names`."""
        return [leaf for name in names for leaf in _list_leaf_paths(name, self.schema.field(name).type)]


def _list_leaf_paths(path: str, data_type: pa.DataType) -> list[str]:
    if pa.types.is_list(data_type):
        return _list_leaf_paths(f"{path}.list.element", data_type.value_type)
    return [f"{path}.{field.name}" for field in data_type] if pa.types.is_struct(data_type) else [path]


def _define_book_table(name: str, columns: _Columns, producer: str, source: Table, **layout: Any) -> Table:
    """Return a table that is updated per book. It has statistics for the book columns, which precede `columns`."""
    return Table(name, pa.schema(_BOOK_COLUMNS | columns), producer, source, statistics_column_count=2, **layout)


def _define_sentence_table(name: str, columns: _Columns, producer: str, source: Table) -> Table:
    """Return a table with a row for each sentence, which has the book columns, `sentence_id` and `columns`."""
    per_token = (column for column in columns if columns[column] in (pa.string(), pa.binary()) and column != "region")
    layout = {"plain_encoded": ("sentence_id", *per_token), "book_row_filter": "sentence_id = 0"}
    return _define_book_table(name, {"sentence_id": pa.int32(), **columns}, producer, source, **layout)


# A book's fingerprint in a table changes whenever its rows in that table would.
_BOOK_COLUMNS = {"doc_id": pa.string(), "fingerprint": pa.int64()}
LINE_TYPE = pa.struct({"page": pa.int32(), "line": pa.int32(), "start": pa.int32(), "length": pa.int32()})
_SENTENCE_COLUMNS = {
    "region": pa.string(),
    "token_count": pa.int32(),
    "lines": pa.list_(LINE_TYPE),
    "words": pa.string(),  # separated by spaces, or by a tab where the book has no space
}

QUALITY_COLUMNS = {
    **dict.fromkeys(["known_share", "other_script_share", "stray_share"], pa.float64()),
    **dict.fromkeys(["language", "spelling"], pa.string()),
}

_DOCUMENT_COLUMNS = {
    "doc_id": pa.string(),
    "title": pa.string(),
    "author": pa.string(),
    "year": pa.int32(),
    "source": pa.string(),
    "token_count": pa.int64(),
    "page_count": pa.int32(),
    "text_bytes": pa.int64(),
    **QUALITY_COLUMNS,
    "duplicate_of": pa.string(),
    "fingerprint": pa.int64(),
    "measured": pa.int64(),  # the fingerprint in `tagged` for which the quality figures were computed
}
DOCUMENTS = Table("documents", pa.schema(_DOCUMENT_COLUMNS), "ingest", book_row_filter="true")
_ARROW_TYPES = {int: pa.int64(), str: pa.string()}
_INVENTORY_TYPES = {name: (get_args(hint) or [hint])[0] for name, hint in InventoryEntry.__annotations__.items()}
INVENTORY = Table("inventory", pa.schema({key: _ARROW_TYPES[hint] for key, hint in _INVENTORY_TYPES.items()}), "ingest")
REJECTS = Table("rejects", pa.schema({"source": pa.string(), "reason": pa.string()}), "ingest")
_PAGE_COLUMNS = {"sequence": pa.int32(), "page": pa.int32(), "text": pa.string()}
PAGES = _define_book_table(
    "pages", _PAGE_COLUMNS, "ingest", DOCUMENTS, plain_encoded=("text",), book_row_filter="sequence = 0"
)
TOKENIZED = _define_sentence_table("tokenized", _SENTENCE_COLUMNS, "tokenize", PAGES)
_WORD_COLUMNS = {"word": pa.string(), "frequency": pa.int64()}
VOCABULARY = Table(
    "vocabulary",
    pa.schema({**_WORD_COLUMNS, **dict.fromkeys(["ascii", "roman", "folded"], pa.string())}),
    producer="tokenize",
    source=TOKENIZED,
    statistics_column_count=2,
    plain_encoded=("word", "ascii", "roman", "folded"),
)
_WORD_ID_SCHEMA = pa.schema({"word_id": pa.int32(), **_WORD_COLUMNS})
COOCCURRENCE_WORDS = Table("cooccurrence_words", _WORD_ID_SCHEMA, producer="cooccur", source=VOCABULARY)
CONTEXT_DTYPE, WEIGHT_DTYPE = ">i4", ">f4"  # packed into `contexts` and `weights`; big-endian, which SQL can decode
COOCCURRENCE = Table(
    "cooccurrence",
    pa.schema({"word_id": pa.int32(), "pairs": pa.int32(), "contexts": pa.binary(), "weights": pa.binary()}),
    producer="cooccur",
    source=VOCABULARY,
    statistics_column_count=0,
    plain_encoded=("contexts", "weights"),
)
_VECTOR_SCHEMA = pa.schema({**_WORD_COLUMNS, "vector": pa.list_(pa.float32())})
VECTORS = Table("vectors", _VECTOR_SCHEMA, "embed", COOCCURRENCE, plain_encoded=("word", "vector"))
FASTTEXT_VECTORS = Table("fasttext_vectors", _VECTOR_SCHEMA, "fasttext", VOCABULARY, plain_encoded=("word", "vector"))
_TAGGED_COLUMNS = {**_SENTENCE_COLUMNS, "tags": pa.string(), "confidences": pa.binary()}
TAGGED = _define_sentence_table("tagged", _TAGGED_COLUMNS, "tag", TOKENIZED)
INDEX = Table(
    "index",
    SEGMENT_SCHEMA,
    producer="index",
    source=TAGGED,
    statistics_column_count=SEGMENT_SCHEMA.get_field_index("token_count"),
    partition_by=("segment", "part"),
    plain_encoded=tuple(name for name in SEGMENT_SCHEMA.names if name not in ("tag_part", "tag", "positions")),
    delta_encoded=("sentences",),
    row_group_bytes=256 << 10,
    max_rows_per_file=100_000,
    book_row_filter="part = 'forward' AND sentence_id = 0",
)
_define_variant_table = functools.partial(Table, producer="variants", source=VOCABULARY, secondary_sources=(VECTORS,))
_VARIANT_COLUMNS = {
    **dict.fromkeys(["word", "variant"], pa.string()),
    "score": pa.float64(),
    "kind": pa.string(),
    "frequency": pa.int64(),
    **dict.fromkeys(["folded_word", "folded_variant"], pa.string()),
}
VARIANTS = _define_variant_table("variants", pa.schema(_VARIANT_COLUMNS))
_SUGGESTION_COLUMNS = {
    "doc_id": pa.string(),
    **dict.fromkeys(["sentence_id", "position", "length"], pa.int32()),
    **dict.fromkeys(["word", "suggestion"], pa.string()),
    "score": pa.float64(),
    "kind": pa.string(),
}
SUGGESTIONS = _define_variant_table("suggestions", pa.schema(_SUGGESTION_COLUMNS))
_CONFUSION_COLUMNS = {
    **dict.fromkeys(["letters", "printed_as"], pa.string()),
    "is_final": pa.bool_(),
    "kind": pa.string(),
    **dict.fromkeys(["words", "tokens"], pa.int64()),
}
CONFUSIONS = _define_variant_table("confusions", pa.schema(_CONFUSION_COLUMNS))
_REVIEW_COLUMNS = dict.fromkeys(["word", "variant", "kind", "decision"], pa.string())
VARIANT_REVIEWS = Table("variant_reviews", pa.schema(_REVIEW_COLUMNS), "variants")
_HASH_COLUMNS = {"shingles": pa.binary(), "probes": pa.binary()}
SIGNATURES = _define_book_table(
    "signatures", _HASH_COLUMNS, "duplicates", TOKENIZED, plain_encoded=("shingles", "probes"), book_row_filter="true"
)
# A cache of pairwise comparisons, keyed by the two books' fingerprints in `signatures`.
_OVERLAP_SCHEMA = pa.schema({"fingerprint": pa.int64(), "other_fingerprint": pa.int64(), "share": pa.float64()})
OVERLAPS = Table("overlaps", _OVERLAP_SCHEMA, "duplicates")
_DUPLICATE_SCHEMA = pa.schema({"doc_id": pa.string(), "duplicate_of": pa.string(), "share": pa.float64()})
DUPLICATES = Table("duplicates", _DUPLICATE_SCHEMA, "duplicates", SIGNATURES)
LAKE_SETTINGS = Table("lake_settings", pa.schema({"key": pa.string(), "value": pa.string()}))  # each value is JSON
LAKE_MODELS = Table("lake_models", pa.schema({"name": pa.string(), "content": pa.binary()}), plain_encoded=("content",))


@functools.cache  # tables are compared by identity
def get_annotation_table(annotation: TokenAnnotation) -> Table:
    """Return the table of `annotation`.

    One made from `tagged` is joined with it on `tagged_as`, the book's fingerprint there. Any other repeats the words.
    """
    source = TAGGED if annotation.source == TAGGED.name else TOKENIZED
    columns = {"tagged_as": pa.int64()} if source is TAGGED else {"words": pa.string()}
    for column in annotation.columns:
        columns[column.name] = pa.binary() if column.codec in (Codec.HEAD, Codec.PROBABILITY) else pa.string()
    return _define_sentence_table(annotation.table, columns, annotation.stage, source)


def get_annotation_tables() -> list[Table]:
    return list(map(get_annotation_table, get_annotations()))


def get_tables() -> list[Table]:
    """Return every table that a lake can have, in the order of `zamler status`."""
    return [
        *(DOCUMENTS, REJECTS, INVENTORY, PAGES, TOKENIZED, VOCABULARY),
        *(COOCCURRENCE_WORDS, COOCCURRENCE, VECTORS, FASTTEXT_VECTORS),
        *(TAGGED, *get_annotation_tables(), INDEX),
        *(SIGNATURES, OVERLAPS, DUPLICATES),
        *(VARIANTS, SUGGESTIONS, CONFUSIONS, VARIANT_REVIEWS),
        *(LAKE_SETTINGS, LAKE_MODELS),
    ]


def get_table(name: str) -> Table:
    return {table.name: table for table in get_tables()}[name]


def filter_body(sentences: pa.Table) -> pa.Table:
    """Return the `sentences` that are not headers."""
    return sentences.filter(pc.equal(sentences["region"], "body"))
