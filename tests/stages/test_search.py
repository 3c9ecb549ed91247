"""Searching a lake through Spark, through the job and on the command line."""

import json
import shutil
import subprocess
import sys
import urllib.request

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import zamler
from tests.query.corpora import build_tagged_table
from tests.query.oracle import (
    BOOKS,
    HEADERS,
    ORIGINALS,
    RandomQuery,
    generate_books,
    get_norm,
    list_hit_locations,
    split_regions,
)
from tests.support.stages import run_steps
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.location import Location
from zamler.lake.spark.backend import SparkBackend
from zamler.lake.tables import DOCUMENTS, TAGGED, get_table
from zamler.ml.model_files import NORMALIZER_MODEL, Model
from zamler.query.limits import Deadline
from zamler.query.search import Search
from zamler.settings import IndexSettings, SearchSettings, Settings

NORMALIZED = get_table("normalized")
TEXTS = generate_books(7, (14, 2, 8, 10))


@pytest.fixture(scope="module")
def random_lake(spark, make_lake_name):
    """A lake of random books, with norms, whose index has several segments."""
    name = make_lake_name()
    lake = Lake(spark, Location.parse(name))
    documents = [
        dict.fromkeys(DOCUMENTS.schema.names)
        | book._asdict()
        | {"doc_id": doc_id, "duplicate_of": ORIGINALS.get(doc_id)}
        for doc_id, book in BOOKS.items()
    ]
    lake.sync_table(DOCUMENTS, documents, StageSpec("test"))
    lake.write_table(TAGGED, build_tagged_table(TEXTS, HEADERS), StageSpec("test"))
    spec = StageSpec(
        "normalize", TAGGED, {"model": Model.load(NORMALIZER_MODEL).digest, "own": False}
    )  # the bundled model's digest keeps `index` from recomputing these norms
    norms = [
        row | {"tagged_as": row["fingerprint"], "fingerprint": row["fingerprint"] ^ spec.salt}
        for row in build_tagged_table(TEXTS, HEADERS, get_norm).to_pylist()
    ]
    lake.write_table(NORMALIZED, pa.Table.from_pylist(norms, NORMALIZED.schema), spec)
    run_steps({"index": {}}, name, Settings(index=IndexSettings(segment_tokens=60)), spark)
    return name


@pytest.fixture(scope="module")
def spark_corpus(spark, random_lake):
    return SparkBackend(Location.parse(random_lake), spark).open_corpus(SearchSettings())


def test_random_queries_in_the_workers_give_the_oracles_hits(spark_corpus):
    """All queries run in one Spark job, as one job for each would take an hour."""
    queries = [query for query in map(RandomQuery, range(5_000, 7_000)) if not query.max_hits]  # `cut` takes two jobs
    matchers = [Search(spark_corpus, query.text, query.strategy, duplicates=True).matcher for query in queries]

    def match_all(segment):
        hits_by_query = []
        for matcher in matchers:
            spans = matcher.match(segment, Deadline(float("inf"), 0))[0].spans
            books = [
                segment.contents.books[book] for book in segment.block_book_indices[segment.find_blocks(spans.starts)]
            ]
            sentences, starts, _ = segment.find_sentence_bounds(spans.starts)
            hits_by_query.append(
                list(zip(books, sentences, spans.starts - starts, spans.ends - spans.starts, strict=True))
            )
        return hits_by_query

    by_segment = spark_corpus.map_segments(match_all)
    assert len(by_segment) > 1
    for query, *segment_hits in zip(queries, *by_segment, strict=True):
        assert sorted(hit for hits in segment_hits for hit in hits) == query.list_expected_hits(split_regions(TEXTS)), (
            query.text
        )


@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 100), marks=pytest.mark.oracle)], ids=["few", "many"]
)
def test_a_dataframe_has_the_oracles_hits(spark, random_lake, seeds):
    for query in map(RandomQuery, seeds):
        rows = zamler.search_frame(spark, query.text, random_lake, query.strategy).collect()
        expected = query.list_expected_hits(split_regions(TEXTS), ORIGINALS)
        assert sorted((row.doc_id, row.sentence_id, row.position, row.length) for row in rows) == expected
        assert list_hit_locations(zamler.search(query.text, random_lake, query.strategy).concordance(None)) == expected


@pytest.mark.classic
def test_spark_and_local_backends_agree_on_every_view(spark_corpus, random_lake):
    spark_search, local_search = Search(spark_corpus, '[tag="N"] a:[]'), zamler.search('[tag="N"] a:[]', random_lake)
    assert spark_search.concordance(4, 1, sort="after", sample=9) == local_search.concordance(
        4, 1, sort="after", sample=9
    )
    assert spark_search.frequencies("a.tag", "year") == local_search.frequencies("a.tag", "year")
    assert (spark_search.collocates(), spark_search.by_year()) == (local_search.collocates(), local_search.by_year())
    assert spark_search.notices == local_search.notices
    assert any("2 duplicate book(s)" in notice for notice in local_search.notices)


def test_cql_finds_what_sql_finds(select_rows, lake):
    columns = "doc_id, sentence_id, position, page, line, word"
    expected = select_rows(f"SELECT {columns} FROM tokens WHERE (tag = 'RP' OR tag LIKE 'RP~%') AND region = 'body'")
    lines = zamler.search('[tag="RP"]', lake).concordance(None)
    hit_rows = lines.select(["doc_id", "sentence_id", "position", "page", "line", "hit"]).to_pylist()
    assert [tuple(line.values()) for line in hit_rows] == sorted(expected) != []


def test_the_job_writes_parquet_and_overwrites_nothing(spark, random_lake, tmp_path):
    steps = {"search": {"query": "bukh", "out": str(tmp_path / "hits"), "book": ["d"]}}
    run_steps(steps, random_lake, Settings(), spark)
    expected = sum(word in ("בוך", "בוכ") for sentence in TEXTS["d"] for word, _ in sentence)
    assert pq.read_table(tmp_path / "hits")["author"].to_pylist() == ["Ash"] * expected != []
    with pytest.raises(zamler.ZamlerError, match="exists"):
        run_steps(steps, random_lake, Settings(), spark)


def test_job_applies_cut_and_omits_duplicates(spark, random_lake, tmp_path):
    arguments = {"query": "[] :: year = 1900 | book = 'b' cut 70", "out": str(tmp_path)}
    run_steps({"search": arguments}, random_lake, Settings(), spark)
    regions = [tokens for tokens in split_regions(TEXTS) if tokens[0].region == "body" and tokens[0].book in "ad"]
    expected = [(token.book, token.sentence_id, token.position, 1) for tokens in regions for token in tokens]
    assert (sorted(list_hit_locations(pq.read_table(tmp_path))), len(expected) > 70) == (expected[:70], True)


def test_frame_outlives_the_retention_of_the_index_version(spark, random_lake):
    frame = zamler.search_frame(spark, "bukh", random_lake, book="c")
    index_name = Location.parse(random_lake).get_identifier("index")
    spark.sql(f"ALTER TABLE {index_name} SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')")
    assert frame.count() == sum(word in ("בוך", "בוכ") for sentence in TEXTS["c"][:-1] for word, _ in sentence) > 0


def test_job_with_missing_attribute_raises_one_line_and_writes_nothing(spark, random_lake, tmp_path):
    steps = {"search": {"query": '[head="בוך"]', "out": str(tmp_path / "hits")}}
    with pytest.raises(zamler.ZamlerError, match=r"^this index has no `head`.*run the parse job first$"):
        run_steps(steps, random_lake, Settings(), spark)
    assert not (tmp_path / "hits").exists()


@pytest.mark.classic
def test_index_is_reopened_after_a_run_and_a_compaction(spark, books, lake, tmp_path):
    copy = shutil.copytree(lake, tmp_path / "lake")
    before = zamler.search("bukh", copy).concordance()
    (tmp_path / "new").mkdir()
    (tmp_path / "new/zz.txt").write_text("נאָך אַ בוך.")
    zamler.run(tmp_path / "new", copy, spark=spark)
    spark.sql(f"OPTIMIZE delta.`{copy}/index` ZORDER BY (sentence_id)")
    after = zamler.search("bukh", copy).concordance()
    assert (after[:-1], after["before"][-1].as_py()) == (before, "נאָך אַ")


@pytest.mark.classic
def test_search_command_imports_no_heavy_library(lake, tmp_path):
    script = "import sys, zamler.cli as c; c.main(); print({'pandas', 'numba', 'pyspark', 'duckdb'} & {*sys.modules})"
    process = subprocess.run(
        [sys.executable, "-c", script, "search", "--lake", lake, "a bukh"],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "אַ בוך" in process.stdout
    assert process.stdout.splitlines()[-1] == "set()"


@pytest.mark.classic
def test_search_command_prints_the_count_and_marks_a_syntax_error(command, lake):
    assert int(command("search", "--lake", lake, "bukh", "--count").stdout) == zamler.search("בוך", lake).count() > 0
    process = command("search", "--lake", lake, '[tag="N"')
    assert (process.returncode, process.stderr.splitlines()[-1]) == (1, " " * 10 + "^")


@pytest.mark.classic
def test_serve_command_answers_a_search(lake):
    with subprocess.Popen(
        [sys.executable, "-m", "zamler", "serve", "--lake", lake, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with urllib.request.urlopen(f"{server.stdout.readline().strip()}api/search?query=bukh") as response:
                assert json.load(response)["hits"] == zamler.search("bukh", lake).count()
        finally:
            server.terminate()
