"""Listing of the low-confidence words, which an editor should check."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from zamler.nlp.diacritizer.runtime import Diacritizer

SCHEMA = pa.schema({"line": pa.int64(), "number": pa.int64(), "word": pa.string(), "confidence": pa.float64()})


def find_low_confidence_words(
    diacritizer: Diacritizer, blocks: Iterable[str], max_confidence: float
) -> Iterator[pa.RecordBatch]:
    """Diacritise the text `blocks`, and yield the words whose confidence is at most `max_confidence`.

    Each row has the word's line number and its number within that line. Both start at 1.
    """
    alphabet, line_offset, word_offset = diacritizer.alphabet, 0, 0
    for encoded_text, marks, confidences in (chunk for block in blocks for chunk in diacritizer.restore_chunks(block)):
        first_words = np.searchsorted(encoded_text.starts, encoded_text.line_offsets[:-1])
        first_words[0] = -word_offset  # a very long line spans several chunks
        selected = np.flatnonzero(confidences <= max_confidence)
        lines = np.searchsorted(encoded_text.line_offsets, encoded_text.starts[selected], "right") - 1
        words = alphabet.encode(alphabet.decode(encoded_text, marks)).get_words(selected)
        numbers, rounded = selected - first_words[lines] + 1, confidences[selected].astype(float).round(3)
        yield pa.RecordBatch.from_arrays([line_offset + lines + 1, numbers, words, rounded], schema=SCHEMA)
        line_offset, word_offset = line_offset + len(first_words) - 1, len(encoded_text.starts) - first_words[-1]
