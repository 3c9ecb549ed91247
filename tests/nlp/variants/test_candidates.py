from itertools import combinations

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from zamler.nlp.variants.candidates import MAX_CANDIDATES, find_candidates
from zamler.nlp.variants.edits import find_pair_edits
from zamler.nlp.variants.lexicon import Lexicon

WORDS = st.lists(st.text("abבג", min_size=3, max_size=7), min_size=2, max_size=MAX_CANDIDATES, unique=True)


def build_lexicon(words):
    return Lexicon.from_words(pa.array(words), np.arange(len(words), 0, -1))


def list_deletions(word):
    return {"".join(letters) for deleted_count in range(3) for letters in combinations(word, len(word) - deleted_count)}


def is_within_two_edits(word, variant):
    """Decide by enumerating every way to keep a prefix, a middle part and a suffix of each."""

    def list_remainders(text):
        spans = combinations(range(len(text) + 4), 4)
        cuts = ((a, b - 1, c - 2, d - 3) for a, b, c, d in spans)
        return {(text[:a], text[b:c], text[d:]) for a, b, c, d in cuts if b - a + d - c <= 2}

    return bool(list_remainders(word) & list_remainders(variant))


@given(WORDS)
def test_candidates_are_the_more_frequent_words_within_two_edits(words):
    for index, row in enumerate(find_candidates(build_lexicon(words))):
        neighbors = [other for other in range(index) if list_deletions(words[other]) & list_deletions(words[index])]
        assert sorted(row[row >= 0]) == [
            other for other in neighbors if is_within_two_edits(words[other], words[index])
        ]


@given(WORDS)
def test_edits_transform_the_word_into_the_variant(words):
    lexicon, (word, variant) = build_lexicon(words), words[:2]
    [edits] = find_pair_edits(lexicon, np.array([0]), np.array([1]))
    edit_bytes, results = edits[edits != 0].view(np.uint8).reshape(-1, 8), {word}
    for deleted, inserted in zip(
        *(lexicon.decode_letters(letters).to_pylist() for letters in (edit_bytes[:, 2:4], edit_bytes[:, :2])),
        strict=True,
    ):
        results = {
            text[:index] + inserted + text[index + len(deleted) :]
            for text in results
            for index in range(len(text) + 1)
            if text.startswith(deleted, index)
        }
    assert (variant in results) == is_within_two_edits(word, variant)


def test_lexicon_folds_words_and_excludes_non_words():
    lexicon = build_lexicon(["זיינ", "1917", "a" * 33, "?"])
    assert lexicon.find_ids(pa.array(["זײַן", "1917", "זײַט", "ж"])).tolist() == [0, 1, -1, -1]
    assert lexicon.is_word.tolist() == [True, False, False, False]
