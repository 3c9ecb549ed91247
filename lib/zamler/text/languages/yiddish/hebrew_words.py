"""The lexicon of words of Hebrew and Aramaic origin, whose spelling is not phonetic.

The data is the list in the `yiddish` package. A pronunciation (`roman`) is a YIVO romanisation.
"""

import difflib
import functools
import importlib.util
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from zamler.text.folding import fold, fold_keeping_points
from zamler.text.languages.yiddish.letters import to_plain_roman, to_script

_LEXICON_PATH = "submodules/loshn-koydesh-pronunciation/orthographic-to-phonetic.txt"

# Listed spellings that are far more often a common Germanic word, with or without its points.
_HOMOGRAPHS = frozenset(
    fold("אין צו זיין פּאר צום בא בין דיין באם פּרי הא פּא טוען מיד מעגן מאַנס שער קין מערער ברי אָב האַרץ").split()
)
# The usual pronunciations of the words for which the list gives another one first.
_USUAL_ROMANS = frozenset(
    "khaver khevre khokhme mekhaye khanike erev yoysef yoysefn yoysefs khurbn meshores gedule neveyle zkeynim "
    "bokherim miryem hashem goyim tnoim khafeytsim kaptsn kaptsonim muser am beys eyd".split()
)
# The list shows consonant assimilation, which romanisation does not. Each value is (spoken, romanised).
_ASSIMILATIONS = {"קד": ("gd", "kd"), "שו": ("zhv", "shv"), "שב": ("zhb", "shb"), "שג": ("zhg", "shg")}
_ASSIMILATIONS |= {"דכ": ("tkh", "dkh"), "דח": ("tkh", "dkh"), "בצ": ("pts", "bts"), "בנ": ("bm", "bn")}
_PREFIXES = (
    "ge ba far tse der um op on oys oyf ayn iber unter avek tsu opge onge oysge oyfge aynge avekge tsuge".split()
)
_SUFFIXES = (
    "n s ns e er en es l ls ele lekh elekh t st te tes ter tn nik nikes nitse shaft ish ishe isher ishn "
    "dik dike diker dikn dikeyt"
).split()

# Matches a letter or an ending that only words of Hebrew origin have, or an unpronounceable consonant cluster.
_HEBREW_ORIGIN_PATTERN = re.compile("[מה][^אעוי-]|[^אעוי]{3}(?![אעוי])|.*(?:[חת]|[^אעוי]ה$)")
_MAX_AFFIX_LENGTH = 6
_MIN_STEM_LENGTH = 5  # in Latin letters; a shorter stem occurs in too many other words
_VOICELESS = {"zh": "sh", "z": "s", "g": "k", "d": "t", "b": "p", "v": "f"}
_MIN_COMPOUND_CONSONANTS = 3
_VOICED_IN_CLUSTER = re.compile("(?:zh|[zgdb])(?=[bdfgkpstvz])|v$", re.MULTILINE)
_FIRST_VOWEL = re.compile("^([^aeiou\\n])[aeo](?=[^aeiou\\n]+[aeiou]+[^aeiou\\n]+[aeiou])", re.MULTILINE)
_LAST_VOWEL = re.compile("([aeiou]y?[^aeiou\\n]*)[aei](?=[^aeiouy\\n]+$)", re.MULTILINE)


class HebrewLexicon:
    """Converts between the spellings and pronunciations of listed words, including inflected and variant forms."""

    def __init__(self, preferred: Mapping[str, str] | None = None) -> None:
        """`preferred` overrides the first listed spelling of a pronunciation. The value "" means phonetic spelling."""
        self._preferred = preferred or {}
        self._approximate_indexes: dict[Callable[[str], str], dict[str, str]] = {}

    def find_pronunciation(self, folded: str) -> str | None:
        """Return the pronunciation of the `folded` word, or None if neither it nor its stem is listed."""
        if folded in self._pronunciations or not _HEBREW_ORIGIN_PATTERN.match(folded):
            return self._pronunciations.get(folded)
        return self._pronounce_stem(folded) or _convert_affixed(folded, _get_script_affixes(), self._pronounce_stem)

    def find_spelling(self, roman: str, is_hebrew: bool = False) -> str | None:
        """Return the spelling of the word `roman`, or None if it is not listed or is usually spelled phonetically.

        If `is_hebrew`, the word is known to be of Hebrew origin, so a match with different vowels is accepted.
        """
        key = strip_separators(roman)
        if spellings := self.spellings.get(key):
            return self._preferred.get(key, spellings[0]) or (spellings[0] if is_hebrew else None)
        if key in self._preferred and not is_hebrew:
            return None
        spelling = self._spell_stem(key) or _convert_affixed(key, _get_roman_affixes(), self._spell_stem)
        if not spelling and is_hebrew and len(key) > _MIN_STEM_LENGTH:
            return self._get_approximate_index(_compute_loose_key).get(_compute_loose_key(key))
        return spelling

    def find_compound(self, roman: str) -> str | None:
        """Return the listed pronunciation of the compound whose parts `roman` gives in their unreduced form.

        The list has compounds as they are spoken (besmedresh, yontev), but people also write beys-medresh and yom-tev.
        """
        if "-" not in roman or strip_separators(roman) in self.spellings:
            return None
        affixes = ({prefix: prefix for prefix in _PREFIXES}, {suffix: suffix for suffix in _SUFFIXES})
        return self._find_compound_stem(roman) or _convert_affixed(roman, affixes, self._find_compound_stem)

    def _find_compound_stem(self, roman: str) -> str | None:
        """Return the closest listed pronunciation with the consonants and the number of parts of `roman`, or None."""
        if len(skeleton := _reduce_to_consonants(roman)) < _MIN_COMPOUND_CONSONANTS:
            return None
        candidates = self._compounds_by_consonants.get((skeleton, roman.count("-")), [])
        return next(iter(difflib.get_close_matches(strip_separators(roman), candidates, 1)), None)

    @functools.cached_property
    def _compounds_by_consonants(self) -> dict[tuple[str, int], list[str]]:
        """Pronunciations, by their consonants and the number of hyphens in their spelling."""
        entries = (entry for entry in _load_entries() if "-" in entry[0])
        pairs = [(strip_separators(roman), script) for script, _, romans in entries for roman in romans]
        skeletons = _reduce_to_consonants("\n".join(roman for roman, _ in pairs)).split("\n")
        compounds: dict[tuple[str, int], list[str]] = {}
        for skeleton, (roman, script) in zip(skeletons, pairs, strict=True):
            compounds.setdefault((skeleton, script.count("-")), []).append(roman)
        return compounds

    @functools.cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The listed spellings, by pronunciation without separators."""
        spellings: dict[str, list[str]] = {}
        for script, _, romans in _load_entries():
            for roman in romans:
                spellings.setdefault(strip_separators(roman), []).append(script)
        return spellings

    @functools.cached_property
    def _pronunciations(self) -> dict[str, str]:
        """The usual pronunciation, by folded spelling. Homographs of common Germanic words are left out."""
        by_spelling: dict[str, str] = {}
        for _, folded, romans in _load_entries():
            if folded not in _HOMOGRAPHS:
                usual = next((roman for roman in romans if roman in _USUAL_ROMANS), romans[0])
                by_spelling.setdefault(folded, _undo_assimilation(usual, folded))
        # A compound keeps its hyphen if each part is pronounced as it is alone: khosn-kale, but yontev.
        for script, folded, _ in _load_entries():
            if "-" in folded:
                parts = zip(folded.split("-"), script.split("-"), strict=True)
                romans = [by_spelling.get(key) or to_plain_roman(part) for key, part in parts]
                if "".join(romans) == by_spelling[folded]:
                    by_spelling[folded] = "-".join(romans)
        return by_spelling

    @functools.cached_property
    def _by_consonants(self) -> dict[str, str]:
        """Pronunciations, by spelling without vowel letters, of which older print has fewer than the list."""
        return {_strip_vowel_letters(folded): roman for folded, roman in reversed(self._pronunciations.items())}

    def _get_approximate_index(self, compute_key: Callable[[str], str]) -> dict[str, str]:
        """Return the usual spellings by `compute_key` of their pronunciation. The index is built on first use."""
        if compute_key not in self._approximate_indexes:
            usual = [self._preferred.get(key, spellings[0]) for key, spellings in self.spellings.items()]
            pairs = zip(compute_key("\n".join(self.spellings)).split("\n"), usual, strict=True)
            self._approximate_indexes[compute_key] = {key: script for key, script in reversed(list(pairs)) if script}
        return self._approximate_indexes[compute_key]

    def _pronounce_stem(self, folded: str) -> str | None:
        """Return the pronunciation of the listed word with the consonants of `folded`, or None."""
        consonants = _strip_vowel_letters(folded)
        if len(consonants) < 3 or consonants not in self._by_consonants or not _HEBREW_ORIGIN_PATTERN.match(folded):
            return None
        return self._pronunciations.get(folded) or self._by_consonants[consonants]

    def _spell_stem(self, key: str) -> str | None:
        """Return the spelling of the listed word whose pronunciation equals or nearly equals `key`, or None."""
        if len(key) < _MIN_STEM_LENGTH:
            return None
        if key in self.spellings:
            return self._preferred.get(key, self.spellings[key][0])
        return self._get_approximate_index(_compute_near_key).get(_compute_near_key(key))


def list_spellings() -> list[str]:
    """Return the pointed spelling of every entry of the lexicon."""
    return [script for script, _, _ in _load_entries()]


@functools.cache
def get_folded_spellings() -> frozenset[str]:
    return frozenset(folded for _, folded, _ in _load_entries())


@functools.cache
def get_compounds() -> frozenset[str]:
    """Return the folded spellings of the listed compounds, which contain a hyphen."""
    return frozenset(word for row in fold(_read_lexicon()).splitlines() if "-" in (word := row.partition("\t")[0]))


@functools.cache
def _load_entries() -> list[tuple[str, str, list[str]]]:
    """Return (spelling, folded spelling, pronunciations) for each entry. The names of letters are left out."""
    rows = [row.split("\t") for row in fold_keeping_points(_read_lexicon()).splitlines() if row]
    scripts, phonetic = ("\n".join(column) for column in zip(*rows, strict=True))
    columns = (scripts, fold(scripts), to_plain_roman(phonetic))
    lines = zip(*(column.split("\n") for column in columns), strict=True)
    entries = [(script, folded, romans.split(",")) for script, folded, romans in lines if len(folded) > 1]
    known = {folded for _, folded, _ in entries}
    return entries + [part for entry in entries for part in _split_entry(*entry) if part[1] not in known]


def _split_entry(script: str, folded: str, romans: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield an entry for each non-phonetic part of a compound or phrase, as many words are listed only within one."""
    columns = [phrase.replace(" ", "-").split("-") for phrase in (script, folded, romans[0])]
    if len(columns[0]) == len(columns[2]) > 1:
        for part, key, roman in zip(*columns, strict=True):
            is_distinct = len(key) > 3 or "ח" in key or "ת" in key  # a short part is often a homograph
            if is_distinct and key.isalpha() and to_plain_roman(part) != roman:
                yield part, key, [roman]


def _read_lexicon() -> str:
    """Read the list from the directory of the `yiddish` package, which is far faster than importing the package."""
    package = importlib.util.find_spec("yiddish")
    assert package
    return Path(str(package.origin)).parent.joinpath(_LEXICON_PATH).read_text("utf-8")


Affixes = tuple[dict[str, str], dict[str, str]]  # prefixes and suffixes, each with its form in the other script


@functools.cache
def _get_roman_affixes() -> Affixes:
    """Return the romanised prefixes and suffixes, each mapped to its spelling."""
    prefixes = {prefix: fold_keeping_points(to_script(prefix)) for prefix in _PREFIXES}
    return prefixes, {suffix: to_script(f"b{suffix}")[1:] for suffix in _SUFFIXES}


@functools.cache
def _get_script_affixes() -> Affixes:
    """Return the folded prefixes (with the proclitics) and suffixes, each mapped to its romanisation."""
    prefixes, suffixes = ({fold(script): roman for roman, script in table.items()} for table in _get_roman_affixes())
    clitics = {"ס'": "s'", "כ'": "kh'", "מ'": "m'"}
    return prefixes | clitics, suffixes | {f"'{script}": roman for script, roman in suffixes.items()} | {"'": "'"}


def _convert_affixed(word: str, affixes: Affixes, convert_stem: Callable[[str], str | None]) -> str | None:
    """Convert `word` as a stem with a prefix, a suffix or both. Return None if `convert_stem` accepts no stem."""
    prefixes, suffixes = affixes
    lengths = range(1, min(_MAX_AFFIX_LENGTH, len(word) - 2) + 1)
    ends = [len(word), *[len(word) - length for length in lengths if word[-length:] in suffixes]]
    for start in [0, *[length for length in lengths if word[:length] in prefixes]]:
        for end in ends if start else ends[1:]:
            if stem := convert_stem(word[start:end]):
                return prefixes.get(word[:start], "") + stem + suffixes.get(word[end:], "")
    return None


def _strip_vowel_letters(folded: str) -> str:
    """Remove ו and י from `folded`, except as its first or last letter."""
    return folded[:1] + folded[1:-1].replace("ו", "").replace("י", "") + folded[1:][-1:]


def _undo_assimilation(roman: str, folded: str) -> str:
    """Restore in `roman` the consonants of the spelling `folded` that assimilate in speech."""
    for letters, (spoken, spelled) in _ASSIMILATIONS.items():
        if letters in folded:
            roman = roman.replace(spoken, spelled)
    return roman


def strip_separators(roman: str) -> str:
    """Remove the hyphens, spaces and apostrophes from `roman`."""
    return roman.replace("-", "").replace(" ", "").replace("'", "")


def _compute_near_key(key: str) -> str:
    """Remove from `key` what transcribers differ on: glides, assimilation, and unstressed first and last vowels."""
    key = _VOICED_IN_CLUSTER.sub(lambda voiced: _VOICELESS[voiced[0]], key.replace("iy", "i").replace("bm", "bn"))
    return _FIRST_VOWEL.sub(r"\1", _LAST_VOWEL.sub(r"\1", key))


def _reduce_to_consonants(roman: str) -> str:
    """Remove from `roman` what changes in a compound: vowels, h, voicing, the kind of nasal, and doubling."""
    roman = re.sub("zh|[zgdbv]", lambda voiced: _VOICELESS[voiced[0]], roman).replace("sh", "S").replace("kh", "K")
    return re.sub(r"(.)\1+", r"\1", re.sub("[aeiouyh' -]", "", roman).replace("m", "n"))


def _compute_loose_key(key: str) -> str:
    """Return the near key of `key` with all vowels merged, as liturgical Hebrew differs in all of them."""
    return re.sub("[aeiou][aeiouy]*", "a", _compute_near_key(key))
