"""Sets of token positions, stored as arrays of uint64. A "word" in this module is one such 64-bit integer."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from zamler.query.cql.syntax import MAX_MATCH_LENGTH
from zamler.util.arrays import find_run_starts

_PADDING_WORDS = MAX_MATCH_LENGTH // 64 + 2  # allow a read at any offset in a match
_BIT_MASKS = np.uint64(1) << np.arange(64, dtype=np.uint64)


def create_bitmap(token_count: int) -> np.ndarray:
    """Return an all-zero bitmap for `token_count` tokens."""
    return np.zeros(-(-token_count // 64) + _PADDING_WORDS, np.uint64)


def pack_mask(mask: np.ndarray) -> np.ndarray:
    """Convert a boolean `mask` over tokens to a bitmap."""
    bitmap, packed = create_bitmap(len(mask)), np.packbits(mask, bitorder="little")
    bitmap.view(np.uint8)[: len(packed)] = packed
    return bitmap


def count_bits(bits: np.ndarray) -> int:
    return pa.Array.from_buffers(pa.bool_(), 64 * len(bits), [None, pa.py_buffer(bits)]).true_count


def unpack_mask(bits: np.ndarray) -> np.ndarray:
    """Convert `bits` to a boolean array with 64 elements for each word."""
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)


@dataclass(frozen=True)
class BitmapView:
    """A selection of the words of a segment's bitmaps. Each `bits` array has one word for each of `word_indices`."""

    word_indices: np.ndarray

    @classmethod
    def from_token_count(cls, token_count: int) -> "BitmapView":
        """Return the view that covers all `token_count` tokens."""
        return cls(np.arange(-(-token_count // 64)))

    @classmethod
    def from_positions(cls, positions: np.ndarray) -> tuple["BitmapView", np.ndarray]:
        """Return the smallest view that covers the ascending `positions`, and their bits in that view."""
        first_indices = np.flatnonzero(find_run_starts(positions >> 6))
        return cls(positions[first_indices] >> 6), np.bitwise_or.reduceat(_BIT_MASKS[positions & 63], first_indices)

    def read_bits(self, bitmap: np.ndarray, offset: int = 0) -> np.ndarray:
        """Return the bits of the positions `p` in this view for which `bitmap` contains `p + offset`."""
        word_offset, shift = divmod(offset, 64)
        low = self._take_words(bitmap, word_offset)
        if not shift:
            return low
        return (low >> np.uint64(shift)) | (self._take_words(bitmap, word_offset + 1) << np.uint64(64 - shift))

    def list_positions(self, bits: np.ndarray, limit: int | None = None) -> np.ndarray:
        """Return the ascending positions in `bits`: all of them, or at least the first `limit`."""
        if limit is not None and np.count_nonzero(bits[: 16 * limit]) >= limit:  # a dense set needs only its prefix
            bits = bits[: 16 * limit]
        nonzero_words = np.flatnonzero(bits)[:limit]
        bit_indices = np.flatnonzero(unpack_mask(bits[nonzero_words]))
        return (self.word_indices[nonzero_words] << 6)[bit_indices >> 6] + (bit_indices & 63)

    def filter_bits(self, bits: np.ndarray, keep_mask: np.ndarray) -> np.ndarray:
        """Return a subset of `bits`. `keep_mask` has an element for each of `list_positions(bits)`."""
        nonzero_words = np.flatnonzero(bits)
        mask, filtered = unpack_mask(bits[nonzero_words]), np.zeros_like(bits)
        mask[mask.copy()] = keep_mask
        filtered[nonzero_words] = np.packbits(mask, bitorder="little").view(np.uint64)
        return filtered

    def _take_words(self, bitmap: np.ndarray, word_offset: int) -> np.ndarray:
        """Return the words of `bitmap` at `word_indices + word_offset`, without a copy if they are contiguous."""
        first, last = self.word_indices[0] + word_offset, self.word_indices[-1] + word_offset
        is_contiguous = last - first + 1 == len(self.word_indices)
        return bitmap[first : last + 1] if is_contiguous else bitmap[word_offset:].take(self.word_indices)
