"""The treebank's tags: what each means, and its universal part of speech."""

from zamler.text.tags import FUSION_MARK

_FORMS = {"": "infinitive", "F": "finite", "I": "imperative", "N": "participle"}
_AUXILIARIES = {
    "BE": "zayn, to be",
    "HV": "hobn, to have",
    "RD": "vern, to become",
    "MD": "modal verb",
    "VL": "volt or fleg",
    "DO": "ton, to do",
}
TAGS = {
    "ADJ": ("ADJ", "adjective"),
    "ADJR": ("ADJ", "comparative adjective"),
    "ADJS": ("ADJ", "superlative adjective"),
    "ADV": ("ADV", "adverb"),
    "ADVR": ("ADV", "comparative adverb"),
    "ADVS": ("ADV", "superlative adverb"),
    "C": ("SCONJ", "complementiser"),
    "CONJ": ("CCONJ", "coordinating conjunction"),
    "D": ("DET", "determiner"),
    "DR+P": ("ADV", "der- with a preposition, as in dermit"),
    "ES": ("PRON", "es as a dummy subject"),
    "FP": ("ADV", "focus particle"),
    "FW": ("X", "foreign word"),
    "H": ("X", "Hebrew or Aramaic word that is not analysed"),
    "INTJ": ("INTJ", "interjection"),
    "LS": ("X", "list marker"),
    "N": ("NOUN", "noun"),
    "N$": ("NOUN", "possessive noun"),
    "NEG": ("PART", "negation"),
    "NPR": ("PROPN", "proper noun"),
    "NPR$": ("PROPN", "possessive proper noun"),
    "NUM": ("NUM", "number"),
    "P": ("ADP", "preposition"),
    "PRO": ("PRON", "pronoun"),
    "PRO$": ("PRON", "possessive pronoun"),
    "PUNC": ("PUNCT", "punctuation"),
    "Q": ("DET", "quantifier"),
    "QR": ("ADV", "comparative quantifier"),
    "QTP": ("X", "quoted word"),
    "REF": ("X", "reference"),
    "RP": ("ADV", "verbal particle"),
    "RP-ADJ": ("ADJ", "adjective as a verbal particle"),
    "RP-ADV": ("ADV", "adverb as a verbal particle"),
    "RP-H": ("VERB", "Hebrew part of a periphrastic verb"),
    "RP-N": ("NOUN", "noun as a verbal particle"),
    "RP-V": ("VERB", "verb as a verbal particle"),
    "TO": ("PART", "tsu before an infinitive"),
    "VAG": ("VERB", "present participle"),
    "VAN": ("VERB", "passive participle"),
    "VX": ("VERB", "bare verb stem"),
    "WADV": ("ADV", "question or relative adverb"),
    "WADVP": ("ADV", "question or relative adverb"),
    "WD": ("DET", "question or relative determiner"),
    "WPRO": ("PRON", "question or relative pronoun"),
    "WPRO$": ("PRON", "possessive question or relative pronoun"),
    "X": ("X", "unknown or broken off"),
    **{f"VB{end}": ("VERB", f"verb, {form}") for end, form in _FORMS.items()},
    **{verb + end: ("AUX", f"{name}, {form}") for verb, name in _AUXILIARIES.items() for end, form in _FORMS.items()},
}
# Of a word with several parts, the one whose class comes first here gives the whole its class.
_BY_WEIGHT = "VERB AUX NOUN PROPN ADP ADJ SCONJ ADV PRON DET NUM CCONJ PART INTJ SYM PUNCT X".split()
UNIVERSAL_TAGS = frozenset(_BY_WEIGHT)


def upos_of_part(part: str) -> str:
    """A tag that is universal already, as another language's model may give, stays as it is."""
    name = part.partition("_S")[0].removesuffix("-IPP")
    return TAGS[name][0] if name in TAGS else name if name in _BY_WEIGHT else "X"


def upos_of(tag: str) -> str:
    return min(map(upos_of_part, tag.split(FUSION_MARK)), key=_BY_WEIGHT.index)
