"""Expand each plain word of a query to its spelling variants and OCR errors."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from zamler.formats.annotated.reviews import SPELLING
from zamler.nlp.transliterator.point_patterns import build_union_pattern
from zamler.query.corpus import Corpus
from zamler.query.cql.syntax import Or, Predicate, Query, Reference, ValuePredicate
from zamler.query.cql.values import match_pointing
from zamler.query.index.attributes import find_matching_word_ids
from zamler.query.index.segment import Segment
from zamler.text.folding import fold
from zamler.util.arrays import is_in, to_arrow, to_numpy

VariantReader = Callable[[str, str, Collection[str]], pa.Table]  # as `Corpus.read_variant_rows`
FoldedWords = frozenset[str]
_MAX_LOGGED_VARIANTS = 30
_MAX_EDIT_RULES = 25  # the most frequent spelling edits in the corpus
# Thresholds on the number of words that attest an edit. The fraction is relative to the most frequent edit.
_MIN_WORDS_PER_EDIT, _MIN_EDIT_FRACTION = 5, 0.03
_GUESSED_WORD_LENGTHS = range(6, 25)  # a shorter word is a few edits from many others
_MAX_READINGS = 4  # candidate spellings of a romanised word


def read_variant_groups(folded_words: Collection[str], read_rows: VariantReader) -> pa.Table:
    """Return the rows of `variants` in the groups of `folded_words`, most frequent first.

    A spelling variant leads to its head word's group. An OCR error does not: a user who types it means that word.
    """
    parent_rows = read_rows("variants", "folded_variant", folded_words).to_pylist()
    heads = {*folded_words, *(row["folded_word"] for row in parent_rows if row["kind"] == SPELLING)}
    return read_rows("variants", "folded_word", heads).sort_by([("frequency", "descending"), ("variant", "ascending")])


def expand_variants(query: Query, corpus: Corpus) -> tuple[Query, pa.Table]:
    """Return `query` with each plain word replaced by its group of variants, and a table of the variants used."""
    used_variants = [read_variant_groups((), corpus.read_variant_rows)]

    @functools.cache
    def expand_value(value: ValuePredicate) -> Predicate:
        words = value.literals
        rows = read_variant_groups(words, functools.partial(_select_rows_of_word, value, corpus.read_variant_rows))
        rows = rows if len(rows) else pa.Table.from_pylist(_guess_variants(words, corpus), rows.schema)
        used_variants.append(rows)
        variants = frozenset([*rows["folded_word"].to_pylist(), *rows["folded_variant"].to_pylist()])
        pointing = build_union_pattern(dict.fromkeys(_list_printed_forms(rows), False))
        return Or((value, ValuePredicate(value.reference, variants - words, pointing=pointing)))

    expanded_query = _map_words(query, expand_value)
    return expanded_query, pa.concat_tables(used_variants).drop_columns(["folded_word", "folded_variant"])


def describe_expansion(variants: pa.Table) -> str:
    """Return a one-line log message that lists the words in `variants`."""
    if not (words := _list_printed_forms(variants)):
        return "no word of the query has variants"
    omitted_count = len(words) - _MAX_LOGGED_VARIANTS
    suffix = f" and {omitted_count:,} more, which `zamler variants WORD` lists" if omitted_count > 0 else ""
    return f"widened to {', '.join(words[:_MAX_LOGGED_VARIANTS])}{suffix}"


def _list_printed_forms(variants: pa.Table) -> list[str]:
    """Return the distinct head words and variants in the rows `variants`."""
    return list(dict.fromkeys([*variants["word"].to_pylist(), *variants["variant"].to_pylist()]))


def _select_rows_of_word(
    value: ValuePredicate, read_rows: VariantReader, table_name: str, column: str, keys: Collection[str]
) -> pa.Table:
    """Drop the rows about another word that folds like `value`: the variants of אַף (af) are not those of op."""
    selected = read_rows(table_name, column, keys)
    if not value.pointing or not len(selected):
        return selected
    is_typed_key = is_in(selected[column], value.literals)
    is_same_word = to_numpy(match_pointing(value, selected[column.removeprefix("folded_")]))
    return selected.filter(to_arrow(is_same_word | ~is_typed_key))


def _guess_variants(words: FoldedWords, corpus: Corpus) -> list[dict[str, Any]]:
    """Return variant rows for `words` if no book has them, and so no group does.

    The variants are the indexed words that are at most two of the corpus's frequent spelling edits away.
    """
    candidates = sorted(sorted(word for word in words if len(word) in _GUESSED_WORD_LENGTHS), key=len)
    readings = [word for word in candidates if not word.isascii()][:_MAX_READINGS]  # the shortest are the likeliest
    spellings = [*readings, *filter(str.isascii, candidates)]
    if not spellings or _count_printed_forms(words, corpus):
        return []
    order = [("words", "descending"), ("letters", "ascending"), ("printed_as", "ascending")]
    rows = corpus.read_variant_rows("confusions", "kind", [SPELLING]).sort_by(order)[:_MAX_EDIT_RULES].to_pylist()
    min_word_count = max([_MIN_WORDS_PER_EDIT, *(_MIN_EDIT_FRACTION * row["words"] for row in rows)])
    edits = [(row["letters"], row["printed_as"], row["is_final"]) for row in rows if row["words"] >= min_word_count]
    edited_once = ((word, candidate) for word in spellings for candidate in _apply_edits(word, edits))
    word_by_candidate = {candidate: word for word, edited in edited_once for candidate in _apply_edits(edited, edits)}
    counts = _count_printed_forms(frozenset(word_by_candidate), corpus)
    return [
        {"word": word_by_candidate[key], "variant": variant, "kind": SPELLING, "frequency": count}
        | {"folded_word": word_by_candidate[key], "folded_variant": key}
        for variant, count in counts.most_common()
        for key in [fold(variant)]
    ]


def _apply_edits(word: str, edits: Iterable[tuple[str, str, bool]]) -> set[str]:
    """Return `word` and every result of one of `edits`: (letters, replacement, whether at the end of the word)."""
    return {word} | {
        word[:index] + printed + word[index + len(letters) :]
        for letters, printed, is_final in edits
        for index in range(1, len(word) + 1)
        if word.startswith(letters, index) and is_final == (index + len(letters) == len(word))
    }


def _count_printed_forms(words: FoldedWords, corpus: Corpus) -> Counter[str]:
    """Count the tokens of `corpus` whose folded form is in `words`, by printed form."""

    def count_in_segment(segment: Segment) -> Counter[str]:
        word_ids = find_matching_word_ids(segment, ValuePredicate(Reference("folded"), words))
        counts = map(segment.dictionary.count_tokens, word_ids[:, np.newaxis])
        return Counter(dict(zip(segment.dictionary.get_words(word_ids).to_pylist(), counts, strict=True)))

    return sum(corpus.map_segments(count_in_segment), Counter())


def _map_words(node: Any, transform: Callable[[ValuePredicate], Predicate]) -> Any:
    """Return the syntax tree `node` with `transform` applied to each test for a literal folded word."""
    if isinstance(node, ValuePredicate):
        is_plain = node.reference.attribute == "folded" and node.pattern is None
        return transform(node) if is_plain else node
    if isinstance(node, tuple):
        return tuple(_map_words(child, transform) for child in node)
    if hasattr(node, "__dataclass_fields__"):
        return type(node)(*(_map_words(child, transform) for child in vars(node).values()))
    return node
