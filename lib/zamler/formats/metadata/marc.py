"""Readers for MARC 21 bibliographic records in ISO 2709 (UTF-8 or MARC-8) and MARCXML. Hebrew script is preferred."""

import logging
import re
from collections.abc import Iterator

import pymarc
from lxml import etree

from zamler.formats.items import CatalogueRecord, ReadError, collapse_whitespace
from zamler.formats.metadata.catalogue_ids import find_catalogue_id
from zamler.formats.metadata.catalogues import MARC_RANK
from zamler.formats.metadata.years import parse_year
from zamler.text.cleaning import clean_text

_RECORD_TERMINATOR, _FIELD_TERMINATOR, _ESCAPE = b"\x1d", b"\x1e", b"\x1b"
_PADDING = b"\r\n\t \x00\x1a"  # bytes that exporters put between records
_LEADER_SIZE, _DIRECTORY_ENTRY_SIZE = 24, 12
_IMPRINT_FUNCTIONS = "10234"  # field 264's second indicator, best first: publication first, copyright last
_MAX_QUESTIONABLE_YEARS = 9  # a longer range of possible years is a decade or a century
# A subfield ends with the punctuation that separates it from the next. An initial keeps its period.
_CLOSING_MARKS = re.compile(r"(?:(?<=\w\w)\.|(?<=[\d)\]])\.|[\s/:;,=])+$")
_OMITTED_PUNCTUATION = {"b": " :", "n": ".", "p": "."}  # before each subfield of a title
_CHARACTER_REFERENCE = re.compile(r"&#x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4});")  # for a character that MARC-8 lacks

logging.getLogger("pymarc").addHandler(logging.NullHandler())  # pymarc logs every field with invalid indicators


def read_marc_xml(root: etree._Element) -> Iterator[CatalogueRecord]:
    """Read every record under `root`, which may be an OAI-PMH or SRU response."""
    for element in root.iter("{*}record"):
        record = pymarc.Record()
        for control in element.iterfind("{*}controlfield"):
            record.add_field(pymarc.Field(control.get("tag", ""), data=control.text or ""))
        for field in element.iterfind("{*}datafield"):
            children = field.iterfind("{*}subfield")
            subfields = [pymarc.Subfield(child.get("code", ""), child.text or "") for child in children]
            indicators = pymarc.Indicators(field.get("ind1", " "), field.get("ind2", " "))
            record.add_field(pymarc.Field(field.get("tag", ""), indicators, subfields))
        if record.fields:
            yield _convert_record(record)


def read_binary_marc(content: bytes) -> Iterator[CatalogueRecord | ReadError]:
    """Yield a record or a `ReadError` for each part of `content` between record terminators.

    Splitting at the terminators keeps a damaged record from affecting the next.
    """
    chunks = (chunk.lstrip(_PADDING) for chunk in content.removeprefix(b"\xef\xbb\xbf").split(_RECORD_TERMINATOR))
    for number, chunk in enumerate(filter(None, chunks), start=1):
        try:
            record = _parse_record(chunk)
        except (ValueError, pymarc.PymarcException) as error:
            yield ReadError(f"record {number}", f"not valid MARC: {error}; export it again, as UTF-8 or as MARCXML")
        else:
            yield _convert_record(record)


def _parse_record(chunk: bytes) -> pymarc.Record:
    """Parse one binary record. Its length and encoding are inferred from `chunk`, as the leader's are often wrong."""
    _validate_directory(chunk)
    declares_unicode = chunk[9:10] == b"a"
    if chunk.isascii():
        is_unicode = declares_unicode and _ESCAPE not in chunk
    else:
        is_unicode = chunk.decode(errors="ignore").encode() == chunk
        # Unless it has switched to another set, MARC-8 has only combining marks in this range.
        has_stacked_marks = re.search(rb"[\xe0-\xfe]{4}", chunk) and not re.search(rb"\x1b\$?[)-]", chunk)
        if not is_unicode and (has_stacked_marks or (declares_unicode and _ESCAPE not in chunk)):
            raise ValueError("its text is neither UTF-8 nor MARC-8" if has_stacked_marks else "its text is not UTF-8")
    leader_start = b"00000" + chunk[5:9] + (b"a" if is_unicode else b" ")
    return pymarc.Record(leader_start + chunk[10:] + _RECORD_TERMINATOR, hide_utf8_warnings=True)


def _validate_directory(chunk: bytes) -> None:
    """Raise `ValueError` unless each directory entry ends at a field terminator."""
    base_address = chunk.find(_FIELD_TERMINATOR) + 1
    if base_address <= _LEADER_SIZE or not chunk[12:17].isdigit():
        raise ValueError("it has no leader and directory")
    for start in range(_LEADER_SIZE, base_address - 1, _DIRECTORY_ENTRY_SIZE):
        size, offset = chunk[start + 3 : start + 7], chunk[start + 7 : start + 12]
        end = int(chunk[12:17]) + int(offset) + int(size) if (size + offset).isdigit() and offset else 0
        if chunk[end - 1 : end] != _FIELD_TERMINATOR:
            raise ValueError("its directory does not match its fields, so it was truncated or converted as text")


def _convert_record(record: pymarc.Record) -> CatalogueRecord:
    return CatalogueRecord(
        MARC_RANK,
        doc_id=_find_id(record),
        title=_select_text([_format_title(field) for field in _list_fields(record, "245")]),
        author=next(filter(None, (_find_name(record, tag) for tag in ("100", "110", "111"))), None),
        year=_find_year(record),
    )


def _find_name(record: pymarc.Record, tag: str) -> str | None:
    """Return the personal, corporate or meeting name in the fields with `tag`, or None."""
    return _select_text([" ".join(field.get_subfields("a", "b")) for field in _list_fields(record, tag)])


def _find_id(record: pymarc.Record) -> str | None:
    """Return the Yiddish Book Center's catalogue id in `record`, or else its control number (field 001)."""
    if doc_id := find_catalogue_id(" ".join(field.value() for field in record.get_fields("001", "024", "035", "856"))):
        return doc_id
    # The Center's own records have the number of the id as their classification.
    number = _select_text([field.get("a") or "" for field in record.get_fields("084")]) or ""
    if re.fullmatch(r"\d{6}", number) and any(field.data == "MShNYB" for field in record.get_fields("003")):
        return f"nybc{number}"
    return next((collapse_whitespace(field.data) for field in record.get_fields("001")), None)


def _find_year(record: pymarc.Record) -> int | None:
    """Return the year of publication, which for a reprint is the original's, or None for a decade or a century."""
    fixed = "".join(field.data or "" for field in record.get_fields("008"))
    date_type, first_date, second_date = fixed[6:7], fixed[7:11], fixed[11:15]
    year = parse_year(first_date)
    if date_type == "r":
        originals = [second_date, *(date for field in record.get_fields("534") for date in field.get_subfields("c"))]
        if original_year := next(filter(None, map(parse_year, originals)), None):
            return min(original_year, year or original_year)  # some records have the two in the wrong order
        if re.fullmatch(r"\d+u+", second_date):
            return None
    latest_year = parse_year(second_date.replace("u", "9"))
    if date_type == "q" and year and latest_year and latest_year - year >= _MAX_QUESTIONABLE_YEARS:
        return None

    imprints = sorted(_list_fields(record, "260", "264"), key=lambda field: _IMPRINT_FUNCTIONS.find(field.indicator2))
    dates = [" ".join(field.get_subfields("c")) for field in imprints]
    if year and year % 10 == 0 and dates and re.match(rf"\W*{first_date[:2]}\d?[-?u_]", dates[0]):
        return None  # 008 was filled in from [19--] or [191-]
    return year or next(filter(None, map(parse_year, dates)), None)


def _list_fields(record: pymarc.Record, *tags: str) -> list[pymarc.Field]:
    """Return the fields with one of `tags`, followed by their linked versions in another script (field 880)."""
    linked_fields = [field for field in record.get_fields("880") if clean_text(field.get("6") or "").startswith(tags)]
    return [*record.get_fields(*tags), *linked_fields]


def _format_title(field: pymarc.Field) -> str:
    """Join the title, its remainder, and the number and name of each part from a 245 `field`."""
    title = ""
    for code, value in field.subfields:
        if code == "h":  # the medium is omitted, but not the punctuation after it
            title += value.rpartition("]")[2].rstrip() if "]" in value else ""
        elif code in ("a", "b", "n", "p") or (code == "k" and not title):
            if re.search(r"[^\s.,:;=/?!]$", title := clean_text(title).rstrip()):
                title += _OMITTED_PUNCTUATION.get(code, "")
            title += f" {value}"
    return title


def _select_text(texts: list[str]) -> str | None:
    """Return the first of `texts` in Hebrew script, or else the last, which is in the original script if any is.

    The result has no non-filing brackets and no closing punctuation.
    """
    decoded = (_CHARACTER_REFERENCE.sub(lambda match: chr(int(match[1], 16)), text) for text in texts)
    unbracketed = (re.sub("<<|>>", "", clean_text(text)) for text in decoded)  # these enclose a non-filing article
    candidates = [*filter(None, (_CLOSING_MARKS.sub("", collapse_whitespace(text) or "") for text in unbracketed))]
    return next((text for text in candidates if re.search("[א-ײ]", text)), candidates[-1] if candidates else None)
