"""Printed lines with their layout roles, and their assembly into pages. The OCR and TEI readers share these."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import regex

from zamler.formats.items import Page
from zamler.formats.readers.page_builder import PageBuilder
from zamler.text.characters import BODY_MARK, HEADER_MARK, NOTE_MARK


class Role(Enum):
    """The layout function that the markup assigns to a line."""

    UNKNOWN = auto()  # the tokenizer decides whether it is a running head
    BODY = auto()
    HEADER = auto()  # a running head, page number, catchword or signature mark
    NOTE = auto()  # outside the body's flow, as a footnote is
    INTERRUPTION = auto()  # outside the body's flow, and possibly a running head
    DROP_CAPITAL = auto()


@dataclass(slots=True)
class Line:
    text: str
    paragraph: object  # consecutive lines with equal values form a paragraph
    role: Role = Role.UNKNOWN


LabelledPage = tuple[str | int | None, Sequence[Line]]

_LINE_PREFIXES = {Role.HEADER: HEADER_MARK, Role.NOTE: NOTE_MARK, Role.INTERRUPTION: NOTE_MARK}
_EDGE_LINE_COUNT = 2  # header detection examines this many lines at a page's top and bottom
_SINGLE_LETTER = regex.compile(r"\pP?\pL\pM*")
# PAGE's region types, SegmOnto's zones and ALTO's usual tag labels, in lower case and without punctuation.
_LABELS_BY_ROLE = {
    Role.HEADER: "header footer pagenumber catchword signaturemark runningtitle runninghead numbering quiremarks",
    Role.NOTE: "footnote footnotecontinued marginalia marginnote margintext margin caption",
    Role.BODY: "paragraph heading main tocentry endnote listlabel",
    Role.DROP_CAPITAL: "dropcapital",
}
_ROLES_BY_LABEL = {label: role for role, labels in _LABELS_BY_ROLE.items() for label in labels.split()}


@lru_cache(maxsize=256)
def parse_role(label: str) -> Role:
    """Return the role of a region whose type is `label`, such as "page-number" or "MarginTextZone:note"."""
    return _ROLES_BY_LABEL.get(re.sub(r"zone.*|[:#].*|[^a-z]", "", label.lower()), Role.UNKNOWN)


def ignore_default_labels(lines: Sequence[Line]) -> None:
    """Reset `Role.BODY` if no line is a header: layout analysis without header detection labels everything body."""
    if not any(line.role is Role.HEADER for line in lines):
        for line in lines:
            if line.role is Role.BODY:
                line.role = Role.UNKNOWN


def build_pages(labelled_pages: Iterable[LabelledPage], front_lines: Sequence[Line] = ()) -> list[Page]:
    """Assemble pages from their labels and lines. `front_lines` precede the first page."""
    builder = PageBuilder()
    _add_lines(builder, front_lines)
    for label, lines in labelled_pages:
        builder.start_page(label)
        _add_lines(builder, lines)
    return builder.build_pages()


def _add_lines(builder: PageBuilder, lines: Sequence[Line]) -> None:
    """Add the non-blank `lines` of one page to `builder`, each prefixed with the marks of its role."""
    lines = _join_drop_capitals([line for line in lines if line.text.strip()])
    candidates = [index for index, line in enumerate(lines) if line.role is not Role.HEADER]
    edge_indices = {*candidates[:_EDGE_LINE_COUNT], *candidates[-_EDGE_LINE_COUNT:]}
    for index, line in enumerate(lines):
        if index and line.paragraph != lines[index - 1].paragraph:
            builder.end_paragraph()
        body_mark = BODY_MARK if index in edge_indices and line.role in (Role.BODY, Role.NOTE) else ""
        builder.add_text(f"{_LINE_PREFIXES.get(line.role, '')}{body_mark}{' '.join(line.text.split())}\n")


def _join_drop_capitals(lines: list[Line]) -> list[Line]:
    """Prepend each drop capital to the line after it."""
    joined: list[Line] = []
    for line in lines:
        if joined and joined[-1].role is Role.DROP_CAPITAL and line.role in (Role.BODY, Role.UNKNOWN):
            initial = joined.pop().text.strip()
            separator = "" if _SINGLE_LETTER.fullmatch(initial) else " "  # Hebrew print enlarges a whole word
            if not (initial.isupper() and line.text.startswith(initial)):  # some transcribers repeat it in the line
                line = Line(initial + separator + line.text.lstrip(), line.paragraph, line.role)
        joined.append(line)
    return joined
