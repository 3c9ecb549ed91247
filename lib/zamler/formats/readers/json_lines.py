"""The reader for JSON Lines with a `text` field. Lines with the same id, or with none, are the pages of one book."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from zamler.errors import ZamlerError
from zamler.formats.items import Book, Page, ReadError, collapse_whitespace
from zamler.formats.metadata.years import parse_year
from zamler.text.characters import PARAGRAPH_END
from zamler.text.cleaning import normalize_line_ends


class _JsonLine(msgspec.Struct):
    text: str | None  # pandas writes null for a blank page
    doc_id: str | int | None = None
    id: str | int | None = None
    page: int | None = None
    title: str | None = None
    author: str | None = None
    year: str | int | float | None = None


def read_json_lines(text: str) -> Iterator[Book | ReadError]:
    """Yield a `ReadError` for each invalid line of `text`, and then a `Book` for each id."""
    if text.lstrip().startswith("["):
        raise ZamlerError("it is a JSON array, not JSON Lines; write one object on each line, as `jq -c '.[]'` does")
    books: dict[str | None, list[_JsonLine]] = defaultdict(list)
    rows = text.split("\n")
    for line_number, row in enumerate(rows, start=1):
        try:
            if row.strip():
                line = msgspec.convert(json.loads(row, parse_constant=lambda _: None), _JsonLine, strict=False)
                msgspec.json.encode(line)  # raises for a lone surrogate, which JSON allows and UTF-8 does not
                if not 0 <= (line.page or 0) < 2**30:
                    raise msgspec.ValidationError(f"page {line.page} is out of range")
                doc_id = collapse_whitespace(line.id if line.doc_id is None else line.doc_id)
                books[doc_id and unicodedata.normalize("NFC", doc_id)].append(line)
        except json.JSONDecodeError as error:
            advice = "; the file ends in this line, so it may be truncated" if line_number == len(rows) else ""
            yield ReadError(f"line {line_number}", f"not a JSON object ({error.msg}: column {error.colno}){advice}")
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            yield ReadError(f"line {line_number}", str(error))
    for doc_id, lines in books.items():
        title, author = (collapse_whitespace(_get_first_value(lines, name)) for name in ("title", "author"))
        year = parse_year(_get_first_value(lines, "year"))
        yield Book(list(_build_pages(lines)), doc_id=doc_id, title=title, author=author, year=year)


def _get_first_value(lines: list[_JsonLine], field_name: str) -> object:
    """Return the first non-empty value of the field `field_name` in `lines`, or None."""
    return next(filter(None, (getattr(line, field_name) for line in lines)), None)


def _build_pages(lines: list[_JsonLine]) -> Iterator[Page]:
    """Return the pages of `lines` by ascending number. A line without `page` follows the previous line's page."""
    texts: dict[int, list[str]] = defaultdict(list)
    number = 0
    for line in lines:
        first_number = number + 1 if line.page is None else line.page
        for number, text in enumerate(normalize_line_ends(line.text or "").split("\f"), start=first_number):
            texts[number].append(text)
    return (Page(number, f"{PARAGRAPH_END}\n".join(texts[number])) for number in sorted(texts))
