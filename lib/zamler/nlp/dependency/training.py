"""Training of a tagger, and of a parser that uses its tags, from complete or partial trees."""

import functools
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from zamler.errors import ZamlerError
from zamler.formats.annotated.dependencies import ROOT_HEAD, UNKNOWN_HEAD, DependencyTree, replace_spaces
from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.keyed_random import compute_token_keys, draw_uniform
from zamler.ml.layers import create_dropout_masks, select_dropout_masks, to_bag_inputs, to_long_tensor
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.precision import autocast_fast_dtype
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.ml.windows import WINDOW_SIZE
from zamler.nlp.dependency.model_files import PARSER_TYPE, extract_tagger
from zamler.nlp.dependency.network import TAG_WIDTH, ParserNetwork
from zamler.nlp.dependency.runtime import ROOT_DEPREL
from zamler.nlp.dependency.segmenter import Segmenter
from zamler.nlp.tagger import constants
from zamler.nlp.tagger.layers import NgramDropout
from zamler.nlp.tagger.training import train_tagger
from zamler.settings import ParseSettings, TrainSettings
from zamler.util.arrays import compute_offsets, compute_run_indices, compute_run_offsets, concatenate_ranges

_TOKEN_BUDGET = 2_500_000  # summed over all epochs; sets the default number of epochs
_MAX_EPOCHS = 60
# The tagger is far more accurate on its training text than on other text, so the parser trains on corrupted tags.
_TAG_DROPOUT, _TAG_NOISE = 0.2, 0.05
_FINETUNING_RATE_SCALE = 0.5
_LABEL_SMOOTHING = 0.02
_ENCODER_PREFIXES = ("ngrams.", "project.", "norm.")  # of the weight keys of a `WordEncoder`


def train_parser(trees: list[DependencyTree], settings: ParseSettings, initial_model: Model | None = None) -> Model:
    """Train a tagger and then a parser on `trees`. `initial_model` may be a parser or a small tagger."""
    if initial_model:
        initial_model.require_type(PARSER_TYPE, constants.SMALL_TAGGER_TYPE, expected="a parser or a small tagger")
    if all(head == UNKNOWN_HEAD for tree in trees for head in tree.heads):
        raise ZamlerError("no word has a head, so the treebank cannot train a parser")
    gold = [GoldSentence(str(index), 0, replace_spaces(tree.words), tree.tags) for index, tree in enumerate(trees)]
    tagger_settings = choose_tagger_settings(sum(len(tree.words) for tree in trees), settings.seed)
    tagger = train_tagger(gold, [], tagger_settings, initial_model and extract_tagger(initial_model))
    initial_parser = initial_model if initial_model and initial_model.model_type == PARSER_TYPE else None
    return train_parser_with_tagger(tagger, trees, settings, initial_parser)


def choose_tagger_settings(token_count: int, seed: int) -> TrainSettings:
    """Return the settings for training a tagger on `token_count` tokens.

    The defaults suit up to 100,000 tokens. More data needs fewer epochs, and trains faster in larger batches.
    """
    if token_count < 100_000:
        return TrainSettings(seed=seed, batch_tokens=min(TrainSettings().batch_tokens, 20 + token_count // 20))
    return TrainSettings(max(2, 2_000_000 // token_count), batch_tokens=2_000, dropout=0.2, seed=seed)


def train_parser_with_tagger(
    tagger: Model, trees: list[DependencyTree], settings: ParseSettings, initial_model: Model | None = None
) -> Model:
    """Train a parser that embeds `tagger`, starting from the parser `initial_model` or the tagger's word encoder."""
    torch.manual_seed(settings.seed)
    tags = tagger.description["tags"]
    known_deprels = initial_model.description["deprels"] if initial_model else [ROOT_DEPREL, "dep"]
    deprels = known_deprels + sorted({deprel for tree in trees for deprel in tree.deprels} - {*known_deprels, "_"})
    if initial_model:
        network = ParserNetwork.from_model(initial_model, len(tags), deprels)
    else:
        weights = {name: weight for name, weight in tagger.load_weights().items() if name.startswith(_ENCODER_PREFIXES)}
        network = ParserNetwork(len(tags), deprels, len(weights["ngrams.int8"]), settings.layers, settings.width)
        network.load_quantized_weights(weights)
    task = _ParserTask(network, trees, tags, settings)
    token_count, max_epochs = int(task.token_counts.sum()), _MAX_EPOCHS // 2 if initial_model else _MAX_EPOCHS
    epochs = settings.epochs or int(np.clip(_TOKEN_BUDGET // token_count, 2, max_epochs))
    batch_tokens = int(np.clip(4 * token_count**0.5, 50, 1_500))
    learning_rate = settings.learning_rate * (_FINETUNING_RATE_SCALE if initial_model else 1)
    schedule = TrainingSchedule(epochs, batch_tokens, learning_rate, settings.seed, batch_by_length=True)
    history = train_network(task, schedule, task.process_group)
    return network.to_model(tagger, segmenter=asdict(Segmenter.from_trees(trees)), losses=history.losses)


class _ParserTask:
    """The `TrainingTask` of the parser. An example is a sentence, or one window of a long sentence."""

    def __init__(
        self, network: ParserNetwork, trees: list[DependencyTree], tags: list[str], settings: ParseSettings
    ) -> None:
        self.process_group = process_group = ProcessGroup.create_local()
        self.network, self._seed, self._device = network, settings.seed, process_group.device
        tag_ids, deprel_ids = ({name: index for index, name in enumerate(names)} for names in (tags, network.deprels))
        self._words = pa.array([word for tree in trees for word in replace_spaces(tree.words)], pa.string())
        self._tags = np.array([1 + tag_ids.get(tag, -1) for tree in trees for tag in tree.tags])
        self._deprels = np.array([deprel_ids.get(deprel, UNKNOWN_HEAD) for tree in trees for deprel in tree.deprels])
        heads = np.array([head for tree in trees for head in tree.heads])
        positions = compute_run_indices(np.array([len(tree.words) for tree in trees]))
        is_head_in_window = (heads > 0) & ((heads - 1) // WINDOW_SIZE == positions // WINDOW_SIZE)
        other_heads = np.where(heads == ROOT_HEAD, ROOT_HEAD, UNKNOWN_HEAD)
        self._heads = np.where(is_head_in_window, (heads - 1) % WINDOW_SIZE + 1, other_heads)
        self._deprels[self._heads == UNKNOWN_HEAD] = UNKNOWN_HEAD
        self.token_counts = np.diff(compute_run_offsets(positions % WINDOW_SIZE == 0))
        self._offsets = compute_offsets(self.token_counts)
        self._ngram_dropout = NgramDropout(self._words, network.ngrams.num_embeddings, settings.dropout, process_group)
        width = max(network.roles.in_features, constants.WORD_WIDTH + TAG_WIDTH)
        self._masks = create_dropout_masks(width, settings.dropout, settings.seed).to(process_group.device)

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        network, device, lengths = self.network, self._device, self.token_counts[example_ids]
        tokens = concatenate_ranges(self._offsets[example_ids], lengths)
        keys = compute_token_keys(example_ids, lengths, epoch, self._seed)
        rows = self._ngram_dropout.sample_rows(self._words.take(tokens), keys)
        draws = draw_uniform(keys - 1)
        random_tags = self._tags[keys % len(self._tags)]
        tags = np.where(draws < _TAG_DROPOUT, 0, np.where(draws > 1 - _TAG_NOISE, random_tags, self._tags[tokens]))
        heads, deprels = to_long_tensor(self._heads[tokens], device), to_long_tensor(self._deprels[tokens], device)
        masks = select_dropout_masks(self._masks, keys, 1 + len(network.lstms))
        words = network.encode_words(*to_bag_inputs(*rows, device))
        with autocast_fast_dtype(device):
            scorer = network(words, to_long_tensor(tags, device), to_long_tensor(lengths, device), masks)
            arc_scores, deprel_scores = scorer.score_arcs(), scorer.score_deprels(heads.clamp(min=0))
        sum_losses = functools.partial(functional.cross_entropy, ignore_index=UNKNOWN_HEAD, reduction="sum")
        return sum_losses(arc_scores, heads) + sum_losses(deprel_scores, deprels, label_smoothing=_LABEL_SMOOTHING)

    def run_validation(self) -> tuple[int, int]:
        return 0, 0
