"""The part of a lake's `Corpus` that both backends share: book metadata and staleness."""

import functools
from collections.abc import Collection

from zamler.lake.staleness import check_index, describe_staleness
from zamler.lake.state import StateReader
from zamler.lake.tables import DOCUMENTS, get_table
from zamler.query.corpus import Corpus
from zamler.query.index.attributes import Book
from zamler.settings import SearchSettings


class LakeCorpus(Corpus):
    def __init__(self, reader: StateReader, settings: SearchSettings) -> None:
        rows = {row["doc_id"]: row for row in reader.read_rows(DOCUMENTS, "doc_id", *Book._fields, "duplicate_of")}
        self.books = {doc_id: Book(*(row[name] for name in Book._fields)) for doc_id, row in rows.items()}
        self.originals = {doc_id: row["duplicate_of"] for doc_id, row in rows.items() if row["duplicate_of"]}
        self.timeout_seconds = settings.seconds
        self.stale_books, self._index_messages = check_index(reader)
        self._describe_table = functools.cache(functools.partial(describe_staleness, reader))

    def describe_staleness(self, table_names: Collection[str]) -> list[str]:
        return [*self._index_messages, *filter(None, (self._describe_table(get_table(name)) for name in table_names))]
