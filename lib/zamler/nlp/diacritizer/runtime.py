"""Application of a diacritiser, without torch."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from zamler.ml.bilstm_kernels import BLOCK_ROWS, compute_product_scale, copy_aligned, to_int16_pairs, to_panels
from zamler.ml.model_files import Model, cache_loader
from zamler.ml.windows import cut_windows
from zamler.nlp.diacritizer.alphabet import Alphabet, EncodedText
from zamler.nlp.diacritizer.decoding import LexiconWeights, OutputHead, allocate_beam_buffers
from zamler.nlp.diacritizer.features import compute_feature_keys, index_keys
from zamler.nlp.diacritizer.kernels import KernelBatch, KernelBuffers, KernelWeights, mark_windows
from zamler.nlp.diacritizer.word_list import STORED_KEYS, WordList, index_word_list
from zamler.text.diacritic_scheme import DiacriticScheme
from zamler.util.arrays import compute_offsets
from zamler.util.hashing import find_values
from zamler.util.simd import allocate_aligned

MODEL_TYPE = "diacritizer"
Decoding = Literal["free", "weighed", "held"]
LEXICON_WEIGHTS = {
    "free": LexiconWeights(0.0, 0.0, 0.0),
    "weighed": LexiconWeights(30.0, 8.0, 0.5),
    "held": LexiconWeights(1e30, 1e15, 0.0),
}
_WINDOWS_PER_GROUP = 16
_CHUNK_CHARACTERS = 1 << 18  # a chunk's arrays fit in the CPU cache


class RestoredText(NamedTuple):
    """An input `text`, with the predicted `marks` of each of its elements."""

    text: EncodedText
    marks: np.ndarray
    confidences: np.ndarray  # for each word


def load_alphabet(model: Model) -> Alphabet:
    """Return the alphabet of `model`. Raise `ZamlerError` if it is not a diacritiser."""
    model.require_type(MODEL_TYPE, expected="a diacritiser")
    return Alphabet(msgspec.convert(model.description["marking"], DiacriticScheme))


def load_word_list(weights: dict[str, np.ndarray]) -> WordList:
    return WordList(*(weights[key] for key in STORED_KEYS))


class Diacritizer:
    def __init__(self, model: Model, decoding: Decoding = "weighed", word_list_texts: Iterable[str] = ()) -> None:
        """The words of the marked `word_list_texts` extend the model's word list. Free `decoding` uses no list."""
        self.alphabet, arrays = load_alphabet(model), model.load_weights()
        self.lexicon_weights = LEXICON_WEIGHTS[decoding]
        self._feature_table = index_keys(arrays["memory.keys"])
        self._weights = _build_kernel_weights(arrays, model.description["layers"])
        self._head = _build_output_head(arrays, self.alphabet)
        word_list = WordList.from_texts(word_list_texts if decoding != "free" else (), self.alphabet)
        if decoding != "free":
            stored_list = load_word_list(arrays)
            word_list = WordList.from_lists([stored_list, word_list]) if len(word_list.counts) else stored_list
        self._word_index = index_word_list(word_list, self.alphabet)

    def diacritize(self, text: str) -> str:
        """Return `text` in NFC with its missing marks. Lines are processed independently."""
        return "".join(self.alphabet.decode(chunk.text, chunk.marks) for chunk in self.restore_chunks(text))

    def restore_chunks(self, text: str) -> Iterator[RestoredText]:
        """Yield the predictions for `text` in consecutive chunks of bounded size."""
        return (self.restore_marks(self.alphabet.encode(chunk)) for chunk in _split_chunks(text))

    def restore_marks(self, text: EncodedText) -> RestoredText:
        """Predict the marks of `text`. A word without an ambiguous letter has confidence 1."""
        marks, confidences = text.marks.copy(), np.ones(len(text.starts), np.float32)
        if text.is_ambiguous.any():
            windows = cut_windows(text.line_offsets)
            windows = windows[np.argsort((windows[:, 0] - windows[:, 1]).astype(np.int16), kind="stable")]
            rows = find_values(self._feature_table, compute_feature_keys(text))
            offsets = compute_offsets(text.is_ambiguous)
            batch = KernelBatch(text.letter_ids, marks, offsets, rows, text.starts, text.ends, confidences)
            buffers = self._allocate_buffers(int(np.diff(windows[:_WINDOWS_PER_GROUP, :2]).sum()) + BLOCK_ROWS)
            decoder = (self._head, self._word_index, self.lexicon_weights, allocate_beam_buffers(self._head))
            mark_windows(batch, windows, self._weights, buffers, decoder)
        return RestoredText(text, marks, confidences)

    def _allocate_buffers(self, capacity: int) -> KernelBuffers:
        """Allocate the kernel's buffers for a group of windows with at most `capacity` characters."""
        weights, width = self._weights, self._head.output.shape[1]
        first_rows = allocate_aligned((len(weights.letter_rows) + capacity, 9 * width))
        first_rows[: len(weights.letter_rows)] = weights.letter_rows
        return KernelBuffers(
            feature_sums=allocate_aligned((capacity, weights.feature_embeddings.shape[1])),
            ambiguous_states=allocate_aligned((capacity, width), np.int32),
            head_inputs=allocate_aligned((capacity, width)),
            first_rows=first_rows,
            upper_rows=allocate_aligned((capacity, 8 * width)),
            states=allocate_aligned((capacity, 2 * width), np.int16),
            hidden=allocate_aligned((_WINDOWS_PER_GROUP, width), np.int16),
            cells=allocate_aligned((_WINDOWS_PER_GROUP, width)),
            gates=allocate_aligned((_WINDOWS_PER_GROUP, 4 * width)),
        )


@cache_loader
def load_diacritizer(model: Model) -> Diacritizer:
    """Return the cached diacritiser of `model`, with the default decoding."""
    return Diacritizer(model)


def _split_chunks(text: str) -> Iterator[str]:
    """Split `text` at newlines into chunks of about `_CHUNK_CHARACTERS`. An extremely long line is split at a space."""
    start = 0
    while start < len(text):
        end = start + _CHUNK_CHARACTERS
        if end < len(text):
            line_end = text.rfind("\n", start, end) + 1 or text.find("\n", end, end + _CHUNK_CHARACTERS) + 1
            end = line_end or text.find(" ", end) + 1
        yield text[start : end or None]
        start = end or len(text)


def _build_kernel_weights(arrays: dict[str, np.ndarray], layer_count: int) -> KernelWeights:
    """Convert the stored torch weights in `arrays` to the kernel's layout."""

    def get_directions(name: str, layer: int) -> list[np.ndarray]:
        return [arrays[f"lstms.{layer}.{direction}.{name}_l0"] for direction in (0, 1)]

    def compute_bias(layer: int) -> np.ndarray:
        return np.concatenate(get_directions("bias_ih", layer)) + np.concatenate(get_directions("bias_hh", layer))

    letters, width = arrays["letters.weight"], arrays["output.weight"].shape[1]
    from_inputs, from_states = np.hsplit(arrays["head.weight"], [-2 * width])
    first_layer = np.concatenate([*get_directions("weight_ih", 0), from_inputs])
    from_letter, from_features = np.hsplit(first_layer, [letters.shape[1]])
    recurrent = [get_directions("weight_hh", layer) for layer in range(layer_count)]
    layer_inputs = [np.concatenate(get_directions("weight_ih", layer)) for layer in range(1, layer_count)]
    head_projection = _to_int16_panels(from_states)
    layer_panels = np.array(list(map(_to_int16_panels, layer_inputs)), np.int32)
    layer_biases = np.array(list(map(compute_bias, range(1, layer_count))), np.float32)
    return KernelWeights(
        feature_embeddings=arrays["memory.int8"],
        feature_scale=arrays["memory.scale"][0],
        letter_rows=copy_aligned(letters @ from_letter.T + np.concatenate([compute_bias(0), arrays["head.bias"]])),
        feature_projection=to_panels(from_features),
        recurrent=copy_aligned(np.array([list(map(_to_int16_panels, layer)) for layer in recurrent])),
        recurrent_scales=np.array([list(map(compute_product_scale, layer)) for layer in recurrent], np.float32),
        layer_inputs=copy_aligned(layer_panels.reshape(-1, 8 * len(head_projection), *head_projection.shape[1:])),
        layer_biases=copy_aligned(layer_biases.reshape(-1, 8 * width)),
        head_projection=head_projection,
        projection_scales=np.array(list(map(compute_product_scale, [*layer_inputs, from_states])), np.float32),
    )


def _to_int16_panels(matrix: np.ndarray) -> np.ndarray:
    return to_panels(to_int16_pairs(matrix))


def _build_output_head(arrays: dict[str, np.ndarray], alphabet: Alphabet) -> OutputHead:
    allowed_labels = np.column_stack([alphabet.is_allowed.sum(axis=1), np.argsort(~alphabet.is_allowed, kind="stable")])
    label_embeddings, output = copy_aligned(arrays["before.weight"]), copy_aligned(arrays["output.weight"])
    return OutputHead(label_embeddings, output, arrays["output.bias"], alphabet.labels, allowed_labels)
