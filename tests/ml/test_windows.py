from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zamler.ml.windows import WINDOW_MARGIN, WINDOW_SIZE, batch_by_length, cut_windows
from zamler.util.arrays import compute_offsets


@given(st.lists(st.integers(0, 3 * WINDOW_SIZE), max_size=6))
def test_windows_cover_every_token_once_with_context(lengths):
    offsets = compute_offsets(np.array(lengths, int))
    windows = cut_windows(offsets)
    assert [token for _, _, first, last in windows for token in range(first, last)] == list(range(offsets[-1]))
    for start, end, keep_from, keep_to in windows:
        [(first, last)] = [(first, last) for first, last in pairwise(offsets) if first <= keep_from < last]
        assert end - start <= WINDOW_SIZE
        assert (start, end) == (max(first, keep_from - WINDOW_MARGIN), min(last, keep_to + WINDOW_MARGIN))


def test_batches_group_sentences_of_similar_length():
    assert [batch.tolist() for batch in batch_by_length(np.array([9, 2, 8, 3, 5]), 10)] == [[1, 3, 4], [2, 0]]
    assert batch_by_length(np.zeros(0, int), 10) == []
