"""The diacritiser's forward pass in numba, which processes a group of text windows at a time."""

from typing import NamedTuple

import numpy as np

from zamler.ml.bilstm_kernels import multiply_add, run_lstms
from zamler.nlp.diacritizer.alphabet import MAX_WORD_LENGTH
from zamler.nlp.diacritizer.decoding import BeamBuffers, LexiconWeights, OutputHead, WordInputs, decode_word
from zamler.nlp.diacritizer.word_list import WordListIndex
from zamler.util.jit import inline, kernel

_ROWS_PER_BLOCK = 64  # these rows stay in the CPU cache while the weights are streamed


Decoder = tuple[OutputHead, WordListIndex, LexiconWeights, BeamBuffers]  # the last arguments of `decode_word`
ScaledMatrix = tuple[np.ndarray, np.float32]  # panels, scale
RowBias = tuple[np.ndarray, np.ndarray, int]  # a table, its row for each input row, and the first column to read


class KernelWeights(NamedTuple):
    """The network's weights, with matrices in the panel layout of `bilstm_kernels`.

    A letter's input row has its contributions to the gates of both directions, followed by that to the output head.
    """

    feature_embeddings: np.ndarray
    feature_scale: np.float32
    letter_rows: np.ndarray
    feature_projection: np.ndarray
    recurrent: np.ndarray  # [layer, direction]
    recurrent_scales: np.ndarray
    layer_inputs: np.ndarray  # from the states of each layer but the last to the gates of the next
    layer_biases: np.ndarray
    head_projection: np.ndarray
    projection_scales: np.ndarray  # of each of `layer_inputs`, and then of `head_projection`


class KernelBuffers(NamedTuple):
    """Working memory for one group of windows."""

    feature_sums: np.ndarray  # this and the next two have a row for each ambiguous letter
    ambiguous_states: np.ndarray
    head_inputs: np.ndarray
    first_rows: np.ndarray  # a row for each letter id, and then one for each ambiguous letter
    upper_rows: np.ndarray  # this and the next have a row for each character
    states: np.ndarray
    hidden: np.ndarray  # this and the next two have a row for each window
    cells: np.ndarray
    gates: np.ndarray


class KernelBatch(NamedTuple):
    """The arrays of an `EncodedText` that the kernel reads, and its outputs `marks` and `confidences`."""

    letter_ids: np.ndarray
    marks: np.ndarray
    ambiguous_offsets: np.ndarray
    feature_rows: np.ndarray  # [ambiguous letter, feature]: rows of the feature embeddings, or -1
    starts: np.ndarray
    ends: np.ndarray
    confidences: np.ndarray


@kernel
def mark_windows(
    batch: KernelBatch, windows: np.ndarray, weights: KernelWeights, buffers: KernelBuffers, decoder: Decoder
) -> None:
    """Run the network over `windows` and decode their words, writing `batch.marks` and `batch.confidences`.

    `windows` are rows of (start, end, output start, output end), sorted by descending length.
    """
    capacity, group_size, letter_count = len(buffers.states), len(buffers.hidden), len(weights.letter_rows)
    letter_ids, marks, embeddings = batch.letter_ids, batch.marks, weights.feature_embeddings
    rows, zero_rows = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    ambiguous_ids, ambiguous_rows = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    offsets, row_shifts = np.zeros(group_size + 1, np.int64), np.zeros(group_size, np.int64)
    identity_rows, positions = np.arange(capacity + letter_count), np.zeros(MAX_WORD_LENGTH, np.int64)
    for first in range(0, len(windows), group_size):
        group, row_count, ambiguous_count = windows[first : first + group_size], 0, 0
        for window in range(len(group)):
            row_shifts[window] = ambiguous_count - batch.ambiguous_offsets[group[window, 0]]
            for index in range(group[window, 0], group[window, 1]):
                rows[row_count] = letter_ids[index]
                if batch.ambiguous_offsets[index + 1] > batch.ambiguous_offsets[index]:
                    letter = batch.ambiguous_offsets[index]
                    _sum_embeddings(buffers.feature_sums, ambiguous_count, embeddings, batch.feature_rows, letter)
                    rows[row_count] = letter_count + ambiguous_count
                    ambiguous_ids[ambiguous_count], ambiguous_rows[ambiguous_count] = letter_ids[index], row_count
                    ambiguous_count += 1
                row_count += 1
            offsets[window + 1] = row_count
        rows[row_count] = 0
        matrix, bias = (weights.feature_projection, weights.feature_scale), (weights.letter_rows, ambiguous_ids, 0)
        _apply_linear(buffers.first_rows[letter_count:], buffers.feature_sums, ambiguous_count, matrix, bias)
        spans, state_pairs = offsets[: len(group) + 1], buffers.states.view(np.int32)
        run_lstms(buffers.first_rows, rows, spans, weights.recurrent[0], weights.recurrent_scales[0], buffers)
        for layer in range(len(weights.layer_inputs)):
            layer_matrix = (weights.layer_inputs[layer], weights.projection_scales[layer])
            layer_bias = (weights.layer_biases[layer:], zero_rows, 0)
            _apply_linear(buffers.upper_rows, state_pairs, row_count, layer_matrix, layer_bias)
            recurrent, scales = weights.recurrent[layer + 1], weights.recurrent_scales[layer + 1]
            run_lstms(buffers.upper_rows, identity_rows, spans, recurrent, scales, buffers)
        for row in range(ambiguous_count):
            for column in range(state_pairs.shape[1]):
                buffers.ambiguous_states[row, column] = state_pairs[ambiguous_rows[row], column]
        head_matrix = (weights.head_projection, weights.projection_scales[-1])
        head_bias = (buffers.first_rows, identity_rows[letter_count:], 2 * buffers.gates.shape[1])
        _apply_linear(buffers.head_inputs, buffers.ambiguous_states, ambiguous_count, head_matrix, head_bias)
        for window in range(len(group)):
            first_word = np.searchsorted(batch.starts, group[window, 2])
            for word in range(first_word, np.searchsorted(batch.starts, group[window, 3])):
                start, end, length = batch.starts[word], batch.ends[word], 0
                for index in range(start, end):
                    positions[length] = index
                    length += batch.ambiguous_offsets[index + 1] - batch.ambiguous_offsets[index]
                if length:
                    row = row_shifts[window] + batch.ambiguous_offsets[start]
                    inputs = WordInputs(buffers.head_inputs, row, positions[:length], start, end, letter_ids, marks)
                    batch.confidences[word] = decode_word(inputs, *decoder)


@inline
def _sum_embeddings(out: np.ndarray, row: int, embeddings: np.ndarray, feature_rows: np.ndarray, letter: int) -> None:
    """Set `out[row]` to the sum of the `embeddings` of the known features in `feature_rows[letter]`."""
    for column in range(embeddings.shape[1]):
        out[row, column] = 0
    for feature in range(feature_rows.shape[1]):
        embedding_row = feature_rows[letter, feature]
        if embedding_row >= 0:
            for column in range(embeddings.shape[1]):
                out[row, column] += embeddings[embedding_row, column]


@kernel
def _apply_linear(out: np.ndarray, inputs: np.ndarray, row_count: int, matrix: ScaledMatrix, bias: RowBias) -> None:
    """Set `out[i] = scale * inputs[i] @ panels + bias_table[bias_rows[i], bias_offset:]` for i below `row_count`."""
    (panels, scale), (bias_table, bias_rows, bias_offset) = matrix, bias
    for first in range(0, row_count, _ROWS_PER_BLOCK):
        count = min(_ROWS_PER_BLOCK, row_count - first)
        multiply_add(out[first:], inputs[first:], count, panels, scale, bias_table, bias_rows[first:], bias_offset)
