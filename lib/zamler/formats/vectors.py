"""Writers of word vectors in the GloVe, .vec and word2vec formats."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.util import files
from zamler.util.arrays import join_with_spaces, pack_runs, unpack_runs

FORMATS = ("glove", "vec", "word2vec", "fasttext")
_WORDS_PER_BATCH = 10_000


def write_vectors(words: pa.Array, matrix: np.ndarray, location: str, file_format: str) -> None:
    """Write `words` and their rows of `matrix` to `location` atomically.

    The `file_format` "glove" has a word and its components on each line, "vec" adds a header with the shape of
    `matrix`, and "word2vec" is "vec" with binary float32 components.
    """
    with files.write_atomically(location) as file:
        file.writelines(encode_vectors(words, matrix, file_format))


def encode_vectors(words: pa.Array, matrix: np.ndarray, file_format: str) -> Iterator[bytes]:
    """Yield the content of the file in chunks. The first chunk is the header, which is empty for `glove`."""
    yield b"" if file_format == "glove" else "{} {}\n".format(*matrix.shape).encode()
    for start in range(0, len(words), _WORDS_PER_BATCH):
        rows = matrix[start : start + _WORDS_PER_BATCH].astype("<f4")
        values, offsets = rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1]
        if file_format == "word2vec":
            vectors = pack_runs(values, offsets)
        else:
            vectors = join_with_spaces(pa.array(values).cast(pa.string()), offsets)
        batch_words = words.slice(start, len(rows)).cast(pa.binary())
        lines = pc.binary_join_element_wise(batch_words, b" ", vectors.cast(pa.binary()), b"\n", b"")
        yield unpack_runs(lines, "uint8")[0].tobytes()
