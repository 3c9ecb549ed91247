"""Every stage on the real corpus. `make test-corpus` runs these."""

from collections import Counter

import pytest

import zamler
from tests.support.docs import count_research_question_hits
from tests.support.oracles import extract_letters_and_points

pytestmark = pytest.mark.corpus


@pytest.fixture(scope="module")
def library(data, command, tmp_path_factory):
    lake = tmp_path_factory.mktemp("library")
    result = command("run", data / "corpus", "--lake", lake, "--vectors", "--train", data / "ppchy/converted")
    print(result.stderr)
    assert result.returncode == 0
    return lake


def test_tokens_preserve_every_letter_and_the_order_of_the_body(data, library):
    query = """SELECT doc_id, string_agg(word, ' ') AS text,
        string_agg(word, ' ' ORDER BY sentence_id, position) FILTER (region = 'body') AS body
        FROM tokens GROUP BY doc_id"""
    books = zamler.sql(query, library).to_pylist()
    assert len(books) == 1961
    for book in books:
        paths = (data / f"corpus/{book['doc_id']}.txt", data / f"corpus/jochre-gold/{book['doc_id']}.txt")
        letters = extract_letters_and_points(next(path for path in paths if path.exists()).read_text())
        assert Counter(extract_letters_and_points(book["text"])) == Counter(letters), book["doc_id"]
        remaining = iter(letters)
        assert all(letter in remaining for letter in extract_letters_and_points(book["body"])), book["doc_id"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT tag, count(*) FROM tokens GROUP BY tag",
        "SELECT doc_id, count(DISTINCT page), max(line), max(position), min(confidence) FROM tokens GROUP BY doc_id",
        "SELECT tag, doc_id, count(*), sum(sentence_id) FROM postings WHERE tag_part = 'RP' GROUP BY tag, doc_id",
        "SELECT region, count(*), sum(length(text)) FROM sentences GROUP BY region",
        "SELECT word, frequency, roman FROM vocabulary WHERE frequency > 1000",
    ],
)
def test_spark_sql_and_duckdb_agree(spark, library, query):
    zamler.register(spark, library)
    in_duckdb = zip(*(column.to_pylist() for column in zamler.sql(query, library).columns), strict=True)
    assert sorted(map(tuple, spark.sql(query).collect())) == sorted(in_duckdb)


def test_research_questions_have_equal_counts_in_cql_and_sql(library):
    assert [in_cql == in_sql > 0 for in_cql, in_sql in count_research_question_hits(library)] == [True] * 10
