"""A toy language in Greek letters. This file is its whole definition."""

from zamler.text.language import Augmentation, Casing, Language, TokenizerRules
from zamler.text.tags import TagSet

_DIALECT_LETTERS = str.maketrans("αβγδ", "φχψω")
_LATIN_LETTERS = str.maketrans("αβγδ", "abgd")


def _respell(words, random):
    return [word.translate(_DIALECT_LETTERS) for word in words] if random.random() < 0.5 else words


LANGUAGE = Language(
    name="toy",
    word_pattern="[α-ω]",
    tokenizer_rules=TokenizerRules(abbreviations=["δδ"], get_compounds=lambda: {"αα-ββ"}),
    tagset=TagSet(
        {
            "ONOMA": ("NOUN", "noun"),
            "RHEMA": ("VERB", "verb"),
            "ARTHRON": ("DET", "article"),
            "PROTHESIS": ("ADP", "preposition"),
        }
    ),
    augmentation=Augmentation(_respell),
    casing=Casing({"ϐ": "β"}, lambda form, word: form.replace("β", "ϐ") if "ϐ" in word else form),
    romanize=lambda text: text.translate(_LATIN_LETTERS),
)
