"""The `train` stage with each launcher."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.oracles import generate_toy_gold
from tests.support.stages import run_steps
from zamler.errors import ZamlerError
from zamler.ml.model_files import Model
from zamler.settings import Settings, TrainSettings
from zamler.stages import launchers

pytestmark = pytest.mark.classic

# 53 sentences make uneven shards, and the batches are so small that a worker's part of one is often empty.
TRAINING = TrainSettings(epochs=2, batch_tokens=20)


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    path = tmp_path_factory.mktemp("gold") / "toy.tsv"
    path.write_text(generate_toy_gold(53))
    return str(path)


def train_tagger(spark, gold, lake, **changes):
    run_steps({"train": {"gold": gold}}, lake, Settings(train=replace(TRAINING, **changes)), spark)
    return Model.load(lake / "files/models/tagger")


@pytest.fixture(scope="module")
def single_worker_model(spark, gold, tmp_path_factory):
    return train_tagger(spark, gold, tmp_path_factory.mktemp("lake"), launcher="local")


@pytest.mark.parametrize(
    ("launcher", "reader"), [("horovod", "arrow"), ("horovod", "petastorm"), ("torch-distributor", "arrow")]
)
def test_two_workers_give_the_same_losses_as_one(spark, gold, single_worker_model, tmp_path, launcher, reader):
    if reader == "petastorm":
        pytest.importorskip("petastorm", reason="Petastorm runs only on the twin stack (make test-twin)")
    model = train_tagger(spark, gold, tmp_path, launcher=launcher, reader=reader, workers=2)
    assert model.description["losses"] == pytest.approx(single_worker_model.description["losses"], rel=1e-3)
    np.testing.assert_allclose(
        model.load_weights()["output.weight"], single_worker_model.load_weights()["output.weight"], atol=5e-3
    )
    assert list((tmp_path / "files/scratch").iterdir()) == []


@pytest.mark.parametrize(
    ("has_horovod", "workers", "expected", "message"),
    [(True, 1, "horovod", ""), (False, 1, "local", "in this process"), (False, 2, "torch-distributor", "2 worker(s)")],
)
def test_the_default_launcher_is_horovod_where_installed(
    spark, monkeypatch, caplog, has_horovod, workers, expected, message
):
    if not has_horovod:
        monkeypatch.setitem(sys.modules, "horovod", None)
    with caplog.at_level("INFO", "zamler"):
        assert launchers.choose_launcher(spark, replace(TRAINING, workers=workers)) == (expected, workers)
    assert message in caplog.text
    assert ("Horovod is not installed" in caplog.text) != has_horovod


def test_auto_launcher_over_spark_connect_is_local_unless_workers_are_requested(monkeypatch):
    monkeypatch.setattr(launchers, "is_connect", lambda _: True)
    assert launchers.choose_launcher(None, TRAINING) == ("local", 1)
    for changes in ({"workers": 2}, {"launcher": "horovod"}):
        with pytest.raises(ZamlerError, match="cannot run over Spark Connect"):
            launchers.choose_launcher(None, replace(TRAINING, **changes))


def test_training_without_horovod_needs_no_setting(spark, gold, single_worker_model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "horovod", None)
    assert train_tagger(spark, gold, tmp_path).description["losses"] == pytest.approx(
        single_worker_model.description["losses"]
    )


def test_torch_distributor_sees_the_gpus_of_a_single_machine(spark, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert launchers.launch_workers(spark, lambda _: os.environ["CUDA_VISIBLE_DEVICES"], "torch-distributor", 1) == "0"
    with pytest.raises(ZamlerError, match="only 1 GPU"):
        launchers.choose_launcher(spark, replace(TRAINING, workers=2))


def test_more_workers_than_task_slots_raises_an_error(spark, gold, tmp_path):
    with pytest.raises(ZamlerError, match="only 2 task"):
        train_tagger(spark, gold, tmp_path, workers=3)


def test_tag_uses_the_model_that_train_saved(spark, gold, lake, select_rows, tmp_path):
    shutil.copytree(lake / "tokenized", tmp_path / "tokenized")
    shutil.copytree(lake / "tagged", tmp_path / "tagged")
    model = train_tagger(spark, gold, tmp_path, launcher="local")
    run_steps({"tag": {}}, tmp_path, Settings(), spark)
    assert {tag for (tag,) in select_rows("SELECT tag FROM tokens", tmp_path)} <= set(model.description["tags"])
    assert select_rows("SELECT count(*) FROM tokens", tmp_path) == select_rows("SELECT count(*) FROM tokens")


def test_killed_job_resumes_and_gives_the_same_model(spark, gold, tmp_path, caplog):
    script = (
        "import sys, types; from zamler.lake.lake import Lake, Location; from zamler.settings import *;"
        "from zamler.stages.train import Train; train = TrainSettings(epochs=6, batch_tokens=20, launcher='local');"
        "no_jvm = types.SimpleNamespace(conf={'spark.master': 'local'});"
        "Train(gold=sys.argv[2]).run(Lake(no_jvm, Location.parse(sys.argv[1])), Settings(train=train))"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "killed", gold]) as job:
        while job.poll() is None and not list(tmp_path.glob("killed/files/scratch/*.checkpoint")):
            time.sleep(0.01)
        job.kill()
    assert job.returncode == -signal.SIGKILL

    with caplog.at_level("INFO", "zamler"):
        resumed = train_tagger(spark, gold, tmp_path / "killed", launcher="local", epochs=6)
    assert "after epoch" in caplog.text
    uninterrupted = train_tagger(spark, gold, tmp_path / "unbroken", launcher="local", epochs=6)
    assert resumed.description["losses"] == pytest.approx(uninterrupted.description["losses"], rel=1e-4)
