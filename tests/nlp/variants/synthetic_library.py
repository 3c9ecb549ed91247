"""A synthetic library with known spelling variants and OCR errors."""

import random

import pyarrow as pa

SUFFIX_CONTEXTS = {"s": ("they", "now"), "r": ("he", "not"), "": ("we", "it")}  # each ending, with its neighbours


def generate_stem(generator):
    return "".join(generator.choice(letters) for letters in ["bcdfghjklmpqtvwxz", "aiouy"] * 4 + ["bdghkmt"])


def generate_sentence(generator, stems):
    """Return the words of a sentence. Each stem has its own noun, so that contexts distinguish words."""
    index = int(len(stems) ** generator.random()) - 1
    ending = generator.choice([*SUFFIX_CONTEXTS, "n", "n"])
    before, after = SUFFIX_CONTEXTS.get(ending, ("to", "soon"))
    words = [before, stems[index] + ending, after, "the", stems[-1 - index][::-1] + "ly"]
    return [
        *words,
        *generator.choice(
            [("in", "a", "house"), ("in", "a", "house"), ("with", "one", "mouse"), ("and", "so", "forth")]
        ),
        ".",
    ]


def generate_library(book_count=20, sentence_count=600):
    """Return (stems, lines by book).

    One book in four spells -n as -en. One in five has OCR errors, which turn m into rn, and h into m.
    """
    generator = random.Random(0)
    stems, texts = [generate_stem(generator) for _ in range(2_000)], {}
    for number in range(book_count):
        lines = [generate_sentence(generator, stems) for _ in range(sentence_count)]
        if number % 4 == 0:
            lines = [[line[0], line[1][:-1] + "en" if line[1][-1] == "n" else line[1], *line[2:]] for line in lines]
        if number % 5 == 1:
            lines = [[add_ocr_error(word, generator) for word in line] for line in lines]
        texts[f"book{number:02}"] = [" ".join(line) for line in lines]
    texts["book01"] += ["they dwell in a mouse .", "we sit withone mouse .", "and so for th ."]
    return stems, texts


def add_ocr_error(word, generator):
    for letters, read_as in (("m", "rn"), ("h", "m")):
        if letters in word and generator.random() < 0.08:
            return word.replace(letters, read_as, 1)
    return word


def to_sentence_table(texts):
    rows = [(book, number, line) for book, lines in texts.items() for number, line in enumerate(lines)]
    return pa.table(list(zip(*rows, strict=True)), ["doc_id", "sentence_id", "words"])
