"""The registry of languages. Every module of this package defines one, as `LANGUAGE`, and is discovered on first use.

The setting `tokenize.language` selects the tokeniser's rules. The tag set and the augmentation are detected from the
input tags and words, so a model or an index does not have to store its language.
"""

import dataclasses
import functools
import importlib
import pkgutil
import re
from collections.abc import Iterable

from zamler.errors import ZamlerError
from zamler.settings import TokenizeSettings
from zamler.text.cleaning import replace_all
from zamler.text.language import Language
from zamler.text.tags import TagSet, split_tag
from zamler.text.tokenizer import Tokenizer
from zamler.text.words import WordSplitter

_DEFAULT_SETTINGS = TokenizeSettings()
_GENERIC_LANGUAGE = Language("generic", word_pattern="")


@functools.cache
def load_languages() -> dict[str, Language]:
    """Return the declared languages by name, with the default language first."""
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    languages = {module.LANGUAGE.name: module.LANGUAGE for module in modules}
    return {_DEFAULT_SETTINGS.language: languages[_DEFAULT_SETTINGS.language], **languages}


@functools.cache
def get_tokenizer(settings: TokenizeSettings) -> Tokenizer:
    """Return the tokeniser for `settings.language`, with `settings.abbreviations` added to the language's own."""
    languages = load_languages()
    if settings.language not in languages:
        raise ZamlerError(f"tokenize.language is {settings.language!r}; it must be one of: {', '.join(languages)}")
    rules = languages[settings.language].tokenizer_rules
    extra_abbreviations = filter(None, (abbreviation.removesuffix(".") for abbreviation in settings.abbreviations))
    return Tokenizer(dataclasses.replace(rules, abbreviations=[*rules.abbreviations, *extra_abbreviations]))


def get_word_splitter(settings: TokenizeSettings = _DEFAULT_SETTINGS) -> WordSplitter:
    """Return the token grammar of `get_tokenizer(settings)`, for text that has no page layout."""
    return get_tokenizer(settings).splitter


def detect_language(words: Iterable[str]) -> Language:
    """Return the language whose `word_pattern` matches the most of the folded `words`.

    Return a generic language if none matches more than half of those `words` that contain a letter.
    """
    alphabetic_words = list(filter(re.compile(r"[^\W\d]").search, words))

    def count_matches(language: Language) -> int:
        return sum(map(bool, map(re.compile(language.word_pattern).search, alphabetic_words)))

    language = max(load_languages().values(), key=count_matches)
    return language if 2 * count_matches(language) > len(alphabetic_words) else _GENERIC_LANGUAGE


def detect_tagset(tags: Iterable[str]) -> TagSet:
    """Return the tag set that defines the most parts of `tags`. A tie selects the default language's."""
    parts = {part for tag in tags for part in split_tag(tag)}
    tagsets = (language.tagset for language in load_languages().values())
    return max(tagsets, key=lambda tagset: len(parts.intersection(tagset.tags)))


def fold_letter_variants(text: str) -> str:
    """Replace every language's letter variants, such as ligatures, in the lower-case `text` with plain letters."""
    for language in load_languages().values():
        text = replace_all(text, language.casing.letter_variants)
    return text


def restore_letter_variants(form: str, word: str) -> str:
    """Write the plain `form` with the letter variants that the printed `word` uses."""
    for language in load_languages().values():
        form = language.casing.restore_variants(form, word)
    return form


def romanize_by_rules(text: str) -> str:
    """Apply the rule-based romanisation of every language to `text`."""
    for language in load_languages().values():
        text = language.romanize(text)
    return text
