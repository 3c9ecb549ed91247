"""Compact tables of approximate counts by hash. A count is stored as round(8 * log(1 + count)), in one byte."""

import numpy as np
import pyarrow as pa

from zamler.nlp.normalizer.ragged_array import hash_words
from zamler.util.hashing import build_table, find_values


def build_count_table(keys: np.ndarray, counts: np.ndarray, min_count: int = 1) -> np.ndarray:
    """Sum `counts` by the hashes `keys`, and return a table of the sums that reach `min_count`."""
    distinct_keys, key_ids = np.unique(keys, return_inverse=True)
    sums = np.bincount(key_ids, counts, len(distinct_keys))
    return build_table(distinct_keys[sums >= min_count], np.rint(8 * np.log1p(sums[sums >= min_count])).clip(max=255))


def count_words(words: pa.Array, counts: np.ndarray, min_count: int = 1) -> np.ndarray:
    """Build a count table whose keys are the hashes of `words`."""
    return build_count_table(hash_words(words), counts, min_count)


def find_log_counts(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return log(1 + count) for each of the hashes `keys`, which is 0 for one that `table` lacks."""
    return find_values(table, keys).clip(0, 255) / 8


def is_in_count_table(table: np.ndarray, words: pa.Array) -> np.ndarray:
    """Return a mask of the `words` that have a positive count in `table`."""
    return find_values(table, hash_words(words)) > 0
