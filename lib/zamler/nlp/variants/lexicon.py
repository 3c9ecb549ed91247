"""A library's folded words as byte strings, with ids in order of descending frequency."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.folding import fold
from zamler.util.arrays import from_code_points, has_pattern, map_lines, split_lines, strings_to_code_points, to_numpy
from zamler.util.hashing import mix_bits
from zamler.util.jit import Integer, kernel

MAX_WORD_LENGTH = 32  # in letters; a longer word is ignored
_RARE_LETTER = 255


class Lexicon(NamedTuple):
    """The words' concatenated letters, their frequencies, and a sorted index of their hashes."""

    letters: np.ndarray  # one byte each, from 1
    offsets: np.ndarray
    alphabet: np.ndarray  # the code point of each byte
    frequencies: np.ndarray
    is_word: np.ndarray  # it has a letter, no digit and no very rare character
    hashes: np.ndarray  # ascending
    ids_by_hash: np.ndarray

    @classmethod
    def from_words(cls, folded_words: pa.Array, frequencies: np.ndarray) -> "Lexicon":
        """Build the lexicon of the distinct `folded_words`, which are sorted by descending `frequencies`."""
        counts = np.bincount(strings_to_code_points(folded_words)[0])
        most_frequent = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _RARE_LETTER - 1)]
        alphabet = np.append(0, most_frequent).astype(np.uint32)
        letters, offsets = _encode_letters(folded_words, alphabet)
        is_word = has_pattern(folded_words, rf"^[^\pN]{{1,{MAX_WORD_LENGTH}}}$") & has_pattern(folded_words, r"\pL")
        is_word[np.searchsorted(offsets, np.flatnonzero(letters == _RARE_LETTER), "right") - 1] = False
        hashes = _hash_words(letters, offsets)
        order = np.argsort(hashes, kind="stable").astype(np.int32)
        return cls(letters, offsets, alphabet, frequencies.astype(np.float64), is_word, hashes[order], order)

    def find_ids(self, words: pa.Array) -> np.ndarray:
        """Fold the printed `words`, and return the id of each, or -1 if it is unknown."""
        distinct = pc.dictionary_encode(words)
        hashes = _hash_words(*_encode_letters(map_lines(fold, distinct.dictionary), self.alphabet))
        indices = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[indices] == hashes, self.ids_by_hash[indices], -1)[to_numpy(distinct.indices)]

    def decode_letters(self, letters: np.ndarray) -> pa.Array:
        """Decode each row of the two-dimensional `letters` as a string, skipping zero bytes."""
        lines = np.pad(self.alphabet[letters], ((0, 0), (0, 1)), constant_values=ord("\n")).ravel()
        return split_lines(from_code_points(lines[lines > 0]))[:-1]


@kernel
def get_letters(lexicon: Lexicon, word: Integer) -> np.ndarray:
    return lexicon.letters[lexicon.offsets[word] : lexicon.offsets[word + 1]]


@kernel
def extend_hash(state: np.uint64, letters: np.ndarray) -> np.uint64:
    """Extend the hash `state` of a prefix by `letters`. The empty prefix has the hash 0."""
    for letter in letters:
        state = mix_bits(state + np.uint64(letter))
    return state


@kernel
def find_word(lexicon: Lexicon, word_hash: np.uint64) -> int:
    """Return the id of the word with `word_hash`, or -1."""
    index = np.searchsorted(lexicon.hashes, word_hash)
    return lexicon.ids_by_hash[index] if index < len(lexicon.hashes) and lexicon.hashes[index] == word_hash else -1


def _encode_letters(words: pa.Array, alphabet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated letter bytes of `words` and their offsets.

    A letter outside `alphabet` is `_RARE_LETTER`.
    """
    letter_ids = np.full(0x110000, _RARE_LETTER, np.uint8)
    letter_ids[alphabet] = np.arange(len(alphabet))
    codes, offsets = strings_to_code_points(words)
    return letter_ids[codes], offsets


@kernel
def _hash_words(letters: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for word in range(len(hashes)):
        hashes[word] = extend_hash(np.uint64(0), letters[offsets[word] : offsets[word + 1]])
    return hashes
