import dataclasses
import shutil

import numpy as np
import pytest

from tests.nlp.normalizer.toy_language import TRAINING_WORDS, UNSEEN_WORDS, WORDS, make_pairs, to_old_spelling
from zamler.errors import ZamlerError
from zamler.formats.annotated.pairs import WordList
from zamler.nlp.normalizer.baselines.ensembles import FallbackEnsemble, VotingEnsemble
from zamler.nlp.normalizer.config import METHODS, NormalizerConfig
from zamler.nlp.normalizer.dictionary import Dictionary
from zamler.nlp.normalizer.evaluation import (
    Predictions,
    combine_as_oracle,
    compute_learning_curve,
    compute_metrics,
    predict_forms,
)
from zamler.nlp.normalizer.loading import load_normalizer
from zamler.nlp.normalizer.pair_lookup import count_distinct_pairs
from zamler.nlp.normalizer.training import train_normalizer
from zamler.util.arrays import to_arrow_strings

TRAINING_PAIRS, TEST_PAIRS = (
    make_pairs([(to_old_spelling(word), word) for word in words], False) for words in (TRAINING_WORDS, UNSEEN_WORDS)
)


def make_word_list(words):
    return WordList(to_arrow_strings(words), np.ones(len(words), np.int64))


def normalize_words(model, *words):
    return load_normalizer(model).normalize_words(to_arrow_strings(words), np.arange(len(words) + 1)).to_pylist()


@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("memory", "analyser", "neural")])
def test_method_normalizes_unseen_words(method):
    model = train_normalizer(TRAINING_PAIRS, make_word_list(WORDS), NormalizerConfig(method, filter="prefer"))
    assert compute_metrics(predict_forms(model, TEST_PAIRS), TEST_PAIRS)["on_unseen"] >= 90


def test_memory_prefers_frequent_then_earlier_forms_and_copies_unseen_words():
    rows = [("yt", "that"), ("yt", "it"), ("yt", "it"), ("ye", "the"), ("ye", "you")]
    model = train_normalizer(make_pairs(rows), None, NormalizerConfig("memory"))
    assert normalize_words(model, "yt", "ye", "ys") == ["it", "the", "ys"]


def test_analyzer_handles_an_unseen_combination_of_stem_and_suffix():
    words = [word for word in TRAINING_WORDS if word != TRAINING_WORDS[2]]
    model = train_normalizer(
        make_pairs([(to_old_spelling(word), word) for word in words]), None, NormalizerConfig("analyser")
    )
    assert normalize_words(model, to_old_spelling(TRAINING_WORDS[2]), "zzzyca") == [TRAINING_WORDS[2], "zzzyca"]


def test_encoder_decoder_trains_with_every_option_and_uses_the_note():
    rows = [(word, word + note) for word in ("ab", "ba", "abb", "bab") for note in "xy"]
    pairs = dataclasses.replace(make_pairs(rows, False), notes=to_arrow_strings([form[-1] for _, form in rows]))
    config = NormalizerConfig("neural", candidate_count=3, width=32, layers=1, epochs=120, features=("note",))
    for changes in ({}, {"encoder": "one-way", "attention": "mlp", "features": ("note", "sound", "bigrams")}):
        model = train_normalizer(pairs, None, dataclasses.replace(config, **changes))
        assert predict_forms(model, pairs).forms.to_pylist() == pairs.forms.to_pylist()


def test_filter_selects_the_first_standard_candidate():
    pairs = make_pairs([("yt", "yet"), ("yt", "yet"), ("yt", "it"), ("ys", "yis")])
    for strictness, expected in {"prefer": ["it", "yis"], "require": ["it", "ys"]}.items():
        model = train_normalizer(pairs, make_word_list(["it"]), NormalizerConfig("memory", filter=strictness))
        assert normalize_words(model, "yt", "ys") == expected


def test_filter_accepts_inflected_words_by_lemma():
    pairs = make_pairs([("kinges", "kingz"), ("kinges", "kingz"), ("kinges", "kings")])
    model = train_normalizer(
        pairs, make_word_list(["king"]), NormalizerConfig("memory", filter="require", lemmatizer="en")
    )
    assert normalize_words(model, "kinges") == ["kings"]


@pytest.mark.skipif(not shutil.which("hunspell"), reason="the program hunspell is not installed")
def test_hunspell_dictionary_accepts_affixed_words(tmp_path):
    (tmp_path / "toy.aff").write_text("SET UTF-8\nSFX S Y 1\nSFX S 0 s .\n")
    (tmp_path / "toy.dic").write_text("1\nking/S\n")
    words = to_arrow_strings(["kings", "kinges", "king"])
    assert Dictionary(None, str(tmp_path / "toy"), None).has_words(words).tolist() == [True, False, True]
    with pytest.raises(ZamlerError, match="cannot use the dictionary"):
        Dictionary(None, str(tmp_path / "absent"), None).has_words(words)


def test_ensembles_select_the_majority_or_the_first_result():
    tables = [{"a": "x", "b": "x"}, {"a": "y", "b": "y", "c": "y"}, {"a": "y", "b": "z"}]
    voters = tuple(count_distinct_pairs(make_pairs(list(table.items())))[0] for table in tables)
    words = to_arrow_strings("abcd")
    for method, expected in ((VotingEnsemble, ["y", "x", "y"]), (FallbackEnsemble, ["x", "x", "y"])):
        assert [
            scored_forms[0][0] for scored_forms in method(voters).propose_candidates(words).to_lists() if scored_forms
        ] == expected


def test_metrics_and_oracle_match_a_worked_example():
    rows = [("vp", "up"), ("kinges", "kings"), ("yt", "it"), ("and", "and"), ("of", "of")]
    pairs, is_unseen = make_pairs(rows), np.array([True, True, False, False, False])
    predictions = Predictions(to_arrow_strings(["up", "king", "yt", "end", "of"]), is_unseen)
    assert compute_metrics(predictions, pairs, "en") == {
        **{"words": 5, "accuracy": 40, "unseen": 2, "on_unseen": 50, "by_lemma": 60},
        **{"precision": 33.33, "recall": 33.33, "f1": 33.33},
    }
    other_predictions = Predictions(to_arrow_strings(["vp", "kings", "yet", "and", "off"]), is_unseen)
    assert combine_as_oracle([predictions, other_predictions], pairs).forms.to_pylist() == [
        "up",
        "kings",
        "yet",
        "and",
        "of",
    ]


def test_accuracy_increases_along_the_learning_curve():
    first, last = compute_learning_curve(TRAINING_PAIRS, None, NormalizerConfig(), TEST_PAIRS, [1, 10_000])
    assert (first["trained_on"], last["trained_on"]) == (1, len(TRAINING_WORDS))
    assert first["accuracy"] < 70 < 95 <= last["accuracy"]


def test_reranker_trained_on_a_list_keeps_its_pairs_and_standard_words():
    pairs = make_pairs([*((to_old_spelling(word), word) for word in TRAINING_WORDS), ("vm", "vuestra merced")], False)
    model = train_normalizer(pairs, make_word_list(["cathy"]))
    assert normalize_words(model, "vm", "cathy", "cathyl") == ["vuestra merced", "cathy", "katil"]
