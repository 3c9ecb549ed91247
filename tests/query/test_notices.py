"""What a search omits by default, and how it reports that."""

import pytest

from tests.query.corpora import InMemoryCorpus, build_tagged_table, index_text, parse_sentences
from tests.support.oracles import parametrize_cases
from zamler import ZamlerError
from zamler.query.index.attributes import Book
from zamler.query.results.request import SearchRequest
from zamler.query.search import Search

TEXTS = {"first": "a b a b\na", "other": "a c", "reprint": "a b a b\na"}
BOOKS = {"first": Book(author="Ash", year=1900), "other": Book(year=1920), "reprint": Book(author="Ash", year=1950)}


def build_corpus(*segments, **options):
    tables = (
        build_tagged_table({book: parse_sentences(TEXTS[book]) for book in books}, headers=("first", "reprint"))
        for books in segments or (["first", "other"], ["reprint"])
    )
    return InMemoryCorpus(*tables, books=BOOKS, **options)


CORPUS = build_corpus(originals={"reprint": "first"})


def list_books(search):
    return sorted(search.frequencies("book")["book"].to_pylist())


@parametrize_cases(
    ("query", "options", "expected"),
    {
        "by default": ("b", {}, ["first"]),
        "on request": ("b", {"duplicates": True}, ["first", "reprint"]),
        "both chosen": ("b", {"book": ["first", "reprint"]}, ["first"]),
        "both by author": ("b", {"author": "ash"}, ["first"]),
        "only the duplicate chosen": ("b", {"book": "reprint"}, ["reprint"]),
        "the original too early": ("b", {"since": 1910}, ["reprint"]),
        "a constraint": ("b :: match.year > 1910", {}, ["reprint"]),
        "a token's test": ('[word="b" & book="reprint"]', {}, ["reprint"]),
        "in every alternative": ('[word="b" & year=1950] | [word="c" & year=1920]', {}, ["other", "reprint"]),
        "in one alternative": ('[word="b"] | [word="c" & year=1920]', {}, ["first", "other"]),
    },
)
def test_duplicate_is_omitted_only_if_its_original_is_searched(query, options, expected):
    search = Search(CORPUS, query, **options)
    assert list_books(search) == expected
    assert any("2 hit(s) in 1 duplicate book(s)" in notice for notice in search.notices) == ("reprint" not in expected)


def test_every_view_equals_that_of_a_corpus_without_the_duplicate():
    search, expected = Search(CORPUS, "a"), Search(build_corpus(["first", "other"]), "a")
    for view in ("count", "concordance", "frequencies", "collocates", "by_year"):
        assert getattr(search, view)() == getattr(expected, view)()


def test_duplicate_is_searched_if_its_original_is_stale_or_not_indexed():
    stale_corpus = build_corpus(originals={"reprint": "first"}, stale_books=["first"])
    for corpus in (stale_corpus, build_corpus(["other", "reprint"], originals={"reprint": "first"})):
        search = Search(corpus, "b")
        assert (list_books(search), search.by_year()["year"].to_pylist()) == (["reprint"], [1920, 1950])
        assert search.notices == []
    with pytest.raises(ZamlerError, match="removed or changed"):
        stale_corpus.read_passage("first", 0)


def test_hits_in_headers_are_counted_and_the_remedy_works():
    search = Search(CORPUS, "a", book="first")
    [notice] = search.notices
    assert (search.count(), notice.startswith("1 hit(s) in headers")) == (2, True)
    with_headers = Search(CORPUS, f"a {notice.split('`')[1]}", book="first")
    assert (with_headers.count(), with_headers.notices) == (3, [])


FILLER = "x " * 600


@parametrize_cases(
    ("text", "query", "is_limited"),
    {
        "a gap": (f"בוך {FILLER} הונט", '"בוך" []* "הונט"', True),
        "starts chosen near a rare word": (f"a/N {FILLER} הונט\n{FILLER * 120}", '[tag="N"] []* "הונט"', True),
        "a long sentence": (f"{FILLER} הונט", '<s/> containing "הונט"', True),
        "a long sentence without the word": (f"{FILLER}\nהונט", '<s/> containing "הונט"', False),
        "a gap that is bridged": (f"{FILLER} בוך x הונט {FILLER}", '"בוך" []* "הונט"', False),
        "a bounded gap": (f"בוך {FILLER} הונט", '"בוך" []{0,20} "הונט"', False),
        "within a sentence": (f"בוך x\n{FILLER} הונט", '"בוך" []* "הונט" within s', False),
        "a word that is absent": (f"בוך {FILLER}", '"בוך" []* "הונט"', False),
        "a short repetition before a rare word": (f"{FILLER * 120} a/N הונט", '[tag="N"]+ "הונט"', False),
    },
)
def test_length_limit_is_reported_only_where_it_stops_a_match(text, query, is_limited):
    notices = Search(index_text(text), query).notices
    assert [notice[:23] for notice in notices] == ["the limit of 500 tokens"] * is_limited


@parametrize_cases(
    ("fields", "expected"),
    {
        "the first page": ({}, ["the row limit shows rows 1 to 50 of 70"]),
        "past the end": ({"page": 3}, ["the row limit shows no row of 70"]),
        "a whole file": ({"format": "csv"}, []),
        "frequencies": ({"view": "frequencies", "limit": 20, "page": 2}, ["the row limit shows rows 21 to 40 of 70"]),
        "a sample": ({"sample": 9}, ["this is a random sample of 9 of 70 hits"]),
        "rare collocates": (
            {"view": "collocates"},
            ["70 collocate(s) that occur fewer than 2 times near the hits are left out"],
        ),
    },
)
def test_row_limits_are_reported(fields, expected):
    request = SearchRequest("[]", **fields)
    search = request.create_search(index_text(" ".join(map(str, range(70)))))
    request.compute_result(search)
    assert search.notices == expected


def test_python_api_logs_each_notice_once(monkeypatch):
    messages = []
    monkeypatch.setattr("zamler.query.results.notices.log.warning", lambda _, message: messages.append(message))
    search = Search(CORPUS, "a")
    search.concordance(1)
    assert (messages, len(messages)) == (search.notices, 3)
    search.concordance(1, 1)
    search.frequencies()
    assert (messages[:2], len(messages)) == (search.notices, 3)
