"""`Reader`, which queries a lake from the driver through an SQL engine: DuckDB or Spark."""

import logging
import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from zamler.lake.filters import InFilter
from zamler.lake.staleness import describe_staleness, find_outdated_books, find_stale_books
from zamler.lake.state import StateReader
from zamler.lake.tables import VOCABULARY, Table, get_tables
from zamler.lake.views import Dialect, View, filter_books, get_views
from zamler.settings import Settings

log = logging.getLogger(__name__)

# The group is empty for a string, a comment or an alias.
_SQL_NAME = re.compile(r"'[^']*'|--.*|/\*(?s:.*?)\*/|\bas\s+[\"`]?\w+|(\w+)")


class Reader(StateReader):
    """A backend implements the abstract methods. Stages use the others, and so contain no SQL."""

    dialect: Dialect

    @abstractmethod
    def get_identifier(self, table: Table) -> str:
        """Return the name of `table` in this engine's SQL."""

    def get_relation(self, table: Table) -> str:
        """Return a FROM clause item with every column of `table.schema`; one that is not stored is null."""
        return self.get_identifier(table)

    @abstractmethod
    def measure_files(self, table: Table) -> tuple[int, int]:
        """Return the number of data files of `table`, and their total size in bytes."""

    @abstractmethod
    def collect_query(self, query: str) -> list[dict[str, Any]]:
        """Run `query`, whose result must be small, and return its rows."""

    @abstractmethod
    def stream_query(self, query: str) -> pa.RecordBatchReader:
        """Run `query`, and stream its result, which may be of any size."""

    @abstractmethod
    def _run_user_query(self, query: str, settings: Settings) -> pa.RecordBatchReader:
        """Register the tables, views and functions, and run `query` unless it could write inside a lake."""

    def run_sql(self, query: str, settings: Settings) -> pa.RecordBatchReader:
        """Run a user's query, in which the tables, views and functions go by their plain names.

        A warning is logged for each table or view in `query` that is out of date.
        """
        for message in self._describe_stale_inputs(set(_SQL_NAME.findall(query.lower()))):
            log.warning("%s", message)
        return self._run_user_query(query, settings)  # last, as DuckDB allows one open result

    def _describe_stale_inputs(self, names: Collection[str]) -> Iterator[str]:
        yield from filter(None, (describe_staleness(self, table) for table in get_tables() if table.name in names))
        for view in (view for view in get_views() if view.name in names):
            # A view's last table is out of date whenever its others are.
            if message := describe_staleness(self, table := view.tables[-1]):
                omitted_count = len(find_outdated_books(self, table)) if table.book_row_filter else 0
                effect = f"leaves out {omitted_count:,} book(s)" if omitted_count else "is not current"
                yield f"{view.name} {effect}, as {message}"

    def read_rows(
        self, table: Table, *columns: str, where: InFilter | None = None, order_by: str = "", limit: int | None = None
    ) -> list[dict[str, Any]]:
        """Return the rows of `read_batches`, which must be few, or [] if `table` does not exist."""
        return self._collect_rows(table, columns, self._format_clauses(where, order_by, limit))

    def read_batches(
        self, table: Table, *columns: str, where: InFilter | None = None, order_by: str = "", limit: int | None = None
    ) -> pa.RecordBatchReader:
        """Stream `columns` (by default, all) of `table`. `order_by` is a list of columns as in SQL's ORDER BY."""
        return self.stream_query(self._build_select(table, columns, self._format_clauses(where, order_by, limit)))

    def read_book_values(self, table: Table, column: str) -> dict[str, Any]:
        """Return the value of `column` in the first row of each book of the per-book `table`, by `doc_id`."""
        rows = self._collect_rows(table, ["doc_id", column], f"WHERE {table.book_row_filter}")
        return {row["doc_id"]: row[column] for row in rows}

    def read_frequent_words(self, min_count: int, max_words: int) -> pa.Table:
        """Return the `word` and `frequency` of the `max_words` most frequent words with at least `min_count` tokens."""
        clauses = f"WHERE frequency >= {min_count} ORDER BY frequency DESC, word LIMIT {max_words}"
        return self.stream_query(self._build_select(VOCABULARY, ["word", "frequency"], clauses)).read_all()

    def find_attested_words(self, folded_words: Collection[str]) -> set[str]:
        """Return those of `folded_words` that are in the vocabulary."""
        self.require_table(VOCABULARY)
        requested, batches = pa.array(folded_words, pa.string()), self.read_batches(VOCABULARY, "folded")
        return {word for batch in batches for word in batch[0].filter(pc.is_in(batch[0], requested)).to_pylist()}

    def count_rows(self, table: Table) -> int:
        return self.read_rows(table, "count(*) AS total")[0]["total"]

    def sum_column(self, table: Table, column: str) -> int:
        """Return the sum of the integer `column` of `table`, or 0 if it has no rows."""
        return self.read_rows(table, f"CAST(coalesce(sum({column}), 0) AS BIGINT) AS total")[0]["total"]

    def sum_by_keys(self, table: Table, column: str, keys: Sequence[str], where: InFilter | None = None) -> pa.Table:
        """Return the columns `keys`, and as `total` the sum of `column` in each of their groups."""
        clauses = f"{self._format_clauses(where)} GROUP BY {', '.join(keys)}"
        return self.stream_query(self._build_select(table, [*keys, f"sum({column}) AS total"], clauses)).read_all()

    def count_tokens_by_book(self, table: Table, books: Collection[str] | None = None) -> dict[str, int]:
        rows = self._collect_rows(table, ["doc_id", "sum(token_count) AS tokens"], "GROUP BY doc_id")
        return {row["doc_id"]: row["tokens"] for row in rows if books is None or row["doc_id"] in books}

    def _read_book_fingerprints(self, table: Table) -> dict[str, int]:
        return self.read_book_values(table, "fingerprint")

    def _collect_rows(self, table: Table, columns: Sequence[str], clauses: str) -> list[dict[str, Any]]:
        return self.collect_query(self._build_select(table, columns, clauses)) if self.get_state(table) else []

    def _build_select(self, table: Table, columns: Sequence[str], clauses: str) -> str:
        self.get_state(table)  # DuckDB has no view of the table until then
        return f"SELECT {', '.join(columns) or '*'} FROM {self.get_relation(table)} {clauses}"

    def _format_clauses(self, where: InFilter | None, order_by: str = "", limit: int | None = None) -> str:
        clauses = {"WHERE": where and where.to_sql(self.dialect), "ORDER BY": order_by, "LIMIT": limit}
        return " ".join(f"{keyword} {argument}" for keyword, argument in clauses.items() if argument)

    def build_view_queries(self, views: Iterable[View]) -> Iterator[tuple[str, str]]:
        """Yield the name and query of each of `views` whose tables exist. The queries omit the stale books."""
        for view in views:
            if all(map(self.get_state, view.tables)):
                yield view.name, view.build_query(self.dialect, *map(self._omit_stale_books, view.tables))

    def _omit_stale_books(self, table: Table) -> str:
        """Return a FROM clause item for the rows of `table` that are not in stale books."""
        stale = InFilter("fingerprint", find_stale_books(self, table).values() if table.book_row_filter else ())
        return filter_books(self.get_relation(table), f"NOT {stale.to_sql(self.dialect)}" if stale.values else None)
