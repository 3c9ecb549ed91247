"""Integer hashing for numba kernels, and a static hash table with linear probing.

A table is an array of unsigned slots. The upper half of a slot is a non-zero fingerprint of the key, the lower half is
the value, and 0 means empty. The dtype selects one of two layouts:

- uint32: non-negative int64 hashes as keys, and 16-bit values. The fingerprint is only 16 bits of the key, so about one
  absent key in 100,000 is reported as present. Normaliser models store these tables, so the layout must not change.
- uint64: non-zero uint32 hashes as keys, which are matched exactly, and 31-bit values.
"""

from typing import Any

import numpy as np

from zamler.util.jit import Integer, inline, kernel, kernel_helper

GOLDEN_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 divided by the golden ratio
_LOAD_FACTOR = 0.35  # low, because most lookups are for absent keys, and end only at an empty slot


@inline
def mix_bits(state: np.uint64) -> np.uint64:
    """Scramble `state` bijectively. Models store hashes that are derived from the result."""
    product = state * GOLDEN_MULTIPLIER
    return product ^ (product >> np.uint64(32))


def build_table(keys: np.ndarray, values: np.ndarray, slot_type: type = np.uint32) -> np.ndarray:
    """Return the slots of a table that maps each of the distinct `keys` to its non-negative element of `values`."""
    slots: np.ndarray = np.zeros(int(len(keys) / _LOAD_FACTOR) + 1, slot_type)
    _insert_entries(slots, keys, values.astype(np.int64))
    return slots


@kernel_helper
def find_value(slots: np.ndarray, key: Integer) -> Integer:
    """Return the value of `key` in the table `slots`, or -1 if it is absent."""
    index, fingerprint, value_mask = _locate_key(slots, key)
    slot = np.int64(slots[np.uint64(index)])
    while slot != 0 and slot & ~value_mask != fingerprint:
        index = index + 1 if index + 1 < len(slots) else 0
        slot = np.int64(slots[np.uint64(index)])
    return slot & value_mask if slot else -1


@kernel
def find_values(slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Apply `find_value` to the contiguous array `keys`, and return an int32 array of the same shape."""
    values = np.empty(keys.size, np.int32)
    for index, key in enumerate(keys.ravel()):
        values[index] = find_value(slots, key)
    return values.reshape(keys.shape)


@kernel
def _insert_entries(slots: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for entry, key in enumerate(keys):
        index, fingerprint, _ = _locate_key(slots, key)
        while slots[index]:
            index = index + 1 if index + 1 < len(slots) else 0
        slots[index] = fingerprint | values[entry]


@kernel_helper
def _locate_key(slots: np.ndarray, key: Integer) -> tuple[Any, Any, Any]:
    """Return the first index to probe for `key`, its fingerprint in a slot's upper half, and the value mask."""
    value_bits, key = np.iinfo(slots.dtype).bits // 2, np.int64(key)  # `value_bits` is a compile-time constant
    value_mask, top_bits = (1 << value_bits) - 1, key >> 31 if value_bits == 16 else key
    return top_bits * len(slots) >> 32, max(key & value_mask, 1) << value_bits, value_mask
