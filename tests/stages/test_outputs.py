"""The commands and jobs that need a lake never replace or delete the user's files."""

import shutil
from pathlib import Path

import pytest

import zamler
from tests.support.stages import run_steps
from zamler.settings import LakeSettings, Settings, TrainSettings
from zamler.util.outputs import MANIFEST_NAME

pytestmark = pytest.mark.classic


def test_export_replaces_only_an_earlier_export(lake, tmp_path):
    (path := tmp_path / "precious.txt").write_text("the only copy")
    with pytest.raises(zamler.ZamlerError, match="--overwrite"):
        zamler.export_vectors(lake, path)
    assert path.read_text() == "the only copy"
    zamler.export_vectors(lake, path, overwrite=True)
    glove_text = path.read_text()
    zamler.export_vectors(lake, path, format="vec")
    assert path.read_text().partition("\n")[2] == glove_text
    (tmp_path / MANIFEST_NAME).unlink()
    zamler.export_vectors(lake, path, format="vec")
    assert (tmp_path / MANIFEST_NAME).exists()


def test_vacuum_deletes_only_files_that_zamler_wrote(spark, lake, tmp_path):
    shutil.copytree(lake, tmp_path / "lake")
    short_id, long_id = "0123456789abcdef", "0123456789abcdef" * 2
    user_names = ["thesis.txt", "train-notes.txt", f"scan-{long_id}.jpg", f"old/model-{short_id}"]
    scratch_names = [f"model-{short_id}", f"train-{short_id}.checkpoint1", f"rows-{long_id}/part-0.parquet"]
    user_paths = [tmp_path / "lake/pages/notes.txt", *(tmp_path / "share/scratch" / name for name in user_names)]
    zamler_paths = [
        tmp_path / "lake/documents/part-0.parquet",
        *(tmp_path / "share/scratch" / name for name in scratch_names),
    ]
    for path in user_paths + zamler_paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    settings = Settings(lake=LakeSettings(str(tmp_path / "share")))
    run_steps({"vacuum": {"keep_hours": 0}}, tmp_path / "lake", settings, spark)
    assert list(filter(Path.exists, user_paths + zamler_paths)) == user_paths


@pytest.mark.parametrize(
    ("stage", "output", "content"),
    [("train", "models/tagger/model.safetensors", "weights"), ("treebank", "gold/1920e-text.txt", "SENT\tcorrected")],
)
def test_job_does_not_replace_user_files_in_a_shared_files_directory(spark, tmp_path, stage, output, content):
    (tmp_path / "gold.tsv").write_text("ער\tPRO\n")
    (tmp_path / "1920e-text.psd").write_text("( (IP-MAT (PRO er)) (ID A,1))")
    (path := tmp_path / "share" / output).parent.mkdir(parents=True)
    path.write_text(content)
    arguments = {"train": {"gold": str(tmp_path / "gold.tsv")}, "treebank": {"trees": str(tmp_path)}}[stage]
    settings = Settings(lake=LakeSettings(str(tmp_path / "share")), train=TrainSettings(launcher="local"))
    with pytest.raises(zamler.ZamlerError, match=f"{output} exists"):
        run_steps({stage: arguments}, tmp_path / "lake", settings, spark)
    assert path.read_text() == content
