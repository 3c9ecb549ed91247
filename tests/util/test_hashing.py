import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zamler.util.hashing import build_table, find_values


@given(st.dictionaries(st.integers(1, 2**32 - 1), st.integers(0, 2**31 - 1)), st.lists(st.integers(1, 2**32 - 1)))
def test_table_with_64_bit_slots_matches_a_dict(entries, other_keys):
    slots = build_table(np.array(list(entries), np.uint32), np.array(list(entries.values()), np.int64), np.uint64)
    keys = [*entries, *other_keys]
    assert find_values(slots, np.array(keys, np.uint32)).tolist() == [entries.get(key, -1) for key in keys]


def test_table_with_32_bit_slots_has_the_layout_that_models_store():
    last_slot_bits = (2**32 - 1) << 31
    keys = np.array([last_slot_bits | 0xABCD, last_slot_bits | 0x1234, 1 << 62])
    slots = build_table(keys, np.array([7, 0xFFFF, 0]))
    assert slots.tolist() == [0x1234FFFF, 0, 0, 0, 0x00010000, 0, 0, 0, 0xABCD0007]
    assert find_values(slots, np.append(keys, last_slot_bits | 0x5555)).tolist() == [7, 0xFFFF, 0, -1]
