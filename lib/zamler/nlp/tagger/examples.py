"""The training data of all taggers: sentences with a probability distribution over each token's tags."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np
import pyarrow as pa

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.keyed_random import compute_example_keys
from zamler.ml.windows import WINDOW_SIZE
from zamler.text.language import Augmentation
from zamler.util import arrays
from zamler.util.arrays import compute_run_offsets, concatenate_ranges, find_run_starts, to_numpy, unpack_runs

TOP_TAG_COUNT = 4
# A token's most probable tags. The tag ID -1 stands for a gold tag that the model does not have.
LABEL_DTYPE = np.dtype([("tags", "<i2", TOP_TAG_COUNT), ("probabilities", "<f2", TOP_TAG_COUNT)])

_SENTENCE_TERMINATORS = frozenset((".", "?", "!", "..."))
_MAX_MERGED_TOKENS = 60  # limits an example that consists of several gold sentences


@dataclass(frozen=True)
class Examples:
    """Training examples in columnar form. `offsets` delimits them in the three per-token arrays that precede it.

    A treebank's sentences may be clauses, whose boundaries are not available in real text. An example therefore
    continues up to a sentence terminator, and `is_sentence_start` marks the gold boundaries within it.
    """

    words: pa.Array
    labels: np.ndarray
    is_sentence_start: np.ndarray
    offsets: np.ndarray
    is_validation: np.ndarray  # per example
    example_ids: np.ndarray  # per example; unique across all workers

    @classmethod
    def from_gold(cls, gold: Sequence[GoldSentence], is_validation: Sequence[bool], tags: Sequence[str]) -> "Examples":
        """Build examples from `gold`, with `is_validation` for each sentence. Tag IDs are indices into `tags`."""
        tag_ids = {tag: index for index, tag in enumerate(tags)}
        labels = np.zeros(sum(len(sentence.words) for sentence in gold), LABEL_DTYPE)
        labels["tags"][:, 0] = [tag_ids.get(tag, -1) for sentence in gold for tag in sentence.tags]
        labels["probabilities"][:, 0] = 1
        starts: list[int] = []
        is_start, is_held_out, offset = np.zeros(len(labels), bool), [], 0
        for index, sentence in enumerate(gold):
            is_same_set = index > 0 and is_validation[index - 1] == is_validation[index]
            can_merge, end = is_same_set and _is_continuation(gold[index - 1], sentence), offset + len(sentence.words)
            for window_start in range(offset, end, WINDOW_SIZE):  # long sentences are cut, to limit padding
                is_start[window_start] = True
                if not can_merge or end - starts[-1] > _MAX_MERGED_TOKENS:
                    starts.append(window_start)
                    is_held_out.append(is_validation[index])
            offset = end
        words, offsets = pa.array(list_words(gold), pa.string()), np.array([*starts, offset])
        return cls(words, labels, is_start, offsets, np.array(is_held_out, bool), np.arange(len(starts)))

    @classmethod
    def from_soft_labels(cls, words: pa.Array, offsets: np.ndarray, labels: np.ndarray) -> "Examples":
        """Build one training example from each sentence. `labels` has one `LABEL_DTYPE` record per token."""
        is_sentence_start, example_count = np.zeros(len(words), bool), len(offsets) - 1
        is_sentence_start[offsets[:-1]] = True
        return cls(words, labels, is_sentence_start, offsets, np.zeros(example_count, bool), np.arange(example_count))

    @classmethod
    def from_table(cls, table: pa.Table) -> "Examples":
        words, offsets = arrays.split_on_whitespace(table["words"])
        labels, is_start = unpack_runs(table["labels"], LABEL_DTYPE)[0], unpack_runs(table["is_start"], bool)[0]
        return cls(words, labels, is_start, offsets, to_numpy(table["is_validation"]), to_numpy(table["example"]))

    def to_table(self) -> pa.Table:
        """Return one row per example. Token arrays are packed into strings and bytes, which Petastorm requires."""
        columns = {
            "example": self.example_ids,
            "words": arrays.join_with_spaces(self.words, self.offsets),
            "labels": arrays.pack_runs(self.labels, self.offsets),
            "is_start": arrays.pack_runs(self.is_sentence_start, self.offsets),
            "is_validation": self.is_validation,
        }
        return pa.table(columns)

    @classmethod
    def concatenate(cls, parts: Sequence["Examples"]) -> "Examples":
        """Concatenate `parts`, and number the examples from 0."""
        table = pa.concat_tables(part.to_table() for part in parts)
        return cls.from_table(table.set_column(0, "example", pa.array(np.arange(len(table)))))

    def take(self, indices: np.ndarray) -> "Examples":
        return self.from_table(self.to_table().take(indices))

    def __len__(self) -> int:
        return len(self.example_ids)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def tags(self) -> np.ndarray:
        """The most probable tag ID of each token."""
        return self.labels["tags"][:, 0]

    def get_token_indices(self, indices: np.ndarray) -> np.ndarray:
        """Return the indices of the tokens of the examples at `indices`."""
        return concatenate_ranges(self.offsets[indices], self.offsets[indices + 1] - self.offsets[indices])

    def get_words(self, indices: np.ndarray) -> pa.Array:
        """Return the concatenated words of the examples at `indices`."""
        return self.words.take(self.get_token_indices(indices))

    def get_sentence_lengths(self, indices: np.ndarray, is_merged: np.ndarray | bool = False) -> np.ndarray:
        """Return the lengths of the sentences in the examples at `indices`.

        An example for which `is_merged` is true counts as a single sentence.
        """
        lengths = self.offsets[indices + 1] - self.offsets[indices]
        keeps_boundaries = ~np.repeat(np.broadcast_to(is_merged, lengths.shape), lengths)
        is_boundary = self.is_sentence_start[self.get_token_indices(indices)] & keeps_boundaries
        return np.diff(compute_run_offsets(is_boundary | find_run_starts(np.repeat(np.arange(len(indices)), lengths))))

    def augment_words(
        self, indices: np.ndarray, tags: Sequence[str], augmentation: Augmentation, epoch: int, seed: int
    ) -> pa.Array:
        """Return the words of the examples at `indices` after `augmentation`. `tags` names the tag IDs."""
        token_indices = self.get_token_indices(indices)
        words = self.words.take(token_indices).to_pylist()
        token_tags = [tags[tag_id] for tag_id in self.tags[token_indices].tolist()]
        offsets = arrays.compute_offsets(self.offsets[indices + 1] - self.offsets[indices])
        keys = compute_example_keys(self.example_ids[indices], epoch, seed).tolist()
        for key, (start, end) in zip(keys, pairwise(offsets.tolist()), strict=True):
            words[start:end] = augmentation.apply(words[start:end], token_tags[start:end], Random(key))
        return pa.array(words, pa.string())


def list_words(gold: Iterable[GoldSentence]) -> list[str]:
    return [word for sentence in gold for word in sentence.words]


def _is_continuation(previous: GoldSentence, sentence: GoldSentence) -> bool:
    """Return whether `sentence` directly follows `previous`, and `previous` has no sentence terminator."""
    last_word = next((word for word in reversed(previous.words) if word not in "\"')"), "")
    is_adjacent = (previous.file, previous.number + 1) == (sentence.file, sentence.number)
    return is_adjacent and last_word not in _SENTENCE_TERMINATORS
