import csv
import io
import unicodedata

import pytest
from msgspec.structs import replace

from tests.nlp.diacritizer.toy_language import NOUNS, SETTINGS, make_toy_text
from tests.support.oracles import parametrize_cases
from zamler import ZamlerError
from zamler.cli import main
from zamler.nlp.diacritizer.evaluation import evaluate_diacritizer
from zamler.nlp.diacritizer.runtime import Diacritizer
from zamler.nlp.diacritizer.training import train_diacritizer
from zamler.text.diacritic_scheme import detect_scheme, load_scheme

CONF = "[diacritize]\nwidth = 32\nrow_width = 8\nepochs = 6\n"


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conf.toml").write_text(CONF)
    return tmp_path


@parametrize_cases(
    ("modern", "defective"),
    {
        "short u": ("מְסוּגֶּלֶת", "מְסֻוֽגֶּלֶת"),
        "short i": ("מִילִּים", "מִיֽלִּים"),
        "a segolate": ("הַטּוֹפֶס", "הַטֹּוֽפֶס"),
        "a doubled consonant": ("חַיָּילִים", "חַיָּיֽלִים"),
        "kol": ("בְּכָל", "בְּכׇל"),
        "long vowels stay": ("הָיִיתִי כּוֹתֶבֶת שִׁירוֹת", "הָיִיתִי כּוֹתֶבֶת שִׁירוֹת"),
        "text in that convention is left alone": ("מִילִּים שֻׁוֽלְחָן", "מִילִּים שֻׁוֽלְחָן"),
    },
)
def test_modern_pointing_is_converted(modern, defective):
    assert load_scheme("hebrew-defective").convert_text(modern) == unicodedata.normalize("NFD", defective)


@pytest.mark.parametrize(
    ("text", "language"),
    [("שֻׁוֽלְחָן", "hebrew-defective"), ("שׁוּלְחָן", "hebrew"), ("פֿאַר", "yiddish"), ("ẹṣin", "yoruba")],
)
def test_scheme_is_detected_from_the_marks(text, language):
    assert detect_scheme([text]) == load_scheme(language)


def test_fine_tuning_learns_new_words_and_retains_old_ones(yoruba):
    new_nouns = ["ọkọ̀", "ẹ̀rọ", "ṣíbí"]
    tuned = train_diacritizer([make_toy_text(200, 1, new_nouns)], load_scheme("yoruba"), SETTINGS, yoruba)
    for nouns in (NOUNS, new_nouns):
        assert evaluate_diacritizer(Diacritizer(tuned), [make_toy_text(50, 2, nouns)])["accuracy"] == 100
    settings = replace(SETTINGS, keep=0.99)
    interpolated = train_diacritizer([make_toy_text(200, 1, new_nouns)], load_scheme("yoruba"), settings, yoruba)
    assert evaluate_diacritizer(Diacritizer(interpolated, "free"), [make_toy_text(50, 2)])["accuracy"] == 100


def test_commands_accept_a_scheme_from_a_toml_file(working_directory, capsys):
    (working_directory / "czech.toml").write_text(
        'letters = "acekrsz"\nmarks = [{ on = "cerzs", choices = "\\u030c" }]'
    )
    (working_directory / "text.txt").write_text("řeka čas\nkaše sršeŇ\n" * 60)
    (working_directory / "bare.txt").write_bytes(b"\xef\xbb\xbfreka cas\r\n")
    main(["diacritize", "train", "text.txt", "--language", "czech.toml", "--out", "m", "--conf", "conf.toml"])
    main(["diacritize", "apply", "bare.txt", "--model", "m"])
    assert capsys.readouterr().out == "řeka čas\n"
    main(["diacritize", "apply", "bare.txt", "--model", "m", "--doubtful", "1", "--format", "csv"])
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out.lstrip("\ufeff"))))
    assert [row[:3] for row in rows] == [["line", "number", "word"], ["1", "1", "řeka"], ["1", "2", "čas"]]
    main(["diacritize", "evaluate", "text.txt", "--model", "m", "--baseline", "text.txt", "--format", "json"])
    assert '"accuracy": 100' in capsys.readouterr().out


def test_romanization_uses_the_points_of_a_trained_diacritizer(working_directory, capsys):
    (working_directory / "words.txt").write_text("בלאָפּ\nבלאַף\nפּלאָנק\nפֿון\n" * 60)
    (working_directory / "bare.txt").write_text("פלאנק")
    main(["diacritize", "train", "words.txt", "--out", "m", "--no-list", "--conf", "conf.toml"])
    main(["translit", "bare.txt", "--points", "m"])
    assert capsys.readouterr().out == "plonk"


def test_experiment_plots_curves_and_reuses_its_models(working_directory, capsys):
    for name, seed in (("target", 0), ("old", 1), ("test", 2)):
        (working_directory / f"{name}.txt").write_text(make_toy_text(60, seed))
    command_line = (
        "diacritize experiment target.txt --source old old.txt --test new test.txt --sizes 100 --out out --format csv"
    )
    main([*command_line.split(), "--conf", "conf.toml"])
    first_run = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(first_run.out.lstrip("\ufeff"))))
    assert [(row["from"], row["words"]) for row in rows] == [("scratch", "100"), ("old", "0"), ("old", "100")]
    assert (working_directory / "out/curves.png").read_bytes().startswith(b"\x89PNG")
    main([*command_line.split(), "--conf", "conf.toml"])
    assert "training" in first_run.err
    second_run = capsys.readouterr()
    assert "training" not in second_run.err
    assert second_run.out == first_run.out


@parametrize_cases(
    ("content", "options", "message"),
    {
        "no marks": ("omo ile", [], "give --language"),
        "no marks of this language": ("omo ile", ["--language", "yoruba"], "no marks to learn from"),
        "empty": ("", ["--language", "yoruba"], "no marks to learn from"),
        "an unknown language": ("ọmọ", ["--language", "igbo"], "neither a file nor one of"),
        "a tagger to start from": ("ọmọ", ["--from", "yiddish"], "not a diacritiser"),
        "another language to start from": ("ọmọ", ["--from", "yiddish-points", "--language", "yoruba"], "other marks"),
    },
)
def test_train_command_rejects_invalid_input(working_directory, content, options, message):
    (working_directory / "text.txt").write_text(content)
    with pytest.raises(SystemExit, match=message):
        main(["diacritize", "train", "text.txt", "--out", "m", *options])


def test_invalid_scheme_error_names_the_file(working_directory):
    (working_directory / "mine.toml").write_text('letters = "ab"\nmarks = [{ choices = "x" }]')
    with pytest.raises(ZamlerError, match=r"mine\.toml: 'x' is not a combining mark"):
        load_scheme("mine.toml")
