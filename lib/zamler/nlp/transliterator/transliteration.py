"""Convert text between Yiddish script, the ASCII notation and YIVO romanisation."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, islice, product
from typing import TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.ml.model_files import DIACRITICS_MODEL, TRANSLIT_MODEL, Model, cache_loader
from zamler.nlp.transliterator.mark_predictor import MarkPredictor
from zamler.text.ascii import from_ascii, to_ascii
from zamler.text.characters import APOSTROPHES, GERSHAYIM, HYPHENS, POINTS
from zamler.text.cleaning import clean_text
from zamler.text.diacritic_scheme import load_scheme
from zamler.text.folding import fold, fold_keeping_points, strip_points
from zamler.text.languages import romanize_by_rules
from zamler.text.languages.yiddish import letters
from zamler.text.languages.yiddish.hebrew_words import HebrewLexicon, get_folded_spellings
from zamler.util.arrays import has_pattern, join_lines, map_lines, split_into_batches, split_lines, to_arrow

if TYPE_CHECKING:
    from zamler.nlp.diacritizer.runtime import Diacritizer

SCRIPTS = ("yiddish", "ascii", "roman")

_LETTERS = f"[א-ײ][א-ײ{POINTS}]*"
SCRIPT_WORD = re.compile(f"({_LETTERS}(?:[{HYPHENS}{APOSTROPHES}{GERSHAYIM}]{_LETTERS})*[{APOSTROPHES}]?)")
_ROMAN_WORD = re.compile(r"((?<!\w)[A-Za-zÀ-ÿ]+(?:['’-][A-Za-zÀ-ÿ]+)*(?![^\W\d]))")
_NON_YIVO_LETTER = re.compile("[^abd-ik-pr-vyz'-]")
_FULL_POINTING_INDICATOR = f"{letters.RAFE}|[ײי]{letters.PATAH}"
_LACKS_POINTS = re.compile(f"^יי[^{POINTS}]|פ(?![{POINTS}]|$)|א(?![{POINTS}וי])")
_BEFORE_SILENT_HE = re.compile(f"(?:(?<=[ויע])|(?<=א[{POINTS}]))(?=[למנר])")  # in old spelling: יאָהר, זעהן
_PREFIX_ENDING = re.compile("(?:ge|ba|tsu|[aeou]r|um|oy[sf]|o[pn]|ayn)$")  # a silent alef may follow
_BATCH_WORD_COUNT = 5_000  # small enough that a batch's arrays stay in the CPU cache
_MAX_SPELLINGS = 256
_MAX_COMPOUND_PARTS = 4  # of a listed compound within a longer one

Lookup = Callable[[str], str | None]


class Transliterator:
    """Converts between script and romanisation with the Hebrew lexicon, YIVO's rules and two models.

    `model` predicts the marks that romanisation omits, and the diacritiser `diacritizer_name` restores missing points.
    """

    def __init__(self, model: Model, diacritizer_name: str = DIACRITICS_MODEL) -> None:
        self._mark_predictor, self._diacritizer_name = MarkPredictor(model), diacritizer_name
        self._lexicon = HebrewLexicon(model.description["preferred"])

    def romanize(self, text: str, by_line: bool = False) -> str:
        """Romanise `text`, after restoring its missing points. If `by_line`, no line affects another line's result."""
        text = romanize_by_rules(text)
        if not by_line and letters.is_pointed(fold_keeping_points(text)):
            return self._romanize_pointed(clean_text(text))
        lines = split_lines(clean_text(text))
        is_pointed = has_pattern(lines, _FULL_POINTING_INDICATOR)
        groups = ((~is_pointed, self._romanize_unpointed), (is_pointed, self._romanize_pointed))
        converted = pa.concat_arrays([map_lines(convert, lines.filter(to_arrow(mask))) for mask, convert in groups])
        return join_lines(converted.take(to_arrow(np.argsort(np.argsort(is_pointed, kind="stable")))))

    def from_roman(self, text: str) -> str:
        """Convert the romanised `text` to script.

        A word with a letter that YIVO lacks, such as c or w, is unchanged.
        """
        return _convert_words(clean_text(text), _ROMAN_WORD, self.spell_words)

    def spell_words(self, words: list[str], is_hebrew: bool = False) -> list[str]:
        """Convert the romanised `words` to script. If `is_hebrew`, they are known to be of Hebrew origin."""
        normalized = _normalize_roman("\n".join(words)).split("\n")
        romanized = [roman for roman in normalized if not _NON_YIVO_LETTER.search(roman)]
        look_up = functools.partial(self._lexicon.find_spelling, is_hebrew=is_hebrew)
        spelled = _look_up_or_convert(
            romanized, romanized, look_up, lambda unlisted: letters.to_script(self._mark_predictor.add_marks(unlisted))
        )
        scripts = dict(zip(romanized, letters.to_printed_form("\n".join(spelled)).split("\n"), strict=False))
        return [scripts.get(roman, word) for word, roman in zip(words, normalized, strict=False)]

    def list_folded_spellings(self, word: str) -> set[str]:
        """Return the folded forms that the romanised `word` may have in print, including Soviet print."""
        return set(map(fold, self.list_pointed_spellings(word)))

    def list_pointed_spellings(self, word: str) -> dict[str, bool]:
        """Map each spelling of the romanised `word` to whether it is phonetic, and therefore fully pointed."""
        roman = _normalize_roman(word)
        if _NON_YIVO_LETTER.search(roman):
            return {}
        options = [_list_mark_options(roman, index) for index in range(len(roman))]
        phonetic = letters.to_script("\n".join(map("".join, islice(product(*options), _MAX_SPELLINGS)))).split("\n")
        phonetic += _insert_silent_he(phonetic[0])
        listed = self._lexicon.spellings.get(roman.replace("-", ""), [])
        hebrew = listed if listed and self._lexicon.find_spelling(roman) else []
        phonetic_keys = fold("\n".join(phonetic)).split("\n")
        others = (spelling for spelling in [*self.spell_words([word]), *hebrew] if fold(spelling) not in phonetic_keys)
        compound = self._lexicon.find_compound(roman)
        compound_spellings = self.list_pointed_spellings(compound) if compound else {}
        return dict.fromkeys(phonetic, True) | dict.fromkeys(others, False) | compound_spellings

    def _romanize_unpointed(self, text: str) -> str:
        """Restore the points of all of `text`, using each word's context, and romanise it."""
        return _convert_words(self._restore_points(text), SCRIPT_WORD, self._romanize_words)

    def _romanize_pointed(self, text: str) -> str:
        """Romanise `text`, restoring points only in words that clearly lack them: in pointed text, מיין is not מײַן."""

        def romanize_words(words: list[str]) -> list[str]:
            unpointed = list(compress(words, map(_LACKS_POINTS.search, _normalize_script(words).split("\n"))))
            pointed = dict(zip(unpointed, self._restore_points("\n".join(unpointed)).split("\n"), strict=False))
            return self._romanize_words([pointed.get(word, word) for word in words])

        return _convert_words(text, SCRIPT_WORD, romanize_words)

    def _restore_points(self, text: str) -> str:
        return self._diacritizer.diacritize(text) if SCRIPT_WORD.search(text) else text

    @functools.cached_property
    def _diacritizer(self) -> "Diacritizer":
        from zamler.nlp.diacritizer.runtime import load_diacritizer  # imported late, as numba is slow to load

        diacritizer = load_diacritizer(Model.load(self._diacritizer_name))
        if diacritizer.alphabet.scheme.marks != load_scheme("yiddish").marks:
            raise ZamlerError(f"{self._diacritizer_name} is not a Yiddish diacritiser: it restores other marks")
        return diacritizer

    def _romanize_words(self, words: list[str]) -> list[str]:
        """Romanise the pointed `words`, by the lexicon if they are of Hebrew origin and otherwise by rule."""
        script = _normalize_script(words)
        keys = strip_points(script).split("\n")
        return _look_up_or_convert(script.split("\n"), keys, self._lexicon.find_pronunciation, letters.to_plain_roman)


@cache_loader
def load_transliterator(model_name: str = TRANSLIT_MODEL, diacritizer_name: str = DIACRITICS_MODEL) -> Transliterator:
    return Transliterator(Model.load(model_name), diacritizer_name)


def romanize_lines(lines: str) -> str:
    """Romanise each of `lines` independently, with the bundled models. Use this for unrelated words or values."""
    return load_transliterator().romanize(lines, by_line=True)


def transliterate(
    text: str, source: str, target: str, model_name: str = TRANSLIT_MODEL, diacritizer_name: str = DIACRITICS_MODEL
) -> str:
    """Convert `text` from the script `source` to the script `target`, both of which must be in `SCRIPTS`."""
    if unknown := {source, target} - set(SCRIPTS):
        raise ZamlerError(f"{unknown.pop()!r} is not one of {', '.join(SCRIPTS)}")
    if source == target:
        return text
    models = model_name, diacritizer_name
    if source != "yiddish":
        text = from_ascii(text) if source == "ascii" else load_transliterator(*models).from_roman(text)
    if target != "yiddish":
        text = to_ascii(text) if target == "ascii" else load_transliterator(*models).romanize(text)
    return text


def _normalize_script(words: list[str]) -> str:
    """Return `words`, one a line, without ligatures, final letters and the points that YIVO does not use."""
    return letters.strip_non_yivo_points(fold_keeping_points("\n".join(words)))


def _look_up_or_convert(words: list[str], keys: list[str], look_up: Lookup, convert: Callable[[str], str]) -> list[str]:
    """Convert each of `words` by calling `look_up` on its entry in `keys`, or on the parts of a compound.

    The words that are not found are converted in one call of `convert`.
    """
    results = list(map(look_up, keys))
    unlisted = [index for index, entry in enumerate(results) if not entry]
    parts = "\n".join([words[index] for index in unlisted]).replace("-", "\n-\n")
    for index, word in zip(unlisted, convert(parts).replace("\n-\n", "-").split("\n"), strict=False):
        results[index] = "-".join(_convert_compound(keys[index], word, look_up)) if "-" in word else word
    return cast("list[str]", results)


def _convert_compound(key: str, fallback: str, look_up: Lookup) -> Iterator[str]:
    """Yield the converted parts of the compound `key`: its longest listed runs, or else the parts of `fallback`."""
    keys, fallbacks, index = key.split("-"), fallback.split("-"), 0
    while index < len(keys):
        ends = range(min(len(keys), index + _MAX_COMPOUND_PARTS), index, -1)
        candidates = ((end, look_up("-".join(keys[index:end]))) for end in ends)
        index, part = next(((end, listed) for end, listed in candidates if listed), (index + 1, fallbacks[index]))
        yield part


def _convert_words(text: str, word_pattern: re.Pattern[str], convert: Callable[[list[str]], list[str]]) -> str:
    """Replace each match of `word_pattern` in `text` with its conversion. `convert` gets each distinct word once."""
    parts = word_pattern.split(text)
    converted: dict[str, str] = {}
    for batch in split_into_batches(dict.fromkeys(parts[1::2]), _BATCH_WORD_COUNT):
        converted.update(zip(batch, convert(batch), strict=True))
    parts[1::2] = map(converted.__getitem__, parts[1::2])
    return "".join(parts)


def _normalize_roman(word: str) -> str:
    """Return `word` in lower case and without stress accents."""
    return re.sub("[\u0300\u0301]", "", unicodedata.normalize("NFD", word.lower())).replace("’", "'")


def _insert_silent_he(spelling: str) -> list[str]:
    """Return `spelling` with a silent ה at each possible position, unless that gives a word of Hebrew origin."""
    indices = (match.start() for match in _BEFORE_SILENT_HE.finditer(spelling))
    old_spellings = (f"{spelling[:index]}ה{spelling[index:]}" for index in indices)
    return [old_spelling for old_spelling in old_spellings if fold(old_spelling) not in get_folded_spellings()]


def _list_mark_options(roman: str, index: int) -> Iterable[str]:
    """Yield the letter `roman[index]` without a mark, and with each disambiguating mark that its context allows."""
    yield roman[index]
    if re.match("ts(?!h)|[ksz]h|[aeo]y[aeiou]", roman[index:]):
        yield roman[index] + letters.SEPARATE_SOUNDS_MARK
    if re.match("[iu]|[aeo]y", roman[index:]) and _PREFIX_ENDING.search(roman[:index]):
        yield roman[index] + letters.SILENT_ALEF_MARK
