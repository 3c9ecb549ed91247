"""GloVe's distance-weighted co-occurrence counts over integer word ids.

The matrix is symmetric, so only the triangle with context <= word is kept. Ids are in order of decreasing frequency,
so the most frequent words have the shortest rows. Those rows fit in the CPU cache together and are counted in one
pass. Every other row is accumulated from its word's token positions in a dense array, without hashing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zamler.util.arrays import compute_offsets
from zamler.util.jit import inline, kernel
from zamler.util.simd import prefetch

_BOUNDARY = -1
_DENSE_WORD_COUNT = 1024  # these most frequent words cover about 70% of the tokens
_PREFETCH_DISTANCE = 8  # in occurrences; the stream is far larger than the CPU cache


class CooccurrenceRows(NamedTuple):
    """A subset of the rows of the lower triangle, in sparse form."""

    words: np.ndarray  # int32
    lengths: np.ndarray  # int32
    contexts: np.ndarray  # int32; all rows concatenated
    weights: np.ndarray  # float32


def build_id_stream(ids: np.ndarray, sentence_offsets: np.ndarray) -> np.ndarray:
    """Return `ids` with `_BOUNDARY` before and after each sentence.

    Unknown (negative) ids are dropped, so that they add no distance, as in the reference implementation.
    """
    is_known = ids >= 0
    return np.insert(ids[is_known].astype(np.int32), compute_offsets(is_known)[sentence_offsets], _BOUNDARY)


def count_cooccurrences(
    stream: np.ndarray, word_count: int, window: int, bucket_count: int
) -> Iterator[CooccurrenceRows]:
    """Yield the rows of each bucket in order. A word's bucket is its id modulo `bucket_count`."""
    following_weights = _count_dense_block(stream, min(_DENSE_WORD_COUNT, word_count), window)
    dense_block = np.tril(following_weights + following_weights.T).astype(np.float32)
    frequencies = np.bincount(stream[stream >= len(dense_block)], minlength=word_count)
    offsets = compute_offsets(frequencies)
    positions = _group_positions_by_word(stream, offsets, len(dense_block))
    for bucket in range(bucket_count):
        words = (bucket + bucket_count * np.flatnonzero(frequencies[bucket::bucket_count])).astype(np.int32)
        capacity = np.minimum(frequencies[words] * 2 * window, words + 1).sum()
        sparse_rows = words, *_count_rows(stream, positions, offsets, words, window, capacity)
        dense_words, block = np.arange(bucket, len(dense_block), bucket_count), dense_block[bucket::bucket_count]
        dense_rows = dense_words, (block > 0).sum(axis=1), block.nonzero()[1], block[block > 0]
        fields = zip(dense_rows, sparse_rows, strict=True)
        yield CooccurrenceRows(*(np.concatenate([dense, sparse], dtype=sparse.dtype) for dense, sparse in fields))


def merge_rows(rows: CooccurrenceRows) -> CooccurrenceRows:
    """Sum the rows that belong to the same word, and return one row per word."""
    order = np.argsort(rows.words, kind="stable")
    words, row_counts = np.unique(rows.words, return_counts=True)
    return CooccurrenceRows(words, *_sum_rows(rows, compute_offsets(rows.lengths), order, compute_offsets(row_counts)))


@kernel
def _count_dense_block(stream: np.ndarray, dense_word_count: int, window: int) -> np.ndarray:
    """Return `sums[word, context]`, the weight of `word` after `context`, for ids below `dense_word_count`.

    All other contexts are added to one extra column, which avoids a branch.
    """
    sums = np.zeros((dense_word_count, dense_word_count + 1))
    distance_weights = 1 / np.arange(1, window + 1)
    sentence_start = 0
    for position, word in enumerate(stream):
        if word == _BOUNDARY:
            sentence_start = position + 1
        elif word < dense_word_count:
            for gap in range(min(window, position - sentence_start)):
                column = min(stream[np.uint64(position - 1 - gap)], dense_word_count)
                sums[np.uint64(word), np.uint64(column)] += distance_weights[gap]
    return sums[:, :dense_word_count]


@kernel
def _group_positions_by_word(stream: np.ndarray, offsets: np.ndarray, first_word: int) -> np.ndarray:
    """Return the positions in `stream` of each id from `first_word` on, grouped according to `offsets`."""
    positions, write_offsets = np.empty(offsets[-1], np.int32), offsets.copy()
    for position, word in enumerate(stream):
        if word >= first_word:
            positions[write_offsets[word]] = position
            write_offsets[word] += 1
    return positions


@inline
def _add_weight(sums: np.ndarray, contexts: np.ndarray, end: int, context: int, weight: float, is_counted: bool) -> int:
    """Add `weight` to `sums[context]` if `is_counted`, append a new context to `contexts`, and return the new `end`.

    It is branch-free, because a branch here would often be mispredicted.
    """
    contexts[end] = context
    end += (sums[context] == 0) & is_counted
    sums[context] += weight * is_counted
    return end


@inline
def _flush_row(sums: np.ndarray, contexts: np.ndarray, weights: np.ndarray, start: int, end: int) -> None:
    """Move the sums of `contexts[start:end]` to `weights`, and reset them to zero."""
    for index in range(start, end):
        weights[index] = sums[contexts[index]]
        sums[contexts[index]] = 0


@kernel
def _count_rows(
    stream: np.ndarray, positions: np.ndarray, offsets: np.ndarray, words: np.ndarray, window: int, capacity: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (lengths, contexts, weights) of the rows of `words`, which have at most `capacity` entries in all."""
    lengths, contexts, weights = np.empty_like(words), np.empty(capacity + 1, np.int32), np.empty(capacity, np.float32)
    sums, distance_weights = np.zeros(len(offsets)), 1 / np.arange(1, window + 1)
    end, stream_matrix = 0, stream.reshape(1, -1)
    for row, word in enumerate(words):
        start = end
        for index in range(offsets[word], offsets[word + 1]):
            position = positions[index]
            prefetch_position = positions[min(index + _PREFETCH_DISTANCE, len(positions) - 1)]
            prefetch(stream_matrix, 0, prefetch_position - window // 2)
            prefetch(stream_matrix, 0, prefetch_position + window // 2)
            for direction in (-1, 1):
                for gap in range(window):
                    context = stream[position + direction * (gap + 1)]
                    if context == _BOUNDARY:
                        break
                    end = _add_weight(sums, contexts, end, context, distance_weights[gap], context <= word)
        _flush_row(sums, contexts, weights, start, end)
        lengths[row] = end - start
    return lengths, contexts[:end], weights[:end]


@kernel
def _sum_rows(
    rows: CooccurrenceRows, row_offsets: np.ndarray, order: np.ndarray, word_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (lengths, contexts, weights) of the sums of `rows`, grouped by `order` and `word_offsets`."""
    capacity = len(rows.contexts)
    lengths = np.empty(len(word_offsets) - 1, np.int32)
    contexts = np.empty(capacity + 1, np.int32)
    weights = np.empty(capacity, np.float32)
    sums = np.zeros(rows.words.max() + 1 if capacity else 0)
    end = 0
    for word in range(len(lengths)):
        start = end
        for row in order[word_offsets[word] : word_offsets[word + 1]]:
            for index in range(row_offsets[row], row_offsets[row + 1]):
                end = _add_weight(sums, contexts, end, rows.contexts[index], rows.weights[index], True)
        _flush_row(sums, contexts, weights, start, end)
        lengths[word] = end - start
    return lengths, contexts[:end], weights[:end]
