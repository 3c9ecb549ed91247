"""Query any lake through Spark SQL."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

from zamler.errors import ZamlerError
from zamler.lake.damaged_files import explain_damaged_files
from zamler.lake.execution.workers import make_arrow_udf
from zamler.lake.location import Location
from zamler.lake.reader import Reader
from zamler.lake.sql_functions import SqlFunction, build_sql_functions
from zamler.lake.state import HISTORY_DEPTH, TableState
from zamler.lake.tables import Table, get_tables
from zamler.lake.views import SPARK, View, get_views
from zamler.settings import Settings
from zamler.util.arrays import split_into_batches

_MISSING_TABLE_ERROR = re.compile(
    "TABLE_OR_VIEW_NOT_FOUND|PATH_NOT_FOUND|PATH_DOES_NOT_EXIST|DELTA_MISSING_DELTA_TABLE|DELTA_TABLE_NOT_FOUND"
    "|SCHEMA_NOT_FOUND|is not a Delta table"
)
_CATALOG_COMMAND = re.compile(r"\s*(show|desc|describe|explain)\b", re.IGNORECASE)


class SparkReader(Reader):
    dialect = SPARK

    def __init__(self, spark: SparkSession, location: Location) -> None:
        super().__init__(location)
        self.spark = spark

    def get_identifier(self, table: Table) -> str:
        return self.location.get_identifier(table.name)

    def get_relation(self, table: Table) -> str:
        return add_null_columns(self.get_identifier(table), table, self.get_state(table))

    def measure_files(self, table: Table) -> tuple[int, int]:
        detail = self._describe_detail(table)
        return detail["numFiles"], detail["sizeInBytes"]

    @explain_damaged_files()
    def collect_query(self, query: str) -> list[dict[str, Any]]:
        return [row.asDict() for row in self.spark.sql(query).collect()]

    def stream_query(self, query: str) -> pa.RecordBatchReader:
        return _stream_frame(self.spark.sql(query))

    def _run_user_query(self, query: str, settings: Settings) -> pa.RecordBatchReader:
        self.register_names(settings, None if _CATALOG_COMMAND.match(query) else set(re.findall(r"\w+", query.lower())))
        try:
            with _suppress_logging():
                self._require_read_only(query)
                return self.stream_query(query)
        except AnalysisException as error:
            raise ZamlerError(str(error).split(";\n")[0]) from error

    def _require_read_only(self, query: str) -> None:
        """Raise `ZamlerError` if `query` is a command that could write.

        Spark executes a command as soon as it is parsed, so this uses EXPLAIN: only a query can define a view.
        """
        if _CATALOG_COMMAND.match(query):
            return
        try:
            self.spark.sql(f"EXPLAIN CREATE TEMPORARY VIEW zamler_query AS {query}")
        except ParseException as error:
            self.spark.sql(f"EXPLAIN {query}")  # raises for a syntax error
            raise ZamlerError("sql cannot write inside a lake: through Spark it runs only queries") from error

    def register_names(self, settings: Settings, names: Collection[str] | None = None) -> None:
        """Give the session the lake's tables, its views and zamler's functions under their plain names.

        With `names`, only those are registered, as each table takes Spark three queries to open.
        """

        def is_requested(item: Table | View | SqlFunction) -> bool:
            return names is None or item.name in names

        tables = filter(self.get_state, filter(is_requested, get_tables()))
        queries = {table.name: f"SELECT * FROM {self.get_relation(table)}" for table in tables}
        queries.update(self.build_view_queries(filter(is_requested, get_views())))
        if not queries:
            self.list_tables()  # raises if there is no lake
        for name, query in queries.items():
            self.spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW `{name}` AS {query}")
        for function in filter(is_requested, build_sql_functions(settings)):
            self.spark.udf.register(function.name, make_arrow_udf(function.compute, function.result_type))

    def _read_state(self, table: Table) -> TableState | None:
        try:
            with _suppress_logging():
                detail = self._describe_detail(table)
                history = self.collect_query(f"DESCRIBE HISTORY {self.get_identifier(table)} LIMIT {HISTORY_DEPTH}")
                schema = self.spark.sql(f"SELECT * FROM {self.get_identifier(table)}").schema
        except AnalysisException as error:
            if _MISSING_TABLE_ERROR.search(str(error)):
                return None
            raise
        columns = {field.name: field.metadata for field in schema}
        return TableState.from_delta(table, detail["properties"], columns, history)

    def _describe_detail(self, table: Table) -> dict[str, Any]:
        """Return the row of DESCRIBE DETAIL. SHOW TBLPROPERTIES would redact values that contain "token"."""
        return self.collect_query(f"DESCRIBE DETAIL {self.get_identifier(table)}")[0]


def get_missing_columns(table: Table, state: TableState | None) -> dict[str, str]:
    """Return the SQL type of each column of `table.schema` that the stored table lacks."""
    missing_fields = (field for field in table.schema if state and field.name not in state.columns)
    return {field.name: from_arrow_type(field.type).simpleString() for field in missing_fields}


def add_null_columns(relation: str, table: Table, state: TableState | None) -> str:
    """Return a FROM clause item that extends `relation` with nulls for the columns that the stored `table` lacks."""
    nulls = [f"CAST(NULL AS {sql_type}) AS `{name}`" for name, sql_type in get_missing_columns(table, state).items()]
    return f"(SELECT *, {', '.join(nulls)} FROM {relation})" if nulls else relation


@contextmanager
def _suppress_logging() -> Iterator[None]:
    """Disable logging in the block, as pyspark logs every SQL error at length, even one that is handled."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(previous_level)


def _stream_frame(frame: DataFrame) -> pa.RecordBatchReader:
    """Stream the rows of `frame` to the driver as Arrow batches, one partition at a time."""
    schema = to_arrow_schema(frame.schema)

    def to_arrow(rows: list[Row]) -> pa.RecordBatch:
        columns = [pa.array([row[index] for row in rows], arrow_type) for index, arrow_type in enumerate(schema.types)]
        return pa.RecordBatch.from_arrays(columns, schema=schema)

    def read_batches() -> Iterator[pa.RecordBatch]:
        with explain_damaged_files():
            yield from map(to_arrow, split_into_batches(rows, 10_000))

    with explain_damaged_files():  # a query with a shuffle starts to run here
        rows = frame.toLocalIterator()
    return pa.RecordBatchReader.from_batches(schema, read_batches())
