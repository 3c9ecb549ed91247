"""The `ingest` stage: read books into `documents` and `pages`, and list the unreadable files in `rejects`.

`inventory` records the contents of each file, so that an unchanged file is hashed but not parsed again.
"""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.inventory import entry as kinds
from zamler.formats.inventory import library_files
from zamler.formats.inventory.catalogue_matching import resolve_metadata
from zamler.formats.inventory.entry import Entries, InventoryEntry
from zamler.formats.inventory.library_files import LibraryFile
from zamler.formats.inventory.migration import migrate_inventory, needs_migration, recover_digests
from zamler.formats.inventory.path_aliases import is_under
from zamler.formats.inventory.reconciliation import LibraryInventory, reconcile_inventory
from zamler.formats.inventory.signatures import compute_signature, measure_text
from zamler.formats.inventory.volumes import JOIN, SPLIT
from zamler.formats.items import Page
from zamler.lake.execution.workers import TASK_BYTES, ArrowPipeline
from zamler.lake.lake import Lake, StageSpec, TableDiff
from zamler.lake.tables import DOCUMENTS, INVENTORY, PAGES, REJECTS
from zamler.settings import Settings
from zamler.stages.options import option, parse_non_empty, positional
from zamler.stages.stage import Stage, require_path
from zamler.util import files
from zamler.util.arrays import coalesce_groups, group_by_partition, split_into_batches

log = logging.getLogger(__name__)

_UNCHANGED = "unchanged"  # the `kind` with which a worker reports that a file's stored entries still hold
_ROWS_PER_BATCH = 500
_ENTRY_COLUMNS = ("doc_id", "source", "fingerprint", "page_count", "text_bytes")  # copied to `documents`
_MEASURED_COLUMNS = ("doc_id", "fingerprint", "text_fingerprint", "signature", "page_count", "text_bytes")
_BOOK_KINDS = (kinds.BOOK, kinds.RETAINED_BOOK, kinds.RENDITION)

WorkItem = TypeVar("WorkItem")
ItemReader = Callable[[WorkItem], Iterable[dict[str, Any]]]  # yields the rows of one item

_GROUPING_KEYWORDS: dict[str, Any] = {"metavar": "DIRECTORY", "action": "append", "type": parse_non_empty}
_GROUPING_HELP = "{}; the lake remembers it; may be repeated"
_JOIN_HELP = _GROUPING_HELP.format("join the numbered files in this directory of BOOKS into one book")
_SPLIT_HELP = _GROUPING_HELP.format("read each numbered file in this directory of BOOKS as its own book")


@dataclass(frozen=True, kw_only=True)
class Ingest(Stage):
    name = "ingest"
    summary = "read a directory of books into documents, pages and rejects"

    books: str = positional("BOOKS", help="a directory or URI of books and catalogue records")
    remove_missing: bool = option(False, help="remove the lake's books that are not in BOOKS")
    keep_both: bool = option(False, help="add a book whose id another book has, as ID~2")
    join: Sequence[files.PathLike] = option((), help=_JOIN_HELP, **_GROUPING_KEYWORDS)
    split: Sequence[files.PathLike] = option((), help=_SPLIT_HELP, **_GROUPING_KEYWORDS)

    @property
    def shared_paths(self) -> tuple[str, ...]:
        return (self.books,)

    def check(self, settings: Settings) -> None:
        require_path(self.books)

    def run(self, lake: Lake, settings: Settings) -> str:
        directory = files.make_absolute(self.books)
        read_settings = settings.ingest.encoding, settings.ingest.max_file_mb
        groupings = _resolve_groupings(directory, self.join, self.split)
        stored_entries = [InventoryEntry(**row) for row in lake.reader.read_rows(INVENTORY)]
        stored_books = lake.reader.get_book_fingerprints(PAGES)
        # An interrupted run may have removed a book from `pages` and not yet from `inventory`.
        entries = [row for row in stored_entries if row.kind not in _BOOK_KINDS or row.doc_id in stored_books]
        if any(map(needs_migration, entries)):
            entries = migrate_inventory(entries, _measure_stored_books(lake, filter(needs_migration, entries)))
        root = library_files.find_enclosing_root(entries, directory)
        input_files, skipped_count = library_files.find_files(directory, *read_settings, root, lake.location.root)
        scanned = scan_files(lake, input_files, stored_entries)
        counts = Counter(row.kind for row in scanned)
        if self.remove_missing and not counts[kinds.BOOK]:
            raise ZamlerError(f"no book in {directory} can be read, so --remove-missing would empty the lake")
        entries = recover_digests(entries, scanned, *read_settings)
        inventory = reconcile_inventory(scanned, entries, directory, self.remove_missing, self.keep_both, groupings)
        readable_parts, rejects = inventory.readable_parts, inventory.rejects

        # The tables are written in this order so that the next run repairs the result of an interrupted one.
        spec = StageSpec(self.name, settings={"encoding": settings.ingest.encoding})
        books = {
            doc_id: book if doc_id in readable_parts else book._replace(fingerprint=stored_books[doc_id])
            for doc_id, book in inventory.books.items()
        }
        diff = TableDiff.from_fingerprints(stored_books, {doc_id: books[doc_id].fingerprint or 0 for doc_id in books})
        if diff or not lake.reader.get_state(PAGES):
            pages = read_pages(lake, input_files, [readable_parts[doc_id] for doc_id in diff.missing])
            lake.replace_books(PAGES, diff, pages, spec)
        if set(inventory.entries) != set(stored_entries) or not lake.reader.has_table(INVENTORY):
            lake.write_table(INVENTORY, _to_table(inventory.entries), spec)
        metadata, unmatched_count = resolve_metadata(books, inventory.entries)
        lake.sync_table(DOCUMENTS, list(_build_document_rows(lake, books, metadata)), spec)
        lake.sync_table(REJECTS, [{"source": source, "reason": reason} for source, reason in rejects], spec)

        if not books:
            first_cause = "".join(f"; {source}: {reason}" for source, reason in rejects[:1])
            raise ZamlerError(f"no book in {directory} could be read{first_cause}")
        _warn_of_conflicts(inventory, directory)
        skipped_count += sum(row.kind in (kinds.RENDITION, kinds.UNSUPPORTED_RENDITION) for row in inventory.entries)
        records = f", {counts[kinds.RECORD]:,} catalogue record(s) of which {unmatched_count:,} match no book"
        return (
            f"{diff}, {len(readable_parts) - len(diff.missing):,} unchanged, {len(rejects):,} rejected, "
            f"{skipped_count + counts[kinds.OTHER]:,} other file(s) skipped{records if counts[kinds.RECORD] else ''}"
        )


def scan_files(lake: Lake, input_files: Sequence[LibraryFile], stored_entries: Entries) -> list[InventoryEntry]:
    """Return the inventory entries of `input_files`. The workers parse only files whose fingerprint has changed."""
    cache = library_files.get_cached_entries(stored_entries)

    def scan_file(item: tuple[LibraryFile, int | None]) -> Iterable[dict[str, Any]]:
        file, stored_fingerprint = item
        entries = file.read_if_changed(stored_fingerprint)
        entries = [InventoryEntry(file.location, "", _UNCHANGED)] if entries is None else entries
        return map(InventoryEntry._asdict, entries)

    fingerprints = {location: entries[0].file_fingerprint for location, entries in cache.items()}
    items = [(file, fingerprints.get(file.location)) for file in input_files]
    rows = _read_in_tasks(lake, items, [file.size for file in input_files], scan_file, INVENTORY.schema)
    scanned = (InventoryEntry(*row) for row in rows.to_frame().collect())
    return [entry for row in scanned for entry in (cache[row.file] if row.kind == _UNCHANGED else [row])]


def read_pages(lake: Lake, input_files: Iterable[LibraryFile], books: list[list[InventoryEntry]]) -> ArrowPipeline:
    """Read `books`, which are lists of parts. One task reads all the files of a book, and all the books of a file."""
    files_by_location = {file.location: file for file in input_files}
    books_by_files = defaultdict(list)
    for parts in books:
        books_by_files[tuple(dict.fromkeys(part.file for part in parts))].append(parts)
    groups = sorted(books_by_files.items())
    items = [([files_by_location[location] for location in locations], file_books) for locations, file_books in groups]

    def read_books(item: tuple[list[LibraryFile], list[list[InventoryEntry]]]) -> Iterator[dict[str, Any]]:
        for book, pages in library_files.read_book_pages(*item):
            book_key = {"doc_id": book.doc_id, "fingerprint": book.fingerprint}
            for sequence, (page, text) in enumerate(pages):
                yield {**book_key, "sequence": sequence, "page": page, "text": text}

    sizes = [sum(file.size for file in book_files) for book_files, _ in items]
    return _read_in_tasks(lake, items, sizes, read_books, PAGES.schema)


def _read_in_tasks(
    lake: Lake, items: Sequence[WorkItem], sizes: Sequence[int], read_item: ItemReader[WorkItem], schema: pa.Schema
) -> ArrowPipeline:
    """Return the rows that `read_item` yields for `items`, in tasks that are balanced by `sizes` (in bytes).

    Spark's own file sources are not used, because a file that cannot be opened would fail its task.
    """
    partition_indices = group_by_partition(lake.assign_partitions(dict(enumerate(sizes)), TASK_BYTES)).values()
    partitions = [[items[index] for index in indices] for indices in partition_indices]

    def read_partition(partition: list[WorkItem]) -> Iterator[pa.Table]:
        for rows in split_into_batches((row for item in partition for row in read_item(item)), _ROWS_PER_BATCH):
            yield pa.Table.from_pylist(rows, schema)

    return ArrowPipeline.from_items(lake.spark, partitions, read_partition, schema)


def _resolve_groupings(root: str, join: Sequence[files.PathLike], split: Sequence[files.PathLike]) -> dict[str, str]:
    """Map each directory in `join` and `split`, relative to the working directory or to `root`, to JOIN or SPLIT."""
    groupings: dict[str, str] = {}
    for grouping, paths in ((JOIN, join), (SPLIT, split)):
        for name in [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]:
            candidates = files.make_absolute(name), f"{root}/{name.removeprefix('./')}".rstrip("/").removesuffix("/.")
            directory = next((path for path in candidates if is_under(path, root) and files.exists(path)), None)
            if directory is None:
                raise ZamlerError(f"--{grouping} {name}: there is no such directory or archive in {root}")
            if groupings.setdefault(directory, grouping) != grouping:
                raise ZamlerError(f"{name} is given to both --{JOIN} and --{SPLIT}")
    return groupings


def _measure_stored_books(lake: Lake, books: Iterable[InventoryEntry]) -> dict[str, dict[str, Any]]:
    """Return the `_MEASURED_COLUMNS` of each of `books` by id, computed from its text in `pages`."""
    schema = INVENTORY.select_schema(_MEASURED_COLUMNS)

    def measure_books(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for rows in coalesce_groups(batches, "doc_id"):
            pages = list(map(Page, rows["page"].to_pylist(), rows["text"].to_pylist()))
            row = {name: rows[name][0].as_py() for name in ("doc_id", "fingerprint")}
            yield pa.Table.from_pylist([row | measure_text(pages) | {"signature": compute_signature(pages)}], schema)

    sizes = {book.doc_id or "": book.text_bytes or 1 for book in books}
    pages = lake.scan_books(PAGES, "doc_id", "fingerprint", "page", "text", sizes=sizes, size_per_task=TASK_BYTES)
    return {row["doc_id"]: row.asDict() for row in pages.transform(measure_books, schema).to_frame().collect()}


def _to_table(rows: Sequence[InventoryEntry]) -> pa.Table:
    """Convert `rows` by column, as a dict for each of millions of page files would exhaust the driver's memory."""
    columns = [pa.array([row[index] for row in rows], field.type) for index, field in enumerate(INVENTORY.schema)]
    return pa.Table.from_arrays(columns, schema=INVENTORY.schema)


def _warn_of_conflicts(inventory: LibraryInventory, directory: str) -> None:
    """Log the first file in `directory` that was not read because it conflicts with another book."""
    conflicts = [row for row in inventory.entries if row.kind == kinds.CONFLICT and row.reason]
    if conflicts := [row for row in conflicts if is_under(row.file, directory)]:
        others = f" (`rejects` lists {len(conflicts) - 1:,} more such)" if len(conflicts) > 1 else ""
        log.warning("ingest: %s was not read: %s%s", conflicts[0].source, conflicts[0].reason, others)


def _build_document_rows(
    lake: Lake, books: Mapping[str, InventoryEntry], metadata: Mapping[str, dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    """Yield the rows of `documents`. An unchanged book retains the columns that later stages have set."""
    rows = (row for row in lake.reader.read_rows(DOCUMENTS) if row["doc_id"] in metadata)
    unchanged = {row["doc_id"]: row for row in rows if row["fingerprint"] == books[row["doc_id"]].fingerprint}
    for doc_id, book_metadata in sorted(metadata.items()):
        row = unchanged.get(doc_id) or dict.fromkeys(DOCUMENTS.schema.names)
        original = row["duplicate_of"] if row["duplicate_of"] in unchanged else None
        entry_values = {name: getattr(books[doc_id], name) for name in _ENTRY_COLUMNS}
        yield row | book_metadata | entry_values | {"duplicate_of": original}
