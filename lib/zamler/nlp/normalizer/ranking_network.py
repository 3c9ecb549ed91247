"""A small network that ranks options: the edits of a letter, or the forms of a word with or without context.

An option's score is its prior, plus the weights of its sparse features, plus the output of one hidden layer. That
layer's inputs are the option's dense features and the embeddings of the example's feature ids. Training is stochastic
gradient descent in a numba kernel, so the default normaliser needs no torch.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from zamler.nlp.normalizer.ragged_array import extend_hash
from zamler.util.jit import kernel
from zamler.util.simd import LANES, load, load_broadcast, maximum, minimum, reduce_sum, splat, store

_MIN_GRADIENT = 2e-3  # a smaller one causes no update


class RankingBatch(NamedTuple):
    """Examples, each of which is a choice among the option rows from its start to its end. Ranges may overlap."""

    starts: np.ndarray  # [example]
    ends: np.ndarray
    feature_ids: np.ndarray  # [example, feature]: rows of the embeddings
    priors: np.ndarray  # [option]
    dense_features: np.ndarray  # [option, feature]
    sparse_features: np.ndarray  # [option, feature]: indices of the sparse weights
    output_rows: np.ndarray  # [option]: its row of output weights

    @classmethod
    def from_arrays(cls, starts: np.ndarray, ends: np.ndarray, priors: np.ndarray, **features: np.ndarray) -> Self:
        """Convert the arrays to the kernel's dtypes and layout. `features` are any of the other fields, by name."""
        defaults = {
            "feature_ids": np.zeros((len(starts), 1), np.int32),
            "dense_features": np.zeros((len(priors), 0), np.float32),
            "sparse_features": np.zeros((len(priors), 0), np.int32),
            "output_rows": np.zeros(len(priors), np.int32),
        }
        features = {name: np.require(values, defaults[name].dtype, ["C", "W"]) for name, values in features.items()}
        return cls(starts, ends, priors=np.require(priors, np.float32, ["C", "W"]), **(defaults | features))


class RankerTrainingConfig(NamedTuple):
    width: int
    epochs: int
    learning_rate: float
    embedding_count: int = 1
    sparse_weight_count: int = 1
    sparse_learning_rate: float = 0.0
    dropout: float = 0.0  # of feature ids


@dataclass(frozen=True)
class RankingNetwork:
    """The weights, and the `means` and `scales` that standardise the dense features."""

    embeddings: np.ndarray
    input_weights: np.ndarray
    output_weights: np.ndarray
    sparse_weights: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    @classmethod
    def from_examples(
        cls, batch: RankingBatch, target_rows: np.ndarray, weights: np.ndarray, config: RankerTrainingConfig
    ) -> Self:
        """Train a network on `batch`. `target_rows` has each example's correct option, and `weights` its importance."""
        rng, width, dense = np.random.default_rng(0), config.width, batch.dense_features

        def initialize_weights(row_count: int, scale: float) -> np.ndarray:
            return rng.standard_normal((row_count, width), np.float32) * np.float32(scale)

        sample = dense[:: len(dense) // 50_000 + 1] if len(dense) else np.zeros((1, dense.shape[1]))
        deviations = sample.std(0)
        network = cls(
            embeddings=initialize_weights(config.embedding_count, 0.05),
            input_weights=initialize_weights(dense.shape[1], (dense.shape[1] + 1) ** -0.5),
            output_weights=initialize_weights(batch.output_rows.max(initial=0) + 1, 0.02),
            sparse_weights=np.zeros(config.sparse_weight_count, np.float32),
            means=sample.mean(0).astype(np.float32),
            scales=np.where(deviations > 1e-4, 1 / np.maximum(deviations, 0.2), 0).astype(np.float32),
        )
        order = np.concatenate([rng.permutation(len(target_rows)) for _ in range(config.epochs)])
        step_scales = (np.linspace(1, 0, len(order)) * weights[order]).astype(np.float32)
        _score_and_update(*network._prepare_inputs(batch), config, (order, target_rows, step_scales))
        return network

    def compute_log_probabilities(self, batch: RankingBatch) -> np.ndarray:
        """Return the log probabilities of every example's options, concatenated in the order of the examples."""
        order = np.arange(len(batch.starts))
        steps = (order, order[:0], np.zeros(0, np.float32))
        return _score_and_update(*self._prepare_inputs(batch), RankerTrainingConfig(0, 0, 0.0), steps)

    def _prepare_inputs(self, batch: RankingBatch) -> tuple[RankingBatch, tuple[np.ndarray, ...]]:
        """Return `batch` with standardised dense features, and the weights as a tuple for the kernel."""
        batch = batch._replace(dense_features=((batch.dense_features - self.means) * self.scales).clip(-6, 6))
        return batch, (self.embeddings, self.input_weights, self.output_weights, self.sparse_weights)


@kernel
def _score_and_update(
    batch: RankingBatch, weights: tuple[np.ndarray, ...], config: RankerTrainingConfig, steps: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Score the examples of `batch`, and return their options' concatenated log probabilities.

    `steps` is (order, target_rows, step_scales). If `step_scales` is not empty, the result is only a buffer: `weights`
    are instead updated in place after each example of `order`, with the learning rates multiplied by its scale.
    """
    starts, ends, feature_ids, priors, dense_features, sparse_features, output_rows = batch
    embeddings, input_weights, output_weights, sparse_weights = weights
    (order, target_rows, step_scales), dropout = steps, config.dropout
    max_options, offset = (ends - starts).max() if len(starts) else 0, 0
    log_probabilities = np.zeros(max_options if len(step_scales) else (ends - starts).sum(), np.float32)
    squared_gradients = np.ones(len(sparse_weights) if len(step_scales) else 0, np.float32)
    width, gradient_row, shared_row = output_weights.shape[1], max_options, max_options + 1
    hidden = np.zeros((max_options + 2, width), np.float32)  # a row for each option, and the two named above
    active_ids = np.empty(feature_ids.shape[1], np.int64)
    for iteration in range(len(order)):
        example, active_count = order[iteration], 0
        start, option_count = starts[example], ends[example] - starts[example]
        for id_index in range(feature_ids.shape[1]):
            active_ids[active_count] = feature_ids[example, id_index]
            active_count += extend_hash(extend_hash(iteration, 1), id_index) >> 53 >= 1024 * dropout
        for lane in range(0, width, LANES):
            activation = splat(0.0)
            for id_index in range(active_count):
                activation += load(embeddings, active_ids[id_index], lane)
            store(hidden, shared_row, lane, activation * (1 / (1 - dropout)))
            store(hidden, gradient_row, lane, splat(0.0))

        max_score, exp_sum = -np.inf, 0.0
        for option in range(option_count):
            row, products = start + option, splat(0.0)
            for lane in range(0, width, LANES):
                activation = load(hidden, shared_row, lane)
                for feature in range(dense_features.shape[1]):
                    activation += load(input_weights, feature, lane) * load_broadcast(dense_features, row, feature)
                activation = maximum(activation, 0.0)
                store(hidden, option, lane, activation)
                products += activation * load(output_weights, output_rows[row], lane)
            score = priors[row] + reduce_sum(products)
            for sparse_index in range(sparse_features.shape[1]):
                score += sparse_weights[sparse_features[row, sparse_index]]
            log_probabilities[offset + option], max_score = score, max(max_score, score)
        for option in range(option_count):
            if log_probabilities[offset + option] > max_score - 12:
                exp_sum += np.exp(log_probabilities[offset + option] - max_score)
        max_score += np.log(exp_sum)
        for option in range(option_count):
            log_probabilities[offset + option] -= max_score
        if not len(step_scales):
            offset += option_count
            continue

        for option in range(option_count):
            row, log_probability = start + option, log_probabilities[offset + option]
            error = (row == target_rows[example]) - (np.exp(log_probability) if log_probability > -12 else 0.0)
            if abs(error) < _MIN_GRADIENT:
                continue
            step = error * step_scales[iteration] * config.learning_rate
            for lane in range(0, width, LANES):
                state, output = load(hidden, option, lane), load(output_weights, output_rows[row], lane)
                gradient = output * minimum(state * 1e9, 1.0) * step
                store(output_weights, output_rows[row], lane, output + state * step)
                store(hidden, gradient_row, lane, load(hidden, gradient_row, lane) + gradient)
                for feature in range(dense_features.shape[1]):
                    update = gradient * load_broadcast(dense_features, row, feature)
                    store(input_weights, feature, lane, load(input_weights, feature, lane) + update)
            for sparse_index in range(sparse_features.shape[1]):  # AdaGrad, because most sparse features are rare
                index = sparse_features[row, sparse_index]
                squared_gradients[index] += error * error
                sparse_step = config.sparse_learning_rate * step_scales[iteration] * error
                sparse_weights[index] += sparse_step / np.sqrt(squared_gradients[index])
        for row in active_ids[:active_count]:
            for lane in range(0, width, LANES):
                store(embeddings, row, lane, load(embeddings, row, lane) + load(hidden, gradient_row, lane))
    return log_probabilities
