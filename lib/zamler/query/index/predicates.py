"""Evaluate token predicates on sets of positions: by bitmap for dense sets, and by position for sparse ones."""

import functools
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from zamler.query.cql import syntax
from zamler.query.cql.syntax import Comparison, Predicate
from zamler.query.index.attributes import Books, encode_attribute, find_matching_ids, get_token_ids
from zamler.query.index.bitmaps import BitmapView, create_bitmap
from zamler.query.index.segment import Segment
from zamler.query.limits import Deadline
from zamler.util.arrays import to_arrow, to_numpy

SPARSITY_RATIO = 16  # a view is sparse if it has less than one in this many of the segment's bitmap words
_TOKENS_PER_CHUNK = 1 << 17  # fits in the CPU cache
_MAX_CACHED_BITMAPS = 64
_NARROW_RANGE_RATIO = 16  # ids that span less than one in this many of all ids are prefiltered by comparison

Offsets = Mapping[str | None, int]  # from a match's start, by label; the key None is the current token


class PredicateEvaluator:
    """Evaluates the predicates of one query on one segment, and caches their matching ids and bitmaps."""

    def __init__(self, segment: Segment, books: Books, deadline: Deadline) -> None:
        self.segment, self._books, self.deadline = segment, books, deadline
        self._ids: dict[Comparison, np.ndarray] = {}
        self._bitmaps: dict[Comparison, np.ndarray] = {}
        self._block_bitmaps: dict[bytes, np.ndarray] = {}
        self._first_word_bitmap: tuple[np.ndarray, np.ndarray] | None = None

    def get_matching_ids(self, predicate: Comparison) -> np.ndarray:
        """Return the ascending ids of the words, tags, annotation values or blocks that satisfy `predicate`."""
        if predicate not in self._ids:
            self.deadline.check_timeout()
            self._ids[predicate] = find_matching_ids(self.segment, self._books, predicate)
        return self._ids[predicate]

    def get_bitmap(self, predicate: Comparison) -> np.ndarray:
        """Return the bitmap of the tokens that satisfy `predicate`."""
        if len(self._bitmaps) > _MAX_CACHED_BITMAPS:
            self._bitmaps.clear()
        if predicate not in self._bitmaps:
            self._bitmaps[predicate] = self._compute_bitmap(predicate)
        return self._bitmaps[predicate]

    def filter_starts(self, predicate: Predicate, view: BitmapView, starts: np.ndarray, offsets: Offsets) -> np.ndarray:
        """Return the subset of `starts` for which `predicate` holds. A comparison with an unbound label is false."""
        self.deadline.check_timeout()
        match predicate:
            case syntax.Not(operand):
                return starts ^ self.filter_starts(operand, view, starts, offsets)
            case syntax.And(operands):
                for operand in operands:
                    starts = self.filter_starts(operand, view, starts, offsets)
                return starts
            case syntax.Or(operands):
                subsets = (self.filter_starts(operand, view, starts, offsets) for operand in operands)
                return functools.reduce(np.bitwise_or, subsets)
            case syntax.SentenceStart():
                return self.filter_at_boundaries(view, starts, offsets[None], is_sentence=True)
            case syntax.EqualityPredicate(left, right) if left.label in offsets and right.label in offsets:
                positions = view.list_positions(starts)
                left_codes, right_codes = (
                    encode_attribute(self.segment, self._books, side.attribute, positions + offsets[side.label])[0]
                    for side in (left, right)
                )
                return view.filter_bits(starts, left_codes == right_codes)
            case syntax.ValuePredicate(reference) | syntax.RangePredicate(reference) if reference.label in offsets:
                if not self.is_sparse(view):
                    return starts & view.read_bits(self.get_bitmap(predicate), offsets[reference.label])
                positions = view.list_positions(starts) + offsets[reference.label]
                return view.filter_bits(starts, self._evaluate_positions(predicate, positions))
        return np.zeros_like(starts)

    def filter_at_boundaries(self, view: BitmapView, starts: np.ndarray, offset: int, is_sentence: bool) -> np.ndarray:
        """Return the subset of `starts` with a sentence boundary, or else a region boundary, `offset` tokens later."""
        segment = self.segment
        if not self.is_sparse(view):
            boundaries = segment.sentence_boundaries if is_sentence else segment.region_boundaries
            return starts & view.read_bits(boundaries, offset)
        positions = view.list_positions(starts) + offset
        find_bounds = segment.find_sentence_bounds if is_sentence else segment.find_region_bounds
        ends = find_bounds(np.maximum(positions - 1, 0))[-1]
        return view.filter_bits(starts, (positions == ends) | (positions == 0))

    def select_in_blocks(self, view: BitmapView, starts: np.ndarray, block_mask: np.ndarray) -> np.ndarray:
        """Return the subset of `starts` that lies in the blocks of `block_mask`."""
        if self.is_sparse(view):
            return view.filter_bits(starts, block_mask[self.segment.find_blocks(view.list_positions(starts))])
        if (key := block_mask.tobytes()) not in self._block_bitmaps:
            self._block_bitmaps[key] = build_block_bitmap(self.segment, block_mask)
        return starts & view.read_bits(self._block_bitmaps[key])

    def is_sparse(self, view: BitmapView) -> bool:
        """Return whether `view` covers less than one in `SPARSITY_RATIO` of the segment's 64-bit bitmap words."""
        return len(view.word_indices) * SPARSITY_RATIO * 64 < self.segment.token_count

    def _evaluate_positions(self, predicate: Comparison, positions: np.ndarray) -> np.ndarray:
        """Return a mask of the `positions` whose tokens satisfy `predicate`."""
        if not len(matching_ids := self.get_matching_ids(predicate)):
            return np.zeros(len(positions), bool)
        token_ids = get_token_ids(self.segment, predicate.reference.attribute, positions)
        return matching_ids.take(np.searchsorted(matching_ids, token_ids), mode="clip") == token_ids

    def _compute_bitmap(self, predicate: Comparison) -> np.ndarray:
        segment, ids, attribute = self.segment, self.get_matching_ids(predicate), predicate.reference.attribute
        if not len(ids):
            return create_bitmap(segment.token_count)
        if attribute in syntax.BOOK_ATTRIBUTES:
            return build_block_bitmap(segment, np.isin(np.arange(len(segment.is_header)), ids))
        if attribute in syntax.TAG_ATTRIBUTES:
            return functools.reduce(np.bitwise_or, map(segment.get_tag_bitmap, ids.tolist()))
        if attribute in syntax.WORD_ATTRIBUTES:
            return self.compute_word_bitmap(ids)
        annotation = segment.get_annotation(attribute)
        return _build_id_bitmap(annotation.get_ids(None), ids, len(annotation.spellings))

    def compute_word_bitmap(self, ids: np.ndarray) -> np.ndarray:
        """Return the bitmap of the tokens whose word is in `ids`.

        The first result is cached, because the anchor word that selects the starts is tested again during the match.
        """
        if self._first_word_bitmap and np.array_equal(self._first_word_bitmap[0], ids):
            return self._first_word_bitmap[1]
        bitmap = _build_id_bitmap(self.segment.get_word_ids(), ids, self.segment.dictionary.word_count)
        self._first_word_bitmap = self._first_word_bitmap or (ids, bitmap)
        return bitmap


def _build_id_bitmap(token_ids: np.ndarray, matching_ids: np.ndarray, id_count: int) -> np.ndarray:
    """Return the bitmap of the `token_ids` that are among the ascending `matching_ids`.

    All ids are below `id_count`.
    """
    bitmap = create_bitmap(len(token_ids))
    range_size = int(matching_ids[-1] - matching_ids[0]) + 1  # small for one word's spellings, or for one prefix
    is_match = np.zeros(id_count, np.uint8)
    is_match[matching_ids] = 1
    for start in range(0, len(token_ids), _TOKENS_PER_CHUNK):
        chunk = token_ids[start : start + _TOKENS_PER_CHUNK]
        if range_size == len(matching_ids) or range_size * _NARROW_RANGE_RATIO < id_count:
            mask = (chunk - np.int32(matching_ids[0])).view(np.uint32) < range_size
            if range_size > len(matching_ids):
                candidates = np.flatnonzero(mask)
                mask[candidates] = is_match[chunk[candidates]]
        else:  # NumPy would first convert every id to int64
            mask = to_numpy(pc.take(to_arrow(is_match), to_arrow(chunk), boundscheck=False))
        packed = np.packbits(mask, bitorder="little")
        bitmap.view(np.uint8)[start // 8 :][: len(packed)] = packed
    return bitmap


def build_block_bitmap(segment: Segment, block_mask: np.ndarray) -> np.ndarray:
    """Return the bitmap of the tokens in the blocks of `block_mask`.

    Each run of blocks is filled in whole bytes, and the bytes at its two ends are then corrected.
    """
    bitmap = create_bitmap(segment.token_count)
    as_bytes = bitmap.view(np.uint8)
    bounds = segment.block_offsets[np.flatnonzero(np.diff(block_mask, prepend=False, append=False))]
    for start, end in bounds.reshape(-1, 2).tolist():
        as_bytes[start // 8 : end // 8] ^= 255
        as_bytes[start // 8] ^= (1 << start % 8) - 1
        as_bytes[end // 8] ^= (1 << end % 8) - 1
    return bitmap
