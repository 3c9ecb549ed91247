"""`Store`, which moves rows into and out of a lake's tables. Every write is one atomic Delta commit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeAlias

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.lake.execution.workers import PARTITION_ID, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.reader import Reader
from zamler.lake.state import Record
from zamler.lake.tables import Table
from zamler.util.arrays import Key, assign_partitions

SMALL_FILE_BYTES = 2 << 20  # only smaller files are compacted, so the cost does not grow with the lake
_MAX_EXTRA_FILES = 5
DEFAULT_RETENTION_HOURS = 168  # also the minimum that Delta allows by default
TRANSACTION_APP_ID = "zamler"  # Delta skips a write whose version is not above this application's last

ColumnsByTable = Mapping[Table, Sequence[str]]
RowFilter = Callable[[pa.Table], pa.Table]  # returns a subset of the rows
BookIds = Collection[str] | None  # None stands for all books
# A pipeline is computed in the workers. From the driver, a table has few rows and an iterator any number.
Rows: TypeAlias = ArrowPipeline | pa.Table | Iterator[pa.Table]


class Store(ABC):
    """Reads each table at the version that `reader` has cached, which is the one that the stage planned from."""

    reader: Reader
    core_count = 16  # assumed for a cluster, whose size can change and is unknown over Spark Connect

    def count_tasks(self, total_size: int, size_per_task: int) -> int:
        """Return the number of tasks for `total_size` at about `size_per_task` each.

        Large tasks amortise the work per word type. The count is rounded up to a multiple of `core_count` so that no
        core is idle, unless a task would then have less than an eighth of `size_per_task`.
        """
        full_tasks = total_size / size_per_task
        return max(1, min(self.core_count * math.ceil(full_tasks / self.core_count), math.ceil(8 * full_tasks)))

    def assign_partitions(self, sizes: Mapping[Key, int], size_per_task: int) -> dict[Key, int]:
        """Return a partition id for each key of `sizes`, with about `size_per_task` in each partition."""
        return assign_partitions(sizes, self.count_tasks(sum(sizes.values()), size_per_task))

    @abstractmethod
    def scan_table(self, table: Table, columns: Sequence[str], books: BookIds, bytes_per_task: int) -> ArrowPipeline:
        """Return a pipeline over `columns` of `books`, in any row order.

        A task reads about `bytes_per_task` if the store controls the split.
        """

    @abstractmethod
    def scan_partitions(self, partition_ids: Mapping[str, int], columns: ColumnsByTable) -> ArrowPipeline:
        """Return a pipeline over the books in `partition_ids`, with a `PARTITION_ID` column and then `columns`.

        Each partition is within one task, sorted by `doc_id` and reading order. The tables in `columns` must have the
        same sentences.
        """

    @abstractmethod
    def stream_rows(
        self, table: Table, columns: Sequence[str], books: BookIds = None, row_filter: RowFilter | None = None
    ) -> Iterator[pa.Table]:
        """Yield `columns` of `books` on the driver in bounded batches, each passed through `row_filter`."""

    @abstractmethod
    def write_table(self, table: Table, rows: Rows, record: Record, replacing: InFilter | None) -> None:
        """Commit `rows` in place of those that match `replacing`, or of all. Commit nothing if another run wrote first.

        The table gains the columns that it lacks. `record` becomes the table's record only if `replacing` is None.
        """

    @abstractmethod
    def set_properties(self, table: Table, properties: Mapping[str, str]) -> None: ...

    def materialize(self, rows: ArrowPipeline) -> ArrowPipeline:
        """Return a pipeline of the same few `rows` that stays valid after their source table is written."""
        return rows

    def publish_views(self) -> None:  # noqa: B027
        """Create or update the persistent views, which only a catalog has."""

    @abstractmethod
    def vacuum_table(self, table: Table, keep_hours: float) -> None:
        """Delete the files of versions older than `keep_hours`, and the uncommitted files of killed runs."""

    def make_conflict_error(self, table: Table) -> ZamlerError:
        return ZamlerError(f"another run changed {table.name} in {self.reader.location} meanwhile; run again")

    def _make_occupied_error(self, table: Table) -> ZamlerError:
        return ZamlerError(f"{self.reader.location}/{table.name} holds other files; choose another path for the lake")

    def _has_too_many_files(self, table: Table, new_file_count: int = 0) -> bool:
        """Return whether a per-book `table` needs compaction once it has `new_file_count` more files."""
        file_count, total_bytes = self.reader.measure_files(table)
        max_file_count = _MAX_EXTRA_FILES + total_bytes // SMALL_FILE_BYTES
        return bool(table.book_row_filter) and not table.partition_by and file_count + new_file_count > max_file_count

    def _get_transaction_version(self, table: Table) -> int:
        """Return Delta's `txnVersion` for the next write.

        Two runs that planned from the same state get the same one.
        """
        state = self.reader.get_state(table)
        return (state.written_version or state.version) + 1 if state else 1


def get_order_columns(table: Table) -> list[str]:
    """Return the columns that sort the pages or sentences of `table` into reading order."""
    return ["doc_id", "sequence" if "sequence" in table.schema.names else "sentence_id"]


def build_joined_schema(columns: ColumnsByTable) -> pa.Schema:
    """Return the schema of `Store.scan_partitions` for `columns`."""
    fields = (field for table, names in columns.items() for field in table.select_schema(names))
    return pa.schema([PARTITION_ID, *fields])
