"""`Search`: a parsed query over a corpus, and the tables computed from its hits."""

import dataclasses
import functools
import heapq
import math
import time
from collections.abc import Callable, Collection, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from zamler.query.corpus import Corpus, Result
from zamler.query.cql import syntax
from zamler.query.cql.lexer import QueryError
from zamler.query.cql.parser import parse_query
from zamler.query.cql.syntax import Predicate, RangePredicate, Reference, ValuePredicate
from zamler.query.cql.validation import validate_value
from zamler.query.cql.values import build_value_predicate, escape_regex
from zamler.query.hits import STRATEGIES, Hits
from zamler.query.index.matcher import Matcher
from zamler.query.index.segment import Segment
from zamler.query.limits import MAX_LINES, Deadline, require_valid_context
from zamler.query.results import concordance, counting
from zamler.query.results.notices import HitCounts, NoticeLog, describe_omissions, describe_row_limit
from zamler.query.scope import Scope
from zamler.query.variant_expansion import expand_variants
from zamler.util.arrays import to_arrow
from zamler.util.lazy import lazy_property

_HitFunction = Callable[[Segment, Hits], Result]


class Search:
    """The hits of a query. Nothing is matched until one of the methods is called."""

    variants: pa.Table | None  # the variants to which the query was expanded

    def __init__(
        self,
        corpus: Corpus,
        query: str,
        strategy: str = "standard",
        *,
        book: str | Sequence[str] | None = None,
        author: str | None = None,
        since: int | None = None,
        until: int | None = None,
        variants: bool = False,
        duplicates: bool = False,
        log_notices: bool = True,
    ) -> None:
        """Unless `duplicates` is set, a duplicate is omitted if its original is among the books searched."""
        _require_choice(strategy, STRATEGIES, "strategy")
        parsed, self.variants = parse_query(query, functools.partial(validate_value, corpus)), None
        if variants:
            parsed, self.variants = expand_variants(parsed, corpus)
        doc_ids = frozenset([book] if isinstance(book, str) else book or ())
        if unknown_ids := [doc_id for doc_id in doc_ids if doc_id not in corpus.books]:
            raise QueryError(f"there is no book with the id {min(unknown_ids)!r}")
        constraints = (*parsed.constraints, *_build_filters(doc_ids, author, since, until))
        parsed = dataclasses.replace(parsed, constraints=constraints)
        scope = Scope(parsed, corpus.books, {} if duplicates else corpus.indexed_originals, corpus.stale_books)
        self.matcher = Matcher(parsed, strategy, scope)
        self._corpus, self._hit_count, self._notices = corpus, -1, NoticeLog(log_notices)
        used_tables = ["variants"] * variants + ["duplicates"] * (not duplicates)
        self._notices.replace("tables", corpus.describe_staleness(used_tables))

    @property
    def notices(self) -> list[str]:
        """What the hits, and the table that was last returned, omit. Each kind is also logged once as a warning."""
        self.count()
        return self._notices.list_notices()

    @lazy_property
    def hit_limits(self) -> dict[int, int] | None:
        """For a query with `cut`, how many hits of each segment are among the first ones in the order of books."""
        query, strategy, scope = self.matcher.query, self.matcher.strategy, self.matcher.scope
        if (max_hits := query.max_hits) is None:
            return None

        def count_by_book(segment: Segment, hits: Hits) -> list[tuple[str, int, int]]:
            book_indices = segment.block_book_indices[segment.find_blocks(hits.get_first_spans(max_hits).starts)]
            counts = np.bincount(book_indices, minlength=len(segment.contents.books)).tolist()
            return [(book, segment.number, count) for book, count in zip(segment.contents.books, counts, strict=True)]

        matcher = Matcher(dataclasses.replace(query, expansion=None), strategy, scope)
        counts, results = self._match_segments(matcher, count_by_book, (), None)
        limits: dict[int, int] = {}
        remaining = max_hits
        for _, segment_number, count in sorted(row for rows in results for row in rows):
            limits[segment_number] = limits.get(segment_number, 0) + min(count, remaining)
            remaining -= min(count, remaining)
        if counts.hits > max_hits:
            self._notices.replace("cut", [f"`cut` keeps the first {max_hits:,} of {counts.hits:,} hits"])
        return limits

    def limit_rows(self, table: pa.Table, offset: int, limit: int | None) -> pa.Table:
        """Slice `table`, a result of this search, and add a notice if that drops rows."""
        rows = table.slice(offset, limit)
        self._notices.replace("rows", describe_row_limit(offset, len(rows), len(table)))
        return rows

    def count(self) -> int:
        """Return the number of hits."""
        if self._hit_count < 0:
            self._map_hits(lambda segment, hits: None)
        return self._hit_count

    def concordance(
        self,
        limit: int | None = 50,
        offset: int = 0,
        *,
        sort: str = "book",
        sample: int | None = None,
        seed: int = 0,
        context: int | None = 8,
    ) -> pa.Table:
        """Return `limit` lines from `offset` in the order `sort`, out of all hits or a random `sample` of that size.

        A line has `context` tokens on each side, or its whole sentences if `context` is None.
        """
        _require_choice(sort, concordance.SORT_ORDERS, "sort")
        require_valid_context(context)
        if min(limit or 0, offset, sample or 0) < 0 or not 0 <= seed < 2**31:
            raise QueryError("limit, offset and sample must not be negative, and seed must be from 0 to 2147483647")
        end, books = offset + (MAX_LINES + 1 if limit is None else limit), self._corpus.books
        if (sample or end) > MAX_LINES and (total := self.count()) > MAX_LINES:
            raise QueryError(f"only {MAX_LINES:,} of the {total:,} hits can be listed: sample, or use the search job")
        max_sample_key = None
        if sample is not None:
            keys = self._map_hits(lambda segment, hits: concordance.list_sample_keys(segment, hits, seed, sample))
            max_sample_key = max(islice(heapq.merge(*keys), sample), default=-1)

        def list_segment_hits(segment: Segment, hits: Hits) -> list[concordance.HitSortKey]:
            if not hits.count or not end:
                return []
            if max_sample_key is not None:
                spans = concordance.select_sampled_spans(segment, hits.spans, seed, max_sample_key)
            else:
                spans = hits.get_first_spans(end) if sort == "book" else hits.spans
            return concordance.list_first_hits(segment, books, spans, sort, end)

        hit_keys = list(islice(heapq.merge(*self._map_hits(list_segment_hits)), offset, end))
        line_count = total = self._hit_count
        if sample is not None and sample < total:
            line_count = sample
            self._notices.replace("selection", [f"this is a random sample of {sample:,} of {total:,} hits"])
        self._notices.replace("rows", describe_row_limit(offset, len(hit_keys), line_count))
        return concordance.add_book_columns(self._corpus.read_lines(hit_keys, context), books)

    def frequencies(self, *by: str) -> pa.Table:
        """Count the hits by the keys `by`, most frequent first.

        Each key is an attribute of the whole hit, or of a labelled token, as in `a.tag`. The default is `word`.
        """
        keys, books = list(dict.fromkeys(map(self._parse_reference, by or ["word"]))), self._corpus.books
        labels, names = [key.label for key in keys if key.label], list(map(counting.format_reference, keys))

        def count_values(segment: Segment, hits: Hits) -> pa.Table | None:
            return counting.count_values(segment, books, hits, keys) if hits.count else None

        table = counting.sum_counts(self._map_hits(count_values, labels), names, "hits")
        return table.sort_by([("hits", "descending"), *((name, "ascending") for name in names)])

    def collocates(self, attribute: str = "word", *, before: int = 5, after: int = 5, min_count: int = 2) -> pa.Table:
        """Return the values of `attribute` that occur at least `min_count` times near the hits, ranked by logDice.

        The window is `before` tokens before a hit and `after` tokens after it, within its sentences.
        """
        _require_choice(attribute, syntax.get_token_attributes(), "attribute")
        require_valid_context(before, after)
        books, matcher = self._corpus.books, self.matcher

        def count_neighbors(segment: Segment, hits: Hits) -> pa.Table | None:
            return counting.count_neighbors(segment, books, hits, attribute, before, after) if hits.count else None

        cooccurrences = counting.sum_counts(self._map_hits(count_neighbors), [attribute], "together")
        is_frequent = np.array(cooccurrences["together"]) >= min_count
        if rare_count := np.count_nonzero(~is_frequent):
            notice = f"{rare_count:,} collocate(s) that occur fewer than {min_count} times near the hits are left out"
            self._notices.replace("selection", [notice])
        cooccurrences = cooccurrences.filter(to_arrow(is_frequent))
        candidates = cooccurrences[attribute].combine_chunks()

        def count_candidates(segment: Segment) -> pa.Table:
            block_mask = matcher.compute_searched_mask(segment)
            return counting.count_tokens(segment, books, block_mask, attribute, candidates)

        segment_counts = self._corpus.map_segments(count_candidates, None if len(candidates) else ())
        frequencies = counting.sum_counts(segment_counts, [attribute], "frequency")
        return counting.rank_collocates(cooccurrences, frequencies, self._hit_count)

    def by_year(self) -> pa.Table:
        """Return the hits per million searched tokens for each year."""
        get_mask = self.matcher.compute_searched_mask
        segment_counts = self._map_hits(lambda segment, hits: counting.count_by_book(segment, get_mask(segment), hits))
        return counting.compute_yearly_rates(segment_counts, self._corpus.books)

    def _map_hits(self, function: _HitFunction[Result], labels: Collection[str] = ()) -> list[Result]:
        """Apply `function` to the hits of each segment, and update the hit count and the notices."""
        counts, results = self._match_segments(self.matcher, function, labels, self.hit_limits)
        self._hit_count = counts.hits
        self._notices.replace("hits", describe_omissions(counts, len(self.matcher.scope.omitted_duplicates)))
        for kind in ("selection", "rows"):  # these described the previous table
            self._notices.replace(kind, ())
        return results

    def _match_segments(
        self, matcher: Matcher, function: _HitFunction[Result], labels: Collection[str], limits: dict[int, int] | None
    ) -> tuple[HitCounts, list[Result]]:
        """Run `matcher` on every segment. Return the summed counts, and the result of `function` for each segment.

        `labels` are those whose positions `function` needs, and `limits` is as in `hit_limits`. On Spark, the timeout
        applies to each segment separately.
        """
        timeout_seconds, is_local, start_time = self._corpus.timeout_seconds, self._corpus.is_local, time.monotonic()

        def match_segment(segment: Segment) -> tuple[HitCounts, Result]:
            deadline = Deadline(timeout_seconds, start_time if is_local else time.monotonic())
            hits, counts = matcher.match(segment, deadline, labels, limits)
            return counts, function(segment, hits)

        results = self._corpus.map_segments(match_segment)
        totals = map(sum, zip(*(counts for counts, _ in results), strict=True))
        return HitCounts(*totals), [result for _, result in results]

    def _parse_reference(self, key: str) -> Reference:
        """Parse a `key` of `frequencies`, such as `word` or `a.tag`."""
        label, _, attribute = key.strip().rpartition(".")
        _require_choice(attribute, (*syntax.get_token_attributes(), *syntax.BOOK_ATTRIBUTES), "attribute")
        if label:
            _require_choice(label, (syntax.START_LABEL, syntax.END_LABEL, *sorted(self.matcher.labels)), "label")
        return Reference(attribute, label or None)


def _build_filters(books: frozenset[str], author: str | None, since: int | None, until: int | None) -> list[Predicate]:
    """Return the query constraints for the filter arguments of `Search`."""
    predicates: list[Predicate] = [ValuePredicate(Reference("book"), books)] if books else []
    for name in (author or "").replace(",", " ").split():  # in any order, as catalogues put the family name first
        predicates.append(build_value_predicate(Reference("author"), f".*{escape_regex(name)}.*", "cd"))
    if since is not None or until is not None:
        bounds = (-math.inf if since is None else since, math.inf if until is None else until)
        predicates.append(RangePredicate(Reference("year"), *bounds))
    return predicates


def _require_choice(name: str, choices: Sequence[str], noun: str) -> None:
    if name not in choices:
        raise QueryError(f"{name!r} is not a valid {noun}: choose from {', '.join(choices)}")
