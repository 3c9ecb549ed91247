"""The store of a lake on Spark's only machine: Python workers read and write the Parquet files, and delta-rs commits.

This avoids passing each row through the JVM twice, and the seconds that Spark takes for each commit.
"""

import functools
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import CommitProperties, DeltaTable, Schema, Transaction
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction, RemoveAction
from pyspark.sql import SparkSession

from zamler.lake import store
from zamler.lake.execution.workers import PARTITION_ID, TASK_BYTES, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.local.delta_files import parse_partition_values
from zamler.lake.local.parquet import WRITTEN_FILE_SCHEMA, RowGroup, list_row_groups, read_row_groups, write_files
from zamler.lake.local.reader import DuckDbReader
from zamler.lake.state import Record, build_column_metadata
from zamler.lake.store import SMALL_FILE_BYTES, TRANSACTION_APP_ID, BookIds, ColumnsByTable, RowFilter, Rows, Store
from zamler.lake.tables import Table
from zamler.util import files
from zamler.util.arrays import group_by_partition, to_arrow, to_arrow_strings, to_numpy
from zamler.util.threads import count_usable_cpus

# Without this option a commit needs a hard link, which exFAT and many network mounts lack. It is safe because the run
# holds the lake's lock.
_STORAGE_OPTIONS = {"allow_unsafe_rename": "true"}


class LocalStore(Store):
    reader: DuckDbReader

    def __init__(self, spark: SparkSession, reader: DuckDbReader) -> None:
        self.spark, self.reader, self.core_count = spark, reader, count_usable_cpus()

    def scan_table(self, table: Table, columns: Sequence[str], books: BookIds, bytes_per_task: int) -> ArrowPipeline:
        read = functools.partial(_read_books, table=table, columns=columns, books=books and list(books))
        tasks = self._split_into_tasks(self._find_row_groups(table, books), bytes_per_task)
        return ArrowPipeline.from_items(self.spark, tasks, read, table.select_schema(columns))

    def scan_partitions(self, partition_ids: Mapping[str, int], columns: ColumnsByTable) -> ArrowPipeline:
        indices = [self._index_row_groups(table, "doc_id") for table in columns]
        tasks = [
            (partition_id, books, [sorted({group for book in books for group in index[book]}) for index in indices])
            for partition_id, books in group_by_partition(dict(sorted(partition_ids.items()))).items()
        ]

        def read(task: tuple[int, list[str], list[list[RowGroup]]]) -> Iterator[pa.Table]:
            partition_id, books, groups = task
            parts = [_read_in_order(*source, books) for source in zip(columns, columns.values(), groups, strict=True)]
            joined = {name: part[name] for part in parts for name in part.column_names}
            yield pa.table({PARTITION_ID.name: to_arrow(np.full(len(parts[0]), partition_id, np.int32)), **joined})

        return ArrowPipeline.from_items(self.spark, tasks, read, store.build_joined_schema(columns))

    def stream_rows(
        self, table: Table, columns: Sequence[str], books: BookIds = None, row_filter: RowFilter | None = None
    ) -> Iterator[pa.Table]:
        parts = _read_books(self._find_row_groups(table, books), table, columns, books)
        return map(row_filter, parts) if row_filter else parts

    def write_table(self, table: Table, rows: Rows, record: Record, replacing: InFilter | None) -> None:
        state, directory = self.reader.get_state(table), self._get_directory(table)
        delta_table = DeltaTable(directory, state.version, _STORAGE_OPTIONS) if state else self._create_table(table)
        removed_paths = self._find_files_to_remove(table, replacing) if replacing else []
        added_files = self._write_files(table, rows)
        if replacing and removed_paths and not table.partition_by:
            added_files += self._write_files(table, self._read_retained_rows(table, removed_paths, replacing))
        actions: list[AddAction | RemoveAction] = list(map(_build_add_action, added_files))
        actions += (_build_remove_action(Path(path), directory) for path in removed_paths)
        transaction = Transaction(TRANSACTION_APP_ID, self._get_transaction_version(table))
        properties = CommitProperties({"userMetadata": json.dumps(record)}, 0, [transaction])
        try:
            if replacing:
                _add_columns(delta_table, table)
                mode, schema = "append", delta_table.schema()
            else:
                metadata = build_column_metadata(table, state, record)
                fields = [field.with_metadata(metadata[field.name]) for field in table.schema]
                mode, schema = "overwrite", Schema.from_arrow(pa.schema(fields))
            partition_by = list(table.partition_by)
            delta_table.create_write_transaction(actions, mode, schema, partition_by, commit_properties=properties)
        except CommitFailedError as error:
            raise self.make_conflict_error(table) from error

    def set_properties(self, table: Table, properties: Mapping[str, str]) -> None:
        delta_table = DeltaTable(self._get_directory(table), storage_options=_STORAGE_OPTIONS)
        delta_table.alter.set_table_properties(dict(properties), raise_if_not_exists=False)

    def vacuum_table(self, table: Table, keep_hours: float) -> None:
        delta_table = DeltaTable(self._get_directory(table), storage_options=_STORAGE_OPTIONS)
        delta_table.vacuum(math.ceil(keep_hours), dry_run=False, enforce_retention_duration=False, full=True)

    def _get_directory(self, table: Table) -> Path:
        return Path(self.reader.location.root, table.name)

    def _create_table(self, table: Table) -> DeltaTable:
        """Create `table` empty, so that the data files of a killed first write are not mistaken for the user's."""
        directory = self._get_directory(table)
        if DeltaTable.is_deltatable(str(directory)):
            raise self.make_conflict_error(table)
        if directory.exists() and any("/_delta_log/" not in name for name in files.list_files(str(directory))):
            raise self._make_occupied_error(table)
        return DeltaTable.create(
            directory,
            table.schema,
            partition_by=list(table.partition_by),
            configuration=table.properties,
            storage_options=_STORAGE_OPTIONS,
            raise_if_key_not_exists=False,
        )

    def _split_into_tasks(self, groups: list[RowGroup], bytes_per_task: int) -> list[list[RowGroup]]:
        partition_ids = self.assign_partitions({group: group.size for group in groups}, bytes_per_task)
        return list(group_by_partition(partition_ids).values())

    def _find_row_groups(self, table: Table, books: BookIds) -> list[RowGroup]:
        """Return the row groups of `table` that contain any of `books`, or all of them if `books` is None."""
        if books is None:
            return [group for path in self.reader.get_data_paths(table) for group in list_row_groups(path)]
        groups_by_book = self._index_row_groups(table, "doc_id")
        return sorted({group for book in books for group in groups_by_book[book]})

    def _index_row_groups(self, table: Table, column: str) -> dict[Any, list[RowGroup]]:
        """Map each value of `column` to the row groups of `table` that contain it."""
        groups_by_value = defaultdict(list)
        for path in self.reader.get_data_paths(table):
            for group, values in list_row_groups(path, column).items():
                for value in values:
                    groups_by_value[value].append(group)
        return groups_by_value

    def _find_files_to_remove(self, table: Table, replacing: InFilter) -> list[str]:
        """Return the files that have rows matching `replacing`, and the small files too if there are too many."""
        paths = self.reader.get_data_paths(table)
        column, values = replacing.column, set(map(str, replacing.values))
        if table.partition_by:
            return [path for path in paths if parse_partition_values(path)[column] in values]
        groups_by_value = self._index_row_groups(table, column)
        is_merging = self._has_too_many_files(table, new_file_count=1)
        small_paths = {path for path in paths if is_merging and Path(path).stat().st_size < SMALL_FILE_BYTES}
        return sorted(small_paths | {group.path for value in values for group in groups_by_value[value]})

    def _read_retained_rows(self, table: Table, paths: list[str], replaced: InFilter) -> Rows:
        """Return the rows in the files `paths` that do not match `replaced`, and so must be written again."""
        column, values = replaced.column, set(map(str, replaced.values))
        group_values = (item for path in paths for item in list_row_groups(path, column).items())
        groups = [group for group, stored_values in group_values if stored_values - values]

        def read(task_groups: list[RowGroup]) -> Iterator[pa.Table]:
            parts = read_row_groups(task_groups, table.schema)
            return (InFilter(column, values).filter_rows(rows, invert=True) for rows in parts)

        tasks = self._split_into_tasks(groups, TASK_BYTES)
        return ArrowPipeline.from_items(self.spark, tasks, read, table.schema) if tasks[1:] else read(groups)

    def _write_files(self, table: Table, rows: Rows) -> list[dict[str, Any]]:
        """Write `rows` to new data files of `table`, and return a row of `WRITTEN_FILE_SCHEMA` for each file."""
        write = functools.partial(write_files, str(self._get_directory(table)), table)
        if isinstance(rows, ArrowPipeline):
            return [file.asDict() for file in rows.transform(write, WRITTEN_FILE_SCHEMA).to_frame().collect()]
        parts = [rows] if isinstance(rows, pa.Table) else rows
        batches = (batch for part in parts for batch in part.cast(table.schema).to_batches())
        return [file for written in write(batches) for file in written.to_pylist()]


def _add_columns(delta_table: DeltaTable, table: Table) -> None:
    """Add the columns of `table.schema` that `delta_table` lacks."""
    stored_names = {field.name for field in delta_table.schema().fields}
    if missing_names := [name for name in table.schema.names if name not in stored_names]:
        fields = Schema.from_arrow(table.select_schema(missing_names)).fields
        delta_table.alter.add_columns(fields, commit_properties=CommitProperties(max_commit_retries=0))


def _read_books(groups: list[RowGroup], table: Table, columns: Sequence[str], books: BookIds) -> Iterator[pa.Table]:
    """Read `columns` from the row groups `groups`, keeping only the rows of `books` unless that is None."""
    if books is None:
        return read_row_groups(groups, table.select_schema(columns))
    parts = read_row_groups(groups, table.select_schema({"doc_id", *columns}))
    return (InFilter("doc_id", books).filter_rows(rows).select(columns) for rows in parts)


def _read_in_order(table: Table, columns: Sequence[str], groups: list[RowGroup], books: list[str]) -> pa.Table:
    """Read `columns` of `books` from the row groups `groups`, sorted by the order of `books` and then by position."""
    book_column, order_column = store.get_order_columns(table)
    rows = pa.concat_tables(_read_books(groups, table, list({book_column, order_column, *columns}), books))
    book_indices = to_numpy(pc.index_in(rows[book_column], to_arrow_strings(books)))
    keys = book_indices.astype(np.int64) << 32 | to_numpy(rows[order_column])
    rows = rows.select(columns)
    return rows.take(to_arrow(np.argsort(keys, kind="stable"))) if (np.diff(keys) < 0).any() else rows


def _build_add_action(file: Mapping[str, Any]) -> AddAction:
    partition_values = parse_partition_values(file["path"])
    return AddAction(file["path"], file["size"], partition_values, file["modified"], True, file["stats"])


def _build_remove_action(path: Path, directory: Path) -> RemoveAction:
    relative_path, now_ms = path.relative_to(directory).as_posix(), int(1000 * time.time())
    return RemoveAction(relative_path, True, now_ms, path.stat().st_size, dict(parse_partition_values(relative_path)))
