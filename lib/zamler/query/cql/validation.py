"""Reject a tag, relation or region that does not exist, which would otherwise match nothing without an error."""

import difflib
import functools
import re
from collections.abc import Collection
from itertools import chain, product

from zamler.errors import ZamlerError
from zamler.nlp.annotations import get_annotation_attributes
from zamler.query.corpus import Corpus
from zamler.query.cql.syntax import TAG_ATTRIBUTES, ValuePredicate
from zamler.query.cql.values import match_values
from zamler.query.index.attributes import REGIONS, list_tag_names
from zamler.text.languages import detect_tagset
from zamler.text.tags import FUSION_MARK, UPOS_TAGS
from zamler.util.arrays import to_arrow_strings, to_numpy

_MAX_SUGGESTIONS = 5


def validate_value(corpus: Corpus, value: ValuePredicate) -> None:
    """Raise `ZamlerError` if `value` tests an attribute with a closed set of values and names none of them.

    A value that the tagset defines is valid even if no token of `corpus` has it.
    """
    attribute = value.reference.attribute
    if attribute == "region":
        _require_known(value, REGIONS, "region")
    elif attribute == "upos":
        _require_known(value, UPOS_TAGS, "universal tag")
    elif attribute in TAG_ATTRIBUTES:
        _require_known(value, collect_tag_names(corpus.indexed_tags), "tag")
    elif annotation := get_annotation_attributes().get(attribute):
        standard_values, noun = annotation.column.standard_values, annotation.column.noun
        if standard_values and _find_unknown(value, standard_values) is not None:
            indexed = corpus.map_segments(lambda segment: segment.get_annotation(attribute).spellings.to_pylist())
            _require_known(value, standard_values.union(*indexed), noun)


@functools.lru_cache(maxsize=8)
def collect_tag_names(indexed_tags: frozenset[str]) -> frozenset[str]:
    """Return `indexed_tags`, their parts, and the tagset (the treebank's or the universal one) that they come from."""
    tagset = detect_tagset(indexed_tags)
    names = frozenset(name for tag in indexed_tags for name in list_tag_names(tag, "tag", tagset))
    candidates: list[Collection[str]] = [tagset.tags, UPOS_TAGS]
    return names.union(max(candidates, key=lambda tags: len(names.intersection(tags))))


def _require_known(value: ValuePredicate, known_names: Collection[str], noun: str) -> None:
    """Raise `ZamlerError` with the nearest `known_names` if `value` names an unknown one. `noun` says what they are."""
    if (name := _find_unknown(value, known_names)) is None:
        return
    problem = f"there is no {noun} {name!r}" if value.pattern is None else f"no {noun} matches {name!r}"
    nearest = _find_nearest(name, known_names)
    is_prefix = name.isalpha() and sum(known.startswith(name) for known in known_names) > 1
    hint = f', and "{name}.*" matches all that begin so' * is_prefix
    raise ZamlerError(f"{problem}; the nearest {'are' if nearest[1:] else 'is'} {', '.join(nearest)}{hint}")


def _find_unknown(value: ValuePredicate, known_names: Collection[str]) -> str | None:
    """Return the first unknown literal of `value`, or its pattern if that matches no known name, or else None."""
    if value.pattern is not None:
        fused_names = map(FUSION_MARK.join, product(known_names, repeat=2)) if FUSION_MARK in value.pattern else ()
        names = to_arrow_strings(chain(known_names, fused_names))
        return None if to_numpy(match_values(value, names)).any() else value.pattern
    unknown = (name for name in value.literals if not all(part in known_names for part in name.split(FUSION_MARK)))
    return min(unknown, default=None)


def _find_nearest(name: str, known_names: Collection[str]) -> list[str]:
    """Return the `known_names` closest to `name`, ignoring case: prefixes and extensions first, then by similarity."""
    key = re.sub(r"[\\.*]", "", name).upper()
    if case_variants := sorted(known for known in known_names if known.upper() == key):
        return case_variants

    def compute_rank(known: str) -> tuple[bool, float, str]:
        is_prefix = known.upper().startswith(key) or key.startswith(known.upper())
        return not is_prefix, -difflib.SequenceMatcher(None, key, known.upper()).ratio(), known

    candidates = (known for known in known_names if FUSION_MARK in name or FUSION_MARK not in known)
    return sorted(candidates, key=compute_rank)[:_MAX_SUGGESTIONS]
