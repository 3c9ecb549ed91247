"""Train the bundled Yiddish normaliser, on YIVO text that is respelled by rule and with mined variants."""

import argparse
import csv
import logging
import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pyarrow.compute as pc

from recipes.old_print import respell_in_style
from recipes.word_lists import WORD_LISTS
from zamler.formats.annotated.pairs import SpellingPairs, WordList
from zamler.nlp.normalizer.casing import canonicalize_words
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.training import train_normalizer
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus, read_unlabeled_corpus
from zamler.settings import Settings
from zamler.text.characters import POINTS
from zamler.text.folding import fold
from zamler.text.languages.yiddish import letters
from zamler.text.languages.yiddish.hebrew_words import HebrewLexicon
from zamler.util.arrays import (
    compute_run_offsets,
    find_run_starts,
    join_lines,
    split_into_batches,
    to_arrow_strings,
    to_numpy,
)
from zamler.util.threads import limit_threads

log = logging.getLogger(__name__)
_CONFIG = NormalizerConfig(
    candidate_count=12,
    edit_order=6,
    spelling_order=7,
    letter_embedding_count=1 << 12,
    context_weight_count=1 << 17,
    min_count=3,
)
_TRAINING_TOKEN_COUNT = 1_000_000
_YIVO_SOURCES = "sholem-aleichem reyd yiddish-branzhe birobidzhaner-shtern forverts haifa-stories in-geveb".split()
_STYLE_WEIGHTS = {"yivo": 16, "unpointed": 7, "few points": 7, "daytshmerish": 32, "unpointed daytshmerish": 9}
_STYLE_WEIGHTS |= {"vowel points": 2, "hasidic": 12, "soviet": 15}
_WORD = re.compile(f"[א-ת][א-ת{POINTS}]*(?:['\"-][א-ת][א-ת{POINTS}]*)*'?")
_NOT_YIVO = re.compile(f"פ(?![{POINTS}])|וואו|ואוו|[ךםןףץ][א-ת]|.[כמנצ]$|אַייַ|[ַָעי]ה[למנרןםט]")
# Older spellings, which the YIVO texts quote or fall into. A word that looks so is standard only if a list has it.
_OLD_SPELLING = re.compile("..(?:[^אוי]יג|לי[ךכ])(?:ע[רן]?|קייט)?$|^(?:איד|יוד)(?:יש|ע?ן|$)|[^ה]'[סםן]$")
_BLOCK_SENTENCE_COUNT, _MIN_BLOCK_COUNT = (
    2000,
    4,
)  # An unlisted word is standard if it occurs in this many blocks of sentences.
_COMMON_WORDS, _RESPELLING_ROUNDS, _MIN_FREQUENCY_RATIO = 10_000, 20, 4
_MOTL = "פייסי דעמ חזנ|ברודער אליהו|חבר פיני"  # its title, and how it names two of its people
_EXTRA_HEBREW_WORD_COUNT = 4  # words after each Soviet sentence
_MIN_VARIANT_SCORE = 0.9  # of a mined variant
_ALSO_STANDARD = {"ניט", "נישט", "זענען", "יעצט"}  # which the rules swap for synonyms
_STANDARD_SPELLINGS = {"אַף": "אויף", "אַפֿן": "אויפֿן", "באַ": "בייַ", "באַם": "בייַם"}  # which some YIVO texts spell by sound
_MINED_FRACTION = 0.15  # of the tokens that have a mined variant


def read_books_without_motl(directories: list[Path], data_directory: Path) -> UnlabeledCorpus:
    """Read the books, except those that name Motl's characters or share a passage with such a book or the pairs."""
    text = read_unlabeled_corpus(list(map(str, directories)), Settings())
    bounds = compute_run_offsets(find_run_starts(text.book_ids))
    books = [text.words[text.offsets[start] : text.offsets[end]] for start, end in pairwise(bounds)]
    is_motl = np.array([bool(re.search(_MOTL, fold(join_lines(book)).replace("\n", " "))) for book in books])
    paired = read_unlabeled_corpus([str(data_directory / "pairs/motl")], Settings()).words
    remaining = text.take(np.flatnonzero(np.repeat(~is_motl, np.diff(bounds))))
    remaining = remaining.exclude_overlapping_books([paired, *(books[index] for index in np.flatnonzero(is_motl))])
    log.info("left out %d of %d books", len(books) - len(np.unique(remaining.book_ids)), len(books))
    return remaining


def select_pointed_sentences(text: UnlabeledCorpus) -> list[list[str]]:
    """Return the sentences of the fully pointed books."""
    types = pc.dictionary_encode(text.words)
    distinct = [_STANDARD_SPELLINGS.get(word, word) for word in canonicalize_words(types.dictionary).to_pylist()]
    words = np.array(distinct, object)[to_numpy(types.indices)]
    sentences, bounds = [], compute_run_offsets(find_run_starts(text.book_ids))
    for start, end in pairwise(bounds):
        book = [words[text.offsets[index] : text.offsets[index + 1]].tolist() for index in range(start, end)]
        if letters.is_pointed(" ".join(map(" ".join, book))):
            sentences += book
    return sentences


def count_standard_words(sentences: list[list[str]], data_directory: Path) -> Counter[str]:
    """Count the listed words, and the recurring unlisted words that are not a listed word with a point missing."""
    lists = canonicalize_words(
        to_arrow_strings([(data_directory / "lexicons" / name).read_text("utf-8") for name in WORD_LISTS])
    )
    listed = {word for word in _WORD.findall(join_lines(lists)) if _is_well_formed(word)}
    frequencies = Counter(word for sentence in sentences for word in sentence if _WORD.fullmatch(word))
    block_counts = Counter(
        word for block in split_into_batches(sentences, _BLOCK_SENTENCE_COUNT) for word in set().union(*block)
    )
    counts = Counter({word: frequencies[word] + 1 for word in sorted(listed)})
    max_count_by_fold: dict[str, int] = defaultdict(int)
    for word, count in (counts | frequencies).items():
        max_count_by_fold[fold(word)] = max(max_count_by_fold[fold(word)], count)
    listed_folds = set(map(fold, listed))
    for word, count in frequencies.items():
        is_usual = count >= max_count_by_fold[fold(word)] / (2 if fold(word) in listed_folds else 1)
        if word not in listed and block_counts[word] >= _MIN_BLOCK_COUNT and is_usual and _looks_standard(word):
            counts[word] = count
    return counts


def find_older_spellings(counts: Counter[str], data_directory: Path) -> set[str]:
    """Return the old-style respellings of much more frequent words, except those that the spelling checker accepts."""
    accepted_words = set(
        canonicalize_words(
            to_arrow_strings((data_directory / "lexicons" / WORD_LISTS[0]).read_text("utf-8").split())
        ).to_pylist()
    )
    rng, common = Random(0), [word for word, _ in counts.most_common(_COMMON_WORDS)]
    printed = (
        pair
        for _ in range(_RESPELLING_ROUNDS)
        for pair in zip(common, respell_in_style(common, "daytshmerish", rng), strict=True)
    )
    return (
        {older for word, older in printed if counts[word] > _MIN_FREQUENCY_RATIO * counts[older]}
        - accepted_words
        - _ALSO_STANDARD
    )


def _looks_standard(word: str) -> bool:
    return _is_well_formed(word) and not _OLD_SPELLING.search(word)


def _is_well_formed(word: str) -> bool:
    return word == letters.strip_non_yivo_points(word) and not _NOT_YIVO.search(word)


def read_mined_variants(path: Path, standard: Counter[str], data_directory: Path) -> dict[str, list[str]]:
    """Map each standard word to its mined variants that are not standard words and that occur outside Motl."""
    attested = set(
        map(fold, pc.unique(read_books_without_motl([data_directory / "corpus"], data_directory).words).to_pylist())
    )
    by_fold = {fold(word): word for word, _ in reversed(standard.most_common())}
    others, variants = attested - set(by_fold), defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["kind"] != "spelling" or float(row["score"]) < _MIN_VARIANT_SCORE:
                continue
            first, second = canonicalize_words(to_arrow_strings([row["word"], row["variant"]])).to_pylist()
            for word, variant in ((first, second), (second, first)):
                if fold(word) in by_fold and fold(variant) in others and _WORD.fullmatch(variant):
                    variants[by_fold[fold(word)]].append(variant)
    log.info("%d mined variants of %d words", sum(map(len, variants.values())), len(variants))
    return variants


def generate_training_pairs(
    sentences: list[list[str]], standard: Counter[str], older: set[str], variants: dict[str, list[str]]
) -> SpellingPairs:
    """Respell a sample of `sentences`, each in a random style, and return (printed, standard) pairs.

    The sentences stay in order, so that each training fold contains unseen names.
    """
    rng, hebrew, folds = Random(0), HebrewLexicon(), set(map(fold, [*standard, *older]))
    hebrew_words = [word for word, count in standard.items() if count > 1 and hebrew.find_pronunciation(fold(word))]
    words: list[str] = []
    forms: list[str] = []
    usable = [sentence for sentence in sentences if _is_standard(sentence, standard, folds)]
    sampling_fraction = _TRAINING_TOKEN_COUNT / sum(map(len, usable))
    for sentence in (candidate for candidate in usable if rng.random() < sampling_fraction):
        [style] = rng.choices(list(_STYLE_WEIGHTS), list(_STYLE_WEIGHTS.values()))
        # Soviet print spells words of Hebrew origin by sound, and the text has too few of the rarer ones.
        extra = rng.sample(hebrew_words, _EXTRA_HEBREW_WORD_COUNT if style == "soviet" else 0)
        printed = _vary_typing(respell_in_style([*sentence, *extra], style, rng), style, rng)
        for word, form in zip(printed, [*sentence, *extra], strict=True):
            is_mined = style != "yivo" and form in variants and rng.random() < _MINED_FRACTION
            words.append(rng.choice(variants[form]) if is_mined else word)
            forms.append(words[-1] if words[-1] in _ALSO_STANDARD else form)
    return SpellingPairs(to_arrow_strings(words), to_arrow_strings(forms), np.ones(len(words), np.int64))


def _is_standard(sentence: list[str], standard: Counter[str], folds: set[str]) -> bool:
    """Return whether `sentence` has at most two unknown words, and none is a misspelling of a known word."""
    unlisted = [word for word in sentence if word not in standard and re.search("[א-ת]", word)]
    unknown = [part for word in unlisted for part in word.split("-") if part not in standard]
    return len(unknown) <= 2 and all(fold(word) not in folds and _looks_standard(word) for word in unknown)


def _vary_typing(words: list[str], style: str, rng: Random) -> list[str]:
    """Add the variation that the tagger's respelling rules lack: other ways to type ײַ, and Soviet אף with no point."""
    text = " ".join(words).replace("ייַ", rng.choices(["ייַ", "יַי", "יַיַ"], (16, 1, 1))[0])
    if style == "soviet" and rng.random() < 0.5:
        text = re.sub("אַ(?=פנ?(?: |$))", "א", text)
    return text.split(" ")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipes.normalizer", description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="the directory that holds corpus/, lexicons/ and pairs/"
    )
    parser.add_argument("--variants", type=Path, help="mined variants, with the columns word, variant, score and kind")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    limit_threads(1)
    data_directory = arguments.data

    sentences = select_pointed_sentences(
        read_books_without_motl([data_directory / "corpus" / name for name in _YIVO_SOURCES], data_directory)
    )
    counts = count_standard_words(sentences, data_directory)
    older = find_older_spellings(counts, data_directory)
    standard = Counter({word: count for word, count in counts.items() if word not in older})
    variants = read_mined_variants(arguments.variants, standard, data_directory) if arguments.variants else {}
    pairs = generate_training_pairs(sentences, standard, older, variants)
    log.info("%d standard words, and %d tokens", len(standard), len(pairs))
    model = train_normalizer(pairs, WordList(to_arrow_strings(standard), np.array(list(standard.values()))), _CONFIG)
    model.save(arguments.out)
    log.info("wrote %.2f MB", len(model.content) / 1e6)


if __name__ == "__main__":
    main()
