import subprocess
import sys
import unicodedata
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import zamler
from recipes.diacritizer import split_yiddish_books
from tests.nlp.diacritizer.toy_language import make_toy_text
from tests.support.oracles import parametrize_cases
from tests.support.torch_diacritizer import TorchDiacritizer
from zamler.ml.model_files import DIACRITICS_MODEL, Model
from zamler.nlp.diacritizer import runtime
from zamler.nlp.diacritizer.alphabet import Alphabet
from zamler.nlp.diacritizer.evaluation import evaluate_diacritizer, evaluate_most_frequent_form
from zamler.nlp.diacritizer.low_confidence import find_low_confidence_words
from zamler.nlp.diacritizer.runtime import Diacritizer, load_diacritizer
from zamler.text.diacritic_scheme import load_scheme

HEBREW = st.text("אבויפשכלתײװשׁ\ufb2a\ufb1f\u05b7\u05b8\u05bc\u05b4\u05bd\u05bf\u0591\u200f ־\n.1")
LATIN = st.text("aeoksnOEİßọẹ́é\u0300\u0301\u0329\u0308\u200d -\n\r\t")


def to_nfd(text):
    return unicodedata.normalize("NFD", text)


def to_nfc(text):
    return unicodedata.normalize("NFC", text)


def split_clusters(text):
    """Return (base character, set of following marks) for each cluster of `text`."""
    clusters = [("", set())]
    for character in to_nfd(text):
        if unicodedata.category(character).startswith("M"):
            clusters[-1][1].add(character)
        else:
            clusters.append((character, set()))
    return clusters


@given(HEBREW | LATIN | st.text())
def test_letters_and_input_marks_are_preserved(yoruba, hebrew, text):
    for diacritizer in (
        Diacritizer(yoruba),
        Diacritizer(hebrew, "held"),
        load_diacritizer(Model.load(DIACRITICS_MODEL)),
    ):
        before, after = split_clusters(text), split_clusters(diacritizer.diacritize(text))
        assert [letter for letter, _ in after] == [letter for letter, _ in before]
        for (_, input_marks), (_, marks) in zip(before, after, strict=True):
            assert input_marks <= marks <= input_marks | set(diacritizer.alphabet.scheme.all_marks)


@given(st.lists(HEBREW, max_size=4))
def test_lines_are_independent(lines):
    assert zamler.diacritize("\n".join(lines)) == "\n".join(map(zamler.diacritize, lines))


@parametrize_cases(
    ("text", "expected"),
    {
        "plain": ("פארוואס האט ער ניט קיין פאפיר?", "פֿאַרוואָס האָט ער ניט קיין פּאַפּיר?"),
        "ligatures": ("װאס איז דײן נאמען", "װאָס איז דײַן נאָמען"),
        "an input point is kept": ("ער האַט", "ער האַט"),
        "an invisible character": ("דא\u200fס", "דאָ\u200fס"),
        "other scripts": ("cafe 12", "cafe 12"),
        "empty text": ("", ""),
    },
)
def test_bundled_model_restores_yiddish_points(text, expected):
    assert zamler.diacritize(text) == to_nfc(expected)


def test_context_selects_marks_and_case_is_preserved(yoruba):
    restored = Diacritizer(yoruba).diacritize("OMO mo ko esin.\nOlorun wa ko ile.")
    assert restored == to_nfc("ỌMỌ mo kọ́ ẹṣin.\nỌlọ́run wa kò ilé.")


def test_vowel_letter_to_drop_is_marked(hebrew):
    assert Diacritizer(hebrew).diacritize("בבית שולחן וספר") == to_nfc("בַּבַּיִת שֻׁוֽלְחָן וְסֵפֶר")


def test_held_decoding_uses_listed_words_and_their_stems(hebrew):
    diacritizer = Diacritizer(hebrew, "held", ["בַּגָּמָל קוֹף"])
    assert diacritizer.diacritize("קוף") == to_nfc("קוֹף")
    assert diacritizer.diacritize("ושקוף").endswith(to_nfc("וֹף"))
    assert diacritizer.diacritize("לגמל").replace("\u05bc", "").endswith("גָמָל")
    assert "\u05b4" in diacritizer.diacritize("קִוף")  # an input mark overrides the word list
    assert Diacritizer(hebrew, "free", ["קוֹף"]).diacritize("קוף") != to_nfc("קוֹף")


def test_long_line_is_restored_and_numbered_across_chunks(yoruba, monkeypatch):
    marked = make_toy_text(300, seed=1).replace("\n", " ") + "a" * 1000
    diacritizer = Diacritizer(yoruba)
    unmarked = diacritizer.alphabet.strip_marks(marked)
    assert diacritizer.diacritize(unmarked).split()[:-1] == to_nfc(marked).split()[:-1]
    default_batches = list(find_low_confidence_words(diacritizer, ["\n" + unmarked], 1))
    monkeypatch.setattr(runtime, "_CHUNK_CHARACTERS", 500)
    small_batches = list(find_low_confidence_words(diacritizer, ["\n" + unmarked], 1))
    positions = [
        [(row["line"], row["number"]) for batch in batches for row in batch.to_pylist()]
        for batches in (default_batches, small_batches)
    ]
    assert len(default_batches) < len(small_batches)
    assert len(positions[0]) > 1200
    assert positions[0] == positions[1] == [(2, number + 1) for number in range(len(positions[0]))]


def test_runtime_matches_torch(yoruba):
    text = "omo eso ni babalawo\nko kose ko, agbero\n\nsi"
    diacritizer, reference = Diacritizer(yoruba, "free"), TorchDiacritizer(yoruba)
    encoded_text = diacritizer.alphabet.encode(text)
    _, marks, confidences = diacritizer.restore_marks(encoded_text)
    for line_count in (1, 3):
        expected, probabilities = reference.restore_marks(encoded_text, batch_line_count=line_count)
        assert marks.tolist() == expected.tolist()
        np.testing.assert_allclose(confidences, probabilities, atol=5e-3)


def test_beam_search_matches_exhaustive_search(yoruba):
    diacritizer, reference = Diacritizer(yoruba, "free"), TorchDiacritizer(yoruba)
    alphabet = diacritizer.alphabet
    encoded_text = alphabet.encode("esko")
    letter_ids = torch.tensor(encoded_text.letter_ids[encoded_text.is_ambiguous]).long()
    forms = torch.tensor(
        list(product(*(np.flatnonzero(alphabet.is_allowed[letter_id]).tolist() for letter_id in letter_ids)))
    )
    before = torch.nn.functional.pad(forms, (2, 0), value=len(alphabet.labels))
    with torch.no_grad():
        scores = reference.network.compute_logits(
            reference.compute_base_scores(encoded_text, 0, 1), letter_ids, before[:, 1:-1], before[:, :-2]
        )
    probabilities = scores.softmax(dim=2).gather(2, forms[..., None]).prod(dim=1).ravel()
    _, marks, [confidence] = diacritizer.restore_marks(encoded_text)
    assert marks[encoded_text.is_ambiguous].tolist() == alphabet.labels[forms[probabilities.argmax()]].tolist()
    assert confidence == pytest.approx(probabilities.max().item(), abs=5e-3)


def test_word_is_correct_only_if_every_mark_is(yoruba):
    gold = ["ọmọ mo kọ́ ilé, 12 בוך ẹ̀ṣin."]
    scores = evaluate_diacritizer(Diacritizer(yoruba), gold)
    assert (scores["words"], scores["accuracy"]) == (5, 80)
    assert evaluate_most_frequent_form(["ọmọ ọmọ omo kò"], gold, Alphabet(load_scheme("yoruba"))) == 40


def test_accuracy_ignores_the_order_of_marks(hebrew):
    assert (
        evaluate_diacritizer(Diacritizer(hebrew), ["ב\u05bc\u05b7ב\u05bc\u05b7יִת ש\u05c1\u05bbוֽלְחָן וְסֵפֶר"])["accuracy"]
        == 100
    )


def test_bundled_model_is_accurate_and_calibrated(data):
    scores = evaluate_diacritizer(Diacritizer(Model.load(DIACRITICS_MODEL)), split_yiddish_books(data.parent).dev)
    assert scores["accuracy"] >= 98
    assert abs(scores["mean confidence"] - scores["accuracy"]) < 1


def test_applying_does_not_import_torch():
    code = "import sys, zamler; zamler.diacritize('האט'); zamler.translit('האט'); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
