"""Messages that tell the user what a result omits."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from zamler.query.cql.syntax import MAX_MATCH_LENGTH

log = logging.getLogger(__name__)


class NoticeLog:
    """The current notices of a search, by kind."""

    def __init__(self, is_logged: bool) -> None:
        self._is_logged = is_logged
        self._notices: dict[str, list[str]] = {}

    def replace(self, kind: str, notices: Iterable[str]) -> None:
        """Replace the notices of `kind`. Only the first of a kind are logged, so paging does not flood the log."""
        notices, is_new_kind = list(notices), kind not in self._notices
        if notices or not is_new_kind:
            self._notices[kind] = notices
        if self._is_logged and is_new_kind:
            for notice in notices:
                log.warning("%s", notice)

    def list_notices(self) -> list[str]:
        return [notice for notices in self._notices.values() for notice in notices]


class HitCounts(NamedTuple):
    """The hits found and omitted, in one segment or summed over all."""

    hits: int = 0
    header_hits: int = 0
    duplicate_hits: int = 0
    length_limited_segments: int = 0


def describe_omissions(counts: HitCounts, duplicate_book_count: int) -> Iterator[str]:
    """Yield a notice for each kind of hit that `counts` shows to be omitted."""
    if counts.length_limited_segments:
        yield (
            f"the limit of {MAX_MATCH_LENGTH} tokens a hit cut this search, so longer matches are missing; "
            "if it has a gap, bound that, as in []{0,20}, or add `within s`"
        )
    if duplicate_book_count:
        yield (
            f"{counts.duplicate_hits:,} hit(s) in {duplicate_book_count:,} duplicate book(s) are left out, as their "
            "originals were searched; --duplicates, duplicates=True or the page's Duplicates box includes them"
        )
    if counts.header_hits:
        yield (
            f"{counts.header_hits:,} hit(s) in headers (running heads and page numbers) are left out; "
            'end the query with `:: region="body|header"` to include them'
        )


def describe_row_limit(offset: int, row_count: int, total_count: int) -> Iterator[str]:
    """Yield a notice if the `row_count` rows from `offset` are fewer than `total_count`."""
    if row_count < total_count:
        rows = f"rows {offset + 1:,} to {offset + row_count:,}" if row_count else "no row"
        yield f"the row limit shows {rows} of {total_count:,}"
