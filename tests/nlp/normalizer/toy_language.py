"""An invented language, whose old spelling follows a few rules."""

from random import Random

import numpy as np

from zamler.formats.annotated.pairs import SpellingPairs
from zamler.util.arrays import to_arrow_strings

STEMS = [first + vowel + last for first in "bdklmnst" for vowel in "aeiou" for last in ("k", "l", "n", "t", "ks")]
Random(0).shuffle(STEMS)
WORDS = [stem + suffix for stem in STEMS[:80] for suffix in ("", "en", "ika")]
TRAINING_WORDS, UNSEEN_WORDS = WORDS[:200], WORDS[200:]


def to_old_spelling(word):
    return word.replace("ks", "x").replace("k", "c").replace("t", "th").replace("i", "y")


def make_pairs(rows, is_running_text=True):
    words, forms = zip(*rows, strict=True)
    return SpellingPairs(
        to_arrow_strings(words), to_arrow_strings(forms), np.ones(len(rows), np.int64), is_running_text
    )


def make_running_text():
    """Return running text in which `ye` is `the` before `king`, and `you` before `are`."""
    random, rows = Random(0), []
    for _ in range(1500):
        rows += [(to_old_spelling(word), word) for word in random.sample(TRAINING_WORDS, 1)]
        if random.random() < 0.2:
            rows += random.choice([[("ye", "the"), ("king", "king")], [("ye", "you"), ("are", "are")]])
    return make_pairs(rows)
