"""Seeded texts and their imperfect copies, for the tests of duplicate detection."""

import random

from tests.support.paths import SAMPLES

STORY = (SAMPLES / "mayses/der-zamler.txt").read_text()


def generate_text(seed, word_count=1500):
    return " ".join(random.Random(seed).choices(STORY.split(), k=word_count))


def simulate_scan(text, error_rate=1 / 30, seed=0):
    """Remove the points from `text`, and misread each letter with probability `error_rate`."""
    generator = random.Random(seed)
    unpointed = (character for character in text if not "\u05b0" <= character <= "\u05bd")
    return "".join(
        "ר" if character.isalpha() and generator.random() < error_rate else character for character in unpointed
    )
