"""List and read the data files of a local Delta table with delta-rs and Arrow."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable

from zamler.errors import ZamlerError
from zamler.lake.damaged_files import make_damaged_file_error
from zamler.lake.location import Location
from zamler.lake.state import HISTORY_DEPTH, StateReader, TableState
from zamler.lake.tables import Table


@dataclass(frozen=True)
class Snapshot:
    """One version of a local table."""

    state: TableState
    directory: Path
    delta_table: DeltaTable

    @functools.cached_property
    def paths(self) -> list[str]:
        """The data files, each checked against its size in the log."""
        actions = self.delta_table.get_add_actions()
        paths = [f"{self.directory}/{unquote(path)}" for path in actions["path"].to_pylist()]
        for path, expected_size in zip(paths, actions["size_bytes"].to_pylist(), strict=True):
            try:
                size = Path(path).stat().st_size
            except FileNotFoundError:
                raise make_damaged_file_error(path, "is missing") from None
            if size != expected_size:
                raise make_damaged_file_error(path, f"has {size:,} bytes instead of {expected_size:,}")
        return sorted(paths)


def find_last_commit(location: Location, table: Table) -> Path | None:
    """Return the path of the newest commit file of `table`, or None if it has no Delta log."""
    directory = f"{location.root}/{table.name}/_delta_log"
    try:
        names = os.listdir(directory)  # noqa: PTH208 (every search calls this for a dozen tables)
    except (FileNotFoundError, NotADirectoryError):
        return None
    name = max((name for name in names if name.endswith(".json")), default=None)
    return Path(directory, name) if name else None


def parse_partition_values(path: str) -> dict[str, str]:
    """Return the `segment` and `part` in the `path` of an index file, or {} for a file of any other table."""
    match = re.search(r"(?:^|/)segment=(?P<segment>\d+)/part=(?P<part>\w+)/[^/]+$", path)
    return match.groupdict() if match else {}


def open_table(location: Location, table: Table, history_depth: int = HISTORY_DEPTH) -> Snapshot | None:
    """Open the latest version of `table`, reading up to `history_depth` commits. Return None if it does not exist."""
    if not find_last_commit(location, table):
        return None
    directory = Path(location.root, table.name)
    delta = DeltaTable(directory)
    columns = {field.name: field.metadata for field in delta.schema().fields}
    state = TableState.from_delta(table, delta.metadata().configuration, columns, delta.history(history_depth))
    if features := {"deletionVectors", "columnMapping"} & set(delta.protocol().reader_features or []):
        raise ZamlerError(f"{directory} uses Delta's {features.pop()}, so only Spark can read it")
    return Snapshot(state, directory, delta)


def add_missing_columns(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the columns of `schema`, with nulls for those that a file written by an earlier release lacks."""
    for field in schema:
        if field.name not in rows.column_names:
            rows = rows.append_column(field, pa.nulls(len(rows), field.type))
    return rows.select(schema.names)


def read_columns(path: str, table: Table, names: Sequence[str]) -> pa.Table:
    """Read the columns `names` of one data file of `table`."""
    try:
        with pq.ParquetFile(path) as file:
            return add_missing_columns(file.read(list(names), use_threads=False), table.select_schema(names))
    except pa.ArrowInvalid as error:
        raise make_damaged_file_error(path, "is damaged") from error


class ParquetReader(StateReader):
    """Reads a local lake with delta-rs and Arrow alone. Each table stays at the version at which it was opened."""

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self._snapshots: dict[Table, Snapshot | None] = {}

    def get_snapshot(self, table: Table) -> Snapshot | None:
        return self._snapshots[table] if self.get_state(table) else None

    def read_table(self, table: Table, *columns: str) -> pa.Table | None:
        """Read `columns` (by default, all) of `table`. Return None if it has not been written."""
        if not (snapshot := self.get_snapshot(table)) or not self.has_table(table):
            return None
        schema = table.select_schema(columns or table.schema.names)
        batches = (batch for path in snapshot.paths for batch in read_columns(path, table, schema.names).to_batches())
        return pa.Table.from_batches(batches, schema)

    def read_rows(self, table: Table, *columns: str) -> list[dict[str, Any]]:
        rows = self.read_table(table, *columns)
        return rows.to_pylist() if rows else []

    def _read_state(self, table: Table) -> TableState | None:
        snapshot = self._snapshots[table] = open_table(self.location, table)
        return snapshot.state if snapshot else None

    def _read_book_fingerprints(self, table: Table) -> dict[str, int]:
        books: dict[str, int] = {}
        snapshot = self.get_snapshot(table)
        assert snapshot
        for path in snapshot.paths:
            if parse_partition_values(path).get("part", "forward") == "forward":
                rows = read_columns(path, table, ["doc_id", "fingerprint"])
                first_rows = rows.take(pc.index_in(pc.unique(rows["doc_id"]), rows["doc_id"]))
                books.update(zip(*first_rows.to_pydict().values(), strict=True))
        return books
