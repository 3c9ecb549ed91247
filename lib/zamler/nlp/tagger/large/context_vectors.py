"""Count-based word vectors of the adjacent words, which hold most of what unlabelled text shows about a tag."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.nlp.tagger.unlabeled_corpus import encode_folded_words
from zamler.util.arrays import to_numpy

_VECTOR_WIDTH = 100
_FREQUENT_CONTEXT_COUNT = 1_000  # a rarer context word is represented by its last two letters
_CONTEXT_OFFSETS = (-2, -1, 1, 2)
_MIN_RELIABLE_FREQUENCY = 10  # only words that are at least this frequent determine the principal axes
_MAX_VOCABULARY_SIZE = 250_000


@dataclass(frozen=True)
class ContextVectors:
    words: pa.Array  # folded
    vectors: np.ndarray

    @classmethod
    def from_corpus(cls, corpus: pa.Array) -> "ContextVectors":
        """Project the context counts of the most frequent folded words of `corpus` onto their principal axes."""
        from scipy import sparse

        word_types, type_ids = encode_folded_words(corpus)
        frequencies = np.bincount(type_ids)
        order = np.argsort(-frequencies, kind="stable")[:_MAX_VOCABULARY_SIZE]
        suffix_ids = to_numpy(pc.dictionary_encode(pc.utf8_slice_codeunits(word_types, -2)).indices)
        classes = _FREQUENT_CONTEXT_COUNT + suffix_ids
        classes[order[:_FREQUENT_CONTEXT_COUNT]] = np.arange(len(order[:_FREQUENT_CONTEXT_COUNT]))
        ones, shape = np.ones(len(type_ids), np.float32), (len(word_types), classes.max() + 1)
        contexts = (np.roll(classes[type_ids], offset) for offset in _CONTEXT_OFFSETS)
        counts_by_offset = [sparse.csr_array((ones, (type_ids, context)), shape) for context in contexts]
        counts = sparse.hstack(counts_by_offset, format="csr")[order]
        profiles = sparse.csr_array(counts.multiply(1 / counts.sum(axis=1).reshape(-1, 1))).sqrt()

        reliable_profiles = profiles[: max(int((frequencies >= _MIN_RELIABLE_FREQUENCY).sum()), _VECTOR_WIDTH)]
        axes = np.random.default_rng(0).standard_normal((reliable_profiles.shape[1], _VECTOR_WIDTH), np.float32)
        for _ in range(8):  # subspace iteration
            axes = np.linalg.qr(reliable_profiles.T @ (reliable_profiles @ axes))[0]
        vectors = profiles @ axes
        sample = vectors[: reliable_profiles.shape[0]]
        standardized = (vectors - sample.mean(axis=0)) / (sample.std(axis=0) + 1e-4)
        return cls(word_types.take(order), standardized.astype(np.float16))

    def get_vectors(self, words: pa.Array) -> np.ndarray:
        """Return the vectors of `words`, [word, width], with zeros for a word that the corpus did not contain."""
        word_types, type_ids = encode_folded_words(words)
        rows = to_numpy(pc.index_in(word_types, self.words).fill_null(-1))[type_ids]
        return self.vectors[rows] * (rows >= 0)[:, None]
