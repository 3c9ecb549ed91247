import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.nlp.normalizer.toy_language import WORDS, make_running_text, to_old_spelling
from tests.support.motl_scoring import score_motl
from zamler.cli import main
from zamler.errors import ZamlerError
from zamler.ml.model_files import NORMALIZER_MODEL, Model
from zamler.nlp.normalizer import runtime
from zamler.nlp.normalizer.loading import load_normalizer
from zamler.nlp.normalizer.running_text import normalize_text
from zamler.nlp.normalizer.storage import deserialize_components, serialize_components
from zamler.nlp.normalizer.training import train_normalizer
from zamler.util.arrays import to_arrow_strings

TOY_CASES = {
    "context decides": ("ye king, ye are", "the king, you are"),
    "case is kept": ("Thyx THYX thyx Thyx-Cal", "Tiks TIKS tiks Tiks-Kal"),
    "layout is kept": ("  «thyx»—thyx…\n\n\t(12) thyx\u00a0!\n", "  «tiks»—tiks…\n\n\t(12) tiks\u00a0!\n"),
    "a word hyphenated at a line break is unchanged": ("thy-\ncen", "thy-\ncen"),
    "another script is unchanged": ("Москва 東京", "Москва 東京"),
    "an overlong word is unchanged": ("thyx" * 17, "thyx" * 17),
    "empty text": ("", ""),
}
YIDDISH_CASES = {
    "daytshmerish": ("זיא האָט געזעהן דיא ליכטיגע װעלט.", "זי האָט געזען די ליכטיקע װעלט."),
    "Soviet": ("מיַינ כאווער קומט שאבעס", "מײַן חבֿר קומט שבת"),
    "Hasidic": ("ער זאגט אונז א וויכטיגע זאך", "ער זאָגט אונדז אַ וויכטיקע זאַך"),
    "the maqaf is kept": ("יום־טוב", "יום־טובֿ"),
    "YIVO is unchanged": ("זײ זענען ניט געװען אין New York, און נישט אין וואַרשע.",) * 2,
}


@pytest.fixture(scope="module")
def model():
    return train_normalizer(make_running_text())


@pytest.mark.parametrize(("text", "expected"), TOY_CASES.values(), ids=list(TOY_CASES))
def test_normalize_text_changes_only_words(model, text, expected):
    assert normalize_text(text, load_normalizer(model)) == expected


@pytest.mark.parametrize(("text", "expected"), YIDDISH_CASES.values(), ids=list(YIDDISH_CASES))
def test_bundled_model_converts_to_yivo_spelling(text, expected):
    assert normalize_text(text, load_normalizer(Model.load(NORMALIZER_MODEL))) == expected


def test_bundled_model_meets_its_accuracy_and_size_limits(data, monkeypatch):
    monkeypatch.setattr("tests.support.motl_scoring.RULES", ())
    accuracies = {row["text"]: row["right"] for row in score_motl(data.parent, "dev")}
    assert accuracies["1917"] >= 92
    assert accuracies["YIVO"] >= 99
    assert len(Model.load(NORMALIZER_MODEL).content) < 5e6


TOKEN = st.sampled_from(["ye", "Ye", "king", "are", *map(to_old_spelling, WORDS[::20])]) | st.text(min_size=1)


@settings(max_examples=40)
@given(st.lists(st.lists(TOKEN, max_size=4), max_size=5))
def test_sentence_is_independent_of_other_sentences_and_the_cache(model, sentences):
    def normalize_sentences(normalizer, batch):
        offsets = np.cumsum([0, *map(len, batch)])
        return normalizer.normalize_words(
            to_arrow_strings([word for sentence in batch for word in sentence]), offsets
        ).to_pylist()

    cached_normalizer = load_normalizer(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "_MAX_CACHED_WORDS", 8)
        forms = normalize_sentences(cached_normalizer, sentences)
    assert forms == [
        form
        for sentence in sentences
        for form in normalize_sentences(runtime.Normalizer(cached_normalizer.components), [sentence])
    ]
    assert all(forms)
    assert not forms or len(cached_normalizer._cache) <= 8


def test_training_is_deterministic(model):
    assert train_normalizer(make_running_text()).digest == model.digest


def test_bundled_model_is_serialized_again_unchanged():
    """This fails if the stored name of a component, or the number of its fields, changes."""
    model = Model.load(NORMALIZER_MODEL)
    copy = serialize_components(deserialize_components(model))
    assert copy.description["parts"] == model.description["parts"]


def test_config_is_stored_under_the_released_keys(model):
    assert list(model.description["recipe"]) == list(Model.load(NORMALIZER_MODEL).description["recipe"])


def test_unknown_component_is_rejected():
    model = Model.build("normaliser", {}, parts={"Popen": []}, needs=[])
    with pytest.raises(ZamlerError, match="unknown component, Popen"):
        load_normalizer(model)


def test_tagger_model_is_rejected():
    with pytest.raises(ZamlerError, match="not a normaliser"):
        load_normalizer(Model.load("yiddish"))


def test_commands_train_apply_and_evaluate_a_model(tmp_path, capsys, command):
    pairs, model_directory = tmp_path / "pairs.csv", str(tmp_path / "model")
    pairs.write_text("old;new\n" + "".join(f"{to_old_spelling(word)};{word}\n" for word in WORDS))
    main(["normalize", "train", str(pairs), "--out", model_directory])
    assert command("normalize", "apply", "--model", model_directory, stdin="Thyx, cal!\n").stdout == "Tiks, kal!\n"

    (tmp_path / "words").write_text("Thyx\n")
    main(["normalize", "apply", str(tmp_path / "words"), "--model", model_directory, "--candidates", "1"])
    assert capsys.readouterr().out.startswith("Thyx\tTiks\t")
    main(["normalize", "evaluate", str(pairs), "--model", model_directory, model_directory, "--format", "csv"])
    assert capsys.readouterr().out.splitlines()[-1] == "oracle,240,100.0,0,,100.0,100.0,100.0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--filter prefer", "needs a dictionary"),
        ("--hunspell eu", "add --filter"),
        ("--layers 3", "a setting of --method neural"),
        ("--best 101", "the maximum is 100"),
        ("--method neural --features note", "needs a column"),
    ],
)
def test_train_command_rejects_invalid_options(tmp_path, options, message):
    (tmp_path / "pairs").write_text("vnd\tund\n")
    with pytest.raises(SystemExit, match=message):
        main(["normalize", "train", str(tmp_path / "pairs"), "--out", str(tmp_path / "model"), *options.split()])
    assert not (tmp_path / "model").exists()
