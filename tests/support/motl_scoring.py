"""The bundled normaliser's accuracy on the parallel pages of Motl."""

import functools
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.normalization_data import (
    MOTL_PAGES,
    read_motl_page,
)
from tests.support.respelling_rules import respell_hasidic, respell_soviet, respell_unpointed
from zamler.ml.model_files import NORMALIZER_MODEL, Model
from zamler.nlp.normalizer.casing import canonicalize_words
from zamler.nlp.normalizer.loading import load_normalizer
from zamler.text.folding import fold
from zamler.util.arrays import to_arrow_strings

RULES = (respell_unpointed, respell_soviet, respell_hasidic)


def score_motl(data_directory: Path, split: str) -> Iterator[dict[str, Any]]:
    """Yield the bundled model's accuracy on Motl, as printed and respelled by rule.

    A word is correct if it has the letters and points of its aligned YIVO word, ignoring ligatures and kinds of hyphen.
    """
    normalizer = load_normalizer(Model.load(NORMALIZER_MODEL))
    printed, normalized, gold_words = [], [], []
    for page in MOTL_PAGES[split]:
        tokens, offsets, partners = read_motl_page(data_directory, page)
        forms = normalizer.normalize_words(to_arrow_strings(tokens), offsets).to_pylist()
        for token, form, partner in zip(tokens, forms, partners, strict=True):
            if partner:
                printed.append(token)
                normalized.append(form)
                gold_words.append(partner)
    texts = {"1917, as printed": printed, "1917": normalized}
    respelled = {
        f"YIVO, {rule.__name__.removeprefix('respell_')} by rule": map(functools.cache(rule), gold_words)
        for rule in RULES
    }
    for name, changed in ({"YIVO": gold_words} | respelled).items():
        texts[name] = normalizer.normalize_words(to_arrow_strings(changed), np.array([0, len(gold_words)])).to_pylist()
    expected = canonicalize_words(to_arrow_strings(gold_words)).to_pylist()
    for name, words in texts.items():
        pairs = list(zip(canonicalize_words(to_arrow_strings(words)).to_pylist(), expected, strict=True))
        exact, folded = (
            statistics.mean(key(actual_word) == key(expected_word) for actual_word, expected_word in pairs)
            for key in (str, fold)
        )
        yield {
            "text": name,
            "words": len(pairs),
            "right": round(100 * exact, 2),
            "points aside": round(100 * folded, 2),
        }
