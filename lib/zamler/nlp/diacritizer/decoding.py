"""Decoding of one word: a free beam search, and a constrained one for each matching entry of the word list.

A letter's scores depend on the labels of the two preceding ambiguous letters of its word.
"""

from typing import NamedTuple

import numpy as np

from zamler.nlp.diacritizer.alphabet import MAX_WORD_LENGTH
from zamler.nlp.diacritizer.features import hash_span, to_key
from zamler.nlp.diacritizer.word_list import WordListIndex, count_splits
from zamler.util.hashing import find_value
from zamler.util.jit import inline, kernel
from zamler.util.simd import LANES, load, maximum, reduce_sum, splat, store

BEAM_SIZE = 8
_PRUNING_RATIO = 1e-3  # relative to the probability of the best hypothesis
_MAX_FORMS = 256


class OutputHead(NamedTuple):
    """The weights that turn a letter's head input and the two preceding labels into label scores."""

    # Two blocks (the last label, and the one before it), each with a row for each label and one for the word's start.
    label_embeddings: np.ndarray
    output: np.ndarray
    bias: np.ndarray
    labels: np.ndarray  # the marks of each label
    allowed_labels: np.ndarray  # for each letter id: the number of allowed labels, then those labels


class LexiconWeights(NamedTuple):
    """The boost of a listed form: its probability is multiplied by 1 + weight * relative count ** exponent."""

    whole_word: float
    stem: float
    frequency_exponent: float


class WordInputs(NamedTuple):
    """The word at `start:end` of a text's `letter_ids` and `marks`."""

    head_inputs: np.ndarray
    first_row: int  # in `head_inputs`, of the word's first ambiguous letter; the others follow
    positions: np.ndarray  # the indices of the word's ambiguous letters in the text
    start: int
    end: int
    letter_ids: np.ndarray
    marks: np.ndarray


class BeamBuffers(NamedTuple):
    """Working memory for `decode_word`, which is reused for every word."""

    hidden: np.ndarray
    scores: np.ndarray
    paths: np.ndarray  # [step parity, hypothesis, letter]
    probabilities: np.ndarray
    parents: np.ndarray
    fixed_masks: np.ndarray  # for each ambiguous letter: the mark bits that are constrained
    fixed_marks: np.ndarray  # the required values of those bits
    forms: np.ndarray  # the distinct label sequences of all the word's searches
    form_probabilities: np.ndarray
    form_weights: np.ndarray


def allocate_beam_buffers(head: OutputHead) -> BeamBuffers:
    return BeamBuffers(
        np.zeros((1, head.output.shape[1]), np.float32),
        np.zeros(len(head.labels), np.float32),
        np.zeros((2, BEAM_SIZE + 1, MAX_WORD_LENGTH), np.int16),
        np.zeros((2, BEAM_SIZE + 1)),
        np.zeros((BEAM_SIZE + 1, 2), np.int64),
        np.zeros(MAX_WORD_LENGTH, np.int32),
        np.zeros(MAX_WORD_LENGTH, np.int32),
        np.zeros((_MAX_FORMS, MAX_WORD_LENGTH), np.int16),
        np.zeros(_MAX_FORMS),
        np.zeros(_MAX_FORMS),
    )


@kernel
def decode_word(
    word: WordInputs, head: OutputHead, word_index: WordListIndex, weights: LexiconWeights, buffers: BeamBuffers
) -> float:
    """Write the best marks of `word` into `word.marks`, and return their probability."""
    _, _, positions, start, end, letter_ids, marks = word
    probabilities, form_weights = buffers.form_probabilities, buffers.form_weights
    buffers.fixed_masks[: len(positions)] = buffers.fixed_marks[: len(positions)] = 0
    form_count = _run_beam_search(word, head, buffers, 0)
    is_confident = (1 - probabilities[0]) * weights.whole_word < _PRUNING_RATIO
    skips_lookup = is_confident or len(word_index.starts) == 0
    for prefix_length in range(0 if skips_lookup else count_splits(letter_ids, start, end, word_index.is_prefix)):
        group = find_value(word_index.slots, to_key(hash_span(letter_ids, start + prefix_length, end)))
        for entry in range(word_index.group_offsets[group], word_index.group_offsets[group + 1] if group >= 0 else 0):
            is_stem = prefix_length > 0 or word_index.is_stem[entry]
            if _constrain_to_entry(word, prefix_length, word_index, entry, buffers):
                form_count = _run_beam_search(word, head, buffers, form_count)
                boost = weights.stem if is_stem else weights.whole_word
                weight = 1 + boost * word_index.relative_counts[entry] ** weights.frequency_exponent
                for form in range(form_count):
                    if _satisfies_constraints(buffers.forms[form], len(positions), head, buffers):
                        form_weights[form] = max(form_weights[form], weight)
    best, total_weight = 0, 1.0
    for form in range(form_count):
        total_weight += probabilities[form] * (form_weights[form] - 1)
        if probabilities[form] * form_weights[form] > probabilities[best] * form_weights[best]:
            best = form
    for step, position in enumerate(positions):
        marks[position] = head.labels[buffers.forms[best, step]]
    return probabilities[best] * form_weights[best] / total_weight


@inline
def _constrain_to_entry(
    word: WordInputs, prefix_length: int, word_index: WordListIndex, entry: int, buffers: BeamBuffers
) -> bool:
    """Set the constraints in `buffers` to the marks of the word list's `entry`, for `word` without its prefix.

    Return False if the entry has different letters, or lacks a mark that the input has.
    """
    start, end, is_stem = word.start + prefix_length, word.end, prefix_length > 0 or word_index.is_stem[entry]
    shift, free_marks = word_index.starts[entry] - start, word_index.free_after_prefix if is_stem else 0
    if word_index.lengths[entry] != end - start:
        return False
    for index in range(start, end):
        conflicts = word.marks[index] & ~word_index.marks[shift + index] & ~(free_marks * (index == start))
        if word_index.letter_ids[shift + index] != word.letter_ids[index] or conflicts:
            return False
    for step, position in enumerate(word.positions):
        buffers.fixed_masks[step] = 0 if position < start else ~free_marks if position == start else -1
        buffers.fixed_marks[step] = word_index.marks[shift + max(position, start)] & buffers.fixed_masks[step]
    return True


@inline
def _satisfies_constraints(form: np.ndarray, length: int, head: OutputHead, buffers: BeamBuffers) -> bool:
    """Return whether the first `length` labels of `form` agree with the constraints in `buffers`."""
    is_satisfied = True
    for step in range(length):
        is_satisfied &= head.labels[form[step]] & buffers.fixed_masks[step] == buffers.fixed_marks[step]
    return is_satisfied


@kernel
def _run_beam_search(word: WordInputs, head: OutputHead, buffers: BeamBuffers, form_count: int) -> int:
    """Search under the constraints in `buffers`, append new forms to its first `form_count`, and return the total."""
    head_inputs, first_row, positions, _, _, letter_ids, marks = word
    paths, probabilities, parents = buffers.paths, buffers.probabilities, buffers.parents
    beam_size, no_label = 1, len(head.labels)
    probabilities[0, 0] = 1
    for step, position in enumerate(positions):
        source, target, letter_id, next_size = step % 2, 1 - step % 2, letter_ids[position], 0
        for path in range(beam_size):
            last_label = paths[source, path, step - 1] if step > 0 else no_label
            earlier_label = paths[source, path, step - 2] if step > 1 else no_label
            rows = (first_row + step, last_label, no_label + 1 + earlier_label)
            _score_labels(head_inputs, rows, letter_id, marks[position], head, buffers)
            for choice in range(head.allowed_labels[letter_id, 0]):
                label = head.allowed_labels[letter_id, 1 + choice]
                probability = probabilities[source, path] * buffers.scores[choice]
                if probability > 0 and head.labels[label] & buffers.fixed_masks[step] == buffers.fixed_marks[step]:
                    index = next_size
                    while index and probabilities[target, index - 1] < probability:
                        probabilities[target, index] = probabilities[target, index - 1]
                        parents[index, 0], parents[index, 1] = parents[index - 1, 0], parents[index - 1, 1]
                        index -= 1
                    probabilities[target, index], parents[index, 0], parents[index, 1] = probability, path, label
                    next_size = min(next_size + 1, BEAM_SIZE)
        beam_size = 0
        while beam_size < next_size and probabilities[target, beam_size] >= _PRUNING_RATIO * probabilities[target, 0]:
            for past_step in range(step):
                paths[target, beam_size, past_step] = paths[source, parents[beam_size, 0], past_step]
            paths[target, beam_size, step] = parents[beam_size, 1]
            beam_size += 1
    final, length, known_count = len(positions) % 2, len(positions), form_count
    for path in range(beam_size):
        is_new = form_count < _MAX_FORMS
        for form in range(known_count):
            differs = False
            for step in range(length):
                differs |= buffers.forms[form, step] != paths[final, path, step]
            is_new &= differs
        if is_new:
            for step in range(length):
                buffers.forms[form_count, step] = paths[final, path, step]
            buffers.form_probabilities[form_count], buffers.form_weights[form_count] = probabilities[final, path], 1
            form_count += 1
    return form_count


@inline
def _score_labels(
    inputs: np.ndarray, rows: tuple[int, ...], letter_id: int, input_marks: int, head: OutputHead, buffers: BeamBuffers
) -> None:
    """Write the probability of each label that `letter_id` allows to `buffers.scores`.

    `rows` are the letter's row in `inputs` and the two rows of `head.label_embeddings`.
    A label that lacks any of `input_marks` gets probability 0.
    """
    scores, width, choice_count = buffers.scores, head.output.shape[1], head.allowed_labels[letter_id, 0]
    for unit in range(0, width, LANES):
        summed = load(inputs, rows[0], unit) + load(head.label_embeddings, rows[1], unit)
        store(buffers.hidden, 0, unit, maximum(summed + load(head.label_embeddings, rows[2], unit), 0))
    max_score, exp_sum = np.float32(-np.inf), np.float32(0)
    for choice in range(choice_count):
        label, summed = head.allowed_labels[letter_id, 1 + choice], splat(0)
        for unit in range(0, width, LANES):
            summed += load(buffers.hidden, 0, unit) * load(head.output, label, unit)
        keeps_marks = head.labels[label] & input_marks == input_marks
        scores[choice] = reduce_sum(summed) + head.bias[label] if keeps_marks else -np.inf
        max_score = max(max_score, scores[choice])
    for choice in range(choice_count):
        scores[choice] = np.exp(scores[choice] - max_score)
        exp_sum += scores[choice]
    for choice in range(choice_count):
        scores[choice] /= exp_sum
