"""Reading of the members of gzip and zip files, with limits on size, nesting depth and member count."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from zamler.errors import ZamlerError

MAX_NESTING = 3
MAX_MEMBERS = 200_000
MAX_EXPANSION = 100  # the ratio of unpacked to packed size; it applies only above the limit for one file

# The exceptions that a damaged, encrypted or unsupported archive raises.
_DECOMPRESSION_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError)
READ_ERRORS = (ZamlerError, OSError, *_DECOMPRESSION_ERRORS)

Opener = Callable[[], Any]  # opens a binary file


@dataclass(frozen=True)
class ArchiveMember:
    """A file inside an archive, or a file that is not in any."""

    source: str  # the location in reports: books.zip/a.txt.gz
    path: str  # the relative path as if unpacked: books/a.txt
    read: Callable[[], bytes]  # valid only until the iterator advances


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", ".gz"))


class Unpacker:
    """Unpacks one file of `size` bytes. All its members, at any depth, share one byte budget and one count budget."""

    def __init__(self, size: int, max_file_mb: int) -> None:
        self._max_file_bytes = max_file_mb << 20
        self._remaining_bytes, self._remaining_members = max(self._max_file_bytes, MAX_EXPANSION * size), MAX_MEMBERS

    def iterate_members(self, source: str, path: str, opener: Opener, depth: int = 0) -> Iterator[ArchiveMember]:
        """Yield the non-archive files in the file that `opener` opens, or that file itself if it is not an archive.

        An archive that cannot be opened is yielded as a member whose `read` raises the error.
        """
        try:
            if is_archive(path):
                yield from self._unpack_archive(source, path, opener, depth)
            else:
                yield ArchiveMember(source, path, partial(self._read_content, opener))
        except READ_ERRORS as error:
            yield ArchiveMember(source, path, partial(_raise_error, error))

    def _unpack_archive(self, source: str, path: str, opener: Opener, depth: int) -> Iterator[ArchiveMember]:
        if depth == MAX_NESTING:
            raise ZamlerError(f"it has archives nested more than {MAX_NESTING} deep")
        if path.lower().endswith(".gz"):
            with opener() as file:
                yield from self.iterate_members(source, path[:-3], partial(gzip.open, file), depth + 1)
        else:
            with io.BytesIO(self._read_content(opener)) if depth else opener() as file, _open_zip(file) as archive:
                for entry in self._list_entries(archive):
                    member_paths = f"{source}/{entry.filename}", f"{path[:-4]}/{entry.filename}"
                    yield from self.iterate_members(*member_paths, partial(archive.open, entry), depth + 1)

    def _list_entries(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        """Check the limits, and return the entries of `archive` sorted by name, without directories and hidden files.

        `zipfile` reads at most a member's declared size, so the declared sizes are an upper bound.
        """
        entries = archive.infolist()
        self._remaining_members -= len(entries)
        if self._remaining_members < 0:
            raise ZamlerError(f"it has more than {MAX_MEMBERS:,} files")
        self._check_remaining_bytes(sum(entry.file_size for entry in entries))
        visible_entries = (entry for entry in entries if "/." not in f"/{entry.filename}".replace("/./", "/"))
        return sorted((entry for entry in visible_entries if not entry.is_dir()), key=lambda entry: entry.filename)

    def _read_content(self, opener: Opener) -> bytes:
        """Return the content of the file that `opener` opens, and deduct it from the byte budget."""
        self._check_remaining_bytes(0)
        content = io.BytesIO()
        with opener() as file:
            while content.tell() <= self._max_file_bytes and (block := file.read(4 << 20)):
                self._remaining_bytes -= content.write(block)
        if content.tell() > self._max_file_bytes:
            raise make_size_error(self._max_file_bytes >> 20)
        return content.getvalue()

    def _check_remaining_bytes(self, size: int) -> None:
        """Raise `ZamlerError` if the remaining byte budget is less than `size`."""
        if size > self._remaining_bytes:
            raise ZamlerError(f"it expands to more than {MAX_EXPANSION} times its size, and past ingest.max_file_mb")


def _open_zip(file: Any) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError) as error:  # Arrow raises ValueError for a seek before a short file's start
        raise ZamlerError("it is empty, truncated or not a zip file; download it again or delete it") from error


def _raise_error(error: Exception) -> bytes:
    raise error


def make_size_error(max_file_mb: int) -> ZamlerError:
    return ZamlerError(f"it is larger than ingest.max_file_mb ({max_file_mb} MB)")
