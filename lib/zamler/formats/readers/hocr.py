"""The reader for hOCR 1.2, including the variants that Tesseract and the Internet Archive write."""

import re
from dataclasses import dataclass, field
from operator import itemgetter

import lxml.html
from lxml import etree

from zamler.formats.items import Book
from zamler.formats.readers.html import BLOCK_TAGS
from zamler.formats.readers.lines import Line, Role, build_pages
from zamler.formats.readers.visual_order import restore_word_order

_PARAGRAPH_CLASSES = {
    *"ocr_par ocr_carea ocr_column ocr_block ocrx_block ocr_table ocr_title ocr_author ocr_abstract".split(),
    *"ocr_part ocr_chapter ocr_section ocr_subsection ocr_subsubsection ocr_display ocr_blockquote".split(),
}
_LINE_CLASSES = {"ocr_line", "ocrx_line"}
_FLOAT_ROLES = {
    **dict.fromkeys(["ocr_header", "ocr_footer", "ocr_pageno"], Role.HEADER),
    **dict.fromkeys(["ocr_float", "ocr_textfloat", "ocr_textimage", "ocr_caption", "ocr_noise"], Role.INTERRUPTION),
}
# Inside ocr_par, Tesseract gives these classes to lines of the body, such as a chapter's heading.
_TESSERACT_LINE_CLASSES = {"ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_CHOICE_ID_PREFIXES = ("lstm_choices_", "timestep", "choice_", "symbol_")  # from Tesseract's lstm_choice_mode
_LINE_TAGS = {"br", "hr", "div", "td", "th"}
_PHYSICAL_PAGE = re.compile(r"(?:^|;)\s*ppageno\s+(\d{1,8})")
_ORDER = re.compile(r"(?:^|;)\s*order\s+(\d{1,9})")
_LEFT = re.compile(r"\bbbox\s+(-?\d{1,9})")
_SPACE = (" ", "")


@dataclass(slots=True)
class _HocrLine(Line):
    fragments: list[tuple[str, str]] = field(default_factory=list)  # each text with its element's `title`


def is_hocr(root: lxml.html.HtmlElement) -> bool:
    return any("ocr_page" in element.get("class", "").split() for element in root.iter("*"))


def read_hocr(root: lxml.html.HtmlElement) -> Book:
    """Return the book in the hOCR document `root`, which is modified in place."""
    _remove_alternatives(root)
    _apply_order_property(root)
    extractor = _HocrExtractor()
    extractor.visit_tree(root)
    lines = [line for _, page_lines in extractor.pages for line in page_lines]
    restore_word_order([line.fragments for line in lines], itemgetter(0), _get_left)
    for line in lines:
        line.text = "".join(map(itemgetter(0), line.fragments))
    return Book(build_pages(extractor.pages), is_ocr=True)


def _get_left(fragment: tuple[str, str]) -> float | None:
    """Return the left coordinate of the bounding box in the `title` of `fragment`, or None if it has none."""
    match = _LEFT.search(fragment[1])
    return int(match[1]) if match else None


def _remove_alternatives(root: lxml.html.HtmlElement) -> None:
    """Reduce each element of class `alternatives` to its most probable reading, which is its first `ins`."""
    for parent in {reading.getparent() for reading in root.iter("ins", "del")}:
        if "alternatives" in parent.get("class", "").split():
            reading = next(parent.iterchildren("ins"), parent[0])
            parent[:] = [reading]
            parent.text = reading.tail = None


def _apply_order_property(root: lxml.html.HtmlElement) -> None:
    """Sort in place the siblings that have the property `order`. Other siblings keep their indices."""
    for parent in {element.getparent() for element in root.xpath("/*//*[contains(@title, 'order ')]")}:
        children = list(parent)
        matches = enumerate(_ORDER.search(child.get("title", "")) for child in children)
        orders = {index: int(match[1]) for index, match in matches if match}
        sources = dict(zip(orders, sorted(orders, key=orders.__getitem__), strict=True))
        parent[:] = [children[sources.get(index, index)] for index in range(len(children))]


def _get_word(word: lxml.html.HtmlElement) -> str:
    """Return the text of `word`, which may have an element, on a line of its own, for each character."""
    if not len(word):
        return (word.text or "").strip()
    for span in list(word.iterdescendants("span")):
        if span.get("id", "").startswith(_CHOICE_ID_PREFIXES):
            span.clear(keep_tail=True)
    return "".join(text.strip() for text in word.itertext())


class _HocrExtractor:
    """Collects the lines of each page in one pass, so that misnested pages repeat no text."""

    def __init__(self) -> None:
        self.pages: list[tuple[int, list[_HocrLine]]] = []
        self._line: _HocrLine | None = None
        self._paragraph_index = 0
        self._roles = [Role.UNKNOWN]
        self._text_depth = 0  # the number of open pages and lines; text outside them is ignored
        self._follows_drop_capital = False

    def visit_tree(self, root: lxml.html.HtmlElement) -> None:
        """Append the pages and lines under `root` to `pages`."""
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            class_attribute = element.get("class", "")
            classes = () if class_attribute == "ocrx_word" else class_attribute.split()
            is_word = class_attribute == "ocrx_word" or "ocrx_word" in classes
            if classes or not is_word:
                self._handle_tag(element, set(classes), is_start=event == "start")
            if event == "end":
                self._add_text(element.tail)
            elif "ocr_dropcap" in classes:
                self._add_word(_get_word(element) or "".join(element.xpath("descendant-or-self::img/@alt")), "")
                self._follows_drop_capital = True
                walk.skip_subtree()
            elif is_word:
                self._add_word(_get_word(element), element.get("title", ""))
                walk.skip_subtree()
            else:
                self._add_text(element.text)

    def _handle_tag(self, element: lxml.html.HtmlElement, classes: set[str], is_start: bool) -> None:
        """Handle the start or end tag of an element that may be a page, float, paragraph or line."""
        is_line = bool(classes & _LINE_CLASSES) or (
            bool(classes & _TESSERACT_LINE_CLASSES) and "ocr_par" in element.getparent().get("class", "").split()
        )
        if is_line or "ocr_page" in classes:
            self._text_depth += 1 if is_start else -1
        if "ocr_page" in classes and is_start:
            match = _PHYSICAL_PAGE.search(element.get("title", ""))
            previous_number = self.pages[-1][0] if self.pages else 0  # some systems give every page ppageno 0
            self.pages.append((max(previous_number, int(match[1]) if match else 0) + 1, []))
        float_classes = classes & _FLOAT_ROLES.keys() - (_TESSERACT_LINE_CLASSES if is_line else set())
        if float_classes and is_start:
            self._roles.append(_FLOAT_ROLES[min(float_classes)])
        elif float_classes:
            self._roles.pop()
        if classes & _PARAGRAPH_CLASSES or (not is_line and element.tag != "div" and element.tag in BLOCK_TAGS):
            self._paragraph_index += 1
        elif not (is_line or float_classes or "ocr_page" in classes or element.tag in _LINE_TAGS):
            return
        if not self._follows_drop_capital:
            self._line = None

    def _add_word(self, text: str, title: str) -> None:
        if text and self.pages:
            if self._line is not None and not self._follows_drop_capital:
                self._line.fragments.append(_SPACE)
            self._add_fragment(text, title)

    def _add_text(self, text: str | None) -> None:
        """Add text that is outside any ocrx_word."""
        if not (text and self._text_depth and self.pages):
            return
        is_after_word = self._line is not None and bool(self._line.fragments[-1][1])
        if not text.isspace():
            self._add_fragment(f" {text}" if is_after_word and text[0].isalnum() else text, "")
        elif self._line is not None and not self._follows_drop_capital:
            self._line.fragments.append(_SPACE)

    def _add_fragment(self, text: str, title: str) -> None:
        if self._line is None:
            self._line = _HocrLine("", self._paragraph_index, self._roles[-1])
            self.pages[-1][1].append(self._line)
        self._line.fragments.append((text, title))
        self._follows_drop_capital = False
