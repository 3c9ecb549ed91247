"""A book's signature: a sample of its shingles, in reading order and with their positions.

A shingle is the hash of the consonant skeletons of `SHINGLE_WORD_COUNT` consecutive words. Positions count only the
words that have a skeleton. The signature is computed from the UTF-8 bytes in one pass, so its cost does not depend on
the vocabulary.
"""

from functools import cache

import numpy as np
import pyarrow as pa

from zamler.text.shingles import SAMPLING_INTERVAL, SHINGLE_WORD_COUNT, hash_skeletons
from zamler.util.arrays import unpack_runs
from zamler.util.hashing import GOLDEN_MULTIPLIER
from zamler.util.jit import Integer, kernel

# `gap` is the distance in words from the previous sampled shingle. Only one phrase repeated many times saturates it.
SHINGLE = np.dtype([("hash", "<u4"), ("gap", "u1")])
_MAX_GAP = np.iinfo(np.uint8).max
WINDOW_SIZE = 48  # sampled shingles, which span about 200 words
MAX_WINDOW_COUNT = 8
_BASIC_PLANE_SIZE = 0x10000
_SPACE = ord(" ")


def compute_signature(sentences: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return the `SHINGLE` records of one book, whose `sentences` have ASCII white space between their tokens."""
    text, offsets = unpack_runs(sentences, np.uint8)
    hashes, gaps = _sample_shingles(_hash_words(text, offsets, _build_letter_hashes()))
    signature = np.empty(len(hashes), SHINGLE)
    signature["hash"], signature["gap"] = hashes, gaps
    return signature


def select_probes(signature: np.ndarray) -> np.ndarray:
    """Return `MAX_WINDOW_COUNT` evenly spaced windows of `signature`, concatenated, or all of a shorter `signature`."""
    if len(signature) <= MAX_WINDOW_COUNT * WINDOW_SIZE:
        return signature
    parts = np.array_split(signature, MAX_WINDOW_COUNT)
    return np.concatenate([part[(len(part) - WINDOW_SIZE) // 2 :][:WINDOW_SIZE] for part in parts])


@cache
def _build_letter_hashes() -> np.ndarray:
    """Return the skeleton hash of each code point of the Basic Multilingual Plane, or 0 if skeletons omit it."""
    letters = [character for character in map(chr, range(_BASIC_PLANE_SIZE)) if character.isalpha()]
    letter_hashes = np.zeros(_BASIC_PLANE_SIZE, np.uint64)
    letter_hashes[list(map(ord, letters))] = hash_skeletons(pa.array(letters))
    return letter_hashes


@kernel
def _hash_words(text: np.ndarray, offsets: np.ndarray, letter_hashes: np.ndarray) -> np.ndarray:
    """Hash each word of the UTF-8 `text` that has a skeleton. Selects replace branches that would be mispredicted."""
    word_hashes = np.empty(len(text) // 2 + len(offsets), np.uint64)
    word_count, state = 0, np.uint64(0)
    code_point: Integer = 0
    pending_bytes: Integer = 0
    for row in range(len(offsets) - 1):
        for index in range(offsets[row], offsets[row + 1]):
            byte = np.int64(text[np.uint64(index)])
            is_continuation = byte & 0xC0 == 0x80
            trailing_bytes = (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
            pending_bytes = pending_bytes - 1 if is_continuation else trailing_bytes
            code_point = code_point << 6 | byte & 0x3F if is_continuation else byte & 0x7F >> trailing_bytes
            is_complete = (pending_bytes == 0) & (code_point < _BASIC_PLANE_SIZE)
            letter_hash = letter_hashes[np.uint64(code_point * is_complete)]
            state = (state + letter_hash) * (GOLDEN_MULTIPLIER if letter_hash else np.uint64(1))
            word_hashes[np.uint64(word_count)] = state
            word_count += (byte <= _SPACE) & (state != 0)
            state *= np.uint64(byte > _SPACE)
        word_count += state != 0
        state = np.uint64(0)
    return word_hashes[:word_count]


@kernel
def _sample_shingles(word_hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes and gaps of one shingle in `SAMPLING_INTERVAL`, chosen by hash so that all copies agree."""
    hashes, gaps = np.empty(len(word_hashes), np.uint32), np.empty(len(word_hashes), np.uint8)
    count = gap = 0
    for start in range(len(word_hashes) - SHINGLE_WORD_COUNT + 1):
        state = np.uint64(0)
        for index in range(start, start + SHINGLE_WORD_COUNT):
            state = (state ^ word_hashes[np.uint64(index)]) * GOLDEN_MULTIPLIER
            state ^= state >> np.uint64(29)
        hashes[np.uint64(count)], gaps[np.uint64(count)] = state >> np.uint64(32), min(gap, _MAX_GAP)
        is_sampled = state % np.uint64(SAMPLING_INTERVAL) == 0
        count += is_sampled
        gap = 1 if is_sampled else gap + 1
    return hashes[:count], gaps[:count]
