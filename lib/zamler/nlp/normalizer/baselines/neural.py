"""A character-level encoder-decoder with Luong's global attention. It requires torch."""

import functools
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from zamler.formats.annotated.pairs import SpellingPairs
from zamler.ml.loop import train_network
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.config import NormalizerConfig

_BOUNDARY_ID, _UNKNOWN_ID, _FIRST_LETTER_ID = 0, 1, 2
_BIGRAM_ROWS = 2039
_DROPOUT = 0.1
_IGNORE_INDEX = -100
_SOUNDEX_CODES = str.maketrans("bfpvcgjkqsxzdtlmnr", "111122222222334556", "hw")
_MAX_EXTRA_LETTERS = 6
_WORDS_PER_BATCH = 128
_SCHEDULE = TrainingSchedule(epochs=1, batch_tokens=400, learning_rate=0.006, weight_decay=0.05, batch_by_length=True)


@dataclass(frozen=True)
class Architecture:
    """The vocabulary and hyperparameters that determine the shapes of the network's weights."""

    alphabet: str
    notes: tuple[str, ...]
    encoder: str
    attention: str
    layers: int
    width: int
    features: tuple[str, ...]

    def encode_letters(self, text: str) -> list[int]:
        """Return the id of each letter of `text`, or `_UNKNOWN_ID` for one that is not in the alphabet."""
        return [self.alphabet.find(letter) + _FIRST_LETTER_ID for letter in text]

    def decode_letters(self, ids: list[int]) -> str:
        """Return the text of `ids`, skipping those that are not letters."""
        return "".join(self.alphabet[symbol - _FIRST_LETTER_ID] for symbol in ids if symbol >= _FIRST_LETTER_ID)

    def encode_source(self, word: str, note: str) -> list[int]:
        """Return the encoder's input ids for `word`, with `note` and a Soundex code if `features` has them."""
        ids = [*self.encode_letters(word), _BOUNDARY_ID]
        if "sound" in self.features:
            ids += self.encode_letters(compute_soundex(word))
        if "note" in self.features:
            ids.insert(0, self.vocabulary_size - 1 - self.notes.index(note) if note in self.notes else _UNKNOWN_ID)
        return ids

    @property
    def vocabulary_size(self) -> int:
        return _FIRST_LETTER_ID + len(self.alphabet) + len(self.notes)


def compute_soundex(word: str) -> str:
    """Return the four-character Soundex code of the lower-case `word`."""
    codes = re.sub(r"(.)\1+", r"\1", word.translate(_SOUNDEX_CODES))
    return (word[:1] + re.sub(r"\D", "", codes if word[:1] in "hw" else codes[1:]) + "000")[:4]


class EncoderDecoderNetwork(nn.Module):
    """The torch module. Its attribute names are the keys of the stored weights."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, self.directions = architecture.width, 2 if architecture.encoder == "two-way" else 1
        dropout = _DROPOUT * (architecture.layers > 1)
        symbol_count = architecture.vocabulary_size
        self.old_letters, self.new_letters = nn.Embedding(symbol_count, width), nn.Embedding(symbol_count, width)
        self.bigrams = nn.Embedding(_BIGRAM_ROWS, width) if "bigrams" in architecture.features else None
        if self.bigrams:
            nn.init.zeros_(self.bigrams.weight)
        make_lstm = functools.partial(nn.LSTM, width, num_layers=architecture.layers, batch_first=True, dropout=dropout)
        self.encoder = make_lstm(width // self.directions, bidirectional=self.directions == 2)
        self.decoder = make_lstm(width)
        self.keys = nn.Linear(width, width, bias=False)
        has_mlp = architecture.attention == "mlp"
        self.mlp = nn.ModuleList([nn.Linear(width, width), nn.Linear(width, 1)]) if has_mlp else None
        self.output = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, symbol_count))

    def encode_sources(self, sources: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Return the encoder's states for the ids `sources` [word, letter], and the decoder's initial state."""
        embedded = self.old_letters(sources)
        if self.bigrams:
            embedded = embedded + self.bigrams((sources * 101 + sources.roll(-1, 1)) % _BIGRAM_ROWS)
        states, final_states = self.encoder(embedded)
        by_layer = (state.unflatten(0, (-1, self.directions)) for state in final_states)
        return states, tuple(state.transpose(1, 2).flatten(2) for state in by_layer)

    def compute_logits(self, queries: Tensor, states: Tensor) -> Tensor:
        """Return next-letter logits for the decoder's `queries` [word, query, width] and the encoder's `states`."""
        keys = self.keys(states)
        if self.mlp:
            attention_scores = self.mlp[1](torch.tanh(self.mlp[0](queries)[:, :, None] + keys[:, None]))[..., 0]
        else:
            attention_scores = queries @ keys.mT
        return self.output(torch.cat([attention_scores.softmax(-1) @ states, queries], -1))


@dataclass(frozen=True)
class EncoderDecoder:
    """The `neural` method. It holds its weights as arrays, and builds the network on first use."""

    architecture: Architecture
    weights: dict[str, np.ndarray]
    beam_size: int
    note: str = ""  # applies to every input word

    @classmethod
    def from_pairs(cls, pairs: SpellingPairs, config: NormalizerConfig) -> "EncoderDecoder":
        """Train a network on the distinct (word, form, note) rows of `pairs`."""
        words, forms = pairs.words.to_pylist(), pairs.forms.to_pylist()
        notes = pairs.notes.to_pylist() if pairs.notes and "note" in config.features else [""] * len(words)
        alphabet = "".join(sorted(set("".join([*words, *forms, "0123456"]))))
        hyperparameters = (config.encoder, config.attention, config.layers, config.width, config.features)
        architecture = Architecture(alphabet, tuple(sorted(set(notes))), *hyperparameters)
        torch.manual_seed(0)
        task = _SpellingTask(architecture, list(dict.fromkeys(zip(words, forms, notes, strict=True))))
        train_network(task, replace(_SCHEDULE, epochs=config.epochs), ProcessGroup())

        weights = {name: weight.numpy() for name, weight in task.network.state_dict().items()}
        return cls(architecture, weights, config.candidate_count)

    def propose_candidates(self, words: pa.Array) -> Candidates:
        sources = [self.architecture.encode_source(word, self.note) for word in words.to_pylist()]
        lengths = np.array([len(source) for source in sources])
        results: list[list[tuple[str, float]]] = [[] for _ in sources]
        for length in np.unique(lengths):  # a batch of equal lengths needs no padding
            indices = np.flatnonzero(lengths == length)
            for batch in np.array_split(indices, len(indices) // _WORDS_PER_BATCH + 1):
                batch_results = self._run_beam_search(torch.tensor([sources[index] for index in batch]))
                for index, spellings in zip(batch, batch_results, strict=True):
                    results[index] = spellings
        return Candidates.from_lists(results)

    @torch.no_grad()
    def _run_beam_search(self, sources: Tensor) -> list[list[tuple[str, float]]]:
        """Return the (form, log probability) pairs of each row of `sources`, best first."""
        network = self._network
        word_count = len(sources)
        beam_size = self.beam_size
        symbol_count = _FIRST_LETTER_ID + len(self.architecture.alphabet)  # excludes the notes
        states, decoder_state = network.encode_sources(sources)
        decoder_state = tuple(item.repeat_interleave(beam_size, 1) for item in decoder_state)
        scores = torch.full((word_count, beam_size), -torch.inf)
        sequences = torch.full((word_count * beam_size, 1), _BOUNDARY_ID)
        scores[:, 0] = 0
        for step in range(sources.shape[1] + _MAX_EXTRA_LETTERS):
            has_ended = (sequences[:, -1] == _BOUNDARY_ID).view(word_count, beam_size) & (step > 0)
            if has_ended.all():
                break
            queries, decoder_state = network.decoder(network.new_letters(sequences[:, -1:]), decoder_state)
            logits = network.compute_logits(queries.view(word_count, beam_size, -1), states)
            log_probabilities = logits.log_softmax(-1)[..., :symbol_count]
            log_probabilities[..., _UNKNOWN_ID] = log_probabilities[has_ended] = -torch.inf
            log_probabilities[..., _BOUNDARY_ID][has_ended] = 0
            scores, top_indices = (scores[..., None] + log_probabilities).flatten(1).topk(beam_size)
            parents = top_indices // symbol_count + beam_size * torch.arange(word_count)[:, None]
            sequences = torch.cat([sequences[parents.flatten()], top_indices.view(-1, 1) % symbol_count], 1)
            decoder_state = tuple(item[:, parents.flatten()] for item in decoder_state)
        beams = zip(sequences.view(word_count, beam_size, -1).tolist(), scores.tolist(), strict=True)
        decode = self.architecture.decode_letters
        return [[(decode(ids), score) for ids, score in zip(*beam, strict=True) if score > -np.inf] for beam in beams]

    @functools.cached_property
    def _network(self) -> EncoderDecoderNetwork:
        network = EncoderDecoderNetwork(self.architecture)
        network.load_state_dict({name: torch.tensor(weight) for name, weight in self.weights.items()})
        return network.eval()


class _SpellingTask:
    """The training task for `examples` of (word, form, note). It has no validation set."""

    def __init__(self, architecture: Architecture, examples: list[tuple[str, str, str]]) -> None:
        self.network = EncoderDecoderNetwork(architecture)
        self._sources = [torch.tensor(architecture.encode_source(word, note)) for word, _, note in examples]
        targets = (architecture.encode_letters(form) for _, form, _ in examples)
        self._targets = [torch.tensor([_BOUNDARY_ID, *ids, _BOUNDARY_ID]) for ids in targets]
        self.token_counts = np.array([len(source) for source in self._sources])

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        """Sum the loss over groups of equally long words, so that sources are unpadded as in the beam search."""
        sizes = self.token_counts[example_ids]
        return torch.stack([self._compute_group_loss(example_ids[sizes == size]) for size in np.unique(sizes)]).sum()

    def _compute_group_loss(self, example_ids: np.ndarray) -> Tensor:
        sources = torch.stack([self._sources[index] for index in example_ids])
        targets = nn.utils.rnn.pad_sequence([self._targets[index] for index in example_ids], True, _IGNORE_INDEX)
        states, state = self.network.encode_sources(sources)
        queries, _ = self.network.decoder(self.network.new_letters(targets[:, :-1].clamp(min=_BOUNDARY_ID)), state)
        logits = self.network.compute_logits(queries, states)
        return functional.cross_entropy(logits.mT, targets[:, 1:], reduction="sum")

    def run_validation(self) -> tuple[int, int]:
        return 0, 0
