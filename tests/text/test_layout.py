import unicodedata

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

import zamler
from tests.support.oracles import parametrize_cases
from tests.support.paths import SAMPLES
from zamler.settings import TokenizeSettings
from zamler.text.characters import BODY_MARK, NOTE_MARK
from zamler.text.languages import get_tokenizer

STORY = (SAMPLES / "mayses/der-zamler.txt").read_text()


@parametrize_cases(
    ("text", "words"),
    {
        "broken word": ("ער איז גע־\nקומען.", "ער איז געקומען ."),
        "any hyphen": ("אַ בי-\nכל, אַ בי¬\nכל, אַ בי\u00ad\nכל", "אַ ביכל , אַ ביכל , אַ ביכל"),
        "space and marks around the break": ("גע־ \u200f\n\u200f קומען", "געקומען"),
        "over a blank line": ("גע־\n\nקומען איז ער", "געקומען איז ער"),
        "over three lines": ("אױס־\nגע־\nגאַנגען", "אױסגעגאַנגען"),
        "a last letter is no initial": ("געזאָג־\nט. גוט", "געזאָגט . גוט"),
        "a final letter ends a word": ("װײַן־\nגלאָז", "װײַן־גלאָז"),
        "Hebrew compound": ("בית־\nמדרש", "בית־מדרש"),
        "the book has the hyphen": ("ניו־יאָרק, ניו־\nיאָרק", "ניו־יאָרק , ניו־יאָרק"),
        "the book has none": ("זומערטאָג זומער טאָג זומער־\nטאָג", "זומערטאָג זומער טאָג זומערטאָג"),
        "two words": ("זומער טאָג זומער־\nטאָג", "זומער טאָג זומער־טאָג"),
        "a particle and its verb": ("אױס גײן אױס־\nגײן", "אױס גײן אױסגײן"),
        "a half of Hebrew origin": ("מזרח־\nאײראָפּע, װעלט־\nמלחמה", "מזרח־אײראָפּע , װעלט־מלחמה"),
        "a silent alef starts a word": ("לאַסט־\nאױטאָ", "לאַסט־אױטאָ"),
        "a linking ending": ("בילדונגס־\nקאָמיסיע", "בילדונגס־קאָמיסיע"),
        "a suffix or a prefix": ("חוצפּה־\nדיקער פֿאַר־\nאײניקט איבערצו־\nנעמען", "חוצפּהדיקער פֿאַראײניקט איבערצונעמען"),
        "a repeated quotation mark": ("„ער איז געקו-\n„מען אַהײם.“", '" ער איז געקומען אַהײם . "'),
        "repeated with a space": (
            "ער: « איך בין גע-\n« קומען און גע-\n« זען.»",
            'ער : " איך בין געקומען און געזען . "',
        ),
        "repeated over three lines": (",,אױס־\n,,גע־\n,,גאַנגען''", '" אױסגעגאַנגען "'),
        "a quotation that starts on the next line": ("דער אַנטי־\n„בונד“", 'דער אַנטי־ " בונד "'),
        "a hanging hyphen": ("זומער־\nאון װינטער־טעג", "זומער־ און װינטער־טעג"),
        "numbers": ("אין 1917-\n1923 יאָר", "אין 1917-1923 יאָר"),
        "a dash joins nothing": ("ער —\nזי -\nעס", "ער - זי - עס"),
    },
)
def test_words_broken_at_line_ends_are_joined(text, words):
    assert " ".join(word for sentence in zamler.tokenize(text) for word in sentence) == words


@parametrize_cases(
    ("pages", "body", "headers"),
    {
        "page numbers": (["ער איז גע־\n\n— 9 —", "10\n\nקומען."], ["ער איז געקומען ."], ["- 9 -", "10"]),
        "in other digits": (["ער איז גע־\n\n٩", "קומען."], ["ער איז געקומען ."], ["٩"]),
        "a head with its number, however misread": (
            ["8 די שטאָט\nער", "9 דו שטאס\nקומט."],
            ["ער קומט ."],
            ["8 די שטאָט", "9 דו שטאס"],
        ),
        "facing pages": (
            [f"{head}\n{word}" for head, word in zip(["די שטאָט", "ש. אַש"] * 3, "אבגדהו", strict=True)],
            ["א ב ג ד ה ו"],
            ["די שטאָט", "ש. אַש"] * 3,
        ),
        "a head beside the number's own line": (
            ["4\nדי שטאָט\nער\nאיז", "ש. אַש\n5\nדאָ\nהײַנט", "6\nדי שטאָט\nגע־\nװען."],
            ["ער איז דאָ הײַנט געװען ."],
            ["4", "די שטאָט", "ש. אַש", "5", "6", "די שטאָט"],
        ),
        "a reply that recurs by chance": (["— יאָ.\nגוט."] * 3, ["- יאָ .", "גוט ."] * 3, []),
        "a speaker marked as body": (
            [f"{BODY_MARK}משה\n{speech}." for speech in ("קום", "גײ", "שטײ", "זיץ")],
            ["משה קום .", "משה גײ .", "משה שטײ .", "משה זיץ ."],
            [],
        ),
        "a number marked as body": (
            [f"ער\n{BODY_MARK}1917", f"{BODY_MARK}יאָר\n12\nאַלט\nאיז"],
            ["ער 1917 יאָר 12 אַלט איז"],
            [],
        ),
        "a marked line continues a broken word": ([f"ער איז גע־\n{BODY_MARK}קומען."], ["ער איז געקומען ."], []),
        "a speaker who also speaks within the page": (
            [f"משה\n{speech}.\nמשה\n{speech}.\nלאה\n{speech}." for speech in ("קום", "גײ", "זיץ")],
            [f"{name} {speech} ." for speech in ("קום", "גײ", "זיץ") for name in ("משה", "משה", "לאה")],
            [],
        ),
        "a refrain": (
            [f"{word}\nאױ\nליו ליו\n{word}\nאױ\nליו ליו" for word in ("אײנס", "צװײ", "דרײַ")],
            [" ".join(f"{word} אױ ליו ליו {word} אױ ליו ליו" for word in ("אײנס", "צװײ", "דרײַ"))],
            [],
        ),
        "a head that repeats its chapter's title": (
            ["ער\nאיז\nדי שטאָט\nדאָ\nאון", "די שטאָט\nזי", "די שטאָט\nאיז", "די שטאָט\nדאָרט"],
            ["ער איז די שטאָט דאָ און זי איז דאָרט"],
            ["די שטאָט"] * 3,
        ),
        "a footnote within a broken word": (
            [
                f"ער איז געקו-\u2029\n{NOTE_MARK}זע אױ-\n{NOTE_MARK}בן\n{NOTE_MARK}9",
                f"מען אַהײם\n{NOTE_MARK}{BODY_MARK}12",
            ],
            ["ער איז געקומען אַהײם", "זע אױבן", "12"],
            ["9"],
        ),
        "marginal notes": (
            [f"ער\n{NOTE_MARK}אײנס\u2029\n{NOTE_MARK}צװײ\u2029\nאיז\n{NOTE_MARK}דרײַ\nדאָ\n{NOTE_MARK}פֿיר"],
            ["ער איז דאָ", "אײנס", "צװײ", "דרײַ", "פֿיר"],
            [],
        ),
        "a number within the page": (["ער האָט\n300\nביכער."], ["ער האָט 300 ביכער ."], []),
        "a text without pages": (["ער\n" * 300 + "1917"], ["ער " * 300 + "1917"], []),
        "a page's only line": (["1917"], ["1917"], []),
    },
)
def test_headers_are_separated_from_the_body(pages, body, headers):
    tokens = get_tokenizer(TokenizeSettings()).tokenize(pa.array(pages))
    assert [" ".join(words) for words in tokens.to_sentences().to_pylist()] == body + headers
    assert tokens.is_header[tokens.first_lines].tolist() == [False] * len(body) + [True] * len(headers)


@given(st.randoms(use_true_random=False), st.sampled_from(["“”", '""', "«»", "״״"]), st.sampled_from("—–―-"))
def test_typographic_variants_change_no_token(random, quotes, dash):
    presentation_forms = {unicodedata.normalize("NFD", chr(code)): chr(code) for code in range(0xFB2A, 0xFB4F)}
    text = STORY.translate({ord("„"): quotes[0], ord("“"): quotes[1], ord("—"): dash})
    for pair in random.sample(sorted(pair for pair in presentation_forms if len(pair) == 2), 20):
        text = text.replace(pair, presentation_forms[pair])
    for _ in range(20):
        index = random.randrange(len(text))
        text = text[:index] + random.choice("\u200e\u200f\u202b\u202c\u061c\ufeff") + text[index:]
    assert zamler.tokenize(text.replace("\n", "\r\n")) == zamler.tokenize(STORY)


def test_header_follows_the_sentence_that_it_interrupts():
    assert zamler.tokenize("7\nער\n8\fקומט. גוט") == [["7"], ["ער", "קומט", "."], ["8"], ["גוט"]]
