"""The state of a lake's tables: their versions, and the record of how each was made.

A record changes only when all the rows of its table do. It is stored in the metadata of the table's first column, which
the same commit replaces and which checkpoints carry past log clean-up. Format 1 had it in commit metadata alone; the
migration copies it to a table property, where it serves until the table is next rewritten.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import quote, unquote

from zamler.errors import ZamlerError
from zamler.lake.location import Location
from zamler.lake.tables import FORMAT, FORMAT_PROPERTY, Table, get_tables
from zamler.util.fingerprints import compute_fingerprint

HISTORY_DEPTH = 100  # how many commits to search for the last write by a stage
RECORD_KEY = "zamler.record"
_LOST_RECORD = {"is_lost": True, "settings": {}, "files": None, "contents": 0}
_MAINTENANCE_OPERATIONS = ("VACUUM", "OPTIMIZE", "SET TBLPROPERTIES", "ADD COLUMN")  # prefixes; these change no row

Record = dict[str, Any]
ColumnMetadata = Mapping[str, Mapping[str, Any]]  # by column name, in stored order


@dataclass(frozen=True)
class TableState:
    """What the Delta log says about the current version of a table."""

    version: int
    format: int
    columns: ColumnMetadata
    record: Record  # empty if the table was created and never written
    written_version: int | None  # the version that a stage last wrote, if the log still has that commit
    commit_record: Record  # the `userMetadata` of that commit, or empty
    is_modified: bool  # whether a later commit, such as a RESTORE, may have changed rows

    @classmethod
    def from_delta(
        cls, table: Table, properties: Mapping[str, str], columns: ColumnMetadata, history: Iterable[Mapping[str, Any]]
    ) -> "TableState":
        """Build the state of `table`.

        `history` is newest first, and is consumed only up to the last commit by a stage.
        """
        table_format, commits = _parse_format(table, properties), iter(history)
        latest, written_version, commit_record, is_modified = next(commits), None, {}, False
        for commit in chain([latest], commits):
            if (commit.get("userMetadata") or "").startswith('{"zamler"'):
                written_version, commit_record = commit["version"], json.loads(commit["userMetadata"])
                break
            is_modified |= not commit.get("operation", "").startswith(_MAINTENANCE_OPERATIONS)
        if table_format == 1:
            record = commit_record or (_LOST_RECORD if latest["version"] else {})
        else:
            first_column = next(iter(columns.values()))
            record = json.loads(first_column.get(RECORD_KEY) or unquote(properties.get(RECORD_KEY, "{}")))
        return cls(latest["version"], table_format, columns, record, written_version, commit_record, is_modified)

    @property
    def has_format_1_rows(self) -> bool:
        """Whether the table has not been rewritten since format 1, even if it has been migrated."""
        return RECORD_KEY not in next(iter(self.columns.values()))


def _parse_format(table: Table, properties: Mapping[str, str]) -> int:
    if FORMAT_PROPERTY not in properties:
        raise ZamlerError(f"the table {table.name} was not made by zamler; choose another lake")
    if (table_format := int(properties[FORMAT_PROPERTY])) > FORMAT:
        mismatch = f"has format {table_format}, and this zamler reads format {FORMAT}"
        raise ZamlerError(f"the table {table.name} {mismatch}: upgrade it")
    return table_format


def build_column_metadata(table: Table, state: TableState | None, record: Record) -> dict[str, dict[str, str]]:
    """Return the metadata of each column for a commit that replaces all rows. Users' column comments are kept."""
    stored = state.columns if state else {}
    comments = {name: {"comment": column["comment"]} for name, column in stored.items() if "comment" in column}
    metadata = {name: comments.get(name, {}) for name in table.schema.names}
    metadata[table.schema.names[0]][RECORD_KEY] = json.dumps(record)
    return metadata


def build_migration_properties(record: Record) -> dict[str, str]:
    """Return the table properties that raise a table to `FORMAT`. Percent-encoding makes `record` safe in SQL."""
    return {FORMAT_PROPERTY: str(FORMAT), RECORD_KEY: quote(json.dumps(record))}


class StateReader(ABC):
    """Reads table states and book fingerprints, and caches each until `invalidate_cache` is called for its table."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._states: dict[Table, TableState | None] = {}
        self._book_fingerprints: dict[Table, dict[str, int]] = {}

    @abstractmethod
    def _read_state(self, table: Table) -> TableState | None: ...

    @abstractmethod
    def _read_book_fingerprints(self, table: Table) -> dict[str, int]: ...

    @abstractmethod
    def read_rows(self, table: Table, *columns: str) -> list[dict[str, Any]]:
        """Return `columns` (by default, all) of a small `table`, or [] if it does not exist."""

    def get_state(self, table: Table) -> TableState | None:
        """Return the state of `table`, or None if it has not been created."""
        if table not in self._states:
            self._states[table] = self._read_state(table)
        return self._states[table]

    def get_record(self, table: Table) -> Record:
        """Return the record of how `table` was made, or {} if it has not been written."""
        state = self.get_state(table)
        return state.record if state else {}

    def has_table(self, table: Table) -> bool:
        """Return whether `table` has been written. A run that was killed may have created it without writing it."""
        return bool(self.get_record(table))

    def require_table(self, table: Table) -> None:
        """Raise `ZamlerError`, naming the job to run, if `table` has not been written."""
        if not self.has_table(table):
            raise ZamlerError(f"{self.location} has no table {table.name}; run the {table.producer} job first")

    def invalidate_cache(self, table: Table) -> None:
        self._states.pop(table, None)
        self._book_fingerprints.pop(table, None)

    def get_book_fingerprints(self, table: Table) -> dict[str, int]:
        """Return the fingerprint of each book in the per-book `table`, by `doc_id`."""
        if table not in self._book_fingerprints:
            self._book_fingerprints[table] = self._read_book_fingerprints(table) if self.get_state(table) else {}
        return self._book_fingerprints[table]

    def get_table_fingerprint(self, table: Table) -> int | None:
        """Return a fingerprint of all of `table`, or None if it is missing or its record has none."""
        if self.get_state(table) and table.book_row_filter:
            return fingerprint_books(self.get_book_fingerprints(table))
        return self.get_record(table).get("contents")

    def list_tables(self) -> list[Table]:
        """Return the tables that exist. Raise `ZamlerError` if there are none."""
        tables = list(filter(self.get_state, get_tables()))
        if not tables:
            raise ZamlerError(f"there is no lake at {self.location}; make one with `zamler run BOOKS --lake LAKE`")
        return tables


def fingerprint_books(books: Mapping[str, int]) -> int:
    return compute_fingerprint(sorted(books.values()))
