"""The declaration of Yiddish."""

from random import Random

from zamler.text.characters import LIGATURES
from zamler.text.folding import fold
from zamler.text.language import NUMBER_SUBSTITUTES, Augmentation, Casing, Language, TokenizerRules
from zamler.text.languages.yiddish.compounds import match_compounds
from zamler.text.languages.yiddish.hebrew_words import get_compounds
from zamler.text.languages.yiddish.letters import restore_ligatures
from zamler.text.languages.yiddish.tagset import TAGSET

# An abbreviation that is also a word is left out: אױג. means "eye" more often than "August".
_ABBREVIATIONS = (
    *("דר", "ד\"ר", "מר", "מרס", "פֿר", "פֿרל", "פּראָפֿ", "אינזש", "אַדװ"),  # titles
    *("דזש", "טש", "זש"),  # initials of several letters
    *("יאַנ", "פֿעב", "פֿעבר", "אַפּר", "סעפּט", "אָקט", "נאָװ", "דעצ"),  # months
    *("געב", "געשט", "גוב", "נומ", "נר", "זז", "בד", "קאַפּ", "פֿאַרגל", "העבר", "ענגל"),  # reference works
    *("אאַז\"װ", "אאַזװ", "אא\"װ", "אאװ", "אאַנד", "עטצ", "דה", "דד", "צב", "צב\"ש"),  # etc., i.e., e.g.
    *("Dr", "Mr", "Mrs", "Prof", "St", "No", "Nr", "p", "pp", "v", "vol", "ed", "cf", "etc"),
)  # fmt: skip
_CLITICS = ("ס", "ט", "ל", "ן", "סט", "לן")
_PREFIXES = fold(
    "אױס אױף אײַן אָן אָפּ אום אַרױס אַרױף אַרײַן אַראָפּ אַרום אַװעק אַריבער אַרונטער אונטער איבער דורך אַדורך "
    "מיט נאָך צוריק צונױף צוזאַמען פֿונאַנדער אַנידער פֿאַר פֿאָר פֿער דער אַנט הינטער װידער"
).split()
_CONJUNCTIONS = fold("און אָדער צי and or und oder").split()
_COMMON_WORDS = fold(
    "אַ אַן די דער דאָס דעם איך דו ער זי עס מיר איר זײ מע מען זיך מיך דיך דיר אים אונדז אײַך מײַן דײַן זײַן און אַז "
    "צי װי װוּ װאָס װער װען אין פֿון צו מיט אױף פֿאַר בײַ ניט נישט קײן יאָ דאָ אױ נו איז בין האָט האָב װעט "
    "אַלע אַלץ אַזױ אַזאַ אַלײן אַלט אַהײם אַהער אַהין אַװעק אַמאָל אַנדערע אַנדערש אַרבעט"
).split()
_SUBSTITUTES = {
    **NUMBER_SUBSTITUTES,
    "PUNC": ("(", ")", "[", "]", "*", "/"),
    "FW": ("the", "of", "und", "de", "York", "Press", "Jewish", "w"),
}


def _respell(words: list[str], random: Random) -> list[str]:
    from zamler.text.languages.yiddish.respelling import respell_randomly  # its patterns are slow to compile

    return respell_randomly(words, random)


# `romanize` is not set: Yiddish romanisation needs trained models, so `zamler.nlp.transliterator` implements it.
LANGUAGE = Language(
    name="yiddish",
    word_pattern="[א-ת]",
    tokenizer_rules=TokenizerRules(
        _ABBREVIATIONS, _CLITICS, _COMMON_WORDS, _PREFIXES, _CONJUNCTIONS, get_compounds, match_compounds
    ),
    tagset=TAGSET,
    augmentation=Augmentation(_respell, _SUBSTITUTES),
    casing=Casing(LIGATURES, restore_ligatures),
)
