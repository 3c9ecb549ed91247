"""Convert the treebank's romanised leaves to tagged orthographic words in Yiddish script."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from zamler.formats.annotated.penn_trees import Leaf, PennTree
from zamler.nlp.transliterator.transliteration import load_transliterator
from zamler.text.ascii import to_ascii
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold
from zamler.text.languages.yiddish import letters
from zamler.text.languages.yiddish.hebrew_words import list_spellings
from zamler.text.tags import FUSION_MARK

_PUNCTUATION = {"%EXCL%": "!", "<paren>": "(", "<$$paren>": ")"}
_ANNOTATION = re.compile(r"(?:-(?:\d+|DBL|IPP|LFD|RSP))+$")  # suffixes that describe the tree, not the word
# The phrases that are one leaf in the treebank but are printed as separate words, with the tags of those words.
_SEPARATE_WORD_TAGS = {
    **{"a_sakh": ("D", "Q"), "a_mol": ("D", "N"), "a_kitser": ("D", "N"), "eyn_mol": ("NUM", "N")},
    **{"keyn_mol": ("Q", "N"), "gor_nit": ("ADV", "NEG"), "gor_nisht": ("ADV", "NEG"), "mer_nit": ("QR", "NEG")},
    **{"in_mitn": ("P", "N")},
}
_PROCLITICS = {"'kh": "kh'@", "'s": "s'@", "'m": "m'@"}  # the treebank has the apostrophe where the vowel was
# Some texts transliterate a Hebrew word by its letters and not by its pronunciation: mlkhmut, ihudim.
_ROMAN_LETTERS = "a b g d h u z kh t i kh l m n s e f ts k r s t".split()
_LETTER_TRANSLITERATIONS = dict(zip("אבגדהוזחטיכלמנסעפצקרשת", _ROMAN_LETTERS, strict=True))
_ROMAN_WORD = re.compile(r"([a-z]+(?:['-][a-z]+)*'?|'[a-z]+)")
_UNPRONOUNCEABLE = re.compile("^[mlnrh][^aeiouy'-]")
_MIN_UNPRONOUNCEABLE_FRACTION = 0.002  # of a text's words, above which it counts as letter-by-letter


@dataclass
class Word:
    """An orthographic word. `parts` are the treebank's leaves that are printed together as this word."""

    parts: list[Leaf]
    gloss: str = "_"
    script: str = field(default="", compare=False)

    @property
    def roman(self) -> str:
        return "".join(part.word for part in self.parts).replace("stdu", "stu")

    @property
    def tag(self) -> str:
        return FUSION_MARK.join(part.tag for part in self.parts)


@dataclass(frozen=True)
class Sentence:
    id: str
    words: list[Word]


def convert_trees(trees: Iterable[PennTree], split_phrases: bool = False) -> list[Sentence]:
    """Convert the `trees` of one text to sentences in script.

    If `split_phrases`, a leaf such as `vi_azoy` becomes several words, whose tags end in `_S0`, `_S1` and so on.
    """
    sentences = [Sentence(tree.id, _merge_leaves(tree.leaves, split_phrases)) for tree in trees]
    words = [word for sentence in sentences for word in sentence.words]
    unpronounceable_count = sum(bool(_UNPRONOUNCEABLE.match(word.roman)) for word in words)
    is_letter_by_letter = unpronounceable_count > _MIN_UNPRONOUNCEABLE_FRACTION * len(words)
    for is_hebrew in (False, True):
        selected_words = [word for word in words if (word.tag in ("H", "RP-H")) == is_hebrew]
        scripts = _convert_to_script({word.roman for word in selected_words}, is_hebrew, is_letter_by_letter)
        for word in selected_words:
            word.script = scripts[word.roman]
    return sentences


def format_gold(sentences: list[Sentence]) -> str:
    """Format `sentences` as Kulick's gold files are: a fused word has a range row, and then a row for each part."""
    fused = {part.word for sentence in sentences for word in sentence.words if word.parts[1:] for part in word.parts}
    scripts, lines = _convert_to_script(fused), []
    for sentence in sentences:
        lines.append(f"SENT\t{sentence.id}")
        number = 1
        for word in sentence.words:
            last = number + len(word.parts) - 1
            rows = [(f"{number}-{last}" if word.parts[1:] else str(number), word.roman, word.tag, word.script)]
            for part_number, part in enumerate(word.parts if word.parts[1:] else (), number):
                rows.append((str(part_number), part.word, part.tag, scripts[part.word]))
            lines += ["\t".join([*row, to_ascii(row[3]), word.gloss]) for row in rows]
            number = last + 1
        lines.append("")
    return "\n".join(lines) + "\n"


def strip_annotations(leaf: Leaf) -> tuple[Leaf, str]:
    """Return `leaf` without tag indices, editorial braces and gloss, and the gloss ("" if it has none)."""
    # Braces enclose the letters that an editor restored.
    form, _, gloss = re.sub("[{}]", "", _PUNCTUATION.get(leaf.word, leaf.word)).partition("^")
    return Leaf(_ANNOTATION.sub("", leaf.tag) or leaf.tag, form or leaf.word), gloss


def _merge_leaves(leaves: list[Leaf], split_phrases: bool) -> list[Word]:
    """Return the orthographic words of `leaves`, joining clitics and the leaves that `@` connects."""
    words: list[Word] = []
    expects_suffix = False
    for leaf in leaves:
        if leaf.word in ("{...}", "{?}") and leaf.tag != "PUNC":  # a lacuna
            continue
        (tag, form), gloss = strip_annotations(leaf)
        form = _PROCLITICS.get(form, form) if leaf.tag in ("PRO", "ES") else form
        is_enclitic_du = form == "du" and words and words[-1].tag[2:] == "F" and words[-1].roman.endswith("st")
        form = f"@{form}" if is_enclitic_du or form in ("'l", "'t") else form
        parts = _split_leaf(tag, form.strip("@") or form, split_phrases)
        if words and (expects_suffix or form.startswith("@")):
            words[-1].parts.append(parts.pop(0))
        words += [Word([part], gloss or "_") for part in parts]
        expects_suffix = form.endswith("@")
    return words


def _split_leaf(tag: str, form: str, split_phrases: bool) -> list[Leaf]:
    """Split the leaf with `tag` and `form` into one leaf for each word that is printed separately."""
    if tag != "PUNC" and len(form) > 1 and form.endswith(":"):  # a speaker's name in a play
        return [*_split_leaf(tag, form[:-1], split_phrases), Leaf("PUNC", ":")]
    if tag.startswith("NPR") and re.fullmatch(r"\w+(?:-\w+)+", form):
        *names, last = form.split("-")
        return [*(Leaf("NPR", name) for name in names), Leaf(tag, last)]
    words = [word for word in form.split("_") if word] or [form]
    if split_phrases and words[1:]:
        return [Leaf(f"{tag}_S{index}", word) for index, word in enumerate(words)]
    if form in _SEPARATE_WORD_TAGS or (words[1:] and tag in ("NUM", "H", "NPR")):
        return list(map(Leaf, _SEPARATE_WORD_TAGS.get(form, [tag] * len(words)), words))
    return [Leaf(tag, "".join(words))]


def _convert_to_script(romans: set[str], is_hebrew: bool = False, is_letter_by_letter: bool = False) -> dict[str, str]:
    """Map each of `romans` to its script. Numbers, punctuation and foreign words are unchanged.

    If `is_letter_by_letter`, the text transliterates words of Hebrew origin by their letters, not their pronunciation.
    """
    segments = {roman: _ROMAN_WORD.split(roman) for roman in romans if roman == roman.lower()}
    words = sorted({word for parts in segments.values() for word in parts[1::2]})
    spelled = dict(zip(words, load_transliterator().spell_words(words, is_hebrew), strict=False))
    if is_letter_by_letter:
        listed = _index_by_letters()
        spelled |= {word: listed[key] for word in words if (key := _compute_letter_key(word)) in listed}
    for parts in segments.values():
        parts[1::2] = [letters.apply_ligatures(spelled[word].replace(" ", "-")) for word in parts[1::2]]
    return {roman: clean_text("".join(segments.get(roman, roman))) for roman in romans}


def _compute_letter_key(roman: str) -> str:
    """Return the key of `roman` in `_index_by_letters`, or "" if it is probably not of Hebrew origin."""
    key = roman.replace("th", "t").replace("p", "f").replace("sh", "s")
    return key if len(key) > 4 or not re.search("[aeiou]", key) else ""  # a short word with a vowel is Germanic


@functools.cache
def _index_by_letters() -> dict[str, str]:
    """Return the printed spellings of the listed words of Hebrew origin, by their letter-by-letter transliteration."""
    scripts = [script for script in list_spellings() if len(fold(script)) > 2 and not re.search("[- ]", script)]
    keys = fold("\n".join(scripts)).translate(str.maketrans(_LETTER_TRANSLITERATIONS)).split("\n")
    return dict(zip(keys, letters.to_printed_form("\n".join(scripts)).split("\n"), strict=True))
