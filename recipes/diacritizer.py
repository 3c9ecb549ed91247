"""Train the Yiddish, Yoruba or Hebrew diacritiser, and score it against the most-frequent-form baseline."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from recipes.word_lists import WORD_LISTS
from zamler.formats.results import write_table
from zamler.ml.model_files import Model
from zamler.nlp.diacritizer.evaluation import evaluate_diacritizer, evaluate_most_frequent_form
from zamler.nlp.diacritizer.runtime import Decoding, Diacritizer, load_alphabet
from zamler.nlp.diacritizer.training import train_diacritizer
from zamler.nlp.transliterator.training import extract_pointed_words
from zamler.settings import DiacritizeSettings, load_settings
from zamler.text.diacritic_scheme import load_scheme
from zamler.text.folding import fold_keeping_points
from zamler.text.languages.yiddish.hebrew_words import list_spellings
from zamler.text.languages.yiddish.letters import is_pointed
from zamler.util.fingerprints import compute_fingerprint

_YIVO_SOURCES = ("sholem-aleichem", "yiddish-branzhe", "birobidzhaner-shtern", "forverts", "haifa-stories", "in-geveb")
_BIBLE_BOOKS = {"dev": ("JUDG", "ECCL", "GAL"), "test": ("RUTH", "ESTH", "DAN", "AMOS", "ACTS", "ROM", "JAS")}
_RABBINIC = ("rabbinic", "mishnah")


class Splits(NamedTuple):
    train: list[str]
    dev: list[str]
    test: list[str]


def read_texts(*directories: Path) -> list[str]:
    return [path.read_text("utf-8") for directory in directories for path in sorted(directory.rglob("*.txt"))]


def split_yiddish_books(data_directory: Path) -> Splits:
    """Hold out one fully pointed book in twenty each for dev and test, without lines that also occur in training."""
    books = Splits([], [], [])
    for path in sorted(
        path for source in _YIVO_SOURCES for path in (data_directory / "yiddish/corpus" / source).glob("*.txt")
    ):
        if is_pointed(fold_keeping_points(text := path.read_text("utf-8"))):
            {0: books.test, 1: books.dev}.get(compute_fingerprint(path.name) % 20, books.train).append(text)
    training_lines = {line for text in books.train for line in text.split("\n") if len(line) > 40}
    for held_out in books[1:]:
        held_out[:] = ["\n".join(line for line in text.split("\n") if line not in training_lines) for text in held_out]
    return books


def split_yoruba_books(data_directory: Path) -> Splits:
    """Split the Yoruba Bible by book, without the verses that the treebank uses."""
    excluded = set((data_directory / "yoruba/exclude_from_training.txt").read_text().split())
    split_by_book = {book: part for part, books in _BIBLE_BOOKS.items() for book in books}
    verses: dict[str, list[str]] = {part: [] for part in Splits._fields}
    for line in (data_directory / "yoruba/bibles/yo.tsv").read_text("utf-8").splitlines():
        name, text = line.split("\t")
        if name not in excluded:
            verses[split_by_book.get(name.partition("_")[0], "train")].append(text)
    return Splits(*(["\n".join(lines)] for lines in verses.values()))


def split_hebrew_books(data_directory: Path) -> Splits:
    """Use every tenth block of 110 lines as the development set. It also stays in the training set."""
    text = (data_directory / "hebrew/jemh/FullPreModernTrainingCorpus.txt").read_text("utf-8")
    dev = "\n".join(line for index, line in enumerate(text.split("\n")) if index // 110 % 10 == 5)
    return Splits([text], [dev], [(data_directory / "hebrew/jemh/FullPreModernTestCorpus.txt").read_text("utf-8")])


def train_yiddish(data_directory: Path, books: list[str]) -> Model:
    """Train on `books`, the word lists, and some books without final letters, as in Soviet print.

    The word lists are given twice, because only features that recur are stored.
    """
    lists = [(data_directory / "yiddish/lexicons" / name).read_text("utf-8") for name in WORD_LISTS]
    words = "\n".join(extract_pointed_words([*lists, *list_spellings()]))
    soviet = [text.translate(str.maketrans("ךםןץ", "כמנצ")).replace("ף", "פֿ") for text in books[::25]]
    settings = load_settings(Path(__file__).parents[1] / "conf/yiddish-points.toml").diacritize
    return train_diacritizer([*books, *soviet, words, words], load_scheme("yiddish"), settings, store_word_list=False)


def train_yoruba(data_directory: Path, books: list[str]) -> Model:
    return train_diacritizer(books, load_scheme("yoruba"), DiacritizeSettings(epochs=6, rows=800_000, dropout=0.1))


def train_hebrew(data_directory: Path, books: list[str]) -> Model:
    """Pre-train on all three periods, and then fine-tune on `books`."""
    marking = load_scheme("hebrew-defective")
    other_periods = (data_directory / "hebrew" / name for name in ("modern", *_RABBINIC))
    initial_model = train_diacritizer([*read_texts(*other_periods), *books], marking, DiacritizeSettings(epochs=5))
    return train_diacritizer(books, marking, DiacritizeSettings(epochs=3), initial_model)


def score_decodings(model: Model, training: list[str], test: list[str]) -> Iterator[dict[str, object]]:
    """Yield the scores on `test` of each decoding that `model` supports, with the baseline from `training`."""
    decodings: tuple[Decoding, ...] = (
        ("free", "weighed", "held") if len(model.load_weights()["list.counts"]) else ("free",)
    )
    baseline = evaluate_most_frequent_form(training, test, load_alphabet(model))
    for decoding in decodings:
        yield {
            "decoding": decoding,
            **evaluate_diacritizer(Diacritizer(model, decoding), test),
            "most frequent form": baseline,
        }


LANGUAGES = {
    "yiddish": (split_yiddish_books, train_yiddish),
    "yoruba": (split_yoruba_books, train_yoruba),
    "hebrew": (split_hebrew_books, train_hebrew),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipes.diacritizer", description=__doc__)
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument(
        "--data", type=Path, required=True, help="the directory that holds yiddish/, yoruba/ and hebrew/"
    )
    parser.add_argument("--model", type=Path, required=True, help="a directory")
    parser.add_argument("--trained", action="store_true", help="only score the model that is there")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    read, train = LANGUAGES[arguments.language]
    books = read(arguments.data)
    if not arguments.trained:
        train(arguments.data, books.train).save(arguments.model)
    rows = score_decodings(Model.load(arguments.model), books.train, getattr(books, arguments.split))
    write_table(pa.Table.from_pylist(list(rows)).to_reader(), sys.stdout)


if __name__ == "__main__":
    main()
