"""The reader for the Yiddish Book Center's OCR web pages and for Jochre 3's HTML export.

Only the elements that contain the book are read. The rest of the page has scripts with the user's account details.
"""

import re

import lxml.html
from lxml import etree

from zamler.errors import ZamlerError
from zamler.formats.items import Book, Page, collapse_whitespace
from zamler.formats.readers.page_builder import PageBuilder

BLOCK_TAGS = {"p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "tr", "blockquote", "pre", "section"}
_NON_TEXT_TAGS = ("script", "style", "noscript", "template", "iframe", "form", "nav", "button", "svg")
_OTHER_TAGS = (
    "a abbr article aside b bdi bdo big body br center cite code dd del dl dt em figcaption figure font footer "
    "head header hr html i img input ins label link main mark meta ol option q s select small span strong "
    "sub sup table tbody td textarea th thead time title u ul wbr "
    "address base caption col colgroup dfn embed kbd nobr object samp strike tfoot tt var"
)
_TAG_NAME = "|".join([*BLOCK_TAGS, *_NON_TEXT_TAGS, *_OTHER_TAGS.split()])
_ATTRIBUTE = r"""\s*+[\w:@.-]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++))?+"""
# The OCR text does not always escape < and &. Anything but a complete known tag or entity is text.
_STRAY_BRACKET = re.compile(
    rf"<(?!!--|!doctype|\?xml|/?(?:{'|'.join(_NON_TEXT_TAGS)})\b|/?(?:{_TAG_NAME})\b(?:{_ATTRIBUTE})*+\s*/?>)",
    re.IGNORECASE | re.ASCII,
)
_STRAY_AMPERSAND = re.compile(r"&(?!#?\w+;)", re.ASCII)
_PAGE_ANCHOR = re.compile(r"page(\d{1,9})")
# Jochre puts the title just before the first page.
_TITLE_XPATH = "string(.//h1 | self::*[starts-with(@id, 'page')]/preceding-sibling::*[1][self::h1])"
_BOOK_XPATHS = (
    "//div[contains(concat(' ', normalize-space(@class), ' '), ' m-4 ')]",
    "//div[re:test(@id, '^page[0-9]+$')]",
)


def parse_html(markup: str) -> lxml.html.HtmlElement:
    """Parse `markup`, treating stray "<" and "&" as text, and remove comments and `_NON_TEXT_TAGS`."""
    head, comment_end, tail = markup.rpartition("-->")
    markup = head + comment_end + tail.replace("<!--", "&lt;!--")  # an unclosed comment would hide the rest
    markup = _STRAY_AMPERSAND.sub("&amp;", _STRAY_BRACKET.sub("&lt;", markup))
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser)
    if fatal_errors := parser.error_log.filter_from_fatals():  # after a fatal error the tree is incomplete
        raise ZamlerError(f"this HTML cannot be parsed: {fatal_errors[0].message.strip()}")
    root = lxml.html.Element("html") if root is None else root
    etree.strip_elements(root, *_NON_TEXT_TAGS, with_tail=False)
    return root


def read_web_page(root: lxml.html.HtmlElement) -> Book:
    """Return the book in the parsed page `root`, or raise `ZamlerError` if it contains none."""
    book_elements = _find_book_elements(root)
    if not book_elements:
        raise ZamlerError('no book in this page: it has no <div class="m-4">, <div id="pageN"> or ocr_page')
    title = book_elements[0].xpath(_TITLE_XPATH)
    return Book(_extract_pages(book_elements), title=collapse_whitespace(title))


def _find_book_elements(root: lxml.html.HtmlElement) -> list[lxml.html.HtmlElement]:
    """Return the outermost elements under `root` that contain the book's text, in document order."""
    for xpath in _BOOK_XPATHS:
        matches = root.xpath(xpath, namespaces={"re": "http://exslt.org/regular-expressions"})
        # m-4 only sets a margin, so the site may use it elsewhere too.
        paged_matches = [part for part in matches if any(_get_page_number(node) is not None for node in part.iter())]
        parts = dict.fromkeys(paged_matches or sorted(matches, key=lambda part: len(part.text_content()))[-1:])
        if parts:
            return [part for part in parts if not any(outer in parts for outer in part.iterancestors())]
    return []


def _get_page_number(element: lxml.html.HtmlElement) -> int | None:
    """Return N if the `name` or `id` of `element` is "pageN", and otherwise None."""
    match = _PAGE_ANCHOR.fullmatch(element.get("name") or element.get("id") or "")
    return int(match[1]) if match else None


def _extract_pages(book_elements: list[lxml.html.HtmlElement]) -> list[Page]:
    builder = PageBuilder()
    for book_element in book_elements:
        for event, element in etree.iterwalk(book_element, events=("start", "end")):
            if event == "start" and (number := _get_page_number(element)) is not None:
                builder.start_page(number)
            if element.tag in BLOCK_TAGS or _is_second_break(element):
                builder.end_paragraph()
            elif element.tag in ("br", "hr", "td", "th"):
                builder.end_line()
            if event == "start" or element is not book_element:
                builder.add_text(element.text if event == "start" else element.tail)
    return builder.build_pages()


def _is_second_break(element: lxml.html.HtmlElement) -> bool:
    """Return whether `element` is the second of two consecutive `br` elements, which end a paragraph."""
    previous = element.getprevious() if element.tag == "br" else None
    return previous is not None and previous.tag == "br" and not (previous.tail or "").strip()
