"""Slow reference implementations of zamler's fast code, and small helpers that several tests share."""

import random
import subprocess
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import pytest


def parametrize_cases(names, cases_by_id):
    """Parametrise a test with the values of `cases_by_id`, using its keys as the test IDs."""
    return pytest.mark.parametrize(names, cases_by_id.values(), ids=list(cases_by_id))


def assert_valid_conllu(text):
    """Check the format of `text` with the Universal Dependencies validator."""
    validator = [Path(sys.executable).with_name("udvalidate"), "--lang", "yi", "--level", "1"]
    result = subprocess.run(validator, input=text, capture_output=True, encoding="utf-8", check=False)
    assert "PASSED" in result.stdout + result.stderr, result.stdout + result.stderr


def extract_letters_and_points(text):
    """Return the characters that tokenising must preserve, with the points in canonical order."""
    decomposed = "".join(
        unicodedata.normalize("NFKC", character) if "\ufb00" <= character <= "\ufb4f" else character
        for character in text
    )
    visible = "".join(
        character
        for character in decomposed
        if unicodedata.category(character) not in ("Cf", "Cc") or character.isspace()
    )
    return "".join(
        character for character in unicodedata.normalize("NFD", visible) if unicodedata.category(character)[0] in "LM"
    )


def count_pairs(sentences, vocabulary, window):
    """Return GloVe's symmetric, distance-weighted co-occurrence counts for the words in `vocabulary`."""
    weights = Counter()
    for sentence in sentences:
        words = [word for word in sentence if word in vocabulary]
        for index, word in enumerate(words):
            for distance, context in enumerate(words[index + 1 : index + 1 + window], start=1):
                weights[word, context] += 1 / distance
                weights[context, word] += 1 / distance
    return dict(weights)


def generate_toy_gold(sentence_count, seed=0):
    """Return word<TAB>tag lines of a toy language in which the tag of "saw" depends on the preceding word."""
    choose = random.Random(seed).choice
    sentences = []
    for _ in range(sentence_count):
        noun = f"{choose(['cat', 'dog', 'saw'])}\tN"
        adjectives = ["old\tADJ"] * choose([0, 0, 1, 3])
        sentences.append(
            [
                f"{choose(['we', 'you'])}\tPRO",
                f"{choose(['saw', 'fed'])}\tV",
                "the\tD",
                *adjectives,
                noun,
                ".\tPUNC",
            ]
        )
    return "".join("\n".join(rows) + "\n\n" for rows in sentences)
