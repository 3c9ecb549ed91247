"""The reader for plain text, in which form feeds separate the pages."""

from zamler.formats.items import Book, Page
from zamler.text.cleaning import normalize_line_ends


def read_plain_text(text: str) -> list[Book]:
    return [Book([Page(number, page) for number, page in enumerate(normalize_line_ends(text).split("\f"), start=1)])]
