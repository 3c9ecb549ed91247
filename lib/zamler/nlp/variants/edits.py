"""The one or two edits that turn a word into a variant. Together they delete and insert at most two letters each.

An edit is an integer whose bytes are, from the lowest: two inserted letters, two deleted letters, the position in the
word, and the next letter (at the word's end, the previous one). 0 means no edit. An edit's *site* is the edit without
its inserted letters, which is what a word must contain for the edit to apply.
"""

import numpy as np

from zamler.nlp.variants.lexicon import Lexicon, get_letters
from zamler.util.hashing import GOLDEN_MULTIPLIER
from zamler.util.jit import Integer, kernel

MAX_EDIT_LETTERS = 2
START, MIDDLE, BEFORE_LAST, END = 1, 2, 3, 4
# A view determines how much of an edit's context is kept; see `_apply_view`.
SPELLING_VIEW, OCR_VIEW, GRAMMAR_VIEW = 0, 1, 2
SLOT_COUNT = 1 << 20  # statistics are stored in arrays indexed by hash, and collisions are ignored
_INSERTED_MASK, _LETTERS_MASK = 0xFFFF, 0xFFFFFFFF


@kernel
def find_edits(word: np.ndarray, variant: np.ndarray) -> tuple[Integer, Integer]:
    """Return the fewest and smallest edits from the letters `word` to `variant`, or (0, 0) if they differ too much."""
    start, end, variant_end = 0, len(word), len(variant)
    while start < min(end, variant_end) and word[start] == variant[start]:
        start += 1
    while start < min(end, variant_end) and word[end - 1] == variant[variant_end - 1]:
        end, variant_end = end - 1, variant_end - 1
    if max(end, variant_end) - start <= MAX_EDIT_LETTERS:
        return _encode_edit(word, start, end, variant[start:variant_end]), 0
    for length in range(min(end, variant_end) - start, max(end, variant_end) - start - MAX_EDIT_LETTERS - 1, -1):
        for word_start in range(start, end - length + 1):
            for variant_start in range(start, variant_end - length + 1):
                matched = 0
                while matched < length and word[word_start + matched] == variant[variant_start + matched]:
                    matched += 1
                if matched == length > 0:
                    first_edit = _encode_edit(word, start, word_start, variant[start:variant_start])
                    inserted = variant[variant_start + length : variant_end]
                    return first_edit, _encode_edit(word, word_start + length, end, inserted)
    return 0, 0


@kernel
def _encode_edit(word: np.ndarray, start: int, end: int, inserted: np.ndarray) -> Integer:
    """Encode the replacement of `word[start:end]` with the letters `inserted`."""
    position = END if end == len(word) else START if start == 0 else BEFORE_LAST if end + 1 == len(word) else MIDDLE
    neighbor = word[end] if end < len(word) else word[start - 1] if start else 0
    return _pack_letters(inserted) | _pack_letters(word[start:end]) << 16 | position << 32 | np.int64(neighbor) << 40


@kernel
def _pack_letters(letters: np.ndarray) -> Integer:
    packed = np.int64(0)
    for index in range(len(letters)):
        packed |= np.int64(letters[index]) << 8 * index
    return packed


@kernel
def get_edit_size(edit: Integer) -> Integer:
    """Return the larger of the numbers of letters that `edit` deletes and inserts: 0, 1 or 2."""
    return (edit != 0) + (edit & 0xFF00FF00 != 0)


def get_positions(edits: np.ndarray) -> np.ndarray:
    """Return `START`, `MIDDLE`, `BEFORE_LAST` or `END` for each of `edits`."""
    return (edits >> 32) & 0xFF


@kernel
def _apply_view(edit: Integer, view: int) -> Integer:
    """Remove from `edit` the context that `view` ignores.

    OCR errors do not depend on the adjacent letter, but do at the word's end, where letters have final shapes.
    An inflectional ending follows any stem. The spelling view keeps all context.
    """
    is_at_end = (edit >> 32) & 0xFF == END
    if view == OCR_VIEW or (view == GRAMMAR_VIEW and is_at_end):
        return edit & _LETTERS_MASK | (END if is_at_end else MIDDLE) << 32
    return edit


@kernel
def _get_site(edit: Integer) -> Integer:
    """Return `edit` without its inserted letters."""
    return edit & ~_INSERTED_MASK


@kernel
def hash_to_slot(key: Integer) -> Integer:
    """Hash `key` to an index below `SLOT_COUNT`."""
    return np.int64((np.uint64(key) * GOLDEN_MULTIPLIER) >> np.uint64(44))


@kernel
def count_sites(lexicon: Lexicon, weights: np.ndarray, view: int) -> np.ndarray:
    """Return, for each slot, the sum of the words' `weights` over all occurrences of its sites under `view`."""
    sites = np.zeros(SLOT_COUNT, np.float32)
    for word in np.flatnonzero(weights * lexicon.is_word):
        letters = get_letters(lexicon, word)
        for start in range(len(letters) + 1):
            for end in range(start, min(start + MAX_EDIT_LETTERS, len(letters)) + 1):
                site = _encode_edit(letters, start, end, letters[:0])
                sites[hash_to_slot(_apply_view(site, view))] += weights[word]
    return sites


@kernel
def find_pair_edits(lexicon: Lexicon, words: np.ndarray, variants: np.ndarray) -> np.ndarray:
    """Return the edits [pair, 2] for each pair of the word ids `words` and `variants`."""
    edits = np.empty((len(words), 2), np.int64)
    for index in range(len(words)):
        word, variant = get_letters(lexicon, words[index]), get_letters(lexicon, variants[index])
        edits[index, 0], edits[index, 1] = find_edits(word, variant)
    return edits


@kernel
def compute_edit_slots(edits: np.ndarray, view: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the slot, the site's slot and the size of each of the one-dimensional `edits` under `view`."""
    slots, sites, sizes = np.empty(len(edits), np.int32), np.empty(len(edits), np.int32), np.empty(len(edits), np.int8)
    for index, edit in enumerate(edits):
        key = _apply_view(edit, view)
        slots[index], sites[index], sizes[index] = hash_to_slot(key), hash_to_slot(_get_site(key)), get_edit_size(edit)
    return slots, sites, sizes
