"""A recursive-descent parser for CQL, the query language of CQP. docs/reference/search.md gives its grammar."""

import math
import re
from collections.abc import Callable
from typing import NoReturn, TypeVar

from zamler.errors import ZamlerError
from zamler.query.cql import syntax
from zamler.query.cql.keywords import CLAUSE_PATTERN, is_keyword
from zamler.query.cql.lexer import QueryError, QueryToken, tokenize_query
from zamler.query.cql.syntax import BOOK_ATTRIBUTES, END_LABEL, MAX_MATCH_LENGTH, START_LABEL, Pattern, Predicate, Query
from zamler.query.cql.values import build_value_predicate, build_word_predicate, is_literal
from zamler.text.characters import HYPHENS
from zamler.text.cleaning import clean_text

MAX_QUERY_LENGTH = 4_000  # characters
MAX_PATTERN_TOKENS = 1_000  # after expanding every repetition
_MAX_NESTING_DEPTH = 30

_ATTRIBUTE_ALIASES = {"pos": "tag", "xpos": "tag", "doc_id": "book", "id": "book"}
_CQL_SYNTAX = re.compile(r"""[][|(){}%=<>\\]|::|\w:["“]|^\s*["“”„״'‘].*["“”״'’]""", re.DOTALL)
_QUANTIFIERS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_RANGES: dict[str, Callable[[int], tuple[float, float]]] = {
    "<": lambda number: (-math.inf, number - 1),
    "<=": lambda number: (-math.inf, number),
    ">": lambda number: (number + 1, math.inf),
    ">=": lambda number: (number, math.inf),
}
_CLAUSES = ("within", "containing", "cut", "expand")
Item = TypeVar("Item")


def parse_query(query: str, validate_value: Callable[[syntax.ValuePredicate], None] | None = None) -> Query:
    """Parse `query`, which is CQL or a plain phrase.

    `validate_value` may raise `ZamlerError`, which is reported at the value's position in `query`.
    """
    if len(query) > MAX_QUERY_LENGTH:
        raise QueryError(f"a query may have {MAX_QUERY_LENGTH:,} characters, and this one has {len(query):,}")
    if not clean_text(query).strip():
        raise QueryError("the query is empty")
    if re.search("[\ud800-\udfff]", query):
        raise QueryError("the query is not valid UTF-8")
    is_cql = _CQL_SYNTAX.search(clean_text(query)) or CLAUSE_PATTERN.search(clean_text(query))
    return _Parser(query, validate_value).parse_query() if is_cql else Query(_parse_phrase(query))


def _parse_phrase(text: str) -> syntax.Concatenation:
    """Tokenise `text` as a book would be, with `*` treated as a letter, and return a pattern for its words."""
    words = clean_text(text).split()
    if not all(re.fullmatch(f"[\\w*\u0591-\u05c2]+(?<![{HYPHENS}])", word) for word in words):
        from zamler.text.languages import get_word_splitter

        items = get_word_splitter().split_text(" ".join(words).replace("*", "\u02b0")).to_pylist()
        words = [item.replace("\u02b0", "*") for item in items if not item.isspace()]
    if len(words) > MAX_MATCH_LENGTH:
        raise QueryError(f"a hit may have {MAX_MATCH_LENGTH} tokens, and this phrase has {len(words):,}")
    return syntax.Concatenation(tuple(syntax.Token(build_word_predicate(word)) for word in words))


class _Parser:
    """`is_global` is true inside a `::` constraint, where each token attribute needs a label."""

    def __init__(self, query: str, validate_value: Callable[[syntax.ValuePredicate], None] | None) -> None:
        self._validate_value = validate_value
        self._query, self._tokens, self._index = query, tokenize_query(query), 0
        self._labels, self._depth, self._pattern_token_count = {START_LABEL}, 0, 0

    def parse_query(self) -> Query:
        constraints: list[Predicate] = []
        pattern = self._parse_pattern()
        containing, within_sentence = self._parse_containing(), pattern == syntax.WHOLE_SENTENCE
        self._labels.add(END_LABEL)
        while True:
            if self._accept("::"):
                predicate = self._parse_disjunction(is_global=True)
                constraints += predicate.operands if isinstance(predicate, syntax.And) else [predicate]
            elif self._accept_keyword("within"):
                if self._next.text != "s" and self._next.kind not in ("boundary", "sentence"):
                    self._fail("only `within s` is known")
                within_sentence, _ = True, self._advance()
            else:
                break
        max_hits, expansion = self._parse_cut(), self._parse_expansion()
        if self._next.text == ";" and self._second.kind == "end":
            self._advance()
        if self._next.kind != "end":
            self._fail(f"did not expect {self._next.text!r}")
        return Query(pattern, tuple(constraints), within_sentence, containing, max_hits, expansion)

    def _parse_pattern(self) -> Pattern:
        first_token, pattern = self._next, self._parse_alternation()
        min_length, max_length = syntax.compute_length_range(pattern)
        if max_length < max(min_length, 1):
            self._fail(f"a hit must have from 1 to {MAX_MATCH_LENGTH} tokens", first_token)
        return pattern

    def _parse_containing(self) -> syntax.Containing | None:
        """Parse an optional `containing` clause. Its pattern is matched separately, so it has its own labels."""
        is_negated = self._is_negated_clause() and self._accept("!")
        if not self._accept_keyword("containing"):
            if is_negated:
                self._fail("only `containing` can be negated")
            return None
        outer_labels, self._labels = self._labels, {START_LABEL}
        containing, self._labels = syntax.Containing(self._parse_pattern(), is_negated), outer_labels
        return containing

    def _parse_cut(self) -> int | None:
        if not self._accept_keyword("cut"):
            return None
        count_token = self._next
        if not (max_hits := self._parse_number()):
            self._fail("`cut` keeps at least 1 hit", count_token)
        return max_hits

    def _parse_expansion(self) -> syntax.Expansion | None:
        if not self._accept_keyword("expand"):
            return None
        direction = next(filter(self._accept_keyword, ("left", "right")), None)
        if not self._accept_keyword("to") or not self._accept_keyword("s"):
            self._fail("only `expand to s`, `expand left to s` and `expand right to s` are known")
        return syntax.Expansion(left=direction != "right", right=direction != "left")

    def _is_negated_clause(self) -> bool:
        return self._is_at_operator("!") and _is_clause(self._second)

    def _is_concatenation_end(self) -> bool:
        if self._next.kind == "operator":
            return self._next.text in (*"|);", "::") or self._is_negated_clause()
        return self._next.kind == "end" or (_is_clause(self._next) and self._second.text != ":")

    def _reject_operator(self) -> None:
        """Fail if the next token, an unquoted word, has another meaning in CQP or BlackLab, or is ambiguous."""
        previous, word, following = self._tokens[self._index - 1], self._next, self._second
        adjacent_text = self._query[word.position + len(word.text) :][:1]
        if is_keyword(word.text):
            self._fail(f'write "{word.text}" in quotation marks to search for the word')
        if word.text == "l" and following.kind == "string" and not adjacent_text.isspace():
            self._fail('the prefix l of BlackLab is not supported; write "..."%l for a literal value')
        if adjacent_text == "(" and word.text.isascii():
            self._fail(f"the function {word.text}() is not supported")
        has_leading_star = previous[:2] == ("operator", "*") and self._query[: word.position].endswith((" *", "(*"))
        if adjacent_text == "*" or has_leading_star:
            attribute = "roman" if word.text.isascii() else "folded"
            regex = f"{'.*' * has_leading_star}{word.text}{'.*' * (adjacent_text == '*')}"
            self._fail(
                f'in CQL, * repeats a token: write [{attribute}="{regex}"] for a wildcard, '
                "or quote the word if a repetition is meant"
            )

    def _parse_alternation(self) -> Pattern:
        return self._parse_separated(self._parse_concatenation, "|", syntax.Alternation)

    def _parse_concatenation(self) -> Pattern:
        parts = [self._parse_repetition()]
        while not self._is_concatenation_end():
            parts.append(self._parse_repetition())
        return syntax.Concatenation(tuple(parts)) if parts[1:] else parts[0]

    def _parse_repetition(self) -> Pattern:
        previous_count, first_token = self._pattern_token_count, self._next
        pattern = self._parse_element()
        if self._is_at_operator(*_QUANTIFIERS, "{"):
            min_count, max_count = self._parse_quantifier()
            pattern = syntax.Repetition(pattern, min_count, max_count)
            copy_count = max(min_count + 1 if max_count is None else max_count, 1)
            self._pattern_token_count = previous_count + (self._pattern_token_count - previous_count) * copy_count
        if self._pattern_token_count > MAX_PATTERN_TOKENS:
            self._fail(f"with its repetitions expanded, a pattern may have {MAX_PATTERN_TOKENS:,} tokens", first_token)
        return pattern

    def _parse_quantifier(self) -> tuple[int, int | None]:
        """Parse `?`, `*`, `+` or `{m,n}`, and return the minimum and the maximum count (None if unbounded)."""
        operator = self._advance()
        if operator.text in _QUANTIFIERS:
            return _QUANTIFIERS[operator.text]
        min_count = 0 if self._next.text == "," else self._parse_number()
        max_count = min_count if not self._accept(",") else None if self._next.text == "}" else self._parse_number()
        self._expect("}")
        if not min_count <= (MAX_MATCH_LENGTH if max_count is None else max_count) <= MAX_MATCH_LENGTH:
            self._fail(f"a repetition gives its lower count first, and neither may exceed {MAX_MATCH_LENGTH}", operator)
        return min_count, max_count

    def _parse_element(self) -> Pattern:
        """Parse a group, a sentence boundary, `<s/>`, or a token with an optional label."""
        if self._is_at_operator("("):
            return self._parse_parenthesized(self._parse_alternation)
        self._pattern_token_count += 1
        if self._next.kind in ("boundary", "sentence"):
            return syntax.SentenceBoundary() if self._advance().kind == "boundary" else syntax.WHOLE_SENTENCE
        if self._next.kind != "word" or self._second.text != ":":
            return self._parse_token()
        label, _, target = self._advance(), self._advance(), self._next
        if label.text in (START_LABEL, END_LABEL):
            self._fail(f"{label.text!r} is a label that every hit has already", label)
        token = None if self._is_at_operator("(") else self._parse_token()
        if not isinstance(token, syntax.Token):
            self._fail("a label marks one token", target)
        self._labels.add(label.text)
        return syntax.Token(token.predicate, label.text)

    def _parse_token(self) -> Pattern:
        """Parse `[predicate]`, a bare word, or a quoted phrase or regular expression."""
        if self._accept("["):
            predicate = syntax.And() if self._is_at_operator("]") else self._parse_disjunction(is_global=False)
            self._expect("]")
            return syntax.Token(predicate)
        token = self._next
        if token.kind not in ("word", "string"):
            self._fail('expected a word, or a token such as [tag="N"]')
        if token.kind == "word" and self._second.text in ("=", "!="):
            self._fail('a comparison must be in square brackets, as in [tag="N"]')
        if token.kind == "word":
            self._reject_operator()
        if (is_literal(token.text) or token.kind == "word") and self._second.kind != "flags":
            if not clean_text(token.text).strip():
                self._fail("this word is empty")
            phrase = _parse_phrase(self._advance().text)
            self._pattern_token_count += len(phrase.parts) - 1
            return phrase if phrase.parts[1:] else phrase.parts[0]
        return syntax.Token(self._parse_value(syntax.Reference("folded")))

    def _parse_disjunction(self, is_global: bool) -> Predicate:
        def parse_conjunction() -> Predicate:
            return self._parse_separated(lambda: self._parse_negation(is_global), "&", syntax.And)

        return self._parse_separated(parse_conjunction, "|", syntax.Or)

    def _parse_negation(self, is_global: bool) -> Predicate:
        is_negated = False
        while self._accept("!"):
            is_negated = not is_negated
        if self._is_at_operator("("):
            predicate = self._parse_parenthesized(lambda: self._parse_disjunction(is_global))
        else:
            predicate = self._parse_comparison(is_global)
        return syntax.Not(predicate) if is_negated else predicate

    def _parse_comparison(self, is_global: bool) -> Predicate:
        reference, operator = self._parse_reference(is_global), self._next
        is_numeric = reference.attribute == "year"
        if not self._is_at_operator("=", "==", "!=", *(_RANGES if is_numeric else ())):
            self._fail("expected = or !=" + (", or an operator such as <" if is_numeric else ""))
        self._advance()
        if operator.text in _RANGES:
            return syntax.RangePredicate(reference, *_RANGES[operator.text](self._parse_number()))
        predicate: Predicate
        if self._next.kind == "string" or (is_numeric and self._next.text.isdecimal()):
            predicate = self._parse_value(reference)
        elif self._next.kind == "word" and self._second.text == ".":
            operand_token = self._next
            predicate = syntax.EqualityPredicate(reference, self._parse_reference(is_global))
            if predicate.right.attribute != reference.attribute or reference.attribute in BOOK_ATTRIBUTES:
                self._fail("both sides of a comparison must name the same attribute of a token", operand_token)
        else:
            self._fail('expected a value in quotation marks, as in tag="N"')
        return syntax.Not(predicate) if operator.text == "!=" else predicate

    def _parse_reference(self, is_global: bool) -> syntax.Reference:
        token, label = self._next, None
        if token.kind == "word" and self._second.text == ".":
            label, _, token = self._advance().text, self._advance(), self._next
            if label not in self._labels and label != "_":
                self._fail(f"no earlier token has the label {label!r}", self._tokens[self._index - 2])
        name, attributes = token.text.lower().removeprefix("text_"), (*syntax.get_token_attributes(), *BOOK_ATTRIBUTES)
        if token.kind != "word" or (attribute := _ATTRIBUTE_ALIASES.get(name, name)) not in attributes:
            self._fail(f"expected one of the attributes {', '.join(attributes)}")
        if is_global and label in (None, "_") and attribute not in BOOK_ATTRIBUTES:
            self._fail(f"{attribute} needs a label in a constraint, as in match.{attribute} or a.{attribute}")
        self._advance()
        return syntax.Reference(attribute, None if label == "_" or attribute in BOOK_ATTRIBUTES else label)

    def _parse_value(self, reference: syntax.Reference) -> Predicate:
        token = self._advance()
        if self._next.kind == "flags" and not re.fullmatch("[cdl]+", self._next.text):
            self._fail("the flags are %c, %d and %l")
        flags = self._advance().text if self._next.kind == "flags" else ""
        try:
            value = build_value_predicate(reference, token.text, "l" if "l" in flags else flags)
            if self._validate_value:
                self._validate_value(value)
        except ZamlerError as error:
            self._fail(str(error), token)
        return value

    def _parse_number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self._next.text):
            self._fail("expected a number")
        return int(self._advance().text)

    def _parse_parenthesized(self, parse: Callable[[], Item]) -> Item:
        self._depth += 1
        if self._depth > _MAX_NESTING_DEPTH:
            self._fail(f"brackets may be nested {_MAX_NESTING_DEPTH} deep")
        self._advance()
        inner = parse()
        self._expect(")")
        self._depth -= 1
        return inner

    def _parse_separated(self, parse: Callable[[], Item], separator: str, combine: Callable[..., Item]) -> Item:
        """Call `parse` for each item between `separator`s. Return the only item, or else `combine` of their tuple."""
        items = [parse()]
        while self._accept(separator):
            items.append(parse())
        return combine(tuple(items)) if items[1:] else items[0]

    @property
    def _next(self) -> QueryToken:
        return self._tokens[self._index]

    @property
    def _second(self) -> QueryToken:
        """The token after `_next`, which must not be the end."""
        return self._tokens[self._index + 1]

    def _is_at_operator(self, *operators: str) -> bool:
        return self._next.kind == "operator" and self._next.text in operators

    def _advance(self) -> QueryToken:
        """Consume and return the next token."""
        self._index += 1
        return self._tokens[self._index - 1]

    def _accept(self, text: str) -> bool:
        """Consume the next token if it is the operator or word `text`, and return whether it was."""
        is_next = self._next.text == text and self._next.kind in ("operator", "word")
        self._index += is_next
        return is_next

    def _accept_keyword(self, keyword: str) -> bool:
        return self._next.kind == "word" and self._next.text.lower() == keyword and self._accept(self._next.text)

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            self._fail(f"expected {text}")

    def _fail(self, reason: str, token: QueryToken | None = None) -> NoReturn:
        """Raise `QueryError` at `token`, which defaults to the next token."""
        if token is None and self._next.kind == "word" and is_keyword(self._next.text):
            reason = f"{_describe_keyword(self._next)}; {reason}"
        raise QueryError(reason, self._query, (token or self._next).position)


def _is_clause(token: QueryToken) -> bool:
    return token.kind == "word" and token.text.lower() in _CLAUSES


def _describe_keyword(token: QueryToken) -> str:
    if _is_clause(token):
        return (
            f"the keyword `{token.text}` is out of place here, as a query is "
            "PATTERN [containing PATTERN] [:: CONSTRAINT] [within s] [cut N] [expand to s]"
        )
    return f"the keyword `{token.text}` of CQP or BlackLab is not supported here"
