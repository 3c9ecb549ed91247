"""Retention of the stored catalogue records and rejects whose files a run did not read."""

from collections.abc import Collection, Iterator

from zamler.errors import ZamlerError
from zamler.formats.inventory import entry
from zamler.formats.inventory.entry import Entries, InventoryEntry
from zamler.formats.inventory.path_aliases import is_under
from zamler.formats.inventory.scan import DirectoryScan


def retain_records(
    scan: DirectoryScan, vacated_roots: Collection[str | None], remove_missing: bool
) -> Iterator[InventoryEntry]:
    """Yield the stored records that are not in `scan.entries` and have not moved into it.

    `vacated_roots` are the roots whose books are all in `scan.entries`, so that their catalogues may be too.
    """
    current = [row for row in scan.entries if row.kind in (entry.RECORD, entry.EXPORT)]
    sources = {row.source for row in current}
    paths, values = set(map(_get_relative_path, current)), set(map(_get_record_values, current))
    for record in scan.inventory:
        if record.kind not in (entry.RECORD, entry.RETAINED_RECORD) or record.source in sources:
            continue
        if scan.is_damaged(record) or (not remove_missing and scan.exists_outside(record)):
            yield record._replace(kind=entry.RECORD, reader_version=None)
        elif not remove_missing:
            may_have_moved = scan.is_in_scope(record) or record.root in vacated_roots
            if not (may_have_moved and (_get_relative_path(record) in paths or _get_record_values(record) in values)):
                yield record._replace(kind=entry.RETAINED_RECORD, reader_version=None)


def retain_rejects(scan: DirectoryScan) -> Iterator[InventoryEntry]:
    """Yield the reported entries of other directories.

    A conflict whose file is missing is retained without a reason, because `resolve_metadata` needs it.
    """
    for row in scan.inventory:
        if row.kind in entry.REPORTED_KINDS and not scan.is_in_scope(row):
            if scan.exists_outside(row):
                yield row._replace(reader_version=None)
            elif row.kind == entry.CONFLICT:
                yield row._replace(reader_version=None, reason=None)


def check_dangling_links(retained: Entries, scan: DirectoryScan, remove_missing: bool) -> set[tuple[str, str]]:
    """Return a reject for each dangling link above one of `retained`, or with `remove_missing` raise an error."""
    links = [link for link in scan.dangling_links if any(is_under(row.file, link) for row in retained)]
    reason = "it is a symbolic link to a directory that does not exist; restore the directory or delete the link"
    if links and remove_missing:
        raise ZamlerError(f"--remove-missing would remove the books under {links[0]}, but {reason}")
    return {(link, reason) for link in links}


def _get_record_values(record: InventoryEntry) -> tuple[object, ...]:
    return record.doc_id, record.rank, record.title, record.author, record.year


def _get_relative_path(record: InventoryEntry) -> str:
    return record.source.removeprefix(record.root or "")
