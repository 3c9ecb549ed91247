"""The examples in the docs. Those for YARN, Spark NLP and installation run in the tests of those features."""

import re
import shutil

import nbclient
import nbformat
import pytest

import zamler
from tests.support.docs import count_research_question_hits, read_code_blocks, run_shell, run_shell_checked
from tests.support.paths import ROOT, SAMPLES

pytestmark = pytest.mark.classic
# spark-submit redirects a job's log to standard output.
PRINTING_COMMAND = re.compile(r"spark-submit |zamler (?!run |job |export )")
STAGE_COMMAND = re.compile(r"(?:zamler job |zamler (?=run )|jobs/)(\w+)")


@pytest.fixture(scope="module")
def checkout(spark, tmp_path_factory):
    """Return a directory in the state of a checkout after `make demo`."""
    directory = tmp_path_factory.mktemp("checkout")
    for name in ("samples", "conf", "jobs"):
        shutil.copytree(ROOT / name, directory / name)
    zamler.run(
        directory / "samples/books", directory / "build/demo", vectors=True, conf=ROOT / "conf/demo.toml", spark=spark
    )
    return directory


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial/first-corpus.md",
        "docs/reference/commands.md",
        "docs/reference/duplicates.md",
        "docs/reference/tables.md",
        "docs/how-to/updates.md",
        "docs/how-to/sql.md",
        "docs/how-to/training.md",
        "docs/reference/search.md",
        "docs/how-to/vectors.md",
        "docs/how-to/variants.md",
        "docs/how-to/diacritics.md",
    ],
)
def test_shell_examples_print_results(checkout, page):
    for block in read_code_blocks(ROOT / page, "sh"):
        if not block.startswith(("make ", "pip ")):
            result = run_shell_checked(block, checkout)
            assert bool(result.stdout) == bool(PRINTING_COMMAND.search(block)), block
            for stage in STAGE_COMMAND.findall(block):
                summary = rf"^{'index' if stage == 'run' else stage}: .* \([\d.]+ s\)$"
                assert re.search(summary, result.stdout + result.stderr, re.MULTILINE), block
            assert "Traceback" not in result.stdout + result.stderr


@pytest.mark.parametrize("page", ["docs/reference/commands.md", "docs/how-to/sql.md", "docs/reference/search.md"])
def test_python_examples_print_results(spark, registered_spark, lake, checkout, page, monkeypatch, capsys):
    monkeypatch.chdir(checkout)
    for block in read_code_blocks(ROOT / page, "python"):
        exec(block, {"spark": spark})
    zamler.register(registered_spark, lake)
    assert capsys.readouterr().out


def test_failed_job_exits_with_status_1_and_its_cause(checkout):
    result = run_shell(f"spark-submit jobs/ingest.py {SAMPLES}/absent --lake lake", checkout)
    assert result.returncode == 1
    assert "absent does not exist" in result.stdout + result.stderr


def count_notebook_plots(name):
    notebook = nbclient.execute(nbformat.read(ROOT / "notebooks" / name, as_version=4))
    return sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


def test_tour_notebook_draws_its_plots(checkout, monkeypatch):
    monkeypatch.setenv("ZAMLER_LAKE", str(checkout / "build/demo"))
    assert count_notebook_plots("tour.ipynb") == 3


def test_treebank_notebooks_draw_their_plots(data, monkeypatch):
    relative_paths = {"GOLD": "converted", "FOLDS": "folds.tsv", "TREES": "psd"}
    for name, value in {
        "MODEL": "fast",
        **{name: data / "ppchy" / path for name, path in relative_paths.items()},
    }.items():
        monkeypatch.setenv(f"ZAMLER_{name}", str(value))
    assert (count_notebook_plots("errors.ipynb"), count_notebook_plots("change.ipynb")) == (3, 1)


def test_each_research_question_has_the_same_count_in_cql_and_in_sql(checkout, registered_spark, lake):
    counts = count_research_question_hits(checkout / "build/demo")
    assert len(counts) == 10
    assert [in_cql for in_cql, _ in counts] == [in_sql for _, in_sql in counts]
    assert sum(in_cql > 0 for in_cql, _ in counts) >= 4  # `make test-corpus` has hits for all
    common_table_expression, *queries = read_code_blocks(ROOT / "docs/tutorial/questions.md", "sql")
    assert all(registered_spark.sql(f"{common_table_expression} {query}").columns for query in queries)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name)
def test_link_targets_and_anchors_exist(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)(?:#([^)]+))?\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
