"""The diacritiser in torch: a character BiLSTM, and an output head conditioned on the word's preceding labels."""

from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from zamler.ml.layers import build_bilstm_stack, export_weights, load_leading_rows, run_bilstm_stack
from zamler.ml.model_files import Model
from zamler.nlp.diacritizer.alphabet import Alphabet
from zamler.nlp.diacritizer.runtime import MODEL_TYPE, load_alphabet
from zamler.nlp.diacritizer.word_list import STORED_KEYS, WordList

_LETTER_WIDTH = 32


class DiacritizerNetwork(nn.Module):
    """The trainable network. The attribute names of its layers are the keys of the stored weights.

    `memory` has an embedding for each of the feature `keys`, and `before` embeds the two preceding labels.
    """

    def __init__(self, alphabet: Alphabet, keys: np.ndarray, layer_count: int, width: int, feature_width: int) -> None:
        super().__init__()
        self.alphabet, self.keys, self.input_width = alphabet, keys, _LETTER_WIDTH + feature_width
        self.letters = nn.Embedding(len(alphabet.is_allowed), _LETTER_WIDTH)
        self.memory = nn.EmbeddingBag(len(keys), feature_width, mode="sum", sparse=True, include_last_offset=True)
        self.lstms = build_bilstm_stack(self.input_width, width, layer_count)
        self.head = nn.Linear(self.input_width + 2 * width, width)
        self.before = nn.Embedding(2 * (len(alphabet.labels) + 1), width)
        self.output = nn.Linear(width, len(alphabet.labels))
        self.register_buffer("barred", torch.tensor(np.where(alphabet.is_allowed, 0, -1e4)).float(), persistent=False)
        nn.init.zeros_(self.memory.weight)
        nn.init.normal_(self.before.weight, std=0.1)

    def forward(self, ids: Tensor, rows: Tensor, offsets: Tensor, lengths: Tensor, masks: Tensor | None) -> Tensor:
        """Return the head input of each of the letter `ids`, which does not depend on any label.

        `rows` and `offsets` list each character's feature embeddings, `lengths` are those of the concatenated
        examples, and `masks` has each layer's dropout mask.
        """
        inputs = torch.cat([self.letters(ids), self.memory(rows, offsets)], dim=1)
        states = run_bilstm_stack(self.lstms, inputs, lengths, masks)
        return self.head(torch.cat([inputs.to(states.dtype), states], dim=1))

    def compute_logits(self, head_inputs: Tensor, letter_ids: Tensor, last: Tensor, second_last: Tensor) -> Tensor:
        """Return each letter's label logits, given the `last` and `second_last` labels before it in its word.

        Where there is no such label, its id is the number of labels.
        """
        hidden = (head_inputs + self.before(last) + self.before(second_last + self.output.out_features + 1)).relu()
        return self.output(hidden).float() + self.get_buffer("barred")[letter_ids]

    def to_model(self, word_list: WordList, **description: Any) -> Model:
        """Build a model with `word_list` and `description`, quantising the feature embeddings to int8."""
        weights = export_weights(self)
        feature_embeddings = weights.pop("memory.weight")
        scale = np.abs(feature_embeddings).max(initial=1e-6).astype(np.float32).reshape(1) / 127
        weights |= {"memory.int8": np.rint(feature_embeddings / scale).astype(np.int8), "memory.scale": scale}
        weights |= {"memory.keys": self.keys} | dict(zip(STORED_KEYS, word_list, strict=True))

        scheme = msgspec.to_builtins(self.alphabet.scheme)
        return Model.build(MODEL_TYPE, weights, marking=scheme, layers=len(self.lstms), **description)

    @classmethod
    def from_model(cls, model: Model, extra_keys: np.ndarray | None = None) -> "DiacritizerNetwork":
        """Rebuild the network of `model`. Those of `extra_keys` that it lacks get zero embeddings."""
        weights = model.load_weights()
        weights["memory.weight"] = weights["memory.int8"] * weights["memory.scale"]
        keys = weights["memory.keys"]
        keys = keys if extra_keys is None else np.append(keys, np.setdiff1d(extra_keys, keys))
        widths = weights["output.weight"].shape[1], weights["memory.weight"].shape[1]
        network = cls(load_alphabet(model), keys, model.description["layers"], *widths)
        load_leading_rows(network, weights)
        return network
