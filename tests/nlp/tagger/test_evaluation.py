import json

import pyarrow as pa
import pytest

from tests.support.oracles import generate_toy_gold, parametrize_cases
from zamler.errors import ZamlerError
from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.model_files import Model
from zamler.nlp.tagger.evaluation import convert_to_upos, read_folds, score_by_tag, summarize_predictions
from zamler.text.languages.yiddish.tagset import TAGSET

PREDICTIONS = pa.table(
    {"gold": list("NNNV"), "tag": list("NNVP"), "confidence": [1, 0.9, 0.5, 0.5], "known": [True, False, False, True]}
)
GOLD = "ער\tPRO\nקומט\tVBF\nגיך\tN\n.\tPUNC\n"


def test_summary_has_accuracies_and_calibration_error():
    assert summarize_predictions(PREDICTIONS) == pytest.approx(
        {"accuracy": 50, "unknown words": 50, "calibration error": 27.5}
    )


def test_scores_by_tag_have_precision_recall_and_f1():
    assert [list(row.values()) for row in score_by_tag(PREDICTIONS).to_pylist()] == [
        ["N", 3, 100, 66.67, 80],
        ["V", 1, 0, 0, 0],
        ["P", 0, 0, None, 0],
    ]


@parametrize_cases(
    ("tag", "upos"),
    {
        "plain": ("HVF", "AUX"),
        "a particle and its verb": ("RP~VBN", "VERB"),
        "a preposition and an article": ("P~D", "ADP"),
        "split as in the paper": ("WADV_S1", "ADV"),
        "universal already": ("ADP~DET", "ADP"),
        "unknown": ("NN", "X"),
    },
)
def test_tags_convert_to_upos(tag, upos):
    converted = convert_to_upos(pa.table({"gold": [tag], "tag": [tag]}))
    assert converted.to_pylist() == [{"gold": upos, "tag": upos}]


def test_tag_set_defines_the_tags_of_the_bundled_model():
    parts = {part for tag in Model.load().description["tags"] for part in tag.split("~")}
    assert parts - TAGSET.tags.keys() <= {"MD-IPP"}


def test_evaluate_prints_scores_and_saves_a_plot(command, tmp_path):
    (tmp_path / "gold.tsv").write_text(GOLD)
    result = command(
        "evaluate", "gold.tsv", "--model", "fast", "--plot", "errors.png", "--format", "json", cwd=tmp_path
    )
    [row] = json.loads(result.stdout)
    assert (row["tokens"], row["accuracy"]) == (4, 75)
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_baseline_is_cross_validated_with_a_vector_file(command, tmp_path):
    (tmp_path / "toy.tsv").write_text(generate_toy_gold(80))
    (tmp_path / "v.vec").write_text("2 3\ncat 1 0 0\nsaw 0 1 0\n")
    (tmp_path / "conf").write_text("[paper]\nepochs = 5\nbatch_tokens = 60")
    options = ["--folds", "4", "--first", "1", "--paper", "--vectors", "v.vec", "--conf", "conf", "--format", "json"]
    assert [row["test"] for row in json.loads(command("evaluate", "toy.tsv", *options, cwd=tmp_path).stdout)] == [100]


@parametrize_cases(
    ("options", "message"),
    {
        "one model for all folds": (["--folds", "2", "--model", "fast"], "its own model"),
        "too many folds": (["--folds", "9"], "in each of their buckets"),
        "the accurate tagger is not bundled": (["--model", "accurate"], "zamler teach"),
        "not a tagger": (["--model", "yiddish-translit"], "not a tagger"),
        "an unknown picture": (["--plot", "errors.doc"], ".png"),
    },
)
def test_evaluate_rejects_invalid_options(command, tmp_path, options, message):
    (tmp_path / "gold.tsv").write_text(GOLD)
    result = command("evaluate", "gold.tsv", *options, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert message in line


@pytest.mark.parametrize("folds", ["7", "9" * 30])
def test_too_many_folds_are_rejected(folds):
    gold = [GoldSentence("gold", number, ["a"], ["D"]) for number in range(12)]
    assert len(list(read_folds("6", gold))) == 6
    with pytest.raises(ZamlerError, match="in each of their buckets"):
        next(read_folds(folds, gold))
