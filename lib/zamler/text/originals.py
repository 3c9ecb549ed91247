"""Choose which books are originals and which are their duplicates."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

MIN_COVERAGE = 0.8

Pair = tuple[str, str]  # the id of a book, and that of another which may contain it


def rank_books(documents: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the ids of `documents`, best original first: the earliest, then the best scan, then the longest.

    `source` breaks ties before `doc_id` does, as the id of a moved book depends on the lake's history.
    """

    def get_sort_key(row: Mapping[str, Any]) -> tuple[Any, ...]:
        date = (row["year"] is None, row["year"] or 0)
        return *date, -(row["known_share"] or 0), -(row["token_count"] or 0), row["source"] or "", row["doc_id"]

    return [row["doc_id"] for row in sorted(documents, key=get_sort_key)]


def find_originals(
    ranking: Sequence[str], candidates: Iterable[Pair], compare: Callable[[Collection[Pair]], Mapping[Pair, float]]
) -> tuple[dict[str, str], dict[Pair, float]]:
    """Return each duplicate's original, and the coverage of every pair that `compare` was called for.

    A book whose containers are all duplicates is also compared with their originals. `candidates` lacks those pairs
    for a text with more copies than the probe index has postings.
    """
    coverage: dict[Pair, float] = {}
    originals: dict[str, str] = {}
    pending = set(candidates)
    while pending:
        coverage |= compare(pending | {(other, book) for book, other in pending})
        containments = {pair for pair, fraction in coverage.items() if fraction >= MIN_COVERAGE}
        originals = choose_originals(ranking, containments)
        indirect = {(book, originals[other]) for book, other in containments if other in originals}
        pending = {pair for pair in indirect - coverage.keys() if pair[0] != pair[1] and pair[0] not in originals}
    return originals, coverage


def choose_originals(ranking: Sequence[str], containments: Collection[Pair]) -> dict[str, str]:
    """Map each duplicate to a non-duplicate that directly contains it, so that leaving it out loses little text.

    Of two books that contain each other, the one that comes first in `ranking` is the original.
    """
    ranks = {book: rank for rank, book in enumerate(ranking)}
    containers: dict[str, list[str]] = defaultdict(list)
    for book, other in sorted(containments, key=lambda pair: (ranks[pair[0]], ranks[pair[1]])):
        if (other, book) not in containments or ranks[other] < ranks[book]:
            containers[book].append(other)

    originals: dict[str, str] = {}
    undecided = dict(containers)
    while undecided:
        undecided_count = len(undecided)
        for book, others in list(undecided.items()):
            if undecided.keys().isdisjoint(others):
                del undecided[book]
                if non_duplicates := [other for other in others if other not in originals]:
                    originals[book] = non_duplicates[0]
        if len(undecided) == undecided_count:  # a cycle, which the best ranked book breaks by being an original
            del undecided[next(iter(undecided))]
    return originals
