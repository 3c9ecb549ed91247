"""Convert the words, tags and regular expressions in a query to predicates, and match those against strings."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.nlp.annotation import Codec
from zamler.nlp.annotations import get_annotation_attributes
from zamler.nlp.transliterator.point_patterns import build_typed_pattern, build_union_pattern
from zamler.query.cql.syntax import BOOK_ATTRIBUTES, TAG_ATTRIBUTES, Reference, ValuePredicate
from zamler.text.cleaning import clean_text
from zamler.text.folding import fold
from zamler.util.arrays import to_arrow_strings

_METACHARACTERS = r"\\.^$*+?()\[\]{}|"
_LITERAL = rf"(?:[^{_METACHARACTERS}]|\\[^\w\s])*"
_ONLY_LITERALS = re.compile(rf"{_LITERAL}(?:\|{_LITERAL})*")
_LITERAL_WITH_WILDCARDS = re.compile(rf"(\.\*)?({_LITERAL})(\.\*)?")
_TAG_NAME_METACHARACTER = re.compile(r"(?<=[A-Za-z])(?:\$|\+(?=[A-Za-z]))")
_REGEX_ATOM = re.compile(
    r"\\p\{\w+\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|''|.[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]*",
    re.DOTALL,
)


def build_value_predicate(reference: Reference, text: str, flags: str = "") -> ValuePredicate:
    """Return the predicate for `reference="text"` with the CQL `flags`.

    `c` ignores case, `l` makes `text` literal, and `d` compares folded forms without the accents of Latin letters.
    """
    text, ignore_marks = clean_text(text), "d" in flags
    if ignore_marks and reference.attribute == "word":
        reference = Reference("folded", reference.label)
    if "l" in flags or (len(text) == 1 and text != "."):  # a lone `?` or `(` is not a regular expression
        text = escape_regex(text)
    elif reference.attribute in TAG_ATTRIBUTES:
        unanchored = text[1:].removesuffix("$") if text.startswith("^") else text
        text = _TAG_NAME_METACHARACTER.sub(r"\\\g<0>", unanchored)
    annotation = get_annotation_attributes().get(reference.attribute)
    if ignore_marks or reference.attribute == "folded" or (annotation and annotation.column.codec is not Codec.LABEL):
        text = _REGEX_ATOM.sub(lambda atom: _fold_atom(atom, ignore_marks), text)
    if _ONLY_LITERALS.fullmatch(text) and "c" not in flags and not ignore_marks:
        return ValuePredicate(reference, frozenset(map(_unescape_regex, re.findall(rf"(?:^|\|)({_LITERAL})", text))))
    try:
        pc.match_substring_regex(to_arrow_strings([""]), text)
    except pa.ArrowInvalid as error:
        cause = str(error).removeprefix("Invalid regular expression: ")
        raise ZamlerError(f"this is not a valid RE2 regular expression ({cause}); %l makes a value literal") from error
    return ValuePredicate(reference, pattern=text, ignore_case="c" in flags, ignore_marks=ignore_marks)


def build_word_predicate(word: str) -> ValuePredicate:
    """Return the predicate for a bare `word`, which matches every spelling whose points do not contradict it.

    A word in Latin letters is also read as a romanisation, and `*` matches any letters.
    """
    folded = fold(word)
    has_case = folded.lower() != folded.upper()
    if "*" in folded and folded.strip("*"):
        reference = Reference("roman" if folded.isascii() and has_case else "folded")
        pattern = ".*".join(map(escape_regex, folded.split("*")))
        return ValuePredicate(reference, pattern=pattern, ignore_case=has_case, pointing=build_typed_pattern(word))
    spellings = {folded, folded.lower(), folded.upper(), folded.capitalize()}
    if not has_case:
        return ValuePredicate(Reference("folded"), frozenset(spellings), pointing=build_typed_pattern(word))
    from zamler.nlp.transliterator.transliteration import load_transliterator

    pointed_spellings = load_transliterator().list_pointed_spellings(word)
    literals = frozenset(spellings.union(map(fold, pointed_spellings)))
    return ValuePredicate(Reference("folded"), literals, pointing=build_union_pattern(pointed_spellings))


def is_literal(text: str) -> bool:
    """Return whether `text` has no regular expression metacharacter."""
    return not re.search(f"[{_METACHARACTERS}]", text)


def escape_regex(text: str) -> str:
    return re.sub(f"[{_METACHARACTERS}]", r"\\\g<0>", text)


def match_values(value: ValuePredicate, texts: pa.Array) -> pa.Array:
    """Return a mask of the `texts` that satisfy `value`, apart from its `pointing`.

    RE2 runs in linear time for any pattern. A prefix, suffix or substring is found without it, which is faster still.
    """
    if value.pattern is None:
        return pc.is_in(texts, to_arrow_strings(value.literals))
    if value.ignore_marks:
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFD"), r"\p{Mn}", "")
    if value.ignore_marks and value.reference.attribute in BOOK_ATTRIBUTES:
        texts = to_arrow_strings(fold(text or "") for text in texts.to_pylist())
    wildcard_match = _LITERAL_WITH_WILDCARDS.fullmatch(value.pattern)
    if wildcard_match and (wildcard_match[1] or wildcard_match[3]) and not value.ignore_case:
        leading, literal, trailing = wildcard_match.groups()
        find = pc.match_substring if leading and trailing else pc.ends_with if leading else pc.starts_with
        return find(texts, _unescape_regex(literal))
    return pc.match_substring_regex(texts, f"(?s)^(?:{value.pattern})$", ignore_case=value.ignore_case)


def match_pointing(value: ValuePredicate, printed_words: pa.Array) -> pa.Array:
    """Return which of `printed_words`, whose folded forms match `value`, have no point that contradicts it."""
    return pc.match_substring_regex(printed_words, f"^(?:{value.pointing or '.*'})$")


def _fold_atom(atom_match: re.Match[str], ignore_marks: bool) -> str:
    """Rewrite one character, escape or character class of a regular expression so that it matches folded text."""

    def fold_text(text: str) -> str:
        folded = fold(text)
        return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", folded)) if ignore_marks else folded

    atom = atom_match[0]
    if atom.isascii() and atom not in ("''", "`"):
        return atom
    if atom.startswith("[") and atom.endswith("]"):
        members = {character: fold_text(character) for character in atom if not character.isascii()}
        replacements = {ord(key): re.escape(member) if len(member) == 1 else "" for key, member in members.items()}
        character_class = atom.translate(replacements)
        alternatives = [escape_regex(member) for member in members.values() if len(member) > 1]
        if not alternatives or atom.startswith("[^"):
            return character_class
        return f"(?:{'|'.join(alternatives if character_class == '[]' else [*alternatives, character_class])})"
    folded = fold_text(atom.removeprefix("\\"))
    is_repeated = atom_match.string.startswith(tuple("?*+{"), atom_match.end())
    return f"(?:{escape_regex(folded)})" if is_repeated else escape_regex(folded)


def _unescape_regex(literal: str) -> str:
    return re.sub(r"\\(.)", r"\1", literal)
