"""Conversion of right-to-left text from visual order (words or characters stored left to right) to logical order."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

import regex

from zamler.formats.items import Page
from zamler.text.characters import BODY_MARK, FINAL_LETTERS, HEADER_MARK, HYPHENS, NOTE_MARK, PARAGRAPH_END, POINTS

Word = TypeVar("Word")

_LETTERS = "א-תװ-ײ\ufb1d\ufb1f-\ufb4f"
_WORD_CHARACTER = f"[{_LETTERS}{POINTS}]"
_FINAL_LETTER = f"[{''.join(FINAL_LETTERS)}]"
_ALEF_POINTS = "[\u05b7\u05b8]"  # patah and qamats, which Yiddish puts almost only on alef
_SOVIET_WORDS = ("אונ", "פונ", "אינ", "איז")  # frequent words, for a spelling that has no final letters
# The pattern starts with a letter and not with a look-behind, which makes the search several times faster.
_REVERSED_WORD = re.compile(
    f"[{''.join(FINAL_LETTERS)}נז](?<![{_LETTERS}].)(?<![{_LETTERS}][{POINTS}].)"
    f"(?:(?<={_FINAL_LETTER}){_WORD_CHARACTER}"
    f"|..(?<={'|'.join(word[::-1] for word in _SOVIET_WORDS)})(?!{_WORD_CHARACTER}))"
)
_LOGICAL_WORD = re.compile(
    f"(?:{_WORD_CHARACTER}{_FINAL_LETTER}|(?<!{_WORD_CHARACTER})(?:{'|'.join(_SOVIET_WORDS)}))(?![{POINTS}]*[{_LETTERS}])"
)
_SAMPLE_PAGE_COUNT, _SAMPLE_CHARACTERS_PER_PAGE = 4, 400
_MIN_REVERSED_WORD_COUNT = 3
_MIN_REVERSED_RATIO = 4  # reversed words for each word that is evidently in logical order

_RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}\u0620-\u064a]")
_LEFT_TO_RIGHT = regex.compile(r"[^\PL\p{Hebrew}\p{Arabic}]")
_LINE_FINAL_MARKS = tuple(".?!" + HYPHENS)  # far more frequent on a line's last word than on its first
_LATIN_WORD = r"[\p{Latin}\p{Cyrillic}][\p{Latin}\p{Cyrillic}\u0300-\u036f\d]*"
_LEFT_TO_RIGHT_RUN = rf"{_LATIN_WORD}(?:[ .,'&/-]+(?:{_LATIN_WORD}|\d+))*|\d+(?:[.,:/-]\d+)*"
_CHARACTERS = regex.compile(rf"{_LEFT_TO_RIGHT_RUN}|.")
_GRAPHEMES = regex.compile(rf"{_LEFT_TO_RIGHT_RUN}|.[{POINTS}]*")
_MIRRORED_BRACKETS = str.maketrans("()[]{}", ")(][}{")


def restore_word_order(
    lines: Sequence[list[Word]], get_text: Callable[[Word], str], get_left: Callable[[Word], float | None]
) -> None:
    """Reorder in place each of `lines` whose right-to-left words are listed by ascending `get_left`.

    Some exporters estimate ascending coordinates for words in reading order, so punctuation can overrule them.
    """
    ascending_lines = [line for line in lines if _is_ascending(line, get_text, get_left)]
    texts = [[get_text(word) for word in line] for line in ascending_lines]
    line_words = [" ".join(line_texts).split() for line_texts in texts]
    if _is_visual(" ".join(map(" ".join, line_words))):  # `restore_logical_order` reverses these lines whole
        return
    if _has_marks_last(line_words, str.endswith):
        return
    has_phrase = [_has_right_to_left_phrase(words) for words in line_words]
    # A line with one right-to-left word is no evidence by itself.
    is_convention = 2 * sum(has_phrase) > sum(len(line) > 2 for line in lines)
    for line, line_texts, is_evident in zip(ascending_lines, texts, has_phrase, strict=True):
        if is_evident or is_convention:
            line[:] = [line[index] for index in _compute_reading_order(line_texts)]


def _is_ascending(line: list[Word], get_text: Callable[[Word], str], get_left: Callable[[Word], float | None]) -> bool:
    """Return whether `line` has right-to-left text and all its words are listed from left to right."""
    lefts = (get_left(word) for word in line if get_text(word).strip())
    ascents = (left is not None and right is not None and left < right for left, right in pairwise(lefts))
    return next(ascents, False) and bool(_RIGHT_TO_LEFT.search("".join(map(get_text, line)))) and all(ascents)


def _has_marks_last(line_words: Iterable[list[str]], has_affix: Callable[[str, tuple[str, ...]], bool]) -> bool:
    """Return whether line-final punctuation is over twice as frequent on the last words of lines as on the first.

    `has_affix` is `str.startswith` or `str.endswith`, and selects the end of the word to examine.
    """

    def has_mark(word: str) -> bool:
        return word not in HYPHENS and has_affix(word, _LINE_FINAL_MARKS)  # a lone hyphen opens a line of dialogue

    edge_marks = [(has_mark(words[0]), has_mark(words[-1])) for words in line_words if len(words) > 1]
    return sum(last for _, last in edge_marks) > 2 * sum(first for first, _ in edge_marks)


def _has_right_to_left_phrase(words: list[str]) -> bool:
    """Return whether `words` has two consecutive right-to-left words, ignoring those without letters."""
    lettered_words = [word for word in words if any(map(str.isalpha, word))]
    return any(all(map(_RIGHT_TO_LEFT.search, pair)) for pair in pairwise(lettered_words))


def _compute_reading_order(texts: list[str]) -> list[int]:
    """Return the indices of `texts`, which are listed from left to right, in reading order."""
    rtl_indices = [index for index, text in enumerate(texts) if _RIGHT_TO_LEFT.search(text)]
    ltr_indices = [index for index, text in enumerate(texts) if _LEFT_TO_RIGHT.search(text)]
    is_rtl_line = len(rtl_indices) >= len(ltr_indices) or rtl_indices[-1] == len(texts) - 1 > rtl_indices[0] == 0
    base_indices = set(rtl_indices if is_rtl_line else ltr_indices)
    runs: list[list[int]] = [[]]  # of words in the direction opposite to the line's
    for index in sorted({*rtl_indices, *ltr_indices}):
        if index in base_indices:
            runs.append([])
        else:
            runs[-1].append(index)
    order = list(range(len(texts)))
    for run in filter(None, runs):
        order[run[0] : run[-1] + 1] = range(run[-1], run[0] - 1, -1)
    return order[::-1] if is_rtl_line else order


def restore_logical_order(pages: list[Page]) -> list[Page]:
    """Return `pages` in logical order if a sample of them is in visual order, and else unchanged."""
    sample_pages = pages[len(pages) // (2 * _SAMPLE_PAGE_COUNT) :: max(1, len(pages) // _SAMPLE_PAGE_COUNT)]
    sample_size = _SAMPLE_PAGE_COUNT * _SAMPLE_CHARACTERS_PER_PAGE // len(sample_pages)
    starts = [max(0, (len(page.text) - sample_size) // 2) for page in sample_pages]
    samples = (page.text[start : start + sample_size] for page, start in zip(sample_pages, starts, strict=True))
    if not _is_visual("\n".join(samples)):
        return pages
    reverser = _LineReverser("\n".join(page.text for page in pages))
    return [Page(page.number, "\n".join(map(reverser.reverse_line, page.text.split("\n")))) for page in pages]


def _is_visual(text: str) -> bool:
    """Return whether far more words of `text` start with a final letter than end with one."""
    reversed_count = len(_REVERSED_WORD.findall(text))
    has_evidence = reversed_count >= _MIN_REVERSED_WORD_COUNT
    return has_evidence and reversed_count >= _MIN_REVERSED_RATIO * len(_LOGICAL_WORD.findall(text))


class _LineReverser:
    """Converts lines from visual order. Producers differ in three conventions, which are inferred from `book_text`."""

    def __init__(self, book_text: str) -> None:
        def count_matches(pattern: str) -> int:
            return len(re.findall(pattern, book_text))

        leading_point_count = count_matches(f"(?<!{_WORD_CHARACTER})[{POINTS}]|{_ALEF_POINTS}א")
        trailing_point_count = count_matches(f"[{POINTS}](?!{_WORD_CHARACTER})|א{_ALEF_POINTS}")
        self._units = _CHARACTERS if leading_point_count > trailing_point_count else _GRAPHEMES
        self._mirrors_brackets = count_matches(rf"[(\[][{_LETTERS}]") > count_matches(rf"[)\]][{_LETTERS}]")
        line_words = filter(None, (_split_line(line)[1].split() for line in book_text.split("\n")))
        self._keeps_word_order = _has_marks_last(line_words, str.startswith)

    def reverse_line(self, line: str) -> str:
        """Return `line` in logical order.

        It is unchanged if it is already in that order or has no right-to-left text.
        """
        prefix, text, suffix = _split_line(line)
        if len(_LOGICAL_WORD.findall(text)) > len(_REVERSED_WORD.findall(text)) or not _RIGHT_TO_LEFT.search(text):
            return line
        chunks = text.split() if self._keeps_word_order else [text.strip()]
        return prefix + " ".join(map(self._reverse_chunk, chunks)) + suffix

    def _reverse_chunk(self, chunk: str) -> str:
        text = "".join(reversed(self._units.findall(chunk)))
        return text.translate(_MIRRORED_BRACKETS) if self._mirrors_brackets else text


def _split_line(line: str) -> tuple[str, str, str]:
    """Split `line` into its leading role marks, its text and its closing paragraph mark."""
    text = line.lstrip(HEADER_MARK + NOTE_MARK + BODY_MARK)
    return line[: len(line) - len(text)], *text.partition(PARAGRAPH_END)[:2]
