"""The parser for bracketed trees, as in the Penn treebanks' .psd files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from zamler.errors import ZamlerError

_TREE_TOKEN = re.compile(r"\(\s*([^()\s]+)\s+([^()\s]+)\s*\)|(\()[^()\s]*|(\))|\S+")
_NON_WORD_LEAF = re.compile(r"0$|\*|\{[A-Z]+:")  # an empty word, a trace, or a {COM:comment}


class Leaf(NamedTuple):
    tag: str
    word: str


class PennTree(NamedTuple):
    """The id and the word leaves of a tree. Its phrase structure is not kept."""

    id: str
    leaves: list[Leaf]


def parse_penn_trees(text: str) -> Iterator[PennTree]:
    """Yield each tree in `text` that has a word. The id of a tree without an ID node is its 1-based number."""
    depth = tree_count = tree_start = 0
    tree_id, leaves = "", []
    for match in _TREE_TOKEN.finditer(text):
        tag, word, opening, closing = match.groups()
        if not depth and not opening:
            raise _make_syntax_error(text, match.start(), f"{match[0]!r} stands outside any tree")
        if opening:
            tree_start, depth = tree_start if depth else match.start(), depth + 1
        elif tag == "ID":
            tree_id = word
        elif tag and tag != "CODE" and not _NON_WORD_LEAF.match(word):
            leaves.append(Leaf(tag, word))
        elif closing and not (depth := depth - 1):
            tree_count += 1
            if leaves:
                yield PennTree(tree_id or str(tree_count), leaves)
            tree_id, leaves = "", []
    if depth:
        raise _make_syntax_error(text, tree_start, "the tree that starts here lacks a closing bracket")


def parse_name_year(name: str) -> int | None:
    """Return the year at the start of the text name `name`, or None if it is absent or partial, as in 19xx."""
    return int(name[:4]) if re.match(r"[0-9]{4}", name) else None


def _make_syntax_error(text: str, offset: int, message: str) -> ZamlerError:
    """Return an error that prefixes `message` with the line number of the character `offset` in `text`."""
    line_number = text.count("\n", 0, offset) + 1
    return ZamlerError(f"line {line_number}: {message}")
