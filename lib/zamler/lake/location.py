"""The location of a lake: a directory, a URI or catalog.schema."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from zamler.errors import ZamlerError
from zamler.util import files


@dataclass(frozen=True)
class Location:
    root: str
    in_catalog: bool

    @classmethod
    def parse(cls, name: files.PathLike) -> "Location":
        """Parse a lake's `name`. A string like `a.b` is catalog.schema unless a directory has that name."""
        if os.path.isfile(name):  # noqa: PTH113 (`Path.is_file` raises for some names before Python 3.14)
            raise ZamlerError(f"{name} is a file; a lake is a directory, a URI or catalog.schema")
        if isinstance(name, str) and re.fullmatch(r"[\w-]+\.[\w-]+", name) and not Path(name).is_dir():
            return cls(name, in_catalog=True)
        root = files.make_absolute(name)
        if "://" not in root and (character := re.search(r"[#?\x00-\x1f\x7f]", root)):
            # delta-rs takes the path for a URL, and would look for the log in another directory.
            raise ZamlerError(f"Delta cannot use the path {root!r}, as it contains {character[0]!r}; choose another")
        return cls(root, in_catalog=False)

    @property
    def is_local(self) -> bool:
        """Whether the lake is a path in this machine's file system."""
        return not self.in_catalog and "://" not in self.root

    def get_table_uri(self, name: str) -> str:
        return files.add_scheme(f"{self.root}/{name}")

    def get_file_uri(self, files_uri: str | None, name: str) -> str:
        """Return the URI of `name` under `files_uri`, or by default under the lake's `files` directory."""
        return f"{files_uri or f'{self.root}/files'}/{name}"

    def get_identifier(self, *table: str) -> str:
        """Return the quoted Spark SQL identifier of `table`, or of the lake's schema if no table is given."""
        parts = [*self.root.split("."), *table] if self.in_catalog else ["delta", self.get_table_uri(*table)]
        return ".".join(f"`{part.replace('`', '``')}`" for part in parts)

    def __str__(self) -> str:
        return self.root
