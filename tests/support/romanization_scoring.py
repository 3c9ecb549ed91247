"""Sälevä's nouns, and the accuracy of a transliterator on pairs of script and romanisation."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path

from zamler.text.folding import fold_keeping_points, strip_points

Convert = Callable[[str], str]
Pairs = Sequence[tuple[str, str]]  # script and romanisation: of a word, or of a sentence with spaces between words


def read_nouns(data_directory: Path) -> tuple[Pairs, Pairs]:
    """Return Sälevä's nouns as (tuning set, test set). Every third noun is for tuning."""
    with (data_directory / "lexicons/saleva-nouns/combined.tsv").open(encoding="utf-8") as file:
        nouns = [(row["yivo"], row["gold"]) for row in csv.DictReader(file, delimiter="\t")]
    return nouns[::3], [noun for index, noun in enumerate(nouns) if index % 3]


def measure_accuracies(pairs: Pairs, romanize: Convert, from_roman: Convert, by_word: bool = False) -> dict[str, float]:
    """Return the percentage of `pairs` converted exactly: to roman with and without points, and back to script."""

    def compute_accuracy(actual: str, expected: str) -> float:
        actual_items, expected_items = (text.split() if by_word else text.split("\n") for text in (actual, expected))
        return round(
            100 * sum(a == b for a, b in zip(actual_items, expected_items, strict=True)) / len(expected_items), 2
        )

    script, roman = ("\n".join(column) for column in zip(*pairs, strict=True))
    return {
        "with points": compute_accuracy(romanize(script), roman),
        "without": compute_accuracy(romanize(strip_points(script)), roman),
        "to script": compute_accuracy(fold_keeping_points(from_roman(roman)), fold_keeping_points(script)),
    }
