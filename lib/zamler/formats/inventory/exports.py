"""Detection of zamler's own output, so that a result saved among the books is not read as a book or a catalogue."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

_REASON = "it is zamler's own output, which is never input; move it out of the books directory"
_CSV_ADVICE = ", or to use it as a catalogue keep only the columns doc_id, title, author and year"
_HEAD_BYTES = 1 << 16
# The columns of a concordance, a frequency list, a table of sentences or tokens, and a table of books.
_RESULT_COLUMNS = (
    {"before", "hit", "after"},
    *({"doc_id", name} for name in ("hits", "sentence_id", "word", "token_count", "duplicate_of", "fingerprint")),
)
_CONLLU_TOKEN = re.compile(r"\d+\t[^\t]+\t_\t.*\t(?:Hit=Yes|(?:ArcConfidence=\d\.\d\d\|)?Confidence=\d\.\d\d)")
_TABLE_HEADER = re.compile(r" *[a-z_][!-~]*(?: +[!-~]+)*\n-+(?:  -+)+")
_TAGGED_TOKEN = re.compile(r"\S+\t[A-Z][A-Z0-9$~+_-]*")
_WORD_VECTOR = re.compile(r"\S+(?: -?\d+(?:\.\d+)?(?:e[-+]?\d+)?){8,}")


def get_export_reason(path: str, content: bytes) -> str | None:
    """Return the reject reason if `content` starts like a zamler command's output with the suffix of `path`."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix not in _CHECKS:
        return None
    lines = content[:_HEAD_BYTES].decode("utf-8-sig", "replace").splitlines()
    complete_lines = lines[:-1] if len(content) > _HEAD_BYTES else lines
    if any(complete_lines) and _CHECKS[suffix](complete_lines):
        return _REASON + (_CSV_ADVICE if suffix == ".csv" else "")
    return None


def _is_result_csv(lines: list[str]) -> bool:
    columns = {name.strip('" ') for name in re.split("[,;\t]", lines[0])}
    return any(result_columns <= columns for result_columns in _RESULT_COLUMNS)


def _is_tagged_conllu(lines: list[str]) -> bool:
    return any(map(_CONLLU_TOKEN.fullmatch, lines))


def _is_tagged_json(lines: list[str]) -> bool:
    return lines[0].startswith('{"words": [') and '"confidences": [' in lines[0]


def _is_result_text(lines: list[str]) -> bool:
    """Return whether `lines` are a result table, the tagger's tab-separated output, or word vectors."""
    return bool(
        _TABLE_HEADER.fullmatch("\n".join(lines[:2]))
        or ("" in lines and all(map(_TAGGED_TOKEN.fullmatch, filter(None, lines))))
        or (len(lines) > 1 and "." in lines[1] and all(map(_WORD_VECTOR.fullmatch, lines[1:])))
    )


_CHECKS: dict[str, Callable[[list[str]], bool]] = {
    ".csv": _is_result_csv,
    ".conllu": _is_tagged_conllu,
    **dict.fromkeys([".jsonl", ".ndjson"], _is_tagged_json),
    ".txt": _is_result_text,
}
