"""Assembly of text fragments, line ends, paragraph ends and page breaks into numbered pages."""

from zamler.formats.items import Page
from zamler.formats.readers.page_numbers import assign_page_numbers, parse_page_label
from zamler.text.characters import PARAGRAPH_END


class PageBuilder:
    """Accumulates the text of a marked-up book into pages, with one line for each printed line."""

    def __init__(self) -> None:
        self._fragments: list[str] = []
        self._pages: list[tuple[int | None, list[str]]] = [(None, self._fragments)]

    def add_text(self, text: str | None) -> None:
        self._fragments.append(text or "")

    def end_line(self) -> None:
        self.add_text("\n")

    def end_paragraph(self) -> None:
        self.add_text(PARAGRAPH_END)

    def start_page(self, label: str | int | None = None) -> None:
        """Start a new page. `label` is its number as the file gives it, if it does."""
        self._fragments = []
        self._pages.append((parse_page_label(label), self._fragments))

    def build_pages(self) -> list[Page]:
        """Return the numbered pages.

        Text before the first page is page 0 or lower, or page 1 if no page was started.
        """
        (_, front_text), *labelled_texts = [(label, _format_page("".join(parts))) for label, parts in self._pages]
        if not labelled_texts:
            return [Page(1, front_text)]
        used_labels = {label for label, text in labelled_texts if text} - {None}
        labelled_texts = [(label, text) for label, text in labelled_texts if text or label not in used_labels]
        numbers = assign_page_numbers([label for label, _ in labelled_texts])
        pages = [Page(number, text) for number, (_, text) in zip(numbers, labelled_texts, strict=True)]
        return [Page(min(0, min(numbers) - 1), front_text + PARAGRAPH_END), *pages]


def _format_page(text: str) -> str:
    """Strip the lines of `text` and drop empty ones. The last paragraph stays open, as the next page may extend it."""
    paragraphs = (filter(None, map(str.strip, paragraph.split("\n"))) for paragraph in text.split(PARAGRAPH_END))
    return f"{PARAGRAPH_END}\n".join(filter(None, map("\n".join, paragraphs)))
