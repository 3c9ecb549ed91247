"""Distinguish a closing single quotation mark from an apostrophe or a geresh, which stays in its word."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.characters import APOSTROPHES
from zamler.util.arrays import has_pattern, to_arrow, to_arrow_strings, to_numpy

_MAX_QUOTATION_TOKENS = 200
# A letter or a numeral with a geresh, and the usual abbreviations.
_ABBREVIATION = f"^(?:\\pL\\pM*|ו?[כג]ו|ו?כדו|שי|שתחי|תחי|עמ|מס|פּ?ראָ?פֿ?)[{APOSTROPHES}]$"


class Quotations(NamedTuple):
    """Token indices, one entry for each opening single quotation mark."""

    starts: np.ndarray
    limits: np.ndarray  # the tokens before this one were searched for the closing mark
    attached_ends: np.ndarray  # only for the quotations whose closing mark is the last character of a word

    def contains(self, indices: np.ndarray) -> np.ndarray:
        """Return whether each of the token `indices` lies after an opening mark and before its limit."""
        return indices < np.append(0, self.limits)[np.searchsorted(self.starts, indices)]


def find_quotations(
    words: pa.DictionaryArray, has_space_before: np.ndarray, is_paragraph_start: np.ndarray
) -> Quotations:
    """Find the single-quoted spans of `words`. Each ends in its paragraph, at the latest with the next `'` token."""
    types, type_ids = words.dictionary, to_numpy(words.indices)
    marks = np.flatnonzero(type_ids == pc.index(types, to_arrow_strings("'")[0]).as_py())
    if not len(marks):
        return Quotations(marks, marks, marks)

    def is_word(indices: np.ndarray) -> np.ndarray:
        return has_pattern(types.take(type_ids.take(indices, mode="clip")), r"[\pL\pN]")

    has_space = np.append(has_space_before, True)
    follows_bracket = has_pattern(types.take(type_ids[marks - 1]), r'^[(\["-]$')
    is_opening = (has_space[marks] | follows_bracket) & ~has_space[marks + 1] & is_word(marks + 1)
    starts, next_marks = marks[is_opening], np.append(marks, len(words))[1:][is_opening]
    paragraph_starts = np.append(np.flatnonzero(is_paragraph_start), len(words))
    paragraph_ends = paragraph_starts[np.searchsorted(paragraph_starts, starts, "right")]
    limits = np.minimum(paragraph_ends, starts + _MAX_QUOTATION_TOKENS)
    is_closed = (next_marks < limits) & ~np.isin(next_marks, starts)
    limits = np.minimum(limits, next_marks + 1)

    may_close = to_numpy(pc.is_in(pc.utf8_slice_codeunits(types, -1), to_arrow_strings(APOSTROPHES))).copy()
    may_close[may_close] = ~has_pattern(types.filter(to_arrow(may_close)), f"{_ABBREVIATION}|^.$")
    candidates = np.append(np.flatnonzero(may_close.take(type_ids)), len(words))
    ends = candidates[np.searchsorted(candidates, starts)]
    return Quotations(starts, limits, ends[(ends < limits) & ~is_closed])


def split_closing_marks(
    words: pa.DictionaryArray, has_space_before: np.ndarray, indices: np.ndarray
) -> tuple[pa.DictionaryArray, np.ndarray]:
    """Split the last character of each word at `indices` off as the token `'`. Return both arrays, updated."""
    types, type_ids = words.dictionary, to_numpy(words.indices).copy()
    stems = pc.utf8_slice_codeunits(types.take(type_ids[indices]), 0, -1)
    # The ids of `types` are unchanged.
    encoded = pc.dictionary_encode(pa.concat_arrays([types, stems, to_arrow_strings("'")]))
    *stem_ids, mark_id = to_numpy(encoded.indices)[len(types) :]
    type_ids[indices] = stem_ids
    split_words = pa.DictionaryArray.from_arrays(np.insert(type_ids, indices + 1, mark_id), encoded.dictionary)
    return split_words, np.insert(has_space_before, indices + 1, False)
