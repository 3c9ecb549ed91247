"""Sorting by the explicit reading order of ALTO and PAGE XML. A rank is an index in that order."""

from collections.abc import Iterable, Mapping, Sequence

from lxml import etree


def rank_identifiers(identifiers: Iterable[str]) -> dict[str, int]:
    """Map each of `identifiers`, which are in reading order, to its rank. A repeated one keeps its first rank."""
    return {identifier: rank for rank, identifier in enumerate(dict.fromkeys(identifiers))}


def find_rank(element: etree._Element, id_attribute: str, ranks: Mapping[str, int]) -> int | None:
    """Return the index in the reading order of `element` or else of its nearest ancestor that has one."""
    identifiers = (node.get(id_attribute) for node in (element, *element.iterancestors()))
    return next((ranks[identifier] for identifier in identifiers if identifier in ranks), None)


def sort_by_rank(ranks: Sequence[int | None]) -> list[int]:
    """Return the indices of `ranks` in reading order. Unranked items go last, unless they precede all ranked ones."""
    first_ranked = next((index for index, rank in enumerate(ranks) if rank is not None), len(ranks))
    sorted_rest = sorted(range(first_ranked, len(ranks)), key=lambda index: (ranks[index] is None, ranks[index]))
    return [*range(first_ranked), *sorted_rest]
