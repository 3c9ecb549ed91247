"""Download the treebank at a pinned commit, and verify its checksum before anything is written."""

import hashlib
import http.client
import tarfile
import urllib.request
import zlib
from pathlib import PurePosixPath
from typing import BinaryIO

from zamler.errors import ZamlerError
from zamler.util import files
from zamler.util.outputs import check_output, check_output_directory, has_content

COMMIT = "ba316c9d9fe0896ffa49b1a62e8c901c88648f26"
URL = f"https://github.com/beatrice57/penn-parsed-corpus-of-historical-yiddish/archive/{COMMIT}.tar.gz"
# The checksum covers the files and not the archive, whose bytes GitHub does not guarantee to be stable.
CHECKSUM = "5c10d56bb29e9495ae59944023b6537d44da022d9fade01547560ae76e97612e"
_MAX_ARCHIVE_BYTES = 64 << 20  # ten times the trees' size
_TIMEOUT_SECONDS = 60


def fetch_treebank(directory: str, url: str = URL, checksum: str = CHECKSUM, overwrite: bool = False) -> int:
    """Download the treebank's `.psd` files and licence from `url` into `directory`. Return the number of files."""
    check_output_directory(output_directory := files.make_absolute(directory))
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            contents = _extract_files(response)
    except (OSError, EOFError, ValueError, http.client.HTTPException, tarfile.TarError, zlib.error) as error:
        raise ZamlerError(f"cannot get the treebank from {url}: {error}") from error
    if (actual := compute_checksum(contents)) != checksum:
        raise ZamlerError(f"{url} is not the treebank at commit {COMMIT[:7]}: its checksum is {actual}, not {checksum}")
    outputs = {f"{output_directory}/{name}": content for name, content in contents.items()}

    def describe_conflict(location: str) -> str | None:
        return None if has_content(location, outputs[location]) else "has other content"

    for location in outputs:
        check_output(location, overwrite, describe_conflict)
    for location, content in outputs.items():
        files.write_bytes(location, content)
    return len(contents)


def _extract_files(stream: BinaryIO) -> dict[str, bytes]:
    """Return the `.psd` files and the licence in the tar.gz `stream`, by file name.

    Reading stops at `doc/`, which follows them and is mostly scans.
    """
    contents = {}
    with tarfile.open(fileobj=stream, mode="r|gz") as archive:
        for member in archive:
            path = PurePosixPath(member.name)
            if path.parts[1:2] == ("doc",):
                break
            if member.offset_data + member.size > _MAX_ARCHIVE_BYTES:
                raise ValueError(f"the archive is larger than {_MAX_ARCHIVE_BYTES >> 20} MiB")
            if member.isfile() and (path.suffix == ".psd" or path.name == "LICENSE.rst"):
                contents[path.name] = archive.extractfile(member).read()  # type: ignore[union-attr]
    return contents


def compute_checksum(contents: dict[str, bytes]) -> str:
    """Return what `sha256sum * | sha256sum` prints, in the C locale, in a directory with the files `contents`."""
    listing = "".join(f"{hashlib.sha256(contents[name]).hexdigest()}  {name}\n" for name in sorted(contents))
    return hashlib.sha256(listing.encode()).hexdigest()
