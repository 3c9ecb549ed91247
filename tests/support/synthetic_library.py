"""Generate a synthetic library of any size from a real corpus, with the shape of the Yiddish Book Center's.

Words are sampled from the bigram distribution of the real corpus, so the sentences are new. Simulated OCR errors add
new word types. Pages have running heads, page numbers and hyphenated line ends.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.cleaning import clean_text
from zamler.util.arrays import (
    compute_offsets,
    from_code_points,
    map_lines,
    strings_to_code_points,
    to_numpy,
)
from zamler.util.jit import inline, kernel
from zamler.util.progress import create_progress_bar

FULL_TOKENS, FULL_BOOKS = 653_326_190, 9_805
_TOKENS_PER_WORD = 1.2  # punctuation is split off
# These three give the full size about 10M types, as the real library has.
_WORD_ERROR_RATE = 0.095
_REPEAT_ERROR_PROBABILITY = 0.48
_LOST_SPACE_RATE = 0.15  # for each misread word
_LETTERS = np.array([ord(letter) for letter in "אבגדהוזחטיךכלםמןנסעףפץצקרשת"], np.uint32)
_LOOK_ALIKES = ("בכ", "דרך", "החת", "וזןי", "גנ", "סםט", "עצ", "מט", "ףץ", "קל")
_LINE_LENGTH, _LINES_PER_PAGE = 52, 32  # characters, lines
_SPACE, _NEWLINE, _MAQAF, _FORM_FEED = map(ord, " \n־\f")


class LibraryGenerator:
    def __init__(self, corpus: Path) -> None:
        text = " ".join(path.read_text("utf-8") for path in sorted(corpus.rglob("*.txt")))
        chunks = pc.dictionary_encode(pc.utf8_split_whitespace(pa.array([text.strip()])).flatten())
        self._stream = to_numpy(chunks.indices)
        self._followers = np.roll(self._stream, -1)[np.argsort(self._stream, kind="stable")]
        self._follower_offsets = compute_offsets(np.bincount(self._stream))
        words = map_lines(clean_text, chunks.dictionary)
        self._letters, self._word_offsets = strings_to_code_points(words)
        self._look_alikes = np.tile(_LETTERS[:, None], 4)
        for group in _LOOK_ALIKES:
            for letter in group:
                self._look_alikes[ord(letter) - _LETTERS[0]] = np.resize(
                    [ord(other_letter) for other_letter in group if other_letter != letter], 4
                )

    def generate_book(self, token_count: int, seed: int) -> str:
        """Return a book of about `token_count` tokens, with form feeds between its pages."""
        rng = np.random.default_rng(seed)
        words = _sample_bigram_chain(
            self._followers,
            self._follower_offsets,
            rng.choice(self._stream),
            rng.random(max(1, int(token_count / _TOKENS_PER_WORD))),
        )
        error_scale = rng.gamma(2, 0.5)  # some scans are far worse than others
        codes = _typeset_words(
            words, self._letters, self._word_offsets, self._look_alikes, _WORD_ERROR_RATE * error_scale, rng
        )
        pages = from_code_points(codes).split("\f")
        head = " ".join([word for word in pages[0].split() if word.isalpha()][:3])
        return "\f".join(f"{head} {number}\n{page}" for number, page in enumerate(pages, start=1))

    def generate_library(self, token_count: int, seed: int, book_count: int | None = None) -> Iterator[str]:
        """Yield books of log-normal length. By default their mean length is that of the real library."""
        rng = np.random.default_rng(seed)
        lengths = rng.lognormal(0, 0.8, book_count or max(1, round(token_count * FULL_BOOKS / FULL_TOKENS)))
        for length in create_progress_bar("generate", lengths * token_count / lengths.sum(), unit="book"):
            yield self.generate_book(int(length), int(rng.integers(2**62)))

    def write_library(self, output_directory: Path, token_count: int, seed: int, book_count: int | None = None) -> None:
        output_directory.mkdir(parents=True)
        for number, book in enumerate(self.generate_library(token_count, seed, book_count)):
            (output_directory / f"synthetic-{number:05}.txt").write_text(book, "utf-8")


def get_cached_library(corpus: Path, work_directory: Path, millions: int, book_count: int | None = None) -> Path:
    """Return the directory of a library of `millions` million tokens, generating it on first use."""
    if not (books := work_directory / f"books-{millions}M{f'-in-{book_count}' if book_count else ''}").exists():
        shutil.rmtree(partial := books.with_suffix(".partial"), ignore_errors=True)
        LibraryGenerator(corpus).write_library(
            partial, FULL_TOKENS if millions == FULL_TOKENS // 10**6 else millions * 10**6, 0, book_count
        )
        partial.rename(books)
    return books


@kernel
def _sample_bigram_chain(
    followers: np.ndarray, offsets: np.ndarray, word: int, uniform_draws: np.ndarray
) -> np.ndarray:
    """Return one word id per item of `uniform_draws`, each sampled from the followers of the previous word."""
    words = np.empty(len(uniform_draws), np.int32)
    for index, draw in enumerate(uniform_draws):
        word = words[index] = followers[offsets[word] + int(draw * (offsets[word + 1] - offsets[word]))]
    return words


@kernel
def _typeset_words(
    words: np.ndarray,
    letters: np.ndarray,
    offsets: np.ndarray,
    look_alikes: np.ndarray,
    error_rate: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the code points of `words` laid out in lines and pages, with OCR errors in a fraction `error_rate` of
    them.
    """
    output = np.empty((offsets[words + 1] - offsets[words] + 4).sum(), np.uint32)
    end = line_start = line_count = 0
    for word in words:
        start = end
        for code in letters[offsets[word] : offsets[word + 1]]:
            output[end], end = code, end + 1
        error_probability = error_rate
        while end > start and rng.random() < error_probability:
            _substitute_letter(output, start + int(rng.random() * (end - start)), look_alikes, rng)
            error_probability = _REPEAT_ERROR_PROBABILITY
        if end - line_start > _LINE_LENGTH:
            middle = (start + end) // 2
            if end - start > 7 and _is_letter(output[middle]) and _is_letter(output[middle - 1]):
                output[middle + 2 : end + 2] = output[middle:end].copy()
                output[middle], output[middle + 1], line_start, end = _MAQAF, _NEWLINE, middle + 2, end + 2
                output[end] = _SPACE
            else:
                line_count, line_start = line_count + 1, end + 1
                output[end] = _NEWLINE if line_count % _LINES_PER_PAGE else _FORM_FEED
        elif rng.random() < error_rate * _LOST_SPACE_RATE:
            continue
        else:
            output[end] = _SPACE
        end += 1
    return output[:end]


@inline
def _is_letter(code: int) -> bool:
    return _LETTERS[0] <= code <= _LETTERS[-1]


@inline
def _substitute_letter(output: np.ndarray, index: int, look_alikes: np.ndarray, rng: np.random.Generator) -> None:
    """Replace the letter `output[index]` with a similar-looking or a random one."""
    if _is_letter(output[index]):
        alike = look_alikes[output[index] - _LETTERS[0], int(rng.random() * 4)]
        is_random = alike == output[index] or rng.random() < 0.45
        output[index] = _LETTERS[int(rng.random() * len(_LETTERS))] if is_random else alike
