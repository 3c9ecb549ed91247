"""Count words within each book. These counts are the only statistics that the tokeniser takes from its input."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.characters import PARAGRAPH_END
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold_cleaned
from zamler.util.arrays import map_lines, to_arrow_strings, to_numpy

_PUNCTUATION = "\"'()[]{}.,;:!?*" + PARAGRAPH_END


class WordCounter:
    """Counts words in one batch of books. Converted types are cached, so the chunk dictionary may only grow."""

    def __init__(self) -> None:
        self._cleaned_types = self._folded_types = to_arrow_strings([])

    def clean_types(self, chunks: pa.DictionaryArray) -> pa.Array:
        """Return the dictionary of `chunks`, cleaned. Only the types added since the last call are converted."""
        new_types = map_lines(clean_text, chunks.dictionary[len(self._cleaned_types) :])
        self._cleaned_types = pa.concat_arrays([self._cleaned_types, new_types])
        return self._cleaned_types

    def count_words(
        self, words: pa.Array, word_books: np.ndarray, chunks: pa.DictionaryArray, chunk_books: np.ndarray
    ) -> np.ndarray:
        """Count each of the folded `words` in its book. A chunk whose entry in `chunk_books` is -1 is ignored."""
        new_types = map_lines(fold_cleaned, self.clean_types(chunks)[len(self._folded_types) :])
        self._folded_types = pa.concat_arrays([self._folded_types, pc.utf8_trim(new_types, _PUNCTUATION)])
        encoded = pc.dictionary_encode(words)
        word_ids = to_numpy(pc.index_in(self._folded_types, encoded.dictionary).fill_null(-1))[to_numpy(chunks.indices)]
        matches = np.flatnonzero(word_ids >= 0)
        keys = np.sort(chunk_books[matches] * len(encoded) + word_ids[matches])
        # Sorted queries are much faster.
        queries, inverse = np.unique(word_books * len(encoded) + to_numpy(encoded.indices), return_inverse=True)
        return (np.searchsorted(keys, queries, "right") - np.searchsorted(keys, queries))[inverse]
