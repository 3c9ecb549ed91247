"""The real corpus as tokens."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from zamler.settings import TokenizeSettings
from zamler.text.languages import get_tokenizer
from zamler.text.tokenizer import Tokens


def read_corpus(directory: Path) -> Tokens:
    books = pa.array([path.read_text("utf-8") for path in sorted(directory.rglob("*.txt"))])
    return get_tokenizer(TokenizeSettings()).tokenize(books, np.arange(len(books)))
