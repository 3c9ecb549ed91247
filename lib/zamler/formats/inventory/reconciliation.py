"""Reconciliation of a directory's entries with the lake's stored inventory, which yields its new books and rejects."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, takewhile

from zamler.errors import ZamlerError
from zamler.formats.inventory import entry
from zamler.formats.inventory.catalogue_matching import merge_metadata
from zamler.formats.inventory.entry import Entries, EntryMatches, InventoryEntry
from zamler.formats.inventory.id_assignment import IdAssignment, StoredBooks, assign_ids
from zamler.formats.inventory.path_aliases import is_under
from zamler.formats.inventory.retention import check_dangling_links, retain_records, retain_rejects
from zamler.formats.inventory.scan import DirectoryScan
from zamler.formats.inventory.text_matching import get_location, match_texts
from zamler.formats.inventory.volumes import Volume, group_volumes, is_numbered, remove_format_directory
from zamler.formats.items import NO_TEXT_REASON
from zamler.util.fingerprints import compute_fingerprint

_STORED_KINDS = {entry.BOOK: 0, entry.RETAINED_BOOK: 1, entry.RENDITION: 2}  # in the order in which they are matched


@dataclass(frozen=True)
class LibraryInventory:
    """The state of the lake after an ingest. The dictionaries are keyed by `doc_id`."""

    books: dict[str, InventoryEntry]  # one summary entry for each book
    readable_parts: dict[str, list[InventoryEntry]]  # the parts, in reading order, of the books in the directory
    entries: list[InventoryEntry]
    rejects: list[tuple[str, str | None]]


def reconcile_inventory(
    scanned_entries: Entries,
    inventory: Entries,
    directory: str,
    remove_missing: bool,
    keep_both: bool = False,
    groupings: Mapping[str, str] | None = None,
) -> LibraryInventory:
    """Combine `scanned_entries`, which `directory` contains now, with the lake's stored `inventory`.

    `remove_missing` drops the stored books that the scan lacks, and `keep_both` admits a book whose id is taken under a
    suffixed id. `groupings` maps directories to the user's request for their numbered files, `JOIN` or `SPLIT`.
    """
    scan = DirectoryScan(scanned_entries, inventory, directory)
    current = list(dict.fromkeys(row for row in scanned_entries if row.kind == entry.BOOK))
    stored = _select_stored_texts(scan)
    indices = match_texts(stored, current, scan)
    matches = {stored[stored_index]: current[index] for index, stored_index in indices.items()}
    predecessors = {index: stored[stored_index] for index, stored_index in indices.items()}
    current = [_inherit_identity(row, predecessors.get(index)) for index, row in enumerate(current)]
    rejected = (row for row in scanned_entries if row.kind == entry.REJECT)
    volumes, rejected_pages = group_volumes(_apply_groupings(current, groupings or {}), rejected)
    stored_books = _group_stored_books(stored, matches)
    assignment = assign_ids(volumes, stored_books, matches, scan, remove_missing=remove_missing, keep_both=keep_both)

    readable = {doc_id: _label_parts(doc_id, volume, stored_books) for doc_id, volume in assignment.admitted.items()}
    retained = [
        row._replace(kind=entry.RETAINED_BOOK if row.kind == entry.BOOK else row.kind, reader_version=None)
        for doc_id in sorted(assignment.retained_ids)
        for row in stored_books[doc_id]
    ]
    vacated_roots = {row.root for row in matches} - {row.root for row in retained}
    records = list(retain_records(scan, vacated_roots, remove_missing))
    link_rejects = check_dangling_links([*retained, *records], scan, remove_missing)

    other_rows = [
        *_reclassify_rejects(scanned_entries, volumes, rejected_pages - {row.source for row in retained}),
        *_list_unread_texts(assignment),
        *([] if remove_missing else retain_rejects(scan)),
    ]
    rejects = {(row.source, row.reason) for row in other_rows if row.kind in entry.REPORTED_KINDS and row.reason}
    books = {doc_id: _summarize_book(stored_books[doc_id]) for doc_id in assignment.retained_ids}
    books |= {doc_id: _summarize_book(parts) for doc_id, parts in readable.items()}
    entries = [*chain.from_iterable(readable.values()), *retained, *records, *other_rows]
    return LibraryInventory(books, readable, entries, sorted(rejects | link_rejects))


def _select_stored_texts(scan: DirectoryScan) -> list[InventoryEntry]:
    """Return the lake's book entries in matching order, except exports that reader version 1 read as books."""
    exports = {row.source for row in scan.entries if row.kind == entry.EXPORT}
    texts = (row for row in scan.inventory if row.kind in _STORED_KINDS)
    rows = (row for row in texts if not (row.is_legacy and row.member in exports))
    return sorted(rows, key=lambda row: (_STORED_KINDS[row.kind], row.source, row.doc_id))


def _inherit_identity(row: InventoryEntry, stored: InventoryEntry | None) -> InventoryEntry:
    """Reset the fields of `row` that reconciliation sets, and copy the identity of the matching `stored` entry."""
    doc_id, grouping = (stored.doc_id, stored.grouping) if stored else (None, None)
    row = row._replace(fingerprint=None, volume_id=None, page_offset=None, reason=None)
    return row._replace(doc_id=doc_id, grouping=grouping)


def _apply_groupings(rows: Entries, groupings: Mapping[str, str]) -> Entries:
    """Set `grouping` on the numbered files under each directory of `groupings`. An inner directory has precedence."""
    result = list(rows)
    for directory, grouping in sorted(groupings.items()):
        indices = [index for index, row in enumerate(rows) if is_under(row.source, directory) and is_numbered(row)]
        if not indices:
            raise ZamlerError(f"--{grouping} {directory}: no readable file there has a number in its name")
        for index in indices:
            result[index] = rows[index]._replace(grouping=grouping)
    return result


def _group_stored_books(stored: Iterable[InventoryEntry], matches: EntryMatches) -> StoredBooks:
    """Group `stored` by `doc_id`, without the second copy of a file that reader version 1 read under two paths."""
    matched_texts = {(get_location(row), row.text_fingerprint) for row in matches if row.is_legacy}
    books = defaultdict(list)
    for row in stored:
        if row in matches or not row.is_legacy or (get_location(row), row.text_fingerprint) not in matched_texts:
            books[row.doc_id or ""].append(row)
    return {doc_id: sorted(rows, key=_get_reading_order) for doc_id, rows in books.items()}


def _get_reading_order(row: InventoryEntry) -> tuple[bool, int]:
    """Return a sort key that orders a book's parts by page number, and its renditions last."""
    return row.kind == entry.RENDITION, (row.first_page or 0) + (row.page_offset or 0)


def _label_parts(doc_id: str, volume: Volume, stored_books: StoredBooks) -> list[InventoryEntry]:
    """Give the parts of `volume` their book's id and fingerprint. An unchanged text keeps its stored fingerprint."""

    def list_contents(rows: Iterable[InventoryEntry]) -> list[tuple[int | None, int]]:
        return [(row.text_fingerprint, row.page_offset or 0) for row in rows if row.kind != entry.RENDITION]

    contents, stored_rows = list_contents(volume.parts), stored_books.get(doc_id, [])
    is_unchanged = contents == list_contents(stored_rows)
    book_fingerprint = stored_rows[0].fingerprint if is_unchanged else compute_fingerprint(doc_id, contents)
    return [part._replace(doc_id=doc_id, fingerprint=book_fingerprint) for part in volume.parts]


def _summarize_book(rows: Entries) -> InventoryEntry:
    """Merge a book's `rows` into one entry. The `source` of a joined book is a glob pattern of its files' paths."""
    parts = [row for row in rows if row.kind != entry.RENDITION]
    if len(parts) == 1:
        return parts[0]
    sources = sorted(part.source for part in parts)
    common_pairs = takewhile(lambda pair: pair[0] == pair[1], zip(sources[0], sources[-1], strict=False))
    return parts[0]._replace(
        source="".join(character for character, _ in common_pairs).rstrip("0123456789") + "*",
        page_count=sum(part.page_count or 0 for part in parts),
        text_bytes=sum(part.text_bytes or 0 for part in parts),
        **merge_metadata(parts),
    )


def _list_unread_texts(assignment: IdAssignment) -> Iterator[InventoryEntry]:
    """Yield the entries whose text is not stored: the renditions of admitted volumes, and withheld volumes."""
    for doc_id, volume in assignment.admitted.items():
        yield from (row._replace(kind=entry.RENDITION, doc_id=doc_id) for row in volume.renditions)
    for volume, reason in assignment.withheld:
        for index, row in enumerate([*volume.parts, *volume.renditions]):
            yield row._replace(kind=entry.CONFLICT, doc_id=None, reason=None if index else reason)


def _reclassify_rejects(
    scanned_entries: Entries, volumes: Iterable[Volume], page_sources: Collection[str]
) -> Iterator[InventoryEntry]:
    """Yield the non-book entries of `scanned_entries`, reclassifying the rejects that lose no text.

    These are blank files among `page_sources`, and unsupported documents whose book is among `volumes`.
    """
    read_ids: set[str] = set()
    if any(row.kind == entry.UNSUPPORTED for row in scanned_entries):
        parts = (part for volume in volumes for part in volume.parts)
        path_ids = (path_id for part in parts for path_id in (part.path_id, part.volume_id) if path_id)
        read_ids = set(map(_normalize_path_id, path_ids))
    for row in dict.fromkeys(row for row in scanned_entries if row.kind != entry.BOOK):
        if row.kind == entry.REJECT and row.reason == NO_TEXT_REASON and row.source in page_sources:
            yield row._replace(kind=entry.BLANK_PAGE)
        elif row.kind == entry.UNSUPPORTED and _normalize_path_id(row.path_id or "") in read_ids:
            yield row._replace(kind=entry.UNSUPPORTED_RENDITION)
        else:
            yield row


def _normalize_path_id(path_id: str) -> str:
    """Map `pdf/a`, `txt/a` and `a/a` to `a`, as they name renditions of one book."""
    directory, _, name = path_id.rpartition("/")
    directory = remove_format_directory(directory)
    return directory if directory.rpartition("/")[2] == name else f"{directory}/{name}".removeprefix("/")
