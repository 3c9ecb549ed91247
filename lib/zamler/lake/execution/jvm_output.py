"""Remove the start-up warnings about Spark's own JVM options from standard error."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

_STDERR = 2
# Spark's launcher always passes --add-modules and --add-opens, and no JVM option silences Java's warnings about them.
_MODULE_WARNING = re.compile(rb"WARNING: (Using incubator modules|package \S+ not in java\.base)")


@contextmanager
def filter_jvm_warnings() -> Iterator[None]:
    """Route the standard error of processes started in the block through a filter, for as long as they live."""
    original_descriptor, (read_descriptor, write_descriptor) = os.dup(_STDERR), os.pipe()
    Thread(target=_forward_lines, args=(read_descriptor, os.dup(_STDERR)), daemon=True).start()
    os.dup2(write_descriptor, _STDERR)
    os.close(write_descriptor)
    try:
        yield
    finally:
        os.dup2(original_descriptor, _STDERR)
        os.close(original_descriptor)


def _forward_lines(source_descriptor: int, destination_descriptor: int) -> None:
    """Copy the lines of `source_descriptor` to `destination_descriptor`, except the JVM's module warnings."""
    with open(source_descriptor, "rb") as source, open(destination_descriptor, "wb", buffering=0) as destination:
        destination.writelines(line for line in source if not _MODULE_WARNING.match(line))
