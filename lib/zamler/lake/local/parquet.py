"""A table's data files, written and read with Arrow."""

import functools
import json
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from zamler.lake.local.delta_files import add_missing_columns
from zamler.lake.tables import ZSTD_LEVEL, Table
from zamler.util import arrays

_MAX_BOUND_LENGTH = 256  # characters; longer minima and maxima are omitted from Delta's log
_BYTES_PER_LIST_ELEMENT = 2  # an estimate, after encoding
WRITTEN_FILE_SCHEMA = pa.schema({"path": pa.string(), "size": pa.int64(), "modified": pa.int64(), "stats": pa.string()})


_Batches = Iterable[pa.RecordBatch]


class RowGroup(NamedTuple):
    path: str
    number: int
    size: int  # in bytes, before compression


@functools.lru_cache(maxsize=100_000)  # a data file never changes
def list_row_groups(path: str, key: str | None = None) -> dict[RowGroup, frozenset[str]]:
    """Map each row group of the file `path` to its distinct values in the string column `key`, if one is given."""
    with pq.ParquetFile(path, read_dictionary=[key] if key else None) as file:
        return {
            RowGroup(path, number, file.metadata.row_group(number).total_byte_size): frozenset(
                file.read_row_group(number, [key], use_threads=False)[key].unique().to_pylist() if key else ()
            )
            for number in range(file.num_row_groups)
        }


def read_row_groups(groups: Iterable[RowGroup], schema: pa.Schema) -> Iterator[pa.Table]:
    """Yield the columns of `schema` from each of `groups`, with nulls for columns that a file lacks."""
    for path, file_groups in groupby(groups, lambda group: group.path):
        with pq.ParquetFile(path) as file:
            for group in file_groups:
                yield add_missing_columns(file.read_row_group(group.number, schema.names, use_threads=False), schema)


def write_files(directory: str, table: Table, batches: _Batches) -> Iterator[pa.Table]:
    """Write `batches` to new data files of `table` under `directory`, and yield a `WRITTEN_FILE_SCHEMA` row for each.

    The rows of each Delta partition must be contiguous in `batches`.
    """
    for partition_path, rows in _split_by_partition(batches, table.partition_by):
        groups = _split_into_row_groups(rows, table)
        for first_group in groups:
            path = Path(directory, partition_path, f"part-{uuid.uuid4()}.zstd.parquet")
            _write_file(path, table, chain([first_group], groups))
            file_info = {
                "path": path.relative_to(directory).as_posix(),
                "size": path.stat().st_size,
                "modified": int(1000 * time.time()),
                "stats": json.dumps(_collect_statistics(pq.read_metadata(path), table.statistics_column_count)),
            }
            yield pa.Table.from_pylist([file_info], WRITTEN_FILE_SCHEMA)


def _split_by_partition(batches: _Batches, keys: Sequence[str]) -> Iterator[tuple[str, _Batches]]:
    """Yield the relative directory of each partition by the columns `keys`, with its batches."""
    if not keys:
        yield "", batches
        return
    for rows in arrays.coalesce_groups(batches, keys[0]):
        for path, inner_batches in _split_by_partition(rows.drop_columns(keys[:1]).to_batches(), keys[1:]):
            yield f"{keys[0]}={rows[keys[0]][0]}/{path}", inner_batches


def _split_into_row_groups(batches: _Batches, table: Table) -> Iterator[pa.Table]:
    """Regroup `batches` into tables of about `table.row_group_bytes` each."""
    for rows in arrays.coalesce_batches(batches, 16 * table.row_group_bytes):
        byte_offsets = arrays.compute_offsets(functools.reduce(np.add, map(_estimate_value_sizes, rows.columns)))[:-1]
        group_offsets = arrays.compute_run_offsets(arrays.find_run_starts(byte_offsets // table.row_group_bytes))
        for start, end in pairwise(group_offsets):
            yield rows.slice(start, end - start)


def _estimate_value_sizes(column: pa.ChunkedArray) -> np.ndarray:
    """Return the approximate encoded size in bytes of each value of `column`."""
    if pa.types.is_list(column.type):
        return _BYTES_PER_LIST_ELEMENT * arrays.to_numpy(pc.list_value_length(column).fill_null(0))
    if pa.types.is_primitive(column.type):
        return np.ones(len(column), np.int32)
    return arrays.to_numpy(pc.binary_length(column).fill_null(0))


def _write_file(path: Path, table: Table, groups: Iterator[pa.Table]) -> None:
    """Write row groups from `groups` to `path` until they run out or the file reaches the row limit of `table`."""
    stored_schema = table.select_schema(name for name in table.schema.names if name not in table.partition_by)
    dictionary_columns = (name for name in stored_schema.names if name not in table.plain_encoded)
    options = {
        "compression": "zstd",
        "compression_level": ZSTD_LEVEL,
        "use_dictionary": table.list_leaf_paths(dictionary_columns),
        "column_encoding": dict.fromkeys(table.list_leaf_paths(table.delta_encoded), "DELTA_BINARY_PACKED"),
        "write_statistics": stored_schema.names[: table.statistics_column_count],
        "data_page_size": table.row_group_bytes,  # each page is compressed separately
        "store_schema": False,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    row_count = 0
    try:
        with pq.ParquetWriter(path, stored_schema, **options) as writer:
            for group in groups:
                writer.write_table(group, row_group_size=len(group))
                if 0 < table.max_rows_per_file <= (row_count := row_count + len(group)):
                    break
    except BaseException:  # most likely the disk is full
        with suppress(OSError):
            path.unlink()
        raise


def _collect_statistics(footer: pq.FileMetaData, column_count: int) -> dict[str, Any]:
    """Return Delta's file statistics for the first `column_count` columns of the Parquet `footer`.

    A bound that is too long is omitted, which only prevents queries from skipping the file.
    """
    min_values, max_values, null_counts = {}, {}, {}
    for column_index, name in enumerate(footer.schema.names[:column_count]):
        chunks = [footer.row_group(number).column(column_index).statistics for number in range(footer.num_row_groups)]
        null_counts[name] = sum(chunk.null_count for chunk in chunks)
        non_empty = [chunk for chunk in chunks if chunk.num_values]
        if non_empty and all(chunk.has_min_max for chunk in non_empty):
            bounds = min(chunk.min for chunk in non_empty), max(chunk.max for chunk in non_empty)
            if all(len(str(bound)) <= _MAX_BOUND_LENGTH for bound in bounds):
                min_values[name], max_values[name] = bounds
    return {"numRecords": footer.num_rows, "minValues": min_values, "maxValues": max_values, "nullCount": null_counts}
