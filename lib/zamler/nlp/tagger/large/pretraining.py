"""Pretraining on unlabelled text: masked language modelling for the encoder, and the context vectors."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from zamler.ml.keyed_random import compute_token_keys, draw_uniform, hash_keys
from zamler.ml.layers import to_long_tensor
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.precision import autocast_fast_dtype
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.nlp.tagger.constants import ENCODER_TYPE
from zamler.nlp.tagger.large.context_vectors import ContextVectors
from zamler.nlp.tagger.large.encoder import Encoder
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus
from zamler.settings import PretrainSettings
from zamler.util.arrays import concatenate_ranges

_MASKED_FRACTION = 0.2
_IGNORE_INDEX = -100  # the label that transformers excludes from the loss


def pretrain_encoder(
    corpus: UnlabeledCorpus,
    settings: PretrainSettings,
    process_group: ProcessGroup,
    checkpoint_path: str | None = None,
    provenance: dict[str, Any] | None = None,
) -> Model:
    """Adapt the encoder `settings.base` to `corpus`, and return a model that also holds the corpus's context vectors.

    Every worker passes the whole corpus, trains on its shard and returns the same model.
    """
    torch.manual_seed(settings.seed)
    encoder, losses = Encoder.from_base(settings.base, corpus.words, settings.layers), []
    if settings.epochs:
        task = _MaskedWordTask(encoder, corpus.split_long_sentences(), settings.seed, process_group)
        schedule = TrainingSchedule.from_settings(settings, weight_decay=0.01)
        losses = train_network(task, schedule, process_group, checkpoint_path).losses
    (weights, encoder_description), context_vectors = encoder.to_stored(), ContextVectors.from_corpus(corpus.words)
    weights["neighbours.vectors"] = context_vectors.vectors
    description = {"encoder": encoder_description, "neighbours": context_vectors.words.to_pylist(), "losses": losses}
    return Model.build(ENCODER_TYPE, weights, made_from=provenance, **description)


def load_pretrained_encoder(model: Model) -> tuple[Encoder, ContextVectors]:
    """Return the encoder and the context vectors of a `model` from `pretrain_encoder`."""
    model.require_type(ENCODER_TYPE, expected="the output of the pretrain job")
    weights = model.load_weights()
    context_vectors = ContextVectors(pa.array(model.description["neighbours"]), weights["neighbours.vectors"])
    return Encoder.from_stored(weights, model.description["encoder"]), context_vectors


class _MaskedWordTask:
    """The `TrainingTask` of whole-word masking. An example is a passage.

    Of the words to predict, 80% are masked, 10% are replaced by random subwords and 10% are unchanged.
    """

    def __init__(self, encoder: Encoder, corpus: UnlabeledCorpus, seed: int, process_group: ProcessGroup) -> None:
        self.network, self._seed, self._device = encoder, seed, process_group.device
        self._subwords = encoder.tokenize_words(corpus.words)
        self._offsets = corpus.offsets[corpus.find_passage_offsets()]
        self.token_counts = np.diff(self._offsets) * process_group.select_shard(len(self._offsets) - 1)

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        encoder, lengths = self.network, self.token_counts[example_ids]
        batch = encoder.build_batch(self._subwords, concatenate_ranges(self._offsets[example_ids], lengths), lengths)
        keys = compute_token_keys(example_ids, lengths, epoch, self._seed)[batch.word_indices]
        draws, positions = draw_uniform(keys) / _MASKED_FRACTION, batch.subword_positions
        scored_positions = positions[draws <= max(1, draws.min())]
        input_ids, labels = batch.ids.ravel().copy(), np.full(batch.ids.size, _IGNORE_INDEX)
        labels[scored_positions] = input_ids[scored_positions]
        random_ids = hash_keys(keys + input_ids[positions]) % len(encoder.vocabulary_ids)
        replacements = [encoder.special_rows["mask"], random_ids]
        input_ids[positions] = np.select([draws < 0.8, draws < 0.9], replacements, input_ids[positions])
        inputs = (values.reshape(batch.ids.shape) for values in (input_ids, batch.attention_mask, labels))
        ids, attention_mask, targets = (to_long_tensor(values, self._device) for values in inputs)
        with autocast_fast_dtype(self._device):
            return encoder.transformer(ids, attention_mask, labels=targets).loss.float() * int(lengths.sum())

    def run_validation(self) -> tuple[int, int]:
        return 0, 0
