"""Read an annotation's attribute from its row of a segment. There is one reader for each `Codec` that can be indexed.

A codec always uses the same columns of the index, whatever the attribute, so a new attribute changes no schema.
"""

from collections.abc import Callable
from typing import ClassVar, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.nlp.annotation import Codec
from zamler.query.index.dictionary import Dictionary
from zamler.text.folding import fold
from zamler.util.arrays import compute_offsets, compute_run_ids, map_lines, split_lines, to_arrow, to_arrow_strings
from zamler.util.lazy import lazy_property

WordIdReader = Callable[[np.ndarray | None], np.ndarray]  # `Segment.get_word_ids`


class EncodedAttribute(Protocol):
    """A dictionary-encoded attribute of the tokens of one segment."""

    columns: ClassVar[list[str]]  # the keys of `row`

    def __init__(self, row: dict[str, bytes], dictionary: Dictionary, get_word_ids: WordIdReader) -> None: ...

    @property
    def spellings(self) -> pa.Array:
        """The value of each id."""

    @property
    def folded(self) -> pa.Array:
        """The form of each value that a query is compared with."""

    def get_ids(self, positions: np.ndarray | None) -> np.ndarray:
        """Return the int32 value ids at `positions`, or of all tokens."""


class SpellingAttribute:
    """Each word has a short list of spellings, and each token an index into its word's list.

    An id is an index into the concatenation of those lists, and `word_ids` gives the word of each id.
    """

    columns: ClassVar = ["norms", "norm_counts", "norm_choices"]

    def __init__(self, row: dict[str, bytes], dictionary: Dictionary, get_word_ids: WordIdReader) -> None:
        counts, changed = np.frombuffer(row["norm_counts"], "<u2"), split_lines(row["norms"].decode())
        self.word_ids, self._list_offsets = compute_run_ids(counts), compute_offsets(counts).astype(np.int32)
        self._choices, self._get_word_ids = np.frombuffer(row["norm_choices"], "<u2"), get_word_ids
        is_changed = pc.cast(pc.binary_length(changed), pa.bool_())
        self.spellings = pc.if_else(is_changed, changed, dictionary.spellings.take(to_arrow(self.word_ids)))

    def get_ids(self, positions: np.ndarray | None) -> np.ndarray:
        choices = self._choices if positions is None else self._choices[positions]
        return self._list_offsets[self._get_word_ids(positions)] + choices

    @lazy_property
    def folded(self) -> pa.Array:
        return map_lines(fold, self.spellings)


class HeadAttribute:
    """The word of each token's head. An id is a word id, and one further id stands for a root's empty value."""

    columns: ClassVar = ["head_distances"]

    def __init__(self, row: dict[str, bytes], dictionary: Dictionary, get_word_ids: WordIdReader) -> None:
        self._distances = np.frombuffer(row["head_distances"], "<i2")
        self._dictionary, self._get_word_ids = dictionary, get_word_ids

    @lazy_property
    def spellings(self) -> pa.Array:
        return pa.concat_arrays([self._dictionary.spellings, to_arrow_strings([""])])

    @lazy_property
    def folded(self) -> pa.Array:
        return pa.concat_arrays([self._dictionary.folded, to_arrow_strings([""])])

    def get_ids(self, positions: np.ndarray | None) -> np.ndarray:
        positions = np.arange(len(self._distances)) if positions is None else positions
        distances = self._distances[positions]
        return np.where(distances, self._get_word_ids(positions + distances), np.int32(len(self.spellings) - 1))


class LabelAttribute:
    """A list of distinct labels, and each token's index into it. Labels are compared without folding."""

    columns: ClassVar = ["deprels", "deprel_ids"]

    def __init__(self, row: dict[str, bytes], dictionary: Dictionary, get_word_ids: WordIdReader) -> None:
        self.spellings = self.folded = split_lines(row["deprels"].decode())
        self._ids = np.frombuffer(row["deprel_ids"], "<u2")

    def get_ids(self, positions: np.ndarray | None) -> np.ndarray:
        return (self._ids if positions is None else self._ids[positions]).astype(np.int32)


ATTRIBUTE_READERS: dict[Codec, type[EncodedAttribute]] = {
    Codec.SPELLING: SpellingAttribute,
    Codec.HEAD: HeadAttribute,
    Codec.LABEL: LabelAttribute,
}
