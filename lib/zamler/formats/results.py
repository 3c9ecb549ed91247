"""Writers of query results as an aligned text table, as CSV and as JSON."""

import csv
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, count, islice, starmap
from typing import Any, TextIO

import pyarrow as pa

from zamler.errors import ZamlerError

BYTE_ORDER_MARK = "\ufeff"  # Excel detects UTF-8 in a CSV file only by this mark
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER_TYPE_TESTS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
_WIDTH_SAMPLE_ROWS = 10_000


def write_table(result: pa.RecordBatchReader, output: TextIO) -> None:
    """Write `result` in aligned columns, whose widths are measured on the first `_WIDTH_SAMPLE_ROWS` rows."""
    is_number = [any(has_type(field.type) for has_type in _NUMBER_TYPE_TESTS) for field in result.schema]
    rows = ([_format_printable(value) for value in row] for row in _iterate_rows(result))
    sample_rows = [result.schema.names, *islice(rows, _WIDTH_SAMPLE_ROWS)]
    widths = [max(map(_measure_width, column)) for column in zip(*sample_rows, strict=True)]
    for row in chain(sample_rows[:1], [["-" * width for width in widths]], sample_rows[1:], rows):
        cells = starmap(_pad_cell, zip(row, widths, is_number, strict=True))
        output.write("  ".join(cells).rstrip() + "\n")


def _pad_cell(cell: str, width: int, is_right_aligned: bool) -> str:
    padding = " " * (width - _measure_width(cell))
    return padding + cell if is_right_aligned else cell + padding


def write_csv(result: pa.RecordBatchReader, output: TextIO) -> None:
    """Write `result` as CSV with a header row, escaping text that a spreadsheet would evaluate as a formula."""
    writer = csv.writer(output, lineterminator="\n")
    for row in chain([result.schema.names], _iterate_rows(result)):
        writer.writerow(map(_format_csv_cell, row))


def write_json(result: pa.RecordBatchReader, output: TextIO) -> None:
    """Write `result` as a JSON array with one object on each line."""
    keys = _make_unique(result.schema.names)
    output.write("[")
    for index, row in enumerate(_iterate_rows(result)):
        output.write(("," if index else "") + "\n" + _format_json(dict(zip(keys, row, strict=True))))
    output.write("\n]\n")


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}


def _make_unique(column_names: list[str]) -> list[str]:
    """Give each repeat of a name the first free suffix of _1, _2 and so on, as JSON keys must differ."""
    keys: list[str] = []
    for name in column_names:
        candidates = (f"{name}_{suffix}" for suffix in count(1))
        keys.append(next(key for key in candidates if key not in (*keys, *column_names)) if name in keys else name)
    return keys


def _iterate_rows(result: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in result:
        try:
            columns = [column.to_pylist() for column in batch.columns]
        except OverflowError as error:
            raise ZamlerError("the result has a date outside the years 1 to 9999; cast it to VARCHAR") from error
        yield from zip(*(map(_normalize_number, values) for values in columns), strict=True)


def _normalize_number(value: Any) -> Any:
    """Convert a `Decimal` to int or float, and NaN or infinity to None. Return any other `value` unchanged."""
    if isinstance(value, Decimal):  # DuckDB returns sums as decimals
        return int(value) if value == int(value) else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _format_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda raw: raw.hex() if isinstance(raw, bytes) else str(raw))


def _format_text(value: Any) -> str:
    return "" if value is None else _format_json(value) if isinstance(value, list | dict | bytes) else str(value)


def _format_csv_cell(value: Any) -> str:
    """Format `value`, with a leading apostrophe if it would be evaluated as a formula. A single sign is not one."""
    is_formula = isinstance(value, str) and len(value) > 1 and value.startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else _format_text(value)


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_csv` may have added to `cell`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def _format_printable(value: Any) -> str:
    """Format `value` with its control characters escaped, so that they do not reach the terminal."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], _format_text(value))


def _measure_width(cell: str) -> int:
    """Return the number of terminal columns of `cell`, in which combining marks take none."""
    return sum(not unicodedata.combining(character) for character in cell)
