import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import parametrize_cases
from zamler import ZamlerError, fold, translit
from zamler.text.cleaning import clean_text

SAME_WORD = {
    "zayn": (["ז\ufb1fן", "זײַן", "זייַן", "זיין"], "זיינ"),
    "ven": (["װען", "וו\ufb20ן", "ווענ"], "ווענ"),
    "hyphens": (["בית־מדרש", "בית-מדרש", "בית⸗מדרש"], "בית-מדרש"),
    "apostrophes": (["ס'איז", "ס׳איז", "ס’איז"], "ס'איז"),
    "gershayim": (["תּנ״ך", 'תנ"ך', "תנ׳׳ך"], 'תנ"כ'),
    "Hebrew vowels": (["שָׁלוֹם", "שלום"], "שלומ"),
}
HEBREW_BLOCK = st.text("".join(map(chr, range(0x5B0, 0x5F5))) + "בפ\u05bc\u05b7" * 10 + "<>+aB@ ")


@parametrize_cases(("spellings", "key"), SAME_WORD)
def test_spellings_of_one_word_fold_to_one_key(spellings, key):
    assert set(map(fold, spellings)) == {key}


@given(st.text() | HEBREW_BLOCK)
def test_ascii_round_trips_any_text(text):
    notation = translit(text, "yiddish", "ascii")
    assert notation.isascii()
    assert translit(notation, "ascii", "yiddish") == text


def test_ascii_matches_the_treebanks_notation(data):
    lines = (line for path in (data / "ppchy/converted").glob("19*.txt") for line in path.read_text().splitlines())
    pairs = {tuple(fields[3:5]) for line in lines if len(fields := line.split("\t")) == 6}
    assert len(pairs) > 5000
    assert [(script, translit(script, "yiddish", "ascii")) for script, _ in pairs] == list(pairs)


def test_unquoted_latin_letter_in_ascii_is_rejected():
    with pytest.raises(ZamlerError, match=r"'j'.*<Paris>"):
        translit("jbvX", "ascii", "yiddish")


@given(
    st.text("e\u0301\u0323אב\u05b7\u05bc\u05bf\u05be\u05c3\u200d\ufb2e\ufb01\ufb1e\u212b\x01 \t\n\r„") | HEBREW_BLOCK
)
def test_clean_text_matches_a_character_by_character_oracle(text):
    visible = (
        character for character in text if character.isspace() or unicodedata.category(character) not in ("Cf", "Cc")
    )
    expanded = (
        unicodedata.normalize("NFKC", character) if "\ufb00" <= character <= "\ufb4f" else character
        for character in visible
    )
    assert clean_text(text) == unicodedata.normalize("NFC", "".join(expanded))
