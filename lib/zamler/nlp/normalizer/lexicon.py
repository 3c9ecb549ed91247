"""The frequencies and the letter n-gram model of standard words. Only hashes of the words are stored."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.pairs import WordList
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.count_table import count_words, find_log_counts
from zamler.nlp.normalizer.ngrams import NgramModel
from zamler.nlp.normalizer.ragged_array import RaggedArray, hash_words
from zamler.util.arrays import flatten_lists


@dataclass(frozen=True)
class Lexicon:
    word_counts: np.ndarray
    spelling_model: NgramModel

    @classmethod
    def from_word_list(cls, word_list: WordList, extra_words: pa.Array, config: NormalizerConfig) -> "Lexicon":
        """Count the words of `word_list`, and train the spelling model on them and on `extra_words`."""
        distinct_words = RaggedArray.from_strings(pc.unique(pa.concat_arrays([word_list.words, extra_words])))
        spelling_model = NgramModel.from_sequences(distinct_words, config.spelling_order, config.min_count)
        return cls(count_words(word_list.words, word_list.counts), spelling_model)

    def find_log_frequencies(self, word_hashes: np.ndarray) -> np.ndarray:
        """Return log(1 + count) for each of `word_hashes`, which is 0 for an unknown word."""
        return find_log_counts(self.word_counts, word_hashes)


def hash_word_parts(words: pa.Array) -> RaggedArray:
    """Split `words` at hyphens and spaces, and return a row of the parts' hashes for each word."""
    parts, offsets = flatten_lists(pc.split_pattern(pc.replace_substring(words, "-", " "), " "))
    return RaggedArray(hash_words(parts), offsets)
