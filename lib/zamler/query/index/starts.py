"""Find the candidate starts of matches: near the pattern's rarest mandatory word, or else at every position."""

import functools
from typing import NamedTuple

import numpy as np

from zamler.query.cql.automaton import AnchorToken
from zamler.query.cql.syntax import MAX_MATCH_LENGTH, WORD_ATTRIBUTES, And, Or, Predicate, ValuePredicate
from zamler.query.index.bitmaps import BitmapView
from zamler.query.index.codecs import SpellingAttribute
from zamler.query.index.predicates import PredicateEvaluator, build_block_bitmap
from zamler.util.arrays import concatenate_ranges, find_run_starts

_MIN_ANCHOR_SELECTIVITY = 128  # an anchor is used if it leaves at most one start in this many tokens
_MIN_POSTINGS_SELECTIVITY = 2_000  # postings are faster than a scan for at most one token in this many
_MAX_POSTINGS_WORDS = 40


class CandidateStarts(NamedTuple):
    view: BitmapView
    bits: np.ndarray
    # Token positions `MAX_MATCH_LENGTH` before the anchor, if starts that lie farther back were skipped.
    window_starts: np.ndarray = np.zeros(0, int)


def find_candidate_starts(
    evaluator: PredicateEvaluator, anchors: list[AnchorToken], is_searched: np.ndarray
) -> CandidateStarts:
    """Return the positions in the blocks of the mask `is_searched` at which a match with `anchors` may start."""
    segment = evaluator.segment
    options = [  # the number of starts comes first
        (segment.dictionary.count_tokens(word_ids) * (max_offset - min_offset + 1), word_ids, min_offset, max_offset)
        for predicate, min_offset, max_offset in anchors
        if (word_ids := _find_required_word_ids(predicate, evaluator)) is not None
    ]
    rarest = min(options, key=lambda option: option[0], default=None)
    if (rarest and not rarest[0]) or not is_searched.any():
        return CandidateStarts(BitmapView(np.zeros(0, int)), np.zeros(0, np.uint64))
    if not rarest or rarest[0] * _MIN_ANCHOR_SELECTIVITY > segment.token_count:
        full_view = BitmapView.from_token_count(segment.token_count)
        return CandidateStarts(full_view, full_view.read_bits(build_block_bitmap(segment, is_searched)))
    _, word_ids, min_offset, max_offset = rarest
    positions = _find_word_positions(evaluator, word_ids)
    starts = np.sort(concatenate_ranges(positions - max_offset, np.full(len(positions), max_offset - min_offset + 1)))
    starts = starts[find_run_starts(starts) & (starts >= 0)]
    has_window = (positions >= MAX_MATCH_LENGTH) & (max_offset >= MAX_MATCH_LENGTH)
    window_starts = np.sort(positions[has_window]) - MAX_MATCH_LENGTH
    return CandidateStarts(*BitmapView.from_positions(starts[is_searched[segment.find_blocks(starts)]]), window_starts)


def _find_word_positions(evaluator: PredicateEvaluator, word_ids: np.ndarray) -> np.ndarray:
    """Return the positions of the occurrences of `word_ids`, from the postings if they are rare, or else by a scan."""
    segment, dictionary = evaluator.segment, evaluator.segment.dictionary
    can_use_postings = segment.has_postings and len(word_ids) <= _MAX_POSTINGS_WORDS
    if can_use_postings and dictionary.count_tokens(word_ids) * _MIN_POSTINGS_SELECTIVITY <= segment.token_count:
        return segment.find_word_positions(word_ids)
    full_view = BitmapView.from_token_count(segment.token_count)
    return full_view.list_positions(full_view.read_bits(evaluator.compute_word_bitmap(word_ids)))


def _find_required_word_ids(predicate: Predicate, evaluator: PredicateEvaluator) -> np.ndarray | None:
    """Return the ids of the only words that can satisfy `predicate`, or None if it does not restrict the word."""
    match predicate:
        case ValuePredicate(reference) if reference.attribute in WORD_ATTRIBUTES and not reference.label:
            return evaluator.get_matching_ids(predicate)
        case ValuePredicate(reference) if reference.attribute in evaluator.segment.attributes and not reference.label:
            annotation = evaluator.segment.get_annotation(reference.attribute)
            if isinstance(annotation, SpellingAttribute):
                return np.unique(annotation.word_ids[evaluator.get_matching_ids(predicate)])
        case And(operands) | Or(operands):
            id_sets = [ids for operand in operands if (ids := _find_required_word_ids(operand, evaluator)) is not None]
            if isinstance(predicate, And):
                return min(id_sets, key=len, default=None)
            return functools.reduce(np.union1d, id_sets) if len(id_sets) == len(operands) else None
    return None
