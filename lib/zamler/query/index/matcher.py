"""A bit-parallel simulation of a query's automaton, which advances all candidate starts by one token in each step."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from zamler.query.cql import syntax
from zamler.query.cql.automaton import ACCEPT, AnchorToken, Automaton
from zamler.query.cql.lexer import QueryError
from zamler.query.cql.syntax import END_LABEL, MAX_MATCH_LENGTH, START_LABEL, And, Query
from zamler.query.hits import Hits, SpanBatch, Spans
from zamler.query.index.bitmaps import BitmapView
from zamler.query.index.predicates import Offsets, PredicateEvaluator
from zamler.query.index.segment import Segment
from zamler.query.index.starts import find_candidate_starts
from zamler.query.limits import MAX_BITMAP_BYTES, Deadline
from zamler.query.results.notices import HitCounts
from zamler.query.scope import Scope, is_book_test

_THREAD_BYTES = 2_000  # the estimated memory of a thread, excluding its bitmap
_COMPACTION_RATIO = 8  # a view is compacted once at most one in this many of its words has a live start


class Thread(NamedTuple):
    """A state of the automaton, with the labels that were bound on the way to it."""

    state: int
    labels: tuple[tuple[str, int], ...]  # (label, offset from the start) pairs


Threads = dict[Thread, np.ndarray]  # the bits of the starts from which each thread is reached
SpanFilter = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the starts and ends of spans to a keep mask
HitLimits = Mapping[int, int]  # the number of hits to keep, by segment number


class Matcher:
    """A compiled query, which finds its hits in one segment at a time. It is pickled for Spark's workers."""

    def __init__(self, query: Query, strategy: str, scope: Scope) -> None:
        self.query, self.strategy, self.scope = query, strategy, scope
        self.automaton = Automaton(query.pattern)
        self.labels = {token.label for token in syntax.iterate_tokens(query.pattern) if token.label}
        self.constraint = And(tuple(predicate for predicate in query.constraints if not is_book_test(predicate)))
        self._tested_labels = {reference.label for reference in syntax.list_references(query) if reference.label}
        self._anchors, self._contained = list(self.automaton.anchors), None
        self._requires_contained = bool(query.containing and not query.containing.is_negated)
        if query.containing:  # The shortest match from each start decides whether a span contains any.
            contained_query = Query(query.containing.pattern, within_sentence=query.within_sentence)
            self._contained = Matcher(contained_query, "traditional", scope)
            if self._requires_contained:
                max_length = syntax.compute_length_range(query.pattern)[1]
                self._anchors += (AnchorToken(predicate, 0, max_length) for predicate, _, _ in self._contained._anchors)

    def compute_searched_mask(self, segment: Segment) -> np.ndarray:
        """Return a mask of the blocks of `segment` whose hits are reported."""
        return self.scope.compute_masks(segment).searched

    def match(
        self, segment: Segment, deadline: Deadline, labels: Collection[str] = (), hit_limits: HitLimits | None = None
    ) -> tuple[Hits, HitCounts]:
        """Return the hits, with the positions of `labels`, and the counts of the omitted hits.

        Omitted headers and duplicates are matched in the same pass. No hit crosses from them into searched text.
        """
        deadline.check_timeout()
        evaluator, masks = PredicateEvaluator(segment, self.scope.books, deadline), self.scope.compute_masks(segment)
        simulation, window_starts = self._simulate(evaluator, np.any(masks, axis=0), labels)
        batches, omitted_counts = simulation.batches, []
        for mask in (masks.omitted_headers, masks.omitted_duplicates):
            omitted_batches, batches = _partition_batches(batches, evaluator, mask)
            omitted_counts.append(self._build_hits(segment, omitted_batches, deadline, max_hits=None).count)
        max_hits = None if hit_limits is None else hit_limits.get(segment.number, 0)
        hits = self._build_hits(segment, batches, deadline, max_hits)
        window_starts = window_starts[masks.searched[segment.find_blocks(window_starts)]]
        has_abandoned_start = masks.searched[segment.find_blocks(simulation.abandoned_starts)].any()
        is_length_limited = has_abandoned_start or self._can_span_window(evaluator, window_starts)
        header_hit_count, duplicate_hit_count = omitted_counts
        return hits, HitCounts(hits.count, header_hit_count, duplicate_hit_count, int(is_length_limited))

    def _simulate(
        self, evaluator: PredicateEvaluator, block_mask: np.ndarray, labels: Collection[str]
    ) -> tuple["_Simulation", np.ndarray]:
        """Run the automaton on the blocks in `block_mask`.

        Return the simulation and `CandidateStarts.window_starts`.
        """
        view, starts, window_starts = find_candidate_starts(evaluator, self._anchors, block_mask)
        segment, span_filter = evaluator.segment, None
        if self._contained and len(starts):
            inner, _ = self._contained._simulate(evaluator, block_mask, ())
            spans = Hits(inner.batches, "traditional", evaluator.deadline).spans
            span_filter = _build_containment_filter(spans, is_negated=not self._requires_contained)
        simulation = _Simulation(self, evaluator, view, self._tested_labels.union(labels), span_filter)
        simulation.run([self.automaton.start_state], starts)
        if span_filter and self._requires_contained and len(abandoned := simulation.abandoned_starts):
            find_bounds = segment.find_sentence_bounds if self.query.within_sentence else segment.find_region_bounds
            can_contain = span_filter(abandoned, find_bounds(abandoned)[-1]) | bool(len(inner.abandoned_starts))
            simulation.abandoned_starts = abandoned[can_contain]
        return simulation, window_starts

    def _can_span_window(self, evaluator: PredicateEvaluator, window_starts: np.ndarray) -> bool:
        """Return whether a match that began before one of `window_starts` could continue for `MAX_MATCH_LENGTH` tokens.

        Such a match is never started when the starts are chosen near a rare word, so every state is tried instead.
        """
        if not len(window_starts):
            return False
        view, starts = BitmapView.from_positions(window_starts)
        simulation = _Simulation(self, evaluator, view, set(), lambda starts, _ends: np.zeros(len(starts), bool))
        simulation.run(self.automaton.list_token_states(), starts)
        return bool(len(simulation.abandoned_starts))

    def _build_hits(self, segment: Segment, batches: list[SpanBatch], deadline: Deadline, max_hits: int | None) -> Hits:
        """Apply the strategy to the spans in `batches`, keep the first `max_hits`, and apply the query's `expand`."""
        hits = Hits(batches, self.strategy, deadline)
        if max_hits is not None:
            hits = hits.with_spans(hits.get_first_spans(max_hits))
        if self.query.expansion and hits.count:
            hits = hits.with_spans(hits.spans.expand(segment, self.query.expansion))
        return hits


class _Simulation:
    """One run of an automaton on one segment. All threads have consumed the same number of tokens, `_length`."""

    def __init__(
        self,
        matcher: Matcher,
        evaluator: PredicateEvaluator,
        view: BitmapView,
        labels: set[str],
        span_filter: SpanFilter | None,
    ) -> None:
        self._matcher, self._evaluator, self._view, self._labels = matcher, evaluator, view, labels
        self._length, self._batch_bytes, self._span_filter = 0, 0, span_filter
        self.batches: list[SpanBatch] = []
        self.abandoned_starts = np.zeros(0, int)  # of the threads that `MAX_MATCH_LENGTH` stopped

    def run(self, states: list[int], starts: np.ndarray) -> None:
        """Advance from each of `states` at the bits `starts` until no thread is left.

        Matches accumulate in `batches`.
        """
        threads = {Thread(state, ()): starts for state in states} if len(starts) else {}
        while threads:
            threads = self._advance_threads(threads)

    def _advance_threads(self, threads: Threads) -> Threads:
        """Record the matches of the current length, and return the threads that survive the next token."""
        reached = self._follow_transitions(threads)
        matched = self._collect_matches(reached)
        if not reached:
            return {}
        threads = self._consume_token(reached, self._find_live_starts(reached, matched))
        if threads and self._length == MAX_MATCH_LENGTH:
            self.abandoned_starts = self._view.list_positions(functools.reduce(np.bitwise_or, threads.values()))
            return {}
        self._length += 1
        return self._compact_view(threads) if threads else {}

    def _follow_transitions(self, threads: Threads) -> Threads:
        """Return the threads at the token and accepting states that `threads` reach through epsilon transitions."""
        reached: Threads = {}
        for (state, labels), starts in threads.items():
            self._evaluator.deadline.check_timeout()
            for successor, requires_boundary in self._matcher.automaton.get_transitions(state):
                subset = self._filter_at_boundaries(starts, is_sentence=True) if requires_boundary else starts
                _merge_thread(reached, Thread(successor, labels), subset)
            if self._batch_bytes + len(reached) * (starts.nbytes + _THREAD_BYTES) > MAX_BITMAP_BYTES:
                raise QueryError("the pattern can match in too many ways; bound its gaps, or use fewer labels")
        return reached

    def _collect_matches(self, reached: Threads) -> np.ndarray | None:
        """Move the accepting threads from `reached` to `batches`, and return the starts that matched, if any.

        A span that matches in two ways keeps its earliest labels.
        """
        matched = None
        for thread in sorted(thread for thread in reached if thread.state == ACCEPT):
            starts = reached.pop(thread) if matched is None else reached.pop(thread) & ~matched
            if not self._length:
                continue
            offsets: Offsets = {**dict(thread.labels), START_LABEL: 0, END_LABEL: self._length - 1, None: 0}
            starts = self._evaluator.filter_starts(self._matcher.constraint, self._view, starts, offsets)
            if self._span_filter:
                positions = self._view.list_positions(starts)
                starts = self._view.filter_bits(starts, self._span_filter(positions, positions + self._length))
            if starts.any():
                matched = starts if matched is None else matched | starts
                self.batches.append(SpanBatch(self._length, dict(thread.labels), self._view, starts))
                self._batch_bytes += starts.nbytes + _THREAD_BYTES
        return matched

    def _find_live_starts(self, reached: Threads, matched: np.ndarray | None) -> np.ndarray:
        """Return the starts that may consume another token, given the strategy and the region or sentence bounds."""
        starts = functools.reduce(np.bitwise_or, reached.values())
        if matched is not None and self._matcher.strategy not in ("longest", "all"):
            starts = starts & ~matched
        if not self._length:
            return starts
        return starts ^ self._filter_at_boundaries(starts, self._matcher.query.within_sentence)

    def _filter_at_boundaries(self, starts: np.ndarray, is_sentence: bool) -> np.ndarray:
        return self._evaluator.filter_at_boundaries(self._view, starts, self._length, is_sentence)

    def _consume_token(self, reached: Threads, live_starts: np.ndarray) -> Threads:
        """Return the threads of `reached`, restricted to the `live_starts` whose next token satisfies their state."""
        threads: Threads = {}
        for (state, labels), starts in reached.items():
            token = self._matcher.automaton.get_token(state)
            offsets: Offsets = {START_LABEL: 0, **dict(labels), None: self._length}
            starts = self._evaluator.filter_starts(token.predicate, self._view, starts & live_starts, offsets)
            if token.label and token.label in self._labels:
                labels = tuple(sorted({**dict(labels), token.label: self._length}.items()))
            if starts.any():
                _merge_thread(threads, Thread(state, labels), starts)
        return threads

    def _compact_view(self, threads: Threads) -> Threads:
        """Drop the words without a live start from the view and from `threads`, if they are the large majority."""
        live_starts = functools.reduce(np.bitwise_or, threads.values())
        if _COMPACTION_RATIO * np.count_nonzero(live_starts) > len(live_starts):
            return threads
        nonzero_words = np.flatnonzero(live_starts)
        self._view = BitmapView(self._view.word_indices[nonzero_words])
        return {thread: starts[nonzero_words] for thread, starts in threads.items()}


def _merge_thread(threads: Threads, thread: Thread, starts: np.ndarray) -> None:
    threads[thread] = threads[thread] | starts if thread in threads else starts


def _partition_batches(
    batches: list[SpanBatch], evaluator: PredicateEvaluator, block_mask: np.ndarray
) -> tuple[list[SpanBatch], list[SpanBatch]]:
    """Split the spans of `batches` into those inside the blocks of `block_mask` and those outside."""
    if not block_mask.any():
        return [], batches
    inside, outside = [], []
    for batch in batches:
        inside_starts = evaluator.select_in_blocks(batch.view, batch.starts, block_mask)
        inside.append(batch._replace(starts=inside_starts))
        outside.append(batch._replace(starts=batch.starts ^ inside_starts))
    return [batch for batch in inside if batch.starts.any()], [batch for batch in outside if batch.starts.any()]


def _build_containment_filter(contained_spans: Spans, is_negated: bool) -> SpanFilter:
    """Return a filter for the spans that contain one of `contained_spans`, or with `is_negated`, none of them."""
    min_ends = np.minimum.accumulate(np.append(contained_spans.ends, np.iinfo(np.int64).max)[::-1])[::-1]

    return lambda starts, ends: (min_ends[np.searchsorted(contained_spans.starts, starts)] <= ends) != is_negated
