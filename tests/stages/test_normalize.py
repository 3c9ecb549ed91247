import shutil

import pytest

import zamler
from tests.support.docs import read_code_blocks
from tests.support.paths import ROOT
from zamler.cli import build_parser
from zamler.ml.model_files import NORMALIZER_MODEL, Model

OLD_SPELLING_TEXT = "זײ האָבען איהם געזעהן.\n\nער װעט זאָגען, װאָס זײ האָבן."


@pytest.fixture(scope="module")
def normalized_lake(spark, make_lake_name, conf, tmp_path_factory):
    """A lake whose second book was added after the normalize job, when only the lake had a copy of the model."""
    books, lake = tmp_path_factory.mktemp("books"), make_lake_name()
    (books / "old.txt").write_text(OLD_SPELLING_TEXT)
    zamler.run(books, lake, conf=conf, spark=spark)
    Model.load(NORMALIZER_MODEL).save(model := tmp_path_factory.mktemp("model"))
    command_line = ["job", "normalize", "--lake", lake, "--conf", conf, "--model", model]
    arguments = build_parser().parse_args(list(map(str, command_line)))
    arguments.command(arguments)
    shutil.rmtree(model)
    assert zamler.search('[norm="זאָגן"]', lake).count() == 1
    (books / "catalogue.csv").write_text("id,year\nold,1890\nreprint,1910")
    shutil.copy(books / "old.txt", books / "reprint.txt")
    zamler.run(books, lake, conf=conf, spark=spark)
    return lake


def test_norm_query_finds_old_spellings(normalized_lake):
    hits = zamler.search('[norm="האָבן"]', normalized_lake).concordance()
    assert list(zip(hits["doc_id"].to_pylist(), hits["hit"].to_pylist(), strict=True)) == [
        (book, word) for book in ("old", "reprint") for word in ("האָבען", "האָבן")
    ]
    assert zamler.search("האָבען | האָבן", normalized_lake).frequencies("norm").to_pylist() == [
        {"norm": "האָבן", "hits": 4}
    ]
    assert {row["state"] for row in zamler.status(normalized_lake).to_pylist()} == {"up to date", "not made"}
    assert any("own=True" in (settings or "") for settings in zamler.status(normalized_lake)["made with"].to_pylist())


@pytest.mark.classic
def test_stored_norms_equal_command_output(command, select_rows, normalized_lake):
    stored = select_rows(
        "SELECT norm FROM norms WHERE doc_id = 'reprint' ORDER BY sentence_id, position", normalized_lake
    )
    applied = command("normalize", "apply", stdin=OLD_SPELLING_TEXT).stdout
    assert [norm for (norm,) in stored] == [word for sentence in zamler.tokenize(applied) for word in sentence]


@pytest.mark.classic
def test_the_documented_query_lists_words_before_their_first_date(select_rows, normalized_lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dates.csv").write_text("word,first_year\nזאגן,1900\nהאָבן,1800\nבוך,1950")
    [query] = read_code_blocks(ROOT / "docs/how-to/normalize.md", "sql")
    assert select_rows(query, normalized_lake) == [("זאגן", 1900, 1890, "old", "זאָגען")]


def test_spark_view_has_a_norm_for_each_token(spark, normalized_lake, lake):
    zamler.register(spark, normalized_lake)
    joined = "tokens JOIN norms USING (doc_id, sentence_id, position, word)"
    counts = spark.sql(f"SELECT count(*), count_if(word = 'זאָגען' AND norm = 'זאָגן') FROM {joined}").first()
    spark.catalog.dropTempView("norms")
    zamler.register(spark, lake)
    assert tuple(counts) == (26, 2)


def test_norm_query_without_norms_names_the_job(lake):
    with pytest.raises(zamler.ZamlerError, match="run the normalize job"):
        zamler.search('[norm="בוך"]', lake).count()
