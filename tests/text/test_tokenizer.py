import re
import unicodedata
from unittest import mock

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

import zamler
from tests.support.oracles import extract_letters_and_points, parametrize_cases
from zamler.settings import TokenizeSettings
from zamler.text.languages import get_tokenizer

TOKENIZER = get_tokenizer(TokenizeSettings())
FRAGMENTS = [
    *"אבוימן\u05b7\u05b8\u05bcװײ\ufb2e\ufb20aZé19",
    *".,!?'\"„“׳״-־—()…",
    *"   \n\n\f\u00a0\u200f\u00ad",
    "דר.",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join)

WORDS = {
    "punctuation is split off": ("(בוך), גוט!", ["(", "בוך", ")", ",", "גוט", "!"]),
    "geresh stays": ("ר׳ משה", ["ר׳", "משה"]),
    "gershayim stays": ('תנ״ך תנ"ך ד׳׳ר', ["תנ״ך", 'תנ"ך', "ד׳׳ר"]),
    "apostrophe stays": ("אמת'ן ס’איז", ["אמת'ן", "ס’איז"]),
    "clitic keeps its apostrophe": ("איך 'ל גײן", ["איך", "'ל", "גײן"]),
    "maqaf and hyphen stay": ("בית־מדרש בית-מדרש בית⸗מדרש", ["בית־מדרש", "בית-מדרש", "בית⸗מדרש"]),
    "quotation marks go": ('"בוך"', ['"', "בוך", '"']),
    "single quotation marks go": ("'בוך'", ["'", "בוך", "'"]),
    "a single-quoted phrase": (
        "׳דאָס בוך׳. ‚אַ‘ ‘ער קומט’",
        ["'", "דאָס", "בוך", "'", ".", "'", "אַ", "'", "'", "ער", "קומט", "'"],
    ),
    "a geresh within a quotation": ("'קום ר' משה' ר' חײם", ["'", "קום", "ר'", "משה", "'", "ר'", "חײם"]),
    "an apostrophe before the closing mark": ("'קום אַרײ' שױן!'", ["'", "קום", "אַרײ'", "שױן", "!", "'"]),
    "a quotation ends with its paragraph": ("'קום\n\nאַרײ' שױן", ["'", "קום", "אַרײ'", "שױן"]),
    "a clitic opens no quotation": ("ג.'ס פֿעבר' נומער", ["ג.", "'ס", "פֿעבר'", "נומער"]),
    "every double quote is one mark": ("„אַ“ «ב» ,,ג''", ['"', "אַ", '"', '"', "ב", '"', '"', "ג", '"']),
    "dash between words is split": ("יאָ—נײן יאָ--נײן", ["יאָ", "-", "נײן", "יאָ", "-", "נײן"]),
    "ellipsis is one token": ("נו… נו....", ["נו", "...", "נו", "..."]),
    "numbers": ("3.5, 12,000.", ["3.5", ",", "12,000", "."]),
    "direction marks vanish": ("\ufeff\u202bא \u200f בו\u200eך\u061c\u202c", ["א", "בוך"]),
    "soft hyphen vanishes": ("בי\u00adכער", ["ביכער"]),
    "no-break space parts words": ("אַ\u00a0בוך", ["אַ", "בוך"]),
    "presentation forms are spelled out": ("ז\ufb1fן וו\ufb20ן", ["זײַן", "ווען"]),
    "points are ordered": ("ב\u05bc\u05b7ל", ["ב\u05b7\u05bcל"]),
    "initial against a name": ("ה.לײװיק", ["ה.", "לײװיק"]),
}

SENTENCES = {
    "three stops": ("יאָ. נײן? גוט!", ["יאָ .", "נײן ?", "גוט !"]),
    "title": ("דר. לעװין קומט. גוט.", ["דר. לעװין קומט .", "גוט ."]),
    "initials": ("י. ל. פּרץ און י.ל. כּהן.", ["י. ל. פּרץ און י.ל. כּהן ."]),
    "abbreviation in any spelling": ('פראפ. כץ אא"וו. זענען דא', ['פראפ. כץ אא"וו. זענען דא']),
    "closing quote stays behind": ("„קום!“ ער קומט.", ['" קום ! "', "ער קומט ."]),
    "opening quote goes ahead": ('ער קומט. "גוט"', ["ער קומט .", '" גוט "']),
    "a comma starts no sentence": ("„קום!“, זאָגט ער.", ['" קום ! " , זאָגט ער .']),
    "spaced stops stay together": ("נו . . . גוט?! יאָ", ["נו . . .", "גוט ? !", "יאָ"]),
    "leading ellipsis goes ahead": ("גוט. ...און", ["גוט .", "... און"]),
    "missing space": ("ניט.ער", ["ניט .", "ער"]),
    "across lines and pages": ("ער\nקומט\n\n\f\nאַהײם.", ["ער קומט אַהײם ."]),
    "a blank line ends a heading": ("קאַפּיטל\n \nער קומט", ["קאַפּיטל", "ער קומט"]),
    "Windows line ends": ("קאַפּיטל\r\n\r\nער\r\nקומט", ["קאַפּיטל", "ער קומט"]),
    "nothing": (" \u200f\n", []),
    "empty": ("", []),
}


@parametrize_cases(("text", "words"), WORDS)
def test_text_is_split_into_tokens(text, words):
    assert [word for sentence in zamler.tokenize(text) for word in sentence] == words


@parametrize_cases(("text", "sentences"), SENTENCES)
def test_text_is_split_into_sentences(text, sentences):
    assert [" ".join(words) for words in zamler.tokenize(text)] == sentences


def test_configured_abbreviation_keeps_its_period():
    tokenizer = get_tokenizer(TokenizeSettings(abbreviations=("ביבל.",)))
    assert tokenizer.tokenize(pa.array(["ביבל. װילנע"])).to_sentences().to_pylist() == [["ביבל.", "װילנע"]]


def test_tokens_record_page_and_line_and_sentences_end_with_their_book():
    tokens = TOKENIZER.tokenize(pa.array(["a\n\nb c", "d", "e"]), np.array([7, 7, 8]))
    assert tokens.line_pages[tokens.token_lines].tolist() == [0, 0, 0, 1, 2]
    assert tokens.line_numbers[tokens.token_lines].tolist() == [1, 3, 3, 1, 1]
    assert tokens.to_sentences().to_pylist() == [["a"], ["b", "c", "d"], ["e"]]


def test_stored_strings_keep_the_original_spacing():
    assert TOKENIZER.tokenize(pa.array(["נו,  (ער)\nקומט. יאָ !"])).to_stored_strings().to_pylist() == [
        "נו\t, (\tער\t) קומט\t.",
        "יאָ !",
    ]


@given(TEXTS | st.text(st.characters(exclude_categories=["Cs", "Mn"]), max_size=40))
def test_no_letter_or_point_is_lost_and_no_token_is_blank(text):
    words = [word for sentence in zamler.tokenize(text) for word in sentence]
    assert sorted(extract_letters_and_points(" ".join(words))) == sorted(extract_letters_and_points(text))
    assert all(word.split() == [word] for word in words)
    assert not any(unicodedata.category(character) in ("Cf", "Cc") for word in words for character in word)


@given(st.lists(TEXTS, max_size=6))
def test_streaming_matches_tokenizing_the_whole_text(texts):
    """Headers, broken words and letter-spacing are excluded, as they are detected within each block."""
    blocks = [re.sub("[-־\u00ad19\f]", "", text) + "\n" for text in texts]
    blocks = [re.sub("[ \u00a0](?=\u200f*[א-ײ\ufb2e\ufb20])", " Z", block) for block in blocks]
    streamed = [words for sentences in TOKENIZER.tokenize_stream(blocks) for words in sentences.to_pylist()]
    assert streamed == zamler.tokenize("".join(blocks))


def test_a_block_is_not_cut_within_a_quotation():
    blocks = ["ער זאָגט: 'קום.\nגײ.\n", "זיץ דאָ'. גוט.\n"]
    streamed = [words for sentences in TOKENIZER.tokenize_stream(blocks) for words in sentences.to_pylist()]
    assert streamed[2] == ["זיץ", "דאָ", "'", "."]


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_tokens_of_a_book_do_not_depend_on_its_batch(books):
    batched = TOKENIZER.tokenize(pa.array(books), np.arange(len(books))).to_sentences().to_pylist()
    assert batched == [
        words for book in books for words in TOKENIZER.tokenize(pa.array([book])).to_sentences().to_pylist()
    ]


@given(st.lists(TEXTS | st.text("אבודר\u05b7-־,;:!?. \n"), min_size=1, max_size=4))
def test_fast_paths_change_no_token(pages):
    def tokenize_with(**constants):
        with mock.patch.multiple("zamler.text.tokenizer", **constants):
            return TOKENIZER.tokenize(pa.array(pages)).to_stored_strings()

    assert tokenize_with(_MIN_BYTES_FOR_NUMBA=0) == tokenize_with(_PLAIN_CHUNK="$a")
