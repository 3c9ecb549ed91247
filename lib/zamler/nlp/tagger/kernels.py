"""The numba kernels of the small tagger.

Everything that depends on a word alone is precomputed as one row of the word table: its input to the gates of both
LSTMs, and its contribution to the tag scores. What remains for each token is the recurrence and the states'
contribution to the scores. Both use 16-bit integers, which are twice as fast as floats.
"""

from typing import NamedTuple

import numpy as np

from zamler.ml.bilstm_kernels import FLOATS_PER_CACHE_LINE, multiply_add, run_lstms
from zamler.nlp.tagger.constants import MEAN_SCALE, STATE_WIDTH, WORD_WIDTH
from zamler.util.jit import inline, kernel
from zamler.util.simd import LANES, exp, load, load_broadcast, maximum, prefetch, reduce_max, reduce_sum, splat, store

GATE_WIDTH = 4 * STATE_WIDTH  # input, forget, cell and output, in torch's order
_ONE = np.float32(1)


class KernelWeights(NamedTuple):
    """The network's weights. Each matrix is in the layout of `to_panels`, and each bias is one row."""

    ngrams: np.ndarray
    ngram_scales: np.ndarray
    project: np.ndarray
    project_bias: np.ndarray
    norm: np.ndarray  # the gain, then the bias
    word_to_row: np.ndarray
    row_bias: np.ndarray
    recurrent: np.ndarray  # forward, then backward
    states_to_scores: np.ndarray
    product_scales: np.ndarray  # The product scales of the preceding three matrices, which hold pairs of int16.


class ScratchBuffers(NamedTuple):
    """Working memory for one group of windows."""

    words: np.ndarray
    hidden: np.ndarray
    cells: np.ndarray
    gates: np.ndarray
    states: np.ndarray
    scores: np.ndarray


@kernel
def fill_word_table(
    table: np.ndarray,
    type_ids: np.ndarray,
    ngram_rows: np.ndarray,
    ngram_offsets: np.ndarray,
    weights: KernelWeights,
    scratch: ScratchBuffers,
) -> None:
    """Compute the word table rows of `type_ids` into the first rows of `table`."""
    means, words = scratch.words[0], scratch.words[1]
    bias_rows = np.zeros(len(means), np.int64)
    for start in range(0, len(type_ids), len(means)):
        batch_types = type_ids[start : start + len(means)]
        for type_id in batch_types:
            for index in range(ngram_offsets[type_id], ngram_offsets[type_id + 1]):
                prefetch(weights.ngrams, ngram_rows[index], 0)
                prefetch(weights.ngrams, ngram_rows[index], WORD_WIDTH - 1)
        for i, type_id in enumerate(batch_types):
            rows = ngram_rows[ngram_offsets[type_id] : ngram_offsets[type_id + 1]]
            _average_rows(means, i, rows, weights.ngrams, weights.ngram_scales)
        multiply_add(words, means, len(batch_types), weights.project, _ONE, weights.project_bias, bias_rows, 0)
        for i in range(len(batch_types)):
            _normalize_and_activate(words, i, weights.norm)
        multiply_add(table[start:], words, len(batch_types), weights.word_to_row, _ONE, weights.row_bias, bias_rows, 0)


@inline
def _average_rows(means: np.ndarray, word_index: int, rows: np.ndarray, ngrams: np.ndarray, scales: np.ndarray) -> None:
    """Store the scaled mean of the quantised embeddings `ngrams[rows]` in `means[word_index]`."""
    for column in range(0, WORD_WIDTH, LANES):
        summed = splat(0)
        for row in rows:
            summed += load(ngrams, row, column) * load_broadcast(scales, row, 0)
        store(means, word_index, column, summed * (MEAN_SCALE / len(rows)))


@inline
def _normalize_and_activate(words: np.ndarray, word_index: int, norm: np.ndarray) -> None:
    """Apply LayerNorm and GELU to `words[word_index]` in place."""
    summed = squares = splat(0)
    for column in range(0, WORD_WIDTH, LANES):
        summed += load(words, word_index, column)
    mean = reduce_sum(summed) / WORD_WIDTH
    for column in range(0, WORD_WIDTH, LANES):
        centred = load(words, word_index, column) - mean
        squares += centred * centred
    scale = 1 / np.sqrt(reduce_sum(squares) / WORD_WIDTH + 1e-5)
    for column in range(0, WORD_WIDTH, LANES):
        x = (load(words, word_index, column) - mean) * scale * load(norm, 0, column) + load(norm, 1, column)
        store(words, word_index, column, x / (1 + exp(x * (-1.5957691216 - 0.0713548163 * x * x))))  # GELU's tanh form


@kernel
def choose_tags(
    table: np.ndarray,
    rows: np.ndarray,
    weights: KernelWeights,
    scratch: ScratchBuffers,
    tags: np.ndarray,
    confidences: np.ndarray,
) -> None:
    """Write each token's best tag and its probability to `tags` and `confidences`.

    The tokens' LSTM states are in `scratch.states`, and `rows` has their rows of the word `table`.
    """
    scores, state_pairs = scratch.scores, scratch.states.view(np.int32)
    width, panels, scale = scores.shape[1], weights.states_to_scores, weights.product_scales[2]
    for start in range(0, len(tags), len(scores)):
        batch_size = min(len(scores), len(tags) - start)
        multiply_add(scores, state_pairs[start:], batch_size, panels, scale, table, rows[start:], 2 * GATE_WIDTH)
        for i in range(batch_size):
            next_row = rows[min(start + len(scores) + i, len(tags))]
            for column in range(0, width, FLOATS_PER_CACHE_LINE):
                prefetch(table, next_row, 2 * GATE_WIDTH + column)
            lane_maxima, summed = load(scores, i, 0), splat(0)
            for column in range(LANES, width, LANES):
                lane_maxima = maximum(lane_maxima, load(scores, i, column))
            max_score = reduce_max(lane_maxima)
            for column in range(0, width, LANES):
                summed += exp(load(scores, i, column) - max_score)
            best_tag = np.int32(0)
            for tag in range(width):  # without a branch, so that it is vectorised
                best_tag = max(best_tag, np.int32(tag if scores[i, tag] == max_score else 0))
            tags[start + i], confidences[start + i] = best_tag, 1 / reduce_sum(summed)


@kernel
def tag_windows(
    type_ids: np.ndarray,
    windows: np.ndarray,
    row_by_type: np.ndarray,
    table: np.ndarray,
    first_spare_row: int,
    ngram_rows: np.ndarray,
    ngram_offsets: np.ndarray,
    weights: KernelWeights,
    scratch: ScratchBuffers,
    tags: np.ndarray,
    confidences: np.ndarray,
) -> None:
    """Tag `windows` (rows of `cut_windows`, longest first) in groups, and write to `tags` and `confidences`.

    `type_ids` has each token's word type. A type whose `row_by_type` is negative has no precomputed row in `table`:
    its row is computed at or after `first_spare_row`, and is valid for the current group only.
    """
    capacity, group_size = len(scratch.states), len(scratch.hidden)
    rows, rare_types = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    group_tags, group_confidences = np.zeros(capacity, tags.dtype), np.zeros(capacity, np.float32)
    offsets = np.zeros(group_size + 1, np.int64)
    for group_start in range(0, len(windows), group_size):
        group = windows[group_start : group_start + group_size]
        token_count = rare_count = 0
        for i in range(len(group)):
            for type_id in type_ids[group[i, 0] : group[i, 1]]:
                rows[token_count] = row_by_type[type_id]
                if rows[token_count] < 0:
                    rows[token_count], rare_types[rare_count] = first_spare_row + rare_count, type_id
                    rare_count += 1
                token_count += 1
            offsets[i + 1] = token_count
        fill_word_table(table[first_spare_row:], rare_types[:rare_count], ngram_rows, ngram_offsets, weights, scratch)
        run_lstms(table, rows, offsets[: len(group) + 1], weights.recurrent, weights.product_scales, scratch)
        choose_tags(table, rows, weights, scratch, group_tags[:token_count], group_confidences)
        for i in range(len(group)):
            for token in range(group[i, 2], group[i, 3]):
                index = offsets[i] + token - group[i, 0]
                tags[token], confidences[token] = group_tags[index], group_confidences[index]
