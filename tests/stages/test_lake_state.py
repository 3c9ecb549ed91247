"""A plain run keeps what the lake was made with, and refreshes what it has."""

import shutil

import pyarrow as pa
import pytest

import zamler
from tests.lake.builders import build_lake, copy_model, get_table_states
from tests.stages.delta_log import clean_up_logs
from tests.support.stages import run_steps
from zamler.cli import build_parser
from zamler.errors import ZamlerError
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.location import Location
from zamler.lake.spark.reader import SparkReader
from zamler.lake.tables import SUGGESTIONS, TOKENIZED
from zamler.settings import Settings

TEXT = "דער גענ. קומט. דאס לאנד איז גרויס."


def run_command(*argv):
    arguments = build_parser().parse_args(list(map(str, argv)))
    arguments.command(arguments)


def test_plain_run_keeps_the_model_and_settings_and_refreshes_annotations(
    spark, select_rows, make_lake_name, uses_catalog, tmp_path
):
    """A lake in a catalog has no `lake.files` here, and so keeps the model in a table."""
    books, lake, conf, tagger = tmp_path / "books", make_lake_name(), tmp_path / "conf.toml", copy_model("yiddish")
    books.mkdir()
    for name in ("edited", "removed", "kept"):
        (books / f"{name}.txt").write_text(f"{TEXT} {name}")
    conf.write_text('[tokenize]\nabbreviations = ["גענ"]')
    tagger.save(tmp_path / "mine")
    run_command("run", books, "--lake", lake, "--conf", conf, "--model", tmp_path / "mine")
    run_command("job", "diacritize", "--lake", lake)
    suggestions = pa.Table.from_pylist([{"doc_id": name} for name in ("edited", "kept")], SUGGESTIONS.schema)
    Lake(spark, Location.parse(lake)).write_table(SUGGESTIONS, suggestions, StageSpec("variants", TOKENIZED))

    shutil.rmtree(tmp_path / "mine")
    if not uses_catalog:
        clean_up_logs(lake)
    (books / "removed.txt").unlink()
    (books / "edited.txt").write_text(f"נו, {TEXT}")
    run_command("run", books, "--lake", lake, "--remove-missing")

    status = {row["table"]: row for row in zamler.status(lake).to_pylist()}
    assert status["tagged"]["made with"] == f"model={tagger.digest}"
    assert {name for name, row in status.items() if row["state"].startswith("out")} == {"suggestions"}
    addresses = "SELECT doc_id, sentence_id, position, word FROM {} ORDER BY 1, 2, 3"
    tokens = select_rows(addresses.format("tokens"), lake)
    assert [(book, position) for book, _, position, word in tokens if word == "גענ."] == [("edited", 3), ("kept", 1)]
    assert select_rows(addresses.format("diacritics"), lake) == tokens
    assert select_rows("SELECT doc_id FROM suggestions", lake) == [("kept",)]


@pytest.mark.failures
@pytest.mark.classic
def test_default_in_a_settings_file_replaces_the_lakes_value(spark, tmp_path):
    books, lake, conf = tmp_path / "books", tmp_path / "lake", tmp_path / "conf.toml"
    books.mkdir()
    (books / "a.txt").write_text(TEXT)
    for abbreviations, expected_count in [('["גענ"]', 1), ("[]", 0)]:
        conf.write_text(f"[tokenize]\nabbreviations = {abbreviations}")
        zamler.run(books, lake, conf=conf, spark=spark)
        assert zamler.sql("SELECT * FROM postings WHERE word = 'גענ.'", lake).num_rows == expected_count
    assert set(get_table_states(lake).values()) == {"up to date", "not made"}


@pytest.mark.classic
def test_sql_through_spark_runs_only_queries_and_names_a_damaged_file(spark, lake, tmp_path):
    reader = SparkReader(spark, Location.parse(build_lake(tmp_path)))
    tagged = reader.location.get_identifier("tagged")
    for statement in (
        f"DELETE FROM {tagged}",
        f"WITH one AS (SELECT 1) INSERT OVERWRITE DIRECTORY '{tmp_path}/tagged' USING csv SELECT * FROM one",
    ):
        with pytest.raises(ZamlerError, match="sql cannot write inside a lake"):
            reader.run_sql(statement, Settings())
    assert reader.run_sql("SELECT word FROM tokens;", Settings()).read_all().num_rows == 3
    [path] = tmp_path.glob("tagged/*.parquet")
    path.unlink()
    with pytest.raises(ZamlerError, match=f"{path} cannot be read"):
        reader.run_sql("SELECT word FROM tokens", Settings()).read_all()
    with pytest.raises(ZamlerError, match=f"{path} is missing"):
        run_steps({"index": {}}, tmp_path, Settings(), spark)
    zamler.register(spark, lake)
