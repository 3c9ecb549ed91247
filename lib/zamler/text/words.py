"""The token grammar, which separates words from punctuation within a string that has no spaces."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from zamler.text import characters
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold, fold_cleaned, strip_points
from zamler.util.arrays import is_in, map_lines, to_numpy

_APOSTROPHE = f"[{characters.APOSTROPHES}]"
_HYPHEN = f"[{characters.HYPHENS}]"
_DASH = f"[{characters.HYPHENS}{characters.DASHES}]"
_GERSHAYIM = f"(?:[{characters.GERSHAYIM}]|{_APOSTROPHE}{{2}})"
_JOINER = rf"{_GERSHAYIM}|{_APOSTROPHE}{_HYPHEN}?|{_HYPHEN}|(?<=\d)[.,:/](?=\d)"
_WORD = f"{characters.ALPHANUMERIC}++(?:(?:{_JOINER}){characters.ALPHANUMERIC}++)*+"
_WORD_END = f"(?:{_APOSTROPHE}(?!{_APOSTROPHE})|{_HYPHEN}(?!{_DASH}))?"  # ר' and a prefix such as גע־
_INITIAL = r"(?:וו|(?![ךםןףץ])[\p{Lu}א-ײ])\p{M}*+"

_STANDARD_PUNCTUATION = {
    f"{_DASH}+": "-",
    f"[{characters.DOUBLE_QUOTES}]|[{characters.SINGLE_QUOTES}]{{2}}|,,": '"',
    f"[{characters.SINGLE_QUOTES}]": "'",
    "[.…]{2,}|…": "...",
}


class WordSplitter:
    """Splits text into tokens. `abbreviations` keep their period, and `clitics` their leading apostrophe."""

    def __init__(self, abbreviations: Collection[str], clitics: Iterable[str]) -> None:
        abbreviation = rf"(?:{_INITIAL}\.)++|(?:{_build_words_pattern(abbreviations)})\."
        alternatives = [
            r"\s",
            rf"(?=[^\s.]{{1,24}}+\.(?!\.))(?:{abbreviation})",
            rf"(?<=[{characters.SINGLE_QUOTES}]){_WORD}",  # in 'this', the second apostrophe closes a quotation
            _WORD + _WORD_END,
            f"{_APOSTROPHE}(?:{_build_words_pattern(clitics)})(?!{characters.ALPHANUMERIC}|{_APOSTROPHE})",
            f"{_DASH}+|[.…]+|[{characters.SINGLE_QUOTES}]{{2}}|,,",
            r"\S",
        ]
        self._token_or_space = regex.compile("|".join(alternatives))
        self._folded_abbreviations = [f"{fold(word)}." for word in abbreviations]

    def may_be_abbreviation(self, chunks: pa.Array) -> np.ndarray:
        """Return whether each of the cleaned `chunks`, which end in a period, may keep it. No false negatives."""
        folded = map_lines(fold_cleaned, chunks)
        return (to_numpy(pc.utf8_length(folded)) <= len("וו.")) | is_in(folded, self._folded_abbreviations)

    def split_text(self, text: str) -> pa.Array:
        """Return the cleaned tokens of `text` in order. Each white-space character is an item too."""
        items = pa.array(self._token_or_space.findall(clean_text(text)), pa.string())
        is_variant = pc.match_substring_regex(items, f"^(?:{'|'.join(_STANDARD_PUNCTUATION)})$")
        marks = items.filter(is_variant)
        for variants, standard in _STANDARD_PUNCTUATION.items():
            marks = pc.replace_substring_regex(marks, f"^(?:{variants})$", standard)
        return pc.replace_with_mask(items, is_variant, marks)


def _build_words_pattern(words: Iterable[str]) -> str:
    """Return a regular expression for any of `words`, with any points and with or without ligatures."""
    patterns = ["".join(map(_build_letter_pattern, _normalize_letters(word))) for word in words]
    return "|".join(patterns) or "(?!)"


def _normalize_letters(word: str) -> str:
    """Return `word` without points, and with a ligature for each pair of letters that has one."""
    word = strip_points(clean_text(word))
    for ligature, pair in characters.LIGATURES.items():
        word = word.replace(pair, ligature)
    return word


def _build_letter_pattern(letter: str) -> str:
    """Return a regular expression for every way to print `letter`."""
    if letter in characters.GERSHAYIM:
        return _GERSHAYIM
    if letter in characters.LIGATURES:
        return rf"(?:{letter}|{characters.LIGATURES[letter]})\p{{M}}*"
    return regex.escape(letter) + r"\p{M}*"
