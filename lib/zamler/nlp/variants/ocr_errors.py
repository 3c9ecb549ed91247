"""A model that decides whether a word in a book is genuine, or an OCR error for a more frequent word.

A book's words are drawn from a Polya urn, so a word that has occurred is likely to recur. OCR then applies each edit
at a rate specific to the book. The rates are learned without labels, by expectation maximisation.
`usage.BookUsage` defines the terms *use* and *hypothesis*.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from zamler.nlp.variants import edits
from zamler.nlp.variants.corpus import BigramCounts, EncodedCorpus
from zamler.nlp.variants.edits import GRAMMAR_VIEW, OCR_VIEW, SLOT_COUNT, compute_edit_slots, count_sites
from zamler.nlp.variants.lexicon import Lexicon
from zamler.nlp.variants.statistics import VariantStatistics
from zamler.nlp.variants.usage import BookUsage
from zamler.util.arrays import compute_offsets, concatenate_ranges, find_run_starts, to_arrow, to_numpy
from zamler.util.jit import kernel

_CONCENTRATION = 2_000.0  # of the urn: the number of a book's tokens that weigh as much as the library's distribution
_INITIAL_ERROR_RATE = 1e-3  # of every edit, before training
_UNSEEN_EDIT_RATES = (2e-6, 5e-8)  # for edits of one letter and of two that the library does not show
_PRIOR_BOOK_ERROR_RATE = 0.003  # the fraction of a book's tokens that are misread
_PRIOR_SITES = 1_000  # the number of sites at which a book's rate weighs as much as the library's
_SPELLING_RATE = 0.02  # the error rate that explains a word as well as a known spelling variant does
_EDIT_COUNT_DISCOUNT = 0.1  # subtracted from an edit's count in a book
_MAX_REPEATS = 3  # so that a frequent name that resembles a word does not raise an edit's rate
_MIN_COMMON_COUNT = 20  # tokens
_HALF_WEIGHT_COUNT = 300  # tokens
_MAX_CLUSTERING_RATIO = 3  # relative to chance
# The prior rate at which an edit makes another real word. The index is the edit's position, from `get_positions`.
_PRIOR_DERIVATION_RATES = np.array([0, 1e-2, 5e-4, 3e-3, 0.1])
_PRIOR_DECAY_WORDS = 600  # the prior falls by a factor of e with this many common words in the library
_MIN_LETTER_RATIO = 1e-3
_MIN_BOOKS = 3  # that must contain a word for it to be evidence of an inflection
_EM_ITERATIONS = 5
_MIN_ODDS = 1e-3  # no context can outweigh lower odds


class OcrErrorModel(NamedTuple):
    """The parameters learned from a library, which suffice to correct any of its books."""

    lexicon: Lexicon
    bigrams: BigramCounts
    candidates: np.ndarray
    spelling_heads: np.ndarray  # for each word: the word of which it is probably a spelling, or -1
    novel_word_priors: np.ndarray  # for each word: its probability as a new word, from its letters alone
    site_rates: np.ndarray  # by slot: occurrences per token
    error_rates: np.ndarray  # by slot: occurrences per site
    inflection_rates: np.ndarray  # by slot: occurrences per site
    derivation_rates: np.ndarray  # by edit position: the prior rate of edits that `inflection_rates` lacks


class Misreadings(NamedTuple):
    """Token `positions` that may be OCR errors, with the ids of the intended `words`."""

    positions: np.ndarray
    words: np.ndarray
    probabilities: np.ndarray


def train_error_model(
    statistics: VariantStatistics, candidates: np.ndarray, spelling_heads: np.ndarray, corpus: EncodedCorpus
) -> OcrErrorModel:
    """Estimate the library's edit rates on the sample `corpus`, of which `statistics` were computed.

    `candidates` [word, rank] has the words that each may be an error for, or -1.
    """
    lexicon, error_rates = statistics.lexicon, np.full(SLOT_COUNT, _INITIAL_ERROR_RATE, np.float32)
    novel_word_rate = (1 + np.count_nonzero(lexicon.frequencies == 1)) / lexicon.frequencies.sum()  # Good-Turing
    model = OcrErrorModel(
        lexicon=lexicon,
        bigrams=statistics.bigrams,
        candidates=candidates,
        spelling_heads=spelling_heads,
        novel_word_priors=novel_word_rate * statistics.letter_probabilities,
        site_rates=count_sites(lexicon, statistics.counts / len(corpus.word_ids), OCR_VIEW),
        error_rates=error_rates,
        inflection_rates=_estimate_inflection_rates(statistics),
        derivation_rates=_compute_derivation_rates(statistics),
    )
    # A frequent word's errors recur and so resemble words. Weight it less, so that rarer words determine the rates.
    weights = 1 / (1 + statistics.counts / _HALF_WEIGHT_COUNT)
    weighted_sites = count_sites(lexicon, statistics.counts * weights, OCR_VIEW)
    scorer, posteriors = _CorrectionScorer(corpus, model), None
    for _ in range(_EM_ITERATIONS):
        posteriors, _ = scorer.compute_posteriors(error_rates, posteriors)
        error_rates = scorer.estimate_library_rates(posteriors, weights, weighted_sites)
    return model._replace(error_rates=error_rates)


def find_misreadings(corpus: EncodedCorpus, model: OcrErrorModel) -> Misreadings:
    """Return the most probable intended word of each token of `corpus` that may be misread.

    Posteriors are computed for each book first, and then adjusted by each token's two neighbours.
    """
    scorer, posteriors = _CorrectionScorer(corpus, model), None
    for _ in range(_EM_ITERATIONS):
        posteriors, token_odds = scorer.compute_posteriors(model.error_rates, posteriors)
    assert posteriors is not None
    usage, bigrams = scorer.usage, model.bigrams
    plausible = np.flatnonzero(posteriors + token_odds > _MIN_ODDS)
    offsets = compute_offsets(np.bincount(usage.use[plausible], minlength=len(usage.words)))
    counts = np.diff(offsets)[usage.token_uses]
    positions = np.repeat(np.arange(len(counts)), counts)
    hypotheses = plausible[concatenate_ranges(offsets[usage.token_uses], counts)]
    before, printed, after = corpus.get_context_ids(positions)
    words = usage.word[hypotheses]
    # A recurring error has the same neighbours elsewhere in the library, so discount those bigram counts.
    repeat_rates = 2 * scorer.compute_hypothesis_rates(model.error_rates)[hypotheses]
    printed_fit = bigrams.compute_lift(before, printed, 1 + repeat_rates * bigrams.get_counts(before, words))
    printed_fit *= bigrams.compute_lift(printed, after, 1 + repeat_rates * bigrams.get_counts(words, after))
    weights = (posteriors + token_odds)[hypotheses] * bigrams.compute_fit(before, words, after) / printed_fit
    printed_weights = (1 - usage.sum_by_use(posteriors)).clip(0)[usage.use[hypotheses]]
    probabilities = weights / (printed_weights + np.bincount(positions, weights)[positions])
    order = np.flatnonzero(probabilities > 0.1)
    order = order[np.lexsort((-probabilities[order], positions[order]))]
    best = order[find_run_starts(positions[order])]
    return Misreadings(positions[best], words[best], probabilities[best])


def _estimate_inflection_rates(statistics: VariantStatistics) -> np.ndarray:
    """Return, for each slot, the rate at which its edit forms an inflection.

    An edit is inflectional if it often links a frequent word to another word of the same books.
    """
    pairs, counts = statistics.sample_pairs, statistics.counts
    ratios = counts[pairs.variant] / counts[pairs.word].clip(1)
    keep_mask = (pairs.observed > 0.5 * (pairs.expected + 1)) & (statistics.book_counts[pairs.variant] >= _MIN_BOOKS)
    keep_mask &= (counts[pairs.word] >= _MIN_COMMON_COUNT) & (ratios > 0.01) & (pairs.edits[:, 1] == 0)
    reverse_edits = edits.find_pair_edits(statistics.lexicon, pairs.variant[keep_mask], pairs.word[keep_mask])
    slots, sites, _ = compute_edit_slots(np.append(pairs.edits[keep_mask, 0], reverse_edits[:, 0]), GRAMMAR_VIEW)
    common_sites = count_sites(statistics.lexicon, (counts >= _MIN_COMMON_COUNT).astype(np.float32), GRAMMAR_VIEW)

    def sum_by_slot(pair_values: np.ndarray) -> np.ndarray:
        return np.bincount(slots, np.tile(pair_values[keep_mask], 2), SLOT_COUNT)

    # Errors also share books with their words, but cluster in a few, where they repeat more often than by chance.
    expected_repeats = sum_by_slot(pairs.expected * ratios)
    repeats = expected_repeats + sum_by_slot(pairs.expected - pairs.observed)
    is_regular = (sum_by_slot(keep_mask) >= 3) & (repeats < _MAX_CLUSTERING_RATIO * expected_repeats)
    rates = np.bincount(slots, np.tile(ratios[keep_mask], 2) / (common_sites[sites] + 5), SLOT_COUNT)
    return (rates * is_regular).astype(np.float32)


def _compute_derivation_rates(statistics: VariantStatistics) -> np.ndarray:
    """Return the prior rate, by edit position, at which any edit forms a real word.

    It is high for a library with too few frequent words or books to show its inflections.
    """
    is_common = (statistics.counts >= _MIN_COMMON_COUNT) & (statistics.book_counts >= _MIN_BOOKS)
    return _PRIOR_DERIVATION_RATES * math.exp(-np.count_nonzero(is_common) / _PRIOR_DECAY_WORDS)


class _CorrectionScorer:
    """Scores every correction hypothesis of the books in `corpus`."""

    def __init__(self, corpus: EncodedCorpus, model: OcrErrorModel) -> None:
        self.usage = usage = BookUsage(corpus, model.candidates)
        pair_edits = edits.find_pair_edits(model.lexicon, usage.word, usage.variant)
        # The following arrays have one element for each edit.
        self._hypothesis_ids, codes = np.nonzero(pair_edits)[0], pair_edits[pair_edits != 0]
        self._slots, self._site_slots, sizes = compute_edit_slots(codes, OCR_VIEW)
        self._unseen_rates = np.take(_UNSEEN_EDIT_RATES, sizes - 1)
        self._site_rates = model.site_rates[self._site_slots]
        self._books, self._book_sizes = usage.book[self._hypothesis_ids], np.bincount(usage.books, usage.counts)
        self._book_edit_ids = to_numpy(pc.dictionary_encode(to_arrow(self._books * SLOT_COUNT + self._slots)).indices)
        self._log_book_sizes = np.log1p(self._book_sizes / _CONCENTRATION)[usage.books]

        frequencies = model.lexicon.frequencies
        self._word_probabilities = frequencies[usage.word] / frequencies.sum()
        self._other_book_frequencies = (frequencies[usage.words] - usage.counts).clip(0) / frequencies.sum()
        derived_rates = self._multiply_edits(model.inflection_rates[compute_edit_slots(codes, GRAMMAR_VIEW)[0]] + 1e-12)
        # A derived word has ordinary letter sequences, which a misreading often lacks.
        letter_ratios = model.novel_word_priors[usage.variant] / model.novel_word_priors[usage.word]
        plausibility = np.sqrt(letter_ratios.clip(_MIN_LETTER_RATIO, 1))
        plausibility /= (1 + (frequencies[usage.variant] - usage.count).clip(0)) ** 2  # other books replace the prior
        derived_rates += plausibility * self._multiply_edits(model.derivation_rates[edits.get_positions(codes)])
        # The variant's frequency limits the rate.
        derived_rates /= 1 + derived_rates * frequencies[usage.word] / frequencies[usage.variant]
        # A book that uses a variant spelling rarely has the usual spelling too.
        is_spelling = model.spelling_heads[usage.variant] == usage.word
        derived_rates += is_spelling * _SPELLING_RATE / (1 + usage.word_count / usage.count) ** 2
        self._novel_word_weights = _CONCENTRATION * model.novel_word_priors[usage.words]
        word_priors = _CONCENTRATION * self._word_probabilities + usage.word_count
        self._novel_word_weights += usage.sum_by_use(derived_rates * word_priors)

    def compute_posteriors(self, error_rates: np.ndarray, posteriors: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """Run one expectation step, with the books' rates estimated from the previous `posteriors`, if any.

        Return, for each hypothesis, the probability that it explains all the tokens of its use, and the odds that it
        explains a single token of a word that is otherwise genuine.
        """
        usage, library_rates = self.usage, error_rates[self._slots] + self._unseen_rates
        edit_rates = library_rates if posteriors is None else self._estimate_book_rates(library_rates, posteriors)
        rates = self._multiply_edits(edit_rates)
        # Occurrences in other books count only as far as they exceed the errors expected there.
        error_frequencies = usage.sum_by_use(self._word_probabilities * self.compute_hypothesis_rates(error_rates))
        frequencies = self._other_book_frequencies
        attested = frequencies * (frequencies / (frequencies + 2 * error_frequencies + 1e-30)) ** 2
        variant_priors = (_CONCENTRATION * attested + self._novel_word_weights)[usage.use]
        word_priors = _CONCENTRATION * self._word_probabilities
        odds = _compute_odds(usage.count, usage.word_count, variant_priors, word_priors, rates)
        # Multiply by the probability that the book lacks the genuine variant.
        odds *= np.exp(-_CONCENTRATION * attested * self._log_book_sizes)[usage.use]
        normalizer = 1 + usage.sum_by_use(odds)[usage.use]
        token_odds = rates * (word_priors + usage.word_count) / (variant_priors + (usage.count - 1))
        return odds / normalizer, token_odds / normalizer * (usage.count > 1)

    def compute_hypothesis_rates(self, error_rates: np.ndarray) -> np.ndarray:
        """Return the library's rate of each hypothesis, which is the product of its edits' `error_rates`."""
        return self._multiply_edits(error_rates[self._slots] + self._unseen_rates)

    def estimate_library_rates(self, posteriors: np.ndarray, weights: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """Run the maximisation step, and return each slot's error rate.

        `weights` has a weight for each word, and `sites` the weighted site counts. An edit that only one or two words
        support gets the rate 0, because those are more likely to be genuine words.
        """
        counts = self._compute_expected_counts(posteriors * weights[self.usage.word])
        expected_counts = counts / (sites[self._site_slots] + _PRIOR_SITES)
        word_fractions = (posteriors / np.bincount(self.usage.words)[self.usage.variant])[self._hypothesis_ids]
        support = 1 - 2 / np.bincount(self._slots, word_fractions, SLOT_COUNT).clip(2)
        return (np.bincount(self._slots, expected_counts, SLOT_COUNT) * support).astype(np.float32)

    def _estimate_book_rates(self, library_rates: np.ndarray, posteriors: np.ndarray) -> np.ndarray:
        """Return each edit's rate in its book, from the `posteriors` of the book's other hypotheses.

        The prior is `library_rates` scaled by the book's overall error rate, because a poor scan has more errors of all
        types.
        """
        expected_counts = self._compute_expected_counts(posteriors)
        book_edit_counts = np.bincount(self._book_edit_ids, expected_counts)[self._book_edit_ids]
        other_counts = (book_edit_counts - expected_counts - _EDIT_COUNT_DISCOUNT).clip(0)
        book_errors = np.bincount(self._books, expected_counts, len(self._book_sizes))
        book_factors = (book_errors + 2) / (_PRIOR_BOOK_ERROR_RATE * self._book_sizes + 2)
        sites = self._site_rates * self._book_sizes[self._books] + other_counts
        return (_PRIOR_SITES * library_rates * book_factors[self._books] + other_counts) / (_PRIOR_SITES + sites)

    def _compute_expected_counts(self, posteriors: np.ndarray) -> np.ndarray:
        """Return the expected number of occurrences of each edit of each hypothesis, with repeats capped."""
        return (posteriors * self.usage.count.clip(max=_MAX_REPEATS + self.usage.word_count / 10))[self._hypothesis_ids]

    def _multiply_edits(self, factors: np.ndarray) -> np.ndarray:
        """Multiply `factors`, which has one element for each edit, within each hypothesis."""
        return _multiply_by_group(self._hypothesis_ids, factors.astype(np.float64, copy=False), len(self.usage.use))


@kernel
def _multiply_by_group(group_ids: np.ndarray, factors: np.ndarray, group_count: int) -> np.ndarray:
    """Return the product of the `factors` of each of `group_count` groups."""
    products = np.ones(group_count)
    for index, group_id in enumerate(group_ids):
        products[group_id] *= factors[index]
    return products


@kernel
def _compute_odds(
    counts: np.ndarray, word_counts: np.ndarray, variant_priors: np.ndarray, word_priors: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """Return the odds that all `counts` tokens of a variant are misreadings of its candidate, and not genuine.

    `word_counts` are the candidate's counts in the book, the priors are urn weights, and `rates` are error rates.
    A prior applies in full only to the first token. Otherwise no rare name could be as frequent as a protagonist's.
    """
    odds = rates * (word_priors + word_counts) / variant_priors / (1 + rates * word_counts) ** 2
    for index in np.flatnonzero(counts > 1):
        repeat_count = counts[index] - 1
        word_mass = min(word_priors[index], 1) + word_counts[index] + 1
        variant_mass = min(variant_priors[index], 1) + 1
        log_ratio = math.lgamma(word_mass + repeat_count) - math.lgamma(word_mass) + math.lgamma(repeat_count + 2)
        log_ratio -= math.lgamma(variant_mass + repeat_count) - math.lgamma(variant_mass)
        log_rate = math.log(rates[index] / (1 + rates[index] * word_counts[index]))
        odds[index] *= math.exp(min(log_ratio + repeat_count * log_rate, 50))
    return odds
