"""The small tagger in torch: hashed character n-grams, followed by a one-layer BiLSTM.

The attribute names of submodules, such as `onward` for the forward LSTM, are the keys of stored weights.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from zamler.ml.bilstm_kernels import compute_quantization_step
from zamler.ml.layers import export_weights, load_leading_rows, run_bilstm
from zamler.ml.model_files import Model
from zamler.nlp.tagger import constants
from zamler.nlp.tagger.constants import MEAN_SCALE, NGRAM_ROWS, SMALL_TAGGER_TYPE, STATE_WIDTH, WORD_WIDTH


class WordEncoder(nn.Module):
    """Computes a word's vector from its n-grams. The parser's encoder is initialised from a tagger's."""

    def __init__(self, ngram_table_size: int) -> None:
        super().__init__()
        self.ngrams = nn.EmbeddingBag(ngram_table_size, WORD_WIDTH, sparse=True, include_last_offset=True)
        nn.init.zeros_(self.ngrams.weight)  # so that an n-gram unseen in training contributes nothing
        self.project = nn.Linear(WORD_WIDTH, WORD_WIDTH)
        self.norm = nn.LayerNorm(WORD_WIDTH)

    def encode_words(self, rows: Tensor, row_offsets: Tensor) -> Tensor:
        """Return the vectors, [word, width], of the words whose n-gram `rows` are delimited by `row_offsets`."""
        return functional.gelu(self.norm(self.project(self.ngrams(rows, row_offsets) * MEAN_SCALE)), approximate="tanh")

    def quantize_weights(self) -> dict[str, np.ndarray]:
        """Return the weights to store, with the n-gram table as int8 and one scale per row."""
        weights = export_weights(self)
        table = weights.pop("ngrams.weight")
        scales = np.abs(table).max(axis=1) / np.float32(127)
        rounded = np.rint(table / np.maximum(scales, 1e-30)[:, None]).astype(np.int8)
        return weights | {"ngrams.int8": rounded, "ngrams.scale": scales}

    def load_quantized_weights(self, weights: dict[str, np.ndarray]) -> None:
        """Load the result of `quantize_weights`. Parameters and rows that it lacks keep their initial values."""
        load_leading_rows(self, weights | {"ngrams.weight": weights["ngrams.int8"] * weights["ngrams.scale"][:, None]})


class SmallTaggerNetwork(WordEncoder):
    def __init__(self, tags: list[str], ngram_table_size: int = NGRAM_ROWS) -> None:
        super().__init__(ngram_table_size)
        self.tags = tags
        self.onward = nn.LSTM(WORD_WIDTH, STATE_WIDTH)
        self.backward = nn.LSTM(WORD_WIDTH, STATE_WIDTH)
        self.output = nn.Linear(WORD_WIDTH + 2 * STATE_WIDTH, len(tags))

    def forward(self, rows: Tensor, row_offsets: Tensor, lengths: Tensor, masks: Tensor | None = None) -> Tensor:
        """Return the tag scores, [token, tag], for sentences that have `lengths` tokens.

        `masks` has each token's dropout mask for the input of the LSTMs, followed by that of the output layer.
        """
        words = self.encode_words(rows, row_offsets)
        inputs = words if masks is None else words * masks[:, :WORD_WIDTH]
        features = torch.cat([words, run_bilstm((self.onward, self.backward), inputs, lengths)], dim=1)
        return self.output(features if masks is None else features * masks[:, WORD_WIDTH:])

    def to_model(self, **description: Any) -> Model:
        """Serialise the network. The weights that multiply states are rounded to the runtime's int16 steps."""
        weights = self.quantize_weights()
        for weight in constants.get_state_weights(weights):
            weight[...] = np.rint(weight / compute_quantization_step(weight)) * compute_quantization_step(weight)
        return Model.build(SMALL_TAGGER_TYPE, weights, tags=self.tags, **description)

    @classmethod
    def from_model(cls, model: Model, tags: list[str] | None = None) -> "SmallTaggerNetwork":
        """Load the network of `model`.

        `tags` may extend the model's tags, and the new ones get untrained output rows.
        """
        weights = model.load_weights()
        network = cls(tags or model.description["tags"], len(weights["ngrams.int8"]))
        network.load_quantized_weights(weights)
        return network
