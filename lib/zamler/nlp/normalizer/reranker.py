"""The default method: a network ranks the candidates from the training pairs and from the transducer."""

from dataclasses import dataclass

import pyarrow as pa

from zamler.nlp.normalizer.candidate_generator import CandidateGenerator, CandidatePool
from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.ranking_network import RankingBatch, RankingNetwork
from zamler.util.arrays import compute_run_ids

_RULE_BONUS = 50.0


@dataclass(frozen=True)
class Ranker:
    network: RankingNetwork
    # These two rules apply if the training pairs have too few examples of the choice, as in a list of distinct
    # variants.
    prefers_training_pairs: bool
    keeps_standard_words: bool

    def rank_candidates(self, pool: CandidatePool) -> Candidates:
        """Score the candidates of `pool` with the network and the enabled rules, and sort each word's best first."""
        bonus = 2 * self.prefers_training_pairs * pool.is_training_pair
        priors = pool.priors + _RULE_BONUS * (bonus + self.keeps_standard_words * pool.is_standard_input)
        starts, ends = pool.offsets[:-1], pool.offsets[1:]
        batch = RankingBatch.from_arrays(starts, ends, priors, dense_features=pool.dense_features)

        scores = self.network.compute_log_probabilities(batch)
        return Candidates.from_unsorted(pool.forms, scores, compute_run_ids(ends - starts), len(starts))


@dataclass(frozen=True)
class Reranker:
    generator: CandidateGenerator
    ranker: Ranker

    def propose_candidates(self, words: pa.Array) -> Candidates:
        return self.ranker.rank_candidates(self.generator.generate_candidates(words))
