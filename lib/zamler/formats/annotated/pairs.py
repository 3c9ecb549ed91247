"""Readers for pairs of historical and standard spellings and for word lists, in TSV or CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.spreadsheet import MAX_TITLE_ROWS, SAMPLE_ROW_COUNT, NumberedRow, find_columns, split_rows
from zamler.util import files
from zamler.util.arrays import to_arrow_strings
from zamler.util.decoding import decode_text

_HEADINGS = {
    "word": "historical old original variant source word token".split(),
    "form": "modern modernised modernized standard normalised normalized normal norm new target yivo".split(),
    "count": "count frequency freq".split(),
    "lemma": ["lemma"],
    "note": "note century period writer author dialect".split(),
}
_COUNT = re.compile(r"(\d{1,3}(?:[,.'’\s]\d{3}){1,2}|\d{1,9})(?:[.,]00?)?")
_Layout = tuple[dict[str, int], int, list[NumberedRow]]  # column index by field, column count, data rows


@dataclass(frozen=True)
class SpellingPairs:
    """Parallel columns of historical `words`, their standard `forms`, and the `counts` of the pairs."""

    words: pa.Array
    forms: pa.Array
    counts: np.ndarray
    is_running_text: bool = True  # whether the rows are the tokens of a text, in order
    lemmas: pa.Array | None = None
    notes: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> "SpellingPairs":
        """Return the pairs at the indices `rows`."""
        words, forms = self.words.take(rows), self.forms.take(rows)
        lemmas, notes = (None if column is None else column.take(rows) for column in (self.lemmas, self.notes))
        return SpellingPairs(words, forms, self.counts[rows], self.is_running_text, lemmas, notes)


@dataclass(frozen=True)
class WordList:
    """Parallel columns of `words` and their occurrence `counts`."""

    words: pa.Array
    counts: np.ndarray


def read_pairs(location: str) -> SpellingPairs:
    """Read the pairs at `location`. Without a header, the columns are the word, its form and an optional count."""
    with files.add_error_location(location):
        rows = _read_rows(location)
        columns, column_count, rows = _find_header(rows, ["word", "form"]) or _infer_columns(rows, ["word", "form"])
        # Corpora mark punctuation that an editor added or dropped by an empty cell beside it.
        rows = [row for row in rows if (all(row[1][:2]) and len(row[1]) > 1) or re.search(r"\w", "".join(row[1]))]
        cells = _extract_columns(rows, columns, column_count, {"word": "old spelling", "form": "standard spelling"})
        arrays = {name: to_arrow_strings(values) for name, values in cells.items() if name != "count"}
        counts, lemmas, notes = _parse_counts(rows, cells), arrays.get("lemma"), arrays.get("note")
        return SpellingPairs(arrays["word"], arrays["form"], counts, "count" not in cells, lemmas, notes)


def read_word_list(locations: Sequence[str]) -> WordList:
    """Concatenate the word lists at `locations`, which have a word and an optional count on each line."""
    words, counts = [], []
    for location in locations:
        with files.add_error_location(location):
            rows = _read_rows(location, "\t;, ")
            columns, column_count, rows = _find_header(rows, ["word", "count"]) or _infer_columns(rows, ["word"])
            cells = _extract_columns(rows, columns, column_count, {"word": "word"})
            file_counts = _parse_counts(rows, cells)
            is_total = cells["word"][-1] in ("Total", "TOTAL") and 2 * file_counts[-1] == file_counts.sum()
            word_count = len(rows) - int(is_total and "count" in cells)  # without a spreadsheet's sum row
            words += cells["word"][:word_count]
            counts.append(file_counts[:word_count])
    return WordList(to_arrow_strings(words), np.concatenate(counts))


def _read_rows(location: str, separators: str = "\t;,|") -> list[NumberedRow]:
    """Return the non-blank rows of the file at `location`, which may be compressed."""
    return list(split_rows(decode_text(files.read_decompressed(files.make_absolute(location))), separators))


def _find_header(rows: list[NumberedRow], required_fields: list[str]) -> _Layout | None:
    """Return the layout that the header of `rows` gives, or None if no row names the `required_fields`."""
    for index, (_, headings) in enumerate(islice(rows, MAX_TITLE_ROWS)):
        names = [re.sub(r"(?<=\w)[\W_](?:spelling|form|word)$|[\W_]", "", cell.lower()) for cell in headings]
        columns = find_columns(names, _HEADINGS)
        if set(required_fields) <= set(columns):
            return columns, len(headings), [row for row in rows[index + 1 :] if row[1] != headings]
        if index == 0 and len(columns) == len(headings) > 1:
            missing_field = next(name for name in required_fields if name not in columns)
            raise ZamlerError(f"line {rows[0][0]}: the headings lack a column such as {_HEADINGS[missing_field][0]!r}")
    return None


def _infer_columns(rows: list[NumberedRow], names: list[str]) -> _Layout:
    """Return the layout of headerless `rows`: `names`, then a count if most rows have more cells."""
    sample = [cells for _, cells in rows[:SAMPLE_ROW_COUNT]]
    has_counts = 2 * sum(len(cells) > len(names) for cells in sample) > len(sample)
    columns = [*names, "count"] if has_counts else names
    return {name: index for index, name in enumerate(columns)}, len(columns), rows


def _extract_columns(
    rows: list[NumberedRow], columns: dict[str, int], column_count: int, required_fields: dict[str, str]
) -> dict[str, list[str]]:
    """Pad `rows` to `column_count` cells and return the values of each of `columns`.

    `required_fields` maps each field that must not be empty to its description in the error message.
    """
    if not rows:
        raise ZamlerError("it has no words")
    for line_number, cells in rows:
        if len(cells) > column_count:
            raise ZamlerError(f"line {line_number}: it has {len(cells)} cells; expected at most {column_count}")
        cells += [""] * (column_count - len(cells))
        for name, description in required_fields.items():
            if not cells[columns[name]]:
                raise ZamlerError(f"line {line_number}: it has no {description}; use tabs, commas or semicolons")
    return {name: [cells[index] for _, cells in rows] for name, index in columns.items()}


def _parse_scientific(cell: str) -> int:
    """Return the count that a spreadsheet wrote as 1.2E+03, or 0 if `cell` is not an integer in that notation."""
    value = Decimal(cell) if re.fullmatch(r"\d(\.\d+)?[Ee]\+?0*[0-8]", cell) else Decimal(0)
    return int(value) if value == int(value) else 0


def _parse_counts(rows: list[NumberedRow], cells: dict[str, list[str]]) -> np.ndarray:
    """Return the parsed column "count" of `cells`, or ones if it is absent. `rows` supplies line numbers."""
    counts = np.ones(len(rows), np.int64)
    for index, cell in enumerate(cells.get("count", [])):
        match = _COUNT.fullmatch(cell)
        counts[index] = int(re.sub(r"\D", "", match[1])) if match else _parse_scientific(cell)
        if not counts[index]:
            raise ZamlerError(
                f"line {rows[index][0]}: {cell!r} is not a count from 1 to 999,999,999; if the columns contain "
                "something else, give them headings such as historical, modern and lemma"
            )
    return counts
