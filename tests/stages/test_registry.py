"""The jobs, their checks and the steps of a run follow from the `Stage` declarations. No test here starts Spark."""

import re
import subprocess
import sys
from unittest import mock

import pytest

from tests.lake.builders import build_lake, derive_books, open_lake
from tests.support.paths import ROOT
from tests.support.stages import run_steps
from zamler.cli import main
from zamler.errors import ZamlerError
from zamler.lake.lake import StageSpec
from zamler.lake.tables import get_table, get_tables
from zamler.settings import Settings
from zamler.stages.ingest import Ingest
from zamler.stages.pipeline import build_pipeline, plan_steps
from zamler.stages.registry import get_stages
from zamler.stages.train import Train


def parse_steps(command_line):
    """Return the stages that the command would run."""
    with mock.patch("zamler.stages.pipeline.run_stages") as run_stages:
        main([*command_line.split(), "--lake", "lake"])
    return run_stages.call_args.args[0]


@pytest.mark.parametrize(
    ("command_line", "heavy_modules"),
    [
        ("--help", {"pyarrow", "numpy", "zamler.stages.registry"}),
        ("status --lake absent", {"pyspark", "numba", "zamler.stages.registry"}),
        ("job tag --help", {"pyspark", "torch", "fasttext", "pandas"}),
        ("run --help", {"pyspark", "numba", "torch", "pandas"}),
    ],
)
def test_command_imports_no_heavy_module(command_line, heavy_modules, tmp_path):
    script = "import atexit, sys, zamler.cli; atexit.register(lambda: print(*sys.modules)); zamler.cli.main()"
    command = [sys.executable, "-c", script, *command_line.split()]
    modules = set(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout.split())
    assert "zamler.cli" in modules
    assert modules & heavy_modules == set()


def test_every_stage_has_a_script_and_a_row_in_the_reference():
    assert {path.stem for path in ROOT.glob("jobs/*.py")} == {"run", *get_stages()}
    documented_names = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/reference/commands.md").read_text(), re.MULTILINE)
    assert set(get_stages()) <= set(documented_names)


def test_every_producer_is_a_stage():
    assert {table.producer for table in get_tables() if table.source} <= set(get_stages())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tokenize", ["pages"]),
        ("embed", ["cooccurrence"]),
        ("parse", ["tagged"]),
        ("duplicates", ["tokenized"]),
        ("variants", ["vocabulary", "vectors"]),
    ],
)
def test_inputs_are_the_sources_of_the_outputs(name, expected):
    assert [table.name for table in get_stages()[name]().inputs] == expected


def test_arguments_become_typed_options():
    assert parse_steps("job ingest books --join a --join b --keep-both") == [
        Ingest(books="books", join=["a", "b"], split=[], keep_both=True)
    ]
    assert parse_steps("job train gold --from small --out tuned") == [Train(gold="gold", start="small", out="tuned")]


def test_job_of_an_indexed_annotation_is_followed_by_index():
    assert [stage.name for stage in parse_steps("job normalize")] == ["normalize", "index"]
    assert [stage.name for stage in parse_steps("job diacritize")] == ["diacritize"]


def test_run_refreshes_only_existing_annotations_and_those_that_are_indexed_first(tmp_path):
    def plan_names(stages):
        return [step.name for step in plan_steps(stages, open_lake(tmp_path))]

    pipeline, common_names = build_pipeline(Ingest(books="books")), ["ingest", "tokenize", "tag", "duplicates"]
    build_lake(tmp_path)
    assert plan_names(pipeline) == [*common_names, "index"]
    for table in map(get_table, ("normalized", "diacritized")):
        derive_books(tmp_path, table, StageSpec(table.producer, table.source))
    assert plan_names(pipeline) == [*common_names, "normalize", "index", "diacritize"]
    assert plan_names(parse_steps("job index")) == ["normalize", "index"]
    assert plan_names(parse_steps("job parse --model mine")) == ["parse", "normalize", "index"]
    assert plan_steps(parse_steps("job normalize --model mine"), open_lake(tmp_path))[0].model == "mine"


@pytest.mark.parametrize(
    ("last_step", "message"),
    [
        ({"train": {"gold": "absent.tsv"}}, r"absent\.tsv does not exist"),
        ({"train": {"gold": ".", "vectors": "glove"}}, "--vectors is for --paper"),
        ({"tag": {"model": "yiddish-points"}}, "not a tagger"),
        ({"fasttext": {}}, "the fasttext job needs fasttext"),
    ],
)
def test_last_step_is_checked_before_spark_starts(last_step, message, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fasttext", None)
    monkeypatch.setattr("zamler.lake.execution.session.get_spark_session", lambda *_: pytest.fail("Spark started"))
    with pytest.raises(ZamlerError, match=message):
        run_steps({"ingest": {"books": str(tmp_path)}, **last_step}, tmp_path / "lake", Settings())
