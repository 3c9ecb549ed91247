"""Recognise a compound from its two halves alone, for words that occur nowhere else in the book."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.folding import fold
from zamler.text.languages.yiddish.hebrew_words import list_spellings
from zamler.util.arrays import has_pattern, to_arrow_strings, to_numpy

_MIN_PART_LETTERS = 4  # shorter Hebrew words are also ordinary syllables
# The patterns match folded text.
_LINKING_ENDING = "(?:ונגס|יאנס|[קה]ייטס|שאפטס)$"
_CONSONANT_ENDING = "..[^אעוי]$"
_SILENT_ALEF = "^א[וי]"  # occurs after a consonant only at the start of a word
_INFIX_ENDING = "(?:צו|גע)$"
_SUFFIX = "^(?:ע?ו?ו?דיק|קייט|שאפט|ניק|ניצע|ע?לעכ|ישע|ישנ)"


def match_compounds(first_halves: pa.Array, second_halves: pa.Array) -> np.ndarray:
    """Return whether each pair of folded halves is probably two words, and not two parts of one."""
    joined = pc.binary_join_element_wise(first_halves, second_halves, to_arrow_strings([""])[0])
    parts = pa.concat_arrays([first_halves, second_halves, joined])
    is_listed = to_numpy(pc.is_in(parts, _list_long_parts())).reshape(3, -1)
    has_hebrew_part = (is_listed[0] | is_listed[1]) & ~is_listed[2] & ~has_pattern(first_halves, _INFIX_ENDING)
    has_hebrew_part &= to_numpy(pc.utf8_length(first_halves)) >= _MIN_PART_LETTERS
    starts_word = has_pattern(first_halves, _CONSONANT_ENDING) & has_pattern(second_halves, _SILENT_ALEF)
    is_word = (to_numpy(pc.utf8_length(second_halves)) >= _MIN_PART_LETTERS) & ~has_pattern(second_halves, _SUFFIX)
    return is_word & (has_hebrew_part | starts_word | has_pattern(first_halves, _LINKING_ENDING))


@functools.cache
def _list_long_parts() -> pa.Array:
    """Return the listed words of Hebrew origin, folded, with each compound split into its parts."""
    parts = set(fold("\n".join(list_spellings())).replace("-", "\n").splitlines())
    return to_arrow_strings(part for part in parts if len(part) >= _MIN_PART_LETTERS)
