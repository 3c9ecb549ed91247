"""Matching of the texts in a directory to the texts stored in the lake, by location and by content."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from itertools import chain

from zamler.formats.inventory.doc_ids import get_stem
from zamler.formats.inventory.entry import Entries, InventoryEntry
from zamler.formats.inventory.scan import DirectoryScan
from zamler.formats.inventory.signatures import decode_signature, is_similar

_MAX_TEXTS_PER_HASH = 50  # a more frequent shingle is boilerplate, and would make the search quadratic

KeyFunction = Callable[[InventoryEntry], Hashable | None]
PairPredicate = Callable[[InventoryEntry, InventoryEntry], bool]  # takes a stored entry and a current one


def match_texts(stored: Entries, current: Entries, scan: DirectoryScan) -> dict[int, int]:
    """Map each index in `current` to the index in `stored` of the same text, which may have been moved or edited.

    Stronger evidence is used first. Of equal candidates, the first in `stored` is chosen.
    """
    matcher = _Matcher(stored, current)
    # An unchanged file. It is stored twice if reader version 1 read it under two paths.
    matcher.match_keys(lambda row: (row.source, row.text_fingerprint, row.path_id))
    matcher.match_keys(lambda row: (get_location(row), row.text_fingerprint))
    # A slightly edited file keeps its id even if a backup of it has appeared. Records in a file may be renumbered.
    matcher.match_keys(
        lambda row: None if row.item else row.source, lambda old, new: is_similar(old.signature, new.signature)
    )
    # The same relative path and content under another root: a moved or mirrored library.
    matcher.match_keys(lambda row: (row.path_id, _get_name_key(row), row.text_fingerprint))
    matcher.match_keys(lambda row: _get_file_key(row, row.file_fingerprint))
    # A moved or renamed file, which another reader version may have read differently.
    matcher.match_keys(
        lambda row: (_get_name_key(row), row.text_fingerprint), lambda old, _: not scan.exists_outside(old)
    )
    matcher.match_keys(lambda row: row.text_fingerprint, lambda old, _: not scan.exists_outside(old))
    matcher.match_keys(lambda row: _get_file_key(row, row.file_digest), lambda old, _: not scan.exists_outside(old))

    # A file that was also edited. A similar text on another drive may be another edition, so a move needs evidence.
    moved_roots = {stored[index].root for index in matcher.matches.values()}
    matcher.match_similar(
        lambda old: (scan.is_in_scope(old) or old.is_legacy or old.root in moved_roots) and not scan.exists_outside(old)
    )
    # A file that was rewritten, or converted to another format.
    matcher.match_keys(get_location)
    matcher.match_keys(
        lambda row: (row.member.rpartition("/")[0], get_stem(row.member), row.item),
        lambda old, _: not scan.is_damaged(old) and not scan.exists_outside(old),
    )
    return _drop_spurious_matches(matcher.matches, stored, current)


def get_location(row: InventoryEntry) -> tuple[str, str]:
    """Return the (archive member or file, item id) that locates the text of `row`."""
    return row.member, row.item


def _get_name_key(row: InventoryEntry) -> tuple[str, str]:
    """Return the (file name, item id) of `row`, which stays the same when its directory is moved."""
    return row.member.rpartition("/")[2], row.item


def _get_file_key(row: InventoryEntry, file_hash: int | str | None) -> Hashable | None:
    """Return a key for the position of `row` within a file whose hash is `file_hash`, or None without a hash."""
    return None if file_hash is None else (file_hash, row.member.removeprefix(row.file), row.item)


class _Matcher:
    """Builds a one-to-one matching in passes. Each pass is linear in the number of rows that are still unmatched."""

    def __init__(self, stored: Entries, current: Entries) -> None:
        self.matches: dict[int, int] = {}
        self._stored, self._current = dict(enumerate(stored)), dict(enumerate(current))

    def match_keys(self, get_key: KeyFunction, is_allowed: PairPredicate = lambda _old, _new: True) -> None:
        """Match rows with equal keys other than None. A stored row that `is_allowed` refuses is not tried again."""
        candidates: dict[Hashable, list[int]] = defaultdict(list)
        for index, row in reversed(self._stored.items()) if self._current else []:
            if (key := get_key(row)) is not None:
                candidates[key].append(index)
        for index, row in list(self._current.items()) if candidates else []:
            stack = candidates.get(get_key(row), [])
            while stack and not is_allowed(self._stored[stack[-1]], row):
                stack.pop()
            if stack:
                self._add_match(index, stack.pop())

    def match_similar(self, is_available: Callable[[InventoryEntry], bool]) -> None:
        """Match each current row with the stored row that shares most of its signature, if they are similar."""
        postings = defaultdict(list)
        for index, row in self._stored.items() if self._current else []:
            for value in decode_signature(row.signature) if is_available(row) else []:
                postings[value].append(index)
        pairs = []
        for index, row in self._current.items() if postings else []:
            index_lists = (postings.get(value, []) for value in decode_signature(row.signature))
            counts = Counter(chain.from_iterable(ids for ids in index_lists if len(ids) <= _MAX_TEXTS_PER_HASH))
            pairs += [
                (-count, self._stored[stored_index].source != row.source, index, stored_index)
                for stored_index, count in counts.most_common(3)
                if is_similar(self._stored[stored_index].signature, row.signature)
            ]
        for *_, index, stored_index in sorted(pairs):
            if index in self._current and stored_index in self._stored:
                self._add_match(index, stored_index)

    def _add_match(self, current_index: int, stored_index: int) -> None:
        self.matches[current_index] = stored_index
        del self._current[current_index], self._stored[stored_index]


def _drop_spurious_matches(matches: dict[int, int], stored: Entries, current: Entries) -> dict[int, int]:
    """Drop the matches at a new location for a joined book of which fewer than half the parts matched.

    Different books can share a page, such as one with a library's stamp.
    """
    part_counts = Counter(row.doc_id for row in stored if row.volume_id)
    match_counts = Counter(stored[index].doc_id for index in matches.values())
    return {
        index: stored_index
        for index, stored_index in matches.items()
        if 2 * match_counts[stored[stored_index].doc_id] >= part_counts[stored[stored_index].doc_id]
        or stored[stored_index].source == current[index].source
    }
