"""The `Language` declaration. Each module of `zamler.text.languages` defines one as its `LANGUAGE`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np
import pyarrow as pa

from zamler.text.tags import TagSet

NUMBER_SUBSTITUTES = {"NUM": ("7", "25", "300", "1917", "12,000", "3.5")}
_SUBSTITUTION_PROBABILITY = 0.05


@dataclass(frozen=True)
class TokenizerRules:
    """The word lists that the tokeniser consults. All but `abbreviations` and `clitics` must be folded."""

    abbreviations: Collection[str] = ()  # without their period; a single capital or Hebrew letter always counts as one
    clitics: Collection[str] = ()  # written after an apostrophe, with or without a space before it
    common_words: Collection[str] = ()  # recognised when letter-spaced, even if the book has them nowhere else
    # The remaining fields decide whether a hyphen at the end of a line is kept.
    prefixes: Collection[str] = ()  # words that never begin a hyphenated compound
    conjunctions: Collection[str] = ()  # a hyphen before one of these is a suspended hyphen
    get_compounds: Callable[[], Collection[str]] = frozenset  # hyphenated; called only if a word is broken
    # Takes the first and the second halves of broken words, and returns a mask of the probable compounds.
    match_compounds: Callable[[pa.Array, pa.Array], np.ndarray] = lambda halves, _: np.zeros(len(halves), bool)


@dataclass(frozen=True)
class Augmentation:
    """The random changes that make a tagger's training sentences resemble real pages."""

    respell: Callable[[list[str], Random], list[str]] = lambda words, _: words  # must keep the number of words
    # By tag: tokens that treebanks lack, such as numbers and brackets.
    substitutes: Mapping[str, Sequence[str]] = field(default_factory=NUMBER_SUBSTITUTES.copy)

    def apply(self, words: list[str], tags: Sequence[str], random: Random) -> list[str]:
        """Respell the sentence `words`, and replace a few of them with a substitute for their entry in `tags`."""
        return [
            random.choice(substitutes) if substitutes and random.random() < _SUBSTITUTION_PROBABILITY else word
            for word, substitutes in zip(self.respell(words, random), map(self.substitutes.get, tags), strict=True)
        ]


@dataclass(frozen=True)
class Casing:
    """The letter variants, such as ligatures, that the normaliser removes along with capitals and restores after."""

    letter_variants: Mapping[str, str] = field(default_factory=dict)  # each lower-case variant's plain spelling
    # Takes a plain normalised form and the printed word, and returns the form with that word's variants.
    restore_variants: Callable[[str, str], str] = lambda form, _: form


@dataclass(frozen=True)
class Language:
    """All that is specific to one language.

    A library mixes languages, so the `casing` and `romanize` of every language are applied to all text. They must
    leave other scripts unchanged.
    """

    name: str  # the value of the setting `tokenize.language`
    word_pattern: str  # a regular expression that is found in most folded words of this language, and in few others
    tokenizer_rules: TokenizerRules = TokenizerRules()
    tagset: TagSet = field(default_factory=lambda: TagSet({}))  # the default has only the universal tags
    augmentation: Augmentation = field(default_factory=Augmentation)
    casing: Casing = field(default_factory=Casing)
    romanize: Callable[[str], str] = str  # rule-based; must convert each line independently
