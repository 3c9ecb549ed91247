"""Document formats that have no reader, and how to convert each to one that has."""

import re

from zamler.formats.inventory.doc_ids import derive_doc_id
from zamler.formats.registry import READERS

_WORD_PROCESSOR_ADVICE = "save it as plain text (.txt) in UTF-8"
_EBOOK_ADVICE = "convert it to plain text (.txt), for example with Calibre's ebook-convert"
_ADVICE = {
    "pdf": "extract its text with pdftotext, or run OCR on it and save the result as hOCR or ALTO",
    **dict.fromkeys(["djvu", "djv"], "extract its text with djvutxt, or run OCR on it"),
    **dict.fromkeys(["doc", "docx", "odt", "rtf", "wpd"], _WORD_PROCESSOR_ADVICE),
    **dict.fromkeys(["epub", "mobi", "azw3", "fb2"], _EBOOK_ADVICE),
    **dict.fromkeys(["xls", "xlsx", "ods"], "if it is a catalogue, save it as CSV in UTF-8"),
    **dict.fromkeys(["7z", "rar", "tar", "tgz", "bz2", "xz"], "unpack it, or repack it as .zip"),
}
# The Internet Archive adds _text and _bw to the names of an item's further PDFs.
_ENDING = re.compile(rf"(?:_(?:text|bw|encrypted|lcp))?\.({'|'.join(_ADVICE)})$", re.IGNORECASE)


def get_conversion_advice(path: str) -> str | None:
    """Return the reject reason for `path`, or None if its extension is not that of an unsupported document."""
    extension = path.rpartition(".")[2].lower()
    is_lock_file = path.rpartition("/")[2].startswith("~$")  # Microsoft Office keeps one beside an open document
    if extension not in _ADVICE or is_lock_file or f".{extension}" in READERS:
        return None
    return f".{extension} files are not read; {_ADVICE[extension]}"


def get_converted_id(path: str) -> str:
    """Return the id that the document at `path` would have as a text file."""
    return derive_doc_id(_ENDING.sub(".txt", path))
