"""CoNLL-U syntax: splitting into sentences and tokens, and writing."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.util.arrays import compute_run_indices, join_with_spaces, to_list_array

_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()
FIELD_COUNT = len(_COLUMNS)
Row = tuple[int, list[str]]  # a 1-based line number and the line's fields
Comments = dict[str, str]


def parse_sentences(text: str) -> Iterator[tuple[Comments, list[Row]]]:
    """Return the comments and the rows of each sentence of `text`. The comment `newdoc` is the document's id or "".

    The rows of a CoNLL-U Plus file are converted to the ten standard columns.
    """
    return split_sentences(_parse_lines(text))


def split_sentences(lines: Iterable[list[str] | Comments]) -> Iterator[tuple[Comments, list[Row]]]:
    """Group `lines` into sentences. Each line is its list of fields, an empty list if blank, or a comment's mapping."""
    comments: Comments = {}
    pending_comments: Comments = {}
    rows: list[Row] = []
    for line_number, line in enumerate(chain(lines, [[]]), start=1):
        if isinstance(line, dict):
            pending_comments |= line
            continue
        # Concatenated files may lack the blank line before a sentence's comments.
        if rows and (not line or (pending_comments and line[0].partition("-")[0] == "1")):
            yield comments, rows
            rows = []
        if line:
            if not rows:
                comments, pending_comments = pending_comments, {}
            rows.append((line_number, line))


def _parse_lines(text: str) -> Iterator[list[str] | Comments]:
    """Yield each line of `text` in the form that `split_sentences` takes."""
    columns = _COLUMNS
    for line_number, raw_line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        line = raw_line.strip().removeprefix("\ufeff")  # concatenated files keep their byte-order marks
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            key = re.sub("^newdoc[ _]id$", "newdoc", " ".join(key.split()))
            columns = value.split() if key == "global.columns" else columns
            yield {key: value.strip()}
        else:
            yield _parse_fields(line, columns, line_number) if line else []


def _parse_fields(line: str, columns: list[str], line_number: int) -> list[str]:
    """Split `line`, whose fields are `columns`, into the ten standard fields. An absent column is an underscore."""
    fields = line.split("\t")
    if len(fields) != len(columns):
        raise ZamlerError(f"line {line_number}: CoNLL-U has {len(columns)} tab-separated fields, not {len(fields)}")
    if columns is _COLUMNS:
        return fields
    if not {"ID", "FORM"} <= set(columns):
        raise ZamlerError(f"line {line_number}: global.columns must name the columns ID and FORM")
    return [fields[columns.index(name)] if name in columns else "_" for name in _COLUMNS]


def iterate_surface_tokens(rows: list[Row]) -> Iterator[tuple[Row, list[list[str]]]]:
    """Yield the row of each surface token, and the fields of its words: those in its range, or else its own."""
    remaining_rows = (row for row in rows if not re.fullmatch(r"\d+\.\d+", row[1][0]))  # skip empty nodes
    for line_number, fields in remaining_rows:
        id_match = re.fullmatch(r"(\d+)(?:-(\d+))?", fields[0])
        if not id_match:
            raise ZamlerError(f"line {line_number}: {fields[0]!r} is not a word's number or a range such as 4-5")
        parts = [fields]
        if id_match[2]:
            covered_ids = range(int(id_match[1]), int(id_match[2]) + 1)
            parts = [part for _, (_, part) in zip(covered_ids, remaining_rows, strict=False)]
            if len(covered_ids) < 2 or len(parts) < len(covered_ids) or parts[-1][0] != id_match[2]:
                raise ZamlerError(f"line {line_number}: the range {fields[0]} must precede its two or more parts")
        yield (line_number, fields), parts


def format_sentences(
    sentence_ids: pa.Array, sentence_offsets: np.ndarray, *, form: pa.Array, **columns: pa.Array
) -> pa.Array:
    """Return the CoNLL-U of each sentence as one string, including the blank line that ends it.

    `form` and `columns` have a string for each token, and `sentence_offsets` delimits the sentences in them. The keys
    of `columns` are column names in lower case. ID is computed, and an omitted column is "_".
    """
    word_ids = pa.array(compute_run_indices(np.diff(sentence_offsets)) + 1).cast(pa.string())
    rows = pc.binary_join_element_wise(word_ids, form, *(columns.get(name.lower(), "_") for name in _COLUMNS[2:]), "\t")
    texts = join_with_spaces(form, sentence_offsets)
    bodies = pc.binary_join(to_list_array(rows, sentence_offsets), "\n")
    return pc.binary_join_element_wise("# sent_id = ", sentence_ids, "\n# text = ", texts, "\n", bodies, "\n\n", "")
