"""Candidate search by symmetric deletion: for each word, the more frequent words within two edits.

Two words are compared only if deleting up to two letters from each gives the same string. Only the most frequent
words are indexed by their deletions, and only the first entries of a bucket are read, so the work per word is bounded.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from zamler.nlp.variants.edits import find_edits, get_edit_size
from zamler.nlp.variants.lexicon import MAX_WORD_LENGTH, Lexicon, extend_hash, get_letters
from zamler.util.arrays import compute_offsets
from zamler.util.jit import kernel
from zamler.util.threads import count_usable_cpus

MAX_CANDIDATES = 10  # per word
_MAX_INDEXED_WORDS = 500_000
_MAX_ENTRIES_PER_BUCKET = 24
_MAX_DELETIONS = 1 + MAX_WORD_LENGTH * (MAX_WORD_LENGTH + 1) // 2
_WORDS_PER_BATCH = 50_000
_Buckets = tuple[np.ndarray, np.ndarray, np.uint64]  # the entries, each bucket's offset, the shift from hash to bucket


def find_candidates(lexicon: Lexicon) -> np.ndarray:
    """Return the candidates' ids [word, `MAX_CANDIDATES`], most probable first and padded with -1."""
    hashes, word_ids = _hash_all_deletions(lexicon, min(len(lexicon.frequencies), _MAX_INDEXED_WORDS))
    shift = np.uint64(64 - len(hashes).bit_length() - 1)
    offsets = compute_offsets(np.bincount((hashes >> shift).view(np.int64), minlength=1 << 64 - int(shift)))
    entries = _fill_buckets(hashes, word_ids, shift, offsets.copy())
    candidates = np.full((len(lexicon.frequencies), MAX_CANDIDATES), -1, np.int32)

    def search_batch(first: int) -> None:
        _search_buckets(lexicon, (entries, offsets, shift), first, candidates[first : first + _WORDS_PER_BATCH])

    with ThreadPoolExecutor(count_usable_cpus()) as pool:
        list(pool.map(search_batch, range(0, len(candidates), _WORDS_PER_BATCH)))
    return candidates


@kernel
def _hash_deletions(letters: np.ndarray, hashes: np.ndarray) -> int:
    """Write to `hashes` those of the non-empty strings that deleting 0, 1 or 2 of `letters` gives.

    Return their count.
    """
    hashes[0], count = extend_hash(np.uint64(0), letters), 1
    for first in range(len(letters) if len(letters) > 1 else 0):
        state = extend_hash(np.uint64(0), letters[:first])
        for second in range(first + 1, len(letters) if len(letters) > 2 else 0):
            hashes[count], count = extend_hash(state, letters[second + 1 :]), count + 1
            state = extend_hash(state, letters[second : second + 1])
        hashes[count], count = extend_hash(extend_hash(np.uint64(0), letters[:first]), letters[first + 1 :]), count + 1
    return count


@kernel
def _hash_all_deletions(lexicon: Lexicon, word_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the deletion hashes of the first `word_count` words of `lexicon`, and the word id of each."""
    lengths = np.diff(lexicon.offsets[: word_count + 1]) * lexicon.is_word[:word_count]
    capacity = (1 + lengths * (lengths + 1) // 2).sum()
    hashes, word_ids, count = np.empty(capacity, np.uint64), np.empty(capacity, np.int32), 0
    for word in np.flatnonzero(lengths):
        added_count = _hash_deletions(get_letters(lexicon, word), hashes[count:])
        word_ids[count : count + added_count], count = word, count + added_count
    return hashes[:count], word_ids[:count]


@kernel
def _fill_buckets(hashes: np.ndarray, word_ids: np.ndarray, shift: np.uint64, cursors: np.ndarray) -> np.ndarray:
    """Return rows of (word id, low 32 bits of the hash), grouped by the bucket `hash >> shift`.

    `cursors` has the buckets' offsets, and is modified. Within a bucket, more frequent words come first.
    """
    entries = np.empty((len(hashes), 2), np.int32)
    for index, hash_value in enumerate(hashes):
        entry = cursors[hash_value >> shift]
        entries[entry, 0], entries[entry, 1] = word_ids[index], np.int32(hash_value)
        cursors[hash_value >> shift] = entry + 1
    return entries


@kernel
def _search_buckets(lexicon: Lexicon, buckets: _Buckets, first_word: int, candidates: np.ndarray) -> None:
    """Fill `candidates`, whose rows belong to the consecutive word ids from `first_word`."""
    entries, offsets, shift = buckets
    hashes, weights = np.empty(_MAX_DELETIONS, np.uint64), np.empty(MAX_CANDIDATES)
    last_compared = np.full(min(len(lexicon.frequencies), _MAX_INDEXED_WORDS), -1, np.int32)
    for variant in first_word + np.flatnonzero(lexicon.is_word[first_word : first_word + len(candidates)]):
        letters, top_words = get_letters(lexicon, variant), candidates[variant - first_word]
        weights[:] = 0
        for hash_value in hashes[: _hash_deletions(letters, hashes)]:
            start, end = offsets[hash_value >> shift], offsets[(hash_value >> shift) + np.uint64(1)]
            for entry in range(start, min(end, start + _MAX_ENTRIES_PER_BUCKET)):
                word = entries[entry, 0]
                if word >= variant:
                    break
                if entries[entry, 1] == np.int32(hash_value) and last_compared[word] != variant:
                    last_compared[word] = variant
                    first_edit, second_edit = find_edits(get_letters(lexicon, word), letters)
                    if first_edit:
                        cost = get_edit_size(first_edit) + get_edit_size(second_edit) + (second_edit != 0)
                        _insert_candidate(top_words, weights, word, np.sqrt(lexicon.frequencies[word]) / 5.0**cost)


@kernel
def _insert_candidate(top_words: np.ndarray, weights: np.ndarray, word: int, weight: float) -> None:
    """Insert `word` into `top_words`, which is sorted by descending `weights`, if `weight` exceeds the lowest."""
    index = MAX_CANDIDATES - 1
    if weight > weights[index]:
        while index and weight > weights[index - 1]:
            top_words[index], weights[index], index = top_words[index - 1], weights[index - 1], index - 1
        top_words[index], weights[index] = word, weight
