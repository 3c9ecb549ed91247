"""Random numbers computed from integer keys, so that an example gets the same noise on every worker."""

import numpy as np

from zamler.util.arrays import concatenate_ranges


def compute_example_keys(example_ids: np.ndarray, epoch: int, seed: int) -> np.ndarray:
    """Return a pseudorandom key for each example, which differs by `epoch` and `seed`."""
    return hash_keys(hash_keys(example_ids + (epoch << 32)) + seed)


def compute_token_keys(example_ids: np.ndarray, lengths: np.ndarray, epoch: int, seed: int) -> np.ndarray:
    """Return a key for each token of the examples, which have `lengths` tokens. Add small numbers for more keys."""
    return hash_keys(concatenate_ranges(compute_example_keys(example_ids, epoch, seed) + 1, lengths))


def draw_uniform(keys: np.ndarray) -> np.ndarray:
    """Return the uniform number in [0, 1) that each key determines."""
    return hash_keys(keys) / 2.0**62


def hash_keys(keys: np.ndarray) -> np.ndarray:
    """Apply SplitMix64's finaliser to `keys`. Results are below 2^62, so that adding small numbers cannot overflow."""
    bits = keys.astype(np.uint64)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(2)).astype(np.int64)
