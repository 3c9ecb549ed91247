"""Distillation: training the small tagger on the large tagger's predictions for unlabelled text."""

import dataclasses

import numpy as np

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.model_files import Model
from zamler.ml.process_group import ProcessGroup
from zamler.nlp.tagger.examples import Examples
from zamler.nlp.tagger.training import TaggerTrainingConfig, build_gold_examples, train_shard
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus
from zamler.settings import DistillSettings


def distill_tagger(
    teacher: Model,
    corpus: UnlabeledCorpus,
    labels: np.ndarray,
    training: list[GoldSentence],
    validation: list[GoldSentence],
    settings: DistillSettings,
    process_group: ProcessGroup,
    checkpoint_path: str | None = None,
    provenance: dict[str, object] | None = None,
) -> Model:
    """Train a small tagger on the teacher's `labels` for `corpus`, and on the gold sentences.

    `corpus` is this worker's shard, whereas every worker passes all of `training` and `validation`.
    The probabilities in `labels` are normalised in place.
    """
    tags, words = teacher.description["tags"], teacher.description["words"]
    repeats = [build_gold_examples(training, [], tags)] * (settings.gold_repeats - 1)
    gold = Examples.concatenate([build_gold_examples(training, validation, tags), *repeats])
    local_gold = gold.take(np.flatnonzero(process_group.select_shard(len(gold))))
    labels["probabilities"] /= labels["probabilities"].sum(axis=1, keepdims=True)
    shard = Examples.concatenate([Examples.from_soft_labels(corpus.words, corpus.offsets, labels), local_gold])
    shard_sizes = process_group.gather_counts(len(shard))
    shard = dataclasses.replace(shard, example_ids=shard.example_ids + sum(shard_sizes[: process_group.rank]))
    config = TaggerTrainingConfig(tags, words, sum(shard_sizes), settings, None, checkpoint_path, provenance)
    return train_shard(shard, config, process_group)
