import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import parametrize_cases
from tests.support.paths import SAMPLES
from tests.support.romanization_scoring import measure_accuracies, read_nouns
from zamler import ZamlerError, fold, translit
from zamler.nlp.transliterator.transliteration import load_transliterator, romanize_lines
from zamler.text.folding import fold_keeping_points
from zamler.text.languages.yiddish import letters

YIDDISH = st.text("אַָבֿוּיִײַװ ־'\"טסכךפנןe1\n\f")


@parametrize_cases(
    ("script", "roman"),
    {
        "plain": ("אַ גוט בוך.", "a gut bukh."),
        "no points": ("פארוואס האט ער ניט קיין פאפיר?", "farvos hot er nit keyn papir?"),
        "a few points": ("אַריין אין זיין פּעקל", "arayn in zayn pekl"),
        "a pointed line keeps its ey": ("איך מײן דײַן פֿרױ", "ikh meyn dayn froy"),
        "and so does a pointed text": ("דײַן פֿרױ\nמײן\nגאס", "dayn froy\nmeyn\ngas"),
        "a part of a listed compound": ("עליכם בת", "aleykhem bas"),
        "presentation forms": ("\ufb4e\ufb2eר\ufb1fן", "farayn"),
        "vowel points": ("דֶער שָׁלוֹם", "der sholem"),
        "old spelling": ("איהר יאָהר", "ir yor"),
        "no final letters": ("מיטנ בוכ", "mitn bukh"),
        "Hebrew origin": ("שבת, משפחה", "shabes, mishpokhe"),
        "with fewer vowel letters": ("מינהג מנהג", "mineg mineg"),
        "inflected": ("גנבֿענען פֿאַרחלומטע", "ganvenen farkholemte"),
        "either hyphen": ("בית-מדרש בית־מדרש שבת־ליכט", "besmedresh besmedresh shabes-likht"),
        "everyday words that the list has too": ("אין צו זײַן", "in tsu zayn"),
        "clitics": ("כ'האָב ס׳איז כ'חלום 'שבת'", "kh'hob s'iz kh'kholem 'shabes'"),
        "Latin is kept": ("דער major, 12", "der major, 12"),
    },
)
def test_script_is_romanized(script, roman):
    assert translit(script) == roman


@parametrize_cases(
    ("roman", "script"),
    {
        "plain": ("a gut bukh, shabes", "אַ גוט בוך, שבת"),
        "capitals and accents": ("Mishpókhe", "משפּחה"),
        "vowels that meet": ("yidish, vu, ruik", "ייִדיש, וווּ, רויִק"),
        "sounds that stay apart": ("geburtstog geyogt fareynikt", "געבורטסטאָג געיאָגט פֿאַראייניקט"),
        "homophones": ("oder es eyn", "אָדער עס איין"),
        "clitics": ("kh'hob ikh'l", "כ'האָב איכ'ל"),
        "not a romanisation": ("Chicago 12", "Chicago 12"),
    },
)
def test_romanization_is_converted_to_script(roman, script):
    assert translit(roman, "roman", "yiddish") == script


@given(st.lists(YIDDISH | st.text(), max_size=4))
def test_lines_are_converted_independently(lines):
    """The vocabulary and the SQL functions convert many values as the lines of one text."""
    lines = [re.sub("[\n\r]", "", line) for line in lines]
    for convert in (romanize_lines, load_transliterator().from_roman):
        assert convert("\n".join(lines)) == "\n".join(map(convert, lines))


@given(YIDDISH)
def test_romanization_has_no_hebrew_letter(text):
    assert not re.search("[א-ײ]", translit(text))


def test_rules_round_trip_the_yivo_word_list(data):
    listed = fold_keeping_points((data / "lexicons/yivo-wordlist/voc.txt").read_text()).split()
    words = [word for word in listed if not re.search("[חת]|בֿ|כּ|שׂ|ה$|פ$|['\"]", word)]
    round_tripped = fold_keeping_points(letters.to_script(letters.to_roman("\n".join(words)))).split("\n")
    assert (
        sum(word == round_tripped_word for word, round_tripped_word in zip(words, round_tripped, strict=True))
        > 0.98 * len(words)
        > 80_000
    )


@pytest.mark.parametrize("word", ["געבורטסטאָג", "פֿאַראײניקט", "שבת", "שאַבעס", "בוך"])
def test_spellings_of_a_romanized_word_include_the_original(word):
    assert fold(word) in load_transliterator().list_folded_spellings(translit(word))


def test_accuracy_on_the_tuning_nouns(data):
    scores = measure_accuracies(read_nouns(data)[0], load_transliterator().romanize, load_transliterator().from_roman)
    assert scores["with points"] >= 97
    assert scores["without"] >= 90
    assert scores["to script"] >= 95


def test_model_from_learn_spelling_follows_its_word_list(command, tmp_path):
    """The diacritiser's tests cover a custom model for the other direction."""
    (tmp_path / "words.csv").write_text("word,gloss\nבלאָטסע,a\nפּלאָצע,b\n")
    result = command("learn-spelling", SAMPLES / "mayses", "--words", "words.csv", "--out", "model", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    arguments = "translit", "--model", "model", "--from", "roman", "--to", "yiddish"
    assert command(*arguments, stdin="blotse plotse", cwd=tmp_path).stdout == "בלאָטסע פּלאָצע"


def test_tagger_model_is_rejected():
    with pytest.raises(ZamlerError, match="is a small-tagger, not a transliterator"):
        load_transliterator("yiddish")
