"""A row filter that both SQL engines and Arrow can apply."""

from collections.abc import Collection
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from zamler.lake.views import Dialect
from zamler.util.arrays import to_arrow_strings


class InFilter(NamedTuple):
    """Matches the rows whose `column` has one of `values`, which are strings or integers."""

    column: str
    values: Collection[Any]

    def to_sql(self, dialect: Dialect) -> str:
        """Return an SQL condition. Strings are written in hex, so they need no escaping."""
        literals = sorted(
            dialect.text.format(value.encode().hex()) if isinstance(value, str) else str(value) for value in self.values
        )
        return f"{self.column} IN ({', '.join(literals)})" if literals else "false"

    def filter_rows(self, rows: pa.Table, invert: bool = False) -> pa.Table:
        """Return the `rows` that match, or with `invert` those that do not. `column` must hold strings."""
        is_match = pc.is_in(rows[self.column], to_arrow_strings(self.values))
        keep_mask = pc.invert(is_match) if invert else is_match
        return rows if pc.all(keep_mask).as_py() else rows.filter(keep_mask)
