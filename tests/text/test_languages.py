"""A language that is declared in one file, `extra_languages/toy.py`, takes effect in every part of the product."""

from pathlib import Path
from random import Random
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest

import zamler
from zamler.cli import build_parser
from zamler.formats.annotated.gold import GoldSentence
from zamler.formats.annotated.pairs import SpellingPairs
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.training import train_normalizer
from zamler.nlp.tagger.training import train_tagger
from zamler.nlp.transliterator.transliteration import romanize_lines
from zamler.settings import TrainSettings
from zamler.text import languages
from zamler.text.languages.yiddish import respelling

TOY_TAGS = {"αα": "ONOMA", "ββ": "RHEMA", "γγ": "ARTHRON", "δδ": "PROTHESIS"}


@pytest.fixture(scope="module", autouse=True)
def install_toy_language():
    """Have the same effect as copying `toy.py` into the package `zamler.text.languages`."""
    with mock.patch.object(
        languages, "__path__", [*languages.__path__, str(Path(__file__).parent / "extra_languages")]
    ):
        languages.load_languages.cache_clear()
        yield
    languages.load_languages.cache_clear()


@pytest.fixture(scope="module")
def toy_tagger(install_toy_language, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tagger")
    train_tagger(generate_gold(TOY_TAGS, 200), [], TrainSettings(epochs=5)).save(directory)
    return directory


def generate_gold(tags_by_word, sentence_count):
    """Return sentences of words in random order, so that only its spelling predicts a word's tag."""
    sentences = (Random(seed).choices(list(tags_by_word), k=5) for seed in range(sentence_count))
    return [
        GoldSentence("gold", number, words, [tags_by_word[word] for word in words])
        for number, words in enumerate(sentences)
    ]


def test_setting_selects_the_tokenizer_rules(tmp_path):
    (conf := tmp_path / "conf.toml").write_text('[tokenize]\nlanguage = "toy"')
    text = "δδ. αα-\nββ"
    assert zamler.tokenize(text, conf=conf) == [["δδ.", "αα-ββ"]]
    assert zamler.tokenize(text) == [["δδ", "."], ["ααββ"]]


def test_unknown_language_is_rejected_with_the_known_names(tmp_path):
    (conf := tmp_path / "conf.toml").write_text('[tokenize]\nlanguage = "klingon"')
    with pytest.raises(zamler.ZamlerError, match=r"tokenize\.language is 'klingon'.*yiddish, toy"):
        zamler.tokenize("a", conf=conf)


def test_tagger_learns_the_spellings_of_the_augmentation(toy_tagger):
    [sentence] = zamler.tag([["φφ", "χχ", "ψψ", "ωω"]], toy_tagger)
    assert [tag for _, tag, _ in sentence] == list(TOY_TAGS.values())


@pytest.mark.parametrize(("words", "is_respelled"), [(["ọmọ", "lọ"], False), (["ער", "קומט"], True)])
def test_only_a_yiddish_tagger_trains_on_yiddish_respelling(words, is_respelled):
    gold = generate_gold(dict(zip(words, ["NOUN", "VERB"], strict=True)), 10)
    with mock.patch.object(respelling, "respell_randomly", wraps=respelling.respell_randomly) as respell:
        train_tagger(gold, [], TrainSettings(epochs=1))
    assert respell.called == is_respelled


def test_conllu_output_has_the_upos_of_the_tagset(toy_tagger, tmp_path, capfd):
    (input_path := tmp_path / "input.txt").write_text("αα ββ", "utf-8")
    arguments = build_parser().parse_args(["tag", str(input_path), "--model", str(toy_tagger), "--format", "conllu"])
    arguments.command(arguments)
    rows = [line.split("\t") for line in capfd.readouterr().out.splitlines() if "\t" in line]
    assert [row[3:5] for row in rows] == [["NOUN", "ONOMA"], ["VERB", "RHEMA"]]


def test_queries_use_the_tagset(tmp_path):
    (tmp_path / "1920-toy.psd").write_text("( (IP (ONOMA aa) (RHEMA bb) (ONOMA gg)) (ID toy,1))")
    assert zamler.search_treebank('[upos="NOUN"]', tmp_path).count() == 2
    assert zamler.search_treebank('[tag="ARTHRON"]', tmp_path).count() == 0
    with pytest.raises(zamler.ZamlerError, match="no tag 'VBF'"):
        zamler.search_treebank('[tag="VBF"]', tmp_path).count()


def test_normalizer_ignores_letter_variants_and_restores_them(tmp_path):
    pairs = SpellingPairs(pa.array(["αβα"]), pa.array(["αβγ"]), np.ones(1, np.int64))
    train_normalizer(pairs, None, NormalizerConfig("memory")).save(tmp_path)
    assert zamler.normalize("αβα Αϐα", tmp_path) == "αβγ Αϐγ"


def test_romanization_converts_each_script_by_its_language():
    assert zamler.translit("αβγ בוך") == romanize_lines("αβγ בוך") == "abg bukh"
