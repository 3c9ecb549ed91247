import numpy as np
import pyarrow as pa
import regex
from hypothesis import given
from hypothesis import strategies as st

import zamler
from tests.support.oracles import extract_letters_and_points, parametrize_cases
from zamler.settings import TokenizeSettings
from zamler.text.languages import get_tokenizer

TOKENIZER = get_tokenizer(TokenizeSettings())
WORDS = ["זײערע", "שטאָט", "װאַסער", "פֿײגעלע", "ברױט", "חתונה", "גאָלד", "קינדער", "בוך", "שײן"]


def join_tokens(text):
    return " ".join(word for sentence in zamler.tokenize(text) for word in sentence)


@parametrize_cases(
    ("text", "expected"),
    {
        "one word": ("אין ז ײ ע ר ע הײַזער", "אין זײערע הײַזער"),
        "with punctuation": ("„ש ט אָ ט“, װ אַ ל ד.", '" שטאָט " , װאַלד .'),
        "no-break spaces": ("דער ש\u00a0נ\u00a0ײַ ד\u202fע\u00a0ר קומט", "דער שנײַדער קומט"),
        "digraphs": ("דער וו יי ט י ק", "דער ווייטיק"),
        "presentation forms and direction marks": ("ש ט \ufb2f\u200f ט", "שטאָט"),
        "wider gaps": ("ש י מ ע ל ע   ס אָ ר אָ ק ע ר", "שימעלע סאָראָקער"),
        "a final letter": ("ח ײ ם ק װ י ט ש", "חײם קװיטש"),
        "the book's words": ("טאָכטער, מוטער: צ ו ד ע ר ט אָ כ ט ע ר", "טאָכטער , מוטער : צו דער טאָכטער"),
        "the indefinite article": ("בוך, אַ ב ו ך", "בוך , אַ בוך"),
        "an initial alef": ("אַ ה ײ ם, אַ ד ר ע ס", "אַהײם , אַדרעס"),
        "a common word of two letters": ("נאָר ז י װײס", "נאָר זי װײס"),
        "a compound": ("ב ר ו ך ־ ה ע ר ש", "ברוך־הערש"),
        "gershayim": ("ת נ ״ ך", "תנ״ך"),
        "broken at a line's end": ("פּ ר אָ ־\nד ו ק ט", "פּראָדוקט"),
        "a line's end separates words": ("ש ט אָ ט\nװ אַ ל ד", "שטאָט װאַלד"),
    },
)
def test_spaced_letters_are_joined(text, expected):
    assert join_tokens(text) == expected


@parametrize_cases(
    ("text",),
    {
        "the alphabet": ("די אותיות א ב ג ד ה ו",),
        "the alphabet with points and finals": ("י כּ כ ך ל מ ם נ",),
        "a list": ("א , ד , ק",),
        "initials": ("י. ל. פּרץ און ש י עגנון",),
        "laughter": ("חַ חַ חַ",),
        "an article before a letter": ("מיט אַ ל און אַ ר' משה",),
        "Latin letters and digits": ("a ó o 1 2 7",),
    },
)
def test_other_single_letters_stay_apart(text):
    assert join_tokens(text) == text


def test_table_columns_stay_apart():
    assert join_tokens("ק    ר    ט\nק\tר\tט") == "ק ר ט ק ר ט"


def test_word_counts_come_from_the_same_book_only():
    spaced = "ג ר ױ ס ע ש ט ו ב"
    tokens = TOKENIZER.tokenize(pa.array([f"גרױסע שטוב, {spaced}", spaced]), np.arange(2))
    assert tokens.to_sentences().to_pylist() == [["גרױסע", "שטוב", ",", "גרױסע", "שטוב"], ["גרױסעשטוב"]]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.booleans()), min_size=1), st.sampled_from([" ", "  ", "\n"]))
def test_spacing_known_words_changes_no_token(words, separator):
    plain = " ".join(WORDS) + "\n\n"
    printed = [" ".join(regex.findall(r"\X", word)) if is_spaced else word for word, is_spaced in words]
    assert zamler.tokenize(plain + separator.join(printed)) == zamler.tokenize(
        plain + " ".join(word for word, _ in words)
    )


@given(
    st.lists(st.sampled_from([*"אבויךםקרײ\u05b7\ufb2e\ufb1d", *"       \u00a0\u200f\n־-'\"."]), max_size=80).map(
        "".join
    )
)
def test_no_letter_is_lost_or_moved(text):
    assert sorted(extract_letters_and_points(join_tokens(text))) == sorted(extract_letters_and_points(text))
    assert regex.findall("[בךםקר]", join_tokens(text)) == regex.findall("[בךםקר]", text)
