"""YIVO's rules for converting between pointed script and romanisation. Each function takes many words, one a line.

Script is in the form that `fold_keeping_points` returns, without ligatures or final letters. Romanisation may carry
two combining marks, `SEPARATE_SOUNDS_MARK` and `SILENT_ALEF_MARK`, which make it as unambiguous as the script.
"""

import re

from zamler.text.characters import FINAL_LETTERS, LIGATURES, POINTS
from zamler.text.cleaning import replace_all

PATAH, QAMATS, HIRIQ, DAGESH, RAFE, SIN_DOT = "\u05b7\u05b8\u05b4\u05bc\u05bf\u05c2"
SEPARATE_SOUNDS_MARK = "\u0307"  # this letter and the next are not a digraph: geburt-s, tsurik-haltn, ge-yogt
SILENT_ALEF_MARK = "\u0323"  # a silent alef precedes this vowel: far-eynikt

# The points that each Hebrew letter can have, which print often omits, and the marks that each Latin letter can have,
# which ordinary romanisation omits.
POINTS_BY_LETTER = {
    **{"א": PATAH + QAMATS, "ב": RAFE, "ו": DAGESH, "י": HIRIQ + PATAH},
    **{"כ": DAGESH, "פ": DAGESH + RAFE, "ש": SIN_DOT, "ת": DAGESH},
}
MARKS_BY_LETTER = {
    **dict.fromkeys("tksz", SEPARATE_SOUNDS_MARK),
    **dict.fromkeys("aeo", SEPARATE_SOUNDS_MARK + SILENT_ALEF_MARK),
    **dict.fromkeys("iu", SILENT_ALEF_MARK),
}

_NOT_YIVO_POINT = "".join(f"(?<!{letter}[{points}])" for letter, points in POINTS_BY_LETTER.items())
_OTHER_POINTS = re.compile(f"[{POINTS}]{_NOT_YIVO_POINT}")
# The replacements apply in order. Capital letters are placeholders, which the context rules resolve.
_SCRIPT_TO_ROMAN = {
    **{"וּ": "u", "יִ": "i", "ייַ": "ay", "יַי": "ay", "יַ": "Ya"},
    **{"וו": "v", "וי": "oy", "ייי": "Yey", "יי": "ey", "ו": "u", "י": "Y"},
    **{"אַ": "a", "אָ": "o", "ע": "e", "א": "A", "טס": f"t{SEPARATE_SOUNDS_MARK}s", "זש": "zh"},
    **{f"{letter}ה": f"{roman}{SEPARATE_SOUNDS_MARK}H" for letter, roman in zip("קסז", "ksz", strict=True)},
    "ה": "H",
    **{"בֿ": "v", "כּ": "k", "פּ": "p", "פֿ": "f", "שׂ": "s", "תּ": "t", "ח": "kh", "כ": "kh", "צ": "ts", "ש": "sh"},
    **dict(zip("בגדזטלמנספקרת", "bgdztlmnsfkrs", strict=True)),
}
_ROMANIZATION_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        "AY": "Ai",
        "Y(?![aeiou])": "i",
        "Y(?<=[aeo]Y)": f"{SEPARATE_SOUNDS_MARK}y",
        "H(?<=[aeiou]H)(?=[lmnrt])": "",  # the silent ה of old spelling: yor, zer
        "A(?<=[a-zYH]A)([iu]|[aeo](?=y))": rf"\1{SILENT_ALEF_MARK}",
    }.items()
]
_VOWEL = "[aeiou]"
_SPELLING_RULES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in {
        f"([aeiou]){SILENT_ALEF_MARK}": r"A\1",
        "(?<![^\n'-])(?=[iu]|[aeo]y)": "A",
        f"i(?<=[aeiouy]i)|i(?={_VOWEL}|y)": "I",
        "u(?<=vu)|u(?=[uvy])": "U",
    }.items()
]
_ROMAN_TO_SCRIPT = {
    **{"ay": "ײַ", "ey": "יי", "oy": "וי", "tsh": "טש", "zh": "זש", "kh": "כ", "sh": "ש", "ts": "צ"},
    SEPARATE_SOUNDS_MARK: "",
    **{"A": "א", "I": "יִ", "U": "וּ", "a": "אַ", "o": "אָ", "f": "פֿ", "p": "פּ", "v": "וו"},
    **dict(zip("bdeghiklmnrstuyz", "בדעגהיקלמנרסטויז", strict=True)),
}
_POINTED_DIGRAPH, _POINTED_LIGATURE = f"יי{PATAH}", f"ײ{PATAH}"
_FINAL_FORMS = {letter: final for final, letter in FINAL_LETTERS.items()}
# Excludes a single letter, and a letter before an apostrophe within a word: כ'האָב, איכ'ל.
_LAST_LETTER = re.compile(rf"(?<=[\u05b0-\u05f2'])([כמנצ]|פ{RAFE}?)(?![\u05b0-\u05bd\u05bf-\u05f2]|['\"][א-ײ])")
_LIGATURE_PAIR = re.compile(f"וו(?!{DAGESH})|וי(?!{HIRIQ})|יי(?!{HIRIQ}|י(?!{HIRIQ}))")
_LIGATURES_BY_PAIR = {pair: ligature for ligature, pair in LIGATURES.items()}


def strip_non_yivo_points(script: str) -> str:
    """Remove from `script` the points that YIVO does not use, such as Hebrew vowels, which repeat the vowel letters."""
    return _OTHER_POINTS.sub("", script)


def is_pointed(script: str) -> bool:
    """Return whether the text `script` as a whole is fully pointed."""
    return script.count("פּ") + script.count("פֿ") > 0.8 * script.count("פ") and "ייַ" in script


def to_roman(script: str) -> str:
    """Romanise the pointed `script` letter by letter. The result has the two disambiguating marks."""
    roman = replace_all(script, _SCRIPT_TO_ROMAN)
    for pattern, replacement in _ROMANIZATION_RULES:
        roman = pattern.sub(replacement, roman)
    return replace_all(roman, {"A": "", "Y": "y", "H": "h"})


def strip_marks(roman: str) -> str:
    """Remove the two disambiguating marks from `roman`."""
    return roman.replace(SEPARATE_SOUNDS_MARK, "").replace(SILENT_ALEF_MARK, "")


def to_plain_roman(script: str) -> str:
    """Romanise the pointed `script` letter by letter, without the two disambiguating marks."""
    return strip_marks(to_roman(script))


def to_script(roman: str) -> str:
    """Spell `roman` phonetically in pointed script, without final letters."""
    for pattern, replacement in _SPELLING_RULES:
        roman = pattern.sub(replacement, roman)
    return replace_all(roman, _ROMAN_TO_SCRIPT)


def to_printed_form(script: str) -> str:
    """Give `script` its final letters, and the ligature ײַ, which is the only one that a point requires."""
    script = _LAST_LETTER.sub(lambda match: _FINAL_FORMS[match[0][0]], script)
    return script.replace(_POINTED_DIGRAPH, _POINTED_LIGATURE)


def apply_ligatures(script: str) -> str:
    """Replace each digraph in `script` with its ligature: װ, ױ or ײ."""
    return _LIGATURE_PAIR.sub(lambda match: _LIGATURES_BY_PAIR[match[0]], script)


def restore_ligatures(form: str, word: str) -> str:
    """Write `form` with ligatures if the printed `word` has any. The pointed ligature is always used."""
    has_ligatures = any(ligature in word.replace(_POINTED_LIGATURE, "") for ligature in LIGATURES)
    return (apply_ligatures(form) if has_ligatures else form).replace(_POINTED_DIGRAPH, _POINTED_LIGATURE)
