"""Paths on Databricks, simulated with its environment variable and a temporary DBFS mount."""

import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pyarrow as pa
import pytest

from zamler.errors import ZamlerError
from zamler.lake.execution.session import require_shared_paths
from zamler.lake.location import Location
from zamler.ml.shards import read_shard, write_examples
from zamler.util import files

VOLUME = "/Volumes/main/zamler/library"


@pytest.fixture
def dbfs_mount(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "15.4")
    monkeypatch.setattr(files, "DBFS_MOUNT", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("prefix", ["", "dbfs:", "dbfs://", "/dbfs", "file:", "file://"])
def test_a_volume_has_one_path_however_it_is_written(dbfs_mount, prefix):
    location = Location.parse(f"{prefix}{VOLUME}/lake/")
    assert (location.root, location.get_table_uri("pages")) == (f"{VOLUME}/lake", f"{VOLUME}/lake/pages")
    require_shared_paths(Mock(), [f"{prefix}{VOLUME}/lake"])


@pytest.mark.parametrize("name", ["/mnt/x", "dbfs:/mnt/x", "/dbfs/mnt/x", "file:/dbfs/mnt/x"])
def test_python_and_spark_name_the_same_files_on_dbfs(dbfs_mount, name):
    location = Location.parse(name)
    assert (location.root, location.get_table_uri("pages")) == (f"{dbfs_mount}/mnt/x", "dbfs:/mnt/x/pages")
    assert files.make_absolute(location.root) == location.root
    require_shared_paths(Mock(), [name])


def test_dbfs_is_refused_where_python_cannot_open_it(dbfs_mount, monkeypatch):
    dbfs_mount.rmdir()
    with pytest.raises(ZamlerError, match="use a volume"):
        Location.parse("/mnt/x")
    monkeypatch.delenv("DATABRICKS_RUNTIME_VERSION")
    with pytest.raises(ZamlerError, match="only on Databricks"):
        Location.parse(f"dbfs:{VOLUME}")
    assert Location.parse("/mnt/x").get_table_uri("pages") == "file:///mnt/x/pages"


@pytest.mark.parametrize("name", ["lake", "./lake", "/local_disk0/lake", "/Workspace/Users/me/lake", "/mntx"])
def test_a_path_on_one_node_is_refused(dbfs_mount, name):
    with pytest.raises(ZamlerError, match=f"say where {name} is: /Volumes/"):
        require_shared_paths(Mock(), [name])


def test_a_file_uri_stays_on_the_nodes(dbfs_mount):
    require_shared_paths(Mock(), ["file:///mnt/nfs/lake"])
    assert (
        Location.parse(files.make_absolute("file:///mnt/nfs/lake")).get_table_uri("pages")
        == "file:///mnt/nfs/lake/pages"
    )


def test_petastorm_gets_a_file_url_for_a_volume(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "is_volume", lambda location: True)
    monkeypatch.setitem(sys.modules, "petastorm", SimpleNamespace(make_batch_reader=Mock(side_effect=InterruptedError)))
    write_examples(pa.table({"number": range(8)}), location := f"{tmp_path}/examples.parquet", worker_count=2)
    with pytest.raises(InterruptedError):
        read_shard(location, 0, 2, "petastorm")
    assert sys.modules["petastorm"].make_batch_reader.call_args.args == (f"file://{location}",)


def test_petastorm_reads_each_row_of_a_volume_once(monkeypatch, tmp_path):
    pytest.importorskip("petastorm", reason="Petastorm runs only on the twin stack (make test-twin)")
    monkeypatch.setattr(files, "is_volume", lambda location: True)
    write_examples(pa.table({"number": range(8)}), location := f"{tmp_path}/examples.parquet", worker_count=2)
    shards = [read_shard(location, rank, 2, "petastorm")["number"].to_pylist() for rank in range(2)]
    assert sorted(shards[0] + shards[1]) == list(range(8))
