"""Ensembles of normalisation methods."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from zamler.nlp.normalizer.candidates import Candidates, Method


@dataclass(frozen=True)
class FallbackEnsemble:
    """For each word, gives the candidates of the first method that has any."""

    methods: tuple[Method, ...]

    def propose_candidates(self, words: pa.Array) -> Candidates:
        return Candidates.from_lists([next(filter(None, lists), []) for lists in _propose_by_word(self.methods, words)])


@dataclass(frozen=True)
class VotingEnsemble:
    """Each method votes for its best candidate. The earlier method wins a tie."""

    methods: tuple[Method, ...]

    def propose_candidates(self, words: pa.Array) -> Candidates:
        results = []
        for lists in _propose_by_word(self.methods, words):
            votes = Counter(scored_forms[0][0] for scored_forms in lists if scored_forms)
            results.append([(form, np.log(count / len(self.methods))) for form, count in votes.most_common()])
        return Candidates.from_lists(results)


def _propose_by_word(methods: tuple[Method, ...], words: pa.Array) -> Iterator[tuple[list[tuple[str, float]], ...]]:
    """Yield, for each of `words`, every method's list of (form, score)."""
    return zip(*(method.propose_candidates(words).to_lists() for method in methods), strict=True)
