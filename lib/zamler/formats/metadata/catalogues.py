"""Readers for the Internet Archive's _meta.xml and for CSV catalogues. Yiddish script is preferred."""

import re
from collections.abc import Iterator

from lxml import etree

from zamler.errors import ZamlerError
from zamler.formats.items import CatalogueRecord, ReadError
from zamler.formats.metadata.years import parse_year
from zamler.formats.spreadsheet import SpreadsheetRow, read_rows
from zamler.formats.xml import find_text

ARCHIVE_RANK, MARC_RANK, SPREADSHEET_RANK = 1, 2, 3
_HEADINGS = {
    "doc_id": ("docid", "identifier", "bookid", "filename", "file", "path", "id"),
    "title": ("title",),
    "author": ("author", "creator"),
    "year": ("year", "publicationyear", "date", "published"),
}


def read_archive_record(root: etree._Element) -> Iterator[CatalogueRecord]:
    """Yield the one record of an Internet Archive _meta.xml file."""
    yield CatalogueRecord(
        ARCHIVE_RANK,
        doc_id=find_text(root, "identifier"),
        title=find_text(root, "title-alt-script", "title"),
        author=find_text(root, "creator-alt-script", "creator"),
        year=parse_year(find_text(root, "date")) or parse_year(find_text(root, "year")),
    )


def read_csv_catalogue(text: str) -> Iterator[CatalogueRecord | ReadError]:
    """Return a record, or a `ReadError`, for each data row of the CSV `text`."""
    missing_header_error = "a catalogue needs a row of headings with doc_id (or id, or file), and title, author or year"
    rows = read_rows(text, _HEADINGS, lambda fields: "doc_id" in fields and len(fields) > 1, missing_header_error)
    if not rows:
        raise ZamlerError("the catalogue has headings but no rows")
    return map(_convert_row, rows)


def _convert_row(row: SpreadsheetRow) -> CatalogueRecord | ReadError:
    if row.error or not row.cells.get("doc_id"):
        return ReadError(f"line {row.line_number}", row.error or "it has no id")
    return CatalogueRecord(
        SPREADSHEET_RANK,
        doc_id=row.cells["doc_id"],
        title=row.cells.get("title") or None,
        author=row.cells.get("author") or None,
        year=parse_year(re.sub(r"^(\d)[,. ](\d{3})\b", r"\1\2", row.cells.get("year", "")) or None),  # as in "1,917"
    )
