"""Merging of word pairs into groups, subject to the user's review decisions."""

from typing import NamedTuple

import numpy as np

from zamler.util.arrays import find_run_starts

MIN_SCORE = 0.5


class Links(NamedTuple):
    """Scored links from a `variant` to a `word`, as parallel arrays. A link is an OCR error or else a spelling."""

    variant: np.ndarray
    word: np.ndarray
    score: np.ndarray
    is_error: np.ndarray

    @classmethod
    def from_parts(cls, *parts: "Links") -> "Links":
        """Concatenate `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select_rows(self, selection: np.ndarray) -> "Links":
        """Return the links that `selection`, a mask or an array of indices, selects."""
        return Links(*(column[selection] for column in self))

    def select_best(self) -> "Links":
        """Keep the highest-scoring link of each variant. The more frequent word wins a tie."""
        order = np.lexsort((self.word, -self.score, self.variant))
        return self.select_rows(order[find_run_starts(self.variant[order])])


class Decisions(NamedTuple):
    """The user's review decisions, as word ids."""

    accepted: Links
    refused: np.ndarray  # rows of a variant and a word

    def is_allowed(self, variants: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Return a mask of the pairs of `variants` and `words` that were not refused, in either order."""
        return ~np.isin(_encode_unordered_pairs(variants, words), _encode_unordered_pairs(*self.refused.T))


def group_variants(spellings: Links, errors: Links, decisions: Decisions, word_count: int) -> Links:
    """Link each variant to the head of its group, which is its most frequent word unless the user chose another.

    An inferred link leads to a more frequent word, and never from a word in an accepted pair, so there are no cycles.
    """
    accepted, errors = decisions.accepted, errors.select_rows(errors.score >= MIN_SCORE)
    inferred = Links.from_parts(errors, spellings.select_rows(~np.isin(spellings.variant, errors.variant)))
    is_unreviewed = ~np.isin(inferred.variant, np.concatenate([accepted.variant, accepted.word]))
    links = Links.from_parts(accepted, inferred.select_rows(is_unreviewed).select_best())
    while True:
        grouped, parents = _resolve_chains(links, word_count)
        heads = np.arange(word_count)
        heads[grouped.variant] = grouped.word
        # A refused pair may share a head through a third word. Detach the rarer word if possible, or else the other.
        conflicts = np.sort(decisions.refused[heads[decisions.refused[:, 0]] == heads[decisions.refused[:, 1]]])
        is_movable = (parents[conflicts] != conflicts) & ~np.isin(conflicts, accepted.variant)
        detached = np.where(is_movable[:, 1], conflicts[:, 1], conflicts[:, 0])[is_movable.any(axis=1)]
        # Also detach the word at which the score of a chain first falls below `MIN_SCORE`.
        is_weak = grouped.score < MIN_SCORE
        detached = np.append(detached, grouped.variant[is_weak & ~np.isin(links.word, grouped.variant[is_weak])])
        if not len(detached):
            return grouped
        links = links.select_rows(~np.isin(links.variant, detached))


def _resolve_chains(links: Links, word_count: int) -> tuple[Links, np.ndarray]:
    """Redirect each of `links` to the root of its chain, multiplying the scores. Also return each word's parent."""
    parents, scores, errors = np.arange(word_count), np.ones(word_count), np.zeros(word_count, bool)
    parents[links.variant], scores[links.variant], errors[links.variant] = links.word, links.score, links.is_error
    variant, word, score, is_error = (column.copy() for column in links)
    pending = np.arange(len(word))
    while len(pending := pending[parents[word[pending]] != word[pending]]):
        score[pending] *= scores[word[pending]]
        is_error[pending] |= errors[word[pending]]
        word[pending] = parents[word[pending]]
    return Links(variant, word, score, is_error), parents


def _encode_unordered_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Encode each pair of word ids as one int64 that does not depend on their order."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
