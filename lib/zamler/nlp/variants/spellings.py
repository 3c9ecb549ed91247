"""A classifier that decides whether a word is another spelling of its candidate.

A spelling variant has contexts that the other word fits, has an edit that many such pairs share, and occurs in
different books. An inflection occurs in the same books, and an unrelated word does not fit the contexts. Two small
networks score these features. The second also has the first one's mean scores by edit and by book. Neither sees
letters.
"""

from collections.abc import Callable

import numpy as np

from zamler.ml.model_files import Model
from zamler.nlp.variants.edits import OCR_VIEW, SLOT_COUNT, SPELLING_VIEW, compute_edit_slots
from zamler.nlp.variants.statistics import CandidatePairs, VariantStatistics

MODEL_TYPE = "variant-scorer"
SimilarityFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]
PairFunction = Callable[[CandidatePairs], np.ndarray]
EditMean = Callable[[CandidatePairs, np.ndarray], np.ndarray]
_MAX_EXPECTED_COUNT = 3  # limits the weight of one pair in its edit's statistics


class SpellingFeatures:
    """Computes the inputs of the two networks. The order of the columns is fixed by the bundled model."""

    def __init__(self, statistics: VariantStatistics, compute_cosines: SimilarityFunction) -> None:
        self._statistics, self._compute_cosines = statistics, compute_cosines
        self._edit_features: list[PairFunction] = []
        for view in (SPELLING_VIEW, OCR_VIEW):
            self._edit_features.append(self._make_edit_feature(view, self._compute_mixing_terms, 0.6, np.maximum))
            self._edit_features.append(self._make_edit_feature(view, self._compute_gain_terms, -0.5, np.minimum))

    def compute_first_stage(self, pairs: CandidatePairs) -> np.ndarray:
        """Return the first network's features [pair, feature] for `pairs`."""
        statistics, variant, word = self._statistics, pairs.variant, pairs.word
        lexicon, sample_sizes = statistics.lexicon, statistics.sample_sizes[variant] + 1
        gain = self._compute_fit_gain(pairs)
        observed, expected = _cap_counts(pairs)
        ratios = (column[variant] / column[word] for column in (statistics.letter_probabilities, lexicon.frequencies))
        counts = (statistics.counts[variant], statistics.counts[word], statistics.book_counts[variant])
        columns = [
            *(pairs.context_fit / sample_sizes, statistics.word_fit[variant] / sample_sizes),
            *(gain, gain.clip(max=0) * np.log(sample_sizes)),
            *(observed, expected - observed, (pairs.observed + 0.5) / (pairs.expected + 1), np.log1p(pairs.expected)),
            self._compute_cosines(variant, word),
            *map(np.log10, ratios),
            np.log10(statistics.letter_probabilities[variant]).clip(-14),
            *(np.log10(column.clip(1)) for column in counts),
            np.log(lexicon.offsets[word + 1] - lexicon.offsets[word]),
            pairs.edits[:, 1] != 0,
            sum(compute_edit_slots(column, SPELLING_VIEW)[2] for column in pairs.edits.T.copy()),
            *(feature(pairs) for feature in self._edit_features),
        ]
        return np.stack(columns, axis=1, dtype=np.float32)

    def make_second_stage(self, predict: Callable[[np.ndarray], np.ndarray]) -> PairFunction:
        """Return a function from pairs to the second network's features.

        These are the first stage's, and statistics of the probabilities that `predict`, the first network, gives them.
        """
        sampled, (books, words) = self._statistics.sample_pairs, self._statistics.book_word_pairs
        probabilities = predict(self.compute_first_stage(sampled))
        best_scores = np.zeros(len(self._statistics.candidates))
        np.maximum.at(best_scores, sampled.variant, probabilities)
        # Each book's log rate of variants.
        book_scores = np.log((np.bincount(books, best_scores[words]) + 2) / (np.bincount(books) + 100))
        book_counts = self._statistics.book_counts
        word_scores = np.bincount(words, book_scores[books], len(best_scores)) / book_counts.clip(1)
        word_scores[book_counts == 0] = book_scores.mean()
        terms = _stack_with_ones(probabilities)
        means = [self._make_edit_mean(view, terms, 0.02, np.multiply) for view in (SPELLING_VIEW, OCR_VIEW)]

        def compute_features(pairs: CandidatePairs) -> np.ndarray:
            first = self.compute_first_stage(pairs)
            pair_terms = _stack_with_ones(predict(first))
            fractions = (compute_mean(pairs, pair_terms).clip(1e-4, 0.99) for compute_mean in means)
            logits = [np.log(fraction / (1 - fraction)) for fraction in fractions]
            extra_columns = [*logits, word_scores[pairs.variant], word_scores[pairs.word]]
            return np.column_stack([first, *extra_columns]).astype(np.float32)

        return compute_features

    def compute_edit_mixing(self, pairs: CandidatePairs) -> np.ndarray:
        """Return, for each pair, about 0 if books use only one side of its edits, and about 1 if they use both."""
        return self._edit_features[0](pairs)

    def compute_odds_factors(self, pairs: CandidatePairs) -> np.ndarray:
        """Return a rule-based factor of each pair's odds: 0, 1 or 3.

        Frequent words are too few to train a network on, but their statistics are decisive.
        """
        sample_sizes = self._statistics.sample_sizes[pairs.variant]
        gain, mixing = self._compute_fit_gain(pairs), pairs.observed / (pairs.expected + 1)
        has_poor_fit = (pairs.context_fit < -6) | ((sample_sizes >= 10) & (gain < -2.4))
        is_cooccurring = (pairs.expected >= 20) & (mixing > 0.6)
        is_clear_variant = (sample_sizes >= 20) & (pairs.expected >= 10) & (gain > -1.2) & (mixing < 0.35)
        return np.select([has_poor_fit | is_cooccurring, is_clear_variant], [0, 3], 1)

    def _compute_fit_gain(self, pairs: CandidatePairs) -> np.ndarray:
        """Return how much better, per token, the candidate fits the variant's contexts than the variant does."""
        gains = pairs.context_fit - self._statistics.word_fit[pairs.variant].clip(0)
        return gains / (self._statistics.sample_sizes[pairs.variant] + 1)

    def _compute_mixing_terms(self, pairs: CandidatePairs) -> np.ndarray:
        """Return the capped (observed, expected) co-occurrences of each pair, weighted by the candidate's fit."""
        mean_fits = pairs.context_fit / (self._statistics.sample_sizes[pairs.variant] + 1)
        return np.column_stack(_cap_counts(pairs)) * _sigmoid(3 * (mean_fits - 0.5))[:, None]

    def _compute_gain_terms(self, pairs: CandidatePairs) -> np.ndarray:
        """Return (clipped fit gain, 1) for each pair."""
        return _stack_with_ones(self._compute_fit_gain(pairs).clip(-2, 2))

    def _is_informative(self, pairs: CandidatePairs) -> np.ndarray:
        """Return a mask of the `pairs` that count in the statistics of edits: those with one edit and enough tokens."""
        counts = self._statistics.counts
        return (pairs.edits[:, 1] == 0) & (counts[pairs.word] >= 10) & (counts[pairs.variant] >= 2)

    def _make_edit_feature(self, view: int, get_terms: PairFunction, prior: float, combine: np.ufunc) -> PairFunction:
        """Return a function that gives each pair its edit's mean of `get_terms(pairs)`; see `_make_edit_mean`."""
        compute_mean = self._make_edit_mean(view, get_terms(self._statistics.sample_pairs), prior, combine)
        return lambda pairs: compute_mean(pairs, get_terms(pairs))

    def _make_edit_mean(self, view: int, sample_terms: np.ndarray, prior: float, combine: np.ufunc) -> EditMean:
        """Sum `sample_terms`, a (numerator, denominator) for each sample pair, over the informative pairs of each edit.

        Return a function from pairs and their own terms to the ratio of their edit's sums, without those terms and
        smoothed towards `prior`. For a pair with two edits, `combine` merges the two ratios.
        """
        sample = self._statistics.sample_pairs
        is_informative = self._is_informative(sample)
        slots = compute_edit_slots(sample.edits[is_informative, 0], view)[0]
        sums = np.column_stack([np.bincount(slots, column, SLOT_COUNT) for column in sample_terms[is_informative].T])

        def compute_mean(pairs: CandidatePairs, terms: np.ndarray) -> np.ndarray:
            first, second = (sums[compute_edit_slots(column, view)[0]] for column in pairs.edits.T.copy())
            first -= terms * self._is_informative(pairs)[:, None]
            first, second = ((totals[:, 0] + 3 * prior) / (totals[:, 1] + 3) for totals in (first, second))
            return np.where(pairs.edits[:, 1], combine(first, second), first)

        return compute_mean


def make_spelling_scorer(features: SpellingFeatures, model: Model) -> PairFunction:
    """Return a function that gives each pair a score from 0 to 1 for being a spelling variant, using `model`."""
    weights = model.load_weights()
    compute_second_stage = features.make_second_stage(lambda first: run_network(weights, "first", first))

    def score_pairs(pairs: CandidatePairs) -> np.ndarray:
        probabilities = run_network(weights, "second", compute_second_stage(pairs))
        weighted = probabilities * features.compute_odds_factors(pairs)
        return weighted / (weighted + 1 - probabilities + 1e-9)

    return score_pairs


def run_network(weights: dict[str, np.ndarray], name: str, features: np.ndarray) -> np.ndarray:
    """Return the probability of each row of `features` under the network `name` ("first" or "second") of `weights`."""
    hidden = np.maximum(features @ weights[f"{name}.hidden"] + weights[f"{name}.hidden_bias"], 0)
    return _sigmoid(hidden @ weights[f"{name}.output"] + weights[f"{name}.output_bias"])


def _cap_counts(pairs: CandidatePairs) -> list[np.ndarray]:
    """Return the observed and expected co-occurrences, scaled so that the expected are at most the maximum."""
    divisors = pairs.expected.clip(_MAX_EXPECTED_COUNT)
    return [counts * _MAX_EXPECTED_COUNT / divisors for counts in (pairs.observed, pairs.expected)]


def _stack_with_ones(values: np.ndarray) -> np.ndarray:
    """Return rows of (value, 1), whose sums give the mean of `values`."""
    return np.column_stack([values, np.ones(len(values))])


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
