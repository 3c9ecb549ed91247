"""`Corpus`: the segments of an index and the metadata of its books, wherever they are stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from itertools import groupby
from typing import TypeVar

import numpy as np
import pyarrow as pa

from zamler.query.cql.lexer import QueryError
from zamler.query.index.attributes import Books
from zamler.query.index.layout import SegmentContents
from zamler.query.index.segment import Segment
from zamler.query.results.concordance import LINE_SCHEMA, HitSortKey, read_lines
from zamler.util.arrays import to_arrow
from zamler.util.lazy import lazy_property

Result = TypeVar("Result")
SegmentFunction = Callable[[Segment], Result]
SegmentNumbers = Collection[int] | None  # None stands for all segments
_PASSAGE_CONTEXT_TOKENS = 120  # tokens on either side of a sentence's start


class Corpus(ABC):
    """An index as a collection of segments, with the metadata of its books."""

    books: Books
    timeout_seconds: float  # per query
    is_local = True
    originals: Mapping[str, str] = {}  # the `doc_id` of each duplicate's original
    stale_books: frozenset[str] = frozenset()  # still indexed, but removed from the lake or changed since

    @abstractmethod
    def map_segments(self, function: SegmentFunction[Result], segment_numbers: SegmentNumbers = None) -> list[Result]:
        """Return the result of `function` for each of `segment_numbers` (by default, all), in any order."""

    def describe_staleness(self, table_names: Collection[str]) -> list[str]:
        """Return a message for each way in which the index, or one of `table_names`, is out of date."""
        return []

    def read_contents(self) -> list[SegmentContents]:
        return self.map_segments(lambda segment: segment.contents)

    @lazy_property
    def indexed_tags(self) -> frozenset[str]:
        """The whole tags that occur in the index."""
        return frozenset(tag for contents in self.read_contents() for tag in contents.tags)

    @lazy_property
    def indexed_originals(self) -> Mapping[str, str]:
        """`originals`, restricted to the pairs of which the index has both books."""
        indexed = {book for contents in self.read_contents() for book in contents.books} if self.originals else set()
        return {book: original for book, original in self.originals.items() if {book, original} <= indexed}

    def read_variant_rows(self, table_name: str, column: str, values: Collection[str]) -> pa.Table:
        """Return the rows of `table_name`, a table of the variants stage, that have one of `values` in `column`."""
        raise QueryError("the lake has no variants to expand the query to; run the variants job first")

    def read_lines(self, hit_keys: list[HitSortKey], context: int | None) -> pa.Table:
        """Return a concordance line for each of `hit_keys`, in that order. Only their segments are read."""
        order = sorted(range(len(hit_keys)), key=lambda index: hit_keys[index].segment)
        spans = {
            number: np.array([(hit_keys[index].start, hit_keys[index].end) for index in indices])
            for number, indices in groupby(order, lambda index: hit_keys[index].segment)
        }

        def read(segment: Segment) -> tuple[int, pa.Table]:
            starts, ends = spans[segment.number].T
            return segment.number, read_lines(segment, starts, ends, context)

        tables = dict(self.map_segments(read, spans) if spans else [])
        if not tables:
            return pa.Table.from_batches([], LINE_SCHEMA)
        return pa.concat_tables(tables[number] for number in spans).take(to_arrow(np.argsort(order)))

    def read_passage(self, doc_id: str, sentence_id: int) -> pa.Table:
        """Return the sentences around `sentence_id` of `doc_id`, each as a line whose hit is the whole sentence."""
        if doc_id in self.stale_books:
            raise QueryError(f"the book {doc_id!r} was removed or changed after it was indexed")

        def read(segment: Segment) -> list[pa.Table]:
            start = segment.find_sentence_start(doc_id, sentence_id) if doc_id in segment.contents.books else None
            if start is None:
                return []
            (region_start,), (region_end,) = segment.find_region_bounds(np.array([start]))
            end = segment.find_sentence_bounds(np.array([start]))[2][0]
            first, last = start - _PASSAGE_CONTEXT_TOKENS, end + _PASSAGE_CONTEXT_TOKENS
            _, starts, ends = segment.find_sentence_bounds(np.arange(max(region_start, first), min(region_end, last)))
            return [read_lines(segment, np.unique(starts), np.unique(ends), 0)]

        if not (passages := [table for tables in self.map_segments(read) for table in tables]):
            raise QueryError(f"the index has no sentence {sentence_id} in a book {doc_id!r}")
        return passages[0]
