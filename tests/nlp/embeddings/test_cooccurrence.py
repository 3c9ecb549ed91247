from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import count_pairs
from zamler.nlp.embeddings.cooccurrence import CooccurrenceRows, build_id_stream, count_cooccurrences, merge_rows
from zamler.util.arrays import compute_offsets

WORD_COUNT = 9
SENTENCES = st.lists(st.lists(st.integers(-1, WORD_COUNT - 1), min_size=1, max_size=25), min_size=1, max_size=6)


def build_stream(sentences):
    return build_id_stream(np.concatenate(sentences), compute_offsets(np.array([len(words) for words in sentences])))


@given(
    st.lists(SENTENCES, min_size=1, max_size=3), st.integers(1, 12), st.integers(1, 4), st.integers(0, WORD_COUNT + 1)
)
def test_merged_partitions_equal_a_brute_force_count(partitions, window, bucket_count, dense_word_count):
    with mock.patch("zamler.nlp.embeddings.cooccurrence._DENSE_WORD_COUNT", dense_word_count):
        parts = [
            rows
            for sentences in partitions
            for rows in count_cooccurrences(build_stream(sentences), WORD_COUNT, window, bucket_count)
        ]
    rows = merge_rows(CooccurrenceRows(*map(np.concatenate, zip(*parts, strict=True))))
    pairs = list(zip(np.repeat(rows.words, rows.lengths).tolist(), rows.contexts.tolist(), strict=True))
    expected = count_pairs([words for sentences in partitions for words in sentences], range(WORD_COUNT), window)
    assert len(set(pairs)) == len(pairs)
    assert dict(zip(pairs, rows.weights, strict=True)) == pytest.approx(
        {(word, context): weight for (word, context), weight in expected.items() if context <= word}
    )
