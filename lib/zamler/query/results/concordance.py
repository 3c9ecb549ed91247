"""Sample and sort the hits of a segment, and read them as concordance lines."""

import zlib
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zamler.ml.keyed_random import hash_keys
from zamler.query.hits import Hits, Spans
from zamler.query.index.attributes import Book, Books, encode_attribute
from zamler.query.index.segment import Segment
from zamler.query.limits import require_listable
from zamler.util import arrays
from zamler.util.arrays import to_arrow, to_arrow_strings

SORT_ORDERS = ("book", "hit", "before", "after", "year")
_MAX_CONTEXT_SORT_WORDS, _MAX_HIT_SORT_WORDS = 3, 10
_UNDATED_SORT_YEAR = 10_000

TEXT_COLUMNS = ("before", "hit", "after")
_LINE_COLUMNS = {
    "doc_id": pa.string(),
    **dict.fromkeys(["sentence_id", "position", "page", "line", "length"], pa.int32()),
    **dict.fromkeys([*TEXT_COLUMNS, *(f"{text}_tags" for text in TEXT_COLUMNS)], pa.string()),
}
LINE_SCHEMA = pa.schema(_LINE_COLUMNS)


class HitSortKey(NamedTuple):
    """The sort key and address of a hit. The order does not depend on how the books are divided into segments."""

    key: object
    doc_id: str
    start: int
    end: int
    segment: int


def list_sample_keys(segment: Segment, hits: Hits, seed: int, count: int) -> list[int]:
    """Return the `count` lowest sample keys of `hits`, sorted. A sample is the hits with the lowest keys overall."""
    sample_keys = _compute_sample_keys(segment, hits.spans, seed)
    return np.sort(sample_keys if len(sample_keys) <= count else np.partition(sample_keys, count)[:count]).tolist()


def select_sampled_spans(segment: Segment, spans: Spans, seed: int, max_sample_key: int) -> Spans:
    return spans[_compute_sample_keys(segment, spans, seed) <= max_sample_key]


def list_first_hits(segment: Segment, books: Books, spans: Spans, sort: str, count: int) -> list[HitSortKey]:
    """Return the keys of the first `count` of `spans` in the order `sort`, one of `SORT_ORDERS`."""
    is_in_order = sort == "book" or not len(spans.starts)
    spans, keys = (spans[:count], None) if is_in_order else _take_top_spans(segment, books, spans, sort, count)
    doc_ids = [segment.contents.books[book] for book in _find_book_indices(segment, spans.starts).tolist()]
    columns = (keys or [0] * len(doc_ids), doc_ids, spans.starts.tolist(), spans.ends.tolist())
    return [HitSortKey(*fields, segment.number) for fields in zip(*columns, strict=True)]


def _take_top_spans(segment: Segment, books: Books, spans: Spans, sort: str, count: int) -> tuple[Spans, list[object]]:
    """Return the first `count` of `spans` in the order `sort`, and their keys as values comparable across segments.

    Folded words are numbered in sorted order, so within the segment this sorts integers.
    """
    if sort == "year":
        keys = _get_sort_years(segment, books)[_find_book_indices(segment, spans.starts)]
        selected_rows = _select_smallest_rows(len(keys), [lambda rows: keys[rows]], count)
        return spans[selected_rows], keys[selected_rows].tolist()

    region_starts, region_ends = segment.find_region_bounds(spans.starts)
    first_positions, step, lengths = {
        "hit": (spans.starts, 1, np.minimum(spans.ends - spans.starts, _MAX_HIT_SORT_WORDS)),
        "after": (spans.ends, 1, np.minimum(region_ends - spans.ends, _MAX_CONTEXT_SORT_WORDS)),
        "before": (spans.starts - 1, -1, np.minimum(spans.starts - region_starts, _MAX_CONTEXT_SORT_WORDS)),
    }[sort]

    def make_word_key(distance: int) -> Callable[[np.ndarray], np.ndarray]:
        def get_codes(rows: np.ndarray) -> np.ndarray:
            has_word = distance < lengths[rows]
            positions = np.where(has_word, first_positions[rows] + step * distance, 0)
            return np.where(has_word, encode_attribute(segment, books, "folded", positions)[0], -1)

        return get_codes

    selected_rows = _select_smallest_rows(len(lengths), list(map(make_word_key, range(lengths.max()))), count)
    key_lengths = lengths[selected_rows]
    positions = np.repeat(first_positions[selected_rows], key_lengths) + step * arrays.compute_run_indices(key_lengths)
    words = segment.dictionary.folded.take(to_arrow(segment.get_word_ids(positions))).to_pylist()
    bounds = pairwise(arrays.compute_offsets(key_lengths).tolist())
    return spans[selected_rows], [words[start:end] for start, end in bounds]


def _find_book_indices(segment: Segment, positions: np.ndarray) -> np.ndarray:
    """Return the index in `segment.contents.books` of the book of the token at each of `positions`."""
    return segment.block_book_indices[segment.find_blocks(positions)]


def _select_smallest_rows(row_count: int, keys: list[Callable[[np.ndarray], np.ndarray]], count: int) -> np.ndarray:
    """Return the indices of the `count` smallest of `row_count` rows, by `keys`, which map row indices to values.

    The first key excludes most rows, so the others are computed for few.
    """
    rows = np.arange(row_count)
    if keys and row_count > count:
        leading_keys = keys[0](rows)
        rows = rows[leading_keys <= np.partition(leading_keys, count - 1)[count - 1]]
    return rows[np.lexsort([rows, *(key(rows) for key in reversed(keys))])[:count]]


def _get_sort_years(segment: Segment, books: Books) -> np.ndarray:
    """Return the year of each book of `segment`, with a value that sorts last for an undated one."""
    return np.array([(book in books and books[book].year) or _UNDATED_SORT_YEAR for book in segment.contents.books])


def _compute_sample_keys(segment: Segment, spans: Spans, seed: int) -> np.ndarray:
    """Hash `seed` with each span's book and offsets in that book, so that other books do not affect its key."""
    salts = hash_keys(np.array([zlib.crc32(book.encode()) for book in segment.contents.books]) + (seed << 32))
    book_indices = _find_book_indices(segment, spans.starts)
    book_starts = segment.block_offsets[np.searchsorted(segment.block_book_indices, book_indices)]
    return hash_keys(hash_keys(salts[book_indices] + spans.starts - book_starts) + spans.ends - spans.starts)


def read_lines(segment: Segment, starts: np.ndarray, ends: np.ndarray, context: int | None) -> pa.Table:
    """Return a row of `LINE_SCHEMA` for each span from `starts` to `ends`.

    A line has `context` tokens on each side, or the rest of the span's sentences if `context` is None.
    """
    sentence_ids, sentence_starts, _ = segment.find_sentence_bounds(starts)
    if context is None:
        line_starts, line_ends = sentence_starts, segment.find_sentence_bounds(ends - 1)[2]
    else:
        line_starts, line_ends = segment.find_region_bounds(starts)
        line_starts, line_ends = np.maximum(line_starts, starts - context), np.minimum(line_ends, ends + context)
    require_listable((line_ends - line_starts).sum(), "tokens")
    token_positions = arrays.concatenate_ranges(line_starts, line_ends - line_starts)
    part_lengths = np.stack([starts - line_starts, ends - starts, line_ends - ends], axis=1)  # before, hit, after
    offsets = arrays.compute_offsets(part_lengths.ravel())
    tags = to_arrow_strings(segment.tags).take(to_arrow(segment.get_tag_ids(token_positions)))
    words = segment.dictionary.get_words(segment.get_word_ids(token_positions))
    texts = [arrays.join_with_spaces(tokens, offsets) for tokens in (words, tags)]
    part_indices = [to_arrow(np.arange(part, len(offsets) - 1, 3)) for part in range(3)]
    integers = (sentence_ids, starts - sentence_starts, *segment.find_pages_and_lines(starts).T, ends - starts)
    columns = [
        to_arrow_strings(segment.contents.books).take(to_arrow(_find_book_indices(segment, starts))),
        *(to_arrow(column.astype(np.int32)) for column in integers),
        *(text.take(indices) for text in texts for indices in part_indices),
    ]
    return pa.Table.from_arrays(columns, schema=LINE_SCHEMA)


def add_book_columns(lines: pa.Table, books: Books) -> pa.Table:
    """Append the `title`, `author` and `year` of each line's book to `lines`."""
    encoded = lines["doc_id"].combine_chunks().dictionary_encode() if len(lines) else None
    distinct_books = [books.get(book, Book()) for book in encoded.dictionary.to_pylist()] if encoded else []
    for index, (name, arrow_type) in enumerate(zip(Book._fields, (pa.string(), pa.string(), pa.int32()), strict=True)):
        values = [book[index] for book in distinct_books]
        column = to_arrow_strings(None if value is None else str(value) for value in values).cast(arrow_type)
        lines = lines.append_column(name, column.take(encoded.indices) if encoded else column)
    return lines
