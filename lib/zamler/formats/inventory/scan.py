"""The state of previously read files, as inferred from one listing of a books directory."""

from itertools import accumulate

from zamler.formats.inventory.entry import REJECT, Entries, InventoryEntry
from zamler.formats.inventory.path_aliases import find_dangling_links, is_under, resolve_path_aliases
from zamler.util import files


class DirectoryScan:
    """Tells whether the file of a stored entry is in the scanned directory, is damaged, or exists outside it."""

    def __init__(self, scanned_entries: Entries, inventory: Entries, directory: str) -> None:
        """`scanned_entries` are the current contents of `directory`, and `inventory` is the lake's stored table."""
        self.entries, self._directory = scanned_entries, directory
        listed_files = {row.file for row in scanned_entries}
        self.inventory = resolve_path_aliases(inventory, listed_files)
        self.dangling_links = find_dangling_links({row.file for row in self.inventory} - listed_files, directory)
        self._damaged = {row.source.partition(", line ")[0] for row in scanned_entries if row.kind == REJECT}
        self._damaged.update(self.dangling_links)
        self._file_exists: dict[str, bool] = {}

    def is_in_scope(self, row: InventoryEntry) -> bool:
        """Return whether the listing would include the file of `row`."""
        return is_under(row.file, self._directory)

    def is_damaged(self, row: InventoryEntry) -> bool:
        """Return whether `row`, a line of its file, or an archive or link around it could not be read."""
        if not self._damaged:
            return False
        enclosing = accumulate(row.member.split("/"), "{}/{}".format)
        return not self._damaged.isdisjoint([row.source, f"{row.member}, {row.item}", *enclosing])

    def exists_outside(self, row: InventoryEntry) -> bool:
        """Return whether the file of `row` is outside the directory and may still exist."""
        if self.is_in_scope(row):
            return False
        if row.file not in self._file_exists:
            try:
                self._file_exists[row.file] = files.exists(row.file)
            except OSError:  # its file system is unreachable, which is no evidence of a move
                self._file_exists[row.file] = True
        return self._file_exists[row.file]
