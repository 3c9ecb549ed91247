"""The reader for CoNLL-U as a book. Only the surface text is used, and the annotation is ignored."""

from collections.abc import Iterator
from itertools import count

from zamler.formats.conllu import iterate_surface_tokens, parse_sentences
from zamler.formats.items import Book
from zamler.formats.readers.page_builder import PageBuilder


def read_conllu_text(text: str) -> Iterator[Book]:
    """Return a book for each `# newdoc` of `text`. Each sentence is a paragraph of one line.

    A first document without an id is named after the file. A later one has its number in the file as its id.
    """
    sentences = list(parse_sentences(text))
    explicit_ids = {comments.get("newdoc") for comments, _ in sentences}
    builders: dict[str | None, PageBuilder] = {}
    doc_id = None
    for comments, rows in sentences:
        if "newdoc" in comments:
            numbers = (str(number) for number in count(len(builders) + 1))
            free_ids = (number for number in numbers if number not in explicit_ids and number not in builders)
            doc_id = comments["newdoc"] or (next(free_ids) if builders else None)
        builder = builders.setdefault(doc_id, PageBuilder())
        for (_, fields), _ in iterate_surface_tokens(rows):
            attributes = fields[9].split("|")
            if "NewPar=Yes" in attributes:
                builder.end_paragraph()
            builder.add_text(fields[1] if "SpaceAfter=No" in attributes else f"{fields[1]} ")
        builder.end_paragraph()
    return (Book(builder.build_pages(), doc_id=doc_id) for doc_id, builder in builders.items())
