"""Protection of existing files from being overwritten by a command's output.

A file is replaced only if it is the same command's earlier output, or if the user passed `--overwrite`. A model
stores its kind in its header. Other files have no such header, so a hidden manifest in their directory records
the command and the SHA-256 of each. A file that was edited after it was written is therefore protected too.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.util import files

MANIFEST_NAME = ".zamler-outputs.json"
FilePredicate = Callable[[str], bool]  # takes the location of an existing file


def check_output(location: str, overwrite: bool, describe_conflict: Callable[[str], str | None]) -> None:
    """Raise `ZamlerError` if the file at `location` cannot be written, or may not be replaced.

    `describe_conflict` is called for an existing file. It returns why the file is protected, or None.
    """
    if files.is_directory(location):
        raise ZamlerError(f"{location} is a directory; the output needs a file name")
    check_output_directory(location.rpartition("/")[0] or "/")
    if not overwrite and files.exists(location) and (conflict := describe_conflict(location)):
        raise ZamlerError(f"{location} exists and {conflict}; choose another path, or pass --overwrite to replace it")


def check_output_directory(directory: str) -> None:
    """Raise `ZamlerError` if `directory` is a file, or is a local path that cannot be created or written."""
    is_local = "://" not in directory
    if is_local:
        directory = str(next(path for path in (Path(directory), *Path(directory).parents) if path.exists()))
    if files.exists(directory) and not files.is_directory(directory):
        raise ZamlerError(f"{directory} is a file; the output needs a directory there")
    if is_local and not files.is_databricks_mount(directory) and not os.access(directory, os.W_OK | os.X_OK):
        raise ZamlerError(f"no permission to write to {directory}")


def check_file_output(location: str, command: str, overwrite: bool, is_generated: FilePredicate | None = None) -> None:
    """Apply `check_output` to a file that `command` writes with `open_output` or `record_output`.

    `is_generated` decides by content whether `command` wrote a file that the manifest does not list.
    """

    def describe_conflict(location: str) -> str | None:
        directory, _, name = location.rpartition("/")
        entry = _read_manifest(directory).get(name)
        if entry is None and is_generated and is_generated(location):
            return None
        if entry is None or entry["command"] != command:
            return f"is not a recorded output of `{command}`"
        return None if entry["sha256"] == _hash_file(location) else f"has changed since `{command}` wrote it"

    check_output(location, overwrite, describe_conflict)


@contextmanager
def open_output(location: str, command: str) -> Iterator[pa.NativeFile]:
    """Write the file at `location` atomically, and record it as an output of `command`."""
    with files.write_atomically(location) as file:
        yield file
    record_output(location, command)


def record_output(location: str, command: str) -> None:
    """Record `command` and the SHA-256 of the file at `location` in the manifest of its directory."""
    directory, _, name = location.rpartition("/")
    manifest = _read_manifest(directory) | {name: {"command": command, "sha256": _hash_file(location)}}
    files.write_bytes(f"{directory}/{MANIFEST_NAME}", json.dumps(manifest, indent=1, sort_keys=True).encode())


def read_prefix(location: str, byte_count: int) -> bytes:
    """Return at most the first `byte_count` bytes of the file at `location`."""
    with files.open_file(location) as file:
        return file.read(byte_count)


def has_prefix(location: str, prefix: bytes) -> bool:
    return read_prefix(location, len(prefix)) == prefix


def has_content(location: str, content: bytes) -> bool:
    return read_prefix(location, len(content) + 1) == content


def _read_manifest(directory: str) -> dict[str, dict[str, str]]:
    """Return the entries by file name. A missing or damaged manifest has none, which protects every file."""
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
        entries = json.loads(files.read_bytes(f"{directory}/{MANIFEST_NAME}"))
        return {name: {key: entry[key] for key in ("command", "sha256")} for name, entry in entries.items()}
    return {}


def _hash_file(location: str) -> str:
    with files.open_file(location) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
