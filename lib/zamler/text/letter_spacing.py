"""Join letter-spaced emphasis in Hebrew script, such as `ז ײ ע ר ע`, into words.

A *run* is a sequence of single letters on one line. Its wider gaps, hyphens and apostrophes divide it into *segments*.
Within a segment a final letter ends a word, and a unigram model of the same book finds the other word boundaries.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from zamler.text import characters
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold
from zamler.util import arrays

_ALPHABET = "אבגדהוזחטיכלמנסעפצקרשת"
_MAQAF = "\u05be"
_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff"
_MARKS = f"[{characters.POINTS}{_DIRECTION_MARKS}]*"
_DIGRAPH = f"[וי\ufb1d\ufb35]{_MARKS}[וי\ufb1d\ufb35]"  # typeset as one letter
_LETTER = f"(?:{_DIGRAPH}|[א-תװ-ײ\ufb1d\ufb1f-\ufb28\ufb2a-\ufb4e]){_MARKS}"
_SPACE = f"(?:[ \u00a0\u2000-\u200a\u202f][{_DIRECTION_MARKS}]*)"
_QUOTE = f"[{characters.APOSTROPHES}{characters.GERSHAYIM}]"
_QUOTE_BEFORE_LAST_LETTER = f"{_SPACE}{_QUOTE}{_SPACE}(?={_LETTER}(?!{_SPACE}{_LETTER}))"
_GAP = f"{_SPACE}?{_MAQAF}{_SPACE}?|[{characters.HYPHENS}]|{_QUOTE}|{_QUOTE_BEFORE_LAST_LETTER}|{_SPACE}+"
_RUN = regex.compile(
    rf"(?<![א-ת])(?<!{characters.ALPHANUMERIC}(?:{_QUOTE}|\p{{Cf}})*)"
    rf"((?>{_LETTER})(?:(?:{_GAP})(?>{_LETTER}))+"
    rf"(?!(?:{_QUOTE}|\p{{Cf}})*{characters.ALPHANUMERIC}| \p{{M}})"
    rf"(?:{_SPACE}?{_MAQAF}(?=\s*$)|\.)?)"
)
_LETTERS_AND_GAPS = regex.compile(f"({_LETTER})")
# A filter for Arrow's engine, on the chunks between ASCII spaces. Unicode classes would take longer to compile.
_NOT_HEBREW = f"[^א-ײ{characters.POINTS}\ufb1d-\ufb4f]"
_STARTS_WITH_LETTER = f"^{_NOT_HEBREW}*{_LETTER}(?:$|{_NOT_HEBREW})"
_ENDS_WITH_LETTER = f"(?:^|{_NOT_HEBREW}){_LETTER}{_SPACE}*$"
_CONTAINS_RUN = f"(?:^|{_NOT_HEBREW}){_LETTER}{_SPACE}+{_LETTER}(?:$|{_NOT_HEBREW})"

_MIN_LETTERS = 3  # fewer are joined only into a known word
_MAX_LETTER_GAP = 2  # spaces; a wider gap separates the columns of a table
_MAX_WORD_LETTERS = 24
# The unigram model. Costs are negative log probabilities.
_PRIOR_TOKEN_COUNT = 5_000
_COMMON_WORD_COUNT = 20  # among the prior tokens
_UNKNOWN_WORD_COST = 10.0
_UNKNOWN_LETTER_COST = 1.5
_LONG_WORD_LETTERS = 9  # each further letter of an unknown word costs double
_BOUNDARY_COST = 1.0
_UNLIKELY_BOUNDARY_COST = 5.0  # after a medial letter, or in a run that has wider gaps between its words

CountWords = Callable[[pa.Array, np.ndarray], np.ndarray]  # counts each folded word in the book with the given index


def find_spaced_lines(chunks: pa.DictionaryArray, line_offsets: np.ndarray) -> np.ndarray:
    """Return the indices of the lines that may contain letter-spacing. Each type of `chunks` is tested once."""
    patterns = _STARTS_WITH_LETTER, _ENDS_WITH_LETTER, _CONTAINS_RUN
    type_flags = arrays.has_pattern(chunks.dictionary, "|".join(patterns)).astype(np.uint8)
    candidates = chunks.dictionary.filter(arrays.to_arrow(type_flags > 0))
    pattern_bits = (arrays.has_pattern(candidates, pattern) << bit for bit, pattern in enumerate(patterns))
    type_flags[type_flags > 0] = sum(pattern_bits)
    flags = type_flags.take(arrays.to_numpy(chunks.indices))
    is_match = (flags >> 2) | (flags >> 1 & np.roll(flags, -1) & 1)
    return np.unique(np.searchsorted(line_offsets, np.flatnonzero(is_match), "right") - 1)


class _Letters(NamedTuple):
    """The letters of some runs, concatenated."""

    printed: pa.Array
    folded: pa.Array
    separators: pa.Array  # after each letter: a space for a wider gap, a hyphen, a quote, a period or nothing
    has_spaced_mark: np.ndarray  # the separator is a hyphen or a quote with a space before it
    run_offsets: np.ndarray
    letter_gaps: np.ndarray  # for each run: its narrowest gap, in spaces

    @classmethod
    def from_runs(cls, runs: list[str]) -> "_Letters":
        """Split each of `runs` into its letters and the gaps between them."""
        parts = _LETTERS_AND_GAPS.split(clean_text("\n".join(runs) + "\n"))
        printed, gaps = pa.array(parts[1::2]), pa.array(parts[2::2])
        offsets = np.append(0, np.flatnonzero(arrays.has_pattern(gaps, "\n")) + 1)
        is_space, widths = arrays.has_pattern(gaps, r"^\pZ+$"), arrays.to_numpy(pc.utf8_length(gaps))
        letter_gaps = np.minimum.reduceat(np.where(is_space, widths, _MAX_LETTER_GAP + 1), offsets[:-1])
        is_wide = is_space & (widths > np.repeat(letter_gaps, np.diff(offsets)))
        space = arrays.to_arrow_strings(" ")[0]
        separators = pc.if_else(arrays.to_arrow(is_wide), space, pc.utf8_trim_whitespace(gaps))
        folded = arrays.map_lines(fold, printed)
        return cls(printed, folded, separators, arrays.has_pattern(gaps, r"^\pZ\PZ"), offsets, letter_gaps)

    def get_words(self, starts: np.ndarray, lengths: np.ndarray) -> pa.Array:
        """Return the folded text of the spans of letters with these `starts` and `lengths`."""
        data, offsets = arrays.unpack_runs(self.folded, np.uint8)
        sizes = offsets[starts + lengths] - offsets[starts]
        return arrays.pack_runs(
            data[arrays.concatenate_ranges(offsets[starts], sizes)], arrays.compute_offsets(sizes)
        ).view(pa.string())


@dataclass(frozen=True)
class LetterSpacingJoiner:
    """Joins letter-spaced words, by the word counts of their book and a language's `common_words`."""

    common_words: Collection[str] = ()  # folded; known in every book

    def join_letters(
        self, lines: pa.Array, line_books: np.ndarray, book_sizes: np.ndarray, count_words: CountWords
    ) -> pa.Array:
        """Rewrite `lines` without the spaces inside their letter-spaced words. `book_sizes` is in chunks."""
        split_lines = list(zip(line_books.tolist(), map(_RUN.split, lines.to_pylist()), strict=True))
        replacements = {(book, run): run for book, parts in split_lines for run in parts[1::2]}
        if not replacements:
            return lines
        run_books = np.array([book for book, _ in replacements])
        letters = _Letters.from_runs(list(replacements.values()))
        letter_books = np.repeat(run_books, np.diff(letters.run_offsets))
        joined_runs = self._join_runs(letters, letter_books, book_sizes, count_words)
        replacements |= {key: run for key, run in zip(replacements, joined_runs, strict=True) if run}
        for book, parts in split_lines:
            parts[1::2] = [replacements[book, run] for run in parts[1::2]]
        return pa.array(["".join(parts) for _, parts in split_lines])

    def _join_runs(
        self, letters: _Letters, letter_books: np.ndarray, book_sizes: np.ndarray, count_words: CountWords
    ) -> list[str | None]:
        """Return the text of each run with its letters joined into words, or None for a run that is not emphasis."""
        ends_segment = arrays.to_numpy(pc.binary_length(letters.separators)) > 0
        ends_segment[letters.run_offsets[1:] - 1] = True
        ends_block = ends_segment | arrays.has_pattern(letters.printed, f"[{''.join(characters.FINAL_LETTERS)}]")
        block_offsets = arrays.compute_run_offsets(np.roll(ends_block, 1))

        # Row i, column j describes the word of j + 1 letters that ends with letter i.
        block_indices = arrays.compute_run_indices(np.diff(block_offsets))
        rows, columns = np.nonzero(np.arange(_MAX_WORD_LETTERS) <= block_indices[:, None])
        words = letters.get_words(rows - columns, columns + 1)
        # A book's single letters mostly come from its letter-spacing, so their counts are ignored.
        is_ligature = arrays.is_in(words, characters.LIGATURES.values())
        counts = count_words(words, letter_books[rows]) * (columns > 0) * ~is_ligature
        counts += _COMMON_WORD_COUNT * arrays.is_in(words, self.common_words)
        known_costs = np.log((book_sizes[letter_books[rows]] + _PRIOR_TOKEN_COUNT) / counts.clip(1))
        costs = np.full((len(ends_block), _MAX_WORD_LETTERS), np.inf)
        letter_counts = columns + 1 + (columns + 1 - _LONG_WORD_LETTERS).clip(0)
        costs[rows, columns] = np.where(counts, known_costs, _UNKNOWN_WORD_COST + _UNKNOWN_LETTER_COST * letter_counts)
        is_known = np.zeros(costs.shape, bool)
        is_known[rows, columns] = counts > 0

        run_starts, run_lengths = letters.run_offsets[:-1], np.diff(letters.run_offsets)
        has_word_gaps = np.logical_or.reduceat(arrays.is_in(letters.separators, " "), run_starts)
        is_unlikely = np.repeat(has_word_gaps, run_lengths)
        is_unlikely |= arrays.has_pattern(letters.printed, f"[{characters.NEVER_FINAL}]")
        costs += np.where(is_unlikely, _UNLIKELY_BOUNDARY_COST, _BOUNDARY_COST)[:, None]
        adds_space = _find_word_ends(costs, block_offsets) & ~ends_segment
        separators = pc.if_else(arrays.to_arrow(adds_space), arrays.to_arrow_strings(" ")[0], letters.separators)

        empty = arrays.to_arrow_strings([""])[0]
        texts = pc.binary_join_element_wise(letters.printed, separators, empty)
        is_emphasis = np.logical_or.reduceat(self._mark_emphasis(letters, ends_segment, is_known), run_starts)
        is_emphasis &= letters.letter_gaps <= _MAX_LETTER_GAP
        joined_runs = pc.binary_join(arrays.to_list_array(texts, letters.run_offsets), empty).to_pylist()
        return [run if is_joined else None for run, is_joined in zip(joined_runs, is_emphasis, strict=True)]

    def _mark_emphasis(self, letters: _Letters, ends_segment: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        """Return a mask of the last letter of each segment, except for the alphabet, repeats, initials and articles."""
        offsets = arrays.compute_run_offsets(np.roll(ends_segment, 1))
        starts, lasts, lengths = offsets[:-1], offsets[1:] - 1, np.diff(offsets)
        alphabet = arrays.to_arrow_strings(_ALPHABET)
        alphabet_indices = arrays.to_numpy(pc.index_in(letters.folded, alphabet).fill_null(-2))
        is_step = np.isin(np.roll(alphabet_indices, -1) - alphabet_indices, (0, 1))
        is_sequence = np.logical_and.reduceat(is_step | ends_segment, starts)
        is_word = is_known[lasts, (lengths - 1).clip(max=_MAX_WORD_LETTERS - 1)]

        is_initial = arrays.is_in(letters.separators.take(lasts), ".")
        starts_with_word = arrays.is_in(letters.folded.take(starts), self.common_words)
        is_short_word = arrays.is_in(letters.get_words(starts, lengths), self.common_words)
        is_short_word |= (is_word & ~is_sequence & ~is_initial & ~starts_with_word) | letters.has_spaced_mark[lasts]
        is_emphasis = np.zeros(len(ends_segment), bool)
        is_emphasis[lasts] = np.where(lengths >= _MIN_LETTERS, is_word | ~is_sequence, is_short_word & (lengths > 1))
        return is_emphasis


def _find_word_ends(costs: np.ndarray, block_offsets: np.ndarray) -> np.ndarray:
    """Return a mask of each word's last letter in the segmentation of least cost, by Viterbi over all blocks at once.

    `costs[i, j]` is the cost of the word of `j + 1` letters that ends with letter `i`.
    """
    starts, lengths = block_offsets[:-1], np.diff(block_offsets)
    totals, word_lengths = np.zeros(len(costs)), np.zeros(len(costs), np.int64)
    for index in range(lengths.max()):
        rows = starts[lengths > index] + index
        candidates = costs[rows, : index + 1]
        inner_count = min(index, _MAX_WORD_LETTERS)  # the words that do not start the block
        candidates[:, :inner_count] += totals[rows[:, None] - 1 - np.arange(inner_count)]
        totals[rows], word_lengths[rows] = candidates.min(axis=1), candidates.argmin(axis=1) + 1
    is_word_end, rows = np.zeros(len(costs), bool), block_offsets[1:] - 1
    while len(rows):
        is_word_end[rows] = True
        rows = rows - word_lengths[rows]
        rows, starts = rows[rows >= starts], starts[rows >= starts]
    return is_word_end
