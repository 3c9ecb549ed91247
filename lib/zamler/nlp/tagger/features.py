"""Feature hashing: a word's rows in the n-gram embedding table. Training and inference share this code."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from zamler.text.folding import fold_keeping_points, strip_points
from zamler.util.arrays import join_lines, to_code_points, to_numpy
from zamler.util.jit import inline, kernel

WHOLE_WORD_ROWS = 2  # each word's first rows: the word with and without its points
_MIN_NGRAM_LENGTH, _MAX_NGRAM_LENGTH = 2, 5
_LINE_END = ord("\n")
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_POINTED_SALT, _UNPOINTED_SALT, _SHAPE_SALT = np.uint64(1), np.uint64(2), np.uint64(3)
# The class of the first character generalises to unknown words. The last matching pattern applies.
_SHAPE_PATTERNS = (r"^\pL", r"^\p{Latin}", r"^\p{Lu}", r"^\pN")
# A shape has several rows, so that it still has weight in the mean of a word's many n-grams.
_SHAPE_ROWS = 2


def compute_ngram_rows(words: pa.Array, table_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated table rows of `words`, and the offsets that delimit each word's rows.

    A word's rows are those of the whole word, of its shape and of its character n-grams, in that order.
    """
    lines = join_lines(words)
    if lines.count("\n") >= len(words):  # pretokenised words may contain newlines
        lines = join_lines(pc.replace_substring(words, "\n", " "))
    pointed = fold_keeping_points(lines)
    first_letters = pc.dictionary_encode(pc.utf8_slice_codeunits(pc.utf8_ltrim(words, "'"), 0, 1))
    letter_shapes = np.array(list(map(_classify_shape, first_letters.dictionary.to_pylist())), np.uint64)
    shapes = letter_shapes[to_numpy(first_letters.indices)]
    unpointed = _encode_with_boundaries(strip_points(pointed).lower())
    unpointed = np.where((unpointed >= ord("0")) & (unpointed <= ord("9")), np.uint32(ord("0")), unpointed)
    return _hash_rows(_encode_with_boundaries(pointed), unpointed, shapes, np.uint64(table_size))


@functools.cache
def _classify_shape(first_letter: str) -> int:
    """Return the 1-based index of the last of `_SHAPE_PATTERNS` that matches `first_letter`, or 0."""
    shapes = (shape for shape, pattern in enumerate(_SHAPE_PATTERNS, start=1) if regex.match(pattern, first_letter))
    return max(shapes, default=0)


def _encode_with_boundaries(lines: str) -> np.ndarray:
    """Return the code points of `lines`, with a newline on both sides of each word as its boundary symbol."""
    return to_code_points(f"\n{lines}\n")


@inline
def _update_hash(state: np.uint64, code: np.uint64) -> np.uint64:
    """Apply one step of FNV-1a."""
    return (state ^ np.uint64(code)) * _FNV_PRIME


@inline
def _reduce_to_row(state: np.uint64, table_size: np.uint64) -> np.uint64:
    """Map the hash `state` uniformly to a row below `table_size`."""
    mixed = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed >> np.uint64(32)) * table_size) >> np.uint64(32)


@inline
def _hash_word(codes: np.ndarray, boundary_index: int, salt: np.uint64) -> tuple[np.uint64, int]:
    """Return the hash of the word that follows `codes[boundary_index]`, and the index of the next boundary."""
    state, index = _update_hash(_FNV_BASIS, salt), boundary_index + 1
    while codes[index] != _LINE_END:
        state, index = _update_hash(state, codes[index]), index + 1
    return state, index


@kernel
def _hash_rows(
    pointed: np.ndarray, unpointed: np.ndarray, shapes: np.ndarray, table_size: np.uint64
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the result of `compute_ngram_rows` from the words' code points with and without points."""
    fixed_row_count, ngrams_per_letter = WHOLE_WORD_ROWS + _SHAPE_ROWS, _MAX_NGRAM_LENGTH - _MIN_NGRAM_LENGTH + 1
    rows = np.empty(len(shapes) * fixed_row_count + len(unpointed) * ngrams_per_letter, np.int32)
    offsets = np.zeros(len(shapes) + 1, np.int64)
    row_count = pointed_start = start = 0
    for word_index, shape in enumerate(shapes):
        pointed_hash, pointed_start = _hash_word(pointed, pointed_start, _POINTED_SALT)
        unpointed_hash, end = _hash_word(unpointed, start, _UNPOINTED_SALT)
        rows[row_count] = _reduce_to_row(pointed_hash, table_size)
        rows[row_count + 1] = _reduce_to_row(unpointed_hash, table_size)
        state = _update_hash(_FNV_BASIS, _SHAPE_SALT)
        for slot in range(WHOLE_WORD_ROWS, fixed_row_count):
            state = _update_hash(state, shape)
            rows[row_count + slot] = _reduce_to_row(state, table_size)
        row_count += fixed_row_count
        for first in range(start, end):
            state = _update_hash(_FNV_BASIS, unpointed[first])
            for last in range(first + 1, min(first + _MAX_NGRAM_LENGTH, end + 1)):
                state = _update_hash(state, unpointed[last])
                rows[row_count] = _reduce_to_row(state, table_size)
                row_count += 1
        offsets[word_index + 1], start = row_count, end
    return rows[:row_count], offsets
