"""Overlapping windows over long sentences, and batches of sentences of similar length."""

import numpy as np

from zamler.util.arrays import compute_offsets, compute_run_indices

WINDOW_SIZE = 256
WINDOW_MARGIN = 32  # the minimum context of a token on each side where its sentence continues


def cut_windows(sentence_offsets: np.ndarray) -> np.ndarray:
    """Cut sentences into windows of at most `WINDOW_SIZE` tokens.

    Return rows of token offsets (start, end, keep_from, keep_to). The network reads [start, end), and its predictions
    are used for [keep_from, keep_to). The latter spans cover every token once.
    """
    lengths = np.diff(sentence_offsets)
    strides = np.where(lengths <= WINDOW_SIZE, WINDOW_SIZE, WINDOW_SIZE - 2 * WINDOW_MARGIN)
    counts = -(-lengths // strides)
    sentence_start, sentence_end, stride = np.repeat([sentence_offsets[:-1], sentence_offsets[1:], strides], counts, 1)
    keep_from = sentence_start + compute_run_indices(counts) * stride
    keep_to = np.minimum(keep_from + stride, sentence_end)
    start = np.maximum(keep_from - WINDOW_MARGIN, sentence_start)
    end = np.minimum(keep_to + WINDOW_MARGIN, sentence_end)
    return np.stack([start, end, keep_from, keep_to], axis=1)


def batch_by_length(lengths: np.ndarray, batch_tokens: int) -> list[np.ndarray]:
    """Group the indices of `lengths` into batches of about `batch_tokens`, sorted by length to reduce padding."""
    order = np.argsort(lengths, kind="stable")
    batch_ids = compute_offsets(lengths[order])[:-1] // batch_tokens
    return np.split(order, np.flatnonzero(np.diff(batch_ids)) + 1) if len(order) else []
