"""N-gram inputs, dropout, loss and validation, which the training of the taggers and the parser shares."""

from abc import ABC, abstractmethod

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from zamler.ml.keyed_random import compute_example_keys, draw_uniform
from zamler.ml.layers import to_long_tensor
from zamler.ml.process_group import ProcessGroup
from zamler.nlp.tagger.features import WHOLE_WORD_ROWS, compute_ngram_rows
from zamler.util.arrays import compute_run_ids, compute_run_indices, concatenate_ranges, to_numpy

LABEL_SMOOTHING = 0.02
_MERGE_RATE = 0.5  # the fraction of examples that are trained on without their inner sentence boundaries
_WHOLE_WORD_DROPOUT = 0.1  # the probability that a token loses its whole-word rows
_TOKEN_DROPOUT = 0.04  # the fraction of tokens that lose all rows, and must be tagged from context
_RARITY_DROPOUT = 0.5  # a row that occurs n times in training is dropped with this probability / n


class TaggerTask(ABC):
    """The validation of a `TrainingTask` whose network classifies each token independently."""

    @abstractmethod
    def score_validation_set(self) -> tuple[Tensor, np.ndarray]:
        """Return the scores, [token, tag], and the gold tag IDs of this worker's validation tokens."""

    def run_validation(self) -> tuple[int, int]:
        scores, gold = self.score_validation_set()
        return int((scores.argmax(dim=1).cpu().numpy() == gold).sum()), len(gold)


def draw_merge_mask(example_ids: np.ndarray, epoch: int, seed: int) -> np.ndarray:
    """Return whether each example is trained on as a single sentence in this `epoch`."""
    return draw_uniform(compute_example_keys(example_ids, epoch, seed)) < _MERGE_RATE


def compute_token_rows(words: pa.Array, table_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated n-gram rows of `words`, and each word's row count. Each word type is hashed once."""
    encoded = pc.dictionary_encode(words)
    (rows, offsets), type_ids = compute_ngram_rows(encoded.dictionary, table_size), to_numpy(encoded.indices)
    counts = np.diff(offsets)[type_ids]
    return rows[concatenate_ranges(offsets[type_ids], counts)], counts


class NgramDropout:
    """Dropout of n-gram rows. A word's rarest rows are dropped together, which imitates an unknown word."""

    def __init__(self, words: pa.Array, table_size: int, rate: float, process_group: ProcessGroup) -> None:
        """Count the rows of the training `words` of all workers. `rate` is the independent dropout of each row."""
        word_types, frequencies = pc.value_counts(words).flatten()
        rows, counts = compute_token_rows(word_types, table_size)
        local_frequencies = np.bincount(rows, np.repeat(to_numpy(frequencies), counts), table_size)
        row_frequencies = process_group.sum_tensor(torch.tensor(local_frequencies)).cpu().numpy()
        self._rarity_rates, self._rate = _RARITY_DROPOUT / np.maximum(row_frequencies, 1), rate

    def sample_rows(self, words: pa.Array, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `compute_token_rows` of `words` without the rows that the tokens' random `keys` drop."""
        rows, counts = compute_token_rows(words, len(self._rarity_rates))
        slots, token_indices = compute_run_indices(counts), compute_run_ids(counts)
        is_dropped = draw_uniform(keys)[token_indices] < self._rarity_rates[rows]
        is_dropped |= (draw_uniform(keys + 1) < _TOKEN_DROPOUT)[token_indices]
        drops_word = (draw_uniform(keys + 2) < _WHOLE_WORD_DROPOUT)[token_indices]
        drops_ngram = draw_uniform(keys[token_indices] + 3 + slots) < self._rate
        is_dropped |= np.where(slots < WHOLE_WORD_ROWS, drops_word, drops_ngram)
        return rows[~is_dropped], np.bincount(token_indices[~is_dropped], minlength=len(words))


def compute_soft_label_loss(scores: Tensor, labels: np.ndarray) -> Tensor:
    """Return the summed, label-smoothed cross-entropy of `scores` against `labels`, which are of `LABEL_DTYPE`."""
    log_probabilities = scores.float().log_softmax(dim=1)
    targets = torch.tensor(labels["probabilities"].astype(np.float32), device=scores.device)
    log_likelihood = (log_probabilities.gather(1, to_long_tensor(labels["tags"], scores.device)) * targets).sum()
    return -(1 - LABEL_SMOOTHING) * log_likelihood - LABEL_SMOOTHING * log_probabilities.mean(dim=1).sum()
