"""Fine-tuning: training the large tagger from a pretrained encoder and gold sentences."""

import copy
import dataclasses
import logging
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.keyed_random import compute_token_keys
from zamler.ml.layers import calibrate_temperature, create_dropout_masks, to_bag_inputs, to_long_tensor
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.precision import autocast_fast_dtype, select_fast_dtype
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.nlp.tagger import layers
from zamler.nlp.tagger.examples import Examples
from zamler.nlp.tagger.large.context_vectors import ContextVectors
from zamler.nlp.tagger.large.encoder import Encoder
from zamler.nlp.tagger.large.network import HEAD_NGRAM_ROWS, TaggingHead, build_large_model
from zamler.nlp.tagger.large.pretraining import load_pretrained_encoder
from zamler.nlp.tagger.training import build_gold_examples, collect_tags_and_words
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus
from zamler.settings import FinetuneSettings
from zamler.text.languages import detect_language
from zamler.util.arrays import compute_offsets, concatenate_ranges

log = logging.getLogger(__name__)

_AUGMENTED_FRACTION = 0.6  # of the training passages, which are added again with augmented words
_NGRAM_DROPOUT = 0.3
_INPUT_DROPOUT = 0.1  # the fraction of tokens whose entire state, or context vector, is zeroed

_PASSAGES_PER_BATCH = 16


def train_large_tagger(
    pretrained: Model,
    training: list[GoldSentence],
    validation: list[GoldSentence],
    settings: FinetuneSettings,
    process_group: ProcessGroup,
    checkpoint_path: str | None = None,
    provenance: dict[str, Any] | None = None,
) -> Model:
    """Train `settings.networks` heads on the `pretrained` encoder, each with a tuned copy of it unless it is frozen.

    Every worker passes all the gold sentences, trains on its shard and returns the same model.
    """
    encoder, context_vectors = load_pretrained_encoder(pretrained)
    tags, words = collect_tags_and_words(training)
    gold = _GoldPassages(build_gold_examples(training, validation, tags), tags, words, context_vectors, settings.seed)
    passage_offsets = gold.examples.offsets[gold.passages]
    states = encoder.copy_for_inference(process_group.device).encode_words(gold.examples.words, passage_offsets)
    rates = {"encoder": settings.encoder_rate, "ngrams": 2.5 * settings.learning_rate}
    base_schedule = TrainingSchedule.from_settings(settings, batch_by_length=True, module_learning_rates=rates)
    encoders, heads, accuracies = [], [], []
    for index in range(settings.networks):
        seed = settings.seed + index
        torch.manual_seed(seed)
        head = TaggingHead(tags, encoder.width, context_vectors.vectors.shape[1], settings.lstm_layers)
        head.centre.data, head.spread.data = states.float().mean(dim=0), states.float().std(dim=0, correction=0) + 1e-3
        tuned_encoder = None if settings.frozen else copy.deepcopy(encoder)
        task = _LargeTaggerTask(head, tuned_encoder, gold, states, settings.dropout, seed, process_group)
        schedule = dataclasses.replace(base_schedule, seed=seed)
        history = train_network(task, schedule, process_group, checkpoint_path and f"{checkpoint_path}{index}")
        calibrate_temperature([head.output, head.part_output], *task.score_validation_set(), process_group)
        encoders += [tuned_encoder] if tuned_encoder else []
        heads.append(head)
        accuracies += [max(history.accuracies)] if history.accuracies else []
        log.debug("finetune: network %d of %d", index + 1, settings.networks)
    description = {"tags": tags, "words": words, "made_from": provenance, "validation_accuracies": accuracies}
    return build_large_model(encoders or [encoder], heads, context_vectors, **description)


class _GoldPassages:
    """The gold examples and their augmented copies, in passages that never mix training and validation examples."""

    def __init__(
        self, examples: Examples, tags: list[str], words: list[str], context_vectors: ContextVectors, seed: int
    ) -> None:
        original, passages = _group_into_passages(examples)
        is_drawn = np.random.default_rng(seed).random(len(passages) - 1) < _AUGMENTED_FRACTION
        is_augmented = is_drawn & ~original.is_validation[passages[:-1]]
        counts = np.diff(passages)[is_augmented]
        indices = concatenate_ranges(passages[:-1][is_augmented], counts)
        augmented_words = original.augment_words(indices, tags, detect_language(words).augmentation, 0, seed)
        augmented = dataclasses.replace(original.take(indices), words=augmented_words)
        self.examples = Examples.concatenate([original, augmented])
        # offsets, counted in examples
        self.passages = np.append(passages[:-1], len(original) + compute_offsets(counts))
        self.vectors = torch.tensor(context_vectors.get_vectors(self.examples.words))


def _group_into_passages(examples: Examples) -> tuple[Examples, np.ndarray]:
    """Split the long `examples`, and return the result with the passage offsets, counted in examples."""
    corpus = UnlabeledCorpus(examples.words, examples.offsets, examples.is_validation).split_long_sentences()
    is_sentence_start = examples.is_sentence_start.copy()
    is_sentence_start[corpus.offsets[:-1]] = True
    is_validation, example_ids = corpus.book_ids, np.arange(len(corpus.book_ids))
    split = Examples(corpus.words, examples.labels, is_sentence_start, corpus.offsets, is_validation, example_ids)
    return split, corpus.find_passage_offsets()


class _TrainableModules(nn.Module):
    """Gives the modules the names by which `TrainingSchedule.module_learning_rates` refers to them."""

    def __init__(self, head: TaggingHead, encoder: Encoder | None) -> None:
        super().__init__()
        self.encoder, self.ngrams, self.head = encoder, head.ngrams, head


class _LargeTaggerTask(layers.TaggerTask):
    """The `TrainingTask` of one head.

    The training loop's examples are groups of gold examples. A group is a whole passage if `encoder` is trained too.
    If `encoder` is None, the precomputed `states` are used and each example is its own group.
    """

    def __init__(
        self,
        head: TaggingHead,
        encoder: Encoder | None,
        gold: _GoldPassages,
        states: Tensor,
        dropout: float,
        seed: int,
        process_group: ProcessGroup,
    ) -> None:
        self.network = _TrainableModules(head, encoder)
        self._gold, self._states, self._seed, self._device = gold, states, seed, process_group.device
        self._examples = examples = gold.examples
        self._group_offsets = gold.passages if encoder else np.arange(len(examples) + 1)
        self._lengths = np.diff(examples.offsets[self._group_offsets])
        is_validation = examples.is_validation[self._group_offsets[:-1]]
        is_local = process_group.select_shard(len(self._lengths))
        self.token_counts = self._lengths * (is_local & ~is_validation)
        self._validation_groups = np.flatnonzero(is_local & is_validation)
        self._subwords = encoder.tokenize_words(examples.words) if encoder else None
        training_words = examples.get_words(np.flatnonzero(~examples.is_validation))
        self._ngram_dropout = layers.NgramDropout(training_words, HEAD_NGRAM_ROWS, _NGRAM_DROPOUT, ProcessGroup())
        width = max(states.shape[1], head.output.in_features)
        self._masks = create_dropout_masks(width, dropout, seed).to(self._device, select_fast_dtype(self._device))

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        members, tokens = self._expand_groups(example_ids)
        keys = compute_token_keys(example_ids, self._lengths[example_ids], epoch, self._seed)
        rows = self._ngram_dropout.sample_rows(self._examples.words.take(tokens), keys)
        lengths = self._examples.get_sentence_lengths(members, layers.draw_merge_mask(members, epoch, self._seed))
        scores = self._compute_scores(example_ids, rows, lengths, self._apply_dropout)
        return layers.compute_soft_label_loss(scores, self._examples.labels[tokens])

    @torch.no_grad()
    def score_validation_set(self) -> tuple[Tensor, np.ndarray]:
        examples, groups = self._examples, self._validation_groups
        scores = [torch.zeros(0, self.network.head.output.out_features, device=self._device)]
        batch_size = _PASSAGES_PER_BATCH if self._subwords else 8 * _PASSAGES_PER_BATCH
        for start in range(0, len(groups), batch_size):
            members, tokens = self._expand_groups(batch := groups[start : start + batch_size])
            rows = layers.compute_token_rows(examples.words.take(tokens), HEAD_NGRAM_ROWS)
            scores.append(self._compute_scores(batch, rows, examples.get_sentence_lengths(members)))
        return torch.cat(scores), examples.tags[self._expand_groups(groups)[1]]

    def _expand_groups(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the gold examples in `groups`, and of their tokens."""
        starts, ends = self._group_offsets[groups], self._group_offsets[groups + 1]
        members = concatenate_ranges(starts, ends - starts)
        return members, self._examples.get_token_indices(members)

    def _compute_scores(
        self, groups: np.ndarray, rows: tuple[np.ndarray, np.ndarray], lengths: np.ndarray, dropout: Any = None
    ) -> Tensor:
        """Return the tag scores of the tokens of `groups`. `rows` has their n-gram rows and row counts."""
        head, encoder, device = self.network.head, self.network.encoder, self._device
        tokens = self._expand_groups(groups)[1]
        if encoder and self._subwords:
            with autocast_fast_dtype(device):
                states = encoder(encoder.build_batch(self._subwords, tokens, self._lengths[groups]))
        else:
            states = self._states[to_long_tensor(tokens, device)]
        ngrams, vectors = head.ngrams(*to_bag_inputs(*rows, device)), self._gold.vectors[tokens].to(device)
        return head(states, ngrams, vectors, to_long_tensor(lengths, device), dropout)

    def _apply_dropout(self, values: Tensor, is_input: bool) -> Tensor:
        """Drop random elements of `values` [token, width], and also whole tokens if `is_input`."""
        masks = self._masks[torch.randint(len(self._masks), (len(values),), device=values.device), : values.shape[1]]
        return values * masks * (torch.rand(len(values), 1, device=values.device) >= _INPUT_DROPOUT * is_input)
