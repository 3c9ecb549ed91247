"""HDFS behind a mock client, and S3 on a loopback server. No test looks up an instance's credentials."""

import os
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from zamler.errors import ZamlerError
from zamler.lake.execution.session import prepare_s3, require_persistent_catalog
from zamler.lake.location import Location
from zamler.util import files, s3

ACCESS_KEY, SECRET_KEY, CONTENT = "library-access-key", "library-secret-key", "אַ בוך".encode()


class S3Handler(BaseHTTPRequestHandler):
    """Serves one object, to requests that are signed with `ACCESS_KEY`."""

    def do_HEAD(self):
        is_authorized = f"Credential={ACCESS_KEY}/" in self.headers.get("Authorization", "")
        self.send_response(403 if not is_authorized else 200 if self.path == "/library/book.txt" else 404)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def s3_endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), S3Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.classic
def test_the_driver_and_the_workers_read_s3_with_sparks_configuration(spark, s3_endpoint, monkeypatch):
    context, configuration = spark.sparkContext, spark.sparkContext._jsc.hadoopConfiguration()
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv(s3.PROPERTIES_VARIABLE, "{}")
    monkeypatch.setattr(context, "environment", context.environment | {"AWS_EC2_METADATA_DISABLED": "true"})
    properties = {
        "fs.s3a.bucket.library.endpoint": s3_endpoint,
        "fs.s3a.bucket.library.connection.ssl.enabled": "false",
        "fs.s3a.access.key": ACCESS_KEY,
        "fs.s3a.secret.key": SECRET_KEY,
    }

    def read_book(scheme):
        assert s3_endpoint in os.environ[s3.PROPERTIES_VARIABLE]  # or the request would go to another host
        return files.read_bytes(f"{scheme}://library/book.txt")

    try:
        for name, value in properties.items():
            configuration.set(name, value)
        assert prepare_s3(spark, {}, ["s3a://library"]) is spark
        assert read_book("s3a") == read_book("s3") == CONTENT
        assert context.parallelize(["s3a"], 1).map(read_book).collect() == [CONTENT]
        assert SECRET_KEY not in str(context.getConf().getAll())
    finally:
        for name in properties:
            configuration.unset(name)


@pytest.mark.classic
@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_a_missing_connector_is_named_with_its_version(spark, scheme):
    with pytest.raises(ZamlerError, match=r"add org.apache.hadoop:hadoop-aws:3\.\d+\.\d+ to spark.jars.packages"):
        require_persistent_catalog(spark, Location.parse(f"{scheme}://library/lake"))


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({}, {"scheme": "https"}),
        (
            {"endpoint": "http://store:9000/"},
            {"endpoint_override": "store:9000", "scheme": "http", "region": "us-east-1"},
        ),
        (
            {"access.key": "a", "bucket.b.access.key": "b", "bucket.c.secret.key": "c", "endpoint.region": "eu-west-1"},
            {"access_key": "b", "scheme": "https", "region": "eu-west-1"},
        ),
    ],
)
def test_s3a_properties_become_pyarrow_options(properties, expected):
    assert s3.get_options("b", properties) == expected


def test_credentials_in_a_uri_are_refused_and_not_repeated():
    with pytest.raises(ZamlerError, match="must not contain credentials") as error:
        files.make_absolute(f"s3a://{ACCESS_KEY}:{SECRET_KEY}/+@library/books")
    assert SECRET_KEY not in str(error.value)


def test_old_files_on_hdfs_are_removed(monkeypatch):
    def make_status(path, age_hours):
        unused = dict.fromkeys(["length", "permission", "owner", "group", "access_time"], 0)
        milliseconds = int(1000 * (time.time() - 3600 * age_hours))
        return SimpleNamespace(path=path, isdir=path == "/scratch", modification_time=milliseconds, **unused)

    statuses = {path: make_status(path, age) for path, age in [("/scratch", 9), ("/scratch/a", 2), ("/scratch/b", 0)]}
    client = Mock(get_file_info=statuses.get, list_status=lambda *_: [statuses["/scratch/a"], statuses["/scratch/b"]])
    monkeypatch.setattr(pytest.importorskip("hdfs_native.fsspec"), "Client", lambda *_: client)
    files.remove_older_files("hdfs://mock-namenode/scratch", time.time() - 3600, re.compile(".*"))
    client.delete.assert_called_once_with("/scratch/a", False)
