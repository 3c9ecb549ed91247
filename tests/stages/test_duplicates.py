"""Duplicate marks and their status follow changes to the library."""

from unittest import mock

from tests.lake.builders import get_table_states
from tests.support.stages import run_steps
from tests.text.synthetic_texts import generate_text, simulate_scan
from zamler.lake.lake import Lake
from zamler.lake.tables import SIGNATURES, TOKENIZED
from zamler.settings import Settings
from zamler.stages import duplicates


def test_marks_follow_years_and_removals_without_reading_unchanged_books(
    spark, select_rows, make_lake_name, tmp_path, monkeypatch
):
    lake, story = make_lake_name(), generate_text(0)
    monkeypatch.setattr(duplicates, "_MAX_PROBE_BYTES", 4000)
    monkeypatch.setattr(duplicates, "_TOKENS_PER_COMPARISON_BATCH", 1)

    def ingest_books(years):
        (tmp_path / "catalog.csv").write_text("file,year\n" + "".join(f"{book}.txt,{years[book]}\n" for book in years))
        run_steps({"ingest": {"books": str(tmp_path), "remove_missing": True}}, lake, Settings(), spark)

    def update_marks():
        """Return the marks, the books whose text was read and the pairs that were compared."""
        run_steps({"tokenize": {}}, lake, Settings(), spark)
        with (
            mock.patch.object(Lake, "scan_books", autospec=True, side_effect=Lake.scan_books) as scan_books,
            mock.patch.object(duplicates, "compare_books", wraps=duplicates.compare_books) as compare_books,
        ):
            run_steps({"duplicates": {}}, lake, Settings(), spark)
        read_books = {book for call in scan_books.mock_calls if TOKENIZED in call.args for book in call.kwargs["sizes"]}
        compared_pairs = {pair for call in compare_books.mock_calls for pair in call.args[1]}
        marks = select_rows("SELECT doc_id, duplicate_of FROM documents WHERE duplicate_of IS NOT NULL", lake)
        return dict(marks), read_books, compared_pairs

    (tmp_path / "clean.txt").write_text(story)
    (tmp_path / "poor.txt").write_text(simulate_scan(story))
    (tmp_path / "short.txt").write_text("ער קומט.")
    ingest_books({"clean": 1920, "poor": 1900})
    assert update_marks()[0] == {"clean": "poor"}
    assert get_table_states(lake)["duplicates"] == "up to date"
    ingest_books({"clean": 1890, "poor": 1900})
    assert [name for name, state in get_table_states(lake).items() if state.startswith("out of")] == ["duplicates"]
    assert update_marks() == ({"poor": "clean"}, set(), set())

    (tmp_path / "clean.txt").unlink()
    (tmp_path / "part.txt").write_text(story[: len(story) // 3])
    ingest_books({"poor": 1900, "part": 1850})
    assert update_marks() == ({"part": "poor"}, {"part"}, {("part", "poor"), ("poor", "part")})
    assert {book for (book,) in select_rows(f"SELECT doc_id FROM {SIGNATURES.name}", lake)} == {"part", "poor", "short"}
    assert get_table_states(lake)["duplicates"] == "up to date"
