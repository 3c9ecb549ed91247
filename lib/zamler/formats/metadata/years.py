"""Parsing of Gregorian and Hebrew publication years in catalogue records."""

import re

from zamler.text.folding import fold

_NUMERAL_VALUES = [*range(1, 10), *range(10, 100, 10), 100, 200, 300, 400]
_LETTER_VALUES = dict(zip("אבגדהוזחטיכלמנסעפצקרשת", _NUMERAL_VALUES, strict=True))
_GREGORIAN_YEAR = re.compile(r"(?<!\d)(?:1[4-9]|20)\d\d(?!\d)")
_HEBREW_YEAR_IN_DIGITS = re.compile(r"(?<![\d.])(?:5[2-8]|[4-7])\d\d(?![\d?-])")
_HEBREW_YEAR_IN_LETTERS = re.compile(r"(?<!\w)(?:ה'?)?((?:ת?[תשרק]?)[יכלמנסעפצט]?[א-ט]?)(?!\w)")
_DECADE_OR_CENTURY = re.compile(r"(\d{3})0\?? and \1[9]|(\d\d)00\??(?: and | ?- ?)\2[9]9|\d{3}0'?s\b")
_HEBREW_YEAR_OFFSET = 3760  # a Hebrew year minus this is the Gregorian year in which it ends


def parse_year(text: object) -> int | None:
    """Return the first year in `text` as a Gregorian year, or None if there is none.

    A decade or a century, as in 19--, 191- or 1910s, is not a year.
    """
    folded = _DECADE_OR_CENTURY.sub("", fold(str(text)))
    if gregorian_match := _GREGORIAN_YEAR.search(folded):
        return int(gregorian_match[0])
    if hebrew_match := _HEBREW_YEAR_IN_DIGITS.search(folded):
        return 5000 + int(hebrew_match[0]) % 1000 - _HEBREW_YEAR_OFFSET
    for letters in _HEBREW_YEAR_IN_LETTERS.findall(folded.replace('"', "").replace("לפק", "")):
        if (value := sum(map(_LETTER_VALUES.__getitem__, letters))) >= 300 and letters != "שנה":
            return 5000 + value - _HEBREW_YEAR_OFFSET
    return None
