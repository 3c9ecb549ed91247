"""Helpers for the tests of book readers."""

import numpy as np
import pyarrow as pa

from zamler.formats.registry import read_items
from zamler.settings import TokenizeSettings
from zamler.text.languages import get_tokenizer


def read_book(name, content, encoding="utf-8"):
    [book] = read_items(name, content.encode(encoding) if isinstance(content, str) else content, encoding)
    return book


def tokenize_pages(pages):
    """Return the body's sentences and the headers, each with spaces between its tokens."""
    tokens = get_tokenizer(TokenizeSettings()).tokenize(pa.array([page.text for page in pages]))
    texts = np.array([" ".join(words) for words in tokens.to_sentences().to_pylist()])
    return [texts[tokens.is_header[tokens.first_lines] == is_header].tolist() for is_header in (False, True)]


def get_lines(book):
    """Return the lines of all pages, without role and paragraph marks."""
    return [line.strip("\x01\u2063\u2064\u2029") for page in book.pages for line in page.text.split("\n")]


def get_page_numbers(book):
    return [page.number for page in book.pages]
