"""Extraction of the printed lines of a TEI element. Of a `choice`, the original reading is used, not the editor's."""

import re
from collections.abc import Mapping
from copy import deepcopy

from lxml import etree

from zamler.formats.readers import tei_elements
from zamler.formats.readers.lines import Line, Role, parse_role
from zamler.formats.xml import get_local_name
from zamler.text.characters import HYPHENS, SOFT_HYPHEN

# Placeholders in the text of an unfinished line. XML cannot contain these characters.
_BOUNDARY = "\x04"  # a word boundary, which becomes a space unless punctuation attaches there
_JOIN = "\x05"  # cancels the adjacent boundaries and white space
_CONNECTOR = f"['\u05f3’{re.escape(HYPHENS)}{SOFT_HYPHEN}]"  # attaches only where it is an element of its own
_SPACING_BOUNDARY = re.compile(
    rf"(?<![(\[„«{_BOUNDARY}])(?<!{_BOUNDARY}{_CONNECTOR}){_BOUNDARY}++(?![.,;:!?)\]»…]|{_CONNECTOR}(?!\w))"
)
_PADDING = f" \t\r\n{_BOUNDARY}"


class TeiTextExtractor:
    """Collects `front_lines` and `pages` from the elements under `root`. `glyphs` maps glyph ids to their text."""

    def __init__(self, root: etree._Element, glyphs: Mapping[str, str]) -> None:
        self.front_lines: list[Line] = []
        self.pages: list[tuple[str | None, list[Line]]] = []
        self._lines = self.front_lines
        self._glyphs = glyphs
        self._page_starts = _find_page_starts(root)
        # If the markup has line breaks, a line end in the file is only a space.
        self._marks_lines = next(root.iter("{*}lb", "{*}line"), None) is not None
        marks_headers = any(not _is_page_footer(header) for header in root.iter("{*}fw"))
        self._role = Role.BODY if marks_headers else Role.UNKNOWN
        self._fragments: list[str] = []
        self._line_role = self._role
        self._last_line: Line | None = None  # the line that break="no" continues
        self._paragraph_index = 0
        self._is_paragraph_open = False
        self._headers: list[Line] = []  # the headers inside the unfinished line
        self._notes: list[etree._Element] = []
        self._word_depth = 0
        self._follows_phrase = False
        self._visit_element(root)
        self._end_paragraph()

    def _visit_element(self, element: etree._Element) -> None:
        """Process `element` according to its class in `tei_elements`."""
        name = get_local_name(element)
        outer_role = self._role
        if name == "zone" and (zone_role := parse_role(element.get("type", ""))) in (Role.HEADER, Role.NOTE):
            self._role = zone_role
        elif name in tei_elements.BODY and outer_role is Role.UNKNOWN:
            self._role = Role.BODY
        if name in tei_elements.LINE_BREAKS or name == "milestone":
            self._visit_milestone(element, name)
        elif name in tei_elements.PARAGRAPHS or (name == "zone" and get_local_name(element.getparent()) == "surface"):
            self._end_paragraph()
            if element in self._page_starts:
                self._start_page(element)
            self._visit_content(element, name)
            self._end_paragraph()
        elif name in tei_elements.LINES:
            self._end_line()
            self._visit_content(element, name)
            self._end_line()
        elif name == "fw":
            self._add_boundary()
            self._headers.append(Line(extract_text(element, self._glyphs), None, Role.HEADER))
        elif name in tei_elements.NOTES:
            self._notes.append(element)
            if name != "rt":
                self._add_boundary()
            if not self._is_paragraph_open:
                self._end_paragraph()
        elif name == "del" and next(element.iterancestors("{*}restore"), None) is None:
            self._visit_deletion(element)
        elif name in ("choice", "app", "rdgGrp"):
            if (reading := _select_reading(element, name)) is not None:
                self._visit_element(reading)
        elif name in tei_elements.OPAQUE or (name == "formula" and element.get("notation")):
            self._add_boundary()
        elif name not in tei_elements.UNPRINTED and not _is_redundant(element, name):
            self._visit_span(element, name)
        self._role = outer_role

    def _visit_span(self, element: etree._Element, name: str) -> None:
        """Visit an element that lies within a line."""
        is_phrase, is_word = name in tei_elements.PHRASES, name == "w"
        separates = not (is_phrase or name in tei_elements.INLINE or element.get("force") == "weak")
        join, part = element.get("join"), element.get("part") if name in ("w", "m") else None
        if join in ("left", "both") or part in ("M", "F"):
            self._fragments.append(_JOIN)
        elif separates or (is_phrase and (self._follows_phrase or (element.text or "")[:1].isdigit())):
            self._add_boundary()
        if name == "g" and not element.text:
            self._add_text(self._glyphs.get(element.get("ref", "").removeprefix("#")))
        self._word_depth += is_word
        self._visit_content(element, name)
        self._word_depth -= is_word
        if join in ("right", "both") or part in ("I", "M"):
            self._fragments.append(_JOIN)
        elif separates:
            self._add_boundary()
        self._follows_phrase |= is_phrase

    def _visit_content(self, element: etree._Element, name: str) -> None:
        """Process the text and the children of `element`, whose local name is `name`."""
        is_element_only = name in tei_elements.ELEMENT_ONLY
        self._add_text(element.text, is_element_only)
        for child in element:
            self._visit_element(child)
            self._add_text(child.tail, is_element_only)

    def _visit_deletion(self, deletion: etree._Element) -> None:
        """Omit deleted text, but keep its line and page breaks and the word boundary at its edge."""
        text = "".join(deletion.itertext())
        if text != text.strip():
            self._add_boundary()
        for milestone in deletion.iter("{*}lb", "{*}pb"):
            self._visit_milestone(milestone, get_local_name(milestone))

    def _visit_milestone(self, element: etree._Element, name: str) -> None:
        """Process a line break, a page break or another milestone, which may lie inside a word."""
        is_in_word = element.get("break") == "no" or (self._word_depth > 0 and element.get("break") != "yes")
        if name == "milestone" or (name == "pb" and element.get("ed") and element not in self._page_starts):
            self._fragments.append(_JOIN if is_in_word else _BOUNDARY)
            return
        self._end_line(is_in_word)
        if element in self._page_starts and self._role is not Role.NOTE:
            self._add_footnotes()
            self._start_page(element)

    def _start_page(self, element: etree._Element) -> None:
        self._lines = []
        self.pages.append((element.get("n"), self._lines))

    def _add_text(self, text: str | None, is_element_only: bool = False) -> None:
        """Append `text` to the unfinished line. With `is_element_only`, white space alone is ignored as indentation."""
        if not text:
            return
        if not text.isspace():
            if self._line_role is not Role.BODY or not self._is_paragraph_open:
                self._line_role = self._role
            self._is_paragraph_open = True
            if self._follows_phrase and text[0].isdigit():
                self._add_boundary()
            if self._word_depth and "\n" in text:
                text = text.strip()
        elif is_element_only or (self._word_depth and "\n" in text):
            return
        self._fragments.append(text)
        self._follows_phrase = False

    def _add_boundary(self) -> None:
        """Append a word boundary to the unfinished line, except inside a `w` element."""
        if not self._word_depth:
            self._fragments.append(_BOUNDARY)

    def _end_line(self, is_in_word: bool = False) -> None:
        """Emit the buffered fragments and headers as lines. `is_in_word` ends the line with a soft hyphen."""
        text = "".join(self._fragments)
        if _JOIN in text:
            text = "".join(chunk.strip(_PADDING) for chunk in text.split(_JOIN))
        if _BOUNDARY in text:
            text = _SPACING_BOUNDARY.sub(" ", text).replace(_BOUNDARY, "")
        texts = [text] if self._marks_lines else text.split("\n")
        lines = [Line(text.strip(), self._paragraph_index, self._line_role) for text in texts if text.strip()]
        self._last_line = lines[-1] if lines else self._last_line
        if is_in_word and self._last_line is not None and self._last_line.text[-1] not in HYPHENS + SOFT_HYPHEN:
            self._last_line.text += SOFT_HYPHEN
        for header in self._headers:
            header.paragraph = self._paragraph_index
        self._lines += [*self._headers, *lines] if not self._lines else [*lines, *self._headers]
        self._fragments, self._headers, self._line_role = [], [], self._role

    def _end_paragraph(self) -> None:
        """End the current paragraph, and emit its pending notes as paragraphs after it."""
        self._end_line()
        self._paragraph_index += 1
        self._is_paragraph_open = False
        notes, self._notes = self._notes, []
        for note in notes:
            outer_state = self._role, self._last_line, self._word_depth
            self._role, self._word_depth = Role.BODY if self._role is Role.UNKNOWN else self._role, 0
            self._visit_content(note, "note")
            self._end_paragraph()
            self._role, self._last_line, self._word_depth = outer_state

    def _add_footnotes(self) -> None:
        """Emit the pending notes as footnotes of the current page, before their paragraph continues on the next."""
        if self._notes:
            outer_role, self._role = self._role, Role.NOTE
            self._end_paragraph()
            self._role, self._is_paragraph_open = outer_role, True


def extract_text(element: etree._Element, glyphs: Mapping[str, str]) -> str:
    """Return the text inside `element` as one line, without its notes."""
    wrapper = etree.Element("p")
    wrapper.text = element.text
    wrapper.extend(map(deepcopy, element))
    etree.strip_elements(wrapper, "{*}note", "{*}fw", with_tail=False)
    extractor = TeiTextExtractor(wrapper, glyphs)
    lines = [*extractor.front_lines, *(line for _, page_lines in extractor.pages for line in page_lines)]
    return " ".join(" ".join(line.text for line in lines).replace(f"{SOFT_HYPHEN} ", "").split())


def _find_page_starts(root: etree._Element) -> set[etree._Element]:
    """Return the elements under `root` that start a page.

    These are the `pb` elements of one edition, except those in a note that repeat a label of the body. If there is no
    `pb`, they are the outermost `surface` elements.
    """
    page_breaks = list(root.iter("{*}pb"))
    if not page_breaks:
        surfaces = root.iter("{*}surface")
        return {surface for surface in surfaces if next(surface.iterancestors("{*}surface"), None) is None}
    editions = [page_break.get("ed") for page_break in page_breaks]
    edition = None if None in editions else editions[0]
    page_breaks = [page_break for page_break in page_breaks if page_break.get("ed") == edition]
    in_body = {page_break for page_break in page_breaks if next(page_break.iterancestors("{*}note"), None) is None}
    body_labels = {page_break.get("n") for page_break in in_body}
    return in_body | {page_break for page_break in page_breaks if page_break.get("n") not in body_labels}


def _is_page_footer(header: etree._Element) -> bool:
    """Return whether the `fw` element `header` is a catchword or a signature mark.

    An encoder may mark these while leaving running heads unmarked.
    """
    return header.get("type", "").startswith(("catch", "sig"))


def _select_reading(element: etree._Element, name: str) -> etree._Element | None:
    """Return the child of a `choice`, `app` or `rdgGrp` that belongs in the text."""
    if name == "choice":
        originals = (child for child in element if get_local_name(child) not in tei_elements.ORIGINALS_BY_EDITORIAL)
        return next(originals, element[0] if len(element) else None)
    if element.get("from"):  # a detached apparatus refers to text elsewhere in the document
        return None
    readings = [*element.iterchildren("{*}lem"), *element.iterfind("{*}rdgGrp/{*}lem")]
    if not element.get("loc"):
        readings += element.iterchildren("{*}rdg", "{*}rdgGrp")
    return readings[0] if readings else None


def _is_redundant(element: etree._Element, name: str) -> bool:
    """Return whether `element` is the reading to omit, of two that are adjacent without a `choice`."""
    if name == "am":
        return get_local_name(element.getparent()) == "expan"
    original_name = tei_elements.ORIGINALS_BY_EDITORIAL.get(name)
    if original_name is None or get_local_name(element.getparent()) == "expan":
        return False
    previous, following = element.getprevious(), element.getnext()
    return (previous is not None and not previous.tail and get_local_name(previous) == original_name) or (
        following is not None and not element.tail and get_local_name(following) == original_name
    )
