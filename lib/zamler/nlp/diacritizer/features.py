"""Hashed context features of a letter: windows of its word, and the word paired with each adjacent word.

Their embeddings memorise words, for which a BiLSTM alone would need many more epochs and weights.
"""

import numpy as np

from zamler.nlp.diacritizer.alphabet import MAX_WORD_LENGTH, EncodedText
from zamler.util.arrays import compute_run_ids
from zamler.util.hashing import build_table, mix_bits
from zamler.util.jit import inline, kernel

_UNBOUNDED = MAX_WORD_LENGTH
# (letters before, letters after). A window that reaches the word's end can match its stem under any prefix.
_SUFFIX_WINDOWS = [(before, _UNBOUNDED) for before in range(4)]
_WINDOWS = np.array([(1, 1), (2, 2), (3, 3), *_SUFFIX_WINDOWS, (_UNBOUNDED, 1), (_UNBOUNDED, _UNBOUNDED)])
FEATURE_COUNT = len(_WINDOWS) + 2
_BOUNDARY_HASH = np.uint64(0xFFFF)


def compute_feature_keys(text: EncodedText) -> np.ndarray:
    """Return the non-zero uint32 keys [ambiguous letter, `FEATURE_COUNT`] of `text`."""
    line_ids = compute_run_ids(np.diff(text.line_offsets))[text.starts]
    return _hash_features(text.letter_ids, text.is_ambiguous, text.starts, text.ends, line_ids)


def index_keys(keys: np.ndarray) -> np.ndarray:
    """Return a hash table from each of the distinct uint32 `keys` to its index, for `find_value` and `find_values`."""
    return build_table(keys, np.arange(len(keys)), np.uint64)


@inline
def extend_hash(state: np.uint64, value: int | np.uint64) -> np.uint64:
    """Return the hash of the sequence whose hash is `state`, extended by `value`. Models store these hashes."""
    return mix_bits(state + np.uint64(value) + np.uint64(1))


@inline
def hash_span(values: np.ndarray, start: int, end: int) -> np.uint64:
    """Return the 64-bit hash of `values[start:end]`."""
    state = np.uint64(0)
    for index in range(start, end):
        state = extend_hash(state, values[index])
    return state


@inline
def to_key(state: np.uint64) -> np.uint32:
    """Reduce the hash `state` to a non-zero 32-bit key."""
    return np.uint32(max(state & np.uint64(0xFFFFFFFF), np.uint64(1)))


@kernel
def _hash_features(
    letter_ids: np.ndarray, is_ambiguous: np.ndarray, starts: np.ndarray, ends: np.ndarray, line_ids: np.ndarray
) -> np.ndarray:
    """Compute the result of `compute_feature_keys`. `starts`, `ends` and `line_ids` have one element for each word."""
    keys, row = np.empty((is_ambiguous.sum(), FEATURE_COUNT), np.uint32), 0
    for word in range(len(starts)):
        start, end, previous_hash, next_hash = starts[word], ends[word], _BOUNDARY_HASH, _BOUNDARY_HASH
        if word and line_ids[word - 1] == line_ids[word]:
            previous_hash = hash_span(letter_ids, starts[word - 1], ends[word - 1])
        if word + 1 < len(starts) and line_ids[word + 1] == line_ids[word]:
            next_hash = hash_span(letter_ids, starts[word + 1], ends[word + 1])
        for index in range(start, end):
            if is_ambiguous[index]:
                state = _BOUNDARY_HASH
                for feature in range(len(_WINDOWS)):
                    first, last = max(index - _WINDOWS[feature, 0], start - 1), min(index + _WINDOWS[feature, 1], end)
                    state = hash_span(letter_ids, max(first, start), min(last + 1, end))
                    shape = (index - first) << 16 | (last - index) << 2 | (first < start) << 1 | (last == end)
                    state = extend_hash(state, shape)
                    keys[row, feature] = to_key(state)
                keys[row, -2] = to_key(extend_hash(extend_hash(state, 0), previous_hash))
                keys[row, -1] = to_key(extend_hash(extend_hash(state, 1), next_hash))
                row += 1
    return keys
