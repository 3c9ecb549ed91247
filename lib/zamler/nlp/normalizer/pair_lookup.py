"""Lookup of the forms that a word had in the training pairs. On its own, this is the `memory` method."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.pairs import SpellingPairs
from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.ragged_array import RaggedArray, extend_hash, hash_words
from zamler.util.arrays import compute_run_ids, concatenate_ranges, find_run_starts, to_arrow, to_numpy


class PairMatches(NamedTuple):
    """The training pairs that match some query words, sorted by the index of the query word."""

    word_indices: np.ndarray
    forms: pa.Array
    counts: np.ndarray


@dataclass(frozen=True)
class PairLookupTable:
    """Distinct (word, form) pairs with their counts. Of two with equal counts, the earlier ranks first."""

    words: pa.Array
    forms: pa.Array
    counts: np.ndarray

    def propose_candidates(self, words: pa.Array) -> Candidates:
        word_indices, forms, counts = self.find_exact_matches(words)
        scores = np.log(counts / np.bincount(word_indices, counts)[word_indices])
        return Candidates.from_unsorted(forms, scores, word_indices, len(words))

    def filter(self, keep_mask: np.ndarray) -> "PairLookupTable":
        """Keep the pairs for which `keep_mask` is true."""
        mask = to_arrow(keep_mask)
        return PairLookupTable(self.words.filter(mask), self.forms.filter(mask), self.counts[keep_mask])

    def find_exact_matches(self, words: pa.Array) -> PairMatches:
        return self._find_matches(hash_words(words), *self._exact_index)

    def find_approximate_matches(self, words: pa.Array) -> PairMatches:
        """Find the pairs whose word equals one of `words` if accents, points and doubled letters are ignored."""
        return self._find_matches(_hash_simplified_words(words), *self._approximate_index)

    def _find_matches(self, keys: np.ndarray, sorted_keys: np.ndarray, rows: np.ndarray) -> PairMatches:
        starts = np.searchsorted(sorted_keys, keys)
        sizes = np.searchsorted(sorted_keys, keys, side="right") - starts
        matching_rows = rows[concatenate_ranges(starts, sizes)]
        return PairMatches(compute_run_ids(sizes), self.forms.take(to_arrow(matching_rows)), self.counts[matching_rows])

    @functools.cached_property
    def _exact_index(self) -> tuple[np.ndarray, np.ndarray]:
        return self._build_index(hash_words)

    @functools.cached_property
    def _approximate_index(self) -> tuple[np.ndarray, np.ndarray]:
        return self._build_index(_hash_simplified_words)

    def _build_index(self, hash_function: Callable[[pa.Array], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted hashes of the words under `hash_function`, and the row of each."""
        keys = hash_function(self.words)
        rows = np.argsort(keys, kind="stable")
        return keys[rows], rows


def count_distinct_pairs(pairs: SpellingPairs) -> tuple[PairLookupTable, np.ndarray]:
    """Return a table of the distinct `pairs` in order of first occurrence, and each input row's index in it."""
    keys = extend_hash(3 * hash_words(pairs.words), hash_words(pairs.forms))
    pair_ids = to_numpy(pc.dictionary_encode(to_arrow(keys)).indices)
    first_rows = to_arrow(np.unique(pair_ids, return_index=True)[1])
    counts = np.bincount(pair_ids, pairs.counts).clip(max=2**31 - 1).astype(np.int32)
    return PairLookupTable(pairs.words.take(first_rows), pairs.forms.take(first_rows), counts), pair_ids


def _hash_simplified_words(words: pa.Array) -> np.ndarray:
    """Hash `words` after removing combining marks and collapsing repeated letters."""
    letters = RaggedArray.from_strings(pc.replace_substring_regex(pc.utf8_normalize(words, "NFKD"), r"\pM", ""))
    return letters.filter_symbols(find_run_starts(letters.symbols, compute_run_ids(letters.lengths))).hash_rows()
