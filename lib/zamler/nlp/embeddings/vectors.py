"""Word vectors: looking up words and their nearest neighbours."""

import functools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.folding import fold
from zamler.util.arrays import map_lines, to_numpy

_FNV_BASIS, _FNV_PRIME = 2166136261, 16777619


@dataclass(frozen=True)
class SubwordVectors:
    """fastText's vectors of character n-grams, without the buckets that no word of its vocabulary trained."""

    shortest: int
    longest: int
    buckets: int
    used: np.ndarray  # the trained buckets, in ascending order
    vectors: np.ndarray

    def compute_vector(self, word: str) -> np.ndarray:
        """Return the mean vector of the character n-grams of `word`. An untrained n-gram counts as zero."""
        buckets = np.array([_hash_ngram(ngram) % self.buckets for ngram in self._list_ngrams(word)], int)
        rows = np.searchsorted(self.used, buckets).clip(max=len(self.used) - 1)
        return self.vectors[rows[self.used[rows] == buckets]].sum(axis=0, dtype=np.float32) / max(len(buckets), 1)

    def _list_ngrams(self, word: str) -> list[str]:
        marked = f"<{word}>"
        return [
            marked[start : start + length]
            for length in range(self.shortest, self.longest + 1)
            for start in range(len(marked) - length + 1)
            if length > 1 or 0 < start < len(marked) - 1
        ]


@dataclass(frozen=True)
class WordVectors:
    """A matrix with one row for each of `words`, and optionally fastText's n-gram vectors."""

    words: pa.Array  # in order of decreasing frequency
    matrix: np.ndarray
    subwords: SubwordVectors | None = None

    def look_up_vectors(self, words: pa.Array) -> np.ndarray:
        """Return a vector for each of `words`.

        It is that of the exact spelling, else of the most frequent spelling with the same folded form, else of the
        word's n-grams, else zero.
        """
        rows = pc.coalesce(pc.index_in(words, self.words), pc.index_in(_fold_words(words), self._folded_words))
        rows = to_numpy(rows.fill_null(-1))
        vectors = self.matrix[rows].astype(np.float32) * (rows >= 0)[:, None]
        for index in np.flatnonzero(rows < 0) if self.subwords else ():
            vectors[index] = self.subwords.compute_vector(words[index].as_py())  # type: ignore[union-attr]
        return vectors

    def find_row(self, word: str) -> int | None:
        """Return the row of `word`, else of the most frequent spelling with the same folded form, else None."""
        exact_row = pc.index(self.words, word).as_py()
        return exact_row if exact_row >= 0 else next(iter(self.find_folded_rows([fold(word)])), None)

    def find_folded_rows(self, folded_words: Collection[str]) -> np.ndarray:
        """Return the rows of all words whose folded form is in `folded_words`."""
        return np.flatnonzero(to_numpy(pc.is_in(self._folded_words, pa.array(folded_words, pa.string()))))

    def find_nearest(self, row: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the `count` words nearest to `row`, excluding itself, and their cosine similarities."""
        cosines = self.matrix @ self.matrix[row] / (self._norms * self._norms[row])
        cosines[row] = -np.inf
        rows = np.argsort(-cosines, kind="stable")[: min(count, len(cosines) - 1)]
        return rows, cosines[rows]

    @functools.cached_property
    def _norms(self) -> np.ndarray:
        return np.maximum(np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix)), 1e-12)

    @functools.cached_property
    def _folded_words(self) -> pa.Array:
        return _fold_words(self.words)


def _hash_ngram(ngram: str) -> int:
    """Return fastText's hash: 32-bit FNV-1a over sign-extended UTF-8 bytes."""
    state = _FNV_BASIS
    for byte in memoryview(ngram.encode()).cast("b"):
        state = (state ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return state


def _fold_words(words: pa.Array) -> pa.Array:
    return map_lines(fold, pc.replace_substring(words, "\n", " "))
