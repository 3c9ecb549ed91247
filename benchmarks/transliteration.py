"""Romanisation and its reverse beside the `yiddish` package: accuracy on two gold sets, and speed."""

import time
import warnings
from pathlib import Path

from recipes.word_lists import WORD_LISTS
from tests.support.romanization_scoring import Convert, Pairs, measure_accuracies, read_nouns
from zamler.nlp.transliterator.transliteration import SCRIPT_WORD, load_transliterator
from zamler.text.folding import fold
from zamler.text.languages.yiddish.hebrew_words import list_spellings
from zamler.text.tokenizer import Tokens
from zamler.util.arrays import join_lines


def compare_transliterators(corpus: Tokens, data_directory: Path) -> list[dict[str, object]]:
    _, nouns = read_nouns(data_directory)
    lists = [*((data_directory / "lexicons" / name).read_text("utf-8") for name in WORD_LISTS), *list_spellings()]
    listed = set(SCRIPT_WORD.findall(fold("\n".join(lists))))
    unlisted = [noun for noun in nouns if fold(noun[0]) not in listed]
    sets = {"nouns": nouns, "nouns in no training list": unlisted, "running text": _read_running_text(data_directory)}
    types = join_lines(corpus.words.dictionary)
    rows: list[dict[str, object]] = []
    for name, (romanize, from_roman) in _load_transliterators().items():
        romanize("שבת")
        started = time.perf_counter()
        romanize(types)
        rate = round(len(corpus.words.dictionary) / (time.perf_counter() - started))
        for label, pairs in sets.items():
            by_word = label == "running text"
            count = sum(len(roman.split()) for _, roman in pairs) if by_word else len(pairs)
            scores = measure_accuracies(pairs, romanize, from_roman, by_word)
            rows.append({"tool": name, "set": label, "words": count, **scores, "types/s": rate})
    return rows


def _read_running_text(data_directory: Path) -> Pairs:
    """Return the treebank's sentences as (published script, romanisation), without punctuation."""
    sentences: list[list[tuple[str, str]]] = []
    for path in sorted((data_directory / "ppchy/converted").glob("19*.txt")):
        last_part = 0
        for fields in (line.split("\t") for line in path.read_text("utf-8").splitlines() if line):
            if fields[0] == "SENT":
                sentences.append([])
                last_part = 0
            elif int(fields[0].partition("-")[0]) > last_part:
                last_part = int(fields[0].rpartition("-")[2])
                if SCRIPT_WORD.fullmatch(fields[3]):
                    sentences[-1].append((fields[3], fields[1]))
    return [(" ".join(word for word, _ in pairs), " ".join(word for _, word in pairs)) for pairs in sentences if pairs]


def _load_transliterators() -> dict[str, tuple[Convert, Convert]]:
    with warnings.catch_warnings(action="ignore"):  # it warns that pkg_resources is deprecated
        import yiddish

    def keep_word_count(convert: Convert) -> Convert:
        """A listed word may become a phrase, which would put the words out of step."""
        return lambda text: convert(text.replace(" ", "\t")).replace(" ", "-").replace("\t", " ")

    package = (
        lambda text: yiddish.transliterate(text, loshn_koydesh=True),
        lambda text: yiddish.detransliterate(text, loshn_koydesh=True),
    )
    tools = {"zamler": (load_transliterator().romanize, load_transliterator().from_roman), "yiddish": package}
    return {
        name: (keep_word_count(romanize), keep_word_count(from_roman)) for name, (romanize, from_roman) in tools.items()
    }
