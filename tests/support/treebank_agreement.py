"""Compare the treebank converter with the published conversion of the two texts that both cover."""

import difflib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from zamler.formats.annotated.penn_trees import parse_penn_trees
from zamler.formats.conllu import iterate_surface_tokens
from zamler.nlp.treebank.conversion import convert_trees
from zamler.text.folding import fold, fold_keeping_points
from zamler.text.languages.yiddish import letters


class Token(NamedTuple):
    roman: str
    tag: str
    script: str


def pair_tokens(treebank: Path) -> tuple[list[tuple[Token, Token]], int]:
    """Return the (converted, published) tokens that have the same romanisation, and the number of published tokens."""
    pairs: list[tuple[Token, Token]] = []
    count = 0
    for path in sorted((treebank / "converted").glob("19*.txt")):
        trees = parse_penn_trees((treebank / "psd" / f"{path.stem}.psd").read_text("utf-8"))
        converted = [
            Token(word.roman, word.tag, word.script) for sentence in convert_trees(trees) for word in sentence.words
        ]
        published = list(_read_published_tokens(path))
        matcher = difflib.SequenceMatcher(
            None, [token.roman for token in converted], [token.roman for token in published]
        )
        for converted_start, published_start, size in matcher.get_matching_blocks():
            pairs += zip(
                converted[converted_start : converted_start + size],
                published[published_start : published_start + size],
                strict=True,
            )
        count += len(published)
    return pairs, count


def is_hebrew(pair: tuple[Token, Token]) -> bool:
    """Return whether the word is tagged as Hebrew, or either spelling has other consonants than its pronunciation."""

    def extract_consonants(script: str) -> str:
        return "".join(letter for letter in fold(script).replace("טס", "צ") if letter not in "אוי-")

    phonetic = extract_consonants(letters.to_script(pair[0].roman))
    return pair[1].tag in ("H", "RP-H") or any(extract_consonants(token.script) != phonetic for token in pair)


def compare_conversions(vocabulary: set[str], treebank: Path) -> list[dict[str, object]]:
    """Return one row per agreement check. `vocabulary` is a corpus's folded words."""
    pairs, count = pair_tokens(treebank)
    words = [pair for pair in pairs if pair[1].tag != "PUNC"]
    hebrew, others = [pair for pair in words if is_hebrew(pair)], [pair for pair in words if not is_hebrew(pair)]
    hebrew_types = list({pair[0].roman: pair for pair in hebrew}.values())
    checks = {
        "their tokens that we have too": [True] * len(pairs) + [False] * (count - len(pairs)),
        "same tag": [converted.tag == published.tag for converted, published in pairs],
        "same spelling and points, not of Hebrew origin": [
            fold_keeping_points(converted.script) == fold_keeping_points(published.script)
            for converted, published in others
        ],
    }
    for unit, subset in (("tokens", hebrew), ("types", hebrew_types)):
        for side, side_name in enumerate(("ours", "theirs")):
            checks[f"Hebrew-origin {unit} in the corpus, {side_name}"] = [
                fold(pair[side].script) in vocabulary for pair in subset
            ]
    return [
        {"check": name, "of": len(outcomes), "per cent": round(100 * Counter(outcomes)[True] / len(outcomes), 2)}
        for name, outcomes in checks.items()
    ]


def _read_published_tokens(path: Path) -> Iterator[Token]:
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines() if line and not line.startswith("SENT")]
    return (Token(*fields[1:4]) for (_, fields), _ in iterate_surface_tokens(list(enumerate(rows))))
