"""The format-independent items that a reader returns: books, catalogue records and read errors."""

from dataclasses import dataclass
from typing import NamedTuple

NO_TEXT_REASON = "it has no text"


class Page(NamedTuple):
    """One page of a book. Its `number` is unique within the book."""

    number: int
    text: str  # lines are separated by "\n"; a paragraph ends at a blank line or at PARAGRAPH_END


@dataclass(frozen=True, kw_only=True)
class BookMetadata:
    """The bibliographic fields that both a book's file and a catalogue record may provide."""

    doc_id: str | None = None  # set only if the file's content specifies an id
    title: str | None = None
    author: str | None = None
    year: int | None = None


@dataclass(frozen=True)
class Book(BookMetadata):
    pages: list[Page]
    is_ocr: bool = False  # whether the format is ALTO, hOCR or PAGE XML, which often come as a file for each page


@dataclass(frozen=True)
class CatalogueRecord(BookMetadata):
    """A catalogue's metadata for a book. Among the records for one book, the highest `rank` has precedence."""

    rank: int


class ReadError(NamedTuple):
    """An unreadable part of an otherwise readable file. `position` identifies it, as in "line 3"."""

    position: str
    reason: str


FileItem = Book | CatalogueRecord | ReadError


def collapse_whitespace(text: object) -> str | None:
    """Return `text` as a stripped string with single spaces, or None if it is None or blank."""
    return " ".join(str(text).split()) or None if text is not None else None
