"""Find the tables, and the books in them, that are out of date. On a current lake only `documents` is read.

A book's fingerprint in a table is its fingerprint in the table's source XOR the table's salt, which is a hash of the
stage and its settings. The root of a table is the end of its chain of sources.
"""

from collections import Counter
from typing import NamedTuple

from zamler.lake import tables
from zamler.lake.state import StateReader, fingerprint_books
from zamler.lake.tables import Table
from zamler.nlp.annotations import get_annotation_attributes, get_annotations
from zamler.text.originals import rank_books
from zamler.util.fingerprints import compute_hex_fingerprint

_RUN_COMMAND = "`zamler run`"
_REFRESH_COMMANDS = {  # by `Table.producer`, for the jobs that `zamler run` omits
    **dict.fromkeys(["cooccur", "embed"], "`zamler run --vectors`"),
    **{job: f"`zamler job {job}`" for job in ("fasttext", "variants")},
}


class IndexReport(NamedTuple):
    stale_books: frozenset[str]  # indexed books whose text has since been changed or removed
    messages: tuple[str, ...]


def get_indexed_annotation_tables() -> list[Table]:
    """Return the tables of the annotations that have CQL attributes."""
    return [tables.get_annotation_table(annotation) for annotation in get_annotations() if annotation.attributes]


def get_search_tables() -> list[Table]:
    """Return every table whose state a search may read."""
    return [
        *(tables.DOCUMENTS, tables.PAGES, tables.TOKENIZED, tables.TAGGED, *get_indexed_annotation_tables()),
        *(tables.INDEX, tables.SIGNATURES, tables.DUPLICATES, tables.VOCABULARY, tables.VECTORS, tables.VARIANTS),
    ]


def get_source(reader: StateReader, table: Table) -> Table | None:
    """Return the table that `table` was made from, or None if the lake has no such table."""
    if table.source is None:
        return None
    source = tables.get_table(reader.get_record(table).get("source", table.source.name))
    return source if reader.has_table(source) else None


def get_root(reader: StateReader, table: Table) -> Table:
    """Return the last of the chain of sources of `table`, which in a complete lake is `documents`."""
    return get_root(reader, source) if (source := get_source(reader, table)) else table


def get_salt(reader: StateReader, table: Table) -> int:
    """Return the salt of `table`. If its record lacks the salt, return the most frequent one among its books."""
    record, source = reader.get_record(table), get_source(reader, table)
    if table is tables.PAGES or source is None:
        return 0
    if "salt" in record or not table.book_row_filter:
        return record.get("salt", 0)
    books, source_books = reader.get_book_fingerprints(table), reader.get_book_fingerprints(source)
    salts = Counter(books[book] ^ source_books[book] for book in sorted(books.keys() & source_books.keys()))
    return max(salts, key=salts.__getitem__, default=0)


def compute_root_salt(reader: StateReader, table: Table) -> int:
    """Return a book's fingerprint in `table` XOR that in its root, as it is when every source is current."""
    source = get_source(reader, table)
    return get_salt(reader, table) ^ compute_root_salt(reader, source) if source else 0


def get_text_salt(reader: StateReader, table: Table) -> int:
    """Return the root salt as it was when `table` was written."""
    record = reader.get_record(table)
    return record["text_salt"] if "text_salt" in record else compute_root_salt(reader, table)


def get_secondary_contents(reader: StateReader, table: Table) -> dict[str, int | None]:
    """Return the current fingerprint of each secondary source of `table`, by name."""
    return {source.name: reader.get_table_fingerprint(source) for source in table.secondary_sources}


def compute_expected_books(reader: StateReader, table: Table) -> dict[str, int]:
    """Return the fingerprints that `table` would hold after every stage up to it ran again as it last did."""
    salt = compute_root_salt(reader, table)
    return {book: (root or 0) ^ salt for book, root in reader.get_book_fingerprints(get_root(reader, table)).items()}


def find_outdated_books(reader: StateReader, table: Table) -> set[str]:
    """Return the books that a per-book `table` lacks, should not have, or has under another fingerprint."""
    state, source = reader.get_state(table), get_source(reader, table)
    if state is None or source is None:
        return set()
    if "contents" in state.commit_record and not state.is_modified:
        source_contents = fingerprint_books(compute_expected_books(reader, source))
        if state.commit_record["contents"] == source_contents ^ get_salt(reader, table):
            return set()
    expected, stored = compute_expected_books(reader, table), reader.get_book_fingerprints(table)
    return {book for book, _ in expected.items() ^ stored.items()}


def find_stale_books(reader: StateReader, table: Table) -> dict[str, int]:
    """Return the fingerprints of the outdated books of which `table` has rows."""
    outdated_books = find_outdated_books(reader, table)
    stored = reader.get_book_fingerprints(table) if outdated_books else {}
    return {book: stored[book] for book in outdated_books if book in stored}


def read_ranking(reader: StateReader) -> list[str]:
    """Return the ids of all books in the order in which the duplicates job prefers them as originals."""
    return rank_books(reader.read_rows(tables.DOCUMENTS, "doc_id", "year", "known_share", "token_count", "source"))


def get_staleness(reader: StateReader, table: Table) -> str | None:
    """Return None for a table that is current or not made, or else its state for `zamler status`."""
    record, source = reader.get_record(table), get_source(reader, table)
    if not record or source is None:
        return None
    if table.book_row_filter:
        if outdated_books := find_outdated_books(reader, table):
            return f"out of date: {len(outdated_books):,} book(s)"
        return "out of date" if table is tables.INDEX and _has_unindexed_annotations(reader) else None
    if get_staleness(reader, source):
        return "out of date"
    ranking = record.get("settings", {}).get("ranking")  # only the record of `duplicates` has one
    if ranking and ranking != compute_hex_fingerprint(read_ranking(reader)):
        return "out of date"
    if source.book_row_filter:
        contents = fingerprint_books(compute_expected_books(reader, source))
    else:
        contents = reader.get_table_fingerprint(source) or 0
    secondary_contents = get_secondary_contents(reader, table)
    if record.get("contents") != contents ^ get_salt(reader, table):
        return "out of date"
    return None if record.get("secondary_contents", secondary_contents) == secondary_contents else "out of date"


def describe_staleness(reader: StateReader, table: Table) -> str | None:
    """Return None for a table that is current or not made, or else a sentence with the remedy."""
    staleness, command = get_staleness(reader, table), _REFRESH_COMMANDS.get(table.producer, _RUN_COMMAND)
    return staleness and f"the table {table.name} is {staleness}; {command} refreshes it"


def check_index(reader: StateReader) -> IndexReport:
    """Return the indexed books that a search must omit, and a warning if the index is out of date."""
    outdated_books, stale_books, causes = find_outdated_books(reader, tables.INDEX), set(), []
    if outdated_books:
        indexed = reader.get_book_fingerprints(tables.INDEX)
        texts = reader.get_book_fingerprints(get_root(reader, tables.INDEX))
        salt, outdated_indexed = get_text_salt(reader, tables.INDEX), outdated_books & indexed.keys()
        stale_books = {book for book in outdated_indexed if indexed[book] ^ salt != texts.get(book)}
        descriptions = {
            "removed or changed book(s) are left out": stale_books,
            "new book(s) are not searched": outdated_books - indexed.keys(),
            "book(s) are searched with their earlier tokens or tags": outdated_indexed - stale_books,
        }
        causes = [f"{len(books):,} {description}" for description, books in descriptions.items() if books]
    if reader.has_table(tables.INDEX) and _has_unindexed_annotations(reader):
        parts = dict.fromkeys(attribute.part for attribute in get_annotation_attributes().values())
        causes.append(f"it lacks the lake's latest {' or '.join(parts)}")
    message = f"the index is out of date: {', '.join(causes)}; {_RUN_COMMAND} refreshes it"
    return IndexReport(frozenset(stale_books), (message,) if causes else ())


def _has_unindexed_annotations(reader: StateReader) -> bool:
    """Return whether an annotation table was made with another model than the one that the index records."""
    index_record = reader.get_record(tables.INDEX)
    return not index_record.get("is_lost") and any(
        model != index_record["settings"].get(table.producer)
        for table in get_indexed_annotation_tables()
        if (model := reader.get_record(table).get("settings", {}).get("model"))
    )
