"""A directory of mixed formats and languages gives the expected columns of `documents`."""

import gzip

import pytest

import zamler
from tests.formats.format_fixtures import BODY, HEADERS, RENDITIONS
from tests.support.paths import SAMPLES
from tests.text.synthetic_texts import generate_text, simulate_scan

STORY, LETTER = ((SAMPLES / f"mayses/{name}.txt").read_text() for name in ("der-zamler", "a-briv"))


@pytest.fixture(scope="module")
def library(spark, make_lake_name, tmp_path_factory):
    directory, lake = tmp_path_factory.mktemp("mixed"), make_lake_name()
    first_text, second_text, third_text, fourth_text = map(generate_text, range(4))
    texts = {
        "story.txt": STORY,
        "letter.txt": LETTER,
        "soviet.txt": " ".join(reversed(LETTER.replace("ען", "ן").split())).translate(str.maketrans("ךםןףץ", "כמנפצ")),
        "english.txt": "This is the story of a book ▮ and of the man that read it.",
        "spellings.txt": "יידיש און ייִדיש אין בית-מדרש",
        "original.txt": first_text,
        "a-rescan.txt": simulate_scan(first_text),
        "collection.txt": f"{second_text} {third_text}",
        "offprint.txt": second_text,
        "overlapping.txt": f"{third_text} {fourth_text}",
        "catalogue.csv": "file;author;year\nstory.txt;אַ זאַמלער;[1917?]",
    }
    for name, text in texts.items():
        (directory / name).write_text(text)
    (directory / "alto.xml.gz").write_bytes(gzip.compress(RENDITIONS["alto.xml"].encode()))
    zamler.run(directory, lake, spark=spark)
    return lake, directory


def test_headers_are_separate_from_body_sentences(select_rows, library):
    sentences = select_rows(
        "SELECT region, words FROM sentences WHERE doc_id = 'alto' ORDER BY sentence_id", library[0]
    )
    assert sentences == [("body", text.split()) for text in BODY] + [("header", [text]) for text in HEADERS]
    assert select_rows("SELECT word FROM postings WHERE region = 'header' ORDER BY word", library[0]) == [
        ("11",),
        ("12",),
    ]


def test_quality_metrics_reflect_language_spelling_and_scan_errors(select_rows, library):
    query = "SELECT doc_id, language, spelling, known_share, other_script_share, stray_share FROM documents"
    books = {row[0]: row[1:] for row in select_rows(query, library[0])}
    assert [books[name][:2] for name in ("story", "letter", "soviet", "english")] == [
        ("yi", "yivo"),
        ("yi", "daytshmerish"),
        ("yi", "soviet"),
        ("en", None),
    ]
    assert books["english"][2:] == (0, 1, round(1 / 44, 4))
    assert books["story"][3:] == (0, 0)
    assert books["original"][2] > books["a-rescan"][2] > 0.5


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("folded = fold('יידיש')", ["יידיש", "ייִדיש"]),
        ("word = 'יידיש'", ["יידיש"]),
        *((f"folded = fold('בית{hyphen}מדרש')", ["בית-מדרש"]) for hyphen in "-־⸗"),
    ],
)
def test_folded_match_finds_every_spelling_and_returns_it_as_printed(select_rows, library, condition, words):
    query = f"SELECT word FROM postings JOIN vocabulary USING (word) WHERE doc_id = 'spellings' AND {condition}"
    assert select_rows(f"{query} ORDER BY position", library[0]) == [(word,) for word in words]


def test_rescan_and_offprint_are_marked_but_partial_overlap_is_not(select_rows, library):
    marks = select_rows(
        "SELECT doc_id, duplicate_of FROM documents WHERE duplicate_of IS NOT NULL ORDER BY 1", library[0]
    )
    assert marks == [("a-rescan", "original"), ("offprint", "collection")]


def test_new_catalogue_changes_only_the_metadata(spark, select_rows, library, caplog):
    lake, directory = library
    query = "SELECT author, year, token_count, known_share FROM documents WHERE doc_id = 'story'"
    [(author, year, *metrics)] = select_rows(query, lake)
    assert (author, year) == ("אַ זאַמלער", 1917)
    (directory / "catalogue.csv").write_text("file,year\nstory,c1920")
    (directory / "story.txt").write_bytes(STORY.replace("\n", "\r\n").encode("utf-8-sig"))
    with caplog.at_level("INFO", "zamler"):
        zamler.run(directory, lake, spark=spark)
    assert select_rows(query, lake) == [(None, 1920, *metrics)]
    assert "tokenize: 0 book(s)" in caplog.text


def test_new_abbreviation_causes_retokenization(spark, select_rows, library, tmp_path):
    (tmp_path / "conf.toml").write_text('[tokenize]\nabbreviations = ["מאַרק"]')
    zamler.run(library[1], library[0], conf=tmp_path / "conf.toml", spark=spark)
    assert select_rows("SELECT count(*) FROM postings WHERE word = 'מאַרק.' AND doc_id = 'story'", library[0]) == [(1,)]
    assert select_rows("SELECT word FROM vocabulary WHERE word = 'מאַרק'", library[0]) == []
