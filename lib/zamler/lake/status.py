"""The report of `zamler status`."""

import pyarrow as pa

from zamler.lake import tables
from zamler.lake.reader import Reader
from zamler.lake.staleness import get_staleness
from zamler.lake.tables import Table


def get_table_status(reader: Reader) -> pa.Table:
    """Return a row for each table, with its row and token counts, its staleness and the settings that produced it."""
    reader.list_tables()  # raises if there is no lake
    return pa.Table.from_pylist([_describe_table(reader, table) for table in tables.get_tables()])


def _describe_table(reader: Reader, table: Table) -> dict[str, object]:
    state = reader.get_state(table)
    if state is None or not reader.has_table(table):
        return {"table": table.name, "rows": None, "tokens": None, "state": "not made", "made with": None}
    token_sum = "sum(token_count)" if "token_count" in table.schema.names else "NULL"
    [counts] = reader.read_rows(table, f"count(*) AS row_count, CAST({token_sum} AS BIGINT) AS tokens")
    settings = ", ".join(f"{key}={value}" for key, value in state.record.get("settings", {}).items() if value != [])
    return {
        "table": table.name,
        "rows": counts["row_count"],
        "tokens": None if table is tables.INDEX else counts["tokens"],  # its parts count each token repeatedly
        "state": get_staleness(reader, table) or "up to date",
        "made with": settings,
    }
