"""Frequency lists, collocations and hits by year: partial counts for each segment, and their sums."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.query.cql.syntax import BOOK_ATTRIBUTES, END_LABEL, START_LABEL, Reference
from zamler.query.hits import Hits
from zamler.query.index.attributes import Books, encode_attribute
from zamler.query.index.segment import Segment
from zamler.query.limits import require_listable
from zamler.util.arrays import compute_offsets, concatenate_ranges, join_with_spaces, to_arrow, to_numpy


def count_values(segment: Segment, books: Books, hits: Hits, by: Sequence[Reference]) -> pa.Table:
    """Count `hits` by the values of the references `by`, with a column for each and the column `hits`.

    Hits are grouped by integer codes, and only one hit of each group is converted to strings.
    """
    spans = hits.spans
    groups, key_spans = np.zeros(len(spans.starts), np.int64), []
    for attribute, label in ((reference.attribute, reference.label) for reference in by):
        if label in (None, START_LABEL):
            starts = spans.starts
        else:
            starts = spans.ends - 1 if label == END_LABEL else hits.get_label_positions(label, spans)
        lengths = (starts >= 0).astype(int) if label or attribute in BOOK_ATTRIBUTES else spans.ends - spans.starts
        key_spans.append((attribute, starts, lengths))
        for distance in range(lengths.max(initial=0)):
            hits.deadline.check_timeout()
            rows = np.flatnonzero(lengths > distance)
            codes = np.zeros(len(groups), np.int64)
            codes[rows] = encode_attribute(segment, books, attribute, starts[rows] + distance)[0].astype(np.int64) + 1
            groups = to_numpy(pc.dictionary_encode(to_arrow(groups << 32 | codes)).indices).astype(np.int64)
    counts = np.bincount(groups)
    representatives = np.empty(len(counts), int)
    representatives[groups] = np.arange(len(groups))
    columns = []
    for attribute, starts, lengths in key_spans:
        require_listable(lengths[representatives].sum(), "tokens")
        positions = concatenate_ranges(starts[representatives], lengths[representatives])
        codes, values = encode_attribute(segment, books, attribute, positions)
        columns.append(join_with_spaces(values.take(to_arrow(codes)), compute_offsets(lengths[representatives])))
    return pa.table([*columns, to_arrow(counts)], [*map(format_reference, by), "hits"])


def format_reference(reference: Reference) -> str:
    return f"{reference.label}.{reference.attribute}" if reference.label else reference.attribute


def sum_counts(segment_counts: list[pa.Table | None], key_columns: list[str], count_column: str) -> pa.Table:
    """Concatenate `segment_counts`, and sum `count_column` grouped by `key_columns`."""
    schema = pa.schema({**dict.fromkeys(key_columns, pa.string()), count_column: pa.int64()})
    rows = pa.concat_tables([schema.empty_table(), *filter(None, segment_counts)])
    summed = rows.group_by(key_columns).aggregate([(count_column, "sum")])
    return summed.select([*key_columns, f"{count_column}_sum"]).rename_columns(schema.names)


def count_neighbors(segment: Segment, books: Books, hits: Hits, attribute: str, before: int, after: int) -> pa.Table:
    """Count the values of `attribute` within `before` and `after` tokens of `hits`, inside their sentences.

    A token near two hits counts once, so that a count never exceeds the value's frequency.
    """
    spans = hits.spans
    window_starts = np.maximum(segment.find_sentence_bounds(spans.starts)[1], spans.starts - before)
    window_ends = np.minimum(segment.find_sentence_bounds(spans.ends - 1)[2], spans.ends + after)
    is_near = np.zeros(segment.token_count, bool)
    for distance in range(max(before, after)):
        hits.deadline.check_timeout()
        left_positions, right_positions = spans.starts - 1 - distance, spans.ends + distance
        is_near[left_positions[left_positions >= window_starts]] = True
        is_near[right_positions[right_positions < window_ends]] = True
    return _count_codes(*encode_attribute(segment, books, attribute, np.flatnonzero(is_near)), attribute, "together")


def count_tokens(segment: Segment, books: Books, block_mask: np.ndarray, attribute: str, values: pa.Array) -> pa.Table:
    """Count the occurrences of each of `values` of `attribute` in the blocks selected by `block_mask`."""
    token_positions = np.flatnonzero(np.repeat(block_mask, np.diff(segment.block_offsets)))
    counts = _count_codes(*encode_attribute(segment, books, attribute, token_positions), attribute, "frequency")
    return counts.filter(pc.is_in(counts[attribute], values))


def rank_collocates(cooccurrences: pa.Table, corpus_counts: pa.Table, hit_count: int) -> pa.Table:
    """Add the columns `frequency` and `logDice` to `cooccurrences`, and sort by the latter.

    logDice (Rychlý, 2008) is 14 for words that always co-occur, and falls by one for each halving.
    """
    attribute = cooccurrences.column_names[0]
    indices = pc.index_in(cooccurrences[attribute], corpus_counts[attribute].combine_chunks())
    frequencies = corpus_counts["frequency"].take(indices)
    scores = 14 + np.log2(2 * to_numpy(cooccurrences["together"]) / (hit_count + to_numpy(frequencies)))
    table = cooccurrences.append_column("frequency", frequencies).append_column("logDice", to_arrow(scores.round(2)))
    return table.sort_by([("logDice", "descending"), (attribute, "ascending")])


def count_by_book(segment: Segment, block_mask: np.ndarray, hits: Hits) -> dict[str, tuple[int, int]]:
    """Return (hit count, searched token count) by `doc_id`, for each book that has a block in `block_mask`."""
    books = segment.contents.books
    bounds = segment.block_offsets[np.searchsorted(segment.block_book_indices, np.arange(len(books) + 1))]
    hit_counts = np.diff(np.searchsorted(hits.spans.starts, bounds))
    token_counts = np.bincount(segment.block_book_indices, block_mask * np.diff(segment.block_offsets))
    return {books[index]: (int(hit_counts[index]), int(token_counts[index])) for index in np.flatnonzero(token_counts)}


def compute_yearly_rates(segment_counts: list[dict[str, tuple[int, int]]], books: Books) -> pa.Table:
    """Sum the results of `count_by_book` by year, with hits per million tokens. Undated books are the last row."""
    sums: dict[int | None, np.ndarray] = {}
    for book, counts in (item for counts_by_book in segment_counts for item in counts_by_book.items()):
        year = books[book].year if book in books else None
        sums[year] = sums.get(year, 0) + np.array([*counts, 1])
    years = sorted(sums, key=lambda year: (year is None, year))
    hits, tokens, book_counts = np.array([sums[year] for year in years], np.int64).reshape(-1, 3).T
    columns = {"year": pa.array(years, pa.int32()), "books": book_counts, "tokens": tokens, "hits": hits}
    return pa.table(columns | {"per_million": np.round(1e6 * hits / tokens, 2)})


def _count_codes(codes: np.ndarray, values: pa.Array, attribute: str, count_column: str) -> pa.Table:
    """Return a row for each of `values` that `codes` indexes, with its number of occurrences."""
    counts = np.bincount(codes)
    used_codes = np.flatnonzero(counts)
    return pa.table([values.take(to_arrow(used_codes)), to_arrow(counts[used_codes])], [attribute, count_column])
