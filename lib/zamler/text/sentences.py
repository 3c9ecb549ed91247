"""Sentence boundary detection."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.util.arrays import to_numpy

_OTHER, _STOP, _CLOSER, _QUOTE, _PAUSE = range(5)
_KINDS = {
    _STOP: [".", "?", "!", "...", "\u05c3"],  # with the sof pasuq
    _CLOSER: [")", "]", "}"],
    _QUOTE: ['"', "'"],
    _PAUSE: [",", ";", ":"],
}


def find_sentence_starts(
    words: pa.DictionaryArray, has_space_before: np.ndarray, is_paragraph_start: np.ndarray
) -> np.ndarray:
    """Return a mask of the `words` that start a sentence. Both other arguments are masks over `words`."""
    type_kinds = np.full(len(words.dictionary), _OTHER, np.int8)
    for kind, marks in _KINDS.items():
        type_kinds[to_numpy(pc.is_in(words.dictionary, pa.array(marks)))] = kind
    kinds = type_kinds[to_numpy(words.indices)]

    # A quotation mark or an ellipsis that is attached to the next word belongs to that word's sentence.
    is_attached_to_next = has_space_before & np.append(~has_space_before[1:] & (kinds[1:] == _OTHER), False)
    is_opening_quote = (kinds == _QUOTE) & has_space_before & np.append(~has_space_before[1:], False)
    is_leading_ellipsis = is_attached_to_next & (kinds == _STOP) & _shift_right(kinds == _STOP)
    is_trailing = (kinds != _OTHER) & ~is_opening_quote & ~is_leading_ellipsis

    # The stop may be followed by closing marks, which the sentence keeps.
    is_closing = is_trailing & ((kinds == _CLOSER) | (kinds == _QUOTE)) & ~is_paragraph_start
    last_non_closing = np.maximum.accumulate(np.where(is_closing, 0, np.arange(len(kinds), dtype=np.int32)))
    has_ended = (is_trailing & (kinds == _STOP) & ~is_paragraph_start)[last_non_closing]
    return is_paragraph_start | (_shift_right(has_ended) & ~is_trailing)


def _shift_right(flags: np.ndarray) -> np.ndarray:
    """Return each element's predecessor in `flags`, and False for the first."""
    return np.append(False, flags)[:-1]
