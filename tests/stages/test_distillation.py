"""The tagger's jobs: `treebank`, `pretrain`, `finetune`, `distill`, the baseline's `train`, and `sample`."""

import csv
import shutil

import pytest
from msgspec.structs import replace

import zamler
from tests.support.oracles import assert_valid_conllu
from tests.support.paths import SAMPLES
from tests.support.stages import run_steps
from zamler.formats.annotated.gold import read_gold
from zamler.ml.model_files import Model
from zamler.nlp.tagger.evaluation import predict_tokens, summarize_predictions
from zamler.settings import Settings, TrainSettings, load_settings
from zamler.stages.sample import stratify_sample

pytestmark = pytest.mark.classic


@pytest.fixture(scope="module")
def gold(command, tmp_path_factory):
    path = tmp_path_factory.mktemp("gold") / "story.tsv"
    path.write_text(command("tag", SAMPLES / "mayses/der-zamler.txt").stdout)
    return str(path)


def measure_accuracy(model, gold_path):
    return summarize_predictions(predict_tokens(model, read_gold(gold_path)))["accuracy"]


def test_pretrain_finetune_and_distill_on_two_workers_give_usable_taggers(
    spark, lake, select_rows, gold, small_recipe, tmp_path
):
    shutil.copytree(lake / "tokenized", tmp_path / "tokenized")
    settings = load_settings(small_recipe)
    settings = replace(
        settings,
        train=TrainSettings(workers=2),
        pretrain=replace(settings.pretrain, epochs=1, batch_tokens=4000),
        finetune=replace(settings.finetune, networks=1),
    )
    steps = {"pretrain": {}, "finetune": {"gold": gold}, "distill": {"gold": gold}, "tag": {"model": "accurate"}}
    run_steps(steps, tmp_path, settings, spark)

    assert measure_accuracy(Model.load(tmp_path / "files/models/tagger"), gold) > 67  # 71.5 measured
    query = "SELECT words, tags FROM tagged WHERE doc_id = 'mayses/a-briv' ORDER BY sentence_id"
    words, tags = zip(*select_rows(query, tmp_path), strict=True)
    direct = zamler.tag([sentence.split() for sentence in words], tmp_path / "files/models/accurate")
    pairs = list(zip(" ".join(tags).split(), (token.tag for sentence in direct for token in sentence), strict=True))
    assert sum(stored_tag == direct_tag for stored_tag, direct_tag in pairs) > 0.97 * len(
        pairs
    )  # rounding differs with the batch
    assert select_rows("SELECT count(*) FROM tokens", tmp_path) == select_rows("SELECT count(*) FROM tokens")
    assert list((tmp_path / "files/scratch").iterdir()) == []


def test_bilstm_crf_trains_on_the_vectors_of_the_lake(spark, lake, gold, tmp_path):
    settings = Settings(train=TrainSettings(launcher="local"))
    settings = replace(settings, paper=replace(settings.paper, epochs=12, batch_tokens=30, dropout=0))
    shutil.copytree(lake / "vectors", tmp_path / "vectors")
    run_steps({"train": {"gold": gold, "paper": True, "vectors": "glove"}}, tmp_path, settings, spark)
    model = Model.load(tmp_path / "files/models/tagger")
    assert "בוך" in model.description["vector_words"]
    assert measure_accuracy(model, gold) > 95


def test_missing_encoder_error_names_the_pretrain_job(spark, gold, tmp_path):
    with pytest.raises(zamler.ZamlerError, match="run the pretrain job first"):
        run_steps({"finetune": {"gold": gold}}, tmp_path, Settings(), spark)


def test_treebank_job_reports_unattested_words(spark, lake, tmp_path):
    (tmp_path / "text.psd").write_text("( (NP (D a) (ADJ flibern) (N bukh) (PUNC .)))")
    run_steps({"treebank": {"trees": str(tmp_path), "out": str(tmp_path / "gold")}}, lake, Settings(), spark)
    with (tmp_path / "gold/reports/unattested.csv").open(encoding="utf-8-sig") as report:
        assert list(csv.reader(report))[1:] == [["text", "flibern", "פֿליבערן", "ADJ", "1"]]


def test_sampled_sentences_have_low_confidence_and_can_be_read_as_gold(spark, lake, select_rows, tmp_path):
    def sample_sentences(name, **options):
        run_steps({"sample": {"out": str(tmp_path / name), "sentences": 3, **options}}, lake, Settings(), spark)
        return [" ".join(sentence.words) for sentence in read_gold(str(tmp_path / name))]

    first, second = sample_sentences("1.conllu"), sample_sentences("2.conllu", gold=str(tmp_path / "1.conllu"))
    assert_valid_conllu((tmp_path / "1.conllu").read_text())
    assert len({*first, *second}) == 6
    sentence_query = (
        "SELECT doc_id, string_agg(word, ' ' ORDER BY position), min(confidence) FROM tokens GROUP BY 1, sentence_id"
    )
    sampled_rows = [row for row in select_rows(sentence_query) if row[1] in first]
    assert len({book for book, _, _ in sampled_rows}) == 3
    assert max(lowest for _, _, lowest in sampled_rows) < 0.9
    with pytest.raises(zamler.ZamlerError, match="may hold corrections"):
        sample_sentences("1.conllu")


def test_sample_alternates_between_decades_and_books():
    scores = [("a", 9), ("a", 8), ("b", 7), ("old", 2), ("old", 1)]
    candidates = [{"doc_id": book, "uncertainty": score, "sentence_id": score} for book, score in scores]
    sample = stratify_sample(candidates, {"a": 1931, "b": 1938, "old": 1890}, 4)
    assert [row["uncertainty"] for row in sample] == [9, 2, 7, 1]
