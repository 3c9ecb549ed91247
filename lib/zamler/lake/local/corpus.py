"""Search the index of a local lake in threads, with no JVM."""

import functools
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.lake.corpus import LakeCorpus
from zamler.lake.filters import InFilter
from zamler.lake.local.delta_files import ParquetReader, find_last_commit, parse_partition_values
from zamler.lake.location import Location
from zamler.lake.staleness import get_search_tables
from zamler.lake.tables import INDEX, get_table
from zamler.query.corpus import Corpus, Result, SegmentFunction, SegmentNumbers
from zamler.query.index.segment import BYTES_PER_TOKEN, Segment
from zamler.settings import SearchSettings
from zamler.util.threads import count_usable_cpus


def open_local_corpus(location: Location, settings: SearchSettings) -> Corpus:
    """Return the lake's corpus. The last one opened is reused, with its cached segments, until a table changes."""
    commits = (find_last_commit(location, table) for table in get_search_tables())
    versions = (commit and (commit, commit.stat().st_mtime_ns) for commit in commits)
    return _open_cached_corpus(location, settings, *versions)


@functools.lru_cache(maxsize=1)
def _open_cached_corpus(location: Location, settings: SearchSettings, *versions: object) -> Corpus:
    return LocalCorpus(location, settings)


class LocalCorpus(LakeCorpus):
    """A corpus whose segments are processed by one thread per CPU and cached up to `search.memory_mb`."""

    def __init__(self, location: Location, settings: SearchSettings) -> None:
        reader = ParquetReader(location)
        if not (index := reader.get_snapshot(INDEX)) or not reader.has_table(INDEX):
            raise ZamlerError(f"there is no index at {location}; make one with `zamler run BOOKS --lake LAKE`")
        self._segment_paths: dict[int, dict[str, list[str]]] = {}
        for path in index.paths:
            segment, part = parse_partition_values(path).values()
            self._segment_paths.setdefault(int(segment), {}).setdefault(part, []).append(path)
        super().__init__(reader, settings)
        self._cached_segments: dict[int, Segment] = {}
        self._free_cache_bytes = settings.memory_mb << 20
        self._pool = ThreadPoolExecutor(count_usable_cpus())
        self._read_cached_table = functools.cache(reader.read_table)

    def read_variant_rows(self, table_name: str, column: str, values: Collection[str]) -> pa.Table:
        if (rows := self._read_cached_table(get_table(table_name))) is None:
            return super().read_variant_rows(table_name, column, values)
        return InFilter(column, values).filter_rows(rows)

    def map_segments(self, function: SegmentFunction[Result], segment_numbers: SegmentNumbers = None) -> list[Result]:
        numbers = [number for number in self._segment_paths if segment_numbers is None or number in segment_numbers]
        map_function = self._pool.map if len(numbers) > 1 else map
        return list(map_function(lambda number: function(self._open_segment(number)), numbers))

    def _open_segment(self, number: int) -> Segment:
        """Return segment `number`, and cache it if it fits.

        Nothing is evicted: every query visits every segment, so an LRU cache that is too small would never hit.
        """
        if number in self._cached_segments:
            return self._cached_segments[number]
        segment = Segment(number, self._segment_paths[number])
        if segment.token_count * BYTES_PER_TOKEN <= self._free_cache_bytes:
            self._free_cache_bytes -= segment.token_count * BYTES_PER_TOKEN
            self._cached_segments[number] = segment
        return segment
