"""The sets that normalisers are scored on, prepared as their sources prescribe."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import regex

from zamler.formats.annotated.pairs import SpellingPairs, WordList, read_word_list
from zamler.nlp.treebank.alignment import align_words
from zamler.settings import TokenizeSettings
from zamler.text.folding import fold
from zamler.text.languages import get_tokenizer
from zamler.util.arrays import to_arrow_strings

HISTNORM = {  # each set's files, and its word list
    "Anselm": ("german/*anselm", "combined.de.uniq.gz"),
    "RIDGES": ("german/*ridges", "combined.de.uniq.gz"),
    "Hungarian": ("hungarian/*", "subtitles.hu.txt.gz"),
    "Icelandic": ("icelandic/*", "subtitles.is.txt.gz"),
    "Portuguese": ("portuguese/*", "combined.pt.uniq.gz"),
    "Bohorič": ("slovene/*bohoric", "combined.sl.uniq.gz"),
    "Gaj": ("slovene/*gaj", "combined.sl.uniq.gz"),
    "Spanish": ("spanish/*", "combined.es.uniq.gz"),
}
MOTL_PAGES = {"dev": ("0011", "0012"), "test": ("0013", "0169", "0170", "0171", "0172")}


def read_histnorm_pairs(data_directory: Path, name: str, split: str) -> SpellingPairs:
    """Read a split with Bollmann's preprocessing, except that a space within a word is not replaced by ÷."""
    rows = []
    for path in sorted(data_directory.glob(f"normalization/histnorm/{HISTNORM[name][0]}.{split}.txt")):
        for line in path.read_text("utf-8").split("\n"):
            cells = [unicodedata.normalize("NFC", cell.strip()).lower() for cell in line.split("\t")]
            if len(cells) > 1 and not any(regex.fullmatch(r"\p{P}*", cell) for cell in cells[:2]):
                rows.append([re.sub(r"\d", "0", cell) if cells[0] == cells[1] else cell for cell in cells[:2]])
    words, forms = zip(*rows, strict=True)
    return SpellingPairs(to_arrow_strings(words), to_arrow_strings(forms), np.ones(len(rows), np.int64))


def read_histnorm_words(data_directory: Path, name: str) -> WordList:
    return read_word_list([str(data_directory / "normalization/histnorm/modern" / HISTNORM[name][1])])


def read_motl_page(data_directory: Path, page: str) -> tuple[list[str], np.ndarray, list[str | None]]:
    """Return the 1917 tokens, their sentence offsets, and each token's YIVO form or None. Words align by consonants."""
    old, new = (
        get_tokenizer(TokenizeSettings()).tokenize(
            to_arrow_strings([(data_directory / f"yiddish/pairs/motl/nybc200089_{page}.{kind}.txt").read_text("utf-8")])
        )
        for kind in ("1917", "yivo")
    )
    tokens, yivo_words = old.words.to_pylist(), [word for word in new.words.to_pylist() if re.search("[א-ײ]", word)]
    word_indices = [index for index, word in enumerate(tokens) if re.search("[א-ײ]", word)]
    sides = ([tokens[index] for index in word_indices], yivo_words)
    partners = align_words(*([re.sub("[אעהיו']", "", fold(word)) or "א" for word in side] for side in sides))
    partner_by_index = {
        word_index: yivo_words[index] for word_index, index in zip(word_indices, partners, strict=True) if index >= 0
    }
    return tokens, old.sentence_offsets, [partner_by_index.get(index) for index in range(len(tokens))]
