"""Respelling with the rare features of old print, which seldom affect a word's tag but which a normaliser must undo."""

import re
from random import Random

from zamler.text.languages.yiddish.respelling import CONSONANT, END, START, apply_style_rules, substitute_style_words

_ONSET = f"{START}(?:גע|דער|פֿאַר|באַ|צו|אויס)?(?:{CONSONANT}|[למנר])"
# Each pattern's replacement and probability.
_RARE_RULE_SOURCES = {
    f"({_ONSET}+י)(?=[בגדזלמנרסט]|פֿ|[ףן]{END})(?![בגדזלמנרסט][גדקצסש])": (r"\1ע", 0.15),
    f"({_ONSET}*(?:(?<!{START})(?:א[ַָ]|ע|[וי])|אָ))(?=[למנרםן](?![גדקצסש]))(?<!{START}דע)(?<!{START}[גפ]ע)": (
        r"\1ה",
        0.12,
    ),
    f"(?<=[צרלט])([יו])(?=(?:ט|ע?ן)?{END})": (r"\1ה", 0.15),
    f"(?<=[גטו])יי(?=(?:ט|ן|סט|ענ?ד.*?)?{END})": ("עה", 0.4),
    f"(?:{START}|(?<=גע))כ(?=[אוליַמר])": ("ח", 0.4),
    "(?<=[ַָעי])קס": ("כס", 0.4),
    "(?<=[נלר])צ(?=ט)": ("ס", 0.5),
    f"{START}אייַ": ("אַייַ", 0.4),
    f"{START}ייִ(?=[נד])": ("יו", 0.4),
    f"{START}עי": ("ע", 0.3),
    f"(אינ|פֿונ)ע(?=ם{END})": (r"\1'", 0.7),
    f"(?<=[א-ת][א-תַָ][טנלרעדקמהת])(?=ס{END})": ("'", 0.25),
    f"(?<=[א-ת]{{2}}[בגדטכסקצשּֿז])(?=נ[ה-ק]|ל[עה-ק]|נט{END}|לט{END})": ("ע", 0.35),
    f"(?<=[א-ת][א-תַָֿ][למנ])(?=[ןל]{END})": ("ע", 0.5),
    "(?<=[א-ת]{3})יק(?=[טס]|ייט)": ("יג", 0.7),
    "(?<=[א-ת]{3})לעכ": ("ליכ", 0.7),
    f"{START}אַ(?=[א-ת]{{3}})": ("א", 0.1),
    "נדז": ("נז", 0.7),
    f"(?<=[ַָעוי][נל])ט(?={END})(?<!ענט)|(?<=הענ)ט|(?<=ווענ)ט{END}": ("ד", 0.2),
    f"(?<=שטאָ)ט|(?<=שטע)ט{END}": ("דט", 0.3),
    f"{START}אומ(?=[א-ת].{{3}})": ("אונ", 0.4),
    f"{START}אַן{END}": ("אַייַן", 0.25),
    f"(?<=[צדנ]ו|וי|יי){END}": ("א", 0.12),
    f"(?<=זע)(?=ן{END})": ("הע", 0.2),
    f"(?<=[א-ת]{{2}})וו{END}": ("ף", 0.3),
    f"(?<=[א-ת]{{2}})לעך{END}": ("לאַך", 0.1),
    f"(?<=[א-ת][ּֿא-ת])ע(?=ס{END})": ("י", 0.06),
    f"(?<=[א-ת]{{2}})נעם{END}": ("ן'ם", 0.1),
    f"(?<=[א-ת]{{3}})(?<![עי'])(?=(?:ן|ל|ען){END})": ("'", 0.05),
    "(?<=[אבגדהזטלמנסצקרשּֿ])ו(?![ויּ])": ("וּ", 0.08),
    "(?<=[אבגדהזטלמנסצקרשּֿ])י(?![יִַ])": ("יִ", 0.06),
    "ב(?!ֿ)": ("בּ", 0.06),
}
_OLD_PRINT_STYLES = ("daytshmerish", "unpointed daytshmerish", "vowel points")
_RARE_RULES = [(re.compile(old), new, probability) for old, (new, probability) in _RARE_RULE_SOURCES.items()]


def respell_in_style(words: list[str], style: str, random: Random) -> list[str]:
    """Return `words` in `style`, with the rare rules if it is a style of old print, and without OCR errors."""
    text = substitute_style_words(words, style, random)
    for pattern, replacement, probability in _RARE_RULES if style in _OLD_PRINT_STYLES else ():
        if random.random() < probability:
            text = pattern.sub(replacement, text)
    return [new or old for new, old in zip(apply_style_rules(text, style, random).split(" "), words, strict=True)]
