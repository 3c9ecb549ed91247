"""The interface of a normalisation method, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pyarrow as pa

from zamler.util.arrays import compute_offsets, compute_run_ids, compute_run_indices, to_arrow, to_arrow_strings

_MAX_SCORE_MARGIN, _MAX_NEAR_CANDIDATES = 4.5, 6


@dataclass(frozen=True)
class Candidates:
    """Scored forms, grouped by word and best first. A word may have none."""

    forms: pa.Array
    scores: np.ndarray  # log probabilities
    offsets: np.ndarray

    @classmethod
    def from_unsorted(cls, forms: pa.Array, scores: np.ndarray, word_indices: np.ndarray, word_count: int) -> Self:
        """Group `forms` by their `word_indices`, which are below `word_count`, with the highest score first."""
        order = np.lexsort((-scores, word_indices))
        offsets = compute_offsets(np.bincount(word_indices, minlength=word_count))
        return cls(forms.take(to_arrow(order)), scores[order].astype(np.float32), offsets)

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[tuple[str, float]]]) -> "Candidates":
        """Build candidates from one sorted list of (form, score) for each word."""
        forms = to_arrow_strings([form for scored_forms in lists for form, _ in scored_forms])
        scores = np.array([score for scored_forms in lists for _, score in scored_forms], np.float32)
        return cls(forms, scores, compute_offsets(np.array([len(scored_forms) for scored_forms in lists], np.int64)))

    def to_lists(self) -> list[list[tuple[str, float]]]:
        scored_forms = list(zip(self.forms.to_pylist(), self.scores.tolist(), strict=True))
        return [scored_forms[start:end] for start, end in zip(self.offsets, self.offsets[1:], strict=False)]

    @property
    def sizes(self) -> np.ndarray:
        """The number of candidates of each word."""
        return np.diff(self.offsets)

    @property
    def word_indices(self) -> np.ndarray:
        """The index of each candidate's word."""
        return compute_run_ids(self.sizes)

    @property
    def ranks(self) -> np.ndarray:
        """Each candidate's rank within its word, from 0."""
        return compute_run_indices(self.sizes)

    def filter(self, keep_mask: np.ndarray) -> "Candidates":
        """Keep the candidates for which `keep_mask` is true."""
        offsets = compute_offsets(keep_mask)[self.offsets]
        return Candidates(self.forms.filter(to_arrow(keep_mask)), self.scores[keep_mask], offsets)

    def keep_near_best(self) -> "Candidates":
        """Keep the candidates whose score is close enough to their word's best for context to change the choice."""
        is_near = self.scores > self.scores[self.offsets[self.word_indices]] - _MAX_SCORE_MARGIN
        return self.filter(is_near & (self.ranks < _MAX_NEAR_CANDIDATES))


class Method(Protocol):
    def propose_candidates(self, words: pa.Array) -> Candidates:
        """Return the candidates of `words`, which `casing.canonicalize_words` has prepared."""
