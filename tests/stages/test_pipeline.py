"""The tables and views that `zamler run --vectors` builds from the sample books."""

import json
import os
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import duckdb
import numpy as np
import pytest
from deltalake import DeltaTable, QueryBuilder
from msgspec.structs import replace

import zamler
from tests.support.docs import run_shell_checked
from tests.support.oracles import count_pairs, extract_letters_and_points, parametrize_cases
from tests.support.stages import run_steps
from zamler.errors import ZamlerError
from zamler.lake.tables import get_tables
from zamler.settings import load_settings

STORY = "mayses/der-zamler"
IN_ORDER = "ORDER BY doc_id, sentence_id, position"


def test_documents_have_titles_page_counts_and_token_counts(select_rows):
    assert select_rows("SELECT doc_id, title, page_count FROM documents ORDER BY doc_id") == [
        ("_it's long", None, 1),
        ("mayses/a-briv", None, 1),
        (STORY, None, 2),
        ("nybc000000", "דער װינטער", 3),
    ]
    assert select_rows("SELECT doc_id, token_count FROM documents ORDER BY 1") == select_rows(
        "SELECT doc_id, count(*) FROM tokens GROUP BY doc_id ORDER BY 1"
    )


def test_rejects_name_their_cause(select_rows):
    reasons = {Path(source).name: reason for source, reason in select_rows("SELECT source, reason FROM rejects")}
    causes = {
        "old.txt": "ingest.encoding",
        "empty.txt": "no text",
        "gone.txt": "No such file",
        "signin.html": "no book",
        "nybc000000.txt": "nybc000000.html",
    }
    assert reasons.keys() == causes.keys()
    assert all(cause in reasons[name] for name, cause in causes.items())


def test_every_letter_is_in_a_token_with_its_page_and_line(select_rows, books):
    line_letters = Counter()
    for page, line, word in select_rows(f"SELECT page, line, word FROM tokens WHERE doc_id = '{STORY}' {IN_ORDER}"):
        line_letters[page, line] = line_letters.get((page, line), "") + extract_letters_and_points(word)
    assert dict(line_letters) == {
        (page, line): extract_letters_and_points(text)
        for page, lines in enumerate((books / f"{STORY}.txt").read_text().split("\f"), start=1)
        for line, text in enumerate(lines.split("\n"), start=1)
        if text
    }


def test_sentence_spans_pages_and_html_boilerplate_is_excluded(select_rows):
    assert select_rows("SELECT page, line, text FROM sentences WHERE doc_id = 'nybc000000' AND sentence_id = 4") == [
        (5, 5, "די באָבע האָט אָנגעצונדן דעם אױװן און האָט אָפּגעקאָכט אַ טאָפּ זופּ.")
    ]
    assert select_rows("SELECT text FROM pages WHERE text LIKE '%part%'") == []


@pytest.mark.parametrize("doc_id", [STORY, "_it's long"])
def test_stored_tags_equal_those_of_the_api(select_rows, books, doc_id):
    stored = [
        row[1:]
        for row in select_rows(f"SELECT doc_id, sentence_id, word, tag, confidence FROM tokens {IN_ORDER}")
        if row[0] == doc_id
    ]
    tagged = zamler.tag((books / f"{doc_id}.txt").read_text())
    expected = [(sentence_id, *token) for sentence_id, sentence in enumerate(tagged) for token in sentence]
    assert [row[:3] for row in stored] == [row[:3] for row in expected]
    np.testing.assert_allclose([row[3] for row in stored], [row[3] for row in expected], atol=0.0051)


def test_vocabulary_has_every_word_with_its_frequency_and_spellings(select_rows):
    frequencies = Counter(word for (word,) in select_rows("SELECT word FROM tokens"))
    assert sorted(select_rows("SELECT word, frequency, ascii, roman, folded FROM vocabulary")) == sorted(
        (word, count, zamler.translit(word, target="ascii"), zamler.translit(word), zamler.fold(word))
        for word, count in frequencies.items()
    )


def test_cooccurrence_equals_a_brute_force_count(select_rows):
    frequent_words = {word for (word,) in select_rows("SELECT word FROM vocabulary WHERE frequency >= 2")}
    expected = count_pairs(
        [words for (words,) in select_rows("SELECT words FROM sentences")], frequent_words, window=10
    )
    pairs = select_rows("SELECT word, context, weight FROM word_pairs")
    assert len(pairs) == len(expected)
    assert {(word, context): weight for word, context, weight in pairs} == pytest.approx(expected)


def test_every_counted_word_has_a_vector(select_rows):
    vectors = dict(select_rows("SELECT word, vector FROM vectors"))
    assert vectors.keys() == {word for (word,) in select_rows("SELECT word FROM vocabulary WHERE frequency >= 2")}
    assert np.isfinite(list(vectors.values())).all()
    assert np.shape(list(vectors.values()))[1] == 32


def test_postings_list_each_token_under_every_part_of_its_tag(select_rows):
    columns = "doc_id, sentence_id, position, word, tag"
    expected = [
        (part, *token) for token in select_rows(f"SELECT {columns} FROM tokens") for part in set(token[-1].split("~"))
    ]
    assert sorted(select_rows(f"SELECT tag_part, {columns} FROM postings")) == sorted(expected)
    assert ("RP~VBN",) in select_rows("SELECT tag FROM postings WHERE tag_part = 'RP'")


@pytest.mark.classic
@parametrize_cases(
    "query",
    {
        "tags": "SELECT tag, count(*) FROM tokens GROUP BY tag",
        "tokens": "SELECT * FROM tokens",
        "sentences": "SELECT * FROM sentences",
        "postings": "SELECT * FROM postings WHERE tag_part = 'RP'",
        "pairs": "SELECT * FROM word_pairs",
        "join": "SELECT title, roman, page FROM tokens JOIN documents USING (doc_id) JOIN vocabulary USING (word)",
    },
)
def test_spark_sql_and_duckdb_agree(registered_spark, select_rows, query):
    assert sorted(map(tuple, registered_spark.sql(query).collect()), key=repr) == sorted(select_rows(query), key=repr)


@pytest.mark.classic
def test_sql_and_status_need_no_java(command, lake):
    environment = os.environ | {"PATH": "", "JAVA_HOME": ""}
    query = "SELECT count(*) AS books FROM documents"
    assert command("sql", "--lake", lake, query, "--format", "csv", env=environment).stdout == "books\n4\n"
    report = command("status", "--lake", lake, env=environment).stdout
    assert report.count("up to date") == 14
    assert "old.txt" in report


def test_invalid_sql_error_names_the_column(lake):
    with pytest.raises(ZamlerError, match="wrod"):
        zamler.sql("SELECT wrod FROM tokens", lake)


@pytest.mark.classic
def test_a_second_run_writes_nothing(spark, books, conf, lake):
    before = {path: path.stat().st_mtime_ns for path in lake.rglob("*")}
    zamler.run(books, lake, vectors=True, conf=conf, spark=spark)
    assert {path: path.stat().st_mtime_ns for path in lake.rglob("*")} == before


@pytest.mark.classic
def test_commit_records_source_and_settings(lake):
    record = json.loads(next(iter(DeltaTable(lake / "cooccurrence").history()))["userMetadata"])
    assert (record["source"], record["source_version"], record["settings"]["min_count"]) == (
        "vocabulary",
        1,
        2,
    )


@pytest.mark.classic
def test_delta_rs_and_plain_duckdb_read_every_table(select_rows, lake):
    optional_tables = {
        "duplicates",
        "overlaps",
        "fasttext_vectors",
        "normalized",
        "parsed",
        "diacritized",
        "variants",
        "suggestions",
        "confusions",
        "variant_reviews",
        "lake_models",
    }
    for table in (table for table in get_tables() if table.name not in optional_tables):
        [(count,)] = select_rows(f'SELECT count(*) FROM "{table.name}"')
        delta = DeltaTable(lake / table.name)
        assert QueryBuilder().register("t", delta).execute("SELECT * FROM t").read_all().num_rows == count > 0
        files = [unquote(uri).removeprefix("file://") for uri in delta.file_uris()]
        assert len(duckdb.read_parquet(files).fetchall()) == count


def test_sql_functions_give_expected_values_in_both_engines(registered_spark, select_rows):
    expected = {
        "fold('װאָס')": "וואס",
        "to_ascii('בוך Paris')": "bvX <Paris>",
        "from_ascii('bvX<+A>A')": "בוך\nא",
        "to_roman('אַ בוך')": "a bukh",
        "from_roman('a bukh')": "אַ בוך",
        "tokenize('ער קומט.')": ["ער", "קומט", "."],
        "tag_words(tokenize('ער קומט.'))": ["PRO", "VBF", "PUNC"],
        "tag_words(tokenize(fold('')))": [],
        "tag_words(tokenize(to_roman(CAST(NULL AS STRING))))": None,
    }
    query = "SELECT " + ", ".join(f"{expression} AS value_{index}" for index, expression in enumerate(expected))
    for [row] in (select_rows(query), registered_spark.sql(query).collect()):
        assert dict(zip(expected, row, strict=True)) == expected


def test_sql_functions_reproduce_stored_columns(select_rows):
    assert select_rows("SELECT word FROM vocabulary WHERE to_roman(word) <> roman OR from_ascii(ascii) <> word") == []
    assert select_rows("SELECT tag_words(tokenize(text)) FROM sentences ORDER BY doc_id, sentence_id") == select_rows(
        "SELECT split(tags, ' ') FROM tagged ORDER BY doc_id, sentence_id"
    )


@pytest.mark.classic
def test_csv_file_starts_with_byte_order_mark(lake, tmp_path):
    run_shell_checked(
        """zamler sql --lake "$LAKE" --format csv "SELECT '- יא' AS text" > out.csv""", tmp_path, LAKE=lake
    )
    assert (tmp_path / "out.csv").read_bytes() == "text\n'- יא\n".encode("utf-8-sig")


def test_divergent_training_leaves_stored_vectors_unchanged(spark, select_rows, lake, conf):
    before, settings = select_rows("SELECT * FROM vectors ORDER BY word"), load_settings(conf)
    with pytest.raises(ZamlerError, match="diverged in pass 1"):
        run_steps({"embed": {}}, lake, replace(settings, embed=replace(settings.embed, learning_rate=1e30)), spark)
    assert select_rows("SELECT * FROM vectors ORDER BY word") == before
