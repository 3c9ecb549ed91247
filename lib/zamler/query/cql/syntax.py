"""The abstract syntax tree of a query."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from zamler.nlp.annotations import get_annotation_attributes

WORD_ATTRIBUTES = ("word", "folded", "roman")
TAG_ATTRIBUTES = ("tag", "wholetag", "upos")
BOOK_ATTRIBUTES = ("book", "title", "author", "year", "region")
START_LABEL, END_LABEL = "match", "matchend"  # implicit labels of a hit's first and last token

MAX_MATCH_LENGTH = 500  # tokens, as in CQP


@dataclass(frozen=True)
class Reference:
    """An attribute of the token with `label`, or without a label, of the current token."""

    attribute: str
    label: str | None = None


@dataclass(frozen=True)
class ValuePredicate:
    """True if the attribute is one of `literals`, or fully matches the regular expression `pattern`."""

    reference: Reference
    literals: frozenset[str] = frozenset()
    pattern: str | None = None
    ignore_case: bool = False
    ignore_marks: bool = False
    pointing: str | None = None  # a regular expression that the printed word must match as well


@dataclass(frozen=True)
class RangePredicate:
    """True if the attribute lies from `minimum` to `maximum`, inclusive."""

    reference: Reference
    minimum: float
    maximum: float


@dataclass(frozen=True)
class EqualityPredicate:
    """True if two tokens have the same value of an attribute."""

    left: Reference
    right: Reference


@dataclass(frozen=True)
class SentenceStart:
    """True for the first token of a sentence."""


@dataclass(frozen=True)
class Not:
    operand: "Predicate"


@dataclass(frozen=True)
class And:
    """True if all `operands` are, and so for every token if there are none."""

    operands: tuple["Predicate", ...] = ()


@dataclass(frozen=True)
class Or:
    operands: tuple["Predicate", ...]


Comparison: TypeAlias = ValuePredicate | RangePredicate
Predicate: TypeAlias = Comparison | EqualityPredicate | SentenceStart | Not | And | Or


@dataclass(frozen=True)
class Token:
    predicate: Predicate
    label: str | None = None


@dataclass(frozen=True)
class SentenceBoundary:
    """A zero-width pattern that matches between two sentences."""


@dataclass(frozen=True)
class Concatenation:
    parts: tuple["Pattern", ...]


@dataclass(frozen=True)
class Alternation:
    options: tuple["Pattern", ...]


@dataclass(frozen=True)
class Repetition:
    pattern: "Pattern"
    min_count: int
    max_count: int | None


Pattern: TypeAlias = Token | SentenceBoundary | Concatenation | Alternation | Repetition


_FIRST_TOKEN, _LATER_TOKEN = Token(SentenceStart()), Token(Not(SentenceStart()))
WHOLE_SENTENCE = Concatenation((_FIRST_TOKEN, Repetition(_LATER_TOKEN, 0, None), SentenceBoundary()))  # `<s/>`


@dataclass(frozen=True)
class Containing:
    """A span is a match only if a match of `pattern` lies within it, or if `is_negated`, only if none does."""

    pattern: Pattern
    is_negated: bool = False


@dataclass(frozen=True)
class Expansion:
    """The `expand` clause: which ends of a hit are moved to the boundaries of their sentences."""

    left: bool
    right: bool


@dataclass(frozen=True)
class Query:
    pattern: Pattern
    constraints: tuple[Predicate, ...] = ()
    within_sentence: bool = False
    containing: Containing | None = None
    max_hits: int | None = None  # `cut`
    expansion: Expansion | None = None


def get_token_attributes() -> tuple[str, ...]:
    """Return the names of the attributes that vary by token, including those of the annotations."""
    return *WORD_ATTRIBUTES, *TAG_ATTRIBUTES, *get_annotation_attributes()


def list_references(query: Query) -> list[Reference]:
    """Return the attribute references in the patterns and constraints of `query`."""
    patterns = Concatenation((query.pattern, query.containing.pattern)) if query.containing else query.pattern
    return list(iterate_references(And((*query.constraints, *(token.predicate for token in iterate_tokens(patterns))))))


def iterate_references(predicate: Predicate) -> Iterator[Reference]:
    match predicate:
        case ValuePredicate(operand_reference) | RangePredicate(operand_reference):
            yield operand_reference
        case EqualityPredicate(left, right):
            yield from (left, right)
        case SentenceStart():
            yield Reference("position")  # a property of the token, not of its book
        case Not(inner):
            yield from iterate_references(inner)
        case And(operands) | Or(operands):
            yield from (reference for inner in operands for reference in iterate_references(inner))


def iterate_tokens(pattern: Pattern) -> Iterator[Token]:
    match pattern:
        case Token():
            yield pattern
        case Repetition(inner):
            yield from iterate_tokens(inner)
        case Concatenation(parts) | Alternation(parts):
            yield from (token for part in parts for token in iterate_tokens(part))


def compute_length_range(pattern: Pattern) -> tuple[int, int]:
    """Return the minimum and maximum token count of a match of `pattern`. The maximum is at most `MAX_MATCH_LENGTH`."""
    match pattern:
        case Token():
            return 1, 1
        case SentenceBoundary():
            return 0, 0
        case Repetition(inner, min_count, max_count):
            min_length, max_length = compute_length_range(inner)
            max_length *= MAX_MATCH_LENGTH if max_count is None else max_count
            return min_length * min_count, min(max_length, MAX_MATCH_LENGTH)
        case Concatenation(parts):
            min_lengths, max_lengths = zip(*map(compute_length_range, parts), strict=True)
            return sum(min_lengths), min(sum(max_lengths), MAX_MATCH_LENGTH)
        case Alternation(options):
            min_lengths, max_lengths = zip(*map(compute_length_range, options), strict=True)
            return min(min_lengths), max(max_lengths)
