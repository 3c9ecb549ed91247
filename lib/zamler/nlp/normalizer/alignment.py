"""Letter alignment of historical words with their standard forms, by expectation maximisation."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from zamler.nlp.normalizer.ragged_array import HASH_SEED, MAX_WORD_LENGTH, RaggedArray, extend_hash
from zamler.util.arrays import compute_offsets
from zamler.util.jit import kernel

MAX_REPLACEMENT_LENGTH = 4
_EM_ITERATIONS = 6
_SLOT_COUNT = 1 << 21
_LENGTH_PRIORS = (0.3, 1.0, 0.2, 0.05, 0.01)  # by replacement length; one letter is preferred
_IDENTITY_PRIOR = 20.0


@dataclass(frozen=True)
class Alignment:
    """Pairs of words as sequences of edits. An edit is one source letter and its replacement, which may be empty."""

    paths: RaggedArray  # the edit ids of each pair; empty if it cannot be aligned
    letters: np.ndarray  # the source letter of each edit
    replacements: RaggedArray


def align_letters(words: pa.Array, forms: pa.Array) -> Alignment:
    """Align the letters of each of `words` with those of its element of `forms`."""
    source, target = RaggedArray.from_strings(words), RaggedArray.from_strings(forms)
    is_alignable = np.maximum(source.lengths, target.lengths) <= MAX_WORD_LENGTH
    is_alignable &= target.lengths <= MAX_REPLACEMENT_LENGTH * source.lengths
    source, target = (side.filter_symbols(np.repeat(is_alignable, side.lengths)) for side in (source, target))
    _, letter_ids, frequencies = np.unique(source.symbols, return_inverse=True, return_counts=True)
    counts, letter_totals = np.zeros(_SLOT_COUNT), np.ones(len(letter_ids))
    for iteration in range(_EM_ITERATIONS):
        counts, lengths = _run_expectation_step(source, target, counts, letter_totals, 0.01 if iteration else 1.0)
        letter_totals = frequencies[letter_ids].astype(np.float64)
    replacements = RaggedArray(target.symbols, compute_offsets(lengths))
    keys = extend_hash(replacements.hash_rows(), source.symbols)
    _, examples, edit_ids = np.unique(keys, return_index=True, return_inverse=True)
    return Alignment(RaggedArray(edit_ids, source.offsets), source.symbols[examples], replacements.take(examples))


@kernel
def _run_expectation_step(
    words: RaggedArray, forms: RaggedArray, counts: np.ndarray, letter_totals: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Run the forward-backward algorithm on every pair, with edit probabilities from the hashed `counts`.

    Return the edits' expected counts by slot, and the length of each source letter's replacement on its pair's most
    probable path. `letter_totals` has the frequency of each source letter.
    """
    (source, source_offsets), (target, target_offsets) = words, forms
    expected_counts, lengths = np.zeros(_SLOT_COUNT), np.zeros(len(source), np.int64)
    shape = (MAX_WORD_LENGTH + 1, MAX_WORD_LENGTH + 1)
    forward, backward, best, best_size = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape, np.int64)
    probabilities = np.empty((*shape, MAX_REPLACEMENT_LENGTH + 1))
    slots = np.empty((*shape, MAX_REPLACEMENT_LENGTH + 1), np.int64)
    for pair in range(len(source_offsets) - 1):
        start, target_start = source_offsets[pair], target_offsets[pair]
        source_length, target_length = source_offsets[pair + 1] - start, target_offsets[pair + 1] - target_start
        for j in range(target_length + 1):
            backward[source_length, j] = best[source_length, j] = j == target_length
            forward[0, j] = j == 0
        for i in range(source_length - 1, -1, -1):
            for j in range(target_length + 1):
                backward[i, j] = best[i, j] = forward[i + 1, j] = best_size[i, j] = 0
                key = extend_hash(HASH_SEED, source[start + i])
                for size in range(min(MAX_REPLACEMENT_LENGTH, target_length - j) + 1):
                    key = extend_hash(key, target[target_start + j + size - 1]) if size else key
                    slots[i, j, size] = key % _SLOT_COUNT
                    is_identity = size == 1 and source[start + i] == target[target_start + j]
                    prior = smoothing * (_IDENTITY_PRIOR if is_identity else 1)
                    probability = _LENGTH_PRIORS[size] * (counts[key % _SLOT_COUNT] + prior) / letter_totals[start + i]
                    probabilities[i, j, size] = probability
                    backward[i, j] += probability * backward[i + 1, j + size]
                    if probability * best[i + 1, j + size] > best[i, j] * 1.000001:  # breaks ties consistently
                        best[i, j], best_size[i, j] = probability * best[i + 1, j + size], size
        consumed = 0
        for i in range(source_length):
            # The last letter takes the remainder, so the lengths add up even if every probability underflows.
            lengths[start + i] = best_size[i, consumed] if i + 1 < source_length else target_length - consumed
            consumed += lengths[start + i]
            for j in range(target_length + 1):
                for size in range(min(MAX_REPLACEMENT_LENGTH, target_length - j) + 1):
                    inflow = forward[i, j] * probabilities[i, j, size]
                    forward[i + 1, j + size] += inflow
                    if inflow * backward[i + 1, j + size] > 1e-4 * backward[0, 0] > 0:
                        expected_counts[slots[i, j, size]] += inflow * backward[i + 1, j + size] / backward[0, 0]
    return expected_counts, lengths
