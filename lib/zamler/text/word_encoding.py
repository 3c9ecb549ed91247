"""Split text at white space and dictionary-encode its words, several times faster than Arrow does."""

import numpy as np
import pyarrow as pa

from zamler.util.arrays import pack_runs, to_arrow, unpack_runs
from zamler.util.hashing import mix_bits
from zamler.util.jit import Integer, inline, non_allocating_kernel
from zamler.util.simd import allocate_aligned, prefetch

_IS_WORD_BYTE = ~np.isin(np.arange(256), list(b" \t\n\v\f\r"))
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_INLINE_BYTES = 24  # a slot holds this many bytes of its word, followed by the word's size and id
_SIZE_AND_ID = 3  # the slot's last column
_PREFETCH_DISTANCE = 16  # tokens; the slots are far larger than the cache


def encode_words(rows: pa.Array | pa.ChunkedArray) -> tuple[pa.DictionaryArray, np.ndarray]:
    """Split `rows` at ASCII white space.

    Return the words, with ids in order of first occurrence, and the row offsets.
    """
    text, offsets = unpack_runs(rows, np.uint8)
    text = np.append(text, np.zeros(_INLINE_BYTES, np.uint8))
    bounds, token_offsets = np.empty(len(text) + len(offsets), np.int32), np.zeros(len(offsets), np.int64)
    _find_token_bounds(text, offsets, bounds, token_offsets)
    spans = bounds[: 2 * token_offsets[-1]].reshape(-1, 2)

    u64_view: np.ndarray = np.ndarray(len(text) - 7, np.uint64, text.data, strides=(1,))  # 8 bytes at every offset
    ids, type_spans = np.empty(len(spans), np.int32), np.empty_like(spans)
    slot_count, position, type_count = 2 << (len(spans) // 16).bit_length(), 0, 0
    while position < len(spans):
        slots = allocate_aligned((slot_count, 4), np.uint64)
        _assign_ids(u64_view, type_spans[:type_count], slots, np.empty(type_count, np.int32), type_spans, 0)
        count, type_count = _assign_ids(u64_view, spans[position:], slots, ids[position:], type_spans, type_count)
        slot_count, position = 4 * slot_count, position + count
    words_and_gaps = pack_runs(text, np.append(type_spans[:type_count], len(text)))
    words = words_and_gaps.take(to_arrow(2 * np.arange(type_count))).view(pa.string())
    return pa.DictionaryArray.from_arrays(to_arrow(ids), words, safe=False), token_offsets


@non_allocating_kernel
def _find_token_bounds(text: np.ndarray, offsets: np.ndarray, bounds: np.ndarray, token_offsets: np.ndarray) -> None:
    """Write each token's start and end byte to `bounds`, and each row's first token index to `token_offsets`.

    The loop has no branch, as one would be mispredicted.
    """
    count = 0
    for row in range(len(offsets) - 1):
        was_in_word = False
        for index in range(offsets[row], offsets[row + 1]):
            is_in_word = _IS_WORD_BYTE[text[np.uint64(index)]]
            bounds[np.uint64(count)] = index
            count += is_in_word != was_in_word
            was_in_word = is_in_word
        bounds[count] = offsets[row + 1]
        count += was_in_word
        token_offsets[row + 1] = count // 2


@non_allocating_kernel
def _hash_tokens(u64_view: np.ndarray, spans: np.ndarray, hashes: np.ndarray) -> None:
    """Write the hash of each token to `hashes`. `spans` has each token's start and end byte."""
    for token in range(len(spans)):
        start, size = spans[token, 0], spans[token, 1] - spans[token, 0]
        state = _mix_hash(np.uint64(0), _load_u64(u64_view, start, size))
        state = _mix_hash(state, _load_u64(u64_view, start + 8, size - 8))
        state = _mix_hash(state, _load_u64(u64_view, start + 16, size - 16))
        for offset in range(_INLINE_BYTES, size, 8):
            state = _mix_hash(state, _load_u64(u64_view, start + offset, size - offset))
        hashes[token] = state


@non_allocating_kernel
def _assign_ids(
    u64_view: np.ndarray, spans: np.ndarray, slots: np.ndarray, ids: np.ndarray, type_spans: np.ndarray, type_count: int
) -> tuple[int, int]:
    """Write the type id of each token in `spans` to `ids`, inserting new types into the hash table `slots`.

    `type_spans` has the first occurrence of each of the `type_count` known types, and is extended. Stop when the table
    is two thirds full. Return the number of tokens encoded and the new number of types.
    """
    _hash_tokens(u64_view, spans, ids)  # each hash is then overwritten with its token's id
    slot_mask = len(slots) - 1
    for token in range(len(spans)):
        if 3 * type_count >= 2 * slot_mask:
            return token, type_count
        prefetch(slots, ids[min(token + _PREFETCH_DISTANCE, len(spans) - 1)] & slot_mask, 0)
        start, size, slot = spans[token, 0], spans[token, 1] - spans[token, 0], ids[token] & slot_mask
        part0, part1 = _load_u64(u64_view, start, size), _load_u64(u64_view, start + 8, size - 8)
        part2 = _load_u64(u64_view, start + 16, size - 16)
        while slots[slot, _SIZE_AND_ID]:
            size_and_id = np.int64(slots[slot, _SIZE_AND_ID])
            is_same = (slots[slot, 0] == part0) & (slots[slot, 1] == part1) & (slots[slot, 2] == part2)
            is_same &= size_and_id >> 32 == size
            for offset in range(_INLINE_BYTES, size if is_same else 0, 8):
                type_part = _load_u64(u64_view, type_spans[np.uint32(size_and_id), 0] + offset, size - offset)
                is_same &= _load_u64(u64_view, start + offset, size - offset) == type_part
            if is_same:
                break
            slot = (slot + 1) & slot_mask
        if not slots[slot, _SIZE_AND_ID]:
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = part0, part1, part2
            slots[slot, _SIZE_AND_ID] = np.int64(size) << 32 | type_count
            type_spans[type_count, 0], type_spans[type_count, 1] = start, start + size
            type_count += 1
        ids[token] = slots[slot, _SIZE_AND_ID] & _MASKS[4]
    return len(spans), type_count


@inline
def _load_u64(u64_view: np.ndarray, start: Integer, size: Integer) -> np.uint64:
    """Return up to eight of the `size` bytes at `start` as one integer, padded with zeros."""
    return u64_view[np.uint64(start)] & _MASKS[np.uint64(min(max(size, 0), 8))]


@inline
def _mix_hash(state: np.uint64, value: np.uint64) -> np.uint64:
    return mix_bits(state ^ value ^ (value >> np.uint64(29)))
