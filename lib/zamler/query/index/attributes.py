"""The values of CQL attributes in a segment, and the ids of the words, tags and blocks that satisfy a predicate."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.query.cql import syntax
from zamler.query.cql.syntax import BOOK_ATTRIBUTES, WORD_ATTRIBUTES, Comparison, RangePredicate, ValuePredicate
from zamler.query.cql.values import match_pointing, match_values
from zamler.query.index.dictionary import MAX_POINT_LOOKUPS
from zamler.query.index.segment import Segment
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold
from zamler.text.languages import detect_tagset
from zamler.text.tags import TagSet, split_tag
from zamler.util.arrays import compute_run_ids, to_arrow_strings, to_numpy


class Book(NamedTuple):
    """A book's catalogue data. The field names are columns of `documents`, and CQL attributes."""

    title: str | None = None
    author: str | None = None
    year: int | None = None


Books = Mapping[str, Book]
REGIONS = ("body", "header")


class Blocks(NamedTuple):
    """The book and the region of each of a sequence of blocks."""

    doc_ids: list[str]
    book_indices: np.ndarray  # into `doc_ids`
    is_header: np.ndarray

    @classmethod
    def from_segment(cls, segment: Segment) -> "Blocks":
        return cls(segment.contents.books, segment.block_book_indices, segment.is_header)


def find_matching_ids(segment: Segment, books: Books, predicate: Comparison) -> np.ndarray:
    """Return the ascending ids that satisfy `predicate`, among those that `get_token_ids` gives for its attribute."""
    attribute = predicate.reference.attribute
    if isinstance(predicate, RangePredicate) or attribute in BOOK_ATTRIBUTES:
        return np.flatnonzero(compute_block_mask(Blocks.from_segment(segment), books, predicate))
    if attribute in segment.attributes:
        return np.flatnonzero(to_numpy(match_values(predicate, segment.get_annotation(attribute).folded)))
    return (find_matching_word_ids if attribute in WORD_ATTRIBUTES else _find_matching_tag_ids)(segment, predicate)


def get_token_ids(segment: Segment, attribute: str, positions: np.ndarray) -> np.ndarray:
    """Return the id that determines `attribute` at each of `positions`: of a block, annotation value, word or tag."""
    if attribute in BOOK_ATTRIBUTES:
        return segment.find_blocks(positions)
    if attribute in segment.attributes:
        return segment.get_annotation(attribute).get_ids(positions)
    return segment.get_word_ids(positions) if attribute in WORD_ATTRIBUTES else segment.get_tag_ids(positions)


def find_matching_word_ids(segment: Segment, value: ValuePredicate) -> np.ndarray:
    """Return the ascending ids of the words in `segment` that satisfy `value`."""
    ids = _find_candidate_word_ids(segment, value)
    if not value.pointing or not len(ids):
        return ids
    return ids[to_numpy(match_pointing(value, segment.dictionary.get_words(ids)))]


def _find_candidate_word_ids(segment: Segment, value: ValuePredicate) -> np.ndarray:
    """Return the ascending ids of the words that satisfy `value` if its `pointing` is ignored."""
    dictionary, attribute = segment.dictionary, value.reference.attribute
    if value.pattern is None and attribute != "roman" and len(value.literals) <= MAX_POINT_LOOKUPS:
        if attribute == "folded":
            return dictionary.find_ids(value.literals)
        ids = dictionary.find_ids(set(map(fold, value.literals)))
        return ids[np.array([word in value.literals for word in dictionary.get_words(ids).to_pylist()], bool)]
    return to_numpy(pc.indices_nonzero(match_values(value, _get_word_values(segment, attribute)))).astype(np.int64)


def _find_matching_tag_ids(segment: Segment, value: ValuePredicate) -> np.ndarray:
    """Return the ascending ids of the tags for which one of `list_tag_names` satisfies `value`."""
    attribute = value.reference.attribute
    tagset = detect_tagset(segment.tags if attribute == "upos" else ())  # detection is slow, and only `upos` needs it
    names_by_tag = [list_tag_names(tag, attribute, tagset) for tag in segment.tags]
    if value.pattern is None:
        return np.flatnonzero([not value.literals.isdisjoint(names) for names in names_by_tag])
    is_match = to_numpy(match_values(value, to_arrow_strings(name for names in names_by_tag for name in names)))
    return np.unique(compute_run_ids(np.array(list(map(len, names_by_tag))))[is_match])


def compute_block_mask(blocks: Blocks, books: Books, predicate: syntax.Predicate) -> np.ndarray:
    """Return a mask of the `blocks` that satisfy `predicate`, which may test only book attributes.

    A comparison is false for a book that lacks the attribute.
    """
    match predicate:
        case syntax.Not(negated):
            return ~compute_block_mask(blocks, books, negated)
        case syntax.And(operands):
            masks = [compute_block_mask(blocks, books, operand) for operand in operands]
            return np.all([np.ones(len(blocks.is_header), bool), *masks], axis=0)
        case syntax.Or(operands):
            return np.any([compute_block_mask(blocks, books, operand) for operand in operands], axis=0)
        case RangePredicate(_, minimum, maximum):
            years = np.array([books.get(book, Book()).year for book in blocks.doc_ids], float)
            return ((years >= minimum) & (years <= maximum))[blocks.book_indices]
    assert isinstance(predicate, ValuePredicate)
    values, value_indices = _get_book_values(blocks, books, predicate.reference.attribute)
    is_match = to_numpy(match_values(predicate, to_arrow_strings(clean_text(value or "") for value in values)))
    return (is_match & np.array([value is not None for value in values]))[value_indices]


def encode_attribute(segment: Segment, books: Books, name: str, positions: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Dictionary-encode the attribute `name` at the token `positions`: return their codes, and each code's value.

    Two tokens of `segment` have the same code if and only if they have the same value.
    """
    ids = get_token_ids(segment, name, positions)
    if name == "word":
        return ids, segment.dictionary.spellings
    if name == "folded":
        return segment.dictionary.canonical_ids[ids], segment.dictionary.folded
    if name in WORD_ATTRIBUTES:
        values = _get_word_values(segment, name)
    elif name in segment.attributes:
        values = segment.get_annotation(name).spellings
    elif name in BOOK_ATTRIBUTES:
        book_values, value_indices = _get_book_values(Blocks.from_segment(segment), books, name)
        values, ids = to_arrow_strings(value or "" for value in book_values), value_indices[ids]
    else:
        tags = segment.tags
        values = to_arrow_strings(map(detect_tagset(tags).to_upos, tags) if name == "upos" else tags)
    encoded = pc.dictionary_encode(values)
    return to_numpy(encoded.indices)[ids], encoded.dictionary


def _get_word_values(segment: Segment, attribute: str) -> pa.Array:
    return getattr(segment.dictionary, "spellings" if attribute == "word" else attribute)


def list_tag_names(tag: str, attribute: str, tagset: TagSet) -> list[str]:
    """Return the values of `attribute` (`tag`, `wholetag` or `upos`) that match a token with `tag`.

    For the attribute `tag` these include each part of a fused tag, with and without its split suffix, as in WADV_S0.
    """
    if attribute == "upos":
        return list(map(tagset.part_to_upos, split_tag(tag)))
    parts = split_tag(tag) if attribute == "tag" else []
    return [tag, *parts, *(part.partition("_S")[0] for part in parts if "_S" in part)]


def _get_book_values(blocks: Blocks, books: Books, attribute: str) -> tuple[list[str | None], np.ndarray]:
    """Return a list of values of the book attribute `attribute`, and each block's index into that list."""
    if attribute == "region":
        return list(REGIONS), blocks.is_header.astype(int)
    doc_ids = blocks.doc_ids
    values = doc_ids if attribute == "book" else [getattr(books.get(book, Book()), attribute) for book in doc_ids]
    return [None if value is None else str(value) for value in values], blocks.book_indices
