"""The words that each book uses, paired with their candidates."""

import numpy as np
import pyarrow.compute as pc

from zamler.nlp.variants.corpus import EncodedCorpus
from zamler.util.arrays import to_arrow, to_numpy


class BookUsage:
    """A *use* is a word type in one book. A *hypothesis* is a use with one of the word's `candidates`.

    `books`, `words` and `counts` have one element for each use, and `token_uses` gives each token's use.
    `use`, `rank`, `variant`, `book`, `count`, `word` (the candidate) and `word_count` have one for each hypothesis.
    """

    def __init__(self, corpus: EncodedCorpus, candidates: np.ndarray) -> None:
        uses = pc.dictionary_encode(to_arrow(corpus.book_ids.astype(np.int64) << 32 | corpus.word_ids))
        self.token_uses = to_numpy(uses.indices)
        self.books, self.words = np.divmod(to_numpy(uses.dictionary), 1 << 32)
        self.counts = np.bincount(self.token_uses)

        self.use, self.rank = np.nonzero(candidates[self.words] >= 0)
        self.variant, self.book, self.count = self.words[self.use], self.books[self.use], self.counts[self.use]
        self.word = candidates[self.variant, self.rank]
        candidate_uses = pc.index_in(to_arrow(self.book << 32 | self.word), uses.dictionary).fill_null(-1)
        self.word_count = np.append(self.counts, 0)[to_numpy(candidate_uses)]  # in the same book

    def sum_by_use(self, hypothesis_values: np.ndarray) -> np.ndarray:
        """Sum `hypothesis_values` over the hypotheses of each use."""
        return np.bincount(self.use, hypothesis_values, len(self.words))
