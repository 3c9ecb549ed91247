"""Search the index of any lake in Spark's workers, with the same matcher as a local search."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

import msgspec
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from zamler.errors import ZamlerError
from zamler.lake.corpus import LakeCorpus
from zamler.lake.damaged_files import explain_damaged_files
from zamler.lake.execution.workers import ArrowPipeline, collect_results
from zamler.lake.spark.reader import SparkReader
from zamler.lake.state import StateReader
from zamler.lake.tables import INDEX
from zamler.lake.variants import make_variant_reader
from zamler.nlp.annotations import get_annotation_attributes
from zamler.query.corpus import Result, SegmentFunction, SegmentNumbers
from zamler.query.index.layout import SEGMENT_SCHEMA, SegmentContents
from zamler.query.index.segment import Segment
from zamler.query.limits import Deadline, require_valid_context
from zamler.query.results.concordance import LINE_SCHEMA, add_book_columns, read_lines
from zamler.query.search import Search
from zamler.settings import SearchSettings
from zamler.util.arrays import coalesce_groups

_BINARY_COLUMNS = [field.name for field in SEGMENT_SCHEMA if field.type == pa.binary()]
_COLUMNS = ", ".join(["segment", "part", "block", *_BINARY_COLUMNS])
_LINES_PER_BATCH = 20_000


class SparkCorpus(LakeCorpus):
    is_local = False

    def __init__(self, reader: SparkReader, settings: SearchSettings, state_reader: StateReader) -> None:
        """`reader` reads the index and the variants, and `state_reader` the books' metadata and the staleness."""
        reader.require_table(INDEX)
        state = reader.get_state(INDEX)
        assert state
        super().__init__(state_reader, settings)
        self._reader = reader
        self._pinned_rows = self._read_index(f"VERSION AS OF {state.version}")  # a search may make several passes
        with _explain_read_errors():
            rows = self._pinned_rows.where(F.col("part") == "contents").select("contents").collect()
        self._contents = [msgspec.json.decode(row.contents, type=SegmentContents) for row in rows]

    def read_contents(self) -> list[SegmentContents]:
        return self._contents

    def read_variant_rows(self, table_name: str, column: str, values: Collection[str]) -> pa.Table:
        return make_variant_reader(self._reader)(table_name, column, values)

    def map_segments(self, function: SegmentFunction[Result], segment_numbers: SegmentNumbers = None) -> list[Result]:
        with _explain_read_errors():
            rows = self._pinned_rows
            rows = rows if segment_numbers is None else rows.where(F.col("segment").isin(list(segment_numbers)))
            return collect_results(self._group_by_segment(rows), _make_segment_reader(), function)

    def build_hits_frame(self, search: Search, context: int | None) -> DataFrame:
        """Return a DataFrame with a concordance line for every hit of `search`, with `context` tokens on each side.

        The hits are counted at once, which raises any error in the query and logs the search's notices. The frame is
        not pinned to a version: Spark Connect analyses it again at each action, when Delta may refuse an old one.
        """
        require_valid_context(context)
        search.count()
        matcher, hit_limits, timeout_seconds = search.matcher, search.hit_limits, self.timeout_seconds
        read_segments = _make_segment_reader()

        def read_hit_lines(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
            for segment in read_segments(batches):
                spans = matcher.match(segment, Deadline(timeout_seconds, time.monotonic()), (), hit_limits)[0].spans
                for first in range(0, len(spans.starts), _LINES_PER_BATCH):
                    chunk = spans[first : first + _LINES_PER_BATCH]
                    yield add_book_columns(read_lines(segment, chunk.starts, chunk.ends, context), matcher.scope.books)

        schema = add_book_columns(LINE_SCHEMA.empty_table(), {}).schema
        return ArrowPipeline(self._group_by_segment(self._read_index()), schema).transform(read_hit_lines).to_frame()

    def _read_index(self, version_clause: str = "") -> DataFrame:
        """Return the index's rows without the `postings` part, at the version that `version_clause` selects."""
        index = f"{self._reader.get_identifier(INDEX)} {version_clause}"
        return self._reader.spark.sql(f"SELECT {_COLUMNS} FROM {index} WHERE part <> 'postings'")

    def _group_by_segment(self, rows: DataFrame) -> DataFrame:
        """Shuffle `rows` so that each segment's are contiguous in one task."""
        return rows.repartition(max(len(self._contents), 1), "segment").sortWithinPartitions("segment")


def _make_segment_reader() -> Callable[[Iterable[pa.RecordBatch]], Iterator[Segment]]:
    """Return a function that turns a task's batches into segments. Only the driver has the annotation registry."""
    attributes = get_annotation_attributes()
    return lambda batches: (Segment.from_rows(rows, attributes) for rows in coalesce_groups(batches, "segment"))


@contextmanager
def _explain_read_errors() -> Iterator[None]:
    """Raise `ZamlerError` for a damaged data file, or if Delta refuses the version of the index that was opened."""
    try:
        with explain_damaged_files():
            yield
    except Exception as error:  # its class depends on Spark's version, and on whether the session is Connect's
        if "TIME_TRAVEL_BEYOND" in str(error):
            raise ZamlerError("the index has changed since this search was opened; search again") from error
        raise
