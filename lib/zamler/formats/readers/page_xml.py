"""The reader for PAGE XML, of any version, as Transkribus, eScriptorium, kraken and OCR-D write it."""

import re
from collections.abc import Iterator

from lxml import etree

from zamler.formats.items import Book
from zamler.formats.readers.lines import Line, Role, build_pages, ignore_default_labels, parse_role
from zamler.formats.readers.reading_order import find_rank, rank_identifiers, sort_by_rank
from zamler.formats.readers.visual_order import restore_word_order
from zamler.formats.xml import get_float, get_local_name

_REGION_TAGS = ("{*}TextRegion", "{*}TableCell")  # TableCell is Transkribus's extension
_CUSTOM_INDEX = re.compile(r"readingOrder\s*\{[^}]*?index:\s*(\d{1,9})")
_CUSTOM_TYPE = re.compile(r"structure\s*\{[^}]*?type:\s*([^;}]+)")


def read_page_xml(root: etree._Element) -> list[Book]:
    """Return the one book in the PAGE XML document `root`, with its pages numbered in file order."""
    return [Book(build_pages((None, _read_lines(page)) for page in root.iterchildren("{*}Page")), is_ocr=True)]


def _read_lines(page: etree._Element) -> list[Line]:
    """Return the lines of `page` in reading order. Text comes from the TextLine, else its Words, else the region."""
    lines: list[Line] = []
    unjoined_lines: list[tuple[Line, list[etree._Element]]] = []  # those that have text only in their Words
    for region in _sort_regions(page):
        role = _get_role(region)
        text_lines = _sort_by_index(list(region.iterchildren("{*}TextLine")))
        region_lines = [Line(_get_text_equivalent(text_line), region, role) for text_line in text_lines]
        word_lists = [
            (line, words)
            for line, text_line in zip(region_lines, text_lines, strict=True)
            if not line.text and (words := [word for word in text_line.iterchildren("{*}Word") if _get_word(word)])
        ]
        unjoined_lines += word_lists
        if not (word_lists or any(line.text for line in region_lines) or _has_nested_text(region)):
            region_lines = [Line(text, region, role) for text in _get_text_equivalent(region).splitlines()]
        lines += region_lines
    restore_word_order([words for _, words in unjoined_lines], _get_word, _get_left)
    for line, words in unjoined_lines:
        line.text = " ".join(map(_get_word, words))
    ignore_default_labels(lines)
    return lines


def _sort_regions(page: etree._Element) -> list[etree._Element]:
    """Order the text regions by ReadingOrder or, without one, by their own indices."""
    regions = list(page.iter(*_REGION_TAGS))
    orders = page.iterchildren("{*}ReadingOrder")
    ranks = rank_identifiers(identifier for order in orders for identifier in _iterate_references(order))
    if not ranks:
        return list(_iterate_regions(page))
    return [regions[index] for index in sort_by_rank([find_rank(region, "id", ranks) for region in regions])]


def _iterate_regions(parent: etree._Element) -> Iterator[etree._Element]:
    """Yield the text regions under `parent` depth first, with siblings sorted by their indices."""
    children = [child for child in parent.iterchildren("*") if get_local_name(child).endswith(("Region", "TableCell"))]
    for child in _sort_by_index(children):
        if get_local_name(child) in ("TextRegion", "TableCell"):
            yield child
        yield from _iterate_regions(child)


def _iterate_references(group: etree._Element) -> Iterator[str]:
    """Yield the region ids under `group` in order. A group's own region follows its members."""
    members = [member for member in group.iterchildren("*") if get_local_name(member) not in ("UserDefined", "Labels")]
    for member in _sort_by_index(members):
        yield from _iterate_references(member)
    if identifier := group.get("regionRef"):
        yield identifier


def _sort_by_index(elements: list[etree._Element]) -> list[etree._Element]:
    """Sort `elements` by the attribute `index` or Transkribus's equivalent in `custom`, if all have one."""
    indices = []
    for element in elements:
        match = _CUSTOM_INDEX.search(element.get("custom", ""))
        index = get_float(element, "index")
        if index is None and match is None:
            return elements
        indices.append(int(match[1]) if index is None and match else index or 0)
    return [element for _, element in sorted(zip(indices, elements, strict=True), key=lambda pair: pair[0])]


def _get_role(region: etree._Element) -> Role:
    """Return the role of `region`. The type in `custom` has priority, as Transkribus leaves `type` at its default."""
    match = _CUSTOM_TYPE.search(region.get("custom", ""))
    role = parse_role(match[1]) if match else Role.UNKNOWN
    return parse_role(region.get("type", "")) if role is Role.UNKNOWN else role


def _has_nested_text(region: etree._Element) -> bool:
    """Return whether a region inside `region` has text, which the TextEquiv of `region` would repeat."""
    nested_regions = region.iterdescendants(*_REGION_TAGS)
    return any(_get_text_equivalent(element) for nested in nested_regions for element in nested.iter("*"))


def _get_text_equivalent(element: etree._Element) -> str:
    """Return the text of the TextEquiv with the lowest index. The others are alternative readings."""
    equivalents = element.iterchildren("{*}TextEquiv")
    main = min(equivalents, key=lambda equivalent: get_float(equivalent, "index") or 0, default=None)
    return "" if main is None else (main.findtext("{*}Unicode") or main.findtext("{*}PlainText") or "").strip()


def _get_word(word: etree._Element) -> str:
    """Return the text of the Word element `word`, or else the joined text of its Glyphs."""
    return _get_text_equivalent(word) or "".join(map(_get_text_equivalent, word.iterchildren("{*}Glyph")))


def _get_left(word: etree._Element) -> float | None:
    """Return the lowest x coordinate of the outline of `word`, or None if it has none."""
    coordinates = word.find("{*}Coords")
    points = "" if coordinates is None else coordinates.get("points", "")
    return min(map(float, re.findall(r"(-?\d+(?:\.\d+)?),", points)), default=None)
