"""Read, query and export a lake's word vectors."""

from itertools import islice

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.vectors import FORMATS, encode_vectors, write_vectors
from zamler.lake.reader import Reader
from zamler.lake.tables import FASTTEXT_VECTORS, VECTORS, Table
from zamler.nlp.embeddings.vector_files import read_vector_file
from zamler.nlp.embeddings.vectors import WordVectors
from zamler.nlp.transliterator.transliteration import load_transliterator, romanize_lines
from zamler.text.cleaning import clean_text
from zamler.util import files
from zamler.util.arrays import flatten_lists, map_lines, to_numpy
from zamler.util.fingerprints import compute_hex_fingerprint
from zamler.util.outputs import check_file_output, has_prefix, read_prefix, record_output

VECTOR_TABLES = {"glove": VECTORS, "fasttext": FASTTEXT_VECTORS}
_COMPARED_BYTES = 64 << 20  # the vocabulary of a fastText model, and the first rows of its matrix
_vector_cache: dict[object, tuple[WordVectors, np.ndarray]] = {}


def read_vectors(reader: Reader, kind: str | None) -> tuple[WordVectors, np.ndarray]:
    """Return the vectors of `kind`, most frequent word first, and the frequencies. The matrix is never copied."""
    table = _get_vector_table(reader, kind)
    vocabulary = reader.read_batches(table, "word", "frequency").read_all()
    vocabulary = vocabulary.sort_by([("frequency", "descending"), ("word", "ascending")])
    words = vocabulary["word"].combine_chunks()
    row_by_word, matrix = {word: row for row, word in enumerate(words.to_pylist())}, None
    for batch in reader.read_batches(table, "word", "vector"):
        values = to_numpy(flatten_lists(batch["vector"])[0]).reshape(len(batch), -1)
        matrix = np.empty((len(words), values.shape[1]), np.float32) if matrix is None else matrix
        matrix[[row_by_word[word] for word in batch["word"].to_pylist()]] = values
    assert matrix is not None
    return WordVectors(words, matrix), to_numpy(vocabulary["frequency"])


def load_named_vectors(name: str | None, reader: Reader | None) -> WordVectors | None:
    """Return the lake's vectors for "glove" or "fasttext", None for "none", or else those in the file `name`."""
    if name not in VECTOR_TABLES:
        return read_vector_file(name) if name and name != "none" else None
    if reader is None:
        raise ZamlerError(f"--vectors {name} needs --lake")
    return read_vector_file(get_fasttext_uri(reader)) if name == "fasttext" else read_vectors(reader, "glove")[0]


def find_similar_words(reader: Reader, word: str, kind: str | None, count: int) -> pa.Table:
    """Return a row for `word`, as the lake spells it, and one for each of its `count` nearest neighbours."""
    (vectors, frequencies), query_word = _read_cached_vectors(reader, kind), clean_text(word).strip()
    row = vectors.find_row(query_word) if not query_word.isascii() else _find_latin_word_row(vectors, query_word)
    if row is None:
        raise ZamlerError(f"{word!r} has no vector in any spelling: it is not in the lake, or is too rare")
    rows, cosines = vectors.find_nearest(row, count)
    rows, cosines = np.append(row, rows), np.append(1, cosines).round(3)
    words = vectors.words.take(rows)
    romanized = map_lines(romanize_lines, words)
    return pa.table({"word": words, "roman": romanized, "cosine": cosines, "count": frequencies[rows]})


def export_vectors(reader: Reader, path: str, kind: str | None, file_format: str | None, overwrite: bool) -> None:
    """Write the vectors of `kind` to `path` in `file_format`, which by default follows from the extension."""
    is_fasttext = _get_vector_table(reader, kind) is FASTTEXT_VECTORS
    format_by_extension = {"vec": "vec", "bin": "fasttext" if is_fasttext else "word2vec"}
    file_format = file_format or format_by_extension.get(path.rpartition(".")[2].lower(), "glove")
    if file_format not in FORMATS:
        raise ZamlerError(f"{file_format!r} is not one of {', '.join(FORMATS)}")
    if file_format == "fasttext" and not is_fasttext:
        raise ZamlerError("only fastText's own vectors have the n-grams that its .bin holds; it also loads `vec`")

    def has_current_vectors(location: str) -> bool:
        if file_format == "fasttext":
            return has_prefix(location, read_prefix(get_fasttext_uri(reader), _COMPARED_BYTES))
        vectors = read_vectors(reader, kind)[0]
        return has_prefix(location, b"".join(islice(encode_vectors(vectors.words, vectors.matrix, file_format), 2)))

    location = files.make_absolute(path)
    check_file_output(location, "export", overwrite, has_current_vectors)
    if file_format == "fasttext":
        files.copy_file(get_fasttext_uri(reader), location)
    else:
        vectors = read_vectors(reader, kind)[0]
        write_vectors(vectors.words, vectors.matrix, location, file_format)
    record_output(location, "export")


def get_fasttext_uri(reader: Reader) -> str:
    """Return the URI of the fastText model from which the table `fasttext_vectors` was made."""
    state = reader.get_state(_get_vector_table(reader, "fasttext"))
    assert state
    return reader.location.get_file_uri(state.record["files"], build_fasttext_name(state.record["contents"]))


def build_fasttext_name(table_fingerprint: int) -> str:
    return f"vectors/fasttext-{compute_hex_fingerprint(table_fingerprint)}.bin"


def _read_cached_vectors(reader: Reader, kind: str | None) -> tuple[WordVectors, np.ndarray]:
    """Return `read_vectors`, caching the last result, as reading takes far longer than a neighbour query."""
    table = _get_vector_table(reader, kind)
    key = reader.location, table, reader.get_table_fingerprint(table)
    if not (cached := _vector_cache.get(key)):
        _vector_cache.clear()
        cached = _vector_cache[key] = read_vectors(reader, kind)
    return cached


def _find_latin_word_row(vectors: WordVectors, query_word: str) -> int | None:
    """Return the row of the most frequent word romanised as `query_word`, or else of that word in Latin letters."""
    rows = vectors.find_folded_rows(load_transliterator().list_folded_spellings(query_word))
    romanizations = map_lines(romanize_lines, vectors.words.take(rows)).to_pylist()
    exact_rows = [row for row, roman in zip(rows, romanizations, strict=True) if roman == query_word.lower()]
    return next(iter([*exact_rows, *rows]), vectors.find_row(query_word))


def _get_vector_table(reader: Reader, kind: str | None) -> Table:
    """Return the table for `kind`, or by default the first that the lake has. Raise `ZamlerError` if it is missing."""
    kind = kind or next((name for name, table in VECTOR_TABLES.items() if reader.has_table(table)), "glove")
    if kind not in VECTOR_TABLES:
        raise ZamlerError(f"{kind!r} is not one of {', '.join(VECTOR_TABLES)}")
    reader.require_table(VECTOR_TABLES[kind])
    return VECTOR_TABLES[kind]
