"""The reader for gold part-of-speech data: the converted PPCHY, CoNLL-U, or a word and its tag on each line."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import PurePosixPath

from zamler.errors import ZamlerError
from zamler.formats.conllu import FIELD_COUNT, Comments, Row, iterate_surface_tokens, split_sentences
from zamler.formats.spreadsheet import MAX_TITLE_ROWS, normalize_headings, unquote_cell
from zamler.text.cleaning import clean_text
from zamler.text.tags import FUSION_MARK
from zamler.util import files
from zamler.util.decoding import read_text

SUFFIXES = (".txt", ".tsv", ".conllu")
_PPCHY_FIELD_COUNT = 6


@dataclass(frozen=True)
class GoldSentence:
    """A tagged sentence. `file` is the path of its file, relative to the gold directory."""

    file: str
    number: int  # 0-based index within the file
    words: list[str]
    tags: list[str]


def read_gold(location: str, conllu_tags: str = "xpos") -> list[GoldSentence]:
    """Return the sentences of the file, or of the gold files under the directory, at `location`.

    `conllu_tags` selects the CoNLL-U column, "xpos" or "upos". A fused word is one token with a compound tag.
    """
    location = files.make_absolute(location)
    sentences = []
    for source in files.list_input_files(location, SUFFIXES):
        name = source.removeprefix(location + "/") if source != location else PurePosixPath(source).name
        with files.add_error_location(source):
            for number, (_, rows) in enumerate(split_sentences(_parse_lines(read_text(source)))):
                words, tags = zip(*_parse_tokens(rows, conllu_tags), strict=True)
                sentences.append(GoldSentence(name, number, list(words), list(tags)))
    if not sentences:
        raise ZamlerError(f"{location} has no tagged sentences in {', '.join(SUFFIXES)} files")
    return sentences


def _parse_lines(text: str) -> Iterator[list[str] | Comments]:
    """Yield each line of `text` in the form that `split_sentences` takes. The content of a comment is dropped."""
    lines = _split_lines(clean_text(text).split("\n"))
    is_ppchy = next((fields[0] for fields in lines if any(fields)), "") == "SENT"
    for fields in lines:
        if not any(fields) or (is_ppchy and fields[0] == "SENT"):
            yield []
        else:
            yield {} if fields[0].startswith("#") and len(fields) != 2 else fields  # "#" may be a word


def _split_lines(lines: list[str]) -> list[list[str]]:
    """Return the fields of each line. Under the headings `word` and `tag`, these are the cells of those two columns."""
    for (header_index, line), separator in product(enumerate(lines[:MAX_TITLE_ROWS]), "\t,;"):
        headings = normalize_headings(line.split(separator))
        if {"word", "tag"} <= set(headings):
            word_index, tag_index = headings.index("word"), headings.index("tag")
            rows: list[list[str]] = [[""]] * (header_index + 1)
            for data_line in lines[header_index + 1 :]:
                cells = _split_cells(data_line, separator)
                if data_line == line or not any(cells):
                    rows.append([""])
                elif max(word_index, tag_index) < len(cells) and not any(cells[len(headings) :]):
                    rows.append([cells[word_index], cells[tag_index]])
                else:  # a comment, or an invalid row that `_parse_tokens` reports
                    rows.append(_split_fields(data_line))
            return rows
    return list(map(_split_fields, lines))


def _split_fields(line: str) -> list[str]:
    """Split `line` at tabs, without trailing empty fields."""
    return [field.strip() for field in line.rstrip().split("\t")]


def _split_cells(line: str, separator: str) -> list[str]:
    """Split `line` at `separator`. A tab-separated cell keeps its quotation marks, which may be the word itself."""
    cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator), [])
    return [cell.strip() for cell in cells]


def _parse_tokens(rows: list[Row], conllu_tags: str) -> Iterator[tuple[str, str]]:
    """Yield (word, tag) for each surface token of one sentence. The field count of `rows` determines the format."""
    field_count = len(rows[0][1])
    for line_number, fields in rows:
        if len(fields) != field_count or field_count not in (2, _PPCHY_FIELD_COUNT, FIELD_COUNT):
            raise ZamlerError(
                f"line {line_number}: found {len(fields)} tab-separated field(s); "
                "every row needs a word and its tag, or the PPCHY's 6 fields, or CoNLL-U's 10"
            )
    if field_count == 2:
        tokens = ((line_number, unquote_cell(word), unquote_cell(tag)) for line_number, (word, tag) in rows)
    elif field_count == _PPCHY_FIELD_COUNT:
        tokens = ((line_number, fields[3], fields[2]) for (line_number, fields), _ in iterate_surface_tokens(rows))
    else:
        tokens = (
            (line_number, fields[1], FUSION_MARK.join(_get_conllu_tag(part, conllu_tags) for part in parts))
            for (line_number, fields), parts in iterate_surface_tokens(rows)
        )
    for line_number, word, tag in tokens:
        if not word or tag == "_" or len(tag.split()) != 1:
            raise ZamlerError(f"line {line_number}: expected a word and a tag without spaces, not {word!r} {tag!r}")
        yield "".join(word.split()), tag


def _get_conllu_tag(fields: list[str], column: str) -> str:
    """Return the tag in `column` of the CoNLL-U `fields`. An empty XPOS falls back to UPOS."""
    upos, xpos = fields[3:5]
    return xpos if column == "xpos" and xpos != "_" else upos
