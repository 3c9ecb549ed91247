import json

import pytest
import torch
from msgspec.structs import replace

from tests.support.oracles import generate_toy_gold
from zamler.formats.annotated.gold import GoldSentence, read_gold
from zamler.ml.model_files import Model
from zamler.ml.process_group import ProcessGroup
from zamler.nlp.tagger.evaluation import predict_tokens, read_folds, summarize_predictions
from zamler.nlp.tagger.runtime import SmallTagger
from zamler.nlp.tagger.training import (
    SmallTaggerTask,
    TaggerTrainingConfig,
    build_gold_examples,
    collect_tags_and_words,
    train_shard,
    train_tagger,
)
from zamler.settings import TrainSettings

QUICK_SETTINGS = TrainSettings(epochs=4, batch_tokens=60)


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    path = tmp_path_factory.mktemp("gold") / "toy.tsv"
    path.write_text(generate_toy_gold(100))
    return read_gold(str(path))


@pytest.fixture(scope="module")
def model(gold):
    return train_tagger(gold[:80], gold[80:], QUICK_SETTINGS)


def train_without_validation(sentences, settings, **config_fields):
    tags, words = collect_tags_and_words(sentences, config_fields.get("initial_model"))
    examples = build_gold_examples(sentences, [], tags)
    return train_shard(
        examples, TaggerTrainingConfig(tags, words, len(examples), settings, **config_fields), ProcessGroup()
    )


def test_tagger_disambiguates_by_context(model, gold):
    assert SmallTagger(model).tag_sentences([["we", "saw", "the", "saw", "."]]) == [["PRO", "V", "D", "N", "PUNC"]]
    assert summarize_predictions(predict_tokens(model, gold[80:]))["accuracy"] == 100


def test_training_restores_the_thread_count(gold):
    original_count = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        train_tagger(gold[:5], [], TrainSettings(epochs=1))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(original_count)


def test_seed_determines_the_model(model, gold):
    assert train_tagger(gold[:80], gold[80:], QUICK_SETTINGS).digest == model.digest
    assert train_tagger(gold[:80], gold[80:], replace(QUICK_SETTINGS, seed=1)).digest != model.digest


def test_training_stops_early_when_validation_stops_improving(gold):
    model = train_tagger(gold[:80], gold[80:], replace(QUICK_SETTINGS, epochs=50, patience=2))
    accuracies = model.description["validation_accuracies"]
    assert len(accuracies) == accuracies.index(max(accuracies)) + 3 < 50


def test_interrupted_run_resumes_to_the_same_model(gold, tmp_path, monkeypatch):
    compute_loss, epochs_seen = SmallTaggerTask.compute_loss, set()

    def fail_in_third_epoch(task, examples, epoch):
        if epoch == 2:
            raise KeyboardInterrupt
        return compute_loss(task, examples, epoch)

    uninterrupted, checkpoint = train_without_validation(gold, QUICK_SETTINGS), str(tmp_path / "checkpoint")
    monkeypatch.setattr(SmallTaggerTask, "compute_loss", fail_in_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        train_without_validation(gold, QUICK_SETTINGS, checkpoint_path=checkpoint)
    monkeypatch.setattr(
        SmallTaggerTask, "compute_loss", lambda *arguments: epochs_seen.add(arguments[2]) or compute_loss(*arguments)
    )
    assert train_without_validation(gold, QUICK_SETTINGS, checkpoint_path=checkpoint).digest == uninterrupted.digest
    assert epochs_seen == {2, 3}


def test_fine_tuning_keeps_the_old_tags_and_learns_new_ones():
    sentences = [GoldSentence("new", 0, ["ער", "זאָגט", "בלאָרף"], ["PRO", "VBF", "NONCE"])] * 60
    tagger = SmallTagger(
        train_without_validation(
            sentences, replace(QUICK_SETTINGS, learning_rate=3e-3, epochs=8), initial_model=Model.load()
        )
    )
    assert tagger.tag_sentences([["ער", "זאָגט", "בלאָרף"], ["אין", "אַ", "שטאָט", "."]]) == [
        ["PRO", "VBF", "NONCE"],
        ["P", "D", "N", "PUNC"],
    ]


def test_the_folds_test_half_of_the_treebank_once(data, ppchy):
    folds = list(read_folds(str(data / "ppchy/folds.tsv"), ppchy))
    parts = [[{(item.file, item.number) for item in part} for part in vars(fold).values()] for fold in folds]
    assert len(folds) == 10
    assert all(sum(map(len, fold)) == len(set.union(*fold)) == len(ppchy) for fold in parts)
    tested = [sentence for _, _, test in parts for sentence in test]
    assert len(tested) == len(set(tested)) == pytest.approx(len(ppchy) / 2, abs=20)


def test_evaluate_cross_validates_with_a_folds_file(command, tmp_path):
    (tmp_path / "toy.tsv").write_text(generate_toy_gold(80))
    (tmp_path / "folds").write_text(
        "file\tsentence\tbucket\n" + "".join(f"toy.tsv\t{index}\t{index % 4}\n" for index in range(80))
    )
    (tmp_path / "conf").write_text("[train]\nepochs = 8\nbatch_tokens = 40")
    result = command("evaluate", "toy.tsv", "--folds", "folds", "--conf", "conf", "--format", "json", cwd=tmp_path)
    assert [(row["fold"], row["test"]) for row in json.loads(result.stdout)] == [
        ("0", 100),
        ("1", 100),
        ("mean", 100),
        ("deviation", 0),
    ]
