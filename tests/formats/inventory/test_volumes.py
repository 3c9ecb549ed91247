"""Grouping of page files and renditions into books."""

import gzip
from collections import Counter

import pytest

from tests.formats.memory_lake import make_alto, make_hocr, make_text, make_zip
from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.formats.inventory.entry import BOOK, InventoryEntry
from zamler.formats.inventory.library_files import find_files
from zamler.formats.inventory.reconciliation import reconcile_inventory

A, B, C = map(make_text, "abc")


def write_books(lake, contents):
    lake.write_files({f"books/{name}": content for name, content in contents.items()})
    return lake


@parametrize_cases(
    ("names", "make_file", "doc_id", "page_numbers"),
    {
        "catalogue id": (["nybc299999_0001.xml", "nybc299999_0002.xml"], make_alto, "nybc299999", [1, 2]),
        "catalogue id on text": (["x/nybc299999-p9.txt", "x/nybc299999-p10.txt"], str, "nybc299999", [9, 10]),
        "catalogue id on directory": (["nybc299999/1.txt", "nybc299999/2.txt"], str, "nybc299999", [1, 2]),
        "Jochre": (["nybc299999_0022_alto4.xml", "nybc299999_0024_alto4.xml"], make_alto, "nybc299999", [22, 24]),
        "directory of pages": (["mayse/9.xml", "mayse/10.xml"], make_alto, "mayse", [9, 10]),
        "counted from 0": (["mayse/page-000.hocr", "mayse/page-001.hocr"], make_hocr, "mayse", [1, 2]),
        "common prefix": (["x/mayse_p1.hocr", "x/mayse_p2.hocr"], make_hocr, "x/mayse", [1, 2]),
        "books directory itself": (["0001.xml", "0002.xml"], make_alto, "books", [1, 2]),
        "recto and verso": (["m/12r.xml", "m/12v.xml"], make_alto, "m", [1, 2]),
        "Transkribus": (["m/alto/0001_IMG_77.xml", "m/alto/0002_IMG_70.xml"], make_alto, "m", [1, 2]),
        "timestamps": (["m/20240101120000.xml", "m/20240101120009.xml"], make_alto, "m", [1, 2]),
    },
)
def test_page_files_are_joined_on_evidence(memory_lake, names, make_file, doc_id, page_numbers):
    lake = write_books(memory_lake, dict(zip(names, map(make_file, (A, B)), strict=True))).ingest()
    assert (lake.pages, lake.rejects) == ({doc_id: list(zip(page_numbers, (A, B), strict=True))}, {})


@parametrize_cases(
    ("contents",),
    {
        "numbered works": ({"1.txt": A, "2.txt": B},),
        "identical numbered works": ({"1.txt": A, "2.txt": A},),
        "different catalogue ids": ({"nybc000001.xml": make_alto(A), "nybc000002.xml": make_alto(B)},),
        "different prefixes": ({"a1.xml": make_alto(A), "b2.xml": make_alto(B)},),
        "numbered titles": ({"1 letter.xml": make_alto(A), "2 poem.xml": make_alto(B)},),
        "among whole books": ({"1.xml": make_alto(A), "2.xml": make_alto(B), "3.xml": make_alto(C, A)},),
        "Internet Archive items": ({"i1_hocr.html": make_hocr(A), "i2_hocr.html": make_hocr(B)},),
    },
)
def test_files_without_evidence_stay_separate(memory_lake, contents):
    lake = write_books(memory_lake, contents).ingest()
    assert (sorted(lake.sources.values()), lake.rejects) == ([f"books/{name}" for name in contents], {})


@pytest.mark.parametrize(("first_numbers", "expected"), [((5, 8), [5, 6, 8]), ((1, 1), [1, 2, 3]), ((5, 6), [5, 6, 7])])
def test_joined_pages_have_distinct_numbers(memory_lake, first_numbers, expected):
    parts = make_alto(A, B, first_number=first_numbers[0]), make_alto(C, first_number=first_numbers[1])
    lake = write_books(memory_lake, {"nybc000001_1.xml": parts[0], "nybc000001_2.xml": parts[1]}).ingest()
    assert lake.pages == {"nybc000001": list(zip(expected, (A, B, C), strict=True))}


def test_archive_of_pages_in_several_formats_is_one_book(memory_lake):
    members = {}
    for number, text in enumerate(["", A, "", B]):
        members |= {f"{number}.hocr": make_hocr(text), f"txt/{number}.txt": f"{text}\f", f"{number}.jpg": "x"}
    lake = write_books(
        memory_lake, {"m.zip": make_zip(members), "m.pdf": "x", "list.csv": "file,year\nm,1917"}
    ).ingest()
    assert (lake.pages, lake.get_years(), lake.rejects) == ({"m": [(2, A), (4, B)]}, {"m": 1917}, {})


def test_join_request_is_remembered_for_those_books(memory_lake):
    lake = write_books(memory_lake, {"novel/01 start.txt": A, "novel/02 middle.txt": B, "w/1.txt": "א", "w/2.txt": "ב"})
    assert len(lake.ingest().pages) == 4
    assert lake.ingest(join="books/novel").sources["novel"] == "books/novel/*"
    lake.move_path("books/novel", "books/moved")
    write_books(lake, {"moved/10 end.txt": C})
    assert lake.ingest().get_texts() == {"novel": f"{A}\f{B}\f{C}", "w/1": "א", "w/2": "ב"}
    assert sorted(lake.ingest(split="books/moved").pages)[:3] == ["moved/01 start", "moved/02 middle", "moved/10 end"]


def test_split_request_overrides_evidence(memory_lake):
    lake = write_books(memory_lake, {"letters/1.xml": make_alto(A), "letters/2.xml": make_alto(B)}).ingest()
    write_books(lake.ingest(split="books/letters"), {"letters/3.xml": make_alto(C)})
    assert lake.ingest().get_texts() == {"letters/1": A, "letters/2": B, "letters/3": C}


def test_request_for_directory_without_numbered_files_is_refused(memory_lake):
    with pytest.raises(ZamlerError, match=r"--join \S+/books: no readable file there has a number"):
        write_books(memory_lake, {"a.txt": A, "b.txt": B}).ingest(join="books")


@pytest.fixture
def scanned_lake(memory_lake):
    return write_books(
        memory_lake, {f"m/{number}.xml": make_alto(text) for number, text in enumerate((A, B, C), 1)}
    ).ingest()


def test_moved_volume_keeps_id(scanned_lake):
    for number in (1, 2, 3):
        scanned_lake.move_path(f"books/m/{number}.xml", f"library/other_{number:04}.xml")
    assert (scanned_lake.ingest("library").sources, scanned_lake.read_ids) == ({"m": "library/other_*"}, set())


def test_volume_keeps_deleted_page_until_remove_missing(scanned_lake):
    scanned_lake.delete_file("books/m/2.xml")
    assert scanned_lake.ingest().pages == {"m": [(1, A), (2, B), (3, C)]}
    assert "such as books/m/2.xml" in scanned_lake.rejects["books/m/1.xml"]
    assert (scanned_lake.ingest(remove_missing=True).pages, scanned_lake.rejects) == ({"m": [(1, A), (3, C)]}, {})


@pytest.mark.parametrize("content", [make_alto(B)[:-9], make_alto("")], ids=["truncated", "blank"])
def test_volume_keeps_damaged_page(scanned_lake, content):
    write_books(scanned_lake, {"m/2.xml": content}).ingest(remove_missing=True)
    assert (scanned_lake.pages, list(scanned_lake.rejects)) == ({"m": [(1, A), (2, B), (3, C)]}, ["books/m/2.xml"])


def test_shared_page_does_not_make_two_volumes_one(scanned_lake):
    scanned_lake.move_path("books", "unplugged")
    scanned_lake.write_files({"other/n/1.xml": make_alto(A), "other/n/2.xml": make_alto("אַנדער")})
    assert scanned_lake.ingest("other").get_texts() == {"m": f"{A}\f{B}\f{C}", "n": f"{A}\fאַנדער"}


ARCHIVE_ITEM = {
    "it/it_djvu.txt": f"{A}\n\n{B}",
    "it/it_hocr_searchtext.txt.gz": gzip.compress(f"{A}\n{B}".encode()),
    "it/it_chocr.html.gz": gzip.compress(make_hocr(A, B).encode()),
    "it/it_hocr.html": make_hocr(A, B),
    "it/it_djvu.xml": "<DjVuXML/>",
    "it/it_meta.xml": "<metadata><identifier>it</identifier><date>1912</date></metadata>",
    **dict.fromkeys(["it/it.pdf", "it/it_text.pdf", "it/it.epub", "it/it.djvu"], "x"),
}


def test_archive_item_is_one_book_from_best_rendition(memory_lake):
    lake = write_books(memory_lake, {"it/it_djvu.txt": ARCHIVE_ITEM["it/it_djvu.txt"]}).ingest()
    write_books(lake, ARCHIVE_ITEM).ingest()
    assert (lake.pages, lake.get_years(), lake.rejects) == ({"it/it": [(1, A), (2, B)]}, {"it/it": 1912}, {})
    assert lake.sources == {"it/it": "books/it/it_hocr.html"}
    lake.delete_file("books/it/it_hocr.html")
    assert (lake.ingest().sources, lake.read_ids) == ({"it/it": "books/it/it_chocr.html.gz"}, set())
    write_books(lake, {"it/it_chocr.html.gz": b"damaged"}).ingest()
    assert lake.pages == {"it/it": [(1, A), (2, B)]}


def test_planning_work_is_linear_in_moved_pages(monkeypatch):
    def make_rows(root, page_count):
        locations = [f"/{root}/{root}{index // 50}/{index % 50}.xml" for index in range(page_count)]
        fields = {"root": f"/{root}", "is_ocr": 1, "page_count": 1, "first_page": 1, "last_page": 1}
        return [
            InventoryEntry(
                path, path, BOOK, path_id=path[len(root) + 2 : -4], text_fingerprint=index if index % 5 else 0, **fields
            )
            for index, path in enumerate(locations)
        ]

    def count_call(row):
        call_counts[page_count] += 1
        return row.source

    call_counts = Counter()
    monkeypatch.setattr(InventoryEntry, "member", property(count_call))
    for page_count in (500, 2000):
        before = reconcile_inventory(make_rows("absent", page_count), [], "/absent", remove_missing=False)
        after = reconcile_inventory(make_rows("moved", page_count), before.entries, "/moved", remove_missing=False)
        assert after.books.keys() == before.books.keys()
    assert 0 < call_counts[2000] <= 4 * call_counts[500]


def test_real_corpus_has_a_book_for_each_file(data):
    directory = str((data / "corpus").resolve())
    entries = [row for file in find_files(directory, "utf-8", 256)[0] for row, _ in file.read_entries()]
    library = reconcile_inventory(entries, [], directory, remove_missing=False)
    assert (len(library.books), library.rejects) == (1961, [])
