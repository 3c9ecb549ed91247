"""Lossless conversion between text and arrays of letter ids with their marks."""

import functools
import unicodedata
from dataclasses import dataclass

import numpy as np
import regex

from zamler.ml.windows import WINDOW_MARGIN
from zamler.text.characters import APOSTROPHES, DOUBLE_QUOTES, HYPHENS
from zamler.text.diacritic_scheme import DiacriticScheme
from zamler.util import arrays
from zamler.util.arrays import compute_offsets, compute_run_ids, concatenate_ranges, from_code_points, to_code_points

OTHER_ID_COUNT = 64  # ids for all other characters, after those of the language's letters
MAX_WORD_LENGTH = WINDOW_MARGIN  # so that a word lies within the window that outputs its first letter
_PUNCTUATION_VARIANTS = {"'": APOSTROPHES, '"': DOUBLE_QUOTES, "-": HYPHENS}
_CANONICAL = {variant: canonical for canonical, variants in _PUNCTUATION_VARIANTS.items() for variant in variants}
_match_combining = regex.compile(r"[\p{M}\p{Cf}]").match


@dataclass(frozen=True)
class EncodedText:
    """A text with one element for each base character.

    A ligature has an element for each of its letters, and the last of them carries its marks.
    """

    code_points: np.ndarray  # of the decomposed text, with a final newline
    source_offsets: np.ndarray  # the index of each element in `code_points`, and then their length
    letter_ids: np.ndarray  # the index in the alphabet, or a higher id for any other character
    marks: np.ndarray  # bit sets
    is_ambiguous: np.ndarray  # the letter allows several labels, and its present marks are one of them
    line_offsets: np.ndarray
    starts: np.ndarray  # of words
    ends: np.ndarray

    def sum_by_word(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, which has one entry for each element, within each word."""
        prefix_sums = compute_offsets(values)
        return prefix_sums[self.ends] - prefix_sums[self.starts]

    def get_words(self, word_indices: np.ndarray) -> list[str]:
        """Return the words at `word_indices` as strings in NFC."""
        starts, ends = (self.source_offsets[bounds[word_indices]].tolist() for bounds in (self.starts, self.ends))
        text = from_code_points(self.code_points)
        return [unicodedata.normalize("NFC", text[start:end]) for start, end in zip(starts, ends, strict=True)]


class Alphabet:
    """The letters of a diacritic scheme, and the labels that each allows (`is_allowed[letter id, label id]`)."""

    def __init__(self, scheme: DiacriticScheme) -> None:
        self.scheme, self.size = scheme, len(scheme.letters)
        self.labels = np.array(scheme.labels, np.int32)
        self.is_allowed = np.zeros((self.size + OTHER_ID_COUNT, len(self.labels)), bool)
        self.is_allowed[:, 0] = True
        for letter_id, letter in enumerate(scheme.letters):
            self.is_allowed[letter_id] = np.isin(self.labels, scheme.list_labels(letter))
        self._has_choice = self.is_allowed.sum(axis=1) > 1
        self._mark_codes = to_code_points(scheme.all_marks)
        self._encode_cached = functools.lru_cache(maxsize=None)(self._encode_character)

    def encode(self, text: str) -> EncodedText:
        """Decompose `text` into letters and marks, and find its lines and words."""
        source = to_code_points("".join(unicodedata.normalize("NFD", line) + "\n" for line in text.split("\n")))
        counts = np.bincount(source)
        present = np.flatnonzero(counts)
        counts[present] = np.arange(len(present))
        character_ids, encodings = counts[source], [self._encode_cached(chr(code)) for code in present.tolist()]
        widths = np.array([len(letter_ids) for letter_ids, _ in encodings], np.int64)
        bits = np.array([bit for _, bit in encodings], np.int32)[character_ids]
        offsets = compute_run_ids(widths[character_ids])
        distinct_ids = np.array([letter_id for letter_ids, _ in encodings for letter_id in letter_ids], np.int16)
        letter_ids = distinct_ids[concatenate_ranges(compute_offsets(widths)[character_ids], widths[character_ids])]
        marks = np.bitwise_or.reduceat(bits, offsets)
        offsets = np.append(offsets, len(source))
        is_ambiguous = self._has_choice[letter_ids] & (np.diff(offsets) > 0) & self.is_valid_label(letter_ids, marks)
        line_starts = np.flatnonzero(source[offsets[:-1]] == ord("\n")) + 1
        line_offsets = np.append(0, line_starts)
        starts, ends = _find_word_bounds(letter_ids < self.size)
        return EncodedText(source, offsets, letter_ids, marks, is_ambiguous, line_offsets, starts, ends)

    def decode(self, text: EncodedText, marks: np.ndarray) -> str:
        """Return `text` as a string in NFC, with those of `marks` added that it lacks."""
        changed = np.flatnonzero(marks & ~text.marks)
        added_bits = (marks & ~text.marks)[changed, None] >> np.arange(len(self._mark_codes), dtype=np.int32) & 1
        letter, mark = np.nonzero(added_bits)
        marked_letters = changed[letter]
        # Insert directly after the letter, so that no invisible character separates it from its mark.
        codes = np.insert(text.code_points, text.source_offsets[marked_letters] + 1, self._mark_codes[mark])
        return "\n".join(unicodedata.normalize("NFC", line) for line in from_code_points(codes[:-1]).split("\n"))

    def strip_marks(self, text: str) -> str:
        """Return `text` in NFD, without the marks that this alphabet restores."""
        removed_marks = set(self.scheme.all_marks)
        removed_marks |= {variant for variant, mark in self.scheme.reads_as.items() if mark in removed_marks}
        return unicodedata.normalize("NFD", text).translate(dict.fromkeys(map(ord, removed_marks)))

    def to_label_ids(self, marks: np.ndarray) -> np.ndarray:
        """Return the index in `labels` of each of `marks`. It is meaningless where the marks are not a label."""
        return np.searchsorted(self.labels, marks).clip(max=len(self.labels) - 1)

    def is_valid_label(self, letter_ids: np.ndarray, marks: np.ndarray) -> np.ndarray:
        """Return a mask of the elements whose `marks` are a label that their letter allows."""
        ids = self.to_label_ids(marks)
        return (self.labels[ids] == marks) & self.is_allowed[letter_ids, ids]

    def _encode_character(self, character: str) -> tuple[list[int], int]:
        """Return the (letter ids, mark bits) of `character`. A combining or format character has no letter id."""
        equivalent = self.scheme.reads_as.get(character.lower(), character.lower())
        if _match_combining(character):
            return [], self.scheme.encode_marks(equivalent)
        if all(letter in self.scheme.letters for letter in equivalent):
            return list(map(self.scheme.letters.index, equivalent)), 0
        canonical = "0" if character.isdigit() else " " if character.isspace() else _CANONICAL.get(character, character)
        return [self.size + (0 if canonical.isalpha() else 1 + ord(canonical) % (OTHER_ID_COUNT - 1))], 0


def _find_word_bounds(is_letter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (starts, ends) of the runs of `is_letter`, splitting those longer than `MAX_WORD_LENGTH`."""
    starts, ends = np.flatnonzero(np.diff(is_letter, prepend=False, append=False)).reshape(-1, 2).T
    chunk_counts = -((starts - ends) // MAX_WORD_LENGTH)
    starts = np.repeat(starts, chunk_counts) + MAX_WORD_LENGTH * arrays.compute_run_indices(chunk_counts)
    return starts, np.minimum(starts + MAX_WORD_LENGTH, np.repeat(ends, chunk_counts))
