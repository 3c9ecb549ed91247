"""Concordances, frequencies, collocates, yearly rates and their output formats."""

import csv
import io
import math
from collections import Counter

import pytest

from tests.query.corpora import InMemoryCorpus, build_tagged_table, index_text, parse_sentences
from tests.query.oracle import BOOKS, HEADERS, WORDS, generate_books, list_hit_locations, split_regions
from tests.support.oracles import assert_valid_conllu
from zamler import ZamlerError
from zamler.query.index.attributes import Book
from zamler.query.results.request import SearchRequest
from zamler.query.search import Search

TEXTS = generate_books(0, (300, 20, 40, 30))
BODIES = {tokens[0].book: tokens for tokens in split_regions(TEXTS) if tokens[0].region == "body"}
QUERY = '[tag="ADJ"]{1,2} n:[tag="N"]'


def build_corpus(*segments):
    """Return a corpus of `TEXTS` with one segment for each string of book ids."""
    return InMemoryCorpus(
        *(build_tagged_table({book: TEXTS[book] for book in books}, HEADERS) for books in segments), books=BOOKS
    )


CORPUS = build_corpus("bd", "ac")
LINES = Search(CORPUS, QUERY).concordance(None, context=3).to_pylist()


def test_line_has_its_address_context_and_book():
    assert len(LINES) > 20
    for line in LINES:
        tokens = BODIES[line["doc_id"]]
        start = [token[2:4] for token in tokens].index((line["sentence_id"], line["position"]))
        end = start + line["length"]
        for name, expected_tokens in {
            "before": tokens[max(start - 3, 0) : start],
            "hit": tokens[start:end],
            "after": tokens[end : end + 3],
        }.items():
            assert (line[name].split(), line[f"{name}_tags"].split()) == (
                [expected.word for expected in expected_tokens],
                [expected.tag for expected in expected_tokens],
            )
        assert (line["page"], line["line"]) == (line["sentence_id"], 1 + line["position"] // 3)
        assert Book(line["title"], line["author"], line["year"]) == BOOKS[line["doc_id"]]


@pytest.mark.parametrize("sort", ["hit", "before", "after", "year"])
def test_pages_concatenate_to_the_sorted_concordance(sort):
    def get_sort_key(line):
        return (
            line["year"] or 9999
            if sort == "year"
            else [WORDS[word][0] for word in line[sort].split()][:: -1 if sort == "before" else 1]
        )

    pages = [
        Search(CORPUS, QUERY).concordance(7, offset, sort=sort, context=3) for offset in range(0, len(LINES) + 7, 7)
    ]
    assert [line for page in pages for line in page.to_pylist()] == sorted(LINES, key=get_sort_key)


def test_the_nearest_word_sorts_first():
    search = Search(index_text("אלט גוט בוך דא\nגאר אלט בוך פון"), "בוך")
    assert [search.concordance(sort=sort)["sentence_id"].to_pylist() for sort in ("before", "after")] == [
        [1, 0],
        [0, 1],
    ]


def test_sample_depends_on_the_seed_and_not_on_the_segments():
    samples = [
        list_hit_locations(Search(corpus, QUERY).concordance(sample=9, seed=seed))
        for corpus, seed in ((CORPUS, 1), (build_corpus("abcd"), 1), (CORPUS, 2))
    ]
    assert samples[0] == samples[1] != samples[2]
    assert len(set(samples[0]) & set(list_hit_locations(Search(CORPUS, QUERY).concordance(None)))) == 9
    assert sorted(list_hit_locations(Search(CORPUS, QUERY).concordance(sample=9, seed=1, sort="hit"))) == samples[0]


def test_frequencies_equal_the_counts_of_concordance_lines():
    def list_frequencies(*by):
        return [(tuple(row.values())[:-1], row["hits"]) for row in Search(CORPUS, QUERY).frequencies(*by).to_pylist()]

    def count_lines(key):
        return sorted(Counter(map(key, LINES)).items(), key=lambda item: (-item[1], item[0]))

    assert list_frequencies() == count_lines(lambda line: (line["hit"],))
    assert list_frequencies("n.folded", "tag", "author") == count_lines(
        lambda line: (WORDS[line["hit"].split()[-1]][0], line["hit_tags"], line["author"] or "")
    )
    assert Search(CORPUS, "absent").frequencies("word").num_rows == 0
    with pytest.raises(ZamlerError, match="match, matchend, n"):
        list_frequencies("x.word")


def test_collocates_have_the_expected_counts_and_log_dice():
    tokens = [token for book in "bd" for token in BODIES[book]]
    nodes = [token for token in tokens if token.word == "גוט"]
    neighbor_counts = Counter(
        token.word
        for token in tokens
        if any(node[:3] == token[:3] and node != token and -2 <= token.position - node.position <= 1 for node in nodes)
    )
    frequencies = Counter(token.word for token in tokens)
    rows = Search(CORPUS, "gut", author="ash").collocates(before=2, after=1, min_count=1).to_pylist()
    assert {row["word"]: (row["together"], row["logDice"]) for row in rows} == {
        word: (count, round(14 + math.log2(2 * count / (len(nodes) + frequencies[word])), 2))
        for word, count in neighbor_counts.items()
    }
    assert Search(CORPUS, "absent").collocates().num_rows == 0


def test_by_year_gives_hits_per_million_tokens():
    hits, sizes = (
        Counter(line["year"] for line in LINES),
        Counter(BOOKS[book].year for book in BODIES for _ in BODIES[book]),
    )
    assert [(row["year"], row["hits"], row["per_million"]) for row in Search(CORPUS, QUERY).by_year().to_pylist()] == [
        (year, hits[year], round(1e6 * hits[year] / sizes[year], 2)) for year in (1900, 1920, None)
    ]
    assert Search(CORPUS, QUERY, since=2000).by_year().num_rows == 0


def test_filters_select_books_by_year_id_and_author():
    def list_books(**filters):
        return "".join(Search(CORPUS, "[]", **filters).frequencies("book").sort_by("book")["book"].to_pylist())

    assert (
        list_books(since=1901),
        list_books(until=1900),
        list_books(book=["c", "a"]),
        list_books(author="ASH", until=1910),
    ) == (
        "b",
        "ad",
        "ac",
        "d",
    )
    with pytest.raises(ZamlerError, match="no book with the id 'e'"):
        list_books(book="e")
    corpus = index_text("x", books={"book": Book(author="פּרץ, יצחק לײב")})
    assert Search(corpus, "x", author="יצחק פרץ").count() == 1


def test_a_passage_is_whole_sentences_of_one_book():
    assert CORPUS.read_passage("b", 3)["hit"].to_pylist() == [
        " ".join(word for word, _ in sentence) for sentence in TEXTS["b"]
    ]
    with pytest.raises(ZamlerError, match="no sentence 20"):
        CORPUS.read_passage("b", 20)


def format_result(corpus, **fields):
    request, output = SearchRequest(**fields), io.StringIO()
    request.write_result(request.compute_result(request.create_search(corpus)), output)
    return output.getvalue()


def test_a_file_has_every_hit_and_a_table_one_page():
    assert len(format_result(CORPUS, query="[]").splitlines()) == 2 + 50
    assert len(format_result(CORPUS, query="[]", format="csv").splitlines()) == 1 + sum(map(len, BODIES.values()))


def test_csv_escapes_cells_that_look_like_formulas():
    corpus = index_text('- יא תנ"ך ,\n=SUM(A1) @x +1')
    rows = list(csv.DictReader(io.StringIO(format_result(corpus, query='[word="תנ"ך|@x"]', format="csv", context=2))))
    assert [(row["before"], row["hit"], row["after"]) for row in rows] == [
        ("'- יא", 'תנ"ך', ", =SUM(A1)"),
        (", =SUM(A1)", "'@x", "'+1"),
    ]


def test_conllu_marks_each_hit_in_its_sentence():
    corpus = InMemoryCorpus(build_tagged_table({"my books/one": parse_sentences("ער/PRO לײענט/VBF ביכער/N\nביכער/N")}))
    text = format_result(corpus, query="bikher", format="conllu")
    assert_valid_conllu(text)
    rows = [line.split("\t") for line in text.splitlines() if line[:1].isdigit()]
    assert [(row[3], row[9]) for row in rows] == [
        ("PRON", "_"),
        ("VERB", "_"),
        ("NOUN", "Hit=Yes"),
        ("NOUN", "Hit=Yes"),
    ]
