"""The jobs on YARN and HDFS, by the commands in docs/how-to/yarn.md. `make test-yarn` runs those marked yarn."""

import json
import shutil

import pytest
from pyarrow import fs

import zamler
from tests.deploy.minicluster import SPARK_JARS, start_minicluster
from tests.support.docs import read_code_blocks, run_shell, run_shell_checked
from tests.support.oracles import generate_toy_gold
from tests.support.paths import ROOT, SAMPLES
from zamler.lake.execution.jars import MAVEN_CENTRAL_IVY_SETTINGS
from zamler.util import files

PACK_SCRIPT, CLIENT_MODE_SCRIPT, CLUSTER_MODE_SCRIPT = read_code_blocks(ROOT / "docs/how-to/yarn.md", "sh")
TOKENS_QUERY = "SELECT * FROM tokens JOIN postings USING (doc_id, sentence_id, position) ORDER BY ALL"


def copy_files(source, destination):
    (source_system, source_path), (system, path) = (
        files.get_filesystem(str(source)),
        files.get_filesystem(str(destination)),
    )
    system.create_dir(
        path if source_system.get_file_info(source_path).type == fs.FileType.Directory else path.rpartition("/")[0]
    )
    fs.copy_files(source_path, path, source_system, system, chunk_size=16 << 20, use_threads=False)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Yield the URI of HDFS, and the environment variables that the documented commands expect."""
    run_shell_checked(PACK_SCRIPT, ROOT)
    directory = tmp_path_factory.mktemp("yarn")
    shutil.copytree(SAMPLES, directory / "in/books")
    (directory / "in/books/#1 בוך?.txt").write_text("אַ בוך.")
    (directory / "in/gold.tsv").write_text(generate_toy_gold(53))
    (directory / "in/zamler.toml").write_text(
        "[cooccur]\nmin_count = 2\n[train]\nepochs = 3\nbatch_tokens = 40\nworkers = 2"
    )
    (directory / "ivy.xml").write_text(MAVEN_CENTRAL_IVY_SETTINGS)
    on_loopback = {f"spark.{scope}.SPARK_LOCAL_IP": "127.0.0.1" for scope in ("executorEnv", "yarn.appMasterEnv")}
    properties = on_loopback | {
        "spark.yarn.jars": f"local:{SPARK_JARS}/*",
        "spark.jars.ivySettings": directory / "ivy.xml",
        "spark.ui.enabled": "false",
        "spark.executor.cores": 1,
        "spark.sql.shuffle.partitions": 2,
    }
    (directory / "site.properties").write_text("".join(f"{key} {value}\n" for key, value in properties.items()))
    with start_minicluster(directory) as (conf, hdfs):
        copy_files(directory / "in", f"{hdfs}/zamler")
        copy_files(ROOT / "build/yarn/zamler-env.tar", f"{hdfs}/zamler/zamler-env.tar")
        (ROOT / "build/yarn/zamler-env.tar").unlink()  # YARN needs free disk of five times its size
        yield (
            hdfs,
            {
                "HADOOP_CONF_DIR": conf,
                "SPARK_LOCAL_IP": "127.0.0.1",
                "ZAMLER_PROPERTIES": directory / "site.properties",
            },
        )
    shutil.rmtree(directory / "dfs")


@pytest.mark.yarn
def test_client_mode_stage_by_stage_and_cluster_mode_at_once_build_the_same_lake(cluster, tmp_path):
    hdfs, variables = cluster
    lakes = [tmp_path / "client", tmp_path / "cluster"]
    for commands, lake in zip((CLIENT_MODE_SCRIPT, CLUSTER_MODE_SCRIPT), lakes, strict=True):
        run_shell_checked(commands, ROOT, **variables)
        copy_files(f"{hdfs}/zamler/lake", lake)
        files.get_filesystem(hdfs)[0].delete_dir("/zamler/lake")
        assert set(zamler.status(lake)["state"].to_pylist()) <= {"up to date", "not made"}
        assert len(zamler.sql("SELECT word FROM vectors", lake)) > 0
        assert zamler.sql("SELECT count(*) AS n FROM documents", lake).to_pylist() == [{"n": 4}]
        assert set(zamler.sql("SELECT tag FROM tokens", lake)["tag"].to_pylist()) <= {
            "PRO",
            "V",
            "D",
            "ADJ",
            "N",
            "PUNC",
        }
    assert zamler.sql(TOKENS_QUERY, lakes[0]) == zamler.sql(TOKENS_QUERY, lakes[1])


@pytest.mark.yarn
@pytest.mark.parametrize(
    ("mode", "lake", "cause"),
    [("cluster", "hdfs:///empty", "User application exited with status 1"), ("client", "/lake", "say where /lake is")],
)
def test_a_failed_job_exits_non_zero(cluster, mode, lake, cause):
    variables = {
        "ZAMLER_MODE": mode,
        "ZAMLER_ARCHIVE": "hdfs:///zamler/zamler-env.tar",
        "ZAMLER_PYTHON": "build/yarn/env/bin/python",
    }
    result = run_shell(f"deploy/yarn/submit.sh tag --lake {lake}", ROOT, **cluster[1], **variables)
    assert result.returncode == 1
    assert cause in result.stdout + result.stderr


def stub_program(directory, program, script):
    """Write `script` as the executable `program`, and return a shell prefix that puts it on the PATH."""
    (directory / program).write_text(f"#!/bin/sh\n{script}\n")
    (directory / program).chmod(0o755)
    return f'export PATH="{directory}:$PATH";'


def test_gpu_discovery_prints_what_spark_expects(tmp_path):
    result = run_shell_checked(
        stub_program(tmp_path, "nvidia-smi", "echo 0; echo 3") + "deploy/yarn/find-gpus.sh", ROOT
    )
    assert json.loads(result.stdout) == {"name": "gpu", "addresses": ["0", "3"]}


def test_the_schedule_submits_the_pipeline_with_later_properties_overriding_earlier(tmp_path):
    lines = [line for line in (ROOT / "deploy/yarn/crontab").read_text().splitlines() if line and line[0] != "#"]
    variables = dict(line.split("=") for line in lines if line[0].isalpha() and not line.startswith("PATH"))
    (tmp_path / "own").write_bytes(b"# mine\r\n\r\nspark.task.cpus = 4\r\nspark.app.name two words")
    variables |= {
        "SUBMIT": ROOT / "deploy/yarn/submit.sh",
        "HOME": tmp_path,
        "ZAMLER_GPUS": 1,
        "ZAMLER_PROPERTIES": tmp_path / "own",
    }
    path_prefix = stub_program(tmp_path, "spark-submit", 'printf "%s\\n" "$@"')
    words = run_shell_checked(path_prefix + lines[-1].split(maxsplit=5)[5], tmp_path, **variables).stdout.splitlines()
    properties = dict(words[index + 1].split("=") for index, word in enumerate(words) if word == "--conf")
    assert words[-5:] == [
        str(ROOT / "jobs/run.py"),
        "hdfs:///zamler/books",
        "--lake",
        "hdfs:///zamler/lake",
        "--vectors",
    ]
    assert (properties["spark.task.cpus"], properties["spark.app.name"]) == ("4", "two words")
    assert (properties["spark.master"], properties["spark.task.resource.gpu.amount"]) == ("yarn", "1")


@pytest.mark.parametrize(("lake", "expected"), [("s3a://b/lake", 1), ("s3://b/lake", 1), ("hdfs:///lake", 0)])
def test_an_s3_uri_adds_the_connector_for_sparks_hadoop(tmp_path, lake, expected):
    (tmp_path / "jars").mkdir()
    (tmp_path / "jars/hadoop-client-api-3.4.2.jar").touch()
    path_prefix = stub_program(tmp_path, "spark-submit", 'printf "%s\\n" "$@"')
    submitted = run_shell_checked(
        f"{path_prefix} deploy/yarn/submit.sh tag --lake {lake}", ROOT, ZAMLER_ARCHIVE="a", SPARK_HOME=tmp_path
    )
    packages = [word for word in submitted.stdout.split() if word.startswith("spark.jars.packages=")][-1]
    assert "=io.delta:delta-spark" in packages
    assert packages.count(",org.apache.hadoop:hadoop-aws:3.4.2") == expected


def test_packing_leaves_the_users_own_environment_alone(tmp_path):
    (tmp_path / "env").mkdir()
    assert "was not made by pack.sh" in run_shell(f"deploy/yarn/pack.sh {tmp_path}", ROOT).stderr
    assert list(tmp_path.rglob("*")) == [tmp_path / "env"]
