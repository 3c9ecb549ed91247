import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.memory_lake import make_json_lines
from zamler.errors import ZamlerError
from zamler.formats.items import Book, ReadError
from zamler.formats.registry import read_items


def read_text(text):
    return read_items("a.jsonl", text.encode(), "utf-8")


def test_id_in_either_normal_form_is_one_book():
    records = ({"id": unicodedata.normalize(form, "café"), "text": form} for form in ("NFC", "NFD"))
    assert read_text(make_json_lines(*records)) == [Book([(1, "NFC"), (2, "NFD")], doc_id="café")]


def test_null_text_is_blank_page():
    assert read_text(make_json_lines({"text": None}, {"text": "א"})) == [Book([(2, "א")])]


def test_json_array_is_rejected_whole():
    with pytest.raises(ZamlerError, match="JSON array, not JSON Lines"):
        read_text('[\n{"text": "א"},\n{"text": "ב"}\n]')


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text('אב"\\{}', min_size=1), min_size=1, max_size=4), st.data())
def test_truncated_last_line_is_always_reported(texts, data):
    *lines, last_line = (json.dumps({"text": f"ג{text}"}) for text in texts)
    length = data.draw(st.integers(1, len(last_line) - 1))
    items = read_text("\n".join([*lines, last_line[:length]]))
    errors = [(item.position, "truncated" in item.reason) for item in items if isinstance(item, ReadError)]
    assert errors == [(f"line {len(texts)}", True)]
