"""Matching of catalogue records to books, and resolution of each book's title, author and year."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from zamler.formats.inventory.doc_ids import remove_alto_ending
from zamler.formats.inventory.entry import CONFLICT, RECORD, RETAINED_RECORD, Entries, InventoryEntry
from zamler.formats.metadata.catalogue_ids import find_catalogue_id

METADATA_FIELDS = ("title", "author", "year")

_PATH, _DOC_ID, _NAME, _DOC_ID_NAME = range(4)
# (only books under the record's own root, the kind of key), from the strongest match to the weakest.
_LOOKUPS = [(True, kind) for kind in (_PATH, _DOC_ID, _NAME)]
_LOOKUPS += [(False, kind) for kind in (_DOC_ID, _PATH, _NAME, _DOC_ID_NAME)]


def resolve_metadata(books: Mapping[str, InventoryEntry], entries: Entries) -> tuple[dict[str, dict[str, Any]], int]:
    """Return the `METADATA_FIELDS` of each of `books`, and the number of records in `entries` that match no book.

    Records whose file is missing are not counted.
    """
    # A conflicting text still matches its own directory's records, so that they skip the book with the same id.
    conflicts = (row for row in entries if row.kind == CONFLICT and not find_catalogue_id(row.book_path_id))
    index = _BookIndex([*books.values(), *conflicts])
    ranked_records = defaultdict(list)
    unmatched_count = 0
    for order, record in enumerate(row for row in entries if row.kind in (RECORD, RETAINED_RECORD)):
        record_id, file_id = record.doc_id or "", record.named_for or ""
        keys = {record_id, remove_alto_ending(record_id), file_id, _get_bare_name(file_id)}
        matches = [match for key in keys for match in index.find_books(key, record.root)]
        for strength, doc_id in matches:
            priority = (record.kind == RETAINED_RECORD, -(record.rank or 0), strength, record.source, order)
            ranked_records[doc_id].append((priority, record))
        unmatched_count += not matches and record.kind == RECORD
    metadata = {}
    for doc_id, book in books.items():
        records = [record for _, record in sorted(ranked_records[doc_id], key=lambda pair: pair[0])]
        metadata[doc_id] = merge_metadata([*records, book])
    return metadata, unmatched_count


def merge_metadata(rows: Entries) -> dict[str, Any]:
    """Return each of `METADATA_FIELDS` from the first of `rows` that has it."""
    return {name: next(filter(None, (getattr(row, name) for row in rows)), None) for name in METADATA_FIELDS}


class _BookIndex:
    """An index of books by root directory and by each kind of key in `_LOOKUPS`."""

    def __init__(self, books: Iterable[InventoryEntry]) -> None:
        self._doc_ids: dict[tuple[str | None, int, str], set[str | None]] = defaultdict(set)
        for book in books:
            path_id, doc_id = book.book_path_id, book.doc_id or ""
            for kind, key in enumerate([path_id, doc_id, _get_bare_name(path_id), _get_bare_name(doc_id)]):
                for root in {book.root, None} if book.doc_id else {book.root} - {None}:
                    self._doc_ids[root, kind, key].add(book.doc_id)

    def find_books(self, key: str, root: str | None) -> list[tuple[int, str]]:
        """Return (index in `_LOOKUPS`, doc_id) for the books that `key` names in a catalogue under `root`."""
        for strength, (is_local, kind) in enumerate(_LOOKUPS):
            scope = root if is_local else None
            if key and (root or not is_local) and (doc_ids := self._doc_ids.get((scope, kind, key))):
                admitted_ids = list(filter(None, doc_ids))
                is_ambiguous = kind in (_NAME, _DOC_ID_NAME) and len(admitted_ids) > 1
                return [] if is_ambiguous else [(strength, doc_id) for doc_id in admitted_ids]
        return []


def _get_bare_name(doc_id: str) -> str:
    """Return `doc_id` without its directories and without Jochre's ALTO ending."""
    return remove_alto_ending(doc_id.rpartition("/")[2])
