"""Tag projection: the source words that are linked to a target word vote on its tag."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.dependencies import DependencyTree
from zamler.nlp.projection.alignment import Alignment
from zamler.text.tags import UPOS_TAGS
from zamler.util.arrays import has_pattern, to_numpy

TAG_IDS = {tag: index for index, tag in enumerate(UPOS_TAGS)}
_TYPE_VOTE_WEIGHT = 3  # the number of votes that a token gets from its word type's tag distribution
_TAG_PATTERNS = {"PUNCT": r"^\pP+$", "NUM": r"^\pN+([.,:/]\pN+)*$"}


class Votes(NamedTuple):
    """The votes of one source, one for each sure link."""

    tokens: np.ndarray  # indices into all the target's tokens
    tags: np.ndarray
    confidences: np.ndarray

    @classmethod
    def from_alignments(cls, verses: Iterable[tuple[int, DependencyTree, Alignment]]) -> "Votes":
        """Collect the votes of `verses`, given as (index of the first target token, source tree, alignment)."""
        rows = [
            (start + target, TAG_IDS[tree.tags[source]], tree.tag_confidences[source] if tree.tag_confidences else 1)
            for start, tree, alignment in verses
            for source, target in alignment.sure
        ]
        tokens, tags, confidences = np.array(rows, float).reshape(-1, 3).T
        return cls(tokens.astype(int), tags.astype(int), confidences)


def vote_by_type(words: pa.Array, sources: Sequence[Votes]) -> np.ndarray:
    """Return one-hot tag probabilities, [token, tag], by the thesis's method. A type without votes gets zeros.

    Each source casts one vote for each word type, for the tag that it links to that type most often.
    """
    type_ids, type_count = _encode_word_types(words)
    total = np.zeros((type_count, len(UPOS_TAGS)))
    for votes in sources:
        counts = _sum_votes(type_ids[votes.tokens], votes.tags, None, type_count)
        tie_breakers = _normalize_rows(counts) / (len(sources) + 1)
        total += (counts > 0) * (counts == counts.max(axis=1, keepdims=True)) + tie_breakers
    return ((total > 0) & (np.arange(len(UPOS_TAGS)) == total.argmax(axis=1)[:, None])).astype(np.float32)[type_ids]


def vote_by_token(words: pa.Array, sources: Sequence[Votes]) -> np.ndarray:
    """Return tag probabilities, [token, tag]: a token's confidence-weighted votes select among its type's tags."""
    type_ids, type_count = _encode_word_types(words)
    tokens, tags, confidences = map(np.concatenate, zip(*sources, strict=True))
    weights = confidences * (tags != TAG_IDS["PUNCT"])
    priors = _normalize_rows(_sum_votes(type_ids[tokens], tags, weights, type_count)).astype(np.float32)[type_ids]
    token_votes = _sum_votes(tokens, tags, weights, len(words))
    probabilities = _normalize_rows(priors * (token_votes + _TYPE_VOTE_WEIGHT * priors))
    for tag, pattern in _TAG_PATTERNS.items():
        probabilities[has_pattern(words, pattern)] = np.arange(len(UPOS_TAGS)) == TAG_IDS[tag]
    return probabilities.astype(np.float32)


def _encode_word_types(words: pa.Array) -> tuple[np.ndarray, int]:
    """Return each word's case-insensitive type ID, and the number of types."""
    encoded = pc.dictionary_encode(pc.utf8_lower(words))
    return to_numpy(encoded.indices), len(encoded.dictionary)


def _sum_votes(rows: np.ndarray, tags: np.ndarray, weights: np.ndarray | None, row_count: int) -> np.ndarray:
    """Sum the `weights` (by default 1) of the votes (`rows`, `tags`) into a matrix [row, tag]."""
    cells = rows.astype(int) * len(UPOS_TAGS) + tags
    return np.bincount(cells, weights, row_count * len(UPOS_TAGS)).reshape(row_count, -1)


def _normalize_rows(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-30)
