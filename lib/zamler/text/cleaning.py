"""Remove the invisible differences between texts: control characters, presentation forms and line ends."""

import re
import unicodedata
from collections.abc import Mapping

import regex

from zamler.text.characters import PARAGRAPH_END

_INVISIBLE = r"[\p{Cf}\p{Cc}\p{Variation_Selector}\u034f]"
# NFC does not change wide letters and some ligatures, and NFKC on all text would turn ² into 2.
_PRESENTATION_FORM = r"[\ufb00-\ufb4f]"
# The first character class only skips ordinary text quickly.
_TO_REPLACE = regex.compile(rf"[^\n -~\u0590-\u05ff](?<=(?!\s)(?:{_INVISIBLE}|({_PRESENTATION_FORM})))")
VISIBLE = "[^\\p{Cf}\\p{Cc}\\p{Z}\u034f\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]"  # also valid in RE2
_FIND_VISIBLE = regex.compile(VISIBLE).search
_NOT_PLAIN = r"[^\t\n\f\r -~א-תװ-״\u05be\u2010-\u2027«»¬]"
# Matches from the first character that may need cleaning to the end of its line. Plain characters need none, and
# neither does a Hebrew point between two plain characters.
_LINE_SUFFIX_TO_CLEAN = re.compile(rf"({_NOT_PLAIN}(?:{_NOT_PLAIN}|(?<![\u0591-\u05c7])).*)")
_LINE_ENDS = {**dict.fromkeys(["\r\n", "\r", "\v", "\x85", "\u2028"], "\n"), PARAGRAPH_END: PARAGRAPH_END + "\n"}


def clean_text(text: str) -> str:
    """Remove invisible characters from `text`, expand its presentation forms and convert it to NFC."""
    parts = _LINE_SUFFIX_TO_CLEAN.split(text)
    for index in range(1, len(parts), 2):  # include the preceding letter, with which a mark may compose
        parts[index - 1], suffix = parts[index - 1][:-1], parts[index - 1][-1:] + parts[index]
        parts[index] = unicodedata.normalize("NFC", _TO_REPLACE.sub(_expand_presentation_form, suffix))
    return "".join(parts)


def replace_all(text: str, replacements: Mapping[str, str]) -> str:
    """Apply `replacements` to `text` in order, which is several times faster than `str.translate`."""
    for old, new in replacements.items():
        if old[0] in text:  # far faster than a `replace` that finds nothing
            text = text.replace(old, new)
    return text


def normalize_line_ends(text: str) -> str:
    """Replace every kind of line end in `text` with a newline, and add one after each `PARAGRAPH_END`."""
    return replace_all(text, _LINE_ENDS)


def is_blank(text: str) -> bool:
    """Return whether `text` has no visible character."""
    return _FIND_VISIBLE(text) is None


def _expand_presentation_form(match: regex.Match[str]) -> str:
    """Return the NFKC form of a matched presentation form, or "" for a matched invisible character."""
    return unicodedata.normalize("NFKC", match[1] or "")
