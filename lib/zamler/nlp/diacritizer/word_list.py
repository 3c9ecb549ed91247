"""The word list: marked forms, indexed by the letters of the whole word and of its possible stems."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from zamler.nlp.diacritizer.alphabet import Alphabet, EncodedText
from zamler.nlp.diacritizer.features import extend_hash, hash_span, index_keys, to_key
from zamler.util.arrays import compute_offsets, compute_run_offsets, concatenate_ranges, find_run_starts
from zamler.util.jit import inline, kernel

STORED_KEYS = ("list.kinds", "list.marks", "list.lengths", "list.counts")  # of the fields of `WordList` in a model
_MAX_PREFIXES = 4
_MIN_STEM_LENGTH = 2


class WordList(NamedTuple):
    """Distinct marked forms with their `counts`. `letter_ids` and `marks` are concatenated over the forms."""

    letter_ids: np.ndarray
    marks: np.ndarray
    lengths: np.ndarray
    counts: np.ndarray

    @classmethod
    def from_texts(cls, texts: Iterable[str], alphabet: Alphabet) -> "WordList":
        """List the words of the marked `texts`. A word with a vowel letter to drop is also listed without it."""
        scheme = alphabet.scheme
        texts = list(map(scheme.convert_text, texts))
        texts += map(scheme.remove_dropped_letters, texts.copy() if scheme.dropped else [])
        return cls.from_lists([cls._from_encoded_text(alphabet.encode(text), alphabet) for text in texts or [""]])

    @classmethod
    def _from_encoded_text(cls, text: EncodedText, alphabet: Alphabet) -> "WordList":
        """List every token of `text` whose marks are valid, without merging duplicates."""
        is_valid = text.sum_by_word(~alphabet.is_valid_label(text.letter_ids, text.marks)) == 0
        is_marked = text.sum_by_word(text.marks > 0) > 0
        # If nearly every word has marks, a word without any is unannotated, and is omitted.
        keep_mask = is_valid & (is_marked | (is_marked.sum() < 0.9 * len(is_marked)))
        lengths = (text.ends - text.starts)[keep_mask]
        positions = concatenate_ranges(text.starts[keep_mask], lengths)
        return cls(text.letter_ids[positions], text.marks[positions], lengths, np.ones(len(lengths)))

    @classmethod
    def from_lists(cls, lists: Iterable["WordList"]) -> "WordList":
        """Merge `lists`, adding up the counts of equal forms."""
        letter_ids, marks, lengths, counts = map(np.concatenate, zip(*lists, strict=True))
        offsets = compute_offsets(lengths)
        _, form_hashes = _hash_forms(letter_ids, marks, offsets[:-1], offsets[1:], 0)
        _, first_indices, form_ids = np.unique(form_hashes, return_index=True, return_inverse=True)
        positions = concatenate_ranges(offsets[first_indices], lengths[first_indices])
        lengths, counts = lengths[first_indices].astype(np.uint8), np.bincount(form_ids, counts).astype(np.int32)
        return cls(letter_ids[positions], marks[positions], lengths, counts)


class WordListIndex(NamedTuple):
    """Entries in groups with equal letters. An entry is a whole form, or a form without some prefix letters."""

    slots: np.ndarray  # a hash table from the letters' key to their group
    group_offsets: np.ndarray
    starts: np.ndarray  # of each entry, in `letter_ids` and `marks`
    lengths: np.ndarray
    is_stem: np.ndarray
    relative_counts: np.ndarray  # the entry's count divided by the highest in its group
    letter_ids: np.ndarray
    marks: np.ndarray
    is_prefix: np.ndarray  # by letter id
    free_after_prefix: int


def index_word_list(word_list: WordList, alphabet: Alphabet) -> WordListIndex:
    """Index every form of `word_list` and every stem that removing its prefix letters gives."""
    letter_ids, marks = word_list.letter_ids.copy(), word_list.marks.copy()  # writable, for one kernel signature
    scheme, offsets = alphabet.scheme, compute_offsets(word_list.lengths)
    is_prefix = np.zeros(len(alphabet.is_allowed), bool)
    is_prefix[: alphabet.size] = [letter in scheme.prefixes for letter in scheme.letters]
    free_marks = scheme.encode_marks(scheme.free_after_prefix)
    split_counts = _count_all_splits(letter_ids, offsets, is_prefix)
    starts, ends = concatenate_ranges(offsets[:-1], split_counts), np.repeat(offsets[1:], split_counts)
    is_stem = starts > np.repeat(offsets[:-1], split_counts)
    keys, form_hashes = _hash_forms(letter_ids, marks, starts, ends, 0)
    form_hashes = np.where(is_stem, ~_hash_forms(letter_ids, marks, starts, ends, free_marks)[1], form_hashes)
    order = np.lexsort((form_hashes, keys))
    entry_offsets = compute_run_offsets(find_run_starts(keys[order], form_hashes[order]))
    counts = np.diff(compute_offsets(np.repeat(word_list.counts, split_counts)[order])[entry_offsets])
    selected = order[entry_offsets[:-1]]
    groups = compute_run_offsets(find_run_starts(keys[selected]))
    max_counts = np.repeat(np.maximum.reduceat(counts, groups[:-1]), np.diff(groups)) if len(counts) else 1
    slots = index_keys(keys[selected][groups[:-1]])
    entries = starts[selected], (ends - starts)[selected], is_stem[selected], counts / max_counts
    return WordListIndex(slots, groups, *entries, letter_ids, marks, is_prefix, free_marks)


@inline
def count_splits(letter_ids: np.ndarray, start: int, end: int, is_prefix: np.ndarray) -> int:
    """Count the splits of the word at `start:end` into zero or more prefix letters and a stem."""
    split_count = 1
    max_count = min(_MAX_PREFIXES, end - start - _MIN_STEM_LENGTH)
    while split_count <= max_count and is_prefix[letter_ids[start + split_count - 1]]:
        split_count += 1
    return split_count


@kernel
def _count_all_splits(letter_ids: np.ndarray, offsets: np.ndarray, is_prefix: np.ndarray) -> np.ndarray:
    split_counts = np.empty(len(offsets) - 1, np.int64)
    for word in range(len(split_counts)):
        split_counts[word] = count_splits(letter_ids, offsets[word], offsets[word + 1], is_prefix)
    return split_counts


@kernel
def _hash_forms(
    letter_ids: np.ndarray, marks: np.ndarray, starts: np.ndarray, ends: np.ndarray, ignored_marks: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each span's key of its letters, and its hash of letters and marks.

    `ignored_marks` are removed from the span's first letter.
    """
    keys, form_hashes = np.empty(len(starts), np.uint32), np.empty(len(starts), np.uint64)
    for index in range(len(starts)):
        letter_hash = hash_span(letter_ids, starts[index], ends[index])
        keys[index] = to_key(letter_hash)
        first_hash = extend_hash(letter_hash, marks[starts[index]] & ~ignored_marks)
        form_hashes[index] = extend_hash(first_hash, hash_span(marks, starts[index] + 1, ends[index]))
    return keys, form_hashes
