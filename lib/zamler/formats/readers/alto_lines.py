"""Reconstruction of ALTO's line text: the spaces between Strings, and words that are hyphenated across lines."""

from dataclasses import dataclass, field
from itertools import accumulate

from lxml import etree

from zamler.formats.readers.lines import Line, Role
from zamler.formats.xml import get_float
from zamler.text.characters import HYPHENS, SOFT_HYPHEN

_HYPHENS = tuple(HYPHENS)
_CLOSING_PUNCTUATION = ".,;:!?)]" + HYPHENS
# Gaps are fractions of the taller String's height.
_MIN_WORD_GAP = 0.2
_MIN_WORD_GAP_BESIDE_SP = 0.3  # in a line that has SP elements, a missing SP is evidence against a space
_MAX_OVERLAP = 0.5  # boxes that overlap by more are placeholders
_MAX_NOISE_LINE_COUNT = 2  # between the parts of a word, within one block


@dataclass(slots=True)
class AltoLine(Line):
    """A TextLine and the elements from which `render_line` computes its text."""

    page_index: int = 0
    elements: list[etree._Element] = field(default_factory=list)  # String and SP
    hyphen: str | None = None  # the CONTENT of HYP
    first_part: etree._Element | None = None  # a String with SUBS_TYPE="HypPart1"
    second_part: etree._Element | None = None


def render_line(line: AltoLine, file_has_spaces: bool) -> None:
    """Set `line.text`, `line.first_part` and `line.second_part` from `line.elements`."""
    words: list[str] = []
    previous = None  # the preceding String, unless SP follows it
    first_part_index = second_part_index = 0
    line_has_spaces = None
    for element in line.elements:
        content = element.get("CONTENT")
        if content is None:
            previous = None
            continue
        part = element.get("SUBS_TYPE")
        if part == "HypPart2" and line.first_part is not None and first_part_index == len(words) - 1:
            words[-1] = words[-1].removesuffix("-") + content  # both parts are on this line
            line.first_part, previous = None, element
            continue
        if previous is None:
            words.append(content)
        elif part and part == previous.get("SUBS_TYPE") and _has_same_box(previous, element):
            continue  # an alternative reading, as in the Library of Congress's newspapers
        else:
            if line_has_spaces is None:
                line_has_spaces = any(sibling.get("CONTENT") is None for sibling in line.elements)
            if _is_word_break(previous, element, line_has_spaces, file_has_spaces):
                words.append(content)
            else:
                words[-1] += content
        previous = element
        if part == "HypPart1":
            line.first_part, first_part_index = element, len(words) - 1
        elif part == "HypPart2" and line.second_part is None:
            line.second_part, second_part_index = element, len(words) - 1

    # The tokenizer joins a line's last word to the next line's first, so move the parts to the line's edges.
    if line.first_part is not None and words[first_part_index + 1 :] not in ([], *([mark] for mark in HYPHENS)):
        words.append(words.pop(first_part_index))
    if second_part_index:
        words.insert(0, words.pop(second_part_index))
    line.text = " ".join(words).rstrip()
    if line.text and (line.hyphen is not None or line.first_part is not None):
        stem = line.text.rstrip(SOFT_HYPHEN)
        if stem.endswith(_HYPHENS):
            line.text = stem[:-1].rstrip() + stem[-1]
        else:
            line.text = stem + (line.hyphen if line.hyphen and line.hyphen in _HYPHENS else "-")


def _has_same_box(first: etree._Element, second: etree._Element) -> bool:
    """Return whether the Strings `first` and `second` have the same position and width."""
    return all(first.get(name, "") == second.get(name) for name in ("HPOS", "VPOS", "WIDTH"))


def _is_word_break(left: etree._Element, right: etree._Element, line_has_spaces: bool, file_has_spaces: bool) -> bool:
    """Return whether a space separates the Strings `left` and `right`, which have no SP between them.

    Jochre 3 writes punctuation as a separate String. Other systems omit SP on some lines or on all.
    """
    first_text, second_text = left.get("CONTENT"), right.get("CONTENT")
    if line_has_spaces and not second_text.strip(_CLOSING_PUNCTUATION):
        return False
    has_punctuation = not (any(map(str.isalnum, first_text)) and any(map(str.isalnum, second_text)))
    if not (file_has_spaces or has_punctuation):
        return True
    if not has_punctuation and (_measure_gap(left, right, "VPOS", "HEIGHT") or 0) > 0:
        return True  # one is above the other
    gap = _measure_gap(left, right, "HPOS", "WIDTH")
    if gap is None:
        return not (line_has_spaces or (file_has_spaces and has_punctuation))
    if gap < -_MAX_OVERLAP:
        return not (line_has_spaces and has_punctuation)
    return gap >= (_MIN_WORD_GAP_BESIDE_SP if line_has_spaces else _MIN_WORD_GAP)


def _measure_gap(first: etree._Element, second: etree._Element, position_name: str, size_name: str) -> float | None:
    """Return the distance between two Strings along one axis, in either order, or None if they have no boxes."""
    starts, ends, heights = [], [], []
    for string in (first, second):
        start, size = get_float(string, position_name), get_float(string, size_name)
        if start is None or not size:
            return None
        starts.append(start)
        ends.append(start + size)
        heights.append(get_float(string, "HEIGHT") or get_float(string.getparent(), "HEIGHT") or 0)
    return (max(starts) - min(ends)) / max(heights) if max(heights) > 0 else None


def mark_interruptions(lines: list[AltoLine]) -> None:
    """Give `Role.INTERRUPTION` to the lines, such as footnotes, between HypPart1 and its HypPart2.

    In a file for each page, the other part of the first or last such word is in the neighbouring file.
    """
    lines = [line for line in lines if line.text and line.role in (Role.UNKNOWN, Role.BODY)]
    depth_changes = [0] * (len(lines) + 1)
    open_indices: dict[str | None, int] = {}  # by SUBS_CONTENT
    spans = []
    for index, line in enumerate(lines):
        if line.second_part is not None:
            start = open_indices.pop(line.second_part.get("SUBS_CONTENT"), None)
            if start is not None and _may_continue(lines, start, index):
                spans.append((start + 1, index))
            elif start is None and not (spans or open_indices) and _continues_previous_file(lines, index):
                spans.append((0, index))
        if line.first_part is not None:
            open_indices[line.first_part.get("SUBS_CONTENT")] = index
    last_open_index = max(open_indices.values(), default=None)
    if last_open_index is not None and _continues_in_next_file(lines, last_open_index):
        spans.append((last_open_index + 1, len(lines)))
    for start, end in spans:
        depth_changes[start] += 1
        depth_changes[end] -= 1
    for line, depth in zip(lines, accumulate(depth_changes), strict=False):
        if depth:
            line.role = Role.INTERRUPTION


def _may_continue(lines: list[AltoLine], start: int, end: int) -> bool:
    """Return whether a word hyphenated on line index `start` can plausibly continue on line index `end`."""
    is_near = end - start - 1 <= _MAX_NOISE_LINE_COUNT or _ends_block(lines, start)
    return is_near and lines[end].page_index - lines[start].page_index <= 1


def _ends_block(lines: list[AltoLine], index: int) -> bool:
    """Return whether `lines[index]` is the last line of its TextBlock."""
    return index + 1 == len(lines) or lines[index].paragraph != lines[index + 1].paragraph


def _continues_previous_file(lines: list[AltoLine], index: int) -> bool:
    """Return whether the HypPart2 of `lines[index]` completes a word of the previous file, after an interruption."""
    if index == 0 or lines[index].page_index > 0:
        return False
    return _ends_block(lines, index - 1) and not lines[index - 1].text.endswith(_HYPHENS)


def _continues_in_next_file(lines: list[AltoLine], index: int) -> bool:
    """Return whether the next line does not complete the HypPart1 of `lines[index]`, by its SUBS_CONTENT."""
    part = lines[index].first_part
    if part is None or index + 1 == len(lines) or lines[index].page_index < lines[-1].page_index:
        return False
    word, stem = part.get("SUBS_CONTENT", ""), part.get("CONTENT").rstrip(HYPHENS)
    remainder = word.removeprefix(stem).strip(_CLOSING_PUNCTUATION) if word.startswith(stem) else ""
    return _ends_block(lines, index) and not lines[index + 1].text.startswith(remainder)
