"""Inference with the small tagger in numba. It predicts the same tags as the torch network, without torch."""

import numpy as np
import pyarrow as pa

from zamler.ml.bilstm_kernels import BLOCK_ROWS, compute_product_scale, copy_aligned, to_int16_pairs, to_panels
from zamler.ml.model_files import Model
from zamler.ml.windows import cut_windows
from zamler.nlp.tagger.base import BaseTagger
from zamler.nlp.tagger.constants import STATE_WIDTH, WORD_WIDTH, get_state_weights
from zamler.nlp.tagger.features import compute_ngram_rows
from zamler.nlp.tagger.kernels import GATE_WIDTH, KernelWeights, ScratchBuffers, fill_word_table, tag_windows
from zamler.util.arrays import dictionary_encode, to_numpy
from zamler.util.simd import allocate_aligned, pad_width

_WINDOWS_PER_GROUP = 32  # windows that go through the LSTMs together
_MAX_CACHED_TYPES = 65_536  # limits the word table, which is precomputed once per call
_PADDING_SCORE = -1e30  # the score of the columns that pad the tags to the SIMD width


class SmallTagger(BaseTagger):
    def __init__(self, model: Model) -> None:
        self.tags = model.description["tags"]
        self._weights = _arrange_weights(model.load_weights(), pad_width(len(self.tags)))

    def tag_words(
        self, words: pa.Array, sentence_offsets: np.ndarray, book_ids: np.ndarray | None = None
    ) -> tuple[pa.DictionaryArray, np.ndarray]:
        tag_ids, confidences = np.zeros(len(words), np.int16), np.zeros(len(words), np.float32)
        if len(words):
            words = words.fill_null("") if words.null_count else words
            self._run_kernels(dictionary_encode(words), cut_windows(sentence_offsets), tag_ids, confidences)
        return self._to_tag_array(tag_ids), confidences

    def _run_kernels(
        self, words: pa.DictionaryArray, windows: np.ndarray, tag_ids: np.ndarray, confidences: np.ndarray
    ) -> None:
        """Tag the `windows` of `words`, and write the results to `tag_ids` and `confidences`."""
        type_ids = np.require(to_numpy(words.indices), np.int32, "W")
        ngrams, ngram_offsets = compute_ngram_rows(words.dictionary, len(self._weights.ngrams))
        lengths = (windows[:, 1] - windows[:, 0]).astype(np.int16)
        windows = windows[np.argsort(-lengths, kind="stable")]

        frequencies = np.bincount(type_ids, minlength=len(words.dictionary))
        repeated = np.flatnonzero(frequencies > 1)
        cached_types = repeated[np.argsort(-frequencies[repeated])[:_MAX_CACHED_TYPES]]
        row_by_type = np.full(len(frequencies), -1, np.int32)
        row_by_type[cached_types] = np.arange(len(cached_types))

        capacity = min(_WINDOWS_PER_GROUP, len(windows)) * int(lengths.max()) + BLOCK_ROWS
        row_width = self._weights.row_bias.shape[1]
        table = allocate_aligned((len(cached_types) + capacity, row_width))
        scratch = ScratchBuffers(
            words=allocate_aligned((2, 2 * _WINDOWS_PER_GROUP, WORD_WIDTH)),
            hidden=allocate_aligned((_WINDOWS_PER_GROUP, STATE_WIDTH), np.int16),
            cells=allocate_aligned((_WINDOWS_PER_GROUP, STATE_WIDTH)),
            gates=allocate_aligned((_WINDOWS_PER_GROUP, GATE_WIDTH)),
            states=allocate_aligned((capacity, 2 * STATE_WIDTH), np.int16),
            scores=allocate_aligned((_WINDOWS_PER_GROUP, row_width - 2 * GATE_WIDTH)),
        )
        kernel_arguments = (ngrams, ngram_offsets, self._weights, scratch)
        fill_word_table(table, cached_types, *kernel_arguments)
        tag_windows(type_ids, windows, row_by_type, table, len(cached_types), *kernel_arguments, tag_ids, confidences)


def _arrange_weights(weights: dict[str, np.ndarray], tag_width: int) -> KernelWeights:
    """Convert a model's stored `weights` to the kernels' layout, with the tags padded to `tag_width`."""
    padding = (0, tag_width - len(weights["output.bias"]))
    output = np.pad(weights["output.weight"][:, :WORD_WIDTH], (padding, (0, 0)))
    output_bias = np.pad(weights["output.bias"], padding, constant_values=_PADDING_SCORE)
    lstms = ("onward", "backward")
    gate_inputs = [weights[f"{lstm}.weight_ih_l0"] for lstm in lstms]
    gate_biases = [weights[f"{lstm}.bias_ih_l0"] + weights[f"{lstm}.bias_hh_l0"] for lstm in lstms]
    *recurrent, score_weights = map(to_int16_pairs, get_state_weights(weights))
    return KernelWeights(
        ngrams=weights["ngrams.int8"],
        ngram_scales=weights["ngrams.scale"][:, None].copy(),
        project=to_panels(weights["project.weight"]),
        project_bias=copy_aligned(weights["project.bias"][None]),
        norm=copy_aligned(np.stack([weights["norm.weight"], weights["norm.bias"]])),
        word_to_row=to_panels(np.concatenate([*gate_inputs, output])),
        row_bias=copy_aligned(np.concatenate([*gate_biases, output_bias])[None]),
        recurrent=copy_aligned(np.stack(list(map(to_panels, recurrent)))),
        states_to_scores=to_panels(np.pad(score_weights, (padding, (0, 0)))),
        product_scales=np.array(list(map(compute_product_scale, get_state_weights(weights))), np.float32),
    )
