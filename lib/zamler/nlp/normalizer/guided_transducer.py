"""The transducer, guided by a network over each letter's context and by a model of standard spelling."""

from dataclasses import dataclass

import numpy as np

from zamler.nlp.normalizer.alignment import Alignment
from zamler.nlp.normalizer.beam_search import EditOptions
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.ngrams import NgramModel
from zamler.nlp.normalizer.ragged_array import RaggedArray, extend_hash
from zamler.nlp.normalizer.ranking_network import RankerTrainingConfig, RankingBatch, RankingNetwork
from zamler.nlp.normalizer.transducer import SearchResult, Transducer
from zamler.util.arrays import compute_run_ids, concatenate_ranges

_CONTEXT_RADIUS = 6
# The network's features: half-open ranges of positions relative to the letter.
_WINDOWS = [(shift, shift + 1) for shift in range(-_CONTEXT_RADIUS, _CONTEXT_RADIUS + 1)]
_WINDOWS += [(-2, 0), (-1, 1), (0, 2), (1, 3), (-2, 1), (-1, 2), (0, 3)]
_MAX_EDIT_COST = 9.0  # in nats; a costlier edit is not searched
_NETWORK_WEIGHT, _GUIDE_WEIGHT = np.float32(0.7), 0.4
_NETWORK_CONFIG = RankerTrainingConfig(width=64, epochs=5, learning_rate=0.03, dropout=0.2)


@dataclass(frozen=True)
class GuidedTransducer:
    """A transducer, an n-gram model of reversed edit sequences, and a network that ranks each letter's edits."""

    transducer: Transducer
    backward_model: NgramModel
    network: RankingNetwork

    @classmethod
    def from_alignment(cls, alignment: Alignment, config: NormalizerConfig) -> "GuidedTransducer":
        transducer, paths = Transducer.from_alignment(alignment, config)
        words = RaggedArray(transducer.letters[paths.symbols], paths.offsets)
        batch = _build_edit_batch(transducer, words, config.letter_embedding_count)
        network_config = _NETWORK_CONFIG._replace(embedding_count=config.letter_embedding_count)
        network = RankingNetwork.from_examples(batch, paths.symbols, np.ones(len(paths.symbols)), network_config)
        backward_model = NgramModel.from_sequences(paths.reverse_rows(), config.edit_order, config.min_count)
        return cls(transducer, backward_model, network)

    def search_spellings(self, words: RaggedArray, guide: NgramModel) -> SearchResult:
        """Search the edits that the network finds plausible for `words`.

        `guide` is a letter model of standard spelling.
        """
        batch = _build_edit_batch(self.transducer, words, len(self.network.embeddings))
        costs, sizes = -self.network.compute_log_probabilities(batch), batch.ends - batch.starts
        keep_mask = costs < _MAX_EDIT_COST
        edits = RaggedArray.from_lengths(concatenate_ranges(batch.starts, sizes), sizes).filter_symbols(keep_mask)
        order = np.argsort(costs[keep_mask] + _MAX_EDIT_COST * compute_run_ids(edits.lengths), kind="stable")
        sorted_edits = RaggedArray(edits.symbols[order], edits.offsets)  # each letter's cheapest first
        options = EditOptions(sorted_edits, _NETWORK_WEIGHT * costs[keep_mask][order])
        return self.transducer.search_spellings(words, options, self.transducer.candidate_count, (guide, _GUIDE_WEIGHT))

    def score_paths(self, result: SearchResult) -> list[np.ndarray]:
        """Return the log scores of the paths of `result`: in total, by the network, and by the two n-gram models."""
        forward = self.transducer.joint_model.score_sequences(result.paths)
        backward = self.backward_model.score_sequences(result.paths.reverse_rows())
        return [-result.costs, -result.option_costs, forward, backward]


def _build_edit_batch(transducer: Transducer, words: RaggedArray, embedding_count: int) -> RankingBatch:
    """Build one ranking example for each letter of `words`, with its edits as options and its windows as features."""
    positions = np.arange(len(words.symbols)) + _CONTEXT_RADIUS * (compute_run_ids(words.lengths) + 1)
    padded_letters = np.zeros(len(positions) + _CONTEXT_RADIUS * len(words.offsets), np.int64)
    padded_letters[positions] = words.symbols
    neighbors = {shift: padded_letters[positions + shift] for shift in range(-_CONTEXT_RADIUS, _CONTEXT_RADIUS + 1)}
    feature_ids = np.empty((len(positions), len(_WINDOWS)), np.int32)
    for window_id, window in enumerate(_WINDOWS):
        keys = np.full(len(positions), window_id << 32)
        for shift in range(*window):
            keys = extend_hash(keys, neighbors[shift])
        feature_ids[:, window_id] = (keys >> 31) * embedding_count >> 32
    priors = np.log(transducer.counts)
    starts, ends = transducer.find_edit_ranges(words.symbols)
    return RankingBatch.from_arrays(starts, ends, priors, feature_ids=feature_ids, output_rows=np.arange(len(priors)))
