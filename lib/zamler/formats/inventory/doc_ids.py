"""Derivation of a book's `doc_id` from the path of its file."""

import re
import unicodedata

from zamler.formats.metadata.catalogue_ids import find_catalogue_id
from zamler.formats.registry import READERS

# The Internet Archive's files for one book differ only in these endings.
_ENDING = re.compile(r"(?i)(?:_(?P<derivative>djvu|hocr_searchtext|c?hocr|meta|marc))?(?P<suffix>\.\w+)(?:\.gz)?$")
_ALTO_ENDING = re.compile(r"_alto\d?$")  # Jochre writes NAME_alto4.xml beside NAME_meta.xml
_CATALOGUE_ONLY_SUFFIX = ".xhtm"  # it has no reader, but a catalogue may name a book with it


def derive_doc_id(path: str) -> str:
    """Return the catalogue id in the file name of `path`, or else `path` without its format ending."""
    path = unicodedata.normalize("NFC", path)
    return find_catalogue_id(path.rpartition("/")[2]) or _split_ending(path)[0]


def remove_alto_ending(name: str) -> str:
    return _ALTO_ENDING.sub("", name)


def get_stem(path: str) -> str:
    """Return the file name in `path` without its format ending. All renditions of a text have the same stem."""
    return remove_alto_ending(_split_ending(unicodedata.normalize("NFC", path.rpartition("/")[2]))[0])


def get_derivative(path: str) -> str | None:
    """Return the Internet Archive's derivative name in `path`, such as "djvu" for `a_djvu.txt`, or None."""
    return _split_ending(path.rpartition("/")[2])[1]


def _split_ending(path: str) -> tuple[str, str | None]:
    """Return `path` without the ending of a registered format, and the lower-case derivative name in that ending."""
    match = _ENDING.search(path)
    if not match or ((suffix := match["suffix"].lower()) not in READERS and suffix != _CATALOGUE_ONLY_SUFFIX):
        return path, None
    return path[: match.start()], match["derivative"] and match["derivative"].lower()
