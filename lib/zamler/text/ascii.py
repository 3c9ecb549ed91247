"""The reversible ASCII notation of Kulick and others, extended to represent any Unicode text.

Latin letters, and the symbols that the notation itself uses, are written between angle brackets: `<Paris>`.
Any other character is written there as its code point: `<+E9>`.
"""

import re
import sys

from zamler.errors import ZamlerError
from zamler.text.cleaning import replace_all

_LETTERS = dict(zip("אבגדהוזחטיךכלםמןנסעףפץצקרשתװױײ", "AbgdhvzHtyXxlMmNnseF&Qqkr$SVWY", strict=True))
_POINTS = dict(zip("\u05b4\u05b7\u05b8\u05bc\u05bf\u05c2\u05b0\u05b5\u05b6", "iao@^#\\{}", strict=True))
_PUNCTUATION = {"\u05be": "_", "\u05f3": "`", "\u05f4": "G"}  # maqaf, geresh, gershayim: an extension
_UNCHANGED = {character: character for character in "0123456789!\"%'()*,-./:;=?[]| \t\n\r\f"}
_POINTED_LETTERS = {
    "ב\u05b7\u05bc": "Ba",
    "ב\u05b8\u05bc": "Bo",
    "ב\u05bc": "B",
    "ו\u05bc": "U",
    "פ\u05bc": "p",
    "כ\u05bc": "K",
    "ת\u05bc": "T",
    "װ\u05bc": "Z",
    "ב\u05bf": "~",
    "פ\u05bf": "f",
    "כ\u05bf": "R",
    "ש\u05c2": "C",
}
_CHANGED_CODES = _LETTERS | _POINTS | _PUNCTUATION
_CODES = _CHANGED_CODES | _UNCHANGED
_PAIR_CODES = {replace_all(letter, _CHANGED_CODES): code for letter, code in _POINTED_LETTERS.items()}
_FROM_CODES = {code: script for script, code in (_CODES | _POINTED_LETTERS).items()}

_QUOTABLE = r"A-Za-z#$&@\\^_`{}~"
_UNCODED = re.compile(rf"([{_QUOTABLE}]+|[^{re.escape(''.join(_CODES))}])")
# A dagesh that precedes its vowel keeps a separate code, as decoding would otherwise swap the two.
_PAIR = re.compile("(?!b@[ao])(?:" + "|".join(map(re.escape, _PAIR_CODES)) + ")")
_CODE = re.compile(rf"<([{_QUOTABLE}]+)>|<\+([0-9A-F]{{1,6}})>|B[ao]|.", re.DOTALL)


def to_ascii(text: str) -> str:
    """Convert `text` to the ASCII notation. `from_ascii` inverts this exactly."""
    parts = _UNCODED.split(text)
    parts[::2] = map(_encode_script, parts[::2])
    parts[1::2] = map(_quote_run, parts[1::2])
    return "".join(parts)


def from_ascii(notation: str) -> str:
    """Convert the ASCII `notation` to Unicode text. Raise `ZamlerError` for a character that is not a code."""
    return _CODE.sub(_decode_match, notation)


def _encode_script(script: str) -> str:
    """Convert `script`, all of whose characters have a code, to the ASCII notation."""
    return _PAIR.sub(lambda pair: _PAIR_CODES[pair[0]], replace_all(script, _CHANGED_CODES))


def _quote_run(run: str) -> str:
    """Put `run` in angle brackets: literally if it is quotable ASCII, and otherwise as a code point."""
    return f"<{run}>" if re.match(f"[{_QUOTABLE}]", run) else f"<+{ord(run):X}>"


def _decode_match(match: re.Match[str]) -> str:
    """Return the text that one match of `_CODE` stands for."""
    code, quoted, code_point = match.group(0, 1, 2)
    if quoted:
        return quoted
    if code_point and int(code_point, 16) <= sys.maxunicode:
        return chr(int(code_point, 16))
    if code in _FROM_CODES:
        return _FROM_CODES[code]
    raise ZamlerError(f"{code!r} is not in the ASCII notation; Latin letters are written as <Paris>")
