"""The reader for ALTO, of any version. The text is each String's CONTENT; Glyph and ALTERNATIVE are ignored."""

from collections.abc import Iterator, Mapping

from lxml import etree

from zamler.formats.items import Book
from zamler.formats.readers.alto_lines import AltoLine, mark_interruptions, render_line
from zamler.formats.readers.lines import Role, build_pages, ignore_default_labels, parse_role
from zamler.formats.readers.page_numbers import parse_page_label
from zamler.formats.readers.reading_order import find_rank, rank_identifiers, sort_by_rank
from zamler.formats.readers.visual_order import restore_word_order
from zamler.formats.xml import get_float, get_local_name

_MARGIN_ROLES = {
    **dict.fromkeys(["TopMargin", "BottomMargin"], Role.HEADER),
    **dict.fromkeys(["LeftMargin", "RightMargin", "InnerMargin", "OuterMargin"], Role.INTERRUPTION),
}
_BLOCK_TAGS = ("{*}TextBlock", "{*}ComposedBlock", "{*}Illustration", "{*}GraphicalElement")


def read_alto(root: etree._Element) -> list[Book]:
    """Return the one book in the ALTO document `root`, with its lines in reading order."""
    ranks = _read_reading_order(root)
    tag_roles = {tag.get("ID"): parse_role(tag.get("LABEL", "")) for tag in root.iterfind("{*}Tags/*")}
    page_elements = list(root.iter("{*}Page"))
    pages = [_read_lines(page, page_index, ranks, tag_roles) for page_index, page in enumerate(page_elements)]
    lines = [line for page_lines in pages for line in page_lines]
    restore_word_order(
        [line.elements for line in lines],
        get_text=lambda element: element.get("CONTENT", " "),
        get_left=lambda element: get_float(element, "HPOS"),
    )
    file_has_spaces = next(root.iter("{*}SP"), None) is not None
    for line in lines:
        render_line(line, file_has_spaces)
    ignore_default_labels(lines)
    mark_interruptions(lines)
    return [Book(build_pages(zip(_read_page_labels(root, page_elements), pages, strict=True)), is_ocr=True)]


def _read_page_labels(root: etree._Element, pages: list[etree._Element]) -> list[int | None]:
    """Return each page's PHYSICAL_IMG_NR, counted from 1. Tesseract and kraken count from 0."""
    labels = [parse_page_label(page.get("PHYSICAL_IMG_NR")) for page in pages]
    software_names = (name.text or "" for name in root.iterfind("{*}Description//{*}softwareName"))
    is_zero_based = 0 in labels or next(software_names, "").startswith("tesseract ")
    return [None if label is None else label + is_zero_based for label in labels]


def _read_reading_order(root: etree._Element) -> dict[str, int]:
    """Map each ID in ReadingOrder to its index. Of several orders for one element, the first applies."""
    # `iterwalk` yields a group after its members, so the group's own REF follows theirs.
    elements = (element for order in root.iterfind("{*}ReadingOrder") for _, element in etree.iterwalk(order))
    return rank_identifiers(identifier for element in elements for identifier in element.get("REF", "").split())


def _read_lines(
    page: etree._Element, page_index: int, ranks: Mapping[str, int], tag_roles: Mapping[str, Role]
) -> list[AltoLine]:
    """Return the lines of `page` in reading order, with their elements and roles but with empty `text`."""
    lines, line_ranks = [], []
    for block in _iterate_blocks(page):
        role, rank = _get_role(block, tag_roles), None
        for text_line in block.iterchildren("{*}TextLine"):
            line = AltoLine("", block, role, page_index, list(text_line.iterchildren("{*}String", "{*}SP")))
            line.hyphen = next((hyphen.get("CONTENT", "") for hyphen in text_line.iterchildren("{*}HYP")), None)
            lines.append(line)
            if ranks:
                line_rank = _rank_line(line, text_line, ranks)
                rank = rank if line_rank is None else line_rank  # an unlisted line follows its predecessor
                line_ranks.append(rank)
    return [lines[index] for index in sort_by_rank(line_ranks)] if ranks else lines


def _rank_line(line: AltoLine, text_line: etree._Element, ranks: Mapping[str, int]) -> int | None:
    """Return the line's index in ReadingOrder, and sort its Strings if the order lists them all."""
    indices = [index for index, element in enumerate(line.elements) if get_local_name(element) == "String"]
    strings = [line.elements[index] for index in indices]
    string_ranks = [ranks[string.get("ID")] for string in strings if string.get("ID") in ranks]
    if len(string_ranks) == len(strings):
        for index, string in zip(indices, sorted(strings, key=lambda string: ranks[string.get("ID")]), strict=True):
            line.elements[index] = string
    return min(string_ranks) if string_ranks else find_rank(text_line, "ID", ranks)


def _iterate_blocks(page: etree._Element) -> Iterator[etree._Element]:
    """Yield each TextBlock of `page` once, in file order except where IDNEXT links blocks."""
    blocks = list(page.iter(*_BLOCK_TAGS))
    blocks_by_id = {block.get("ID"): block for block in blocks if block.get("ID")}
    successors = {block: blocks_by_id[block.get("IDNEXT")] for block in blocks if block.get("IDNEXT") in blocks_by_id}
    linked_blocks = set(successors.values())
    stack, visited = [*reversed(blocks), page], set()  # `blocks` covers any cycle of links
    while stack:
        element = stack.pop()
        if element in visited:
            continue
        visited.add(element)
        if element in successors:
            stack.append(successors[element])
        if get_local_name(element) == "TextBlock":
            yield element
        else:
            stack.extend(child for child in element.iterchildren("*", reversed=True) if child not in linked_blocks)


def _get_role(block: etree._Element, tag_roles: Mapping[str, Role]) -> Role:
    """Return the role from the tags, TYPE or margin of `block` or of its nearest ancestor that has one."""
    for element in (block, *block.iterancestors()):
        roles = [tag_roles.get(identifier, Role.UNKNOWN) for identifier in element.get("TAGREFS", "").split()]
        roles += [parse_role(element.get("TYPE", "")), _MARGIN_ROLES.get(get_local_name(element), Role.UNKNOWN)]
        for role in roles:
            if role is not Role.UNKNOWN:
                return role
    return Role.UNKNOWN
