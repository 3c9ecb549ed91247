"""Respelling rules for evaluation. They share no code with the augmentation that training uses."""

import functools
import random
import unicodedata
import warnings
from types import ModuleType

_LETTERS = "אבגדהוזחטיךכלםמןנסעףפץצקרשת"
_LIGATURE_TABLE = str.maketrans({"װ": "וו", "ױ": "וי", "ײ": "יי"})
# In the manner of a book of 1900: whole words, then beginnings, then endings.
_GERMAN_WORDS = dict(
    pair.split(">")
    for pair in (
        "די>דיא זי>זיא ווי>וויא איר>איהר אים>איהם אירע>איהרע מער>מעהר זייער>זעהר יאָר>יאָהר אָן>אָהן גיין>געהן גייט>געהט "
        "שטיין>שטעהן שטייט>שטעהט זען>זעהן זעט>זעהט געזען>געזעהן נעמען>נעהמען נעמט>נעהמט פֿאָרן>פאָהרען טיר>טהיר "
        "ייִד>איד ייִדן>אידען וווּ>וואו אונדז>אונז אַלע>אַללע אַלץ>אַלעס קומען>קוממען מאַן>מאַנן זון>זוהן פֿרי>פריה "
        "אויפֿן>אויפ'ן מיטן>מיט'ן פֿאַרן>פאַר'ן בייַם>ביי'ם טאָן>טהאָן ענלעך>עהנליך צען>צעהן וואָר>וואָהר"
    ).split()
)
_GERMAN_STARTS = {"פֿאַר": "פער", "באַ": "בע", "צע": "צו", "אָפּ": "אָב", "ייִ": "אי", "וווּ": "וואו"}
_GERMAN_ENDS = {"יק": "יג", "יקע": "יגע", "יקער": "יגער", "יקן": "יגען", "לעך": "ליך", "לעכע": "ליכע", "לעכער": "ליכער"}
_GERMAN_ENDS |= {letter + end: f"{letter}ע{end}" for letter in [*"בגדזטכסצקש", "פּ", "פֿ"] for end in "ןל"}
_GERMAN_ENDS |= {"לן": "לען", "ירן": "ירען", "אָרן": "אָרען"}


def respell_unpointed(word: str) -> str:
    return "".join(letter for letter in word if not unicodedata.combining(letter))


def respell_daytshmerish(word: str) -> str:
    word = word.translate(_LIGATURE_TABLE)
    if word not in _GERMAN_WORDS:
        start = next((start for start in _GERMAN_STARTS if word.startswith(start) and len(word) > len(start) + 3), "")
        end = max((end for end in _GERMAN_ENDS if word[2:].endswith(end)), key=len, default="")
        word = _GERMAN_STARTS.get(start, "") + word.removeprefix(start).removesuffix(end) + _GERMAN_ENDS.get(end, "")
    return _GERMAN_WORDS.get(word, word).replace("\u05bf", "").replace("ייַ", "יי").replace("\u05b4", "")


def respell_soviet(word: str) -> str:
    """Spell Hebrew-origin words phonetically, by the `yiddish` package's table, and use no final letters."""
    package = _import_yiddish_package()
    key = package.replace_with_precombined(word).replace("-", "־")
    if len(respell_unpointed(word)) > 2 and key in package.lk and key not in package.germanic_semitic_homographs:
        word = package.replace_with_decomposed(package.lk[key][0]).replace(" ", "")
    word = word.translate(_LIGATURE_TABLE)
    word = {"אויף": "אַף", "אויפֿן": "אַפֿן", "בייַ": "באַ", "בייַם": "באַם"}.get(word, word.replace("אויפֿ", "אופֿ"))
    return word.translate(str.maketrans("ךםןףץ", "כמנפצ", "\u05bf")).replace("אַ", "א")


def respell_hasidic(word: str) -> str:
    return _import_yiddish_package().hasidify(word).replace(" ", "")


def add_ocr_errors(word: str, rng: random.Random) -> str:
    """Replace 2% of the letters with any other letter, which is harder than OCR's similar-looking substitutions."""
    return "".join(
        rng.choice(_LETTERS.replace(letter, "")) if letter in _LETTERS and rng.random() < 0.02 else letter
        for letter in word.translate(_LIGATURE_TABLE)
    )


@functools.cache
def _import_yiddish_package() -> ModuleType:
    with warnings.catch_warnings(action="ignore"):  # it warns that pkg_resources is deprecated
        from yiddish import yiddish
    return yiddish
