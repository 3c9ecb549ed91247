"""Decoding of text files. Line ends become newlines, and a leading byte-order mark is removed."""

import codecs
import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from zamler.errors import ZamlerError
from zamler.util import files

ENCODING_ADVICE = "save it as UTF-8, or name its encoding in the setting ingest.encoding"
_BYTE_ORDER_MARKS = {  # UTF-32 is first because its little-endian mark starts with UTF-16's
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def read_text(location: str) -> str:
    """Return the decoded content of the UTF-8 file at `location`."""
    return decode_text(files.read_bytes(files.make_absolute(location)))


def read_texts(locations: Iterable[str]) -> list[str]:
    """Return the text of each file in `locations`, and of each .txt file under the directories among them."""
    texts = []
    for location in map(files.make_absolute, locations):
        if not (sources := files.list_input_files(location, (".txt",))):
            raise ZamlerError(f"{location} has no .txt files")
        for source in sources:
            with files.add_error_location(source):
                texts.append(read_text(source))
    return texts


def decode_text(content: bytes, encoding: str = "utf-8", advice: str = "save it as UTF-8") -> str:
    """Decode `content`. On failure, raise a `ZamlerError` whose message ends with `advice`."""
    return "".join(decode_blocks(io.BytesIO(content), encoding, advice, size=len(content)))


def decode_blocks(file: BinaryIO, encoding: str, advice: str, size: int) -> Iterator[str]:
    """Yield the text of `file` in blocks of whole lines, of about `size` characters each.

    Invalid input, or a NUL character, raises a `ZamlerError` whose message ends with `advice`.
    """
    text_stream, is_first = io.TextIOWrapper(file, encoding), True
    try:
        while block := text_stream.read(size) + text_stream.readline():
            if "\0" in block:
                cause = _describe_byte_order_mark(block[:4].encode(encoding, "replace") if is_first else b"")
                raise ZamlerError(f"not {encoding} text ({cause or 'it has NUL bytes'}); {advice}")
            yield block.removeprefix("\ufeff") if is_first else block
            is_first = False
    except UnicodeError as error:
        cause = _describe_byte_order_mark(getattr(error, "object", b"") if is_first else b"")
        raise ZamlerError(f"not valid {encoding} ({cause or error}); {advice}") from error


def _describe_byte_order_mark(content: bytes) -> str | None:
    """Return a clause for an error message that names the byte-order mark of `content`, or None if it has none."""
    names = (name for name, marks in _BYTE_ORDER_MARKS.items() if content.startswith(marks))
    return next((f"it starts with the byte-order mark of {name}" for name in names), None)
