"""Read the Parquet files of one part of a segment, one row group at a time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from zamler.errors import ZamlerError
from zamler.util.lazy import lazy_property

ParquetSource: TypeAlias = str | pa.Buffer  # a file's path, or its bytes


class RowGroupAddress(NamedTuple):
    file_index: int
    number: int


class PartReader:
    def __init__(self, sources: Sequence[ParquetSource]) -> None:
        self._sources, self._lock = sources, threading.Lock()
        self._ranges: dict[str, list[tuple[Any, Any]]] = {}

    @lazy_property
    def row_groups(self) -> list[RowGroupAddress]:
        counts = (footer.num_row_groups for footer in self._footers)
        return [RowGroupAddress(index, number) for index, count in enumerate(counts) for number in range(count)]

    def get_value_ranges(self, column: str) -> list[tuple[Any, Any]]:
        """Return the minimum and maximum of `column` in each row group, or (None, None) if it has no statistics."""
        if column not in self._ranges:
            column_indices = [footer.schema.names.index(column) for footer in self._footers]
            statistics = (
                self._footers[file_index].row_group(number).column(column_indices[file_index]).statistics
                for file_index, number in self.row_groups
            )
            self._ranges[column] = [
                (entry.min, entry.max) if entry and entry.has_min_max else (None, None) for entry in statistics
            ]
        return self._ranges[column]

    def find_row_groups(self, **values: Any) -> list[RowGroupAddress]:
        """Return the row groups whose statistics allow a row with `values`, which are keyed by column."""
        indices: Sequence[int] = range(len(self.row_groups))
        for column, value in values.items():
            ranges = self.get_value_ranges(column)
            indices = [i for i in indices if ranges[i][0] is None or ranges[i][0] <= value <= ranges[i][1]]
        return [self.row_groups[index] for index in indices]

    def read_row_group(self, row_group: RowGroupAddress, columns: list[str]) -> pa.Table:
        file = self._files[row_group.file_index]
        with self._lock, _report_damage(self._sources[row_group.file_index]):
            return file.read_row_group(row_group.number, columns, use_threads=False)

    @lazy_property
    def _files(self) -> list[pq.ParquetFile]:
        return list(map(_open_source, self._sources))

    @lazy_property
    def _footers(self) -> list[pq.FileMetaData]:
        return [file.metadata for file in self._files]


def _open_source(source: ParquetSource) -> pq.ParquetFile:
    with _report_damage(source):
        return pq.ParquetFile(_map_file(source) if isinstance(source, str) else source, pre_buffer=False)


@contextmanager
def _report_damage(source: ParquetSource) -> Iterator[None]:
    """Turn a failure to read the file `source` into a `ZamlerError` that names the file and the remedy."""
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        if not isinstance(source, str):
            raise
        detail = " ".join(str(error).split())
        cause = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({detail})"
        remedy = "restore it, or remove the table `index` and run the index job"
        raise ZamlerError(f"the data file {source} {cause}: {remedy}") from error


def _map_file(path: str) -> pa.Buffer:
    """Memory-map `path` and close its descriptor, as a large index has more files than a process may keep open."""
    with pa.memory_map(path) as file:
        return file.read_buffer()
