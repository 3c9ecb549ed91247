"""The CQL lexer, and the error that reports a position in a query."""

import re
import unicodedata
from typing import NamedTuple

from zamler.errors import ZamlerError

_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\ufb1e"
_LETTER = rf"[\w{_MARKS}]"
_YIDDISH = f"[א-ײ\ufb1d-\ufb4f{_MARKS}]"
# Editors insert these around right-to-left text.
_INVISIBLE = "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
# Word processors substitute curly quotation marks. One between two Yiddish letters is part of the word, as in תנ"ך.
_TOKEN_PATTERN = re.compile(
    rf"""(?P<space>[\s{_INVISIBLE}]+)
    |["“”„״](?P<string>(?:\\.|""|““|””|(?<={_YIDDISH})["“”״](?={_YIDDISH})|[^\\"“”״])*)["“”״]
    |['‘](?P<quoted>(?:\\.|''|’’|(?<={_YIDDISH})['’](?={_YIDDISH})|[^\\'’])*)['’]
    |(?P<boundary></?\s*s\s*>)
    |(?P<sentence><\s*s\s*/\s*>)
    |%(?P<flags>[a-z]*)
    |(?P<word>{_LETTER}(?:[{_INVISIBLE}'’׳"״\u05be\u2010⸗-]*{_LETTER})*['’׳]?)
    |(?P<operator>::|!=|<=|>=|==|\S)""",
    re.VERBOSE | re.DOTALL,
)
# As in CQP, a doubled delimiter stands for itself.
_DOUBLED_QUOTES = {"string": re.compile(r'\\.|(["“”])\1'), "quoted": re.compile(r"\\.|(['’])\1")}
_EXCERPT_RADIUS = 50  # characters on either side of an error


class QueryError(ZamlerError):
    """An invalid query. If `query` is given, the message quotes it with a caret under the 0-based `position`."""

    def __init__(self, reason: str, query: str = "", position: int = 0) -> None:
        self.reason, self.query, self.position = reason, query, position
        before = query[max(position - _EXCERPT_RADIUS, 0) : position]
        after = query[position : position + _EXCERPT_RADIUS]
        indent = sum(unicodedata.category(character) not in ("Mn", "Cf") for character in before)
        excerpt = "".join(" " if unicodedata.category(character) == "Cc" else character for character in before + after)
        super().__init__(f"{reason}, at character {position + 1}:\n  {excerpt}\n  {' ' * indent}^" if query else reason)

    def __reduce__(self) -> tuple[type, tuple[str, str, int]]:
        return QueryError, (self.reason, self.query, self.position)


class QueryToken(NamedTuple):
    kind: str  # string, boundary, sentence, flags, word, operator or end
    text: str
    position: int


def tokenize_query(query: str) -> list[QueryToken]:
    """Split `query` into tokens, drop the whitespace, and append a token of the kind `end`."""
    tokens = []
    for token_match in _TOKEN_PATTERN.finditer(query):
        kind = str(token_match.lastgroup)
        if kind == "operator" and token_match[0] in "\"“”„״'‘":
            raise QueryError("this quotation mark is never closed", query, token_match.start())
        if kind in _DOUBLED_QUOTES:
            text = _DOUBLED_QUOTES[kind].sub(lambda match: match[1] or match[0], token_match[kind])
            tokens.append(QueryToken("string", text, token_match.start()))
        elif kind != "space":
            tokens.append(QueryToken(kind, token_match[kind], token_match.start()))
    return [*tokens, QueryToken("end", "", len(query))]
