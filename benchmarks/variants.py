"""Score the variants job on real pairs of printed and standard text."""

import argparse
import functools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import zamler
from benchmarks import print_table
from benchmarks.aligned_pairs import AlignedWord, compute_edit_distance, read_aligned_words, write_library
from zamler.nlp.variants.suggestions import CONFIDENT_SCORE
from zamler.settings import Settings
from zamler.stages.pipeline import run_stages
from zamler.stages.variants import Variants

_TEXTS = {"Motl": "motl", "ashtetl": "ashtetl"}
_PROOFREAD = (
    "lexicons/yivo-wordlist/voc.txt",
    "lexicons/finkel-pos/*.tsv",
    "pairs/reyd/*.corrected.txt",
    "corpus/jochre-gold/*.txt",
)
ExpansionPredicate = Callable[[str, str], bool]  # does a search for this standard word also find that printed one?


def is_similar(word: AlignedWord) -> bool:
    """Return whether at most half of the letters differ. Beyond that, the editors chose a different word."""
    return 2 * compute_edit_distance(word.printed, word.standard) <= max(len(word.printed), len(word.standard))


def score_expansion(words: list[AlignedWord], expands_to: ExpansionPredicate) -> dict[str, object]:
    """Search for every standard word. A hit that expansion adds is correct if it is aligned with that word."""
    words = [word for word in words if word.standard and " " not in word.standard]
    tokens: dict[str, list[AlignedWord]] = defaultdict(list)
    for word in words:
        tokens[word.printed].append(word)
    added = [
        (standard, word)
        for standard in {word.standard for word in words}
        for printed in tokens
        if printed != standard and expands_to(standard, printed)
        for word in tokens[printed]
    ]
    matched = [word for standard, word in added if word.standard == standard]
    differing = [candidate for candidate in words if candidate.printed != candidate.standard]
    return {
        "words that differ": len(differing),
        "found": _compute_percentage(len(matched), len(differing)),
        "precision": _compute_percentage(len(matched), len(added)),
        "of which alike": sum(map(is_similar, differing)),
        "found of those": _compute_percentage(sum(map(is_similar, matched)), sum(map(is_similar, differing))),
    }


def score_suggestions(words: list[AlignedWord], lake: Path, proofread: set[str]) -> dict[str, object]:
    """Count the OCR errors that confident suggestions correct, and the correct words that they change.

    A word is an OCR error if it is similar to its standard form, differs by more than a hyphen, and is not in
    `proofread`.
    """
    rows = zamler.sql(
        f"SELECT * FROM suggestions WHERE doc_id = 'ashtetl' AND score >= {CONFIDENT_SCORE}", lake
    ).to_pylist()
    suggested = {
        (row["sentence_id"], row["position"] + offset): zamler.fold(row["suggestion"]) + " " * (row["length"] - 1)
        for row in rows
        for offset in range(row["length"])
    }
    corrected = {word: suggested.get((word.sentence_id, word.position), word.printed) for word in words}
    misread = [
        word
        for word in words
        if is_similar(word)
        and word.printed not in proofread
        and _remove_separators(word.printed) != _remove_separators(word.standard)
    ]
    corrected_count = sum(corrected[word] == word.standard for word in misread)
    return {
        "misread": len(misread),
        "corrected": corrected_count,
        "per cent": _compute_percentage(corrected_count, len(misread)),
        "others corrected": sum(word.printed != word.standard == corrected[word] for word in set(words) - set(misread)),
        "wrongly changed": sum(word.printed == word.standard != corrected[word] for word in words),
    }


def measure_accuracy(data_directory: Path, work_directory: Path, is_tuning: bool) -> None:
    books, lake = work_directory / "books", work_directory / "lake"
    if not books.exists():
        write_library(data_directory, books)
    zamler.run(books, lake, vectors=True)
    run_stages([Variants()], lake, Settings())

    @functools.cache
    def expand_word(word: str) -> set[str]:
        used = zamler.search(word, lake, variants=True, log_notices=False).variants
        assert used is not None
        return set(map(zamler.fold, [*used["word"].to_pylist(), *used["variant"].to_pylist()]))

    methods: dict[str, ExpansionPredicate] = {
        "zamler": lambda first, second: second in expand_word(first),
        "edit distance 1": lambda first, second: _is_within(first, second, 1),
        "edit distance 2": lambda first, second: _is_within(first, second, 2),
    }
    texts = {
        name: [word for word in read_aligned_words(data_directory, lake, doc_id) if word.is_tuning == is_tuning]
        for name, doc_id in _TEXTS.items()
    }
    scores = [
        {"text": text, "method": name, **score_expansion(texts[text], methods[name])}
        for text in texts
        for name in methods
    ]
    print_table("Widening a search", scores)
    proofread = "\n".join(path.read_text("utf-8") for pattern in _PROOFREAD for path in data_directory.glob(pattern))
    known = {zamler.fold(word) for sentence in zamler.tokenize(proofread) for word in sentence}
    print_table("Confident suggestions for ashtetl", [score_suggestions(texts["ashtetl"], lake, known)])


def _is_within(first: str, second: str, edits: int) -> bool:
    return abs(len(first) - len(second)) <= edits and compute_edit_distance(first, second) <= edits


def _remove_separators(word: str) -> str:
    return word.replace("-", "").replace(" ", "")


def _compute_percentage(numerator: int, denominator: int) -> float:
    return round(100 * numerator / max(denominator, 1), 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.variants", description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="the directory that holds corpus/, pairs/ and lexicons/"
    )
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--tuning", action="store_true", help="score the part that is for tuning, and not the rest")
    arguments = parser.parse_args()
    measure_accuracy(arguments.data, arguments.work, arguments.tuning)


if __name__ == "__main__":
    main()
