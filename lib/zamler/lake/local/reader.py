"""Query a local lake with no JVM: delta-rs lists each table's files and DuckDB reads them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.func import PythonUDFType

from zamler.errors import ZamlerError
from zamler.lake.damaged_files import explain_damaged_files
from zamler.lake.local.delta_files import open_table
from zamler.lake.local.sql_guard import check_output_paths
from zamler.lake.location import Location
from zamler.lake.reader import Reader
from zamler.lake.sql_functions import build_sql_functions
from zamler.lake.state import TableState
from zamler.lake.tables import Table
from zamler.lake.views import DUCKDB, get_views
from zamler.settings import Settings

_ROWS_PER_BATCH = 50_000
_UDF_TYPE = PythonUDFType.ARROW
_SQL_TYPES = {pa.string(): "VARCHAR", pa.list_(pa.string()): "VARCHAR[]"}


class DuckDbReader(Reader):
    """A reader that pins each table to the version that it had when it was first used."""

    dialect = DUCKDB

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self._paths: dict[Table, list[str]] = {}
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        with suppress(duckdb.InvalidInputException):  # raised in a notebook without widgets, which has no progress bar
            self.connection.execute("SET enable_progress_bar = false")  # it would draw on standard output

    def get_identifier(self, table: Table) -> str:
        return f'"{table.name}"'

    def get_data_paths(self, table: Table) -> list[str]:
        return self._paths[table] if self.get_state(table) else []

    def measure_files(self, table: Table) -> tuple[int, int]:
        return len(self.get_data_paths(table)), sum(Path(path).stat().st_size for path in self.get_data_paths(table))

    @explain_damaged_files()
    def collect_query(self, query: str) -> list[dict[str, Any]]:
        result = self.connection.execute(query)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def stream_query(self, query: str) -> pa.RecordBatchReader:
        return self.connection.sql(query).to_arrow_reader(_ROWS_PER_BATCH)

    def _run_user_query(self, query: str, settings: Settings) -> pa.RecordBatchReader:
        names = [table.name for table in self.list_tables()]
        for name, view in self.build_view_queries(get_views()):
            names.append(name)
            self.connection.execute(f"CREATE OR REPLACE VIEW {name} AS {view}")
        for function in build_sql_functions(settings):
            argument = duckdb.sqltype(_SQL_TYPES[function.parameter_type])
            output = duckdb.sqltype(_SQL_TYPES[function.result_type])
            self.connection.create_function(function.name, function.compute, [argument], output, type=_UDF_TYPE)
        try:
            check_output_paths(query, self.location.root)
            result = self.connection.sql(query)
            return pa.table({}).to_reader() if result is None else result.to_arrow_reader(_ROWS_PER_BATCH)
        except duckdb.CatalogException as error:
            first_line, listing = str(error).splitlines()[0], f"The lake has: {', '.join(sorted(names))}"
            raise ZamlerError(f"{first_line} {listing}" if "Table" in first_line else str(error)) from error
        except duckdb.Error as error:
            raise ZamlerError(str(error)) from error

    @explain_damaged_files()
    def _read_state(self, table: Table) -> TableState | None:
        """Return the state of `table`, and define a DuckDB view over the data files of that version."""
        if not (snapshot := open_table(self.location, table)):
            return None
        self._paths[table], paths = snapshot.paths, list(map(_quote_path, snapshot.paths))
        source = empty_table = f"empty_{table.name}"
        stored_columns = []
        if paths:
            partitions = [table.schema.field(name) for name in table.partition_by]
            types = ", ".join(f"{field.name}: '{field.type}'" for field in partitions)
            # A union by name reads every footer. The index has many files, and a new layout rewrites them all.
            options = f"hive_types = {{{types}}}" if partitions else "hive_partitioning = false, union_by_name = true"
            source = f"read_parquet([{', '.join(paths)}], {options})"
            stored_columns = self.connection.sql(f"FROM {source}").columns
        if not set(table.schema.names) <= set(stored_columns):
            self.connection.register(empty_table, table.schema.empty_table())
        columns = ", ".join(
            f'"{name}"' if name in stored_columns else f'(SELECT "{name}" FROM {empty_table}) AS "{name}"'
            for name in table.schema.names
        )
        query = f"SELECT {columns} FROM {source}"
        self.connection.execute(f"CREATE OR REPLACE VIEW {self.get_identifier(table)} AS {query}")
        return snapshot.state


def _quote_path(path: str) -> str:
    """Return `path` as an SQL string literal, with the characters escaped that DuckDB would read as a glob."""
    escaped_path = "".join(f"[{character}]" if character in "*?[" else character for character in path)
    return "'" + escaped_path.replace("'", "''") + "'"
