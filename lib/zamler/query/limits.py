"""The limits on the time and memory of a query, which the search documentation lists."""

import time
from typing import NamedTuple

from zamler.query.cql.lexer import QueryError

MAX_BITMAP_BYTES = 1 << 30  # per segment
MAX_LISTED_ITEMS = 40_000_000  # spans to list, or tokens to convert to strings, per segment
MAX_LINES = 1_000_000
MAX_CONTEXT_TOKENS = 100


class Deadline(NamedTuple):
    timeout_seconds: float
    start_time: float

    def check_timeout(self) -> None:
        if time.monotonic() - self.start_time > self.timeout_seconds:
            limit = f"{self.timeout_seconds:g} seconds (search.seconds)"
            raise QueryError(f"the query was stopped after {limit}; make it narrower")


def require_listable(count: int, noun: str) -> None:
    """Raise `QueryError` if `count` items, called `noun` in the message, exceed `MAX_LISTED_ITEMS`."""
    if count > MAX_LISTED_ITEMS:
        raise QueryError(f"this would list more than {MAX_LISTED_ITEMS:,} {noun} of one segment; narrow the query")


def require_valid_context(*widths: int | None) -> None:
    if not all(0 <= (width or 0) <= MAX_CONTEXT_TOKENS for width in widths):
        raise QueryError(f"a context or a window must have from 0 to {MAX_CONTEXT_TOKENS} tokens on each side")
