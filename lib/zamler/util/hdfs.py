"""Access to HDFS through a native client, as pyarrow's needs libhdfs, a JVM and a CLASSPATH in every Python worker."""

from typing import Any

from hdfs_native.fsspec import HdfsFileSystem
from pyarrow import fs


class _HdfsFileSystem(HdfsFileSystem):
    """The fsspec file system of hdfs-native, adapted to what pyarrow's `FSSpecHandler` expects."""

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path  # `path` has no protocol, and a "#" or "?" in it is part of the name

    def _convert_file_status(self, file_status: Any) -> dict[str, Any]:
        """Add `mtime`, which pyarrow reads in seconds. HDFS gives `modification_time`, in milliseconds."""
        return super()._convert_file_status(file_status) | {"mtime": file_status.modification_time / 1000}

    def mv(self, path1: str, path2: str, **options: Any) -> None:
        super().mv(path1, path2, overwrite=True)


def connect_filesystem(host: str) -> fs.FileSystem:
    """Connect to the name node `host` or, if `host` is empty, to the one configured in HADOOP_CONF_DIR."""
    return fs.PyFileSystem(fs.FSSpecHandler(_HdfsFileSystem(host or None)))
