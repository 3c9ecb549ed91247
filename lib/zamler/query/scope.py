"""The books and regions that a query searches, and those that it omits by default."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from zamler.query.cql import syntax
from zamler.query.cql.syntax import BOOK_ATTRIBUTES, And, Or, Pattern, Predicate, Query
from zamler.query.index.attributes import Blocks, Books, compute_block_mask
from zamler.query.index.segment import Segment


class BlockMasks(NamedTuple):
    """Disjoint masks over the blocks of a segment that pass the query's filters."""

    searched: np.ndarray
    omitted_headers: np.ndarray
    omitted_duplicates: np.ndarray


class Scope:
    def __init__(
        self, query: Query, books: Books, originals: Mapping[str, str], stale_books: Collection[str] = ()
    ) -> None:
        """`originals` maps each duplicate that may be omitted to its original. `stale_books` are never searched."""
        self.books, self._stale_books = books, frozenset(stale_books)
        self._filter = And(tuple(filter(is_book_test, query.constraints)))
        self._includes_headers = any(reference.attribute == "region" for reference in syntax.list_references(query))
        book_filter = And((_derive_pattern_filter(query.pattern), *map(_derive_book_filter, query.constraints)))
        selected = self._select_books(book_filter, sorted({*originals, *originals.values()} - self._stale_books))
        self.omitted_duplicates = frozenset(book for book in selected if originals.get(book) in selected)

    def compute_masks(self, segment: Segment) -> BlockMasks:
        """Classify the blocks of `segment` as searched, omitted headers or omitted duplicates."""
        blocks = Blocks.from_segment(segment)
        is_selected = compute_block_mask(blocks, self.books, self._filter) & ~_mask_books(blocks, self._stale_books)
        is_duplicate = _mask_books(blocks, self.omitted_duplicates)
        is_omitted_header = blocks.is_header & (not self._includes_headers)
        return BlockMasks(
            searched=is_selected & ~is_duplicate & ~is_omitted_header,
            omitted_headers=is_selected & ~is_duplicate & is_omitted_header,
            omitted_duplicates=is_selected & is_duplicate & ~is_omitted_header,
        )

    def _select_books(self, book_filter: Predicate, doc_ids: list[str]) -> set[str]:
        """Return those of `doc_ids` whose body or headers pass `book_filter`."""
        if not doc_ids:
            return set()
        blocks = Blocks(doc_ids, np.repeat(np.arange(len(doc_ids)), 2), np.tile([False, True], len(doc_ids)))
        block_mask = compute_block_mask(blocks, self.books, book_filter)
        return {doc_ids[index] for index in blocks.book_indices[block_mask].tolist()}


def is_book_test(predicate: Predicate) -> bool:
    """Return whether `predicate` refers only to attributes of books."""
    return all(reference.attribute in BOOK_ATTRIBUTES for reference in syntax.iterate_references(predicate))


def _mask_books(blocks: Blocks, doc_ids: frozenset[str]) -> np.ndarray:
    if not doc_ids:
        return np.zeros_like(blocks.is_header)
    return np.array([doc_id in doc_ids for doc_id in blocks.doc_ids])[blocks.book_indices]


def _derive_book_filter(predicate: Predicate) -> Predicate:
    """Return a predicate of book attributes alone that holds wherever `predicate` does."""
    if isinstance(predicate, And | Or):
        return type(predicate)(tuple(map(_derive_book_filter, predicate.operands)))
    return predicate if is_book_test(predicate) else And()


def _derive_pattern_filter(pattern: Pattern) -> Predicate:
    """Return a predicate of book attributes alone that holds for every book in which `pattern` can match."""
    match pattern:
        case syntax.Token(predicate):
            return _derive_book_filter(predicate)
        case syntax.Repetition(inner, min_count) if min_count:
            return _derive_pattern_filter(inner)
        case syntax.Concatenation(parts):
            return And(tuple(map(_derive_pattern_filter, parts)))
        case syntax.Alternation(options):
            return Or(tuple(map(_derive_pattern_filter, options)))
    return And()
