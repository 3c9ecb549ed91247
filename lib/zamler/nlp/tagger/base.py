"""The interface that all taggers implement."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from zamler.util.arrays import flatten_lists, to_numpy


class BaseTagger(ABC):
    tags: list[str]

    @abstractmethod
    def tag_words(
        self, words: pa.Array, sentence_offsets: np.ndarray, book_ids: np.ndarray | None = None
    ) -> tuple[pa.DictionaryArray, np.ndarray]:
        """Return the tag of each of `words` and its probability. `sentence_offsets` delimits the sentences.

        `book_ids` has one value per sentence. A tagger may use adjacent sentences of the same book as context.
        """

    def tag_sentences(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the tags of `sentences`, which are consecutive and already tokenised."""
        words, offsets = flatten_lists(pa.array(sentences, pa.list_(pa.string())))
        tag_ids = to_numpy(self.tag_words(words, offsets)[0].indices)
        tags = np.array(self.tags, dtype=object)[tag_ids].tolist()
        return [tags[start:end] for start, end in pairwise(offsets.tolist())]

    def _to_tag_array(self, tag_ids: np.ndarray) -> pa.DictionaryArray:
        return pa.DictionaryArray.from_arrays(tag_ids, pa.array(self.tags))
