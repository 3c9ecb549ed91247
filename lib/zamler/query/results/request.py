"""A search request from the command line or the search page, and its output formats."""

from collections.abc import Iterator
from typing import Annotated, Literal, TextIO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.results import WRITERS
from zamler.query.corpus import Corpus
from zamler.query.cql.lexer import QueryError
from zamler.query.search import Search
from zamler.util.arrays import compute_run_indices, split_on_whitespace, to_numpy

PositiveCount = Annotated[int, msgspec.Meta(ge=1, le=10**9)]
PAGE_SIZE = 50  # rows
_TABLE_COLUMNS = ["doc_id", "page", "line", "before", "hit", "after", "hit_tags"]


class SearchRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fields are named as the URL parameters of the page and the flags of `zamler search`."""

    query: str
    view: Literal["concordance", "count", "frequencies", "collocates", "years"] = "concordance"
    format: Literal["table", "csv", "json", "conllu"] = "table"
    strategy: str = "standard"
    book: list[str] = []
    author: str | None = None
    since: int | None = None
    until: int | None = None
    variants: bool = False
    duplicates: bool = False
    sort: str | None = None
    sample: PositiveCount | None = None
    seed: int = 0
    limit: PositiveCount | None = None
    page: PositiveCount | None = None
    context: int = 8
    by: str = "word"
    window: int = 5

    def create_search(self, corpus: Corpus) -> Search:
        """Return the `Search` of `corpus`. Its `notices` are not logged, as the caller displays them."""
        filters = {"book": self.book, "author": self.author, "since": self.since, "until": self.until}
        options = {"variants": self.variants, "duplicates": self.duplicates, "log_notices": False}
        return Search(corpus, self.query, self.strategy, **filters, **options)  # type: ignore[arg-type]

    def compute_result(self, search: Search) -> pa.Table:
        """Return the table for `view`.

        Without `limit` or `page`, the format "table" has one page, and others all rows.
        """
        if self.format == "conllu" and self.view != "concordance":
            raise QueryError("only a concordance can be written as CoNLL-U")
        limit = self.limit or (PAGE_SIZE if self.page or (self.format == "table" and not self.sample) else None)
        offset = ((self.page or 1) - 1) * (limit or 0)
        if self.view == "concordance":
            context = None if self.format == "conllu" else self.context
            sort = self.sort or "book"
            lines = search.concordance(limit, offset, sort=sort, sample=self.sample, seed=self.seed, context=context)
            return lines.select(_TABLE_COLUMNS) if self.format == "table" else lines
        if self.view == "count":
            return pa.table({"hits": [search.count()]})
        if self.view == "years":
            return search.by_year()
        if self.view == "collocates":
            return search.limit_rows(search.collocates(self.by, before=self.window, after=self.window), offset, limit)
        return search.limit_rows(search.frequencies(*self.by.split(",")), offset, limit)

    def write_result(self, result: pa.Table, output: TextIO) -> None:
        if self.format == "conllu":
            output.writelines(_format_conllu(result))
        else:
            WRITERS[self.format](result.to_reader(10_000), output)


def _format_conllu(lines: pa.Table) -> Iterator[str]:
    """Yield a CoNLL-U sentence for each of the concordance `lines`, with `Hit=Yes` on the tokens of the hit."""
    from zamler.nlp.tagger.output import TaggedSentences, format_tagged_conllu

    def split_line(rows: pa.RecordBatch, suffix: str) -> tuple[pa.Array, np.ndarray]:
        joined = pc.binary_join_element_wise(*(rows[name + suffix] for name in ("before", "hit", "after")), " ")
        return split_on_whitespace(pc.utf8_trim(joined, " "))

    for rows in filter(len, lines.to_batches(10_000)):
        (words, offsets), (tags, _) = split_line(rows, ""), split_line(rows, "_tags")
        hit_starts, hit_lengths = (np.repeat(to_numpy(rows[name]), np.diff(offsets)) for name in ("position", "length"))
        offsets_in_hit = compute_run_indices(np.diff(offsets)) - hit_starts
        misc_column = pc.if_else(pa.array((offsets_in_hit >= 0) & (offsets_in_hit < hit_lengths)), "Hit=Yes", "_")
        fields = (rows[name].cast(pa.string()) for name in ("doc_id", "sentence_id", "position", "length"))
        sentence_ids = pc.binary_join_element_wise(*fields, ":")
        sentences = TaggedSentences(words, pc.dictionary_encode(tags), None, offsets)
        yield from format_tagged_conllu(sentences, sentence_ids, misc_column).to_pylist()
