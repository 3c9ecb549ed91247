"""The reader for TEI documents and corpora. Metadata comes from `teiHeader`, and pages from `text` or `sourceDoc`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy

from lxml import etree

from zamler.formats.items import Book, Page, ReadError
from zamler.formats.metadata.years import parse_year
from zamler.formats.readers.lines import build_pages
from zamler.formats.readers.tei_text import TeiTextExtractor, extract_text

_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_DESCRIPTION_PATHS = ("{*}teiHeader/{*}fileDesc/{*}titleStmt/", "{*}teiHeader/{*}fileDesc/{*}sourceDesc//")
_NAME_TAGS = ("{*}persName", "{*}name", "{*}orgName")
_NOT_IN_NAME_TAGS = ("{*}idno", "{*}date", "{*}birth", "{*}death", "{*}affiliation", "{*}email")
_HEBREW_LETTER = re.compile("[א-ת]")


def read_tei(root: etree._Element) -> Iterator[Book | ReadError]:
    """Yield a `Book` for each TEI document under `root`, and a `ReadError` for each unexpanded XInclude."""
    documents = list(root.iter("{*}TEI", "{*}TEI.2"))
    if len(documents) > 1:  # a TEI element may only group others
        documents = [document for document in documents if document.find("{*}TEI") is None or _find_sources(document)]
    glyph_elements = root.iter("{*}char", "{*}glyph")
    glyphs = {glyph.get(_XML_ID): (glyph.findtext("{*}mapping") or "").strip() for glyph in glyph_elements}
    for number, document in enumerate(documents or [root] * bool(_find_sources(root)), start=1):
        for include in document.iterfind("{*}text//{http://www.w3.org/2001/XInclude}include"):
            reason = f"XInclude of {include.get('href')} is not followed; expand it with xmllint --xinclude"
            yield ReadError(f"line {include.sourceline}", reason)
        # The date of the printed source, and not that of the digital edition.
        date_elements = document.iterfind("{*}teiHeader//{*}sourceDesc//{*}date")
        dates = (f"{date.get('when', '')} {date.text or ''}" for date in date_elements)
        yield Book(
            _read_pages(document, glyphs),
            doc_id=None if document is root else document.get(_XML_ID, str(number)),
            title=_read_title(document, glyphs),
            author=_read_author(document, glyphs),
            year=next(filter(None, map(parse_year, dates)), None),
        )


def _find_sources(document: etree._Element) -> list[etree._Element]:
    """Return the `text` elements that have content, or else the `sourceDoc` elements, which transcribe the same."""
    texts = [text for text in document.iterchildren("{*}text") if any(map(str.strip, text.itertext()))]
    return texts or list(document.iterchildren("{*}sourceDoc"))


def _read_pages(document: etree._Element, glyphs: Mapping[str, str]) -> list[Page]:
    sources = _find_sources(document)
    if len(sources) != 1:
        group = etree.Element("group")
        group.extend(sources)
        sources = [group]
    extractor = TeiTextExtractor(sources[0], glyphs)
    return build_pages(extractor.pages, extractor.front_lines)


def _read_title(document: etree._Element, glyphs: Mapping[str, str]) -> str | None:
    """Return the main title from `titleStmt` or else `sourceDesc`, preferring Hebrew script."""
    for path in _DESCRIPTION_PATHS:
        titles = document.findall(path + "{*}title")
        main_titles = [title for title in titles if title.get("type") != "sub" and title.get("level") != "s"]
        if title := _select_script([extract_text(title, glyphs) for title in main_titles or titles]):
            return title
    return None


def _read_author(document: etree._Element, glyphs: Mapping[str, str]) -> str | None:
    """Return one name of the first author, without identifiers and dates."""
    for path in _DESCRIPTION_PATHS:
        for author in map(deepcopy, document.iterfind(path + "{*}author")):
            etree.strip_elements(author, *_NOT_IN_NAME_TAGS, with_tail=False)
            names = list(author.iterchildren(*_NAME_TAGS))
            if len(names) < 2:
                names = [author]
            if name := _select_script([extract_text(name, glyphs).removesuffix("()").strip(" ,") for name in names]):
                return name
    return None


def _select_script(texts: Sequence[str]) -> str | None:
    """Return the first of `texts` in Hebrew script, or else the first that is not empty."""
    return next(filter(_HEBREW_LETTER.search, texts), None) or next(filter(None, texts), None)
