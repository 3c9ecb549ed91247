"""Comparing signatures: which books may contain which, and how much of one book another contains.

Two shingle matches are aligned if they lie in the same order and about equally far apart in both books. The text
between aligned matches counts as covered. Set phrases match anywhere, so they are rarely aligned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zamler.text.signatures import MAX_WINDOW_COUNT, SHINGLE, WINDOW_SIZE
from zamler.util import arrays
from zamler.util.jit import Integer, inline, kernel
from zamler.util.simd import prefetch

MAX_POSTINGS = 50  # for one shingle, which bounds the work of a lookup however many books share a phrase
_MAX_ALIGNED_GAP = 100  # words
_SHORT_ALIGNED_GAP = 24  # words; the limit in a short book, so that a shared header and footer do not cover it
_LOOKBACK_MATCHES = 8  # to skip the set phrases that lie between two aligned matches
_MIN_ALIGNED_MATCHES = 8
_MIN_ALIGNED_FRACTION = 0.2  # of a book's shingles; an OCR error in a third of the words leaves this many
# A short book needs a larger fraction, up to `WINDOW_SIZE` matches, as notices from one template differ in few words.
_MIN_SHORT_ALIGNED_FRACTION = 0.7
_MIN_WINDOW_COVERAGE = 0.4
_MIN_WINDOW_FRACTION = 3 / 8
_PREFETCH_DISTANCE = 8  # shingles
# The columns of `ProbeIndex.postings` and of `ProbeIndex.windows`.
_HASH, _WINDOW, _POSITION = range(3)
_BOOK, _MIN_COVERED, _COVERED, _PROBE_POSITION, _TEXT_POSITION = range(5)


class ProbeIndex(NamedTuple):
    """An inverted index of many books' probes, which filters out the pairs of books that need no comparison."""

    bucket_offsets: np.ndarray  # into `postings`, by the leading bits of a hash
    postings: np.ndarray
    windows: np.ndarray  # with the state of each window's alignment
    required_windows: np.ndarray  # for each book

    @classmethod
    def from_probes(cls, probes: Sequence[np.ndarray]) -> "ProbeIndex":
        """Index each book's `probes`. A shingle in over `MAX_POSTINGS` windows is indexed only for the first books."""
        lengths = np.array([len(book_probes) for book_probes in probes], np.int64)
        shingles, books = np.frombuffer(b"".join(map(bytes, probes)), SHINGLE), arrays.compute_run_ids(lengths)
        positions = np.cumsum(shingles["gap"], dtype=np.int64)
        window_counts = np.clip(lengths // WINDOW_SIZE, 1, MAX_WINDOW_COUNT)
        window_indices = arrays.compute_run_indices(lengths) * window_counts[books] // lengths[books]
        is_window_start = arrays.find_run_starts(books, window_indices)
        window_offsets, window_ids = arrays.compute_run_offsets(is_window_start), np.cumsum(is_window_start) - 1
        starts, ends = window_offsets[:-1], window_offsets[1:]
        windows = np.zeros((len(starts), _TEXT_POSITION + 1), np.int32)
        windows[:, _BOOK] = books[starts]
        windows[:, _MIN_COVERED] = np.ceil(_MIN_WINDOW_COVERAGE * (positions[ends - 1] - positions[starts]))

        keys = shingles["hash"].astype(np.uint64) << np.uint64(32) | np.arange(len(shingles), dtype=np.uint64)
        order = np.sort(keys).astype(np.uint32)
        order = order[arrays.find_run_starts(shingles["hash"][order], window_ids[order])]
        posting_counts = np.diff(arrays.compute_run_offsets(arrays.find_run_starts(shingles["hash"][order])))
        order = order[arrays.compute_run_indices(posting_counts) < MAX_POSTINGS]
        postings = np.stack([shingles["hash"][order], window_ids[order], positions[order]], axis=1).astype(np.uint32)
        bucket_count = max(len(postings), 1)
        buckets = postings[:, _HASH].astype(np.int64) * bucket_count >> 32
        bucket_offsets = arrays.compute_offsets(np.bincount(buckets, minlength=bucket_count)).astype(np.int32)
        return cls(bucket_offsets, postings, windows, np.ceil(_MIN_WINDOW_FRACTION * window_counts))

    def find_candidates(self, signature: np.ndarray) -> np.ndarray:
        """Return the indices of the books that the book with `signature` may contain, itself included."""
        hashes, positions = _split_signature(signature)
        covered_windows = _find_covered_windows(hashes, positions, self.bucket_offsets, self.postings, self.windows)
        books, counts = np.unique(self.windows[np.unique(covered_windows), _BOOK], return_counts=True)
        return books[counts >= self.required_windows[books]]


def compute_coverage(signature: np.ndarray, other_signature: np.ndarray) -> float:
    """Return the fraction of the book with `signature` that the other book contains, or 0 if few shingles match."""
    if min(len(signature), len(other_signature)) < _MIN_ALIGNED_MATCHES:
        return 0.0
    hashes, positions = _split_signature(signature)
    other_hashes, other_positions = _split_signature(other_signature)
    distinct_hashes, first_indices = np.unique(other_hashes, return_index=True)
    indices = np.searchsorted(distinct_hashes[:-1], hashes)
    is_match = distinct_hashes[indices] == hashes
    span = positions[-1] - positions[0]
    max_gap = np.clip(span // 8, _SHORT_ALIGNED_GAP, _MAX_ALIGNED_GAP)
    matched_positions = other_positions[first_indices[indices[is_match]]]
    covered, aligned_count = _align_matches(positions[is_match], matched_positions, max_gap)
    short_book_count = min(_MIN_SHORT_ALIGNED_FRACTION * len(signature), WINDOW_SIZE)
    required_count = max(_MIN_ALIGNED_MATCHES, _MIN_ALIGNED_FRACTION * len(signature), short_book_count)
    return float(covered / span) if aligned_count >= required_count else 0.0


def _split_signature(signature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of `signature` and their positions in words."""
    return signature["hash"].astype(np.int64), np.cumsum(signature["gap"], dtype=np.int64)


@inline
def _is_aligned(gap: Integer, other_gap: Integer, max_gap: Integer) -> bool:
    """Return whether the distances between two matches in the two books, `gap` and `other_gap`, agree.

    OCR and spelling change a gap by at most one word, plus one in fifteen. Rewriting changes it by more.
    """
    return (gap > 0) & (other_gap > 0) & (gap <= max_gap) & (abs(gap - other_gap) <= 1 + gap // 15)


@kernel
def _align_matches(positions: np.ndarray, other_positions: np.ndarray, max_gap: Integer) -> tuple[int, int]:
    """Return the number of words that aligned matches cover, and the number of matches aligned with an earlier one."""
    covered = aligned_count = 0
    covered_from = np.iinfo(np.int64).max
    for index in range(len(positions) - 1, 0, -1):
        for previous in range(index - 1, max(index - _LOOKBACK_MATCHES, 0) - 1, -1):
            gap, other_gap = positions[index] - positions[previous], other_positions[index] - other_positions[previous]
            if _is_aligned(gap, other_gap, max_gap):
                covered += max(min(covered_from, positions[index]) - positions[previous], 0)
                covered_from = min(covered_from, positions[previous])
                aligned_count += 1
                break
    return covered, aligned_count


@kernel
def _find_covered_windows(
    hashes: np.ndarray, positions: np.ndarray, bucket_offsets: np.ndarray, postings: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """Return the ids of the windows that the text covers, with repeats. This overwrites the state in `windows`."""
    windows[:, _TEXT_POSITION] = -_MAX_ALIGNED_GAP - 1
    buckets = hashes * (len(bucket_offsets) - 1) >> 32
    starts, ends = bucket_offsets[buckets], bucket_offsets[buckets + 1]
    covered_windows = []
    for index in range(len(hashes)):
        prefetch(postings, starts[min(index + _PREFETCH_DISTANCE, len(hashes) - 1)], 0)
        for posting in range(starts[index], ends[index]):
            if postings[posting, _HASH] != hashes[index]:
                continue
            window, probe_position = np.int64(postings[posting, _WINDOW]), np.int64(postings[posting, _POSITION])
            gap = probe_position - windows[window, _PROBE_POSITION]
            text_gap = positions[index] - windows[window, _TEXT_POSITION]
            if text_gap > _MAX_ALIGNED_GAP:
                windows[window, _COVERED] = 0
            elif _is_aligned(gap, text_gap, _MAX_ALIGNED_GAP):
                was_extended = windows[window, _COVERED] > 0  # one aligned pair may be a coincidence
                windows[window, _COVERED] += gap
                if was_extended and windows[window, _COVERED] >= windows[window, _MIN_COVERED]:
                    covered_windows.append(window)
            windows[window, _PROBE_POSITION], windows[window, _TEXT_POSITION] = probe_position, positions[index]
    return np.array(covered_windows, np.int64)
