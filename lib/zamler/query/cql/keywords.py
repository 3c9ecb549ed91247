"""The reserved words of CQP and BlackLab. Unquoted in CQL, they are operators or errors, never search terms."""

import re

# CQP's `on`, `to` and `host` and BlackLab's `in` are omitted. They are common romanised words, and in those
# languages they only follow another reserved word or start a server command.
_CQP_KEYWORDS = frozenset(
    """asc ascending by cat cd collocate contains count cut def define delete desc descending diff difference discard
    dump exclusive exit expand farthest foreach from group inclusive info inter intersect intersection join keyword
    left leftmost macro match matchend matches maximal meet nearest no not off randomize reduce reverse right
    rightmost save set show size sleep sort source subset tabulate target undump union unlock user where with
    without yes MU NULL TAB""".split()
)
_CASE_INSENSITIVE_KEYWORDS = frozenset(["within", "containing", "overlap", "expand", "cut", "_"])

# A query of bare words is a phrase, unless it has one of these clauses.
CLAUSE_PATTERN = re.compile(
    r"""\bwithin\s+(?:[sp]|\d+|text)\b | \scut\s+\d+[\s;]*$ | \sexpand\s+(?:(?:left|right)\s+)?to\s+(?:[sp]|\d+)\b
    | \ssort\s+by\s+(?:word|tag|pos|lemma)\b | \s(?:containing|within|overlap)\s+["“”„'‘א-ײ]
    | [א-ײ]\S*\s+!?(?:containing|within|overlap)\s""",
    re.VERBOSE | re.IGNORECASE,
)


def is_keyword(word: str) -> bool:
    return word in _CQP_KEYWORDS or word.lower() in _CASE_INSENSITIVE_KEYWORDS
