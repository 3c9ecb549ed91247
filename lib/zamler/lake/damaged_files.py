"""The error for a table whose data file is missing or damaged."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from zamler.errors import ZamlerError

_FILE_WITHIN_TABLE = re.compile(r"(/segment=\d+/part=\w+)?/[^/]*$")
# The messages of Spark 4, Spark 3.5 and DuckDB for a missing or damaged data file.
_READ_FAILURE = re.compile(
    r"FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER|FileNotFoundException|is not a Parquet file|No magic bytes found"
)
_DATA_FILE = re.compile(r"(?:\b\w+:/\S*|(?<=')/.*?)/part-[\w.-]+\.parquet")


def make_damaged_file_error(path: str, cause: str) -> ZamlerError:
    """Return the error for the data file `path`. `cause` is a verb phrase, such as "is missing"."""
    return ZamlerError(
        f"the data file {path} {cause}: restore it from a backup, "
        f"or remove the table {_FILE_WITHIN_TABLE.sub('', path)} and run the job that makes it again"
    )


@contextmanager
def explain_damaged_files() -> Iterator[None]:
    """Turn an engine's failure to read a data file into a `ZamlerError`."""
    try:
        yield
    except Exception as error:  # its class depends on the engine and the client
        if _READ_FAILURE.search(str(error)) and (path := _DATA_FILE.search(str(error))):
            raise make_damaged_file_error(path[0], "cannot be read. If it is missing or damaged") from error
        raise
