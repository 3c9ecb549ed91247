"""Rebuild the model-labelled training gold and test sets from recipes/labels/*.tsv and the corpus."""

import argparse
import csv
import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.readers.plain_text import read_plain_text
from zamler.settings import TokenizeSettings
from zamler.text.folding import fold
from zamler.text.languages import get_tokenizer
from zamler.util.arrays import map_lines, to_numpy
from zamler.util.decoding import read_text
from zamler.util.hashing import GOLDEN_MULTIPLIER

LABELS_DIRECTORY = Path(__file__).with_suffix("")
TEST_SETS = ("particles", "languages")
UNLABELLED = "_"
_HASH_BASE = GOLDEN_MULTIPLIER  # odd, so that multiplying by its powers modulo 2**64 loses no bits


@dataclass(frozen=True)
class LabelledSentence:
    """One row of a label file, with its words. recipes/labels/README.md defines the fields."""

    file: str
    method: str
    sentence_class: str
    words: list[str]
    tags: list[str]
    cuts: list[str]


def _hash_words(words: pa.Array) -> np.ndarray:
    return np.array([zlib.crc32(word.encode()) for word in map_lines(fold, words).to_pylist()], np.uint64)


def compute_checksum(words: Sequence[str]) -> str:
    """Return the polynomial hash of the folded `words`, as 16 hexadecimal digits."""
    powers = np.cumprod(np.full(len(words), _HASH_BASE))
    return f"{np.sum(_hash_words(pa.array(words)) * powers):016x}"


class TokenIndex:
    """The tokens of some corpus files, in which a passage is found by its checksum."""

    def __init__(self, corpus_directory: Path, files: Iterable[str]) -> None:
        books = {file: read_plain_text(read_text(str(corpus_directory / file)))[0] for file in sorted(set(files))}
        pages = pa.array([page.text for book in books.values() for page in book.pages], pa.string())
        page_books = np.repeat(np.arange(len(books)), [len(book.pages) for book in books.values()])
        tokens = get_tokenizer(TokenizeSettings()).tokenize(pages, page_books)
        offsets = np.searchsorted(page_books[tokens.line_pages[tokens.token_lines]], np.arange(len(books) + 1))
        self._words = tokens.words
        self._file_ranges = dict(zip(books, pairwise(offsets.tolist()), strict=True))
        hashes = _hash_words(tokens.words.dictionary)[to_numpy(tokens.words.indices)]
        self._powers = np.cumprod(np.append(np.uint64(1), np.full(len(hashes), _HASH_BASE)))
        self._prefix_sums = np.append(np.uint64(0), np.cumsum(hashes * self._powers[1:]))

    def find_words(self, file: str, start: int, token_count: int, checksum: str) -> list[str]:
        """Return the `token_count` words of `file` that have `checksum` and lie nearest to the token index `start`."""
        file_start, file_end = self._file_ranges[file]
        expected_start, stop = file_start + start, file_end - token_count + 1
        for first, last in ((expected_start, min(expected_start + 1, stop)), (file_start, stop)):
            starts = np.arange(first, last)
            sums = self._prefix_sums[starts + token_count] - self._prefix_sums[starts]
            if len(matches := starts[sums == self._powers[starts] * np.uint64(int(checksum, 16))]):
                return self._words.slice(matches[np.abs(matches - expected_start).argmin()], token_count).to_pylist()
        raise ZamlerError(
            f"{file} has no {token_count} tokens with checksum {checksum} (labelled at token {start}): "
            "the file or its tokenisation has changed; relabel or remove the row"
        )


def _parse_tags(labels: str, token_count: int) -> list[str]:
    """Return a tag for each token from `labels`, which holds either one tag per token or `start:end:tag` spans."""
    if labels and ":" not in labels:
        if len(tags := labels.split()) != token_count:
            raise ZamlerError(f"labels {labels!r} has {len(tags)} tags, but token_count is {token_count}")
        return tags
    tags = [UNLABELLED] * token_count
    for start, end, tag in (span.split(":") for span in labels.split()):
        if not 0 <= int(start) < int(end) <= token_count:
            raise ZamlerError(f"span {start}:{end}:{tag} is empty or outside token_count {token_count}")
        tags[int(start) : int(end)] = [tag] * (int(end) - int(start))
    return tags


def read_labels(path: Path, corpus_directory: Path) -> list[LabelledSentence]:
    """Return the sentences of the label file at `path`, in its order, with their words from `corpus_directory`."""
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t", restval=""))
    index = TokenIndex(corpus_directory, (row["file"] for row in rows))
    return [
        LabelledSentence(
            row["file"],
            row["method"],
            row["sentence_class"],
            index.find_words(row["file"], int(row["start"]), int(row["token_count"]), row["checksum"]),
            _parse_tags(row["labels"], int(row["token_count"])),
            row["cuts"].split(),
        )
        for row in rows
    ]


def format_gold(sentences: Iterable[LabelledSentence], max_tokens: int | None = None) -> str:
    """Return the tagged `sentences`, split at their cuts, as `word<TAB>tag` lines, up to `max_tokens` in all."""
    tagged = [sentence for sentence in sentences if sentence.sentence_class == "tagged"]
    blocks = []
    for sentence, total in zip(tagged, accumulate(len(sentence.words) for sentence in tagged), strict=True):
        if max_tokens is not None and total > max_tokens:
            break
        lines = [f"{word}\t{tag}\n" for word, tag in zip(sentence.words, sentence.tags, strict=True)]
        offsets = sorted({0, len(lines), *map(int, filter(str.isdigit, sentence.cuts))})
        blocks += ["".join(lines[start:end]) + "\n" for start, end in pairwise(offsets)]
    return "".join(blocks)


def write_datasets(labels_directory: Path, corpus_directory: Path, output: Path, max_tokens: int | None = None) -> None:
    """Write model-labelled.tsv to the directory `output`, and the test sets as JSON Lines, which no trainer reads."""
    contents = {
        "model-labelled.tsv": format_gold(read_labels(labels_directory / "train.tsv", corpus_directory), max_tokens)
    }
    for name in TEST_SETS:
        sentences = read_labels(labels_directory / f"test-{name}.tsv", corpus_directory)
        lines = (json.dumps(asdict(sentence), ensure_ascii=False) + "\n" for sentence in sentences)
        contents[f"test-{name}.jsonl"] = "".join(lines)
    output.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (output / name).write_text(content, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipes.labels", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds corpus/")
    parser.add_argument("--out", type=Path, required=True, help="a directory")
    parser.add_argument("--tokens", type=int, help="write only the first sentences, up to this many training tokens")
    arguments = parser.parse_args()
    try:
        write_datasets(LABELS_DIRECTORY, arguments.data / "corpus", arguments.out, arguments.tokens)
    except (ZamlerError, OSError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
