"""The dictionary filter: a word is standard if a word list or Hunspell accepts it or its lemma."""

import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.ml import require_library
from zamler.nlp.normalizer.candidates import Candidates, Method
from zamler.nlp.normalizer.count_table import is_in_count_table
from zamler.util.arrays import is_in, join_lines, to_arrow, to_arrow_strings, to_numpy


@dataclass(frozen=True)
class Dictionary:
    word_counts: np.ndarray | None  # from `build_count_table`
    hunspell: str | None  # a dictionary's name, or its path without .dic
    lemmatizer: str | None  # a language's code

    def has_words(self, words: pa.Array) -> np.ndarray:
        """Return a mask of the `words` that are standard, or have a standard lemma if there is a lemmatiser."""
        distinct = pc.dictionary_encode(words)
        is_standard = self._has_exact_words(distinct.dictionary)
        if self.lemmatizer:
            unknown_words = distinct.dictionary.filter(to_arrow(~is_standard))
            is_standard[~is_standard] = self._has_exact_words(lemmatize_words(unknown_words, self.lemmatizer))
        return is_standard[to_numpy(distinct.indices)]

    def _has_exact_words(self, words: pa.Array) -> np.ndarray:
        is_standard = np.zeros(len(words), bool)
        if self.word_counts is not None:
            is_standard |= is_in_count_table(self.word_counts, words)
        if self.hunspell and not is_standard.all():
            is_standard[~is_standard] = _check_spelling(words.filter(to_arrow(~is_standard)), self.hunspell)
        return is_standard


@dataclass(frozen=True)
class FilteredMethod:
    """Keeps the candidates of `method` that are in `dictionary`. If none is, keeps all unless `is_strict`."""

    method: Method
    dictionary: Dictionary
    is_strict: bool

    def propose_candidates(self, words: pa.Array) -> Candidates:
        candidates = self.method.propose_candidates(words)
        is_standard, word_indices = self.dictionary.has_words(candidates.forms), candidates.word_indices
        has_none = np.bincount(word_indices, is_standard)[word_indices] == 0
        return candidates.filter(is_standard if self.is_strict else is_standard | has_none)


def apply_filter(method: Method, dictionary: Dictionary | None, is_strict: bool) -> Method:
    """Wrap `method` in a `FilteredMethod`, unless `dictionary` is None."""
    return FilteredMethod(method, dictionary, is_strict) if dictionary else method


def lemmatize_words(words: pa.Array, language: str) -> pa.Array:
    """Return the lower-case lemmas of `words`, from simplemma's data for the code `language`."""
    require_library("simplemma", "a lemmatiser")
    import simplemma

    try:
        return to_arrow_strings([word and simplemma.lemmatize(word, language).lower() for word in words.to_pylist()])
    except ValueError as error:
        raise ZamlerError(f"simplemma has no lemmatiser for {language!r}; give a code such as en or de") from error


def _check_spelling(words: pa.Array, dictionary: str) -> np.ndarray:
    """Return a mask of the `words` that the program hunspell accepts with `dictionary`."""
    if not shutil.which("hunspell"):
        raise ZamlerError("a Hunspell dictionary needs the program hunspell, which is not installed")
    command = ["hunspell", "-i", "utf-8", "-d", dictionary, "-L"]  # -L prints the misspelled lines
    lines = join_lines(words) + "\n"
    process = subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", check=False)
    if process.returncode:
        raise ZamlerError(f"hunspell cannot use the dictionary {dictionary}: {process.stderr.strip()}")
    return ~is_in(words, process.stdout.split("\n"))
