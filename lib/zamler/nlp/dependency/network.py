"""The parser in torch: a BiLSTM over words and their tags, and a biaffine score for every possible arc.

The attribute names of submodules are the keys of stored weights.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from zamler.ml.layers import build_bilstm_stack, run_bilstm_stack
from zamler.ml.model_files import Model
from zamler.nlp.dependency.model_files import PARSER_TYPE
from zamler.nlp.tagger.constants import WORD_WIDTH
from zamler.nlp.tagger.network import WordEncoder

TAG_WIDTH = 32
_MAX_ARC_LENGTH = 12  # longer arcs share the distance bucket of this length
MASKED_SCORE = -1e4


class ParserNetwork(WordEncoder):
    def __init__(self, tag_count: int, deprels: list[str], ngram_table_size: int, layer_count: int, width: int) -> None:
        super().__init__(ngram_table_size)
        self.deprels = deprels
        self.tags = nn.Embedding(1 + tag_count, TAG_WIDTH)  # row 0 stands for a dropped tag
        self.lstms = build_bilstm_stack(WORD_WIDTH + TAG_WIDTH, width, layer_count)
        self.roles = nn.Linear(2 * width, 4 * width)  # (dependent, head) vectors for arcs, then for deprels
        self.root = nn.Parameter(torch.zeros(2, width))
        self.affinity = nn.Linear(width, width)
        self.reach = nn.Linear(width, 2 * _MAX_ARC_LENGTH + 2)  # a dependent's score for each distance bucket
        self.spans = nn.Embedding(2 * _MAX_ARC_LENGTH + 2, width)
        self.output = nn.Linear(width, len(deprels))
        for weight in (self.affinity.weight, self.reach.weight, self.spans.weight):
            nn.init.zeros_(weight)

    def forward(self, words: Tensor, tags: Tensor, lengths: Tensor, masks: Tensor | None = None) -> "ArcScorer":
        """Encode sentences of `lengths` tokens from their word vectors `words` and their tag IDs plus 1.

        `masks` is the dropout of the input and then of each layer, [1 + layer, token, width].
        """
        inputs = torch.cat([words, self.tags(tags).to(words.dtype)], dim=1)
        if masks is not None:
            inputs, masks = inputs * masks[0, :, : inputs.shape[1]], masks[1:, :, : self.roles.in_features]
        return ArcScorer(self, self.roles(run_bilstm_stack(self.lstms, inputs, lengths, masks)), lengths)

    def to_model(self, tagger: Model, **description: Any) -> Model:
        """Serialise the network, embedding the `tagger` whose tags it was trained on."""
        weights = self.quantize_weights() | {"tagger": np.frombuffer(tagger.content, np.uint8)}
        return Model.build(PARSER_TYPE, weights, deprels=self.deprels, layers=len(self.lstms), **description)

    @classmethod
    def from_model(cls, model: Model, tag_count: int = 0, deprels: list[str] | None = None) -> "ParserNetwork":
        """Load the network of `model`. A larger `tag_count` and additional `deprels` get untrained rows."""
        weights, description = model.load_weights(), model.description
        sizes = len(weights["ngrams.int8"]), description["layers"], weights["root"].shape[1]
        network = cls(tag_count or len(weights["tags.weight"]) - 1, deprels or description["deprels"], *sizes)
        network.load_quantized_weights(weights)
        return network


class ArcScorer:
    """Scores the arcs of an encoded batch of sentences. Head 0 is the root, and head i is the sentence's ith word."""

    def __init__(self, network: ParserNetwork, roles: Tensor, lengths: Tensor) -> None:
        self._network, self._lengths, self._sentence_indices = network, lengths, torch.repeat_interleave(lengths)
        self._starts = (lengths.cumsum(0) - lengths)[self._sentence_indices]
        self._positions = torch.arange(len(roles), device=roles.device) - self._starts
        self._arc_dependent, self._arc_head, self._deprel_dependent, self._deprel_head = roles.chunk(4, dim=1)

    def score_arcs(self) -> Tensor:
        """Return the scores [token, head], with `MASKED_SCORE` for padding and for the token itself."""
        network, sentences, positions = self._network, self._sentence_indices, self._positions
        dependent, head = functional.leaky_relu(self._arc_dependent, 0.1), functional.leaky_relu(self._arc_head, 0.1)
        padded = head.new_zeros(len(self._lengths), int(self._lengths.max()), head.shape[1])
        root = network.root[0].to(head.dtype).expand(len(padded), 1, -1)
        heads = torch.cat([root, padded.index_put((sentences, positions), head)], dim=1)
        pair_scores = padded.index_put((sentences, positions), network.affinity(dependent)) @ heads.transpose(1, 2)
        candidates = torch.arange(heads.shape[1], device=head.device)
        distance_scores = network.reach(dependent).float().gather(1, self._bucket_distances(candidates))
        is_invalid = (candidates > self._lengths[sentences, None]) | (candidates == positions[:, None] + 1)
        return (pair_scores[sentences, positions].float() + distance_scores).masked_fill(is_invalid, MASKED_SCORE)

    def score_deprels(self, heads: Tensor) -> Tensor:
        """Return the scores [token, deprel] of each token's arc to its entry of `heads`."""
        network, head_tokens = self._network, (self._starts + heads - 1).clamp(min=0)
        head_states = torch.where(heads[:, None] > 0, self._deprel_head[head_tokens], network.root[1])
        hidden = self._deprel_dependent + head_states + network.spans(self._bucket_distances(heads[:, None])[:, 0])
        return network.output(functional.leaky_relu(hidden, 0.1)).float()

    def _bucket_distances(self, heads: Tensor) -> Tensor:
        """Return the bucket of the signed distance from each token to each of its `heads`. The root has bucket 0."""
        distances = (heads - 1 - self._positions[:, None]).clamp(-_MAX_ARC_LENGTH, _MAX_ARC_LENGTH)
        return torch.where(heads > 0, distances + _MAX_ARC_LENGTH + 1, 0)
