"""Books as arrays of word ids, and their bigram statistics."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.nlp.variants.lexicon import Lexicon
from zamler.util.arrays import split_on_whitespace, to_numpy

_SMOOTHING = 0.5  # added to both counts, so that the absence of a rarely expected bigram has little effect


class EncodedCorpus(NamedTuple):
    """Whole books, with one element for each token in every field but `sentence_offsets`."""

    tokens: pa.Array
    word_ids: np.ndarray
    sentence_offsets: np.ndarray
    book_ids: np.ndarray  # consecutive, from 0

    @classmethod
    def from_sentences(cls, sentences: pa.Table, lexicon: Lexicon) -> "EncodedCorpus":
        """Encode the columns `doc_id` and `words` of `sentences`. A book's rows must be contiguous and in order."""
        tokens, offsets = split_on_whitespace(sentences["words"])
        book_ids = to_numpy(pc.dictionary_encode(sentences["doc_id"].combine_chunks()).indices)
        return cls(tokens, lexicon.find_ids(tokens).astype(np.int64), offsets, np.repeat(book_ids, np.diff(offsets)))

    def get_context_ids(self, positions: np.ndarray, length: int = 1) -> list[np.ndarray]:
        """Return the word ids before, within and after the spans of `length` tokens that start at `positions`.

        The result has `length` + 2 arrays, in text order. Positions outside the corpus are clipped to it.
        """
        return [self.word_ids.take(positions + offset, mode="clip") for offset in range(-1, length + 1)]


class BigramCounts(NamedTuple):
    """The bigram `counts` and the unigram `frequencies` of a corpus."""

    pairs: np.ndarray  # sorted values of first id << 32 | second id, and a final sentinel
    counts: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def from_corpus(cls, corpus: EncodedCorpus, lexicon: Lexicon) -> "BigramCounts":
        pairs, counts = np.unique(corpus.word_ids[:-1] << 32 | corpus.word_ids[1:], return_counts=True)
        frequencies = np.bincount(corpus.word_ids, minlength=len(lexicon.frequencies))
        return cls(np.append(pairs, 2**63 - 1), np.append(counts, 0).astype(np.float32), frequencies.astype(np.float32))

    def get_counts(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the count of each bigram of the word ids `first` and `second`."""
        pairs = first.astype(np.int64) << 32 | second
        indices = np.searchsorted(self.pairs, pairs)
        return self.counts[indices] * (self.pairs[indices] == pairs)

    def compute_lift(self, first: np.ndarray, second: np.ndarray, discount: np.ndarray | float = 0) -> np.ndarray:
        """Return the smoothed ratio of each bigram's observed count to its count under independence.

        `discount` is subtracted from the observed count, so that an occurrence is not evidence for itself.
        """
        observed = (self.get_counts(first, second) - discount).clip(0)
        expected = self.frequencies[first] * self.frequencies[second] / self.frequencies.sum()
        return (observed + _SMOOTHING) / (expected + _SMOOTHING)

    def compute_fit(self, before: np.ndarray, words: np.ndarray, after: np.ndarray, discount: float = 0) -> np.ndarray:
        """Return how well `words` fit between `before` and `after`: the product of the two bigrams' lifts."""
        return self.compute_lift(before, words, discount) * self.compute_lift(words, after, discount)
