"""Migration of the inventory of reader version 1, which identified a book by its path alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from zamler.formats.inventory.entry import BOOK, CONFLICT, RETAINED_BOOK, Entries, InventoryEntry
from zamler.formats.inventory.library_files import compute_file_fingerprint
from zamler.formats.metadata.catalogue_ids import find_catalogue_id

_MAX_FILES_PER_SUFFIX = 20
_MAX_EXHAUSTIVE_PAIRS = 250_000  # about a second of hashing


def needs_migration(row: InventoryEntry) -> bool:
    """Return whether `row` is a book entry that lacks the identity columns of reader version 2."""
    return row.kind in (BOOK, RETAINED_BOOK) and row.path_id is None


def migrate_inventory(inventory: Entries, measurements: Mapping[str, Mapping[str, Any]]) -> list[InventoryEntry]:
    """Fill in the columns that identify a book. `measurements` has those that come from each book's stored pages."""

    def migrate_text(row: InventoryEntry) -> InventoryEntry:
        if row.kind == CONFLICT and row.path_id is None:
            return row._replace(path_id=row.doc_id, doc_id=None)
        if not needs_migration(row):
            return row
        row = row._replace(path_id=row.doc_id, **measurements.get(row.doc_id or "", {}))
        return row._replace(root=_infer_root(row))

    rows = list(map(migrate_text, inventory))
    roots = {row.root for row in rows}

    def find_root(row: InventoryEntry) -> str | None:
        enclosing = accumulate(row.file.split("/"), "{}/{}".format)
        return max(filter(roots.__contains__, enclosing), key=len, default=None)

    return [row if row.root else row._replace(root=find_root(row)) for row in rows]


def recover_digests(
    inventory: Entries, scanned_entries: Iterable[InventoryEntry], encoding: str, max_file_mb: int
) -> list[InventoryEntry]:
    """Set `file_digest` on the legacy entries of `inventory` whose file is among `scanned_entries` under another path.

    Reader version 1 stored only a hash of the relative path and the digest together, so candidate digests are tried:
    those of the files whose paths have the same suffix, and those of all new files if there are few.
    """
    stored_texts = [row for row in inventory if row.kind in (BOOK, RETAINED_BOOK) and row.file_fingerprint]
    legacy_files = {row.file: row for row in stored_texts if row.is_legacy}
    if not legacy_files:
        return list(inventory)
    known_files = {row.file for row in stored_texts if not row.is_legacy}
    current_files = {row.file: row for row in scanned_entries if row.kind == BOOK and row.file not in known_files}
    unchanged = {row.file_fingerprint for row in legacy_files.values()}
    unchanged &= {row.file_fingerprint for row in current_files.values()}
    old_rows = [row for row in legacy_files.values() if row.file_fingerprint not in unchanged]
    new_rows = [row for row in current_files.values() if row.file_fingerprint not in unchanged]
    digests_by_suffix = defaultdict(list)
    for row in new_rows:
        for suffix in ["", *_list_suffixes(row.file)]:
            digests_by_suffix[suffix].append(row.file_digest or "")

    def find_digest(row: InventoryEntry) -> str | None:
        suffixes = _list_suffixes(row.file)
        paths = [row.file.removeprefix(f"{row.root}/")] if row.root else suffixes
        longest_suffix = max(filter(digests_by_suffix.__contains__, suffixes), key=len, default=None)
        digests = digests_by_suffix[longest_suffix][:_MAX_FILES_PER_SUFFIX] if longest_suffix else []
        if len(old_rows) * len(new_rows) * len(paths) <= _MAX_EXHAUSTIVE_PAIRS:
            digests = digests + digests_by_suffix[""]
        for digest in digests:
            fingerprints = {compute_file_fingerprint(path, digest, encoding, max_file_mb) for path in paths}
            if row.file_fingerprint in fingerprints:
                return digest
        return None

    recovered = {row.file: digest for row in old_rows if (digest := find_digest(row))}
    return [row._replace(file_digest=recovered[row.file]) if row.file in recovered else row for row in inventory]


def _list_suffixes(location: str) -> list[str]:
    """Return `c`, `b/c` and `a/b/c` for `a/b/c`."""
    return list(accumulate(reversed(location.split("/")), "{1}/{0}".format))


def _infer_root(row: InventoryEntry) -> str | None:
    """Remove from the path of `row` as many components as its id has, if the id was made from the path."""
    doc_id = row.doc_id or ""
    if find_catalogue_id(doc_id) == doc_id or (row.item and not row.item.isdecimal()):
        return None
    return row.member.rsplit("/", doc_id.count("/") + (not row.item))[0]
