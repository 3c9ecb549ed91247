"""Listing of the files in a books directory, and reading of each file into inventory entries and pages."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from zamler.errors import ZamlerError
from zamler.formats.inventory import entry
from zamler.formats.inventory.archives import READ_ERRORS, ArchiveMember, Unpacker, is_archive, make_size_error
from zamler.formats.inventory.doc_ids import derive_doc_id
from zamler.formats.inventory.entry import Entries, InventoryEntry
from zamler.formats.inventory.exports import get_export_reason
from zamler.formats.inventory.path_aliases import drop_path_aliases, is_under
from zamler.formats.inventory.signatures import compute_signature, measure_text
from zamler.formats.inventory.unsupported import get_conversion_advice, get_converted_id
from zamler.formats.items import Book, CatalogueRecord, FileItem, Page, ReadError
from zamler.formats.metadata.catalogue_ids import find_catalogue_id
from zamler.formats.registry import get_reader, read_items
from zamler.util import files
from zamler.util.fingerprints import compute_fingerprint

READER_VERSION = 2  # increment it whenever the same file would be read differently
_FORMATS_ADVICE = "docs/reference/input.md lists the formats"
_FILE_FINGERPRINT_SALT = 1  # never changes, so that a file is recognised whichever reader version last read it


EntryWithPages = tuple[InventoryEntry, list[Page]]


@dataclass(frozen=True)
class LibraryFile:
    """A file in the books directory, with the settings that a worker needs to read it."""

    location: str
    root: str  # the books directory, which ids are relative to
    size: int
    encoding: str
    max_file_mb: int

    @property
    def path(self) -> str:
        """The path relative to `root`."""
        return self.location.removeprefix(self.root.rstrip("/") + "/")

    def compute_digest(self) -> str:
        """Return the SHA-256 of the content, in hexadecimal. A modification time and a size could miss a change."""
        digest = hashlib.sha256()
        if _may_contain_books(self.path):
            if self.size > self.max_file_mb << 20 and not self.path.lower().endswith(".zip"):
                raise make_size_error(self.max_file_mb)
            with files.open_file(self.location) as file:
                while block := file.read(4 << 20):
                    digest.update(block)
        return digest.hexdigest()

    def read_if_changed(self, known_fingerprint: int | None) -> list[InventoryEntry] | None:
        """Return the file's entries, or None without parsing it if its fingerprint is `known_fingerprint`."""
        try:
            digest = self.compute_digest()
        except (ZamlerError, OSError) as error:
            return [self._make_entry(self.location, entry.REJECT, reason=str(error))]
        file_fingerprint = compute_file_fingerprint(self.path, digest, self.encoding, self.max_file_mb)
        if file_fingerprint == known_fingerprint:
            return None
        hashes: dict[str, Any] = {"file_fingerprint": file_fingerprint, "file_digest": digest}
        return [
            row._replace(signature=compute_signature(pages) if row.kind == entry.BOOK else None, **hashes)
            for row, pages in self.read_entries()
        ]

    def read_entries(self) -> Iterator[EntryWithPages]:
        """Parse the file, and yield each entry with its pages. Only books and exports have pages."""
        unpacker = Unpacker(self.size, self.max_file_mb)
        for member in unpacker.iterate_members(self.location, self.path, lambda: files.open_file(self.location)):
            yield from self._read_member(member)

    def _make_entry(self, source: str, kind: str, **fields: Any) -> InventoryEntry:
        return InventoryEntry(self.location, source, kind, reader_version=READER_VERSION, root=self.root, **fields)

    def _read_member(self, member: ArchiveMember) -> Iterator[EntryWithPages]:
        """Yield the entries of `member`. An error in reading it becomes a reject entry."""
        if advice := get_conversion_advice(member.path):
            path_id = get_converted_id(member.path)
            yield self._make_entry(member.source, entry.UNSUPPORTED, reason=advice, path_id=path_id), []
            return
        items, export_reason, error_reason = None, None, None
        try:
            if _may_contain_books(member.path):
                content = member.read()
                export_reason = get_export_reason(member.path, content)
                items = read_items(member.path, content, self.encoding)
        except READ_ERRORS as error:
            error_reason = str(error)
        except Exception as error:  # an unexpected parser failure must reject only this file
            error_reason = f"it cannot be parsed ({error!r})"
        if export_reason:  # keep the pages: `--leave-out` may name an export to exclude its text from training
            pages = [page for item in items or [] if isinstance(item, Book) for page in item.pages]
            yield self._make_entry(member.source, entry.EXPORT, reason=export_reason), pages
        elif error_reason is not None:
            yield self._make_entry(member.source, entry.REJECT, reason=error_reason), []
        elif items is None:
            yield self._make_entry(member.source, entry.OTHER), []
        else:
            yield from (self._convert_item(member, item, len(items)) for item in items)

    def _convert_item(self, member: ArchiveMember, item: FileItem, item_count: int) -> EntryWithPages:
        """Return the entry and the pages for `item`, which is one of the `item_count` items of `member`."""
        if isinstance(item, ReadError):
            return self._make_entry(f"{member.source}, {item.position}", entry.REJECT, reason=item.reason), []
        file_id = derive_doc_id(member.path)
        doc_id = _get_item_id(item, file_id)
        fields = {"doc_id": doc_id, "title": item.title, "author": item.author, "year": item.year}
        if isinstance(item, CatalogueRecord):
            is_only = item_count == 1 and not member.path.lower().endswith(".csv")
            named_for = file_id if is_only else None
            return self._make_entry(member.source, entry.RECORD, rank=item.rank, named_for=named_for, **fields), []
        page_numbers = [page.number for page in item.pages]
        fields |= measure_text(item.pages) | {"first_page": min(page_numbers), "last_page": max(page_numbers)}
        source = member.source if doc_id == file_id else f"{member.source}, {doc_id}"
        return self._make_entry(source, entry.BOOK, path_id=doc_id, is_ocr=int(item.is_ocr), **fields), item.pages


def compute_file_fingerprint(path: str, digest: str, encoding: str, max_file_mb: int) -> int:
    """Return a hash of the inputs that determine a file's entries. `digest` is its SHA-256 in hexadecimal."""
    return compute_fingerprint([_FILE_FINGERPRINT_SALT, path, encoding, max_file_mb], bytes.fromhex(digest))


def find_files(
    directory: str, encoding: str, max_file_mb: int, root: str | None = None, lake_directory: str | None = None
) -> tuple[list[LibraryFile], int]:
    """Return the files at or under `directory` that may contain books or records, once each, and the count of others.

    Ids are relative to `root`, by default `directory`. The files of a `lake_directory` inside `directory` are left out.
    """
    sizes = files.list_files(directory)
    root = root or (directory.rpartition("/")[0] if directory in sizes else directory)
    if lake_directory and lake_directory != directory and is_under(lake_directory, directory):
        sizes = {location: size for location, size in sizes.items() if not is_under(location, lake_directory)}
    readable = drop_path_aliases(filter(_may_contain_books, sizes))
    unsupported = drop_path_aliases(filter(get_conversion_advice, sizes))
    if not readable:
        advice = f"{unsupported[0]}: {get_conversion_advice(unsupported[0])}" if unsupported else _FORMATS_ADVICE
        raise ZamlerError(f"{directory} has no books among its {len(sizes):,} file(s); {advice}")
    read_sizes = {location: sizes[location] for location in readable} | dict.fromkeys(unsupported, 0)
    library_files = [LibraryFile(path, root, size, encoding, max_file_mb) for path, size in sorted(read_sizes.items())]
    return library_files, len(sizes) - len(library_files)


def find_enclosing_root(inventory: Iterable[InventoryEntry], directory: str) -> str | None:
    """Return the ancestor of `directory` that was the root when its files were last read, or None."""
    roots = {row.root for row in inventory if row.root and is_under(row.file, directory)}
    return min((root for root in roots if is_under(directory, root) and root != directory), key=len, default=None)


def get_cached_entries(inventory: Iterable[InventoryEntry]) -> dict[str, list[InventoryEntry]]:
    """Return, by file, the entries that this reader version produced when it last read the file."""
    cached = defaultdict(list)
    for row in inventory:
        if row.reader_version == READER_VERSION and row.file_fingerprint is not None:
            cached[row.file].append(row._replace(kind=kind) if (kind := entry.READ_KINDS.get(row.kind)) else row)
    return cached


def read_book_pages(library_files: Iterable[LibraryFile], books: Iterable[Entries]) -> Iterator[EntryWithPages]:
    """Yield the first part and the pages of each of `books`, which are lists of parts in `library_files`."""

    def get_key(part: InventoryEntry) -> tuple[str, int | None]:
        return part.source, part.text_fingerprint

    unread_parts = {get_key(part): parts for parts in books for part in parts}
    buffered_pages: dict[str | None, dict[tuple[str, int | None], list[Page]]] = defaultdict(dict)
    for file in library_files:
        for row, pages in file.read_entries():
            if row.kind != entry.BOOK or not (parts := unread_parts.pop(get_key(row), None)):
                continue
            book_pages = buffered_pages[parts[0].doc_id]
            book_pages[get_key(row)] = pages
            if len(book_pages) == len(parts):
                del buffered_pages[parts[0].doc_id]
                part_pages = ((part, page) for part in parts for page in book_pages[get_key(part)])
                numbered_pages = [Page(page.number + (part.page_offset or 0), page.text) for part, page in part_pages]
                yield parts[0], numbered_pages
    if unread_parts:
        raise ZamlerError(f"{next(iter(unread_parts))[0]} changed while it was being read; run again")


def _may_contain_books(path: str) -> bool:
    return bool(get_reader(path)) or is_archive(path)


def _get_item_id(item: Book | CatalogueRecord, file_id: str) -> str:
    """Return the id of `item`, by default `file_id`. A book's numeric id is local to its file, so it is prefixed."""
    if not item.doc_id:
        return file_id
    if isinstance(item, CatalogueRecord):
        return derive_doc_id(item.doc_id.replace("\\", "/").removeprefix("./"))
    return f"{file_id}/{item.doc_id}" if item.doc_id.isdecimal() else find_catalogue_id(item.doc_id) or item.doc_id
