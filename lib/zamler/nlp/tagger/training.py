"""Training of the small tagger, and the preparation of gold sentences for all taggers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.keyed_random import compute_token_keys
from zamler.ml.layers import calibrate_temperature, create_dropout_masks, to_bag_inputs, to_long_tensor
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.process_group import ProcessGroup
from zamler.ml.reuse import Provenance
from zamler.ml.schedule import TrainingSchedule
from zamler.nlp.tagger import layers
from zamler.nlp.tagger.constants import STATE_WIDTH, WORD_WIDTH
from zamler.nlp.tagger.examples import Examples, list_words
from zamler.nlp.tagger.network import SmallTaggerNetwork
from zamler.settings import DistillSettings, TrainSettings
from zamler.text.folding import fold
from zamler.text.languages import detect_language

_MIN_VALIDATION_COUNT = 20  # sentences; the accuracy on fewer is too noisy for early stopping
# From this batch size on, a dense update of the n-gram table is faster than a sparse one.
_MIN_DENSE_BATCH_TOKENS = 2_000
_VALIDATION_BATCH_SIZE = 64


@dataclass(frozen=True)
class TaggerTrainingConfig:
    """The inputs that are the same for every worker. `tags`, `words` and `example_count` cover all shards."""

    tags: list[str]
    words: list[str]  # folded
    example_count: int
    settings: TrainSettings | DistillSettings
    initial_model: Model | None = None
    checkpoint_path: str | None = None
    provenance: Provenance | None = None  # stored in the model


def split_sentences(
    sentences: Sequence[GoldSentence], settings: TrainSettings
) -> tuple[list[GoldSentence], list[GoldSentence]]:
    """Split `sentences` randomly into (training, validation) by `settings.validation_share`.

    The validation set is empty if its size would be below `_MIN_VALIDATION_COUNT`.
    """
    validation_count = int(len(sentences) * settings.validation_share)
    if validation_count < _MIN_VALIDATION_COUNT:
        validation_count = 0
    is_validation = np.random.default_rng(settings.seed).permutation(len(sentences)) < validation_count
    return list(compress(sentences, ~is_validation)), list(compress(sentences, is_validation))


def build_gold_examples(training: list[GoldSentence], validation: list[GoldSentence], tags: list[str]) -> Examples:
    """Return the examples of `training` followed by those of `validation`, which are marked as held out."""
    return Examples.from_gold(training + validation, [False] * len(training) + [True] * len(validation), tags)


def collect_tags_and_words(gold: list[GoldSentence], initial_model: Model | None = None) -> tuple[list[str], list[str]]:
    """Return the tags and the folded words of `gold` and `initial_model`, whose tags keep their indices."""
    inherited = initial_model.description if initial_model else {"tags": [], "words": []}
    tags = {tag for sentence in gold for tag in sentence.tags} - set(inherited["tags"])
    words = set(map(fold, set(list_words(gold))))
    return inherited["tags"] + sorted(tags), sorted(words.union(inherited["words"]))


def train_shard(shard: Examples, config: TaggerTrainingConfig, process_group: ProcessGroup) -> Model:
    """Train a small tagger as the worker that has `shard`. Every worker returns the same model."""
    settings, initial_model, tags = config.settings, config.initial_model, config.tags
    torch.manual_seed(settings.seed)
    network = SmallTaggerNetwork.from_model(initial_model, tags) if initial_model else SmallTaggerNetwork(tags)
    is_dense = settings.batch_tokens >= _MIN_DENSE_BATCH_TOKENS
    network.ngrams.sparse = not is_dense
    task = SmallTaggerTask(network, shard, config, process_group)
    overrides = {"early_stopping_epochs": settings.patience, "batch_by_length": is_dense}
    schedule = TrainingSchedule.from_settings(settings, **overrides)
    history = train_network(task, schedule, process_group, config.checkpoint_path)
    calibrate_temperature([network.output], *task.score_validation_set(), process_group)
    return network.to_model(
        words=config.words, made_from=config.provenance, losses=history.losses, validation_accuracies=history.accuracies
    )


def train_tagger(
    training: list[GoldSentence],
    validation: list[GoldSentence],
    settings: TrainSettings | DistillSettings,
    initial_model: Model | None = None,
) -> Model:
    """Train a small tagger in this process, without Spark, from `initial_model` or from scratch."""
    tags, words = collect_tags_and_words(training, initial_model)
    examples = build_gold_examples(training, validation, tags)
    config = TaggerTrainingConfig(tags, words, len(examples), settings, initial_model)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # the batches are too small to benefit from more threads
    try:
        return train_shard(examples, config, ProcessGroup.create_local())
    finally:
        torch.set_num_threads(thread_count)


class SmallTaggerTask(layers.TaggerTask):
    """The `TrainingTask` of the small tagger, for one worker's `shard`."""

    def __init__(
        self, network: SmallTaggerNetwork, shard: Examples, config: TaggerTrainingConfig, process_group: ProcessGroup
    ) -> None:
        self.network, self._shard, self._seed, self._device = network, shard, config.settings.seed, process_group.device
        self.token_counts, self._shard_index_by_id = np.zeros((2, config.example_count), np.int64)
        self.token_counts[shard.example_ids] = shard.lengths * ~shard.is_validation
        self._shard_index_by_id[shard.example_ids] = np.arange(len(shard))
        self._augmentation = detect_language(config.words).augmentation
        words, dropout = shard.get_words(np.flatnonzero(~shard.is_validation)), config.settings.dropout
        self._ngram_dropout = layers.NgramDropout(words, network.ngrams.num_embeddings, dropout * 4 / 3, process_group)
        self._masks = create_dropout_masks(2 * (WORD_WIDTH + STATE_WIDTH), dropout, self._seed).to(self._device)

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        shard, indices = self._shard, self._shard_index_by_id[example_ids]
        keys = compute_token_keys(example_ids, self.token_counts[example_ids], epoch, self._seed)
        words = shard.augment_words(indices, self.network.tags, self._augmentation, epoch, self._seed)
        lengths = shard.get_sentence_lengths(indices, layers.draw_merge_mask(example_ids, epoch, self._seed))
        masks = self._masks[to_long_tensor(keys % len(self._masks), self._device)]
        bags = to_bag_inputs(*self._ngram_dropout.sample_rows(words, keys), self._device)
        scores = self.network(*bags, to_long_tensor(lengths, self._device), masks)
        return layers.compute_soft_label_loss(scores, shard.labels[shard.get_token_indices(indices)])

    @torch.no_grad()
    def score_validation_set(self) -> tuple[Tensor, np.ndarray]:
        shard, indices, device = self._shard, np.flatnonzero(self._shard.is_validation), self._device
        scores = [torch.zeros(0, len(self.network.tags), device=device)]
        for start in range(0, len(indices), _VALIDATION_BATCH_SIZE):
            batch = indices[start : start + _VALIDATION_BATCH_SIZE]
            rows = layers.compute_token_rows(shard.get_words(batch), self.network.ngrams.num_embeddings)
            lengths = to_long_tensor(shard.get_sentence_lengths(batch), device)
            scores.append(self.network(*to_bag_inputs(*rows, device), lengths))
        return torch.cat(scores), shard.tags[shard.get_token_indices(indices)]
