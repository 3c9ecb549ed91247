"""Selection among a word's highest-scoring candidates by the two tokens on each side of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.count_table import build_count_table, find_log_counts
from zamler.nlp.normalizer.ragged_array import RaggedArray, extend_hash
from zamler.nlp.normalizer.ranking_network import RankingBatch, RankingNetwork
from zamler.util.arrays import compute_offsets, compute_run_ids, concatenate_ranges

_PHRASE_WINDOWS = ((0,), (-1, 0), (0, 1), (-2, -1, 0), (-1, 0, 1), (0, 1, 2))

_TOKENS_PER_BATCH = 1 << 15


class CandidateLattice(NamedTuple):
    """Running text with the candidates of its distinct `words`. Every word has at least one candidate."""

    words: pa.Array
    candidates: Candidates
    word_ids: np.ndarray  # for each token
    offsets: np.ndarray  # of sentences

    def find_ambiguous_tokens(self) -> np.ndarray:
        """Return the indices of the tokens that have several candidates and are not alone in their sentence."""
        lengths = np.diff(self.offsets)
        return np.flatnonzero((self.candidates.sizes > 1)[self.word_ids] & np.repeat(lengths > 1, lengths))


@dataclass(frozen=True)
class ContextModel:
    """A count table of standard word n-grams, and the network that ranks candidates in context."""

    phrase_counts: np.ndarray
    network: RankingNetwork

    def select_candidates(self, lattice: CandidateLattice) -> np.ndarray:
        """Return, for each token of `lattice`, the row of its best candidate in `lattice.candidates`."""
        selected_rows, token_indices = lattice.candidates.offsets[lattice.word_ids], lattice.find_ambiguous_tokens()
        if not len(token_indices):
            return selected_rows
        extractor = ContextFeatureExtractor(lattice, self.phrase_counts, len(self.network.sparse_weights))
        for start in range(0, len(token_indices), _TOKENS_PER_BATCH):
            batch_tokens = token_indices[start : start + _TOKENS_PER_BATCH]
            batch = extractor.build_batch(batch_tokens)
            log_probabilities, sizes = self.network.compute_log_probabilities(batch), batch.ends - batch.starts
            maxima = np.repeat(np.maximum.reduceat(log_probabilities, batch.starts), sizes)
            best_rows = np.flatnonzero(log_probabilities == maxima)
            selected_rows[batch_tokens] += best_rows[np.searchsorted(best_rows, batch.starts)] - batch.starts
        return selected_rows


def count_phrases(form_hashes: np.ndarray, counts: np.ndarray, min_count: int) -> np.ndarray:
    """Build a count table of the 1-, 2- and 3-grams of `form_hashes`, which has one hash for each token of a text.

    `counts` weights the n-grams that start at each token. Those with a total below `min_count` are omitted.
    """
    keys = [_combine_hashes([np.roll(form_hashes, -shift) for shift in range(length)]) for length in (1, 2, 3)]
    return build_count_table(np.concatenate(keys), np.tile(counts, 3), min_count)


class ContextFeatureExtractor:
    """Computes the context features of candidates. A neighbouring token is represented by its best candidate."""

    def __init__(self, lattice: CandidateLattice, phrase_counts: np.ndarray, sparse_weight_count: int) -> None:
        self._lattice, self._phrase_counts, self._sparse_weight_count = lattice, phrase_counts, sparse_weight_count
        words, forms = RaggedArray.from_strings(lattice.words), RaggedArray.from_strings(lattice.candidates.forms)
        self._word_hashes = {"word": words.hash_rows(), "word suffix": words.hash_rows(suffix_length=2)}
        self._form_hashes = {"form": forms.hash_rows(), "prefix": forms.hash_rows(prefix_length=1)}
        self._form_hashes |= {f"suffix {size}": forms.hash_rows(suffix_length=size) for size in (1, 2, 3)}
        self._word_hashes |= {name: keys[lattice.candidates.offsets[:-1]] for name, keys in self._form_hashes.items()}

    def build_batch(self, token_indices: np.ndarray) -> RankingBatch:
        """Build one ranking example for each of `token_indices`, with the token's candidates as its options."""
        _, candidates, word_ids, offsets = self._lattice
        sizes = candidates.sizes[word_ids[token_indices]]
        rows, examples = concatenate_ranges(candidates.offsets[word_ids[token_indices]], sizes), compute_run_ids(sizes)
        sentences = np.searchsorted(offsets, token_indices, side="right")
        starts, ends = offsets[sentences - 1], offsets[sentences]

        def get_hashes(shift: int, name: str) -> np.ndarray:
            """Return, for each option, the hash `name` of the token `shift` away, or 0 outside the sentence."""
            neighbors = token_indices + shift
            is_in_sentence = (starts <= neighbors) & (neighbors < ends)
            return (self._word_hashes[name][word_ids.take(neighbors, mode="clip")] * is_in_sentence)[examples]

        form, prefix, suffix1, suffix2, suffix3 = (hashes[rows] for hashes in self._form_hashes.values())
        forms = {shift: get_hashes(shift, "form") for shift in (-2, -1, 1, 2)} | {0: form}
        change = extend_hash(get_hashes(0, "word"), form)
        suffix_change = extend_hash(get_hashes(0, "word suffix"), suffix2)
        templates = [[change], [suffix_change], [form, forms[-1], forms[1]]]  # stored weights depend on the order
        for side in (-1, 1):
            shared = (forms[side], forms[2 * side], side_suffix := get_hashes(side, "suffix 2"))
            side_letter, side_word = get_hashes(side, "suffix 1"), get_hashes(side, "word")
            templates += [[form, hashes] for hashes in (*shared, side_letter, get_hashes(side, "prefix"))]
            templates += [[suffix2, hashes] for hashes in (*shared, get_hashes(side, "suffix 3"))]
            templates += [[suffix1, forms[side]], [suffix1, side_letter], [suffix3, side_suffix]]
            templates += [[suffix_change, side_suffix], [change, side_word], [prefix, side_word]]
        keys = (_combine_hashes(template, salt) for salt, template in enumerate(templates))
        sparse = np.array([(key >> 31) * self._sparse_weight_count >> 32 for key in keys], np.int32).T

        bounds, scores = compute_offsets(sizes), candidates.scores[rows]
        columns = [scores, np.exp(scores)]
        columns += [find_log_counts(self._phrase_counts, _combine_hashes([forms[side]])) for side in (-1, 1)]
        for window in _PHRASE_WINDOWS:
            counts = find_log_counts(self._phrase_counts, _combine_hashes([forms[shift] for shift in window]))
            columns += [counts, counts > 0, np.maximum.reduceat(counts, bounds[:-1])[examples]]
        dense = np.array(columns, np.float32).T
        return RankingBatch.from_arrays(bounds[:-1], bounds[1:], scores, dense_features=dense, sparse_features=sparse)


def _combine_hashes(hash_arrays: list[np.ndarray], salt: int = 0) -> np.ndarray:
    """Combine `hash_arrays` elementwise into one order-dependent hash. `salt` distinguishes feature templates."""
    keys = extend_hash(hash_arrays[0], salt)
    for hashes in hash_arrays[1:]:
        keys = extend_hash(3 * keys, hashes)
    return keys
