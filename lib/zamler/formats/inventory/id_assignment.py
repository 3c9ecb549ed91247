"""Assignment of a `doc_id` to each volume of a directory, and selection of the stored books that stay unchanged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from zamler.formats.inventory.doc_ids import get_stem
from zamler.formats.inventory.entry import RENDITION, Entries, EntryMatches, InventoryEntry
from zamler.formats.inventory.scan import DirectoryScan
from zamler.formats.inventory.volumes import Volume

StoredBooks = Mapping[str, Entries]  # each book's entries by `doc_id`, with its parts before its renditions


@dataclass
class IdAssignment:
    """The volumes that are `admitted` to the lake, by `doc_id`, and those that are `withheld` from it."""

    admitted: dict[str, Volume] = field(default_factory=dict)
    withheld: list[tuple[Volume, str | None]] = field(default_factory=list)  # each with the reason to report
    retained_ids: set[str] = field(default_factory=set)  # the stored books that stay unchanged


def assign_ids(
    volumes: Sequence[Volume],
    stored_books: StoredBooks,
    matches: EntryMatches,
    scan: DirectoryScan,
    *,
    remove_missing: bool,
    keep_both: bool,
) -> IdAssignment:
    """Give each of `volumes` the id of the stored book that it matches, or a new id, or withhold it.

    `matches` maps stored entries to current ones. In `volumes`, a matched entry has the stored entry's `doc_id`. A
    volume is withheld if its id is taken, or if it would replace a stored book with an incomplete text.
    """
    votes = [Counter(row.doc_id for row in (*volume.parts, *volume.renditions) if row.doc_id) for volume in volumes]
    predecessors = [max(counts, key=counts.__getitem__, default=None) for counts in votes]
    stems: dict[str, set[str]] = defaultdict(set)
    for volume, doc_id in zip(volumes, predecessors, strict=True):
        if doc_id and stored_books[doc_id][0].volume_id:
            stems[doc_id].update(get_stem(part.source) for part in volume.parts)

    assignment = IdAssignment()
    incomplete_reasons: dict[str | None, str | None] = {}
    for doc_id, rows in stored_books.items():
        parts = [row for row in rows if row.kind != RENDITION]
        if not any(row in matches for row in rows):
            if not remove_missing or any(map(scan.is_damaged, parts)):
                assignment.retained_ids.add(doc_id)
        elif any(_is_truncated(part, matches.get(part), scan) for part in parts):
            incomplete_reasons[doc_id] = None  # the damage is already a reject
        elif not remove_missing and (reason := _describe_missing_pages(parts, matches, stems[doc_id])):
            incomplete_reasons[doc_id] = reason
    assignment.retained_ids.update(filter(None, incomplete_reasons))

    pending = {}
    for index, volume in enumerate(volumes):
        if predecessors[index] in incomplete_reasons:
            assignment.withheld.append((volume, incomplete_reasons[predecessors[index]]))
            assignment.retained_ids.update(votes[index])
        else:
            pending[index] = volume
    id_candidates = [
        (-count, doc_id != volume.parts[0].book_path_id, index, doc_id)
        for index, volume in pending.items()
        for doc_id, count in votes[index].items()
        if doc_id not in assignment.retained_ids and _can_inherit_id(volume, stored_books[doc_id][0])
    ]
    for *_, index, doc_id in sorted(id_candidates):
        if index in pending and doc_id not in assignment.admitted:
            assignment.admitted[doc_id] = pending.pop(index)

    # A volume that replaces stored books, as when their pages are joined, is admitted whatever its id.
    new_volumes = [(volume, keep_both or bool(votes[index])) for index, volume in pending.items()]
    replaceable_ids = {
        doc_id
        for doc_id in assignment.retained_ids
        if not any(row in matches or scan.is_damaged(row) or not scan.is_in_scope(row) for row in stored_books[doc_id])
    }
    new_volumes.sort(key=lambda pair: not pair[1])
    _assign_new_ids(assignment, new_volumes, stored_books, replaceable_ids, scan)
    return assignment


def _is_truncated(stored: InventoryEntry, current: InventoryEntry | None, scan: DirectoryScan) -> bool:
    """Return whether damage to the file of `stored` has lost some or all of its text."""
    if current is None:
        return scan.is_damaged(stored)
    return (current.text_bytes or 0) < (stored.text_bytes or 0) and scan.is_damaged(current)


def _describe_missing_pages(parts: Entries, matches: EntryMatches, current_stems: Collection[str]) -> str | None:
    """Return the reject reason if page files among the stored `parts` of a joined book are missing, or else None."""
    unmatched = (part for part in parts if part.volume_id and part not in matches)
    missing = [part for part in unmatched if get_stem(part.source) not in current_stems]
    if not missing:
        return None
    return (
        f"{len(missing):,} page file(s) of {parts[0].doc_id} are gone, such as {missing[0].source}, so it keeps its "
        "last text; restore them, or pass --remove-missing"
    )


def _can_inherit_id(volume: Volume, stored: InventoryEntry) -> bool:
    """Return whether `volume` may take the id of `stored`. Joining or splitting passes on only a path-derived id."""
    first_part = volume.parts[0]
    return bool(first_part.volume_id) == bool(stored.volume_id) or first_part.book_path_id == stored.doc_id


def _assign_new_ids(
    assignment: IdAssignment,
    volumes: Iterable[tuple[Volume, bool]],
    stored_books: StoredBooks,
    replaceable_ids: Collection[str],
    scan: DirectoryScan,
) -> None:
    """Admit or withhold each of `volumes`, which are pairs of a volume and whether to admit it despite an id conflict.

    `replaceable_ids` are retained books whose files are known to be deleted, so a file with their id replaces them.
    """
    admitted, retained_ids = assignment.admitted, assignment.retained_ids
    books_by_path_id = {}  # by `book_path_id`; a later one has precedence
    for doc_id in sorted(retained_ids, key=lambda doc_id: (doc_id not in replaceable_ids, doc_id)):
        books_by_path_id[stored_books[doc_id][0].book_path_id] = doc_id, stored_books[doc_id][0]
    books_by_path_id |= {volume.parts[0].book_path_id: (doc_id, volume.parts[0]) for doc_id, volume in admitted.items()}
    suffixes: Counter[str] = Counter()
    for volume, is_forced in volumes:
        doc_id = path_id = volume.parts[0].book_path_id
        if is_forced or path_id not in books_by_path_id:
            while doc_id in admitted or doc_id in retained_ids:
                suffixes[path_id] += 1
                doc_id = f"{path_id}~{suffixes[path_id] + 1}"
        else:
            doc_id, existing_book = books_by_path_id[path_id]
            if doc_id in admitted or doc_id not in replaceable_ids:
                remedy = "to have both books, rename one or pass --keep-both"
                if not scan.is_in_scope(existing_book) and not scan.exists_outside(existing_book):
                    remedy += "; to replace that book, run on the whole library with --remove-missing"
                reason = f"its id, {path_id}, is already that of {existing_book.source}; {remedy}"
                assignment.withheld.append((volume, reason))
                continue
            retained_ids.remove(doc_id)
        admitted[doc_id] = volume
        books_by_path_id[path_id] = doc_id, volume.parts[0]
