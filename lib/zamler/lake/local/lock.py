"""A file lock that allows one run at a time on a local lake.

Delta's commits need a rename that fails if the target exists. HDFS and catalogs have one, and a local disk does not.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zamler.lake.location import Location
from zamler.util.files import is_databricks_mount

log = logging.getLogger(__name__)


@contextmanager
def lock_lake(location: Location) -> Iterator[None]:
    """Hold an exclusive lock on a local lake, waiting for it if necessary. The OS releases it if the process dies."""
    if not location.is_local or is_databricks_mount(location.root):
        yield
        return
    import fcntl  # imported here so that the rest of zamler loads on Windows

    Path(location.root).mkdir(parents=True, exist_ok=True)
    with Path(location.root, ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("waiting for another run on %s to finish", location)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
