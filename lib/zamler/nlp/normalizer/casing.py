"""Conversion between a printed word and the canonical word that the methods process."""

import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.characters import APOSTROPHES, GERSHAYIM, HYPHENS
from zamler.text.cleaning import clean_text
from zamler.text.languages import fold_letter_variants, restore_letter_variants
from zamler.util.arrays import map_lines

_PUNCTUATION_VARIANTS = {"-": HYPHENS, "'": APOSTROPHES, '"': GERSHAYIM}
_CANONICAL = {variant: canonical for canonical, variants in _PUNCTUATION_VARIANTS.items() for variant in variants}


def canonicalize_words(words: pa.Array) -> pa.Array:
    """Lower-case and clean `words`, and unify their letter variants, hyphens, apostrophes and gershayim."""
    return map_lines(_canonicalize_text, pc.replace_substring(words, "\n", " "))


def _canonicalize_text(text: str) -> str:
    text = fold_letter_variants(clean_text(text.lower()))
    for variant, canonical in _CANONICAL.items():
        text = text.replace(variant, canonical)
    return text


def restore_style(form: str, word: str) -> str:
    """Give the canonical `form` the capitalisation, punctuation variants and ligatures of the printed `word`."""
    if not word.isascii():
        for canonical, variants in _PUNCTUATION_VARIANTS.items():
            if canonical in form:
                form = form.replace(canonical, next((mark for mark in word if mark in variants), canonical))
        form = restore_letter_variants(form, word)
    if word.islower():
        return form
    letters = [letter for letter in word if letter.isalpha()]
    if len(letters) > 1 and word.isupper():
        return form.upper()
    if word.istitle() and word.lower() != word[:1].lower() + word[1:]:  # Saint-Denis
        return form.title()
    index = next((index for index, letter in enumerate(form) if letter.isalpha()), 0)
    is_capitalized = bool(letters) and letters[0].isupper()
    return form[:index] + form[index : index + 1].title() + form[index + 1 :] if is_capitalized else form
