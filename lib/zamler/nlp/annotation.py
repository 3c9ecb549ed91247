"""The declaration of a token annotation: one or more values for each token, computed by a model.

Every search and SQL query imports the declarations, so each imports its runtime inside the functions that use it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.ml.model_files import Model
from zamler.util.arrays import join_with_spaces, pack_runs, split_on_whitespace, to_list_array

HEAD_DTYPE = ">i4"  # of `Codec.HEAD` values in a table; big-endian, which SQL can decode
Values: TypeAlias = pa.Array | np.ndarray  # an element for each token: strings in Arrow, numbers in NumPy


class Codec(Enum):
    """The type of a per-token value, which determines its encoding in the table, in the view and in the index."""

    LABEL = auto()  # a non-empty string without whitespace; a segment may have 65,536 distinct labels
    SPELLING = auto()  # a string without tabs that often equals the word; CQL compares its folded form
    HEAD = auto()  # the 1-based position of another token of the sentence, or 0; CQL compares that token's word
    PROBABILITY = auto()  # a number from 0 to 1, stored to two decimal places; it cannot be indexed


class Column(NamedTuple):
    """One per-token value of an annotation."""

    name: str  # in the table, where a row holds the values of a whole sentence
    value_name: str  # in the view and in CQL
    codec: Codec
    index_part: str | None = None  # makes the column a CQL attribute; columns of different codecs may share a part
    standard_values: frozenset[str] = frozenset()  # if given, a query may name only these and the indexed values
    noun: str = "value"  # for the error message about any other value


class IndexedAttribute(NamedTuple):
    """A column that CQL can search, with the job that produces it."""

    stage: str
    part: str
    column: Column


class TokenBatch(NamedTuple):
    """A batch of sentences to annotate."""

    sentences: pa.Table  # a row for each sentence, with the annotation's `input_columns`
    words: pa.Array  # the tokens of all sentences
    sentence_offsets: np.ndarray  # into `words`
    gpu: int | None  # the device that Spark assigned to the task


@dataclass(frozen=True, eq=False)
class TokenAnnotation:
    """Everything that a lake needs in order to compute, store, show and search an annotation."""

    stage: str  # the name of the job
    summary: str  # the job's line in `zamler job --help`
    source: Literal["tokenized", "tagged"]
    table: str
    view: str
    columns: tuple[Column, ...]
    annotate: Callable[[Model, TokenBatch], Sequence[Values]]  # returns the values of each of `columns`
    check_model: Callable[[Model], object]  # raises `ZamlerError` for a model of the wrong type
    bundled_model: str | None = None  # without one, the first job on a lake needs --model
    input_columns: tuple[str, ...] = ("words",)  # of `source`; always includes "words"
    prefers_large_batches: bool = False  # for a model that works once for each word type and needs little memory

    @property
    def attributes(self) -> dict[str, IndexedAttribute]:
        """The CQL attributes, by name."""
        indexed = ((column, column.index_part) for column in self.columns if column.index_part)
        return {column.value_name: IndexedAttribute(self.stage, part, column) for column, part in indexed}

    def append_columns(self, sentences: pa.Table, model: Model, gpu: int | None) -> pa.Table:
        """Annotate `sentences` with `model`, and return them with `columns` appended in their stored form."""
        batch = TokenBatch(sentences, *split_on_whitespace(sentences["words"]), gpu)
        for column, values in zip(self.columns, self.annotate(model, batch), strict=True):
            sentences = sentences.append_column(column.name, _encode_values(column.codec, values, batch))
        return sentences


def _encode_values(codec: Codec, values: Values, batch: TokenBatch) -> pa.Array:
    """Return one string or binary value for each sentence of `batch`. A spelling that equals its word is left empty."""
    offsets = batch.sentence_offsets
    match codec:
        case Codec.LABEL:
            return join_with_spaces(values, offsets)
        case Codec.SPELLING:
            return pc.binary_join(to_list_array(pc.if_else(pc.equal(values, batch.words), "", values), offsets), "\t")
        case Codec.HEAD:
            return pack_runs(values.astype(HEAD_DTYPE), offsets)
        case Codec.PROBABILITY:
            return pack_runs(np.rint(100 * values).astype(np.uint8), offsets)
