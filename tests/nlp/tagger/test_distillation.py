"""Pretraining, fine-tuning and distillation, with a tiny encoder and a toy language."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import zamler
from tests.support.oracles import generate_toy_gold
from tests.support.paths import SAMPLES
from zamler.formats.annotated.gold import GoldSentence, read_gold
from zamler.ml.model_files import Model
from zamler.nlp.tagger.distillation_pipeline import DistillationPipeline
from zamler.nlp.tagger.examples import Examples
from zamler.nlp.tagger.large.encoder import Encoder
from zamler.nlp.tagger.large.network import LargeTagger
from zamler.nlp.tagger.loading import load_tagger
from zamler.nlp.tagger.unlabeled_corpus import MAX_PASSAGE_WORDS, UnlabeledCorpus, read_unlabeled_corpus
from zamler.settings import Settings, load_settings
from zamler.util.arrays import compute_offsets

SENTENCE, TAGS = ["we", "saw", "the", "old", "saw", "."], ["PRO", "V", "D", "ADJ", "N", "PUNC"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("teach")
    (directory / "gold.tsv").write_text(generate_toy_gold(60))
    (directory / "raw.txt").write_text(" ".join(re.findall(r"^\S+", generate_toy_gold(150, seed=1), re.MULTILINE)))
    return directory


@pytest.fixture(scope="module")
def run_teach(command, directory, small_recipe):
    return lambda *options: command(
        "teach", "gold.tsv", "raw.txt", "--out", "out", "--conf", small_recipe, *options, cwd=directory
    )


@pytest.fixture(scope="module")
def model_directory(run_teach, directory):
    assert (result := run_teach()).returncode == 0, result.stderr
    return directory / "out"


@pytest.mark.parametrize("tagger_name", ["accurate", "fast"])
def test_teach_trains_both_taggers(model_directory, tagger_name):
    assert [token.tag for token in zamler.tag([SENTENCE], model_directory / "final" / tagger_name)[0]] == TAGS


def test_pretraining_lowers_the_loss(model_directory):
    losses = Model.load(model_directory / "encoder").description["losses"]
    assert losses[-1] < 0.9 * losses[0]


def test_a_second_run_trains_nothing(model_directory, run_teach):
    write_times = {path: path.stat().st_mtime_ns for path in model_directory.rglob("model.safetensors")}
    result = run_teach()
    assert result.returncode == 0, result.stderr
    assert "training" not in result.stderr
    assert len(write_times) == 3
    assert {path: path.stat().st_mtime_ns for path in write_times} == write_times


def test_large_tagger_handles_empty_and_very_long_input(model_directory):
    tagged = load_tagger(Model.load(model_directory / "final/accurate")).tag_sentences(
        [[], ["saw"] * 1000, ["", "\n", "x" * 900], SENTENCE]
    )
    assert ([len(tags) for tags in tagged], tagged[-1]) == ([0, 1000, 3, 6], TAGS)
    assert load_tagger(Model.load(model_directory / "final/accurate")).tag_sentences([]) == []


def test_each_fold_has_its_own_teacher_and_is_scored(command, directory, small_recipe, tmp_path):
    frozen = small_recipe.read_text().replace("networks = 2", "networks = 1\nfrozen = true")
    (tmp_path / "frozen.toml").write_text(frozen)
    options = ["--folds", "5", "--first", "1", "--conf", tmp_path / "frozen.toml", "--format", "json"]
    result = command("teach", directory / "gold.tsv", SAMPLES / "mayses", "--out", tmp_path, *options)
    rows = json.loads(result.stdout)
    assert [(row["model"], row["split"]) for row in rows] == [
        (model, split) for model in ("accurate", "fast") for split in ("fold-0", "running-text")
    ]
    assert min(row["accuracy"] for row in rows) > 85
    assert rows[-1]["as running text"] == rows[-1]["accuracy"]
    for split in ("fold-0", "running-text", "final"):
        student, teacher = (Model.load(tmp_path / split / tagger_name) for tagger_name in ("fast", "accurate"))
        assert student.description["made_from"]["start"] == teacher.digest


def test_cached_encoder_states_give_the_same_labels(directory, small_recipe, tmp_path):
    settings = load_settings(small_recipe)
    settings = replace(settings, finetune=replace(settings.finetune, frozen=True, epochs=1))
    pipeline = DistillationPipeline(read_unlabeled_corpus([str(directory / "raw.txt")], settings), tmp_path, settings)
    teacher = LargeTagger(
        pipeline.train_taggers("one", read_gold(str(directory / "gold.tsv")), [])["accurate"], torch.device("cpu")
    )
    np.testing.assert_array_equal(
        teacher.predict_labels(pipeline._distillation_corpus, pipeline.encoder_states),
        teacher.predict_labels(pipeline._distillation_corpus),
    )


def test_pruned_encoder_matches_the_original_transformer(tiny_encoder):
    words, model = ["we", "saw", "בוך"], transformers.AutoModel.from_pretrained(tiny_encoder)
    subwords = transformers.AutoTokenizer.from_pretrained(tiny_encoder)(words, add_special_tokens=False)["input_ids"]
    states = model(torch.tensor([[0, *(subword for word in subwords for subword in word), 2]]))[0][0, 1:-1]
    expected = torch.stack([part.mean(dim=0) for part in states.split(list(map(len, subwords)))])

    encoder = Encoder.from_stored(
        *Encoder.from_base(str(tiny_encoder), pa.array([*words, "a"]), None).to_stored()
    ).eval()
    assert len(encoder.vocabulary_ids) < model.config.vocab_size / 3
    actual = encoder.encode_words(pa.array(["a"] * 9 + ["we", "saw", "בוּך"]), np.array([0, 9, 12]))
    torch.testing.assert_close(actual[9:].float(), expected, atol=0.02, rtol=0)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 1)), min_size=1, max_size=20))
def test_passages_are_bounded_and_within_one_book(sentences):
    lengths, book_ids = np.array(sentences).T
    corpus = UnlabeledCorpus(
        pa.array(["a"] * lengths.sum(), pa.string()), compute_offsets(lengths), book_ids
    ).split_long_sentences()
    bounds = corpus.offsets[corpus.find_passage_offsets()]
    assert set(compute_offsets(lengths)) <= set(corpus.offsets)
    for passage in np.split(np.repeat(book_ids, lengths), bounds[1:-1]) if lengths.any() else ():
        assert 0 < len(passage) <= MAX_PASSAGE_WORDS
        assert len(set(passage)) == 1


def test_overlapping_book_is_excluded_in_any_spelling(tmp_path):
    story, letter = ((SAMPLES / "mayses" / name).read_text() for name in ("der-zamler.txt", "a-briv.txt"))
    (tmp_path / "letter.txt").write_text(letter)
    (tmp_path / "story.txt").write_text(zamler.fold(story).replace("בנ ", "בענ "))
    remaining = read_unlabeled_corpus([str(tmp_path)], Settings()).exclude_overlapping_books(
        [read_unlabeled_corpus([str(SAMPLES / "mayses/der-zamler.txt")], Settings()).words]
    )
    assert remaining.words.to_pylist() == [word for sentence in zamler.tokenize(letter) for word in sentence]


def test_clauses_merge_up_to_a_terminator_but_not_with_validation_clauses():
    clauses = [["a", ","], ["b", ".", '"'], ["c"], ["d"], ["e"]]
    gold = [GoldSentence("f", index, words, ["X"] * len(words)) for index, words in enumerate(clauses)]
    examples = Examples.from_table(Examples.from_gold(gold, [False, False, False, True, False], ["X"]).to_table())
    assert examples.get_sentence_lengths(np.arange(4)).tolist() == [2, 3, 1, 1, 1]
    assert examples.get_sentence_lengths(np.arange(4), is_merged=True).tolist() == [5, 1, 1, 1]
