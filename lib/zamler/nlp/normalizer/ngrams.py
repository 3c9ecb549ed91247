"""N-gram models with modified Kneser-Ney smoothing, over letters or over edits.

A *cost* is a negative log probability, quantised to one byte. The hash table's value for an n-gram has its cost in the
high byte and its backoff cost in the low byte. A *state* is a row with the hashes of the known n-grams that end at the
current position, indexed by length. Each has its backoff cost in its low byte, and an unknown one is 0.
"""

from typing import NamedTuple

import numpy as np

from zamler.nlp.normalizer.ragged_array import HASH_SEED, RaggedArray, extend_hash
from zamler.util.arrays import compute_run_indices, concatenate_ranges
from zamler.util.hashing import build_table, find_value
from zamler.util.jit import kernel, kernel_helper

BOUNDARY_SYMBOL = -1  # the symbol before and after every sequence
NATS_PER_COST = 0.1
_UNKNOWN_COST = 140


class NgramModel(NamedTuple):
    table: np.ndarray
    order: int

    @classmethod
    def from_sequences(cls, sequences: RaggedArray, order: int, min_count: int = 1) -> "NgramModel":
        """Estimate a model of `order` from `sequences`.

        N-grams of three or more symbols that occur fewer than `min_count` times are pruned.
        """
        positions = compute_run_indices(sequences.lengths + 2)
        symbols = np.full(len(positions), BOUNDARY_SYMBOL)
        symbols[concatenate_ranges(np.flatnonzero(positions == 0) + 1, sequences.lengths)] = sequences.symbols
        levels = _enumerate_ngrams(symbols, positions, order)
        probabilities = np.full(1, 1 / max(len(levels[0].keys), 1))
        costs, backoffs, keep_masks = [], [], []
        for length, level in enumerate(levels, 1):
            counts = _compute_kneser_ney_counts(levels, length, positions)
            lower_order_ids = levels[length - 2].ids if length > 1 else np.zeros_like(positions)
            contexts, discounts = lower_order_ids[level.end_indices - 1], _compute_discounts(counts)
            occurrences = np.bincount(level.ids[positions >= length - 1], minlength=len(counts))
            keep_masks.append(occurrences >= (min_count if length > 2 else 1))
            discounts = np.where(keep_masks[-1], discounts, counts)
            totals = np.bincount(contexts, counts, len(probabilities))
            discounted = np.bincount(contexts, discounts, len(probabilities))
            backoff_weights = np.where(totals > 0, discounted / np.maximum(totals, 1), 1)
            lower_order = backoff_weights[contexts] * probabilities[lower_order_ids[level.end_indices]]
            probabilities = (counts - discounts) / totals[contexts] + lower_order
            costs.append(_quantize_costs(probabilities))
            backoffs.append(_quantize_costs(backoff_weights))
        values = np.concatenate(costs) << 8 | np.concatenate([*backoffs[1:], np.zeros_like(costs[-1])])
        keys, keep_mask = np.concatenate([level.keys for level in levels]), np.concatenate(keep_masks)
        return cls(build_table(keys[keep_mask], values[keep_mask]), order)

    def score_sequences(self, sequences: RaggedArray) -> np.ndarray:
        """Return the log probability of each row of `sequences`, including its final boundary symbol."""
        return -NATS_PER_COST * _compute_sequence_costs(self, sequences, sequences.lengths.max(initial=0))


class _NgramLevel(NamedTuple):
    """The distinct n-grams of one length."""

    keys: np.ndarray  # the hash of each
    end_indices: np.ndarray  # for each, one index in the symbols at which it ends
    ids: np.ndarray  # for each index in the symbols, the n-gram that ends there


def _enumerate_ngrams(symbols: np.ndarray, positions: np.ndarray, order: int) -> list[_NgramLevel]:
    """Return the n-grams of each length from 1 to `order`. `positions` has each symbol's index in its sequence."""
    levels, keys = [], np.full(len(symbols), HASH_SEED)
    for length in range(1, order + 1):
        keys = extend_hash(np.roll(keys, 1) >> 8, symbols)
        valid_ends = np.flatnonzero(positions >= length - 1)
        distinct_keys, ngram_ids = np.unique(keys[valid_ends], return_inverse=True)
        ids, end_indices = np.zeros_like(positions), np.zeros_like(distinct_keys)
        ids[valid_ends], end_indices[ngram_ids] = ngram_ids, valid_ends
        levels.append(_NgramLevel(distinct_keys, end_indices, ids))
    return levels


def _compute_kneser_ney_counts(levels: list[_NgramLevel], length: int, positions: np.ndarray) -> np.ndarray:
    """Return the number of distinct symbols that precede each n-gram of `length`.

    N-grams of the highest order, and those that start a sequence, get their number of occurrences instead.
    """
    level = levels[length - 1]
    if length == len(levels):
        counted_ends = np.flatnonzero(positions >= max(length - 1, 1))
    else:
        sequence_starts = np.flatnonzero((positions == length - 1) & (positions > 0))
        counted_ends = np.append(levels[length].end_indices, sequence_starts)
    return np.bincount(level.ids[counted_ends], minlength=len(level.keys))


def _compute_discounts(counts: np.ndarray) -> np.ndarray:
    """Return Chen and Goodman's discount (D1, D2 or D3+) for each of `counts`, clipped to suit small samples."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5] + 1  # how many n-grams occur 1 to 4 times, smoothed
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
    return np.append(0, discounts.clip(0.3, 0.95 * k))[np.minimum(counts, 3)]


def _quantize_costs(probabilities: np.ndarray) -> np.ndarray:
    """Convert `probabilities` to integer costs from 0 to 255."""
    return np.rint(-np.log(probabilities) / NATS_PER_COST).clip(0, 255).astype(np.int64)


@kernel_helper
def initialize_state(table: np.ndarray, states: np.ndarray, row: int) -> None:
    """Set `states[row]` to the state at the start of a sequence."""
    for length in range(states.shape[1]):
        states[row, length] = 0 if length else HASH_SEED
    advance_state(table, states, row, row, BOUNDARY_SYMBOL)


@kernel_helper
def advance_state(table: np.ndarray, states: np.ndarray, source_row: int, target_row: int, symbol: int) -> int:
    """Return the cost of `symbol` after `states[source_row]`, and write the next state to `states[target_row]`.

    The two rows may be the same.
    """
    source, target = np.uint64(source_row), np.uint64(target_row)
    cost, context, known_length = _UNKNOWN_COST, HASH_SEED, 1
    while known_length < states.shape[1] and context:
        key = extend_hash(context >> 8, symbol)
        value = find_value(table, key)
        if value < 0:
            break
        cost, context = value >> 8, states[source, np.uint64(known_length)]
        states[target, np.uint64(known_length)] = key & ~255 | value & 255
        known_length += 1
    for length in range(known_length, states.shape[1]):
        cost, context = cost + (context & 255), states[source, np.uint64(length)]
        states[target, np.uint64(length)] = 0
    return cost


@kernel
def _compute_sequence_costs(model: NgramModel, sequences: RaggedArray, max_length: int) -> np.ndarray:
    """Return the total cost of each sequence, reusing the states of the prefix that it shares with the previous one."""
    (table, order), (symbols, offsets) = model, sequences
    costs, prefix_costs = np.empty(len(offsets) - 1, np.int64), np.zeros(max_length + 2, np.int64)
    states = np.empty((max_length + 2, order + 1), np.int64)
    initialize_state(table, states, 0)
    previous_start = 0
    for sequence in range(len(costs)):
        start, length, prefix_length = offsets[sequence], offsets[sequence + 1] - offsets[sequence], 0
        max_prefix = min(length, start - previous_start)
        while prefix_length < max_prefix and symbols[start + prefix_length] == symbols[previous_start + prefix_length]:
            prefix_length += 1
        for index in range(prefix_length, length + 1):
            symbol = symbols[start + index] if index < length else BOUNDARY_SYMBOL
            prefix_costs[index + 1] = prefix_costs[index] + advance_state(table, states, index, index + 1, symbol)
        costs[sequence], previous_start = prefix_costs[length + 1], start
    return costs
