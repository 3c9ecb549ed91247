"""Assignment of distinct page numbers from a file's page labels, so that a citation identifies one page."""

import re
from collections.abc import Sequence

_NUMERIC_LABEL = re.compile(r"\s*[\[(]?(\d{1,9})(?:\.0*)?[\])]?\s*")  # ALTO's schema makes the number a float


def parse_page_label(label: str | int | None) -> int | None:
    """Return the number in a label such as "12" or "[12]", or None for a label such as "iv" or "12a"."""
    match = _NUMERIC_LABEL.fullmatch(str(label))
    return int(match[1]) if match else None


def assign_page_numbers(labels: Sequence[int | None]) -> list[int]:
    """Return a distinct number for each page, equal to its label wherever that is the label's first occurrence.

    Pages before the first label count back from it, so their numbers may be zero or negative. Any other page
    without a label of its own follows its predecessor or, if that number is taken, the highest number.
    """
    labels = _offset_restarts(labels)
    reserved = {label for label in labels if label is not None}
    first_number = next((label - index for index, label in enumerate(labels) if label is not None), 1)
    previous, highest = first_number - 1, max(reserved, default=0)
    numbers: dict[int, None] = {}
    for label in labels:
        if label is not None and label not in numbers:
            previous = label
        elif previous + 1 in reserved or previous + 1 in numbers:
            previous = highest + 1
        else:
            previous += 1
        numbers[previous] = None
        highest = max(highest, previous)
    return list(numbers)


def _offset_restarts(labels: Sequence[int | None]) -> list[int | None]:
    """Where two consecutive labels recur, as in a second volume, continue from the highest label so far."""
    shifted_labels: list[int | None] = []
    used_labels: set[int] = set()
    offset = highest = 0
    for label, next_label in zip(labels, [*labels[1:], None], strict=False):
        if label is not None:
            if next_label == label + 1 and used_labels >= {label + offset, label + offset + 1}:
                offset = highest + 1 - label
            label += offset
            used_labels.add(label)
            highest = max(highest, label)
        shifted_labels.append(label)
    return shifted_labels
