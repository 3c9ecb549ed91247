"""Detect running heads and page numbers by comparing each page with the nearby pages of the same book."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.characters import BODY_MARK, HEADER_MARK, NOTE_MARK, PARAGRAPH_END
from zamler.text.folding import fold
from zamler.util.arrays import compute_run_offsets, find_run_starts, has_pattern, map_lines, to_numpy

_EDGE_LINE_COUNT = 2  # lines at each edge: the page number often has a line of its own beside the head
_MAX_HEADER_BYTES = 160
_MAX_PAGE_LINES = 200  # a longer page is a text without page breaks
_NEARBY_OFFSETS = (-2, -1, 1, 2)  # in pages; facing pages often have different heads
_ROMAN_NUMERAL = "x{1,3}(?:ix|iv|v?i{0,3})|ix|iv|vi{0,3}|i{1,3}"
_PAGE_NUMBER = rf"(?i)^[\s\pZ\-*\[(]*(?:\p{{Nd}}{{1,4}}|{_ROMAN_NUMERAL})[\s\pZ\-*\])]*$"
_EDGE_NUMBERS = (r"^[\[(]?(?P<n>\d{1,4})[\])]?[\s\pZ]", r"[\s\pZ][\[(]?(?P<n>\d{1,4})[\])]?$", r"^(?P<n>\d{1,4})$")
_SPEECH = r"^-|[:,?!]$"  # a short reply or a speaker's name may start several pages by chance
_PADDING = " \t" + PARAGRAPH_END + BODY_MARK + NOTE_MARK
_MIN_INTERIOR_REPEATS = 2  # a chapter's title occurs once below the running heads that repeat it


class _EdgeLines(NamedTuple):
    """The short lines near the top or the bottom of a page."""

    lines: np.ndarray
    outer_lines: np.ndarray  # for each of `lines`: the line between it and the page's edge, or -1
    is_top: np.ndarray


def find_headers(lines: pa.Array, text_lines: np.ndarray, line_pages: np.ndarray, page_books: np.ndarray) -> np.ndarray:
    """Return a mask of the `lines` that are running heads or page numbers.

    `text_lines` holds indices into `lines`, `line_pages` each line's page index and `page_books` each page's book.
    """
    is_header = to_numpy(pc.starts_with(lines, HEADER_MARK)).copy()  # the lines that the file's markup declares
    unmarked_lines = text_lines[~is_header[text_lines]]
    edges = _find_edge_lines(lines, unmarked_lines, line_pages)
    if not len(edges.lines):
        return is_header
    texts, pages = pc.utf8_trim_whitespace(map_lines(fold, lines.take(edges.lines))), line_pages[edges.lines]
    sides, is_outermost = 2 * page_books[pages] + edges.is_top, edges.outer_lines < 0

    words, is_speech = pc.replace_substring_regex(texts, r"\PL+", ""), has_pattern(texts, _SPEECH)
    is_bottom_sentence_end = ~edges.is_top & to_numpy(pc.ends_with(texts, "."))  # such as a refrain
    may_be_head = (to_numpy(pc.utf8_length(words)) > 2) & ~is_speech & ~is_bottom_sentence_end
    word_ids = to_numpy(pc.dictionary_encode(words).indices)
    is_recurring = _is_recurring(word_ids, may_be_head, sides, pages, 1 + is_outermost)
    interior_lines = unmarked_lines[np.bincount(edges.lines, minlength=len(lines))[unmarked_lines] == 0]
    is_in_body = _is_repeated_in_body(lines, edges.lines[is_recurring], interior_lines, line_pages, page_books)
    may_be_head[is_recurring] = ~is_in_body
    is_recurring = _is_recurring(word_ids, may_be_head, sides, pages, 1 + is_outermost)
    number_texts = pc.coalesce(*(pc.struct_field(pc.extract_regex(texts, pattern), [0]) for pattern in _EDGE_NUMBERS))
    page_numbers = to_numpy(number_texts.cast(pa.int64()).fill_null(-1))
    # A number that increases with the page marks a header, however the OCR has read the words beside it.
    is_recurring |= _is_recurring(page_numbers - pages, page_numbers >= 0, sides, pages, 1)

    is_candidate = is_recurring | has_pattern(texts, _PAGE_NUMBER)
    is_header[edges.lines[is_candidate & is_outermost]] = True
    is_under_header = ~is_outermost & is_header[edges.outer_lines]
    is_header[edges.lines[is_candidate & is_under_header]] = True
    # A line above the page number is the running head.
    is_number = edges.is_top & has_pattern(texts, r"^\d{1,4}$") & (is_recurring | (page_numbers > 9))
    is_under_head = is_number & ~is_under_header & np.isin(edges.outer_lines, edges.lines[~is_speech])
    is_header[edges.lines[is_under_head]] = is_header[edges.outer_lines[is_under_head]] = True
    return is_header


def _find_edge_lines(lines: pa.Array, nonblank_lines: np.ndarray, line_pages: np.ndarray) -> _EdgeLines:
    """Return the header candidates. At least one line of each page is left out, as are lines with `BODY_MARK`."""
    offsets, sizes = compute_run_offsets(find_run_starts(line_pages[nonblank_lines])), to_numpy(pc.binary_length(lines))
    groups = []
    for depth in range(_EDGE_LINE_COUNT):
        for is_top in (True, False):
            is_eligible = (np.diff(offsets) > 2 * depth + 1) & (np.diff(offsets) <= _MAX_PAGE_LINES)
            indices = offsets[:-1][is_eligible] + depth if is_top else offsets[1:][is_eligible] - 1 - depth
            indices = indices[sizes[nonblank_lines[indices]] <= _MAX_HEADER_BYTES]
            indices = indices[~to_numpy(pc.match_substring(lines.take(nonblank_lines[indices]), BODY_MARK))]
            outer_lines = nonblank_lines[indices + (-1 if is_top else 1)] if depth else np.full(len(indices), -1)
            groups.append((nonblank_lines[indices], outer_lines, np.full(len(indices), is_top)))
    return _EdgeLines(*map(np.concatenate, zip(*groups, strict=True)))


def _is_repeated_in_body(
    lines: pa.Array, edge_lines: np.ndarray, interior_lines: np.ndarray, line_pages: np.ndarray, page_books: np.ndarray
) -> np.ndarray:
    """Return whether each of `edge_lines` is repeated in `interior_lines` on its page and nearby.

    Such a line, for example a speaker's name in a play, is not a running head.
    """
    if not len(edge_lines):
        return np.zeros(0, bool)
    sizes, radius = to_numpy(pc.binary_length(lines)), max(_NEARBY_OFFSETS)
    max_size = sizes[edge_lines].max() + len(f"{PARAGRAPH_END}{BODY_MARK}".encode())
    line_indices = np.concatenate([edge_lines, interior_lines[sizes[interior_lines] <= max_size]])
    text_ids = to_numpy(pc.dictionary_encode(pc.utf8_trim(lines.take(line_indices), _PADDING)).indices)
    pages = line_pages[line_indices]
    keys = (text_ids.astype(np.int64) << 32) + pages + radius * page_books[pages]  # books are never within `radius`
    edge_keys, interior_keys = keys[: len(edge_lines)], np.sort(keys[len(edge_lines) :])
    bounds = np.searchsorted(interior_keys, np.add.outer([-radius, 0, 1, radius + 1], edge_keys))
    return (bounds[2] > bounds[1]) & (bounds[3] - bounds[0] >= _MIN_INTERIOR_REPEATS)


def _is_recurring(
    values: np.ndarray, has_value: np.ndarray, sides: np.ndarray, pages: np.ndarray, min_counts: np.ndarray | int
) -> np.ndarray:
    """Return whether each edge line's entry in `values` recurs on at least `min_counts` nearby pages.

    A line also counts if a nearby page has the same value and meets that condition. Only lines with `has_value` and the
    same entry in `sides` (which identifies the book, and its top or bottom) are compared.
    """
    value_ids = np.unique(sides << 32 | (values - values.min()), return_inverse=True)[1]
    keys = value_ids.astype(np.int64) << 32 | (pages + max(_NEARBY_OFFSETS))
    counts = sum(np.isin(keys + offset, keys[has_value]).astype(int) for offset in _NEARBY_OFFSETS)
    return has_value & np.isin(keys, np.add.outer(keys[has_value & (counts >= min_counts)], (0, *_NEARBY_OFFSETS)))
