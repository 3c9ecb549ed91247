"""Training of a diacritiser on marked text, from scratch or by fine-tuning the model of another period."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from zamler.errors import ZamlerError
from zamler.ml import layers
from zamler.ml.keyed_random import compute_token_keys, draw_uniform
from zamler.ml.layers import to_bag_inputs, to_long_tensor
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.precision import autocast_fast_dtype
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.ml.windows import batch_by_length
from zamler.nlp.diacritizer.alphabet import Alphabet, EncodedText
from zamler.nlp.diacritizer.features import FEATURE_COUNT, compute_feature_keys, index_keys
from zamler.nlp.diacritizer.network import DiacritizerNetwork
from zamler.nlp.diacritizer.runtime import load_alphabet, load_word_list
from zamler.nlp.diacritizer.word_list import WordList
from zamler.settings import DiacritizeSettings
from zamler.text.diacritic_scheme import DiacriticScheme
from zamler.util.arrays import compute_offsets, compute_run_ids, compute_run_indices, concatenate_ranges
from zamler.util.hashing import find_values

MAX_CHARACTERS = 100_000_000
_CHARACTER_BUDGET = 6_000_000  # over all epochs; determines the default number of epochs
_EPOCH_RANGE = (2, 8)
# One passage of this many characters is held out in every `_VALIDATION_INTERVAL`.
_PASSAGE_LENGTH, _VALIDATION_INTERVAL = 3_000, 40
_EXAMPLE_LENGTH = 80  # in characters, approximately; short examples make wider and faster batches
_MAX_VALIDATION_PASSAGES = 30
_WORD_DROPOUT = 0.25  # the fraction of words that lose all features, so that the BiLSTM learns to predict alone
_FINE_TUNING_RATE_FACTOR = 0.5


def train_diacritizer(
    texts: list[str],
    scheme: DiacriticScheme,
    settings: DiacritizeSettings,
    initial_model: Model | None = None,
    word_list_texts: list[str] | None = None,
    store_word_list: bool = True,
) -> Model:
    """Train a model on the marked `texts`, starting from `initial_model` if it is given.

    If `store_word_list` is true, the model stores the words of `texts`, `word_list_texts` and `initial_model`.
    """
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise ZamlerError(f"the text has more than {MAX_CHARACTERS:,} characters; train on a part of it")
    if initial_model and load_alphabet(initial_model).scheme != scheme:
        raise ZamlerError("the model to start from restores other marks; train it with the same --language")
    alphabet = Alphabet(scheme)
    text = alphabet.encode("\n".join(_prepare_training_text(source, scheme) for source in texts))
    if not text.marks[text.is_ambiguous].any():
        raise ZamlerError("the text has no marks to learn from")
    torch.manual_seed(settings.seed)
    task = _DiacritizerTask(text, alphabet, settings, initial_model)
    epochs = int(np.clip(round(_CHARACTER_BUDGET / len(text.letter_ids)), *_EPOCH_RANGE))
    schedule = TrainingSchedule(
        settings.epochs or max(_EPOCH_RANGE[0], epochs // 2 if initial_model else epochs),
        min(settings.batch_letters, max(100, len(text.letter_ids) // 50)),
        settings.learning_rate * (_FINE_TUNING_RATE_FACTOR if initial_model else 1),
        settings.seed,
        batch_by_length=True,
        module_learning_rates={"memory": 3 * settings.learning_rate},
    )
    history = train_network(task, schedule, task.process_group)
    if initial_model:
        _interpolate_weights(task.network, initial_model, settings.keep)
    task.calibrate_output()
    word_lists = [WordList.from_texts([*texts, *(word_list_texts or ())] if store_word_list else (), alphabet)]
    word_lists += [load_word_list(initial_model.load_weights())] if initial_model and store_word_list else []
    word_list = WordList.from_lists(word_lists)
    return task.network.to_model(word_list, losses=history.losses, validation_accuracies=history.accuracies)


def _prepare_training_text(text: str, scheme: DiacriticScheme) -> str:
    """Convert `text` to the scheme's convention.

    If the input marks no vowel letter to drop, remove those letters from every second line, because older print has
    few.
    """
    lines = scheme.convert_text(text).split("\n")
    if scheme.dropped and scheme.dropped not in text:
        lines[1::2] = map(scheme.remove_dropped_letters, lines[1::2])
    return "\n".join(lines)


@torch.no_grad()
def _interpolate_weights(network: DiacritizerNetwork, initial_model: Model, fraction: float) -> None:
    """Move the weights of `network` by `fraction` towards those of `initial_model`, so that it suits both periods."""
    initial_weights = DiacritizerNetwork.from_model(initial_model).state_dict()
    for name, weight in network.state_dict().items():
        weight[: len(initial_weights[name])].lerp_(initial_weights[name].to(weight.device), fraction)


def _compute_example_offsets(text: EncodedText) -> np.ndarray:
    """Split each line into parts of about `_EXAMPLE_LENGTH` characters at word boundaries, and return their offsets."""
    lengths = np.diff(text.line_offsets)
    counts = np.maximum(1, np.rint(lengths / _EXAMPLE_LENGTH)).astype(int)
    line_ids = compute_run_ids(counts)
    offsets = text.line_offsets[line_ids] + compute_run_indices(counts) * lengths[line_ids] // counts[line_ids]
    word_ids = np.searchsorted(text.starts, offsets, "right") - 1
    offsets = np.where((word_ids >= 0) & (offsets < text.ends[word_ids]), text.starts[word_ids], offsets)
    return np.unique(np.append(offsets, len(text.letter_ids)))


def _select_feature_keys(keys: np.ndarray, labels: np.ndarray, max_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Select up to `max_count` of the recurring `keys` [letter, feature], and return them with their counts.

    A key is ranked by the total surprisal of its letters' `labels`, given only the adjacent letters.
    """
    _, context_ids, context_counts = np.unique(keys[:, 0], return_inverse=True, return_counts=True)
    _, outcome_ids, outcome_counts = np.unique(context_ids << 16 | labels, return_inverse=True, return_counts=True)
    surprisal = np.log((context_counts[context_ids] + 1) / outcome_counts[outcome_ids])
    sorted_keys = np.sort(keys, axis=1)
    # in a short word, several windows have the same key
    sorted_keys[:, 1:][sorted_keys[:, 1:] == sorted_keys[:, :-1]] = 0
    distinct, counts = np.unique(sorted_keys, return_counts=True)
    keep_mask = (counts > 1) & (distinct > 0)
    distinct, counts = distinct[keep_mask], counts[keep_mask]
    table = index_keys(distinct)
    columns = (find_values(table, column.copy()) + 1 for column in sorted_keys.T)
    gains = sum(np.bincount(rows, surprisal, len(distinct) + 1)[1:] for rows in columns)
    selected = np.argsort(-np.asarray(gains), kind="stable")[:max_count]
    return distinct[selected], counts[selected]


class _DiacritizerTask:
    """The training task. An example is a line or a part of one, and held-out examples have a token count of 0."""

    def __init__(
        self, text: EncodedText, alphabet: Alphabet, settings: DiacritizeSettings, initial_model: Model | None
    ) -> None:
        self._text, self._settings, self.process_group = text, settings, ProcessGroup.create_local()
        self._offsets = _compute_example_offsets(text)
        self._ambiguous_offsets = compute_offsets(text.is_ambiguous)
        passages = self._offsets[:-1] // _PASSAGE_LENGTH + 1
        is_validation = passages % max(_VALIDATION_INTERVAL, passages[-1] // _MAX_VALIDATION_PASSAGES) == 0
        self._validation_examples = np.flatnonzero(is_validation)
        self.token_counts = np.diff(self._offsets) * ~is_validation

        self._labels = alphabet.to_label_ids(text.marks[text.is_ambiguous])
        self._word_ids = compute_run_ids(text.sum_by_word(text.is_ambiguous))
        indices, no_label = compute_run_indices(text.sum_by_word(text.is_ambiguous)), len(alphabet.labels)
        self._previous_labels = [np.where(indices >= lag, np.roll(self._labels, lag), no_label) for lag in (1, 2)]
        keys = compute_feature_keys(text)
        is_training = ~is_validation[compute_run_ids(np.diff(self._ambiguous_offsets[self._offsets]))]
        top_keys, counts = _select_feature_keys(keys[is_training], self._labels[is_training], settings.rows)
        if initial_model:
            self.network = DiacritizerNetwork.from_model(initial_model, top_keys)
        else:
            self.network = DiacritizerNetwork(alphabet, top_keys, settings.layers, settings.width, settings.row_width)
        table = index_keys(self.network.keys)
        self._feature_rows, self._drop_probabilities = find_values(table, keys), np.zeros(len(self.network.keys) + 1)
        self._drop_probabilities[find_values(table, top_keys)] = 1 / counts
        self._drop_probabilities[: len(initial_model.load_weights()["memory.keys"]) if initial_model else 0] /= 2
        masks = layers.create_dropout_masks(2 * self.network.head.out_features, settings.dropout, settings.seed)
        self._masks = masks.to(self.process_group.device)

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        logits, letters = self._compute_logits(example_ids, epoch)
        return functional.cross_entropy(logits, to_long_tensor(self._labels[letters], logits.device), reduction="sum")

    def run_validation(self) -> tuple[int, int]:
        """Return the (correct, total) counts of held-out words, given the gold preceding labels."""
        logits, letters = self._compute_validation_logits()
        words = self._word_ids[letters]
        incorrect_words = words[logits.argmax(dim=1).cpu().numpy() != self._labels[letters]]
        return len(np.unique(words)) - len(np.unique(incorrect_words)), len(np.unique(words))

    def calibrate_output(self) -> None:
        """Scale the output layer so that its probabilities are calibrated on the held-out examples."""
        logits, letters = self._compute_validation_logits()
        layers.calibrate_temperature([self.network.output], logits, self._labels[letters], self.process_group)

    @torch.no_grad()
    def _compute_validation_logits(self) -> tuple[Tensor, np.ndarray]:
        batches = batch_by_length(np.diff(self._offsets)[self._validation_examples], 10_000)
        empty = torch.zeros(0, self.network.output.out_features, device=self.process_group.device), np.zeros(0, int)
        results = [self._compute_logits(self._validation_examples[batch]) for batch in batches]
        logits, letters = zip(empty, *results, strict=True)
        return torch.cat(logits), np.concatenate(letters)

    def _compute_logits(self, example_ids: np.ndarray, epoch: int | None = None) -> tuple[Tensor, np.ndarray]:
        """Return the logits of the examples' ambiguous letters, and their indices among all ambiguous letters.

        Dropout is applied if `epoch` is given.
        """
        lengths = self._offsets[example_ids + 1] - self._offsets[example_ids]
        device, seed = self.process_group.device, self._settings.seed
        positions = concatenate_ranges(self._offsets[example_ids], lengths)
        is_ambiguous = self._text.is_ambiguous[positions]
        letter_ids = to_long_tensor(self._text.letter_ids[positions], device)
        letters = self._ambiguous_offsets[positions[is_ambiguous]]
        rows, masks = self._feature_rows[letters], None
        keep_mask = rows >= 0
        if epoch is not None:
            keys = compute_token_keys(example_ids, lengths, epoch, seed)
            word_keys = compute_token_keys(self._word_ids[letters], np.ones(len(letters), int), epoch, seed)
            keep_mask &= (draw_uniform(word_keys) > _WORD_DROPOUT)[:, None]
            keep_mask &= draw_uniform(word_keys + 1)[:, None] > self._drop_probabilities[rows]
            keep_mask &= draw_uniform(keys[is_ambiguous, None] + np.arange(FEATURE_COUNT)) > self._settings.dropout
            masks = layers.select_dropout_masks(self._masks, keys, len(self.network.lstms))
        counts = np.zeros(len(positions), int)
        counts[is_ambiguous] = keep_mask.sum(axis=1)
        selected = to_long_tensor(np.flatnonzero(is_ambiguous), device)
        with autocast_fast_dtype(device):
            bags = to_bag_inputs(rows[keep_mask], counts, device)
            head_inputs = self.network(letter_ids, *bags, to_long_tensor(lengths, device), masks)
            previous_labels = (to_long_tensor(labels[letters], device) for labels in self._previous_labels)
            return self.network.compute_logits(head_inputs[selected], letter_ids[selected], *previous_labels), letters
