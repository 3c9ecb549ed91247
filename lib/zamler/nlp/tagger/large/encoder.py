"""A pretrained transformer that encodes words, with its vocabulary pruned to the subwords of a corpus."""

import copy
import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers
import torch
import transformers
from torch import Tensor, nn

from zamler.errors import ZamlerError
from zamler.ml.layers import to_long_tensor
from zamler.ml.precision import select_fast_dtype
from zamler.ml.windows import batch_by_length
from zamler.text.characters import HYPHENS, LIGATURES
from zamler.text.cleaning import clean_text
from zamler.text.folding import strip_points
from zamler.util import arrays

_MAX_SUBWORDS_PER_WORD = 6  # so that a passage fits in the encoder's 512 positions
_RESERVED_ID_COUNT = 8  # the first IDs (padding and other special tokens) are never renumbered
_PLAIN_SPELLING = str.maketrans(LIGATURES | dict.fromkeys(HYPHENS, "-"))
_SUBWORDS_PER_BATCH = {"cpu": 1_600, "cuda": 100_000}


class WordSubwords(NamedTuple):
    """The subwords of each word of a text: word i has `ids[starts[i] : starts[i] + counts[i]]`."""

    ids: np.ndarray
    starts: np.ndarray
    counts: np.ndarray


class EncoderBatch(NamedTuple):
    """Padded passages: `ids` and `attention_mask` are [passage, position].

    The other fields have one entry per subword: its index in the flattened `ids`, and its word's index in the batch.
    """

    ids: np.ndarray
    attention_mask: np.ndarray
    subword_positions: np.ndarray
    word_indices: np.ndarray


class Encoder(nn.Module):
    def __init__(
        self, transformer: Any, tokenizer_json: str, vocabulary_ids: np.ndarray, special_rows: dict[str, int]
    ) -> None:
        """`vocabulary_ids` has the tokeniser ID of each embedding row, and `special_rows` the special tokens' rows."""
        super().__init__()
        self.transformer, self.vocabulary_ids, self.special_rows = transformer, vocabulary_ids, special_rows
        self.width: int = transformer.config.hidden_size
        self._tokenizer_json, self._tokenizer = tokenizer_json, tokenizers.Tokenizer.from_str(tokenizer_json)
        self._row_by_id = np.full(self._tokenizer.get_vocab_size(), special_rows["unk"])
        self._row_by_id[vocabulary_ids] = np.arange(len(vocabulary_ids))

    @classmethod
    def from_base(cls, base_model: str, words: pa.Array, max_layers: int | None) -> "Encoder":
        """Load the masked language model `base_model`, a Hugging Face hub name or a directory.

        Keep only the subwords of `words`, and the first `max_layers` layers.
        """
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(base_model)
            config = transformers.AutoConfig.from_pretrained(base_model)
            config.num_hidden_layers = min(max_layers or config.num_hidden_layers, config.num_hidden_layers)
            transformer = transformers.AutoModelForMaskedLM.from_pretrained(base_model, config=config)
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise ZamlerError(f"cannot load the encoder {base_model} (pretrain.base): {reason}") from error
        backend = tokenizer.backend_tokenizer
        special_ids = {name: getattr(tokenizer, f"{name}_token_id") for name in ("cls", "sep", "pad", "unk", "mask")}
        used_ids = _split_into_subwords(backend, pc.unique(words))[0]
        vocabulary_ids = np.unique(np.concatenate([used_ids, np.arange(_RESERVED_ID_COUNT), [*special_ids.values()]]))
        input_table, output_layer = transformer.get_input_embeddings(), transformer.get_output_embeddings()
        with torch.no_grad():
            for weight in {input_table.weight, *output_layer.parameters()}:  # a set, as the weights may be tied
                weight[: len(vocabulary_ids)] = weight[vocabulary_ids]
        transformer.resize_token_embeddings(len(vocabulary_ids))
        special_rows = {name: int(np.searchsorted(vocabulary_ids, token_id)) for name, token_id in special_ids.items()}
        return cls(transformer, backend.to_str(), vocabulary_ids, special_rows)

    @classmethod
    def from_stored(cls, weights: dict[str, np.ndarray], description: dict[str, Any]) -> "Encoder":
        """Rebuild an encoder from the result of `to_stored`."""
        config = transformers.AutoConfig.for_model(**description["config"])
        transformer = transformers.AutoModelForMaskedLM.from_config(config)
        # A tied weight is stored under one of its names, and which one depends on the version of transformers.
        aliases = transformer.named_parameters(remove_duplicate=False)
        stored_weights = {weight: weights[name] for name, weight in aliases if name in weights}
        for weight in transformer.parameters():
            weight.data = torch.tensor(stored_weights[weight], dtype=torch.float32)
        return cls(transformer, weights["tokenizer"].tobytes().decode(), weights["kept"], description["special"])

    def to_stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the float16 weights and the description to store in a model file."""
        weights = {name: weight.detach().half().cpu().numpy() for name, weight in self.transformer.named_parameters()}
        weights |= {"kept": self.vocabulary_ids, "tokenizer": np.frombuffer(self._tokenizer_json.encode(), np.uint8)}
        config = json.loads(self.transformer.config.to_json_string())
        return weights, {"config": {key: config[key] for key in config if key[0] != "_"}, "special": self.special_rows}

    def copy_for_inference(self, device: torch.device) -> "Encoder":
        """Return a copy in evaluation mode on `device`, in the fastest dtype that the device supports."""
        encoder, dtype = copy.copy(self), torch.float16 if device.type == "cuda" else select_fast_dtype(device)
        encoder._modules = {"transformer": copy.deepcopy(self.transformer).to(device, dtype)}
        return encoder.eval()

    def tokenize_words(self, words: pa.Array) -> WordSubwords:
        """Split `words` into subwords, given as rows of the pruned embedding table."""
        encoded = pc.dictionary_encode(words)
        ids, offsets = _split_into_subwords(self._tokenizer, encoded.dictionary)
        type_ids = arrays.to_numpy(encoded.indices)
        return WordSubwords(self._row_by_id[ids], offsets[type_ids], np.diff(offsets)[type_ids])

    def build_batch(self, subwords: WordSubwords, word_indices: np.ndarray, lengths: np.ndarray) -> EncoderBatch:
        """Lay out the words at `word_indices` as padded passages that have `lengths` words."""
        subword_counts = subwords.counts[word_indices]
        passage_sizes = np.diff(arrays.compute_offsets(subword_counts)[arrays.compute_offsets(lengths)])
        ids = np.full((len(lengths), passage_sizes.max() + 2), self.special_rows["pad"])
        positions = arrays.concatenate_ranges(np.arange(len(lengths)) * ids.shape[1] + 1, passage_sizes)
        ids.ravel()[positions] = subwords.ids[arrays.concatenate_ranges(subwords.starts[word_indices], subword_counts)]
        ids[:, 0] = self.special_rows["cls"]
        ids[np.arange(len(lengths)), passage_sizes + 1] = self.special_rows["sep"]
        attention_mask = np.arange(ids.shape[1]) < passage_sizes[:, None] + 2
        return EncoderBatch(ids, attention_mask, positions, arrays.compute_run_ids(subword_counts))

    def forward(self, batch: EncoderBatch) -> Tensor:
        """Return each word's state, [word, width], which is the mean of its subwords' states."""
        device = self.transformer.device
        ids, attention_mask = to_long_tensor(batch.ids, device), to_long_tensor(batch.attention_mask, device)
        states = self.transformer.base_model(ids, attention_mask)[0].flatten(0, 1).float()
        starts = to_long_tensor(arrays.compute_offsets(np.bincount(batch.word_indices))[:-1], device)
        return nn.functional.embedding_bag(to_long_tensor(batch.subword_positions, device), states, starts)

    @torch.no_grad()
    def encode_words(self, words: pa.Array, passage_offsets: np.ndarray) -> Tensor:
        """Return the float16 states, [word, width], of `words` in the passages that `passage_offsets` delimits."""
        subwords, lengths, device = self.tokenize_words(words), np.diff(passage_offsets), self.transformer.device
        states = torch.empty(len(words), self.width, dtype=torch.float16, device=device)
        passage_sizes = np.diff(arrays.compute_offsets(subwords.counts)[passage_offsets])
        for passages in batch_by_length(passage_sizes, _SUBWORDS_PER_BATCH[device.type]):
            word_indices = arrays.concatenate_ranges(passage_offsets[passages], lengths[passages])
            batch = self.build_batch(subwords, word_indices, lengths[passages])
            states[to_long_tensor(word_indices, device)] = self(batch).half()
        return states


def _split_into_subwords(tokenizer: tokenizers.Tokenizer, word_types: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated tokeniser IDs of `word_types`, and their offsets.

    Ligatures and points are removed, as the encoder was pretrained on web text that has few of them. A word with more
    than `_MAX_SUBWORDS_PER_WORD` subwords loses those in the middle.
    """
    unpointed = (strip_points(clean_text(word)) for word in word_types.to_pylist())
    plain_words = [word.translate(_PLAIN_SPELLING).strip() or "." for word in unpointed]
    encodings = tokenizer.encode_batch(plain_words, add_special_tokens=False)
    ids, offsets = arrays.flatten_lists(pa.array([encoding.ids or [0] for encoding in encodings], pa.list_(pa.int64())))
    counts = np.diff(offsets)
    positions, limit = arrays.compute_run_indices(counts), _MAX_SUBWORDS_PER_WORD // 2
    is_kept = (positions < limit) | (np.repeat(counts, counts) - positions <= limit)
    return arrays.to_numpy(ids)[is_kept], arrays.compute_offsets(np.minimum(counts, _MAX_SUBWORDS_PER_WORD))
