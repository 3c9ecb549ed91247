"""The registry of input formats. A format is one entry of `READERS` or, if it is XML, of `XML_READERS`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from lxml import etree

from zamler.errors import ZamlerError
from zamler.formats.items import NO_TEXT_REASON, Book, FileItem, ReadError
from zamler.formats.metadata.catalogues import read_archive_record, read_csv_catalogue
from zamler.formats.metadata.marc import read_binary_marc, read_marc_xml
from zamler.formats.readers.alto import read_alto
from zamler.formats.readers.conllu_text import read_conllu_text
from zamler.formats.readers.hocr import is_hocr, read_hocr
from zamler.formats.readers.html import parse_html, read_web_page
from zamler.formats.readers.json_lines import read_json_lines
from zamler.formats.readers.page_xml import read_page_xml
from zamler.formats.readers.plain_text import read_plain_text
from zamler.formats.readers.tei import read_tei
from zamler.formats.readers.visual_order import restore_logical_order
from zamler.formats.xml import get_local_name, parse_xml
from zamler.text.cleaning import is_blank
from zamler.util.decoding import ENCODING_ADVICE, decode_text

# Takes a file's content and the configured encoding. Returns None if the content is in another format.
Reader = Callable[[bytes, str], Iterable[FileItem] | None]


def _wrap_text_reader(read: Callable[[str], Iterable[FileItem]]) -> Reader:
    """Return a `Reader` that decodes the content and passes the text to `read`."""
    return lambda content, encoding: read(decode_text(content, encoding, ENCODING_ADVICE))


def _read_html(text: str) -> list[Book]:
    root = parse_html(text)
    return [read_hocr(root) if is_hocr(root) else read_web_page(root)]


def _read_xml(content: bytes, encoding: str) -> Iterable[FileItem] | None:
    """Dispatch on the root element. MARCXML is detected by its fields, as any envelope may contain it."""
    root = parse_xml(content, encoding)
    root_name = get_local_name(root).lower()
    if root_name in XML_READERS:
        return XML_READERS[root_name](root)
    if root_name == "html":
        return _wrap_text_reader(_read_html)(content, encoding)
    return read_marc_xml(root) if root.find(".//{*}datafield") is not None else None


# By the lower-case local name of the root element.
XML_READERS: dict[str, Callable[[etree._Element], Iterable[FileItem]]] = {
    "alto": read_alto,
    "pcgts": read_page_xml,
    **dict.fromkeys(["tei", "tei.2", "teicorpus", "teicorpus.2"], read_tei),
    "metadata": read_archive_record,
}
# By lower-case file suffix.
READERS: dict[str, Reader] = {
    ".txt": _wrap_text_reader(read_plain_text),
    **dict.fromkeys([".html", ".htm", ".xhtml", ".hocr"], _wrap_text_reader(_read_html)),
    **dict.fromkeys([".xml", ".tei", ".alto"], _read_xml),
    **dict.fromkeys([".jsonl", ".ndjson"], _wrap_text_reader(read_json_lines)),
    ".conllu": _wrap_text_reader(read_conllu_text),
    **dict.fromkeys([".mrc", ".marc"], lambda content, _: read_binary_marc(content)),
    ".csv": _wrap_text_reader(read_csv_catalogue),
}


def get_reader(path: str) -> Reader | None:
    """Return the reader that is registered for the suffix of `path`, or None."""
    return READERS.get(PurePosixPath(path).suffix.lower())


def read_items(path: str, content: bytes, encoding: str) -> list[FileItem] | None:
    """Return the books, records and read errors in the `content` of the file at `path`, or None if it has no reader.

    Raise `ZamlerError` if the whole file is unreadable or has no text.
    """
    reader = get_reader(path)
    raw_items = reader(content, encoding) if reader else None
    if raw_items is None:
        return None
    if not (items := list(_normalize_pages(raw_items))):
        raise ZamlerError(NO_TEXT_REASON)
    return items


def _normalize_pages(items: Iterable[FileItem]) -> Iterator[FileItem]:
    """Drop the blank pages of each book, and convert text in visual order."""
    for item in items:
        if not isinstance(item, Book):
            yield item
        elif pages := [page for page in item.pages if not is_blank(page.text)]:
            yield replace(item, pages=restore_logical_order(pages))
        elif item.doc_id:
            yield ReadError(item.doc_id, NO_TEXT_REASON)
