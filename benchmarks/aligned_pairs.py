"""The texts that exist both as printed and in standard spelling, aligned word by word."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import zamler
from zamler.nlp.treebank.alignment import align_words
from zamler.text.shingles import compute_shingles
from zamler.util.arrays import to_code_points
from zamler.util.jit import kernel

_MIN_COPY_OVERLAP = 0.3  # of a text's shingles; unrelated books share a few per cent
_MOTL_TUNING_PAGES = 2


class AlignedWord(NamedTuple):
    """A printed word and its standard form, both folded.

    `standard` is empty if unaligned, and has a space if two words.
    """

    sentence_id: int
    position: int
    printed: str
    standard: str
    is_tuning: bool


def write_library(data_directory: Path, books: Path) -> None:
    """Copy the corpus to `books`, with the printed side of each pair in place of every copy of its text."""
    standards = [*data_directory.glob("pairs/motl/*.yivo.txt"), data_directory / "pairs/reyd/ashtetl.corrected.txt"]
    pair_shingles = list(map(_read_shingles, standards))
    for path in sorted(data_directory.glob("corpus/*/*.txt")):
        book_shingles = _read_shingles(path)
        if all(
            np.isin(expected_shingles, book_shingles).mean() < _MIN_COPY_OVERLAP for expected_shingles in pair_shingles
        ):
            (books / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, books / path.parent.name)
    shutil.copy(data_directory / "pairs/reyd/ashtetl.raw.txt", books / "ashtetl.txt")
    (books / "motl.txt").write_text(
        "\f".join(path.read_text("utf-8") for path in _list_motl_pages(data_directory, "1917")), "utf-8"
    )


def read_aligned_words(data_directory: Path, lake: Path, doc_id: str) -> list[AlignedWord]:
    """Align the book `doc_id` with its standard text.

    The first third of `ashtetl` and two pages of Motl are for tuning.
    """
    query = f"SELECT sentence_id, page, words FROM sentences WHERE doc_id = '{doc_id}' AND region = 'body' ORDER BY 1"
    printed = [
        (row["sentence_id"], position, zamler.fold(word), row["page"])
        for row in zamler.sql(query, lake).to_pylist()
        for position, word in enumerate(row["words"])
        if _is_word(word)
    ]
    paths = (
        _list_motl_pages(data_directory, "yivo")
        if doc_id == "motl"
        else [data_directory / "pairs/reyd/ashtetl.corrected.txt"]
    )
    standard = [zamler.fold(word) for path in paths for word in _read_tokens(path) if _is_word(word)]
    partners = _align_words([word for _, _, word, _ in printed], standard)
    return [
        AlignedWord(
            sentence,
            position,
            word,
            partner,
            page <= _MOTL_TUNING_PAGES if doc_id == "motl" else index < len(printed) // 3,
        )
        for index, ((sentence, position, word, page), partner) in enumerate(zip(printed, partners, strict=True))
    ]


def compute_edit_distance(first: str, second: str) -> int:
    return _compute_levenshtein(to_code_points(first), to_code_points(second))


def _align_words(printed: Sequence[str], standard: Sequence[str]) -> list[str]:
    """Return each printed word's standard form.

    Equal words are anchors, and the words between align by edit distance.
    """
    anchors = [
        (i, j) for i, j in enumerate(align_words(printed, standard).tolist()) if j >= 0 and printed[i] == standard[j]
    ]
    partners, (last_i, last_j) = [], (-1, -1)
    for i, j in [*anchors, (len(printed), len(standard))]:
        if j > last_j:
            partners += [
                *_align_by_edit_distance(printed[last_i + 1 : i], standard[last_j + 1 : j]),
                *standard[j : j + 1],
            ]
            last_i, last_j = i, j
    return partners


def _align_by_edit_distance(printed: Sequence[str], standard: Sequence[str]) -> list[str]:
    """Align one printed word with one, two or no standard words.

    Two printed words that share one get it with a space.
    """
    best: dict[tuple[int, int], tuple[float, tuple[str, ...]]] = {(0, 0): (0, ())}
    for i in range(len(printed) + 1):
        for j in range(len(standard) + 1):
            options = []
            for printed_count, standard_count in ((1, 1), (1, 2), (2, 1), (1, 0), (0, 1)):
                if (previous := best.get((i - printed_count, j - standard_count))) is not None:
                    first, second = " ".join(printed[i - printed_count : i]), " ".join(standard[j - standard_count : j])
                    cost = compute_edit_distance(first, second) + 0.5 * (printed_count != standard_count)
                    options.append(
                        (previous[0] + cost, previous[1] + (second + " " * (printed_count - 1),) * printed_count)
                    )
            best.setdefault((i, j), min(options, default=best[0, 0]))
    return list(best[len(printed), len(standard)][1])


@kernel
def _compute_levenshtein(first: np.ndarray, second: np.ndarray) -> int:
    row = np.arange(len(second) + 1)
    for i in range(len(first)):
        diagonal, row[0] = row[0], i + 1
        for j in range(len(second)):
            diagonal, row[j + 1] = row[j + 1], min(row[j] + 1, row[j + 1] + 1, diagonal + (first[i] != second[j]))
    return row[-1]


def _list_motl_pages(data_directory: Path, side: str) -> list[Path]:
    return sorted(data_directory.glob(f"pairs/motl/*.{side}.txt"))


def _read_tokens(path: Path) -> list[str]:
    return [word for sentence in zamler.tokenize(path.read_text("utf-8")) for word in sentence]


def _read_shingles(path: Path) -> np.ndarray:
    return np.unique(compute_shingles(pa.array(path.read_text("utf-8").split()))[0])


def _is_word(token: str) -> bool:
    return bool(re.search("[א-ײ]", token))
