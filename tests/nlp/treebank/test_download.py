import functools
import io
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from zamler import ZamlerError
from zamler.nlp.treebank.download import compute_checksum, fetch_treebank

TREES = {"LICENSE.rst": b"CC", "a.psd": b"( (N tog))"}


@pytest.fixture
def serve_archive(tmp_path):
    """Return a function that serves its `members` as a tar.gz archive, and returns the URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def write_archive(members):
        with tarfile.open(tmp_path / "archive", "w:gz") as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(f"treebank/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return f"http://127.0.0.1:{server.server_port}/archive"

    yield write_archive
    server.shutdown()
    server.server_close()


def test_the_real_treebank_has_the_pinned_checksum(command, serve_archive, data, tmp_path):
    expected = {path.name: path.read_bytes() for path in (data / "ppchy/psd").iterdir() if path.name != "SOURCE.md"}
    url = serve_archive(
        {f"data/{name}": content for name, content in expected.items()} | {"doc/scan.psd": b"never read"}
    )
    assert command("fetch", tmp_path / "trees", "--url", url).returncode == 0
    assert {path.name: path.read_bytes() for path in (tmp_path / "trees").iterdir()} == expected


def test_archive_paths_cannot_escape_the_output_directory(serve_archive, tmp_path):
    url = serve_archive({"LICENSE.rst": b"CC", "../../a.psd": TREES["a.psd"], "README.rst": b""})
    assert fetch_treebank(str(tmp_path / "deep/trees"), url, compute_checksum(TREES)) == 2
    assert list(tmp_path.rglob("*.psd")) == [tmp_path / "deep/trees/a.psd"]


@pytest.mark.parametrize(("failure", "message"), [("changed", "checksum"), ("cut", "cannot get"), ("gone", "404")])
def test_a_bad_download_writes_nothing(serve_archive, tmp_path, failure, message):
    url = serve_archive(TREES | ({"a.psd": b"( (N nakht))"} if failure == "changed" else {}))
    if failure == "cut":
        (tmp_path / "archive").write_bytes((tmp_path / "archive").read_bytes()[:40])
    with pytest.raises(ZamlerError, match=message):
        fetch_treebank(str(tmp_path / "trees"), url + "x" * (failure == "gone"), compute_checksum(TREES))
    assert not (tmp_path / "trees").exists()


def test_an_edited_tree_is_replaced_only_with_overwrite(serve_archive, tmp_path):
    arguments, tree = (str(tmp_path / "trees"), serve_archive(TREES), compute_checksum(TREES)), tmp_path / "trees/a.psd"
    assert fetch_treebank(*arguments) == fetch_treebank(*arguments) == 2
    tree.write_bytes(corrected := TREES["a.psd"] + b"\n( (N nakht))")
    with pytest.raises(ZamlerError, match=r"a\.psd exists and has other content"):
        fetch_treebank(*arguments)
    assert tree.read_bytes() == corrected
    fetch_treebank(*arguments, overwrite=True)
    assert tree.read_bytes() == TREES["a.psd"]
