"""Keep a DuckDB statement from writing inside a lake. It guards against mistakes, and is no sandbox."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from zamler.errors import ZamlerError
from zamler.lake.tables import get_tables

_WRITING_KEYWORDS = {"copy", "export", "attach"}
_TOKEN = re.compile(r"'(?P<string>(?:[^']|'')*)'|\"(?P<identifier>[^\"]*)\"|(?P<word>\w+)(?!\w*')|.", re.DOTALL)


def check_output_paths(query: str, lake_root: str) -> None:
    """Raise `ZamlerError` if a statement of `query` could write inside a lake, or replace a directory with one."""
    for statement in duckdb.extract_statements(query):
        if statement.type != duckdb.StatementType.SELECT:
            for path in _find_output_paths(statement.query):
                resolved_path = Path(os.path.expanduser(path.removeprefix("file://"))).resolve()  # noqa: PTH111
                if Path(lake_root).is_relative_to(resolved_path) or _overlaps_lake(resolved_path):
                    raise ZamlerError(f"sql cannot write inside a lake, or over one; choose another path than {path}")


def _find_output_paths(statement: str) -> Iterator[str]:
    """Yield the target of COPY, and the strings outside parentheses in EXPORT, ATTACH, SET and PRAGMA."""
    content = statement.encode()  # the tokens' offsets are in bytes
    tokens = list(filter(None, (_TOKEN.match(content[offset:].decode()) for offset, _ in duckdb.tokenize(statement))))
    texts = [token[0].lower() for token in tokens]
    if not _WRITING_KEYWORDS.intersection(texts) and texts[:1] not in (["set"], ["pragma"]):
        return
    depth = 0
    for previous, token in zip(texts, tokens[1:], strict=False):
        depth += (previous == "(") - (previous == ")")
        if depth == 0 and token["string"] is not None and previous != "from":
            yield token["string"].replace("''", "'")
        elif depth == 0 and previous == "to":
            if not (name := token["identifier"] or token["word"]):
                raise ZamlerError("sql writes only to a path that is a plain quoted string")
            yield name


def _overlaps_lake(path: Path) -> bool:
    log_directories = (parent / table.name / "_delta_log" for parent in (path, *path.parents) for table in get_tables())
    return any(map(os.path.isdir, log_directories)) or (path.is_dir() and any(path.rglob("_delta_log")))
