"""Delimited text as spreadsheets save it: detection of the separator and the header row, and unquoting of cells.

`read_rows` reads a table that must have a header. `split_rows` reads one whose header is optional.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from zamler.errors import ZamlerError
from zamler.formats.items import collapse_whitespace
from zamler.text.cleaning import clean_text

Headings = Mapping[str, Sequence[str]]  # the accepted headings of each field, in order of preference
NumberedRow = tuple[int, list[str]]  # a 1-based line number and the line's cells
MAX_TITLE_ROWS = 20  # above the header row
SAMPLE_ROW_COUNT = 200  # for detecting the separator and the columns
_CODE_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)  # around a table that was copied from Markdown
_EXTRA_CELLS_ERROR = "it has more cells than there are headings; put quotation marks around its text"


class SpreadsheetRow(NamedTuple):
    """A data row with its `cells` by field. `error` describes why the row is invalid, if it is."""

    line_number: int
    cells: dict[str, str]
    error: str | None


def read_rows(
    text: str, headings: Headings, has_required_fields: Callable[[Set[str]], bool], missing_header_error: str
) -> list[SpreadsheetRow]:
    """Return the non-blank data rows of `text`, in which a quoted cell may span lines.

    The separator is the first that yields a header whose fields satisfy `has_required_fields`. If none does, raise
    `ZamlerError` with `missing_header_error`.
    """

    def match_header(row: list[str]) -> dict[str, int]:
        columns = find_columns([re.sub(r"[\W_]", "", cell).lower() for cell in row], headings)
        return columns if has_required_fields(columns.keys()) else {}

    text = _CODE_FENCE.sub("", clean_text(text))
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            header = next((row for row in reader if match_header(row) or reader.line_num > MAX_TITLE_ROWS), [])
        except csv.Error:
            continue
        if columns := match_header(header):
            data_rows = (row for row in reader if any(map(str.strip, row)) and match_header(row) != columns)
            try:
                return [_convert_row(reader.line_num, row, columns, len(header)) for row in data_rows]
            except csv.Error as error:
                raise _make_quoting_error(reader.line_num, error) from error
    raise ZamlerError(missing_header_error)


def _convert_row(line_number: int, row: list[str], columns: dict[str, int], column_count: int) -> SpreadsheetRow:
    cells = {field: collapse_whitespace(row[index]) or "" for field, index in columns.items() if index < len(row)}
    return SpreadsheetRow(line_number, cells, _EXTRA_CELLS_ERROR if any(map(str.strip, row[column_count:])) else None)


def split_rows(text: str, separators: str) -> Iterator[NumberedRow]:
    """Yield the stripped cells of each non-blank line of `text`, without trailing empty cells.

    The separator is the one of `separators` that occurs in the most sampled lines, or a tab if it is in under half.
    """
    lines = [(number, line) for number, line in enumerate(clean_text(text).split("\n"), start=1) if line.strip()]
    lines = lines[1:] if lines and re.fullmatch("sep=.", lines[0][1]) else lines
    sample = [line.strip(" ") for _, line in lines[:SAMPLE_ROW_COUNT]]
    line_counts = {separator: sum(separator in line for line in sample) for separator in separators}
    separator = max(line_counts, key=line_counts.__getitem__)
    separator = separator if 2 * line_counts[separator] >= len(sample) else "\t"
    for line_number, line in lines:
        try:
            cells = [cell.strip() for cell in _split_line(line, separator)]
        except csv.Error as error:
            raise _make_quoting_error(line_number, error) from error
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line_number, cells


def _split_line(line: str, separator: str) -> list[str]:
    """Split `line` into unquoted cells. Between tabs, an unpaired quotation mark is text."""
    if '"' not in line:
        return line.split(separator)
    if separator == "\t":
        return ["" if cell == '""' else unquote_cell(cell) for cell in map(str.strip, line.split("\t"))]
    return next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True, strict=True))


def _make_quoting_error(line_number: int, error: csv.Error) -> ZamlerError:
    return ZamlerError(f"line {line_number}: {error}; is a quotation mark not closed?")


def find_columns(names: Sequence[str], headings: Headings) -> dict[str, int]:
    """Map each field of `headings` to the index in `names` of its most preferred heading, if it has any there."""
    indices = {field: [names.index(name) for name in aliases if name in names] for field, aliases in headings.items()}
    return {field: field_indices[0] for field, field_indices in indices.items() if field_indices}


def normalize_headings(cells: Iterable[str]) -> list[str]:
    """Return the `cells` of a header row stripped, unquoted and in lower case."""
    return [unquote_cell(cell.strip()).lower() for cell in cells]


def unquote_cell(cell: str) -> str:
    """Remove the quoting from `cell`, if it is validly quoted. A spreadsheet quotes תנ"ך and doubles its inner mark."""
    is_quoted = len(cell) > 2 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"') if is_quoted else cell
