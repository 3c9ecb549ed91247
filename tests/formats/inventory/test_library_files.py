import gzip
import subprocess
import sys

import pytest

from tests.formats.format_fixtures import RENDITIONS
from tests.formats.memory_lake import make_zip
from zamler.formats.inventory.catalogue_matching import resolve_metadata
from zamler.formats.inventory.library_files import find_files
from zamler.formats.inventory.reconciliation import reconcile_inventory

BOOK = "אַ בוך.".encode()


def scan_files(directory, members, max_file_mb=256):
    for name, content in members.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).unlink() if content is None else (directory / name).write_bytes(content)
    return [entry for file in find_files(str(directory), "utf-8", max_file_mb)[0] for entry, _ in file.read_entries()]


def summarize_entries(entries, directory):
    return {entry.source.removeprefix(f"{directory}/"): entry.reason or entry.doc_id or entry.kind for entry in entries}


def test_archives_are_read_as_if_unpacked(tmp_path):
    inner = {
        "a.txt": BOOK,
        "b/c.txt.gz": gzip.compress(BOOK),
        "d.zip": make_zip({"nybc000001.txt": BOOK}),
        "e.jpg": b"x",
    }
    entries = scan_files(
        tmp_path, {"x/f.TXT.gz": gzip.compress(BOOK), "y.zip": make_zip(inner | {"__MACOSX/._a.txt": b"\xff"})}
    )
    assert summarize_entries(entries, tmp_path) == {
        "x/f.TXT.gz": "x/f",
        "y.zip/a.txt": "y/a",
        "y.zip/b/c.txt.gz": "y/b/c",
        "y.zip/d.zip/nybc000001.txt": "nybc000001",
        "y.zip/e.jpg": "other",
    }


def test_damaged_member_does_not_affect_other_members(tmp_path):
    members = {"a.txt.gz": gzip.compress(BOOK)[:-9], "b.txt": b"\xff", "c.zip": b"no zip", "d.txt": BOOK}
    entries = scan_files(tmp_path, {"x.zip": make_zip(members), "y.zip": make_zip(members)[:-9]})
    assert {entry.source.removeprefix(f"{tmp_path}/"): entry.kind for entry in entries} == {
        **dict.fromkeys(["x.zip/a.txt.gz", "x.zip/b.txt", "x.zip/c.zip", "y.zip"], "reject"),
        "x.zip/d.txt": "book",
    }


def test_files_over_a_limit_are_rejected_in_bounded_memory(tmp_path):
    nested = BOOK
    for name in ("a.txt", "a.zip", "a.zip", "a.zip"):
        nested = make_zip({name: nested})
    megabyte = b"a" * 2**20
    members = {
        "bomb.txt.gz": gzip.compress(megabyte) * 20_000,
        "bomb.zip": make_zip({f"{number}.txt": megabyte for number in range(300)}),
        "nested.zip": nested,
        "laughs.xml": b'<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><alto>&b;</alto>',
        "deep.xml": b"<alto>" * 100_000,
    }
    for name, content in members.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "sparse.txt").open("wb") as file:
        file.truncate(50 << 30)
    script = (
        "import resource, sys; from zamler.formats.inventory.library_files import find_files;"
        "[print(row.reason) for file in find_files(sys.argv[1], 'utf-8', 256)[0] for row, _ in file.read_entries()];"
        "print([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"
    )
    *reasons, kilobytes = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).splitlines()
    causes = ["max_file_mb", "expands", "depth", "entities", "nested", "max_file_mb"]
    assert [cause in reason for cause, reason in zip(causes, reasons, strict=True)] == [True] * 6
    assert int(kilobytes) < 700_000


def test_records_match_their_books_and_csv_has_precedence(tmp_path):
    meta = b"<metadata><identifier>nybc000002</identifier><title>IA</title><date>1917</date></metadata>"
    members = {
        **dict.fromkeys(["ia/b_djvu.txt", "x/nybc000001.txt", "x/same.txt", "y/same.txt", "y/own.txt"], BOOK),
        **dict.fromkeys(["ia/b_meta.xml", "jochre/c_meta.xml"], meta),
        "jochre/c_alto4.xml": RENDITIONS["alto.xml"].encode(),
        "list.csv": b"file,title\nNYBC000001.html,one\nb,mine\nsame,ambiguous\ny\\own.txt,own",
    }
    library = reconcile_inventory(scan_files(tmp_path, members), [], str(tmp_path), remove_missing=False)
    metadata, unmatched_count = resolve_metadata(library.books, library.entries)
    assert {doc_id: (fields["title"], fields["year"]) for doc_id, fields in metadata.items()} == {
        "ia/b": ("mine", 1917),
        "jochre/c_alto4": ("IA", 1917),
        "nybc000001": ("one", None),
        "x/same": (None, None),
        "y/same": (None, None),
        "y/own": ("own", None),
    }
    assert unmatched_count == 1


@pytest.mark.parametrize("remove_missing", [False, True])
def test_an_id_stays_with_its_file_while_that_exists(tmp_path, remove_missing):
    inventory = []
    for changes, owner_directory, rejected in [
        ({"b/nybc000001.txt": BOOK}, "b", []),
        ({"a/nybc000001.txt": b"other"}, "b", ["a"]),
        ({"b/nybc000001.txt": b"\xff"}, "b", ["a", "b"]),
        ({"b/nybc000001.txt": None}, "a", []),
    ]:
        library = reconcile_inventory(scan_files(tmp_path, changes), inventory, str(tmp_path), remove_missing)
        inventory = library.entries
        assert library.books["nybc000001"].source == f"{tmp_path}/{owner_directory}/nybc000001.txt"
        assert [source.split("/")[-2] for source, _ in library.rejects] == rejected


def test_book_is_not_replaced_by_same_name_in_another_directory(tmp_path):
    first = reconcile_inventory(scan_files(tmp_path / "a", {"1.txt": BOOK}), [], f"{tmp_path}/a", remove_missing=False)
    second = reconcile_inventory(
        scan_files(tmp_path / "b", {"1.txt": b"other"}), first.entries, f"{tmp_path}/b", remove_missing=False
    )
    assert second.books["1"].fingerprint == first.books["1"].fingerprint
    reason = f"its id, 1, is already that of {tmp_path}/a/1.txt; to have both books, rename one or pass --keep-both"
    assert second.rejects == [(f"{tmp_path}/b/1.txt", reason)]


@pytest.mark.parametrize("content", [b"", b"PK", make_zip({"a.txt": BOOK})[:-30]])
def test_incomplete_download_is_one_reject(tmp_path, content):
    entries = scan_files(tmp_path, {"download.zip": content, "a.txt": BOOK})
    assert summarize_entries(entries, tmp_path) == {
        "a.txt": "a",
        "download.zip": "it is empty, truncated or not a zip file; download it again or delete it",
    }
