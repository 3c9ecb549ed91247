"""Data augmentation: convert YIVO text to other orthographies, and add OCR errors.

The rules are deliberately approximate. No book follows one system throughout, so each rule is skipped at random.
"""

import functools
import re
from random import Random

from zamler.text.characters import FINAL_LETTERS, LIGATURES, POINTS
from zamler.text.cleaning import replace_all
from zamler.text.folding import fold
from zamler.text.languages.yiddish import letters
from zamler.text.languages.yiddish.hebrew_words import HebrewLexicon

_POINT = f"[{POINTS}]"
END = "(?![\u05b0-\u05f2])"  # of a word
START = "(?<![\u05b0-\u05f2])"
CONSONANT = "(?:[בגדזטכסקצשת]|וו|פ[ּֿ])"
_VOWEL = "(?:א[ַָ]|ע|(?<![וי])[וי](?![וי]))"
_ENDING = f"(?=(?:ע|ער|ע?ן|ס|סטע?|קייַ?ט)?{END})"
_LONG_SYLLABLE = f"{START}((?:גע)?[בגדהזטלמנפצקרשא]?ֿ?{_VOWEL})(?<!דע)(?<!{START}ע)"
_RULE_PROBABILITY = 0.8

_OLDER_WORDS = {
    **{"זייער": "זעהר", "גיין": "געהן", "גייט": "געהט", "גיי": "געה", "שטיין": "שטעהן", "שטייט": "שטעהט"},
    **{"זען": "זעהן", "געזען": "געזעהן", "זעט": "זעהט", "זע": "זעה", "ניט": "ניכט", "נישט": "ניט", "נאָר": "נור"},
    **{"איצט": "יעצט", "אונדז": "אונז", "אונדזער": "אונזער", "זייַנען": "זענען", "ייִד": "יוד", "ייִדן": "יודען"},
    **{"טאָן": "טהון", "געטאָן": "געטהאָן", "טוט": "טהוט", "צום": "צו'ם", "מע": "מ'", "ביז": "ביס", "געווען": "געוועהן"},
}
_HASIDIC_WORDS = {"ניט": "נישט", "איצט": "יעצט", "זייַנען": "זענען", "אונדז": "אונז", "אונדזער": "אונזער", "זען": "זעהן"}
_SOVIET_WORDS = {"אויף": "אַף", "אויפֿן": "אַפֿן", "בייַ": "באַ", "בייַם": "באַם", "נישט": "ניט"}

_SILENT_ALEF = {"וווּ": "וואו", "וּוו": "ואוו", "ווו(?=י)": "וואו", f"{START}ייִ": "אי", "(?<=[ויעַָ])יִ": "אי"}
_GERMAN_ENDINGS = {f"(?<=[א-ת][א-תַָּֿ])יק{_ENDING}": "יג", f"(?<=[א-ת][א-תַָּֿ])לע(?=ך|כ{_ENDING})": "לי"}
_APOSTROPHES = {f"{START}(אויפֿ|מיט|פֿאַר|נאָכ|איבער|אונטער|בייַ)(?=[ןם]{END})": r"\1'", "(?<=[א-ת][תחה])(?=ן|ס |דיק)": "'"}
_DAYTSHMERISH = {
    **_GERMAN_ENDINGS,
    f"({CONSONANT})(?=ן|נס{END}|נדי[קג])": r"\1ע",
    f"(?<=[א-ת][לר])(?<!ער)(?=ן)|(?<=[א-ת][בגדטכסקצ])(?=ל{END})": "ע",
    f"{_LONG_SYLLABLE}(?=(?:[רם]|[רמ](?:ע|ט|ע?ן)){END})": r"\1ה",
    f"{START}(די|זי|ווי|בייַ|דו|צוויי|דרייַ|זיי){END}": r"\1א",
    f"{START}פֿאַר(?=[א-ת].{{3}})": "פֿער",
    f"{START}באַ(?=[א-ת].{{3}})": "בע",
    f"{START}צע(?=[א-ת].{{3}})": "צו",
    f"{START}אָפּ": "אָב",
    f"(?<=[ַָע])([למס])(?=ע[רן]?{END})": r"\1\1",
    f"{START}ט(?=ייל|יר|ייַער|ו)": "טה",
    **_SILENT_ALEF,
    **_APOSTROPHES,
    f"{letters.RAFE}|{letters.HIRIQ}|(?<=י){letters.PATAH}": "",
}
_HASIDIC = {**_GERMAN_ENDINGS, **_SILENT_ALEF, **_APOSTROPHES, f"({CONSONANT})(?=ל{END})": r"\1ע", _POINT: ""}
_SOVIET = {f"{START}אויפֿ(?=[א-ת]{{3}})": "אופֿ", f"(?<!{START}א)(?<![א-ת]יי){letters.PATAH}|{letters.RAFE}": ""}
_VOWEL_POINTS = {"ע": "ֶע", "(?<=[בגדהזטלמנסצקרש])י(?![יִ])": "ִי", "(?<=[בגדהזטלמנסצקרש])(?=[בגדטלמנסצקרשן])": "ְ"}
# Each style's probability, word substitutions and rules.
_STYLES: dict[str, tuple[float, dict[str, str], dict[str, str]]] = {
    "yivo": (0.42, {}, {}),
    "unpointed": (0.12, {}, {_POINT: ""}),
    "few points": (0.06, {}, {f"(?<![אפ]){_POINT}|{letters.RAFE}": "", letters.PATAH: "", **_SILENT_ALEF}),
    "daytshmerish": (0.13, _OLDER_WORDS, _DAYTSHMERISH),
    "unpointed daytshmerish": (0.04, _OLDER_WORDS, {**_DAYTSHMERISH, _POINT: ""}),
    "vowel points": (0.03, _OLDER_WORDS, {**_DAYTSHMERISH, **_VOWEL_POINTS}),
    "hasidic": (0.1, _HASIDIC_WORDS, _HASIDIC),
    "soviet": (0.1, _SOVIET_WORDS, _SOVIET),
}
_STYLE_PROBABILITIES = [probability for probability, _, _ in _STYLES.values()]
_RULES = {name: [(re.compile(old), new) for old, new in rules.items()] for name, (_, _, rules) in _STYLES.items()}


_ALPHABET = "אבגדהוזחטיךכלםמןנסעףפץצקרשת"
_CONFUSABLE_GROUPS = ("בכ", "דרך", "החת", "ויזן", "גנ", "סם", "מט", "עצ", "ףקך", "כנ", "פם", "אצ")
_CONFUSIONS = {letter: "".join(group for group in _CONFUSABLE_GROUPS if letter in group) for letter in _ALPHABET}
_OCR_NOISE_PROBABILITY = 0.35  # per sentence
_MAX_ERROR_RATE = 0.07  # per letter
_HEBREW_LEXICON = HebrewLexicon()


def respell_randomly(words: list[str], random: Random) -> list[str]:
    """Return `words` in a randomly chosen style, sometimes with OCR errors. The number of words is unchanged."""
    [style] = random.choices(list(_STYLES), _STYLE_PROBABILITIES)
    text = apply_style_rules(substitute_style_words(words, style, random), style, random)
    if random.random() < _OCR_NOISE_PROBABILITY:
        text = _add_ocr_errors(text, random.uniform(0.01, _MAX_ERROR_RATE), random)
    return [new or old for new, old in zip(text.split(" "), words, strict=True)]


def substitute_style_words(words: list[str], style: str, random: Random) -> str:
    """Join `words` with spaces, expand their ligatures, and randomly replace those that `style` has its own form of."""
    text = replace_all(" ".join(words), LIGATURES)
    if style_words := _STYLES[style][1]:
        text = " ".join(style_words.get(word, word) if random.random() < 0.6 else word for word in text.split(" "))
    return text


def apply_style_rules(text: str, style: str, random: Random) -> str:
    """Apply each rule of `style` to `text` with probability `_RULE_PROBABILITY`."""
    if style == "soviet":
        text = " ".join(map(_spell_phonetically, text.split(" ")))
    for pattern, replacement in _RULES[style]:
        if random.random() < _RULE_PROBABILITY:
            text = pattern.sub(replacement, text)
    return text.translate(str.maketrans(FINAL_LETTERS)) if style == "soviet" else text


@functools.lru_cache(maxsize=200_000)
def _spell_phonetically(word: str) -> str:
    """Respell `word` as it is pronounced if it is of Hebrew origin, as Soviet print does."""
    pronunciation = _HEBREW_LEXICON.find_pronunciation(fold(word)) if re.fullmatch(f"[א-ת{POINTS}־-]+", word) else None
    return letters.to_script(pronunciation.replace(" ", "-")) if pronunciation else word


def _add_ocr_errors(text: str, error_rate: float, random: Random) -> str:
    """Substitute, delete or insert a letter at about the fraction `error_rate` of the letters of `text`."""
    characters, index = list(text), 0
    while (index := index + int(random.expovariate(error_rate))) < len(characters):
        if (letter := characters[index]) in _CONFUSIONS:
            random_letter = random.choice(_ALPHABET)
            readings = (random.choice(_CONFUSIONS[letter] or random_letter), random_letter, "", letter + random_letter)
            [characters[index]] = random.choices(readings, (7, 2, 1, 0.5))
        index += 1
    return "".join(characters)
