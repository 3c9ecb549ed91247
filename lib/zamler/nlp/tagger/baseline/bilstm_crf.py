"""The BiLSTM-CRF of Kulick, Ryant, Santorini and Wallenberg: the baseline that `--paper` trains."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.layers import run_bilstm, to_long_tensor
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.precision import autocast_fast_dtype
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.ml.windows import batch_by_length, cut_windows
from zamler.nlp.embeddings.vectors import SubwordVectors, WordVectors
from zamler.nlp.tagger.base import BaseTagger
from zamler.nlp.tagger.baseline.crf import Crf
from zamler.nlp.tagger.constants import BILSTM_CRF_TYPE
from zamler.nlp.tagger.examples import Examples, list_words
from zamler.nlp.tagger.training import build_gold_examples, collect_tags_and_words
from zamler.settings import PaperSettings
from zamler.util import arrays
from zamler.util.arrays import compute_offsets, concatenate_ranges, flatten_lists, to_numpy

_WORD_WIDTH, _CHARACTER_WIDTH, _FILTER_COUNT, _STATE_WIDTH, _LAYER_COUNT = 300, 16, 128, 200, 2
# The paper does not specify these values.
_KERNEL_SIZE, _MAX_WORD_LENGTH, _WORD_DROPOUT = 3, 30, 0.05
_TOKENS_PER_BATCH = 6_000
_SUBWORD_KEYS = ("subwords.used", "subwords.vectors")


class BiLstmCrf(nn.Module):
    """Word vectors and a character CNN, followed by BiLSTMs and a CRF.

    A word's vector is its pretrained vector plus a learned offset (`changes`), so words outside `vocabulary` keep their
    pretrained vector. The attribute names of submodules are the keys of stored weights.
    """

    def __init__(self, tag_count: int, vocabulary: list[str], vectors: WordVectors | None, dropout: float = 0) -> None:
        super().__init__()
        self.vocabulary, self.vectors, self.dropout = pa.array(vocabulary), vectors, nn.Dropout(dropout)
        self._alphabet = pa.array(sorted({letter for word in vocabulary for letter in word}))
        width = vectors.matrix.shape[1] if vectors else _WORD_WIDTH
        self.changes = nn.Embedding(1 + len(vocabulary), width, padding_idx=0)
        self.changes.weight.data *= 0 if vectors else 0.1
        self.letters = nn.Embedding(2 + len(self._alphabet), _CHARACTER_WIDTH, padding_idx=0)
        self.filters = nn.Conv1d(_CHARACTER_WIDTH, _FILTER_COUNT, _KERNEL_SIZE, padding=1)
        input_widths = [width + _FILTER_COUNT] * 2 + [2 * _STATE_WIDTH] * 2 * (_LAYER_COUNT - 1)
        self.lstms = nn.ModuleList(nn.LSTM(size, _STATE_WIDTH) for size in input_widths)
        self.output, self.crf = nn.Linear(2 * _STATE_WIDTH, tag_count), Crf(tag_count)

    def get_pretrained_vectors(self, word_types: pa.Array) -> Tensor:
        """Return the pretrained vector of each of `word_types`, or zeros if the network has none."""
        vectors = self.vectors
        return torch.tensor(vectors.look_up_vectors(word_types)) if vectors else torch.zeros(len(word_types), 1)

    def forward(self, word_types: pa.Array, pretrained: Tensor, type_ids: np.ndarray, lengths: np.ndarray) -> Tensor:
        """Return the emission scores, [token, tag].

        Each token's `type_ids` entry indexes `word_types` and `pretrained`.
        """
        device = self.output.weight.device
        batch_types, batch_type_ids = np.unique(type_ids, return_inverse=True)
        words = word_types.take(batch_types)
        rows = to_long_tensor(to_numpy(pc.index_in(words, self.vocabulary).fill_null(-1))[batch_type_ids] + 1, device)
        if self.training:
            rows *= torch.rand(len(rows), device=device) >= _WORD_DROPOUT
        character_features = self._encode_characters(words)[to_long_tensor(batch_type_ids, device)]
        states = torch.cat([pretrained[type_ids].to(device) + self.changes(rows), character_features], dim=1)
        with autocast_fast_dtype(device) as dtype:
            for index in range(0, len(self.lstms), 2):
                inputs = self.dropout(states).to(dtype)
                states = run_bilstm(self.lstms[index : index + 2], inputs, to_long_tensor(lengths, device))
            return self.output(self.dropout(states)).float()

    def _encode_characters(self, words: pa.Array) -> Tensor:
        """Return the max-pooled output of the character CNN, [word, filter]."""
        letters, offsets = flatten_lists(pa.array([list(word[:_MAX_WORD_LENGTH] or " ") for word in words.to_pylist()]))
        counts = np.diff(offsets)
        ids = np.zeros((len(words), counts.max()), int)
        letter_ids = to_numpy(pc.index_in(letters, self._alphabet).fill_null(-1)) + 2  # 0 is padding, 1 is unknown
        ids[arrays.compute_run_ids(counts), arrays.compute_run_indices(counts)] = letter_ids
        padded = to_long_tensor(ids, self.output.weight.device)
        return (functional.relu(self.filters(self.letters(padded).transpose(1, 2))) * (padded > 0)[:, None]).amax(dim=2)


class BiLstmCrfTagger(BaseTagger):
    """Inference with a stored `BiLstmCrf`. A tag's confidence is its marginal probability."""

    def __init__(self, model: Model, device: torch.device) -> None:
        description, weights, vectors = model.description, model.load_weights(), None
        if "vectors" in weights:
            sizes = description["subwords"]
            subwords = SubwordVectors(*sizes, *(weights[name] for name in _SUBWORD_KEYS)) if sizes else None
            vectors = WordVectors(pa.array(description["vector_words"]), weights["vectors"], subwords)
        self.tags = description["tags"]
        self._network = BiLstmCrf(len(self.tags), description["known"], vectors)
        self._network.load_state_dict({name: torch.tensor(weights[name]) for name in self._network.state_dict()})
        self._network.to(device).eval()

    @torch.no_grad()
    def tag_words(
        self, words: pa.Array, sentence_offsets: np.ndarray, book_ids: np.ndarray | None = None
    ) -> tuple[pa.DictionaryArray, np.ndarray]:
        tag_ids, confidences = np.zeros(len(words), np.int16), np.zeros(len(words), np.float32)
        windows = cut_windows(sentence_offsets)
        for batch in batch_by_length(windows[:, 1] - windows[:, 0], _TOKENS_PER_BATCH):
            start, end, keep_from, keep_to = windows[batch].T
            encoded = pc.dictionary_encode(words.take(concatenate_ranges(start, end - start)).fill_null(""))
            pretrained = self._network.get_pretrained_vectors(encoded.dictionary)
            scores = self._network(encoded.dictionary, pretrained, to_numpy(encoded.indices), end - start)
            best_tags = self._network.crf.decode_viterbi(scores, end - start)
            probabilities = self._network.crf.compute_marginals(scores, end - start).gather(1, best_tags[:, None])[:, 0]
            kept_counts = keep_to - keep_from
            sources = concatenate_ranges(compute_offsets(end - start)[:-1] + keep_from - start, kept_counts)
            tokens = concatenate_ranges(keep_from, kept_counts)
            tag_ids[tokens] = best_tags.cpu().numpy()[sources]
            confidences[tokens] = probabilities.cpu().numpy()[sources]
        return self._to_tag_array(tag_ids), confidences.clip(0, 1)


def train_bilstm_crf(
    training: list[GoldSentence],
    validation: list[GoldSentence],
    vectors: WordVectors | None,
    settings: PaperSettings,
    process_group: ProcessGroup,
    checkpoint_path: str | None = None,
    provenance: dict[str, Any] | None = None,
) -> Model:
    """Train the baseline with plain Adam and early stopping on `validation`. `provenance` is stored in the model."""
    torch.manual_seed(settings.seed)
    (tags, words), vocabulary = collect_tags_and_words(training), sorted(set(list_words(training)))
    network = BiLstmCrf(len(tags), vocabulary, vectors, settings.dropout)
    task = _BiLstmCrfTask(network, build_gold_examples(training, validation, tags), process_group)
    schedule = TrainingSchedule.from_settings(
        settings, early_stopping_epochs=settings.patience, weight_decay=0, has_constant_rate=True, batch_by_length=True
    )
    history = train_network(task, schedule, process_group, checkpoint_path)

    weights = {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}
    description = {"tags": tags, "words": words, "known": vocabulary, "validation_accuracies": history.accuracies}
    if vectors:
        weights["vectors"], subwords = vectors.matrix.astype(np.float16), vectors.subwords
        description["vector_words"] = vectors.words.to_pylist()
        description["subwords"] = subwords and [subwords.shortest, subwords.longest, subwords.buckets]
        if subwords:
            weights |= {"subwords.used": subwords.used, "subwords.vectors": subwords.vectors.astype(np.float16)}
    return Model.build(BILSTM_CRF_TYPE, weights, made_from=provenance, losses=history.losses, **description)


class _BiLstmCrfTask:
    """The `TrainingTask` of the baseline. An example is one gold sentence, without augmentation."""

    def __init__(self, network: BiLstmCrf, examples: Examples, process_group: ProcessGroup) -> None:
        encoded = pc.dictionary_encode(examples.words)
        self.network, self._word_types, self._type_ids = network, encoded.dictionary, to_numpy(encoded.indices)
        self._pretrained, self._tags = network.get_pretrained_vectors(self._word_types), examples.tags
        self._offsets = arrays.compute_run_offsets(examples.is_sentence_start)
        self._lengths = np.diff(self._offsets)
        is_validation = np.repeat(examples.is_validation, examples.lengths)[examples.is_sentence_start]
        is_local = process_group.select_shard(len(is_validation))
        self.token_counts = self._lengths * (is_local & ~is_validation)
        self._validation_ids = np.flatnonzero(is_local & is_validation)

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        return self.network.crf.compute_loss(*self._compute_scores_and_gold(example_ids), self._lengths[example_ids])

    def run_validation(self) -> tuple[int, int]:
        correct_count, lengths = 0, self._lengths[self._validation_ids]
        for batch in batch_by_length(lengths, _TOKENS_PER_BATCH // 4):
            scores, gold = self._compute_scores_and_gold(self._validation_ids[batch])
            correct_count += int((self.network.crf.decode_viterbi(scores, lengths[batch]) == gold).sum())
        return correct_count, int(lengths.sum())

    def _compute_scores_and_gold(self, example_ids: np.ndarray) -> tuple[Tensor, Tensor]:
        tokens = concatenate_ranges(self._offsets[example_ids], self._lengths[example_ids])
        scores = self.network(self._word_types, self._pretrained, self._type_ids[tokens], self._lengths[example_ids])
        return scores, to_long_tensor(self._tags[tokens], scores.device)
