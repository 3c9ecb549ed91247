"""Smith-Waterman alignment of two versions of a text, word by word."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.folding import fold
from zamler.util.arrays import map_lines, to_numpy
from zamler.util.jit import kernel

MATCH_SCORE, MISMATCH_SCORE, GAP_SCORE = 2, -1, -1
_WINDOW_SIZE = 300  # words; the score matrix of two whole books would not fit in memory
_WINDOW_OVERLAP = 50


def align_words(words: Sequence[str], target_words: Sequence[str]) -> np.ndarray:
    """Return for each of `words` the index of the aligned word in `target_words`, or -1. Folded forms are compared."""
    ids = to_numpy(pc.dictionary_encode(map_lines(fold, pa.array([*words, *target_words], pa.string()))).indices)
    source, target = ids[: len(words)], ids[len(words) :]
    offsets, alignment = _estimate_offsets(source, target), np.full(len(source), -1)
    for window_start in range(0, len(source), _WINDOW_SIZE):
        start, end = max(window_start - _WINDOW_OVERLAP, 0), window_start + _WINDOW_SIZE + _WINDOW_OVERLAP
        known_offsets = offsets[start:end][~np.isnan(offsets[start:end])]
        offset = int(np.median(known_offsets)) if len(known_offsets) else 0
        target_start = max(start + offset - _WINDOW_SIZE, 0)
        matches = align_locally(source[start:end], target[target_start : max(end + offset + _WINDOW_SIZE, 0)])
        matches = matches[window_start - start :][:_WINDOW_SIZE]
        alignment[window_start : window_start + _WINDOW_SIZE] = np.where(matches < 0, -1, matches + target_start)
    return alignment


def _estimate_offsets(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return each bigram's position in `target` minus that in `source`, or NaN unless it occurs once in `target`."""
    bigrams, target_bigrams = ((ids[:-1].astype(np.int64) << 32) + ids[1:] for ids in (source, target))
    distinct, first_indices, counts = np.unique(target_bigrams, return_index=True, return_counts=True)
    matches = pc.index_in(pa.array(bigrams), pa.array(distinct[counts == 1]))
    return to_numpy(pa.array(first_indices[counts == 1], pa.float64()).take(matches)) - np.arange(len(bigrams))


@kernel
def align_locally(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return for each element of `source` its index in `target` in the best local (Smith-Waterman) alignment, or -1."""
    scores = np.zeros((len(source) + 1, len(target) + 1), np.int32)
    for i in range(len(source)):
        for j in range(len(target)):
            diagonal_score = scores[i, j] + (MATCH_SCORE if source[i] == target[j] else MISMATCH_SCORE)
            scores[i + 1, j + 1] = max(0, diagonal_score, scores[i, j + 1] + GAP_SCORE, scores[i + 1, j] + GAP_SCORE)
    alignment = np.full(len(source), -1)
    i, j = divmod(int(scores.argmax()), len(target) + 1)
    while scores[i, j] > 0:
        if scores[i, j] == scores[i - 1, j - 1] + (MATCH_SCORE if source[i - 1] == target[j - 1] else MISMATCH_SCORE):
            i, j = i - 1, j - 1
            alignment[i] = j
        elif scores[i, j] == scores[i - 1, j] + GAP_SCORE:
            i -= 1
        else:
            j -= 1
    return alignment
