"""Statistics of each word and its candidates in a sample of books."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zamler.nlp.variants.candidates import MAX_CANDIDATES
from zamler.nlp.variants.character_model import compute_letter_probabilities
from zamler.nlp.variants.corpus import BigramCounts, EncodedCorpus
from zamler.nlp.variants.edits import find_pair_edits
from zamler.nlp.variants.lexicon import Lexicon
from zamler.nlp.variants.usage import BookUsage
from zamler.util.arrays import compute_offsets, compute_run_indices

_MAX_SAMPLED_OCCURRENCES = 30  # per word, for the context fit
_MAX_TOKENS_PER_BOOK = 3  # per word, so that no single book dominates
_WORDS_PER_BATCH = 100_000


class CandidatePairs(NamedTuple):
    """Pairs of a `variant` and its candidate `word`, which has `rank` among the variant's candidates."""

    variant: np.ndarray
    rank: np.ndarray
    word: np.ndarray
    edits: np.ndarray
    context_fit: np.ndarray  # the log fit of the word, summed over the variant's sampled contexts
    observed: np.ndarray  # how often the variant's books also have the word
    expected: np.ndarray  # the same count if the two were distributed independently of books


class VariantStatistics:
    """Counts, context fits and book co-occurrences of the words of `lexicon` and their `candidates` in `corpus`."""

    def __init__(self, lexicon: Lexicon, candidates: np.ndarray, corpus: EncodedCorpus) -> None:
        self.lexicon, self.candidates, self.bigrams = lexicon, candidates, BigramCounts.from_corpus(corpus, lexicon)
        self.counts, usage = self.bigrams.frequencies, BookUsage(corpus, candidates)
        self.book_word_pairs = usage.books, usage.words
        self.book_counts = np.bincount(usage.words, minlength=len(candidates))
        is_widespread = self.book_counts >= min(3, int(self.book_counts.max()))
        training_words = np.flatnonzero(lexicon.is_word & is_widespread)
        self.letter_probabilities = compute_letter_probabilities(lexicon, training_words)
        self.sample_sizes = np.minimum(self.counts, _MAX_SAMPLED_OCCURRENCES).astype(np.int64)

        sample_words = np.flatnonzero(self.counts)
        self._rows = np.full(len(candidates), len(sample_words))  # words outside the sample share a last row of zeros
        self._rows[sample_words] = np.arange(len(sample_words))
        self.word_fit, self._candidate_fit = self._compute_context_fits(corpus, len(sample_words) + 1)
        pair_counts, cells = usage.count + usage.word_count, self._rows[usage.variant] * MAX_CANDIDATES + usage.rank
        weights = np.minimum(usage.count, _MAX_TOKENS_PER_BOOK) * (pair_counts > 1)
        self._cooccurrences, self._trial_counts = (
            np.bincount(cells, values, self._candidate_fit.size).reshape(self._candidate_fit.shape)
            for values in (weights * usage.word_count / np.maximum(pair_counts - 1, 1), weights)
        )
        self.sample_pairs = self.build_pairs(sample_words)

    def build_pairs(self, variants: np.ndarray) -> CandidatePairs:
        """Return the pairs of each of the word ids `variants` with each of its candidates."""
        rows, rank = np.nonzero(self.candidates[variants] >= 0)
        variant, counts = variants[rows], self.counts
        word, cells = self.candidates[variant, rank], (self._rows[variant], rank)
        expected = self._trial_counts[cells] * counts[word] / np.maximum(counts[word] + counts[variant], 1)
        edits = find_pair_edits(self.lexicon, word, variant)
        observed = np.minimum(self._cooccurrences[cells], expected)
        return CandidatePairs(variant, rank, word, edits, self._candidate_fit[cells], observed, expected)

    def iterate_pairs(self) -> Iterator[CandidatePairs]:
        """Yield the pairs of all words in batches."""
        for first in range(0, len(self.candidates), _WORDS_PER_BATCH):
            yield self.build_pairs(np.arange(first, min(first + _WORDS_PER_BATCH, len(self.candidates))))

    def _compute_context_fits(self, corpus: EncodedCorpus, row_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Sum the log fit over an evenly spaced sample of each word's occurrences.

        Return the sums for the word itself [word id], and for its candidates in the same contexts [row, rank].
        """
        counts, sizes = self.counts.astype(np.int64), self.sample_sizes
        occurrences = compute_run_indices(sizes) * np.repeat(counts, sizes) // np.repeat(sizes, sizes)
        starts = np.repeat(compute_offsets(counts)[:-1], sizes)
        positions = np.argsort(corpus.word_ids, kind="stable")[starts + occurrences]
        before, words, after = corpus.get_context_ids(positions)
        compute_fit = self.bigrams.compute_fit
        word_fit = np.bincount(words, np.log(compute_fit(before, words, after, discount=1)), len(counts))
        candidate_fits = (np.log(compute_fit(before, column.clip(0), after)) for column in self.candidates[words].T)
        return word_fit, np.column_stack([np.bincount(self._rows[words], fits, row_count) for fits in candidate_fits])
