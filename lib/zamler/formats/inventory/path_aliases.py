"""Resolution of different paths to the same local file: symbolic links, hard links and second mounts."""

import functools
import os
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path

from zamler.formats.inventory.entry import InventoryEntry


def is_under(location: str, directory: str) -> bool:
    """Return whether `location` is `directory` or a descendant of it."""
    return location == directory or location.startswith(directory.rstrip("/") + "/")


def drop_path_aliases(locations: Iterable[str]) -> list[str]:
    """Keep one of `locations` for each file: the first without a symbolic link in it, or else the first."""
    resolve_directory = functools.cache(os.path.realpath)

    def is_direct(location: str) -> bool:
        directory = location.rpartition("/")[0]
        return resolve_directory(directory) == directory and not Path(location).is_symlink()

    locations_by_key: dict[Hashable, str] = {}
    for location in locations:
        key = _get_file_key(location)
        if key not in locations_by_key or (is_direct(location) and not is_direct(locations_by_key[key])):
            locations_by_key[key] = location
    return sorted(locations_by_key.values())


def resolve_path_aliases(inventory: Iterable[InventoryEntry], listed_files: Collection[str]) -> list[InventoryEntry]:
    """Rewrite each row whose file is one of `listed_files` under another path to have the listed path."""
    rows = list(inventory)
    unlisted_keys = {file: _get_file_key(file) for file in {row.file for row in rows} if file not in listed_files}
    listed_by_key = {_get_file_key(file): file for file in listed_files} if unlisted_keys else {}

    def relocate_entry(row: InventoryEntry) -> InventoryEntry:
        file = listed_by_key.get(unlisted_keys.get(row.file))
        return row._replace(file=file, source=file + row.source.removeprefix(row.file)) if file else row

    return list(map(relocate_entry, rows))


def find_dangling_links(locations: Iterable[str], directory: str) -> list[str]:
    """Return the dangling symbolic links among the parent directories of `locations` that are under `directory`."""
    parents = {location.rpartition("/")[0] for location in locations if "://" not in location}
    ancestors = {ancestor for parent in parents for ancestor in (Path(parent), *Path(parent).parents)}
    candidates = (path for path in ancestors if is_under(str(path), directory))
    return sorted(str(path) for path in candidates if path.is_symlink() and not path.exists())


def _get_file_key(location: str) -> Hashable:
    """Return a value that is equal for all aliases of a file. For a URI or a missing file, it is `location`."""
    if "://" in location:
        return location
    try:
        status = Path(location).stat()
    except OSError:
        return location
    # Some network file systems give no inode numbers, or repeat them.
    if not status.st_ino:
        return os.path.realpath(location)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
