"""The reader for a user's decisions on suggested word variants, saved from a spreadsheet as CSV."""

from collections.abc import Iterable
from typing import NamedTuple

from zamler.errors import ZamlerError
from zamler.formats.results import unescape_formula
from zamler.formats.spreadsheet import read_rows
from zamler.text.folding import fold
from zamler.util import files
from zamler.util.decoding import read_text

SPELLING, OCR_ERROR = "spelling", "OCR error"
ACCEPTED, REFUSED, UNDECIDED = "accepted", "refused", "undecided"
_REQUIRED_FIELDS = {"word", "variant", "decision"}
_HEADINGS = {name: (name,) for name in (*_REQUIRED_FIELDS, "kind")}
_MISSING_HEADER_ERROR = "a review list needs the headings word, variant and decision"
_DECISIONS = {
    **dict.fromkeys([ACCEPTED, "accept", "yes", "y", "true", "1"], ACCEPTED),
    **dict.fromkeys([REFUSED, "refuse", "rejected", "reject", "no", "n", "false", "0"], REFUSED),
    UNDECIDED: UNDECIDED,
}
_KINDS = {"": SPELLING, SPELLING: SPELLING, "ocr": OCR_ERROR, OCR_ERROR.lower(): OCR_ERROR}


class Review(NamedTuple):
    """A decision on whether `variant` is a variant of `word`. The field names are stored as column names."""

    word: str
    variant: str
    kind: str
    decision: str

    @property
    def pair(self) -> frozenset[str]:
        """The unordered pair of folded words, which identifies the review."""
        return frozenset([fold(self.word), fold(self.variant)])


def read_reviews(location: str) -> list[Review]:
    """Return a review for each pair that has a decision in the file at `location`. Conflicting rows are an error."""
    reviews_by_pair: dict[frozenset[str], tuple[int, Review]] = {}
    with files.add_error_location(location):
        for row in read_rows(read_text(location), _HEADINGS, _REQUIRED_FIELDS.issubset, _MISSING_HEADER_ERROR):
            with files.add_error_location(f"line {row.line_number}"):
                if row.error:
                    raise ZamlerError(row.error)
                if row.cells.get("decision"):
                    review = _parse_review(row.cells)
                    first_line_number, earlier = reviews_by_pair.setdefault(review.pair, (row.line_number, review))
                    if earlier.decision != review.decision:
                        raise ZamlerError(f"line {first_line_number} has another decision on the same two words")
    return [review for _, review in reviews_by_pair.values()]


def merge_reviews(earlier: Iterable[Review], later: Iterable[Review]) -> list[Review]:
    """Return the sorted decided reviews. One in `later` replaces or withdraws one in `earlier` for the same pair."""
    latest = {review.pair: review for review in (*earlier, *later)}
    return sorted(review for review in latest.values() if review.decision != UNDECIDED)


def _parse_review(cells: dict[str, str]) -> Review:
    """Validate the `cells` of one row, by field, and convert them to a `Review`."""
    word, variant = (unescape_formula(cells.get(name, "")) for name in ("word", "variant"))
    decision, kind = _DECISIONS.get(cells["decision"].lower()), _KINDS.get(cells.get("kind", "").lower())
    if not decision:
        raise ZamlerError(f"the decision {cells['decision']!r} is not one of {ACCEPTED}, {REFUSED} and {UNDECIDED}")
    if not kind:
        raise ZamlerError(f"the kind {cells['kind']!r} is neither {SPELLING!r} nor {OCR_ERROR!r}")
    if any(len(fold(spelling).split()) != 1 for spelling in (word, variant)):
        raise ZamlerError("the word and the variant must each be one word")
    if "??" in word + variant:
        raise ZamlerError("its letters were saved as question marks; save the sheet as CSV UTF-8")
    if fold(word) == fold(variant):
        raise ZamlerError("the word and the variant differ only in what every search ignores")
    return Review(word, variant, kind, decision)
