"""Predict the two marks that romanisation omits, with a linear model over hashed windows of letters.

Search calls it for each word that is typed in Latin letters, so unlike the diacritiser it does not use numba.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zamler.ml.model_files import Model
from zamler.util.arrays import from_code_points, to_code_points

MODEL_TYPE = "letter-marker"
ROW_BITS = 18  # the weight table has 2 ** ROW_BITS rows
CLASS_COUNT = 3  # no mark, or one of two

# The number of letters that each window has before and after the letter to mark. Windows stop at the word's ends.
_WINDOWS = (
    *((before, after) for before in range(4) for after in range(4)),
    *((0, 5), (5, 0), (1, 5), (5, 1), (4, 4), (2, 12), (12, 2), (0, 12), (12, 0), (12, 12)),
)
_WIDTHS = {width for window in _WINDOWS for width in window}
_BASE, _MULTIPLIER = np.uint32(0x01000193), np.uint32(0x9E3779B1)
_INVERSE_BASE = np.uint32(pow(int(_BASE), -1, 2**32))
_LINE_END = ord("\n")


@dataclass(frozen=True)
class EncodedWords:
    """Concatenated words, with a newline before and after each."""

    codes: np.ndarray  # code points, without the marks
    classes: np.ndarray  # for each letter: 0 for no mark, or else the 1-based index of its mark

    def compute_features(self, indices: np.ndarray) -> np.ndarray:
        """Return the weight table's row for each window around each letter in `indices`, as (windows, letters)."""
        ends = np.flatnonzero(self.codes == _LINE_END)
        word_indices = np.searchsorted(ends, indices)
        word_starts, word_ends = ends[word_indices - 1], ends[word_indices]
        # A window's hash is the difference of two prefix sums, scaled so that the letter to mark has exponent 0.
        powers = np.cumprod(np.full(len(self.codes), _BASE), dtype=np.uint32)
        scales = np.cumprod(np.full(len(self.codes), _INVERSE_BASE), dtype=np.uint32)[indices]
        terms = _mix_hash(self.codes) * powers
        inclusive_sums = np.cumsum(terms, dtype=np.uint32)
        exclusive_sums = inclusive_sums - terms
        left_sums = {width: exclusive_sums[np.maximum(indices - width, word_starts)] for width in _WIDTHS}
        right_sums = {width: inclusive_sums[np.minimum(indices + width, word_ends)] for width in _WIDTHS}
        rows: list[np.ndarray] = []
        for before, after in _WINDOWS:
            hashes = (right_sums[after] - left_sums[before]) * scales + np.uint32(len(rows) << 24)
            rows.append(_mix_hash(hashes) >> np.uint32(32 - ROW_BITS))
        return np.stack(rows)


class MarkTable:
    """The marks that each letter can take. Encoding drops any other mark, so callers must exclude such words."""

    def __init__(self, marks_by_letter: Mapping[str, str]) -> None:
        self.marks_by_letter = marks_by_letter
        self.marks = np.zeros((0x600, CLASS_COUNT), np.uint32)
        for letter, marks in marks_by_letter.items():
            self.marks[ord(letter), 1 : 1 + len(marks)] = list(map(ord, marks))
        self._is_mark = np.array([bool(unicodedata.combining(chr(code))) for code in range(len(self.marks))])

    def encode_words(self, words: str) -> EncodedWords:
        """Separate `words`, one a line, into their letters and each letter's mark class."""
        codes = to_code_points(f"\n{words}\n")
        is_letter = ~self._is_mark[codes]
        letters, following = codes[is_letter], np.roll(codes, -1)[is_letter]
        return EncodedWords(letters, (self.marks[letters] == following[:, None]).argmax(axis=1).astype(np.uint32))

    def decode_words(self, letters: EncodedWords) -> str:
        """Return the words of `letters` with their marks, one a line. This inverts `encode_words`."""
        codes = np.stack([letters.codes, self.marks[letters.codes, letters.classes]], axis=1).ravel()
        return from_code_points(codes[codes > 0])[1:-1]

    def find_unmarked(self, letters: EncodedWords) -> np.ndarray:
        """Return the indices of the `letters` that can take a mark and have none."""
        return np.flatnonzero((self.marks[letters.codes, 1] > 0) & (letters.classes == 0))

    def get_class_mask(self, codes: np.ndarray) -> np.ndarray:
        """Return which classes each of the letters `codes` can have, as (letters, `CLASS_COUNT`)."""
        return (self.marks[codes] > 0) | (np.arange(CLASS_COUNT) == 0)


class MarkPredictor:
    """Adds the disambiguating marks to romanised words, with the weights of a trained `model`."""

    def __init__(self, model: Model) -> None:
        model.require_type(MODEL_TYPE, expected="a transliterator")
        self._table = MarkTable(model.description["marks"])
        # A row's scores are packed as 16-bit lanes of one integer, so that one addition sums them all.
        lanes = model.load_weights()["scores"].astype(np.int16) + 128
        self._scores = np.pad(lanes, ((0, 0), (0, 4 - CLASS_COUNT))).view(np.int64).ravel()

    def add_marks(self, words: str) -> str:
        """Return the romanised `words`, one a line, with the predicted marks added."""
        letters = self._table.encode_words(words)
        indices = self._table.find_unmarked(letters)
        packed_scores = self._scores.take(letters.compute_features(indices)).sum(axis=0)
        scores = packed_scores.view(np.int16).reshape(-1, 4)[:, :CLASS_COUNT]
        letters.classes[indices] = (scores * self._table.get_class_mask(letters.codes[indices])).argmax(axis=1)
        return self._table.decode_words(letters)


def _mix_hash(values: np.ndarray) -> np.ndarray:
    """Return a multiply-xorshift hash of each of the uint32 `values`."""
    values = values * _MULTIPLIER
    return (values ^ (values >> np.uint32(15))) * _MULTIPLIER
