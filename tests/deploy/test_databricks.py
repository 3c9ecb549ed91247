import re
import shutil
import tomllib
from graphlib import TopologicalSorter

import pytest
import yaml
from databricks.bundles.jobs import Job

from tests.support.oracles import generate_toy_gold
from tests.support.paths import ROOT, SAMPLES
from zamler import cli
from zamler.settings import load_settings

BUNDLE = yaml.safe_load((ROOT / "deploy/databricks/databricks.yml").read_text())


def build_job(target, **overrides):
    """Return the bundle's job for `target`, with its variables substituted as in a deployment."""
    variables = {name: variable.get("default") for name, variable in BUNDLE["variables"].items()}
    values = {f"var.{name}": value for name, value in (variables | BUNDLE["targets"][target]["variables"]).items()}
    values |= {"workspace.file_path": str(ROOT), "workspace.current_user.short_name": "me", **overrides}

    def substitute_variables(node):
        if isinstance(node, dict):
            return {key: substitute_variables(value) for key, value in node.items()}
        if isinstance(node, list):
            return list(map(substitute_variables, node))
        if isinstance(node, str) and (match := re.fullmatch(r"\$\{([\w.]+)}", node)):
            return substitute_variables(values[match[1]])
        return (
            re.sub(r"\$\{([\w.]+)}", lambda name: substitute_variables(values[name[1]]), node)
            if isinstance(node, str)
            else node
        )

    return Job.from_dict(substitute_variables(BUNDLE["resources"]["jobs"]["zamler"]))


@pytest.mark.parametrize("target", ["dev", "prod", "prod-18"])
def test_job_is_valid_under_the_databricks_schema(target):
    job = build_job(target)
    clusters = {cluster.job_cluster_key: cluster.new_cluster for cluster in job.job_clusters}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    stages = ["ingest", "tokenize", "cooccur", "embed", "train", "tag", "duplicates", "index"]
    assert [task.task_key for task in job.tasks] == stages
    assert len(job.schedule.quartz_cron_expression.split()) == 6
    for task in job.tasks:
        assert ("gpu" in clusters[task.job_cluster_key].spark_version) == (task.task_key == "train")
        assert task.python_wheel_task.package_name == project["name"]
        assert project["scripts"][task.python_wheel_task.entry_point] == "zamler.cli:main"


@pytest.mark.parametrize(
    ("target", "runtime", "launcher", "reader"),
    [("prod", "15.4.x", "horovod", "petastorm"), ("prod-18", "18.x", "torch-distributor", "arrow")],
)
def test_each_target_trains_with_libraries_that_its_runtime_has(target, runtime, launcher, reader):
    job = build_job(target)
    assert {cluster.new_cluster.spark_version.partition("-")[0] for cluster in job.job_clusters} == {runtime}
    [train_task] = (task for task in job.tasks if task.task_key == "train")
    settings = load_settings(cli.build_parser().parse_args(train_task.python_wheel_task.parameters).conf)
    assert (settings.train.launcher, settings.train.reader) == (launcher, reader)


def test_databricks_schema_rejects_an_unknown_field():
    with pytest.raises(ValueError, match="shedule"):
        Job.from_dict({"shedule": {}})


def test_the_tasks_build_a_lake_in_a_catalog(spark, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "books")
    for directory, name, text in [
        ("gold", "toy.tsv", generate_toy_gold(20)),
        ("conf", "databricks.toml", '[train]\nlauncher = "local"\nepochs = 2'),
    ]:
        (tmp_path / directory).mkdir()
        (tmp_path / directory / name).write_text(text)
    local_variables = {
        "var.catalog": "spark_catalog",
        "var.volume": str(tmp_path),
        "workspace.file_path": str(tmp_path),
    }
    tasks = {task.task_key: task for task in build_job("dev", **local_variables).tasks}
    order = TopologicalSorter(
        {key: [dependency.task_key for dependency in task.depends_on] for key, task in tasks.items()}
    )
    for key in order.static_order():
        cli.main(tasks[key].python_wheel_task.parameters)

    tags = {row.tag for row in spark.sql("SELECT DISTINCT tag FROM zamler_me.tokens").collect()}
    assert tags <= {"PRO", "V", "D", "ADJ", "N", "PUNC"}
    [tokens] = spark.sql("SELECT sum(token_count) FROM zamler_me.documents").first()
    assert spark.table("zamler_me.postings").count() == tokens > 200
    assert spark.table("zamler_me.vectors").count() > 0
