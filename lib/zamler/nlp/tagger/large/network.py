"""The large (`accurate`) tagger: an ensemble of heads over encoder states, n-grams and context vectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional

from zamler.ml.layers import run_bilstm, to_bag_inputs, to_long_tensor
from zamler.ml.model_files import Model
from zamler.ml.precision import autocast_fast_dtype
from zamler.ml.windows import batch_by_length
from zamler.nlp.tagger.base import BaseTagger
from zamler.nlp.tagger.constants import LARGE_TAGGER_TYPE, MEAN_SCALE
from zamler.nlp.tagger.examples import LABEL_DTYPE, TOP_TAG_COUNT
from zamler.nlp.tagger.features import compute_ngram_rows
from zamler.nlp.tagger.large.context_vectors import ContextVectors
from zamler.nlp.tagger.large.encoder import Encoder
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus
from zamler.util.arrays import concatenate_ranges, to_numpy

HEAD_NGRAM_ROWS = 32_768
_NGRAM_WIDTH = 64
_WORD_WIDTH = 256
_STATE_WIDTH = 128
_WORDS_PER_CHUNK = {"cpu": 20_000, "cuda": 1_000_000}  # limits the encoder states that are in memory together
_WORDS_PER_BATCH = {"cpu": 3_000, "cuda": 200_000}


class TaggingHead(nn.Module):
    """One classifier of the ensemble. The attribute names are the keys of stored weights."""

    def __init__(self, tags: list[str], encoder_width: int, vector_width: int, lstm_layers: int) -> None:
        super().__init__()
        self.ngrams = nn.EmbeddingBag(HEAD_NGRAM_ROWS, _NGRAM_WIDTH, include_last_offset=True)
        nn.init.zeros_(self.ngrams.weight)
        # A few of an encoder's dimensions are far larger than the others, so each is standardised.
        self.centre, self.spread = (nn.Parameter(fill(encoder_width), False) for fill in (torch.zeros, torch.ones))
        self.project = nn.Linear(encoder_width + _NGRAM_WIDTH + vector_width, _WORD_WIDTH)
        self.norm = nn.LayerNorm(_WORD_WIDTH)
        self.lstms = nn.ModuleList(nn.LSTM(_WORD_WIDTH, _STATE_WIDTH) for _ in range(2 * lstm_layers))
        self.output = nn.Linear(_WORD_WIDTH * (2 if lstm_layers else 1), len(tags))
        # Compound tags such as RP~VBN and RP-ADV also get the scores of their parts, which helps the rare ones.
        tag_parts = [set(tag.replace("-", "~").split("~")) for tag in tags]
        part_names = sorted(set().union(*tag_parts))
        self.part_output = nn.Linear(self.output.in_features, len(part_names))
        has_part = [[float(name in parts) for parts in tag_parts] for name in part_names]
        self.parts = nn.Parameter(torch.tensor(has_part), False)

    def forward(self, states: Tensor, ngrams: Tensor, vectors: Tensor, lengths: Tensor, dropout: Any = None) -> Tensor:
        """Return the tag scores, [token, tag], from each token's encoder state, n-gram mean and context vector.

        `lengths` has the sentences' token counts. In training, `dropout(values, is_input)` applies dropout.
        """
        dropout = dropout or (lambda values, _: values)
        with autocast_fast_dtype(states.device) as dtype:
            standardized = ((states - self.centre) / self.spread).to(dtype)
            inputs = [dropout(standardized, True), ngrams * MEAN_SCALE, dropout(vectors.to(dtype), True)]
            words = functional.gelu(self.norm(self.project(torch.cat([tensor.to(dtype) for tensor in inputs], dim=1))))
            context = words = words.to(dtype)
            for index in range(0, len(self.lstms), 2):
                context = run_bilstm(self.lstms[index : index + 2], dropout(context, False), lengths)
            features = dropout(torch.cat([words, context], dim=1) if self.lstms else words, False)
            return self.output(features).float() + (self.part_output(features) @ self.parts).float()


def build_large_model(
    encoders: list[Encoder], heads: list[TaggingHead], context_vectors: ContextVectors, **description: Any
) -> Model:
    """Serialise a large tagger. `encoders` has one encoder per head, or one that all heads share."""
    weights = {"neighbours.vectors": context_vectors.vectors}
    for index, encoder in enumerate(encoders):
        encoder_weights, description["encoder"] = encoder.to_stored()
        weights |= {f"encoder{index}.{name}": weight for name, weight in encoder_weights.items()}
    for index, head in enumerate(heads):
        weights |= {f"head{index}.{name}": weight.cpu().numpy() for name, weight in head.state_dict().items()}
    sizes = {"encoders": len(encoders), "heads": len(heads), "lstm_layers": len(heads[0].lstms) // 2}
    return Model.build(LARGE_TAGGER_TYPE, weights, neighbours=context_vectors.words.to_pylist(), **sizes, **description)


class LargeTagger(BaseTagger):
    """Inference with a stored large tagger. On a GPU, the encoders run in half precision."""

    def __init__(self, model: Model, device: torch.device) -> None:
        description, weights = model.description, model.load_weights()

        def select_weights(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}

        self.tags, self._device = description["tags"], device
        self._context_vectors = ContextVectors(pa.array(description["neighbours"]), weights["neighbours.vectors"])
        self.encoders = [
            Encoder.from_stored(select_weights(f"encoder{index}."), description["encoder"]).copy_for_inference(device)
            for index in range(description["encoders"])
        ]
        self._heads = []
        input_widths = self.encoders[0].width, self._context_vectors.vectors.shape[1]
        for index in range(description["heads"]):
            head = TaggingHead(self.tags, *input_widths, description["lstm_layers"])
            head_weights = select_weights(f"head{index}.")
            head.load_state_dict({name: torch.tensor(weight) for name, weight in head_weights.items()})
            self._heads.append(head.to(device).eval())

    def tag_words(
        self, words: pa.Array, sentence_offsets: np.ndarray, book_ids: np.ndarray | None = None
    ) -> tuple[pa.DictionaryArray, np.ndarray]:
        book_ids = np.zeros(len(sentence_offsets) - 1) if book_ids is None else book_ids
        corpus = UnlabeledCorpus(words.fill_null(""), sentence_offsets, book_ids)
        labels = self.predict_labels(corpus.split_long_sentences())
        return self._to_tag_array(labels["tags"][:, 0].copy()), labels["probabilities"][:, 0].astype(np.float32)

    @torch.no_grad()
    def predict_labels(self, corpus: UnlabeledCorpus, states: np.ndarray | None = None) -> np.ndarray:
        """Return a `LABEL_DTYPE` record for each token of `corpus`, whose long sentences must already be split.

        If the model has a single encoder, `states` may give its precomputed states for `corpus`.
        """
        labels = np.zeros(len(corpus.words), LABEL_DTYPE)
        for chunk, passage_offsets, span in split_corpus(corpus, self._device):
            if states is None:
                encoder_states = [encoder.encode_words(chunk.words, passage_offsets) for encoder in self.encoders]
            else:
                encoder_states = [torch.tensor(states[span], device=self._device)]
            top_tags = self._compute_probabilities(chunk, encoder_states).topk(min(TOP_TAG_COUNT, len(self.tags)))
            labels["tags"][span, : len(self.tags)] = top_tags.indices.cpu().numpy()
            labels["probabilities"][span, : len(self.tags)] = top_tags.values.cpu().numpy()
        return labels

    def _compute_probabilities(self, corpus: UnlabeledCorpus, states: list[Tensor]) -> Tensor:
        """Return the heads' mean tag probabilities, [token, tag]. `states` has the output of each encoder."""
        encoded_words, lengths = pc.dictionary_encode(corpus.words), np.diff(corpus.offsets)
        rows, offsets = compute_ngram_rows(encoded_words.dictionary, HEAD_NGRAM_ROWS)
        ngrams = [head.ngrams(*to_bag_inputs(rows, np.diff(offsets), self._device)) for head in self._heads]
        vectors = torch.tensor(self._context_vectors.get_vectors(encoded_words.dictionary), device=self._device)
        probabilities = torch.zeros(len(corpus.words), len(self.tags), device=self._device)
        for sentences in batch_by_length(lengths, _WORDS_PER_BATCH[self._device.type]):
            indices = concatenate_ranges(corpus.offsets[sentences], lengths[sentences])
            inputs = indices, to_numpy(encoded_words.indices)[indices], lengths[sentences]
            tokens, type_ids, sizes = (to_long_tensor(values, self._device) for values in inputs)
            for index, head in enumerate(self._heads):
                scores = head(states[index % len(states)][tokens], ngrams[index][type_ids], vectors[type_ids], sizes)
                probabilities[tokens] += scores.softmax(dim=1) / len(self._heads)
        return probabilities


def split_corpus(corpus: UnlabeledCorpus, device: torch.device) -> Iterator[tuple[UnlabeledCorpus, np.ndarray, slice]]:
    """Split `corpus` at passage boundaries into chunks whose encoder states fit the memory of `device`.

    Yield each chunk, the word offsets of its passages, and the slice of its words in `corpus`.
    """
    passages = corpus.find_passage_offsets()
    chunk_starts = np.flatnonzero(np.diff(corpus.offsets[passages[:-1]] // _WORDS_PER_CHUNK[device.type], prepend=-1))
    for first_passage, end_passage in zip(chunk_starts, [*chunk_starts[1:], len(passages) - 1], strict=False):
        start, end = corpus.offsets[passages[first_passage]], corpus.offsets[passages[end_passage]]
        chunk = corpus.take(np.arange(passages[first_passage], passages[end_passage]))
        yield chunk, corpus.offsets[passages[first_passage : end_passage + 1]] - start, slice(start, end)
