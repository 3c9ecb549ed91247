"""Classify a book's language and Yiddish orthography from counts of its function words and letters."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.folding import fold
from zamler.util.arrays import map_lines, to_numpy

_FUNCTION_WORDS = {
    "yi": "און די דיא דער ניט נישט זיך איז האָט פֿון אין ער דעם װאָס דאָס מיט",
    "he": "את של על לא כי אשר הוא אל כל זה היה גם",
    "en": "the of and to that is with for it",
    "de": "der die und das nicht ist von zu sich",
    "fr": "le les et des du est dans une qui",
    "es": "el los las y del que por una con",
    "pl": "nie się i w na z jest że",
    "ru": "и в не на что он с как",
    "yo": "àti tí ní sì wọn ti àwọn",
}
_MIN_FUNCTION_WORD_FRACTION = 0.04
# The words that indicate each Yiddish orthography.
_SPELLING_WORDS = {
    "germanising": "זעהר מעהר איהר איהם איהרע געהן געהט שטעהן שטעהט זעהן געזעהן יאָהר אָהן "
    "דיא זיא װיא האָבען זאָגען זאָלען װערען געװאָרען",
    "standard": "זײער מער איר אים אירע גײן גײט שטײן שטײט זען געזען יאָר האָבן זאָגן זאָלן װערן געװאָרן",
    "hasidic": "יעצט אינז אינזער עטס ענק אסאך אויפ'ן אינעם פונעם",
    "not hasidic": "איצט ניט זײַנען ייִדיש ייִדישע",
}

_PATTERNS = {
    "words": r"\pL",
    "other script": r"[^\PLא-ײ]",
    "final letter": r"[ךםןףץ]$",
    "final letter lacking": r"[כמנצ]$",
    "fey": "פ",
    "fey with rafe": "פ\u05bf",
    "alef": "א",
    "pointed alef": "א[\u05b7\u05b8]",
}
# Any character other than letters, marks, digits and common punctuation is probably OCR noise.
_STRAY = r"""[^\pL\pM\pN.,:;!?'"()\[\]/*%\-\x{5be}\x{5c3}\x{5f3}\x{5f4}\x{2010}-\x{201f}\x{2032}\x{2033}\x{2e17}]"""


def count_features(types: pa.Array) -> dict[str, np.ndarray]:
    """Return, by feature name, the amount that one token of each of the word `types` adds to a book's count."""
    folded = pc.utf8_lower(map_lines(fold, types))
    word_lists = _FUNCTION_WORDS | _SPELLING_WORDS
    features = {name: pc.is_in(folded, pa.array(fold(words).split())) for name, words in word_lists.items()}
    features |= {name: pc.match_substring_regex(types, pattern) for name, pattern in _PATTERNS.items()}
    features |= {"characters": pc.utf8_length(types), "stray": pc.count_substring_regex(types, _STRAY)}
    return {name: to_numpy(values) for name, values in features.items()}


def classify_language(counts: Mapping[str, float]) -> str | None:
    """Return the ISO 639-1 code of the language with the most function words in `counts`, or None if they are rare."""
    best_language = max(_FUNCTION_WORDS, key=counts.__getitem__)
    return best_language if counts[best_language] > _MIN_FUNCTION_WORD_FRACTION * counts["words"] else None


def classify_spelling(counts: Mapping[str, float]) -> str | None:
    """Return the name of the orthography that a book's feature `counts` indicate, or None if it is not Yiddish."""
    if classify_language(counts) != "yi":
        return None
    if counts["final letter lacking"] > counts["final letter"]:
        return "soviet"
    if counts["germanising"] > counts["standard"] / 2:
        return "daytshmerish"
    if counts["pointed alef"] > counts["alef"] / 4:
        return "yivo" if counts["fey with rafe"] > counts["fey"] / 4 else "pointed"
    return "hasidic" if counts["hasidic"] > 2 * counts["not hasidic"] else "unpointed"
