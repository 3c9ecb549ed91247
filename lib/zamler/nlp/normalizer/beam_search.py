"""Beam search for the most probable edit sequences of words."""

from typing import NamedTuple

import numpy as np

from zamler.nlp.normalizer.ngrams import BOUNDARY_SYMBOL, NATS_PER_COST, NgramModel, advance_state, initialize_state
from zamler.nlp.normalizer.ragged_array import HASH_SEED, MAX_WORD_LENGTH, RaggedArray, extend_hash
from zamler.util.jit import kernel, kernel_helper

_PRUNING_MARGIN = 11.0  # in nats above the best path's cost
_LOOKAHEAD_FACTOR = 1.5  # the approximate cost that the models add, as a multiple of the option's cost


SearchModels = tuple[NgramModel, NgramModel, float]  # the joint model of edits, the guide model, the guide's weight


class EditOptions(NamedTuple):
    """The edit ids to search, with one row for each letter of the input words, and the cost of each."""

    edits: RaggedArray
    costs: np.ndarray


@kernel
def search_edit_paths(
    word_offsets: np.ndarray, edit_options: EditOptions, replacements: RaggedArray, models: SearchModels, beam_size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find up to `beam_size` cheapest paths with distinct spellings for each word.

    A path selects one of `edit_options` for each letter, whose options must be sorted by ascending cost. Its cost is
    the sum of the options' costs, the joint model's cost of its edits and the guide model's weighted cost of its
    spelling. `replacements` has the letters of each edit.

    Return the number of paths of each word, the paths' concatenated option indices, and their costs, best first.
    """
    (option_edits, option_offsets), option_costs = edit_options
    new_letters, new_letter_offsets = replacements
    (joint_table, joint_order), (guide_table, guide_order), guide_weight = models
    path_counts, paths = np.empty(len(word_offsets) - 1, np.int64), np.empty(beam_size * word_offsets[-1], np.int64)
    costs = np.empty(beam_size * len(path_counts))
    # Hypotheses are stored in two alternating banks of rows. Each bank has a spare row for the one being scored.
    bank_size = beam_size + 1
    joint_states = np.empty((2 * bank_size, joint_order + 1), np.int64)
    guide_states = np.empty((2 * bank_size, guide_order + 1), np.int64)
    path_costs, hashes = np.empty(2 * bank_size), np.empty(2 * bank_size, np.int64)  # the hashes are of spellings
    ranking = np.empty(2 * bank_size, np.int64)
    parents = np.empty((MAX_WORD_LENGTH + 1, 2 * bank_size), np.int64)
    options = np.empty((MAX_WORD_LENGTH + 1, 2 * bank_size), np.int64)
    result_count = path_end = 0
    for word in range(len(word_offsets) - 1):
        word_start, length = word_offsets[word], word_offsets[word + 1] - word_offsets[word]
        old_bank, new_bank, live_count = 0, bank_size, 1
        initialize_state(joint_table, joint_states, old_bank)
        initialize_state(guide_table, guide_states, old_bank)
        path_costs[old_bank], hashes[old_bank], ranking[old_bank] = 0.0, HASH_SEED, old_bank
        for position in range(length + 1):
            letter_index, is_end, kept_count, limit = word_start + position, position == length, 0, np.inf
            for rank in range(bank_size):
                ranking[new_bank + rank] = new_bank + rank
            start, end = (0, 1) if is_end else (option_offsets[letter_index], option_offsets[letter_index + 1])
            for option in range(start, end):
                option_cost = 0.0 if is_end else option_costs[option]
                for rank in range(live_count):
                    source = ranking[old_bank + rank]
                    cost = path_costs[source] + option_cost
                    if cost + _LOOKAHEAD_FACTOR * option_cost >= limit:
                        break
                    row, edit = ranking[new_bank + kept_count], BOUNDARY_SYMBOL if is_end else option_edits[option]
                    cost += NATS_PER_COST * advance_state(joint_table, joint_states, source, row, edit)
                    if cost >= limit:
                        continue
                    spelling_hash, state = hashes[source], source
                    first, last = (0, 1) if is_end else (new_letter_offsets[edit], new_letter_offsets[edit + 1])
                    for index in range(first, last):
                        letter = BOUNDARY_SYMBOL if is_end else new_letters[index]
                        guide_cost = advance_state(guide_table, guide_states, state, row, letter)
                        cost += guide_weight * NATS_PER_COST * guide_cost
                        spelling_hash, state = extend_hash(spelling_hash, letter), row
                    if cost >= limit:
                        continue
                    for column in range(guide_order + 1):
                        guide_states[row, column] = guide_states[state, column]
                    path_costs[row], hashes[row] = cost, spelling_hash
                    parents[position, row], options[position, row] = source, option
                    kept_count = min(_insert_hypothesis(ranking, new_bank, kept_count, path_costs, hashes), beam_size)
                    limit = path_costs[ranking[new_bank]] + _PRUNING_MARGIN
                    if kept_count == beam_size:
                        limit = min(limit, path_costs[ranking[new_bank + beam_size - 1]])
            old_bank, new_bank, live_count = new_bank, old_bank, kept_count

        path_counts[word] = live_count
        for rank in range(live_count):
            costs[result_count], row = path_costs[ranking[old_bank + rank]], parents[length, ranking[old_bank + rank]]
            for position in range(length - 1, -1, -1):
                paths[path_end + position], row = options[position, row], parents[position, row]
            result_count, path_end = result_count + 1, path_end + length
    return path_counts, paths[:path_end], costs[:result_count]


@kernel_helper
def _insert_hypothesis(ranking: np.ndarray, bank: int, kept_count: int, costs: np.ndarray, hashes: np.ndarray) -> int:
    """Insert the spare row `ranking[bank + kept_count]` among the bank's sorted rows, and return their new count.

    Of two hypotheses with the same spelling, only the cheaper is kept.
    """
    row, index = ranking[bank + kept_count], kept_count
    for rank in range(kept_count):
        if hashes[ranking[bank + rank]] == hashes[row]:
            if costs[ranking[bank + rank]] <= costs[row]:
                return kept_count
            ranking[bank + kept_count], index = ranking[bank + rank], rank
            break
    new_count = kept_count + (index == kept_count)
    while index and costs[ranking[bank + index - 1]] > costs[row]:
        ranking[bank + index] = ranking[bank + index - 1]
        index -= 1
    ranking[bank + index] = row
    return new_count
