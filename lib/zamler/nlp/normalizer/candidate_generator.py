"""The reranker's first step: collecting each word's candidates and computing their features."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zamler.formats.annotated.pairs import WordList
from zamler.nlp.normalizer.alignment import Alignment
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.guided_transducer import GuidedTransducer
from zamler.nlp.normalizer.lexicon import Lexicon, hash_word_parts
from zamler.nlp.normalizer.pair_lookup import PairLookupTable, PairMatches
from zamler.nlp.normalizer.ragged_array import RaggedArray, hash_words
from zamler.util.arrays import compute_offsets, find_run_starts, to_arrow

_MAX_MARGIN = 16.0  # in nats below the best path; also used for a form that the beam search did not find


class CandidatePool(NamedTuple):
    """Unranked candidates, grouped by word. Every array but `offsets` has one row for each candidate."""

    forms: pa.Array
    offsets: np.ndarray
    priors: np.ndarray
    dense_features: np.ndarray
    is_training_pair: np.ndarray
    is_standard_input: np.ndarray  # the candidate is the unchanged word, and a lexicon has it


@dataclass(frozen=True)
class CandidateGenerator:
    """The models that propose candidates and supply their features."""

    pair_table: PairLookupTable
    transducer: GuidedTransducer
    training_lexicon: Lexicon  # of the training pairs' forms
    word_list_lexicon: Lexicon | None

    @classmethod
    def from_pairs(
        cls, pairs: PairLookupTable, alignment: Alignment, word_list: WordList | None, config: NormalizerConfig
    ) -> "CandidateGenerator":
        """Train on the `pairs` with a positive count. `alignment` has a path for every row of `pairs`."""

        is_present, pair_table = pairs.counts > 0, pairs.filter(pairs.counts >= config.min_count)
        transducer = GuidedTransducer.from_alignment(replace(alignment, paths=alignment.paths.take(is_present)), config)
        forms = WordList(pairs.forms.filter(to_arrow(is_present)), pairs.counts[is_present])
        training_lexicon = Lexicon.from_word_list(forms, forms.words[:0], config)
        word_list_lexicon = Lexicon.from_word_list(word_list, forms.words, config) if word_list else None
        return cls(pair_table, transducer, training_lexicon, word_list_lexicon)

    def generate_candidates(self, words: pa.Array) -> CandidatePool:
        """Pool each of `words` itself, the transducer's forms, and the forms of matching training pairs."""
        letters = RaggedArray.from_strings(words)
        lexicons = [self.training_lexicon, *filter(None, [self.word_list_lexicon])]
        search_result = self.transducer.search_spellings(letters, lexicons[-1].spelling_model)
        exact, loose = self.pair_table.find_exact_matches(words), self.pair_table.find_approximate_matches(words)

        sources = [np.arange(len(words)), search_result.word_indices, exact.word_indices, loose.word_indices]
        all_forms = pa.concat_arrays([words, search_result.spellings.to_strings(), exact.forms, loose.forms])
        word_indices, first_indices, rows = _deduplicate_candidates(np.concatenate(sources), hash_words(all_forms))
        input_rows, search_rows, exact_rows, loose_rows = np.split(rows, np.cumsum(list(map(len, sources[:-1]))))
        forms = all_forms.take(to_arrow(first_indices))
        builder = _FeatureMatrixBuilder(letters, forms, word_indices, [input_rows, search_rows])

        margin, *_ = [builder.add_path_features(scores) for scores in self.transducer.score_paths(search_result)]
        is_training_pair = builder.add_lookup_features(exact, exact_rows)
        builder.add_lookup_features(loose, loose_rows)
        is_standard = np.any([builder.add_lexicon_features(lexicon, margin) for lexicon in lexicons], 0)
        # The priors alone rank reasonably when there are too few pairs to train the network.
        priors = 0.4 * margin + 4 * is_training_pair + 2 * is_standard
        dense_features = np.array(builder.columns, np.float32).T
        is_standard_input = is_standard & builder.to_mask(input_rows)
        return CandidatePool(forms, builder.offsets, priors, dense_features, is_training_pair, is_standard_input)


class _FeatureMatrixBuilder:
    """Accumulates `columns` of dense features, with one row for each candidate.

    `rows` has two arrays: the candidates that equal their word, and the candidate of each path of the beam search.
    """

    def __init__(self, words: RaggedArray, forms: pa.Array, word_indices: np.ndarray, rows: list[np.ndarray]) -> None:
        self.offsets, self._word_indices = compute_offsets(np.bincount(word_indices)), word_indices
        self._input_rows, self._search_rows = rows
        self._spellings, self._parts = RaggedArray.from_strings(forms), hash_word_parts(forms)
        self._lengths = words.lengths[word_indices]
        self._keys, length_change = self._spellings.hash_rows(), self._spellings.lengths - self._lengths
        self.columns = [*map(self.to_mask, rows), np.log(self._lengths + 1), length_change, self._parts.lengths > 1]

    def to_mask(self, rows: np.ndarray) -> np.ndarray:
        """Return a mask over all candidates that is true at `rows`."""
        return np.bincount(rows, minlength=len(self._word_indices)) > 0

    def add_path_features(self, path_scores: np.ndarray) -> np.ndarray:
        """Add features of the beam search's `path_scores`. Return each candidate's score minus its word's best."""
        scores = np.full(len(self._word_indices), -np.inf)
        scores[self._search_rows] = path_scores
        best_scores = self._compute_word_maxima(scores)
        margin = np.maximum(scores - best_scores, -_MAX_MARGIN)
        self.columns += [margin, np.log1p(-margin), best_scores / (self._lengths + 1)]
        return margin

    def add_lookup_features(self, matches: PairMatches, rows: np.ndarray) -> np.ndarray:
        """Add the counts of `matches`, whose candidates are at `rows`. Return a mask of the candidates that matched."""
        counts = np.bincount(rows, matches.counts, len(self._word_indices))
        totals = np.bincount(self._word_indices, counts)[self._word_indices]
        self.columns += [counts > 0, np.log1p(counts), counts / np.maximum(totals, 1)]
        self.columns += [totals > 0, np.log1p(totals), np.log((counts + 0.1) / (totals + 0.1))]
        return counts > 0

    def add_lexicon_features(self, lexicon: Lexicon, margin: np.ndarray) -> np.ndarray:
        """Add frequencies and spelling scores from `lexicon`. Return a mask of the candidates that it contains."""
        log_counts = lexicon.find_log_frequencies(self._keys)
        spelling_scores = lexicon.spelling_model.score_sequences(self._spellings)
        rarest_part = np.minimum.reduceat(lexicon.find_log_frequencies(self._parts.symbols), self._parts.offsets[:-1])
        is_known = log_counts > 0
        self.columns += [is_known, log_counts, self._compute_word_maxima(log_counts), rarest_part > 0, rarest_part]
        best_known_margin = self._compute_word_maxima(np.where(is_known, margin, -_MAX_MARGIN))
        self.columns += [is_known[self._input_rows][self._word_indices], best_known_margin]
        spelling_margin = np.maximum(spelling_scores - self._compute_word_maxima(spelling_scores), -30)
        self.columns += [spelling_margin, spelling_scores / (self._spellings.lengths + 1)]
        return is_known

    def _compute_word_maxima(self, values: np.ndarray) -> np.ndarray:
        """Return, for each candidate, the maximum of `values` over the candidates of its word."""
        return np.maximum.reduceat(values, self.offsets[:-1])[self._word_indices]


def _deduplicate_candidates(word_indices: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the distinct pairs of `word_indices` and form hashes `keys`, sorted by word.

    Return each distinct pair's word index, the index of one input that has it, and each input's distinct pair.
    """
    order = np.argsort(word_indices << 40 | keys >> 23)
    is_first = find_run_starts(word_indices[order], keys[order])
    rows = np.empty_like(order)
    rows[order] = np.cumsum(is_first) - 1
    return word_indices[order[is_first]], order[is_first], rows
