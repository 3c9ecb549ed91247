"""Variable-length integer sequences in one flat array, for the kernels."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from zamler.util.arrays import compute_offsets, concatenate_ranges, from_code_points, strings_to_code_points
from zamler.util.jit import kernel, kernel_helper

HASH_SEED = 1 << 40  # the hash of the empty sequence
MAX_WORD_LENGTH = 64  # in letters; a longer word is neither trained on nor changed


class RaggedArray(NamedTuple):
    """Rows of symbols, such as code points or edit ids. Row i is `symbols[offsets[i] : offsets[i + 1]]`."""

    symbols: np.ndarray  # int64
    offsets: np.ndarray

    @classmethod
    def from_strings(cls, words: pa.Array) -> "RaggedArray":
        """Encode each of `words` as a row of code points."""
        code_points, offsets = strings_to_code_points(words)
        return cls(code_points.astype(np.int64), offsets)

    @classmethod
    def from_lengths(cls, symbols: np.ndarray, lengths: np.ndarray) -> "RaggedArray":
        """Split `symbols` into consecutive rows of these `lengths`."""
        return cls(symbols, compute_offsets(lengths))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def to_strings(self) -> pa.Array:
        text = from_code_points(self.symbols)
        byte_counts = 1 + np.searchsorted([0x80, 0x800, 0x10000], self.symbols, side="right")
        byte_offsets = compute_offsets(byte_counts)[self.offsets].astype(np.int32)
        buffers = [None, pa.py_buffer(byte_offsets), pa.py_buffer(text.encode())]
        return pa.Array.from_buffers(pa.string(), len(self.offsets) - 1, buffers)

    def take(self, rows: np.ndarray) -> "RaggedArray":
        """Select `rows`, which is an array of indices or a Boolean mask."""
        lengths = self.lengths[rows]
        return RaggedArray(self.symbols[concatenate_ranges(self.offsets[:-1][rows], lengths)], compute_offsets(lengths))

    def filter_symbols(self, keep_mask: np.ndarray) -> "RaggedArray":
        """Keep the symbols for which `keep_mask` is true. The number of rows is unchanged."""
        return RaggedArray(self.symbols[keep_mask], compute_offsets(keep_mask)[self.offsets])

    def reverse_rows(self) -> "RaggedArray":
        """Reverse the order of the symbols within each row."""
        index_sums = np.repeat(self.offsets[:-1] + self.offsets[1:] - 1, self.lengths)
        return RaggedArray(self.symbols[index_sums - np.arange(len(index_sums))], self.offsets)

    def sum_rows(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, which has one element for each symbol, within each row."""
        return np.diff(np.append(0, np.cumsum(values, dtype=np.float64))[self.offsets])

    def hash_rows(self, prefix_length: int | None = None, suffix_length: int | None = None) -> np.ndarray:
        """Hash each row, or only its first `prefix_length` or last `suffix_length` symbols."""
        starts, ends = self.offsets[:-1], self.offsets[1:]
        if prefix_length:
            ends = np.minimum(ends, starts + prefix_length)
        if suffix_length:
            starts = np.maximum(starts, ends - suffix_length)
        return _hash_spans(self.symbols, starts, ends)


def hash_words(words: pa.Array) -> np.ndarray:
    """Return the hash of each string's code points."""
    return RaggedArray.from_strings(words).hash_rows()


@kernel_helper
def extend_hash(key: Any, symbol: Any) -> Any:
    """Extend the sequence whose hash is `key` by `symbol`, and return the new non-negative hash.

    The arguments may be int64 arrays. Models store these hashes, so the function must not change.
    """
    product = (key + symbol) * 0x5851F42D4C957F2D
    return product ^ (product >> 29)


@kernel
def _hash_spans(symbols: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Hash `symbols[start:end]` for each pair of `starts` and `ends`."""
    keys = np.empty(len(starts), np.int64)
    for span in range(len(starts)):
        key = HASH_SEED
        for index in range(starts[span], ends[span]):
            key = extend_hash(key, symbols[index])
        keys[span] = key
    return keys
