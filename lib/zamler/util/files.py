"""File operations on locations. A location is an absolute local path or a URI, as `make_absolute` returns it."""

import functools
import gzip
import os
import re
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from zamler.errors import ZamlerError
from zamler.util import s3

PathLike = str | os.PathLike[str]

DBFS_MOUNT = "/dbfs"  # the local mount point of Spark's dbfs:/
_DBFS_PATH = re.compile(r"(?:dbfs:/*|/dbfs/|/(?=mnt(?:/|$)))(.*)", re.DOTALL)


def make_absolute(location: PathLike) -> str:
    """Normalise `location` to a URI, or to a local path that does not depend on the working directory."""
    if not os.fspath(location):  # an unset shell variable must not select the working directory
        raise ZamlerError("a path is empty; write . for the working directory")
    location = re.sub(r"^(file|hdfs):/(?!/)", r"\1:///", os.fspath(location))  # Hadoop's short form
    if re.match(r"s3a?://[^/@]*:[^@]*@", location):  # the message must not contain the credentials
        raise ZamlerError("an S3 URI must not contain credentials; set fs.s3a.access.key and fs.s3a.secret.key")
    if is_on_databricks() and (dbfs_path := _DBFS_PATH.fullmatch(location.removeprefix("file://"))):
        is_node_path = location.startswith("file:///mnt")
        return location.rstrip("/") if is_node_path else _get_mounted_path(dbfs_path[1])
    if location.startswith("dbfs:/"):
        raise ZamlerError(f"{location} can be opened only on Databricks compute")
    location = location.removeprefix("file://")
    return location.rstrip("/") if "://" in location else str(Path(os.path.expanduser(location)).resolve())  # noqa: PTH111


def _get_mounted_path(dbfs_path: str) -> str:
    """Return the path at which every node's Python sees `dbfs_path`, which is relative to the root of DBFS."""
    if dbfs_path.startswith("Volumes/"):
        return os.path.normpath(f"/{dbfs_path}")
    if not Path(DBFS_MOUNT).is_dir():
        raise ZamlerError(f"this compute has no {DBFS_MOUNT}, so Python cannot open dbfs:/{dbfs_path}; use a volume")
    return os.path.normpath(f"{DBFS_MOUNT}/{dbfs_path}")


def require_local_path(location: str, option: str) -> Path:
    """Return the absolute path of `location`, which the user gave as `option`. A URI raises `ZamlerError`."""
    if "://" in (path := make_absolute(location)):
        raise ZamlerError(f"{option} must be a path on this machine, not {location}")
    return Path(path)


def add_scheme(location: str) -> str:
    """Return `location` as a URI for Spark, which resolves a bare path on the cluster's default file system.

    The path of a Databricks volume is valid for both Spark and Python, and is returned unchanged.
    """
    if is_on_databricks() and location.startswith(f"{DBFS_MOUNT}/"):
        return f"dbfs:{location.removeprefix(DBFS_MOUNT)}"
    return location if "://" in location or is_volume(location) else f"file://{location}"


def is_volume(location: str) -> bool:
    """Return whether `location` is in a Databricks Unity Catalog volume."""
    return location.startswith("/Volumes/") and is_on_databricks()


def is_on_databricks() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ


def is_databricks_mount(location: str) -> bool:
    """Return whether every node of a Databricks cluster has the same files at the local path `location`."""
    return is_volume(location) or (is_on_databricks() and f"{location}/".startswith(f"{DBFS_MOUNT}/"))


def get_filesystem(location: str) -> tuple[fs.FileSystem, str]:
    """Return the file system of `location` and the path within it. As in Spark, a URI's path is not percent-decoded."""
    if "://" not in location:
        return fs.LocalFileSystem(), location
    scheme, _, remainder = location.partition("://")
    host, _, path = remainder.partition("/")
    if scheme in s3.SCHEMES:
        return s3.connect_filesystem(host), f"{host}/{path}"
    file_system, root = _connect_filesystem(scheme, host)
    return file_system, f"{root.rstrip('/')}/{path}"


@functools.cache
def _connect_filesystem(scheme: str, host: str) -> tuple[fs.FileSystem, str]:
    """Return the cached file system of `scheme`://`host`, and the path of its root."""
    try:
        if scheme == "hdfs":
            from zamler.util.hdfs import connect_filesystem

            return connect_filesystem(host), ""
        return fs.FileSystem.from_uri(f"{scheme}://{host}/")
    except ModuleNotFoundError as error:
        raise ZamlerError(f"{scheme}:// needs {error.name}: install zamler with its `{scheme}` extra") from error
    except pa.ArrowInvalid as error:
        raise ZamlerError(f"cannot open {scheme}://{host}: {error}") from error


def exists(location: str) -> bool:
    file_system, path = get_filesystem(location)
    return file_system.get_file_info(path).type != fs.FileType.NotFound


def is_directory(location: str) -> bool:
    file_system, path = get_filesystem(location)
    return file_system.get_file_info(path).type == fs.FileType.Directory


def list_directory(directory: str) -> list[str]:
    """Return the sorted names of the entries of `directory`, hidden ones included. A missing directory has none."""
    file_system, path = get_filesystem(directory)
    return sorted(entry.base_name for entry in file_system.get_file_info(fs.FileSelector(path, allow_not_found=True)))


def list_files(location: str) -> dict[str, int]:
    """Map the location of each file at or under `location` to its size in bytes, sorted and without hidden files."""
    file_system, path = get_filesystem(location)
    root = file_system.get_file_info(path)
    if root.type == fs.FileType.NotFound:
        raise ZamlerError(f"{location} does not exist")
    if root.is_file:
        return {location: root.size}
    if isinstance(file_system, fs.LocalFileSystem):  # pyarrow's local listing silently omits broken links
        entries = file_system.get_file_info(list(_walk_directory(Path(path), set())))
    else:
        entries = file_system.get_file_info(fs.FileSelector(path, recursive=True))
    sizes = {entry.path[len(path) :]: entry.size or 0 for entry in entries if entry.type != fs.FileType.Directory}
    return {location + name: sizes[name] for name in sorted(sizes) if "/." not in name}


def list_input_files(location: str, suffixes: tuple[str, ...]) -> list[str]:
    """Return `location` if it is a file, or else the files under it whose lower-case names end in one of `suffixes`."""
    return [source for source in list_files(location) if source == location or source.lower().endswith(suffixes)]


def list_files_by_stem(location: str, suffix: str) -> dict[str, str]:
    """Map stems to locations for the files at or under `location` that end in `suffix`. Stems must be unique."""
    locations_by_stem: dict[str, str] = {}
    for source in list_files(make_absolute(location)):
        if source.lower().endswith(suffix) and locations_by_stem.setdefault(Path(source).stem, source) != source:
            raise ZamlerError(f"{source} has the same name as {locations_by_stem[Path(source).stem]}")
    return locations_by_stem


def _walk_directory(directory: Path, ancestors: set[Path]) -> Iterator[str]:
    """Yield the file paths under `directory`, following symbolic links except to one of the resolved `ancestors`."""
    ancestors = ancestors | {directory.resolve()}
    for entry in directory.iterdir():
        if not entry.is_dir():
            yield os.fsencode(entry).decode(errors="replace")
        elif not entry.name.startswith(".") and entry.resolve() not in ancestors:
            yield from _walk_directory(entry, ancestors)


def open_file(location: str) -> pa.NativeFile:
    """Open the file at `location` for random-access binary reading."""
    if "\ufffd" in location and not exists(location):
        raise ZamlerError("the file's name is not UTF-8; rename it")
    file_system, path = get_filesystem(location)
    return file_system.open_input_file(path)


def read_bytes(location: str) -> bytes:
    file_system, path = get_filesystem(location)
    with file_system.open_input_stream(path, compression=None) as file:
        return file.read()


def read_decompressed(location: str) -> bytes:
    """Return the content of the file at `location`, decompressed if its name ends in .gz."""
    content = read_bytes(location)
    try:
        return gzip.decompress(content) if location.lower().endswith(".gz") else content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ZamlerError(f"it cannot be unpacked ({error}); copy or download it again") from error


@contextmanager
def write_atomically(location: str) -> Iterator[pa.NativeFile]:
    """Yield a temporary binary file, and rename it to `location` if the block succeeds."""
    file_system, path = get_filesystem(location)
    file_system.create_dir(path.rpartition("/")[0])
    temporary_location = f"{location.rpartition('/')[0]}/.{uuid.uuid4().hex}.partial"
    _, temporary_path = get_filesystem(temporary_location)
    try:
        with file_system.open_output_stream(temporary_path, compression=None) as file:
            yield file
        file_system.move(temporary_path, path)
    finally:
        remove_file(temporary_location)


def write_bytes(location: str, content: bytes) -> None:
    """Write `content` to `location` atomically, creating its parent directories."""
    with write_atomically(location) as file:
        file.write(content)


def copy_file(source: str, destination: str) -> None:
    """Copy the file at `source` to `destination` atomically, possibly between file systems."""
    with open_file(source) as source_file, write_atomically(destination) as destination_file:
        shutil.copyfileobj(source_file, destination_file, 4 << 20)


@contextmanager
def open_local_copy(location: str) -> Iterator[Path]:
    """Yield a local path with the content of `location`: a temporary copy for a URI, or else the path itself."""
    if "://" not in location:
        yield Path(location)
        return
    with tempfile.TemporaryDirectory(prefix="zamler-") as directory:
        copy_file(location, f"{directory}/copy")
        yield Path(directory, "copy")


@contextmanager
def add_error_location(location: str) -> Iterator[None]:
    """Prefix the message of any `ZamlerError` raised in the block with `location`."""
    try:
        yield
    except ZamlerError as error:
        raise ZamlerError(f"{location}: {error}") from error


def remove_file(location: str) -> None:
    """Delete the file at `location`, if it exists."""
    file_system, path = get_filesystem(location)
    with suppress(FileNotFoundError):
        file_system.delete_file(path)


def remove_older_files(directory: str, seconds_since_epoch: float, name_pattern: re.Pattern[str]) -> None:
    """Delete the files last modified before `seconds_since_epoch` whose path in `directory` matches `name_pattern`."""
    file_system, path = get_filesystem(directory)
    for entry in file_system.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True)):
        is_expired = entry.is_file and entry.mtime and entry.mtime.timestamp() < seconds_since_epoch
        if is_expired and name_pattern.fullmatch(entry.path[len(path) + 1 :]):
            file_system.delete_file(entry.path)


def remove_directory(location: str) -> None:
    """Delete the directory at `location` recursively."""
    file_system, path = get_filesystem(location)
    file_system.delete_dir(path)
