"""Distinguish words that have the same folded form, such as אָפּ (op) and אַף (af), by the points that are printed.

Each function returns an RE2 pattern for the printed forms whose points do not contradict a spelling. A missing point
never contradicts. The patterns constrain points only, so they apply to words whose folded form matches already.
"""

import re
from collections.abc import Mapping

from zamler.text.characters import POINTS
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold_keeping_points
from zamler.text.languages.yiddish.letters import DAGESH, PATAH, QAMATS, RAFE

_CONTRASTIVE_LETTERS = "אפף"
_CONTRASTIVE_LETTER = re.compile(f"([{_CONTRASTIVE_LETTERS}][{POINTS}]*)")
_CONTRAST = re.compile(f"[אפ][{POINTS}]|ף")
_ANY_LETTERS = f"(?:[^{POINTS}].*)?"


def build_typed_pattern(spelling: str) -> str | None:
    """Return the pattern for a typed `spelling`, or None if it rules out no form.

    `spelling` may lack any point, and `*` in it matches any letters.
    """
    spelling = clean_text(spelling)
    if not _CONTRAST.search(spelling):
        return None
    return _ANY_LETTERS.join(_build_pattern(part, is_fully_pointed=False) for part in spelling.split("*"))


def build_union_pattern(spellings: Mapping[str, bool]) -> str | None:
    """Return the pattern for any of `spellings`, or None if there is none. Words in other scripts match too.

    `spellings` maps each spelling of one word to whether it is fully pointed.
    """
    patterns = {_build_pattern(clean_text(spelling), is_pointed) for spelling, is_pointed in spellings.items()}
    return "|".join(["[^א-ײ]*", *sorted(patterns)]) if patterns else None


def _build_pattern(spelling: str, is_fully_pointed: bool) -> str:
    """Return the pattern for the printed forms whose points do not contradict the cleaned `spelling`."""
    parts = _CONTRASTIVE_LETTER.split(spelling)
    parts[1::2] = map(_build_letter_pattern, parts[1::2])
    parts[::2] = [part and _build_gap_pattern(part, is_fully_pointed) for part in parts[::2]]
    return "".join(parts)


def _build_letter_pattern(pointed_letter: str) -> str:
    """Return the pattern for an alef or a pe with any points that do not contradict those of `pointed_letter`."""

    def allow_points(excluded_point: str = "") -> str:
        return f"[{POINTS.replace(excluded_point, '')}]*"

    if pointed_letter[0] == "א":
        excluded_points = {PATAH, QAMATS}.difference(pointed_letter)
        return "א" + allow_points(excluded_points.pop() if len(excluded_points) == 1 else "")
    if DAGESH in pointed_letter:
        return f"(?:פ{allow_points(RAFE)}|ף{DAGESH})"
    return "[פף]" + allow_points(DAGESH if RAFE in pointed_letter or pointed_letter[0] == "ף" else "")


def _build_gap_pattern(letters: str, is_fully_pointed: bool) -> str:
    """Return the pattern for non-contrastive `letters`. If `is_fully_pointed`, a bare יי is ey and a bare ב is b."""
    letters = fold_keeping_points(letters)
    contrasts = (("יי", PATAH), ("ב", RAFE)) if is_fully_pointed else ()
    excluded_points = "".join(point for base, point in contrasts if base in letters and point not in letters)
    # The run starts with a letter, so that it cannot absorb the points of the previous one.
    return f"[^{_CONTRASTIVE_LETTERS}{POINTS}][^{_CONTRASTIVE_LETTERS}{excluded_points}]*"
