"""Shingles (hashes of consecutive words) that match two printings of a text despite spelling and OCR errors."""

import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.folding import fold
from zamler.util.arrays import map_lines, to_numpy

SHINGLE_WORD_COUNT = 4
SAMPLING_INTERVAL = 4  # one shingle in this many is kept, chosen by hash so that every printing keeps the same ones
PASSAGE_WORD_COUNT = 200
# Non-letters, and the vowel letters and silent letters, which differ most between spellings.
_NON_SKELETON = r"[^\pL]|[אעהיו]"


def hash_skeletons(words: pa.Array) -> np.ndarray:
    """Hash the consonant skeleton of each of `words`. An empty skeleton, such as that of punctuation, hashes to 0."""
    skeletons = pc.replace_substring_regex(pc.utf8_lower(map_lines(fold, words)), _NON_SKELETON, "")
    return np.array([zlib.crc32(skeleton) for skeleton in skeletons.cast(pa.binary()).to_pylist()], np.uint64)


def compute_shingles(tokens: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of the sampled shingles of one book's `tokens`, and the passage index of each."""
    words = pc.dictionary_encode(tokens)
    word_hashes = hash_skeletons(words.dictionary)[to_numpy(words.indices)]
    word_hashes = word_hashes[word_hashes != 0]
    hashes = np.zeros(max(len(word_hashes) - SHINGLE_WORD_COUNT + 1, 0), np.uint64)
    for offset in range(SHINGLE_WORD_COUNT):
        hashes = (hashes + word_hashes[offset : offset + len(hashes)]) * np.uint64(0x9E3779B97F4A7C15)
    sampled = np.flatnonzero((hashes >> np.uint64(40)) % np.uint64(SAMPLING_INTERVAL) == 0)
    passage_count = max(1, len(hashes) // PASSAGE_WORD_COUNT)  # of equal length, so that the last is not short
    return hashes[sampled].view(np.int64), sampled * passage_count // max(len(hashes), 1)
