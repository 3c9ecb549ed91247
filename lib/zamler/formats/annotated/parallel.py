"""The reader for one translation of a parallel text.

Each line is a verse, aligned by a leading id or by line number.
"""

from typing import NamedTuple

from zamler.errors import ZamlerError
from zamler.formats.spreadsheet import MAX_TITLE_ROWS, NumberedRow, find_columns, normalize_headings, unquote_cell
from zamler.text.cleaning import clean_text, is_blank
from zamler.util import files
from zamler.util.decoding import read_text

_MAX_ID_WORDS = 4  # as in "Song of Songs 1:1"
_ID_HEADINGS = ("id", "verse_id", "ref", "reference", "verse")


class Translation(NamedTuple):
    """The verses of a parallel text in one language."""

    verses: dict[str, str]  # the non-empty verses, by id or else by line number
    line_count: int | None  # None if the file has ids


def read_translation(location: str) -> Translation:
    """Read the verses at `location`. They have ids if the name ends in .tsv, or if most lines contain a tab."""
    with files.add_error_location(location):
        lines = clean_text(read_text(location)).rstrip().split("\n")
        text_lines = [(number, line) for number, line in enumerate(lines, start=1) if not is_blank(line)]
        if not text_lines:
            raise ZamlerError("the file is empty")
        tabbed_count = sum("\t" in line.strip() for _, line in text_lines)
        if not location.lower().endswith(".tsv") and tabbed_count <= len(text_lines) / 2:
            return Translation({str(number): " ".join(line.split()) for number, line in text_lines}, len(lines))
        verses: dict[str, str] = {}
        for line_number, cells in _select_columns([(number, line.split("\t")) for number, line in text_lines]):
            verse_id, text, *extra_cells = (" ".join(unquote_cell(cell.strip()).split()) for cell in (*cells, ""))
            if any(extra_cells) or not 0 < len(verse_id.split()) <= (_MAX_ID_WORDS if cells[1:] else 1):
                raise ZamlerError(f"line {line_number}: expected a verse's id, a tab, text and no further column")
            if verse_id in verses:
                raise ZamlerError(f"line {line_number}: the id {verse_id} is there twice")
            verses[verse_id] = text
        return Translation({verse_id: text for verse_id, text in verses.items() if text}, None)


def _select_columns(rows: list[NumberedRow]) -> list[NumberedRow]:
    """Drop the header and the rows above it. A header that includes `text` selects the id and text columns."""
    for header_index, (_, header) in enumerate(rows[:MAX_TITLE_ROWS]):
        names = normalize_headings(header)
        columns = find_columns(names, {"id": _ID_HEADINGS, "text": ["text"]})
        data_rows = [(number, cells) for number, cells in rows[header_index + 1 :] if cells != header]
        if len(columns) == 2:
            return [(number, _select_cells(cells, columns, len(names))) for number, cells in data_rows]
        if names[0] in _ID_HEADINGS:
            return data_rows
    return rows


def _select_cells(cells: list[str], columns: dict[str, int], column_count: int) -> list[str]:
    """Return the id and the text in `cells`, then any cells beyond `column_count`. A lone cell is unchanged."""
    padded = cells + [""] * column_count
    return [padded[columns["id"]], padded[columns["text"]], *cells[column_count:]] if cells[1:] else cells


def check_alignment(name: str, line_count: int | None, other_name: str, other_line_count: int | None) -> None:
    """Raise `ZamlerError` unless the two named translations both have ids, or have equal `Translation.line_count`."""
    if (line_count is None) != (other_line_count is None):
        with_ids, without_ids = (name, other_name) if line_count is None else (other_name, name)
        raise ZamlerError(f"{with_ids} has verse ids and {without_ids} has none; give both ids, or neither")
    if line_count != other_line_count:
        line_counts = f"{name} has {line_count:,} lines and {other_name} has {other_line_count:,}"
        raise ZamlerError(f"{line_counts}; files without ids must have the same number of lines")
