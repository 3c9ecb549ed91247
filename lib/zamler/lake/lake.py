"""`Lake`, through which stages read and write tables, and the fingerprints that tell them what to recompute."""

import functools
import json
import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.lake.backend import BackendFactory, select_backend
from zamler.lake.execution.workers import TASK_BYTES, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.location import Location
from zamler.lake.staleness import get_salt, get_secondary_contents, get_text_salt
from zamler.lake.state import Record, build_migration_properties
from zamler.lake.store import BookIds, ColumnsByTable, RowFilter, Rows
from zamler.lake.stored_settings import read_stored_settings
from zamler.lake.tables import DOCUMENTS, FORMAT, LAKE_SETTINGS, SUGGESTIONS, TOKENIZED, Table
from zamler.util import files
from zamler.util.arrays import Key
from zamler.util.fingerprints import compute_fingerprint
from zamler.util.version import VERSION

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StageSpec:
    """Everything that a stage's output depends on. It is stored in the record of the output table."""

    stage: str
    source: Table | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def salt(self) -> int:
        """The value that is XORed with a book's fingerprint in `source` to give its fingerprint in the output."""
        return compute_fingerprint(self.stage, self.settings)


@dataclass(frozen=True)
class TableDiff:
    """The books that a per-book table lacks, and those that it should no longer have, as fingerprints by `doc_id`.

    A changed book is in both.
    """

    missing: dict[str, int]
    outdated: dict[str, int]

    @classmethod
    def from_fingerprints(cls, stored: Mapping[str, int], expected: Mapping[str, int]) -> "TableDiff":
        return cls(dict(expected.items() - stored.items()), dict(stored.items() - expected.items()))

    def __bool__(self) -> bool:
        return bool(self.missing or self.outdated)

    def __str__(self) -> str:
        removed_count = len(self.outdated.keys() - self.missing.keys())
        return f"{len(self.missing):,} book(s)" + (f", {removed_count:,} removed" if removed_count else "")


class Lake:
    """The tables, files and stored settings of a lake, as stages use them. `reader` answers small queries."""

    def __init__(
        self,
        spark: "SparkSession",
        location: Location,
        files_uri: str | None = None,
        backend_factory: BackendFactory = select_backend,
    ) -> None:
        self.spark, self.location = spark, location
        self.files_uri = files_uri and files.make_absolute(files_uri)
        self._store = backend_factory(location, spark).open_store(self.get_file_uri)
        self.reader = self._store.reader
        self.is_storing_settings = False  # whether changes to `settings` are committed
        self._saved_settings: dict[str, Any] = {}

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """The settings and model names that the lake stores, by dotted key."""
        settings = read_stored_settings(self.reader)
        self._saved_settings = dict(settings) if self.reader.has_table(LAKE_SETTINGS) else {}
        return settings

    def save_settings(self) -> None:
        """Commit the changes to `settings`. Every write calls this first, so no table is newer than its settings."""
        if not self.is_storing_settings:
            return
        if self.settings == self._saved_settings and self.reader.has_table(LAKE_SETTINGS):
            return
        self.reader.invalidate_cache(LAKE_SETTINGS)  # a concurrent job may have changed other keys
        stored = read_stored_settings(self.reader) if self.reader.has_table(LAKE_SETTINGS) else {}
        removed_keys = self._saved_settings.keys() - self.settings.keys()
        values = {key: value for key, value in stored.items() if key not in removed_keys}
        values |= {key: value for key, value in self.settings.items() if value != self._saved_settings.get(key)}
        rows = [{"key": key, "value": json.dumps(values[key], ensure_ascii=False)} for key in sorted(values)]
        self._commit_rows(LAKE_SETTINGS, pa.Table.from_pylist(rows, LAKE_SETTINGS.schema), StageSpec("settings"))
        self._saved_settings = dict(self.settings)

    def get_file_uri(self, name: str) -> str:
        """Return the URI of `name` in the lake's directory for files, which the driver and all workers can access."""
        self.require_files()
        return self.location.get_file_uri(self.files_uri, name)

    def require_model(self, name: str, producer_stage: str) -> str:
        """Return the URI of the lake's model `name`. Raise `ZamlerError`, naming `producer_stage`, if it is missing."""
        if files.exists(uri := self.get_file_uri(name)):
            return uri
        raise ZamlerError(f"{self.location} has no {name}; run the {producer_stage} job first, or name a model's path")

    def require_files(self) -> None:
        if not self.has_files:
            raise ZamlerError(f"{self.location} is in a catalog, so its files need a directory: --files or lake.files")

    @property
    def has_files(self) -> bool:
        """Whether the lake has a directory for files. One in a catalog has none unless `lake.files` is set."""
        return bool(self.files_uri) or not self.location.in_catalog

    def scan_table(
        self, table: Table, *columns: str, books: BookIds = None, bytes_per_task: int = TASK_BYTES
    ) -> ArrowPipeline:
        """Return a pipeline over `columns` and `books` of `table` (by default, all of each), in any row order."""
        return self._store.scan_table(table, columns or table.schema.names, books, bytes_per_task)

    def scan_books(self, table: Table, *columns: str, sizes: Mapping[str, int], size_per_task: int) -> ArrowPipeline:
        """Return a pipeline over the books in `sizes`, each within one task and in reading order.

        `size_per_task` has the unit of the values of `sizes`.
        """
        partition_ids = self.assign_partitions(dict(sorted(sizes.items())), size_per_task)
        return self.scan_partitions(partition_ids, {table: columns or table.schema.names})

    def scan_partitions(self, partition_ids: Mapping[str, int], columns: ColumnsByTable) -> ArrowPipeline:
        """Return a pipeline over `columns` of several tables, with the books grouped as in `Store.scan_partitions`."""
        return self._store.scan_partitions(partition_ids, columns)

    def stream_rows(
        self, table: Table, columns: Sequence[str], books: BookIds = None, row_filter: RowFilter | None = None
    ) -> Iterator[pa.Table]:
        """Yield `columns` of `books` on the driver in bounded batches, each passed through `row_filter`."""
        return self._store.stream_rows(table, columns, books, row_filter)

    def materialize(self, rows: ArrowPipeline) -> ArrowPipeline:
        """Return a pipeline of the same few `rows` that stays valid after their source table is written."""
        return self._store.materialize(rows)

    def count_tasks(self, total_size: int, size_per_task: int) -> int:
        """Return the number of tasks for `total_size` at up to `size_per_task` each, so that all cores are used."""
        return self._store.count_tasks(total_size, size_per_task)

    def assign_partitions(self, sizes: Mapping[Key, int], size_per_task: int) -> dict[Key, int]:
        """Return a partition id for each key of `sizes`, with up to about `size_per_task` in each partition."""
        return self._store.assign_partitions(sizes, size_per_task)

    def publish_views(self) -> None:
        """Create or update the persistent views, if the lake is in a catalog."""
        self._store.publish_views()

    def vacuum_table(self, table: Table, keep_hours: float) -> None:
        """Delete the files of versions older than `keep_hours`, and the uncommitted files of killed runs."""
        self._store.vacuum_table(table, keep_hours)
        self.reader.invalidate_cache(table)

    def diff_table(self, table: Table, spec: StageSpec) -> TableDiff:
        """Compare the per-book `table` with what `spec` would produce. Restore its record if that was lost."""
        assert spec.source
        expected = {book: source ^ spec.salt for book, source in self.reader.get_book_fingerprints(spec.source).items()}
        diff = TableDiff.from_fingerprints(self.reader.get_book_fingerprints(table), expected)
        if self.reader.get_record(table).get("is_lost") and len(diff.missing) < len(expected):
            # a matching fingerprint proves that `spec` made the table
            self._set_record(table, self._build_record(table, spec))
        return diff

    def is_current(self, table: Table, spec: StageSpec) -> bool:
        """Return whether `table`, which depends on the whole of its source, is what `spec` would produce now."""
        return self.reader.get_table_fingerprint(table) == self.compute_output_fingerprint(spec)

    def is_full_rewrite(self, table: Table, diff: TableDiff) -> bool:
        """Return whether `diff` replaces every row of `table`, as a change of `StageSpec` always does."""
        return diff.outdated.keys() == self.reader.get_book_fingerprints(table).keys()

    def replace_books(self, table: Table, diff: TableDiff, rows: ArrowPipeline, spec: StageSpec) -> None:
        """Replace the books of `diff` in `table` with `rows`, which have the fingerprints of `spec.source`."""
        if table is TOKENIZED:
            self._remove_suggestions(set(diff.outdated), spec)
        replacing = None if self.is_full_rewrite(table, diff) else InFilter("doc_id", diff.missing | diff.outdated)
        self.write_table(table, salt_fingerprints(rows, spec) if spec.source else rows, spec, replacing)

    def _remove_suggestions(self, books: set[str], spec: StageSpec) -> None:
        """Delete the suggestions for `books`, which address tokens by position, before those tokens change.

        This leaves the table `suggestions` out of date.
        """
        changed = InFilter("doc_id", books)
        if books and self.reader.read_rows(SUGGESTIONS, "doc_id", where=changed, limit=1):
            remaining = self.scan_table(SUGGESTIONS).map_batches(lambda rows: changed.filter_rows(rows, invert=True))
            self.write_table(SUGGESTIONS, remaining, StageSpec(spec.stage))
            log.info("removed the suggestions for changed books; `zamler job variants` makes new ones")

    def update_documents(self, values: Mapping[str, Mapping[str, Any]], spec: StageSpec) -> None:
        """Set columns of `documents` from `values`, which maps `doc_id` to {column: value}."""
        if self.reader.get_state(DOCUMENTS):
            rows = self.reader.read_rows(DOCUMENTS, order_by="doc_id")
            self.sync_table(DOCUMENTS, [{**row, **values.get(row["doc_id"], {})} for row in rows], spec)

    def sync_table(self, table: Table, rows: Sequence[Mapping[str, Any]], spec: StageSpec) -> None:
        """Overwrite the small `table` with `rows`, unless it already has exactly those rows."""
        stored_rows = {frozenset(row.items()) for row in self.reader.read_rows(table)}
        if stored_rows != {frozenset(row.items()) for row in rows} or not self.reader.get_state(table):
            self.write_table(table, pa.Table.from_pylist(rows, table.schema), spec)

    def write_table(self, table: Table, rows: Rows, spec: StageSpec, replacing: InFilter | None = None) -> None:
        """Commit `rows` in place of the rows of `table` that match `replacing`, or of all its rows."""
        self.save_settings()
        self._commit_rows(table, rows, spec, replacing)

    def _commit_rows(self, table: Table, rows: Rows, spec: StageSpec, replacing: InFilter | None = None) -> None:
        """Write `rows`, and raise `ZamlerError` if Delta skipped the commit because another run wrote first."""
        self.migrate_table(table)
        record = self._build_record(table, spec) | {"run": uuid.uuid4().hex}
        try:
            self._store.write_table(table, rows, record, replacing if self.reader.has_table(table) else None)
        finally:
            self.reader.invalidate_cache(table)
        if not (state := self.reader.get_state(table)) or state.commit_record.get("run") != record["run"]:
            raise self._store.make_conflict_error(table)

    def migrate_table(self, table: Table) -> None:
        """Raise `table` to the current format. The salts are stored now, as they cannot be inferred later."""
        if (state := self.reader.get_state(table)) and state.format < FORMAT:
            inferred = {
                "salt": get_salt(self.reader, table),
                "text_salt": get_text_salt(self.reader, table),
                "secondary_contents": get_secondary_contents(self.reader, table),
            }
            self._set_record(table, state.record and inferred | state.record)

    def _set_record(self, table: Table, record: Record) -> None:
        self._store.set_properties(table, build_migration_properties(record))
        self.reader.invalidate_cache(table)

    def _build_record(self, table: Table, spec: StageSpec) -> Record:
        """Return the record to store with a write of `table` by `spec`."""
        # "zamler" must be the first key: `TableState.from_delta` recognises a stage's commit by that prefix.
        record: Record = {"zamler": VERSION, "stage": spec.stage, "settings": spec.settings}
        record |= {"salt": spec.salt, "files": self.files_uri}
        if spec.source and (source := self.reader.get_state(spec.source)):
            record |= {"source": spec.source.name, "source_version": source.version}
            record["contents"] = self.compute_output_fingerprint(spec)
            record["secondary_contents"] = get_secondary_contents(self.reader, table)
            if table.book_row_filter:
                record["text_salt"] = get_text_salt(self.reader, spec.source) ^ spec.salt
        return record

    def compute_output_fingerprint(self, spec: StageSpec) -> int:
        """Return the fingerprint of the table that `spec` would produce from the current version of its source."""
        assert spec.source
        return (self.reader.get_table_fingerprint(spec.source) or 0) ^ spec.salt


def salt_fingerprints(rows: ArrowPipeline, spec: StageSpec) -> ArrowPipeline:
    """XOR the `fingerprint` column of `rows` with `spec.salt`."""
    index, salt = rows.schema.get_field_index("fingerprint"), spec.salt
    return rows.map_batches(lambda batch: batch.set_column(index, "fingerprint", pc.bit_wise_xor(batch[index], salt)))
