"""Folding maps all printed forms of a word to one key. The corpus, the models and queries share it."""

from zamler.text.characters import DASHES, DOUBLE_QUOTES, FINAL_LETTERS, HYPHENS, LIGATURES, POINTS, SINGLE_QUOTES
from zamler.text.cleaning import clean_text, replace_all

_VARIANT_REPLACEMENTS = {
    **LIGATURES,
    **FINAL_LETTERS,
    **dict.fromkeys(HYPHENS + DASHES, "-"),
    **dict.fromkeys(SINGLE_QUOTES, "'"),
    **dict.fromkeys(DOUBLE_QUOTES, '"'),
    "''": '"',
    "…": "...",
}
_POINT_DELETIONS = dict.fromkeys(POINTS, "")


def fold(text: str) -> str:
    """Return `text` without points, ligatures and final letter forms, and with standardised punctuation.

    All hyphens and dashes become `-`, apostrophes `'`, double quotation marks `"`, and an ellipsis three periods.
    """
    return fold_cleaned(clean_text(text))


def fold_cleaned(text: str) -> str:
    """Return `fold(text)` for a `text` that `clean_text` has already processed."""
    return strip_points(replace_all(text, _VARIANT_REPLACEMENTS))


def fold_keeping_points(text: str) -> str:
    """Return `fold(text)`, but with the points of `text`."""
    return replace_all(clean_text(text), _VARIANT_REPLACEMENTS)


def strip_points(text: str) -> str:
    """Remove the Hebrew points and cantillation marks from `text`."""
    return replace_all(text, _POINT_DELETIONS)
