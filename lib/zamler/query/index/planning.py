"""Assign books to index segments."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from zamler.util.arrays import assign_partitions


@dataclass(frozen=True)
class SegmentPlan:
    dropped_segments: set[int]
    segment_by_book: dict[str, int]  # only the books that must be indexed now


def plan_segments(
    segments: Mapping[str, int], stale_books: Collection[str], token_counts: Mapping[str, int], segment_tokens: int
) -> SegmentPlan:
    """Return the segments to drop, and the new segment of each book that is new or in a dropped segment.

    `segments` has each indexed book's segment, and `token_counts` lists every book that it should hold. Segments are
    immutable, so one with any of `stale_books` is rebuilt. So is one with less than half of `segment_tokens`, which
    keeps small runs from accumulating small segments.
    """
    tokens_by_segment: Counter[int] = Counter()
    for book, segment in segments.items():
        tokens_by_segment[segment] += token_counts.get(book, 0)
    dropped = {segments[book] for book in stale_books if book in segments}
    dropped |= {segment for segment, token_count in tokens_by_segment.items() if 2 * token_count < segment_tokens}
    books = sorted(book for book in token_counts if book not in segments or segments[book] in dropped)

    segment_count = -(-sum(token_counts[book] for book in books) // segment_tokens)
    first_segment = max(tokens_by_segment, default=-1) + 1
    partitions = assign_partitions({book: token_counts[book] for book in books}, segment_count)
    return SegmentPlan(dropped, {book: first_segment + partition_id for book, partition_id in partitions.items()})
