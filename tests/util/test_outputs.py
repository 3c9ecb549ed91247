"""No command replaces a file unless it is that command's earlier output, or --overwrite is given."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import zamler
from zamler.cli import main
from zamler.errors import ZamlerError
from zamler.ml.model_files import MODEL_FILE, Model
from zamler.nlp.tagger.constants import ENCODER_TYPE
from zamler.stages.output_checks import check_hits_output, check_training_output
from zamler.util.outputs import MANIFEST_NAME, check_file_output, open_output

TREE = "( (IP-MAT (NP-SBJ (PRO er)) (VBF zitst) (PUNC .)) (ID A,1))\n"
GOLD = "ער\tPRO\nזיצט\tVBF\n.\tN\n\n"
USER_TEXT = "the only copy"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("trees/1920e-text.psd", TREE)
    write_file("gold.tsv", GOLD)
    write_file("pairs.tsv", "vppon\tupon\nhaue\thave\nloue\tlove\n")


def write_file(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def save_model(directory, kind, **description):
    Model.build(kind, {"weight": np.zeros(1)}, **description).save(directory)


@pytest.mark.parametrize(
    ("command_line", "output"),
    [
        ("treebank trees --out out", "1920e-text.txt"),
        ("treebank trees --editions out --out out", "1920e-text.txt"),
        ("normalize train absent --out out", MODEL_FILE),
        ("diacritize train absent --out out", MODEL_FILE),
        ("diacritize experiment absent --test a absent --out out", "curves.png"),
        ("learn-spelling absent --out out", MODEL_FILE),
        ("parse train absent --out out", f"parser/{MODEL_FILE}"),
        ("parse train absent --out out", f"tagger/{MODEL_FILE}"),
        ("project absent --source absent absent --out out", "projected.conllu"),
        ("project absent --source absent absent --out out", f"tagger/{MODEL_FILE}"),
        ("teach gold.tsv absent --out out", f"encoder/{MODEL_FILE}"),
        ("teach gold.tsv absent --out out", f"final/fast/{MODEL_FILE}"),
        ("evaluate absent --plot out/plot.svg", "plot.svg"),
    ],
)
def test_existing_user_file_is_reported_before_the_input_is_read(command_line, output):
    path = write_file(f"out/{output}", USER_TEXT)
    with pytest.raises(SystemExit, match=rf"{output} exists and .*--overwrite"):
        main(command_line.split())
    assert [file for file in Path("out").rglob("*") if file.is_file()] == [path]
    assert path.read_text() == USER_TEXT


def test_a_model_replaces_only_one_of_its_kind():
    command_line = "normalize train pairs.tsv --method memory --out out".split()
    save_model("out", "small-tagger")
    with pytest.raises(SystemExit, match="is a small-tagger, made by another command"):
        main(command_line)
    assert Model.load("out").description["kind"] == "small-tagger"
    main([*command_line, "--overwrite"])
    assert zamler.normalize("haue", "out") == "have"
    write_file("pairs.tsv", "haue\thas\n")
    main(command_line)
    assert zamler.normalize("haue", "out") == "has"


@pytest.mark.parametrize("stage", ["train", "pretrain", "finetune", "distill"])
def test_a_training_job_replaces_only_its_own_model(stage):
    save_model("train", "small-tagger", made_from={"text": None})
    save_model("pretrain", ENCODER_TYPE, made_from={"text": "digest"})
    save_model("finetune", "large-tagger")
    Model.load("yiddish").save("distill")
    for producer in ("train", "pretrain", "finetune", "distill"):
        check_training_output(stage, producer, overwrite=True)
        if producer == stage:
            check_training_output(stage, producer, overwrite=False)
        else:
            with pytest.raises(ZamlerError, match="made by another command"):
                check_training_output(stage, producer, overwrite=False)


def test_gold_is_replaced_until_the_user_corrects_it():
    command_line, gold = "treebank trees --out out".split(), Path("out/1920e-text.txt")
    main(command_line)
    write_file("trees/1920e-text.psd", TREE.replace("zitst", "lakht"))
    main(command_line)
    converted = gold.read_text()
    assert "lakht" in converted
    gold.write_text(corrected := converted.replace("VBF", "VBI"))
    with pytest.raises(SystemExit, match="has changed since `treebank` wrote it"):
        main(command_line)
    assert gold.read_text() == corrected
    main([*command_line, "--overwrite"])
    assert gold.read_text() == converted


def test_gold_without_a_manifest_is_replaced_only_by_the_same_content():
    main("treebank trees --out out".split())
    Path("out", MANIFEST_NAME).unlink()
    shutil.copytree("out", "corrected")
    main("treebank trees --out out".split())
    gold = Path("corrected/1920e-text.txt")
    gold.write_text(gold.read_text().replace("VBF", "VBI"))
    with pytest.raises(SystemExit, match="is not a recorded output of `treebank`"):
        main("treebank trees --out corrected".split())
    assert "VBI" in gold.read_text()


def test_a_plot_is_replaced_by_the_next_evaluation():
    main("evaluate gold.tsv --plot plot.svg".split())
    assert "in 3 tokens" in Path("plot.svg").read_text()
    write_file("gold.tsv", GOLD * 2)
    main("evaluate gold.tsv --plot plot.svg".split())
    assert "in 6 tokens" in Path("plot.svg").read_text()


@pytest.mark.parametrize("manifest", [None, "", "[1]", '{"a.txt": 1}', '{"a.txt": {}}'])
def test_another_command_or_a_damaged_manifest_protects_the_file(tmp_path, manifest):
    with open_output(location := f"{tmp_path}/a.txt", "treebank") as file:
        file.write(b"gold")
    check_file_output(location, "treebank", overwrite=False)
    if manifest is not None:
        write_file(MANIFEST_NAME, manifest)
    with pytest.raises(ZamlerError, match="is not a recorded output"):
        check_file_output(location, "export" if manifest is None else "treebank", overwrite=False)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("normalize train absent --out gold.tsv", "gold.tsv is a file"),
        ("normalize train absent --out gold.tsv/a/b", "gold.tsv is a file"),
        ("fetch gold.tsv --url file:///absent", "gold.tsv is a file"),
        ("evaluate absent --plot plot.svg", "plot.svg is a directory"),
    ],
)
def test_overwrite_never_replaces_a_directory_with_a_file_or_the_reverse(command_line, message):
    Path("plot.svg").mkdir()
    with pytest.raises(SystemExit, match=message):
        main([*command_line.split(), "--overwrite"])


def test_hits_never_replace_a_directory_that_has_other_files(tmp_path):
    check_hits_output(directory := f"{tmp_path}/hits", overwrite=False)
    Path("hits/_temporary").mkdir(parents=True)
    check_hits_output(directory, overwrite=False)
    write_file("hits/part-00000-a.c000.zstd.parquet", "")
    with pytest.raises(ZamlerError, match="--overwrite"):
        check_hits_output(directory, overwrite=False)
    check_hits_output(directory, overwrite=True)
    write_file("hits/.notes", USER_TEXT)
    with pytest.raises(ZamlerError, match=r"contains \.notes"):
        check_hits_output(directory, overwrite=True)
