"""Read the vector files of other programs: GloVe's and word2vec's text, word2vec's .bin and fastText's .bin."""

import mmap
import struct
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.ml import require_library
from zamler.nlp.embeddings.vectors import SubwordVectors, WordVectors
from zamler.util import files

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_FASTTEXT_HEADER = struct.Struct("<64xi16xq")  # the dictionary's entry count and pruned index size
_FASTTEXT_MATRIX = struct.Struct("<?qq")  # is_quantized, rows, columns
_ENTRY_TAIL_BYTES = 10  # after a word: its NUL terminator, count and type
_END_OF_SENTENCE = "</s>"


def read_vector_file(location: str) -> WordVectors:
    """Read vectors in the format that the content, or else the extension .bin, indicates."""
    with files.open_local_copy(files.make_absolute(location)) as path, BufferedReader(pa.input_stream(path)) as file:
        try:
            if file.peek(len(_FASTTEXT_MAGIC)).startswith(_FASTTEXT_MAGIC):
                return read_fasttext_model(path)[0]
            parse_rows = _parse_binary_rows if ".bin" in map(str.lower, Path(location).suffixes) else _parse_text_rows
            words, rows = zip(*parse_rows(file), strict=True)
            return WordVectors(pa.array(words, pa.string()), np.stack(rows))
        except (ValueError, struct.error) as error:
            raise ZamlerError(f"{location} is not a file of word vectors, or is cut short ({error})") from error


def read_fasttext_model(path: Path, with_subwords: bool = True) -> tuple[WordVectors, np.ndarray]:
    """Return the vectors of a fastText .bin model, with its n-grams if `with_subwords`, and each word's frequency."""
    require_library("fasttext", "reading a fastText model")
    import fasttext

    _check_fasttext_size(path)
    model = fasttext.load_model(str(path))
    all_words, frequencies = model.get_words(include_freq=True, on_unicode_error="replace")
    is_word = np.array(all_words, object) != _END_OF_SENTENCE
    words = [word for word in all_words if word != _END_OF_SENTENCE]
    matrix = np.empty((len(words), model.get_dimension()), np.float32)
    for row, word in zip(matrix, words, strict=True):
        row[:] = model[word]
    subwords = _extract_subwords(model, all_words) if with_subwords else None
    return WordVectors(pa.array(words, pa.string()), matrix, subwords), frequencies[is_word]


def _extract_subwords(model: Any, words: list[str]) -> SubwordVectors | None:
    """Return the n-gram rows that `words` use. They follow the words' own rows in the input matrix."""
    arguments, matrix = model.f.getArgs(), np.asarray(model.f.getInputMatrix())
    is_used = np.zeros(len(matrix), bool)
    for word in words:
        is_used[model.get_subwords(word, on_unicode_error="replace")[1].astype(int)] = True
    buckets = np.flatnonzero(is_used[len(words) :])
    if not len(buckets):
        return None
    return SubwordVectors(arguments.minn, arguments.maxn, arguments.bucket, buckets, matrix[len(words) + buckets])


def _check_fasttext_size(path: Path) -> None:
    """Raise ValueError for a truncated model, on which the library would loop forever or return garbage."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[: len(_FASTTEXT_MAGIC)] != _FASTTEXT_MAGIC:
            raise ValueError("a fastText model must be decompressed first")
        (entry_count, pruned_count), offset = _FASTTEXT_HEADER.unpack_from(content), _FASTTEXT_HEADER.size
        for _ in range(entry_count):
            if (word_end := content.find(b"\0", offset)) < 0:
                raise ValueError("it ends within its dictionary")
            offset = word_end + _ENTRY_TAIL_BYTES
        is_quantized, row_count, column_count = _FASTTEXT_MATRIX.unpack_from(content, offset + 8 * max(pruned_count, 0))
        if is_quantized:
            raise ValueError("it is a quantised classifier")
        if len(content) < offset + _FASTTEXT_MATRIX.size + 4 * row_count * column_count:
            raise ValueError("it ends within its matrix")


def _parse_text_rows(file: BufferedReader) -> Iterator[tuple[str, np.ndarray]]:
    expected_count, row_count = None, 0
    for fields in filter(None, map(bytes.split, file)):
        word = fields[0].decode("utf-8-sig")
        if not row_count and expected_count is None and len(fields) == 2 and word.isdecimal():
            expected_count = int(word)
            continue
        if len(fields) == 1:
            raise ValueError(f"the word {word!r} has no numbers")
        row_count += 1
        yield word, np.array(fields[1:], np.float32)
    if expected_count not in (None, row_count):
        raise ValueError(f"its header promises {expected_count} words, and it has {row_count}")


def _parse_binary_rows(file: BufferedReader) -> Iterator[tuple[str, np.ndarray]]:
    row_count, column_count = map(int, file.readline().split())
    content, offset = file.read(), 0
    for _ in range(row_count):
        word_end = content.index(b" ", offset)
        yield content[offset:word_end].lstrip(b"\n").decode(), np.frombuffer(content, "<f4", column_count, word_end + 1)
        offset = word_end + 1 + 4 * column_count
