"""A book keeps its `doc_id` when its files are moved, copied, linked or damaged."""

import random
import shutil

import pytest

from tests.formats.memory_lake import MemoryLake, make_alto, make_hocr, make_json_lines, make_text
from zamler.errors import ZamlerError

A, B, C = map(make_text, "abc")
BOTH_MODES = pytest.mark.parametrize("remove_missing", [False, True])


@pytest.fixture
def lake(memory_lake):
    memory_lake.write_files({"books/a.txt": A, "books/x/b.txt": B})
    return memory_lake.ingest()


@BOTH_MODES
@pytest.mark.parametrize("destination", ["books/renamed.txt", "books/x/deep/a.txt", "books/nybc000001.txt"])
def test_renamed_book_keeps_id_and_is_not_read_again(lake, destination, remove_missing):
    lake.move_path("books/a.txt", destination)
    lake.ingest(remove_missing=remove_missing)
    assert (lake.sources, lake.read_ids, lake.rejects) == ({"a": destination, "x/b": "books/x/b.txt"}, set(), {})


def test_ids_follow_swapped_names(lake):
    lake.write_files({"books/a.txt": B, "books/x/b.txt": A})
    assert (lake.ingest().sources, lake.read_ids) == ({"a": "books/x/b.txt", "x/b": "books/a.txt"}, set())


def test_new_file_at_vacated_path_gets_another_id(lake):
    lake.move_path("books/a.txt", "books/z.txt")
    lake.write_files({"books/a.txt": C})
    assert lake.ingest().get_texts() == {"a": A, "x/b": B, "a~2": C}


@pytest.mark.parametrize(("root", "name"), [("books", "renamed"), ("library", "a")])
def test_moved_and_edited_book_keeps_id(lake, root, name):
    lake.delete_file("books/a.txt")
    lake.move_path("books", root)
    lake.write_files({f"{root}/{name}.txt": f"{A} סוף"})
    assert lake.ingest(root).get_texts() == {"a": f"{A} סוף", "x/b": B}


def test_edited_file_keeps_id_beside_its_backup(lake):
    lake.write_files({"books/a.txt": f"{A} סוף", "books/a-backup.txt": A})
    assert lake.ingest().get_texts() == {"a": f"{A} סוף", "a-backup": A, "x/b": B}


@pytest.mark.parametrize("root", ["books", "other"])
def test_copy_beside_original_is_another_book(lake, root):
    lake.write_files({f"{root}/0-copy.txt": A})
    assert lake.ingest(root).sources == {"a": "books/a.txt", "x/b": "books/x/b.txt", "0-copy": f"{root}/0-copy.txt"}


def test_mirror_of_library_has_same_books(lake):
    shutil.copytree(lake.directory / "books", lake.directory / "mirror")
    assert (lake.ingest("mirror").get_texts(), lake.read_ids) == ({"a": A, "x/b": B}, set())


def test_subdirectory_is_read_as_part_of_library(lake):
    lake.write_files({"books/x/a.txt": C})
    assert (lake.ingest("books/x").get_texts(), lake.read_ids) == ({"a": A, "x/b": B, "x/a": C}, {"x/a"})
    assert lake.ingest("books/x/b.txt").read_ids == lake.ingest().read_ids == set()


def test_parent_directory_adds_only_new_books(memory_lake):
    memory_lake.write_files({"books/a.txt": A, "books/x/a.txt": B})
    assert memory_lake.ingest("books/x").ingest().sources == {"a": "books/x/a.txt", "a~2": "books/a.txt"}


def test_links_to_one_file_are_one_book(lake):
    books = lake.directory / "books"
    (books / "0-directory").symlink_to("x")
    (books / "0-file.txt").symlink_to("a.txt")
    (books / "hard.txt").hardlink_to(books / "a.txt")
    expected = {"a": "books/a.txt", "x/b": "books/x/b.txt"}
    assert lake.ingest().sources == MemoryLake(lake.directory).ingest().sources == expected


def test_link_target_is_same_book_even_after_edit(lake):
    lake.write_files({"other/c.txt": "אַלט"})
    (lake.directory / "books/link").symlink_to("../other")
    lake.ingest().write_files({"other/c.txt": C})
    assert lake.ingest("other").get_texts() == lake.ingest().get_texts() == {"a": A, "x/b": B, "link/c": C}


def test_remove_missing_refuses_dangling_directory_link(lake):
    lake.write_files({"drive/y/c.txt": C})
    (lake.directory / "books/link").symlink_to("../drive")
    lake.ingest().move_path("drive", "unplugged")
    assert list(lake.ingest().rejects) == ["books/link"]
    with pytest.raises(ZamlerError, match=r"would remove the books under \S+/books/link, but it is a symbolic link"):
        lake.ingest(remove_missing=True)
    lake.delete_file("books/link")
    assert lake.ingest(remove_missing=True).get_texts() == {"a": A, "x/b": B}


@pytest.mark.parametrize("other_text", [B, f"{A} סוף"], ids=["different", "similar"])
def test_second_drive_does_not_replace_book(memory_lake, other_text):
    lake = memory_lake
    lake.write_files({"usb/vol1.txt": A, "usb/catalog.csv": "file,year\nvol1,1901"})
    lake.write_files({"other/vol1.txt": other_text, "other/catalog.csv": "file,year\nvol1,1902"})
    lake.ingest("usb").move_path("usb", "unplugged")
    assert (lake.ingest("other").get_texts(), lake.get_years()) == ({"vol1": A}, {"vol1": 1901})
    reason = "its id, vol1, is already that of usb/vol1.txt; to have both books, rename one or pass --keep-both"
    reason += "; to replace that book, run on the whole library with --remove-missing"
    assert lake.rejects == {"other/vol1.txt": reason}
    lake.ingest("other", keep_both=True).move_path("unplugged", "usb")
    for root in ("other", "usb", "other"):
        assert lake.ingest(root).get_texts() == {"vol1": A, "vol1~2": other_text}
        assert (lake.get_years(), lake.rejects) == ({"vol1": 1901, "vol1~2": 1902}, {})


def test_shared_book_is_no_evidence_for_replacing_another(memory_lake):
    memory_lake.write_files({"usb/vol1.txt": A, "usb/c.txt": C, "other/vol1.txt": B, "other/c.txt": C})
    memory_lake.ingest("usb").move_path("usb", "unplugged")
    assert memory_lake.ingest("other").get_texts() == {"vol1": A, "c": C}


def test_converted_file_replaces_its_source(lake):
    lake.delete_file("books/a.txt")
    lake.write_files({"books/a.xml": make_alto(C)})
    assert lake.ingest().get_texts() == {"a": C, "x/b": B}


@BOTH_MODES
def test_renumbered_records_keep_their_ids(memory_lake, remove_missing):
    def write_records(*texts):
        records = ({"id": number, "text": text} for number, text in enumerate(texts, start=1))
        memory_lake.write_files({"books/all.jsonl": make_json_lines(*records)})

    write_records(A, B, C)
    memory_lake.ingest()
    write_records(B, f"{C} סוף")
    expected = {"all/2": B, "all/3": f"{C} סוף"} | ({} if remove_missing else {"all/1": A})
    assert (memory_lake.ingest(remove_missing=remove_missing).get_texts(), memory_lake.read_ids) == (
        expected,
        {"all/3"},
    )


@BOTH_MODES
@pytest.mark.parametrize("ids", [[None] * 3, ["p", "q", "q"], ["p", "q", "r"]])
def test_truncated_json_lines_keep_last_good_text(memory_lake, ids, remove_missing):
    content = make_json_lines(*({"id": doc_id, "text": text} for doc_id, text in zip(ids, (A, B, C), strict=True)))
    memory_lake.write_files({"books/a.jsonl": content})
    expected = memory_lake.ingest().get_texts()
    for length in (len(content) // 2, len(content) - 10):
        memory_lake.write_files({"books/a.jsonl": content[:length]})
        assert memory_lake.ingest(remove_missing=remove_missing).get_texts() == expected
        assert ["truncated" in reason for reason in memory_lake.rejects.values()] == [True]
    memory_lake.write_files({"books/a.jsonl": content})
    assert (memory_lake.ingest().get_texts(), memory_lake.rejects, memory_lake.read_ids) == (expected, {}, set())


def test_moved_catalogue_replaces_its_old_records(lake):
    lake.write_files({"books/catalog.csv": "file,year\na,1901\nb,1902"})
    lake.ingest().move_path("books", "library")
    lake.write_files({"library/catalog.csv": "file,year\na,1911"})
    assert lake.ingest("library").get_years() == {"a": 1911, "x/b": None}


def test_existing_record_outranks_deleted_one(lake):
    lake.write_files({"books/catalog-v1.csv": "file,year\na,1901\nb,1902"})
    lake.ingest().delete_file("books/catalog-v1.csv")
    lake.write_files({"books/catalog-v2.csv": "file,year\na,1911"})
    assert lake.ingest().get_years() == {"a": 1911, "x/b": 1902}
    assert lake.ingest(remove_missing=True).get_years() == {"a": 1911, "x/b": None}


@pytest.mark.parametrize("rows", ["a,1901", "z,1901", "a,1800\nz,1901"])
def test_record_finds_renamed_book_by_path_before_id(lake, rows):
    lake.move_path("books/a.txt", "books/z.txt")
    lake.write_files({"books/catalog.csv": f"file,year\n{rows}"})
    assert lake.ingest().get_years() == {"a": 1901, "x/b": None}


def test_rejects_do_not_outlive_move(lake):
    lake.write_files({"books/bad.txt": b"\xff"})
    lake.ingest().move_path("books", "library")
    assert list(lake.ingest("library").rejects) == ["library/bad.txt"]


@pytest.mark.parametrize("edit_text", [str, lambda text: f"{text} סוף"], ids=["same reading", "other reading"])
@pytest.mark.parametrize("destination", ["books", "library", "library/old"])
def test_released_lake_keeps_ids_and_doubles_nothing(memory_lake, destination, edit_text):
    lake, pages = memory_lake, list(map(make_text, range(4)))
    lake.write_files({f"books/scan/{number:04}.xml": make_alto(pages[number]) for number in (0, 1)})
    lake.write_files({f"books/nybc000001_{number}.xml": make_alto(pages[number]) for number in (2, 3)})
    lake.write_files({f"books/ia/ia_{ending}": C for ending in ("djvu.txt", "hocr_searchtext.txt")})
    lake.write_files({f"books/ia/ia_{ending}": make_hocr(C) for ending in ("chocr.html", "hocr.html")})
    lake.write_files({"books/a.txt": A, "books/all.jsonl": make_json_lines({"id": 1, "text": B})})
    lake.write_files({"books/catalog.csv": "file,year\na,1901"})
    lake.ingest_as_released(edit_text=edit_text)
    lake.move_path("books", destination)
    assert lake.ingest(destination.partition("/")[0]).get_texts() == {
        "a": A,
        "all/1": B,
        "ia/ia": C,
        "nybc000001": "\f".join(pages[2:]),
        "old/scan" if destination == "library/old" else "scan": "\f".join(pages[:2]),
    }
    assert (lake.get_years()["a"], "a" in lake.read_ids, lake.rejects) == (1901, edit_text is not str, {})


@pytest.mark.parametrize(("name", "doc_id"), [("x/a.txt", "x/a"), ("nybc000001.txt", "nybc000001")])
@pytest.mark.parametrize("destination", ["library/{}", "library/old/{}", "library/renamed.txt"])
def test_released_lake_recognises_moved_file_whose_reading_changed_entirely(memory_lake, name, doc_id, destination):
    memory_lake.write_files({f"books/{name}": A})
    memory_lake.ingest_as_released(edit_text=lambda text: text[::-1])
    memory_lake.move_path(f"books/{name}", destination.format(name))
    assert memory_lake.ingest("library").get_texts() == {doc_id: A}


def test_released_lake_drops_book_that_it_read_under_a_second_path(memory_lake):
    memory_lake.write_files({"books/x/a.txt": A})
    memory_lake.ingest_as_released()
    memory_lake.ingest_as_released("books/x")
    assert memory_lake.ingest().get_texts() == {"x/a": A}


@pytest.mark.parametrize("seed", range(12))
def test_random_file_operations_end_as_fresh_build(memory_lake, seed):
    lake, generator = memory_lake, random.Random(seed)
    lake.write_files({"books/fixed.txt": A})
    for step in range(20):
        names = sorted(str(path.relative_to(lake.directory)) for path in lake.directory.glob("books/*/*.*"))
        for name in generator.sample(names, min(2, len(names))) or [None]:
            suffix = name[-3:] if name and generator.random() < 0.7 else generator.choice(["txt", "xml"])
            target = f"books/{generator.choice('pq')}-{suffix}/{generator.randrange(5)}.{suffix}"
            operation = generator.choice(["write", "write", "move", "copy", "delete"])
            if operation == "write" or not name or name[-3:] != suffix or not (lake.directory / name).exists():
                text = make_text(f"{step} {name}", 30)
                lake.write_files({target: make_alto(text) if suffix == "xml" else text})
            elif operation == "copy":
                lake.write_files({target: (lake.directory / name).read_bytes()})
            else:
                lake.move_path(name, target) if operation == "move" else lake.delete_file(name)
        builds = lake.ingest(remove_missing=True), MemoryLake(lake.directory).ingest()
        actual, expected = (
            sorted((build.sources[key], pages) for key, pages in build.pages.items()) for build in builds
        )
        assert (actual, lake.rejects) == (expected, {})
