"""A segment's hits, and the strategies that choose among spans that overlap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zamler.query.cql.syntax import Expansion
from zamler.query.index.bitmaps import BitmapView, count_bits
from zamler.query.index.segment import Segment
from zamler.query.limits import Deadline, require_listable
from zamler.util.arrays import find_run_starts
from zamler.util.lazy import lazy_property

STRATEGIES = ("standard", "shortest", "longest", "traditional", "all")


class SpanBatch(NamedTuple):
    """A bitmap of the starts of spans that have the same length and the same label offsets."""

    length: int
    labels: dict[str, int]
    view: BitmapView
    starts: np.ndarray


@dataclass(frozen=True)
class Spans:
    """Token spans, sorted by start and then by end."""

    starts: np.ndarray
    ends: np.ndarray  # exclusive
    batch_indices: np.ndarray
    match_starts: np.ndarray | None = None  # before expansion; label offsets count from these

    def __getitem__(self, selection: np.ndarray | slice) -> "Spans":
        match_starts = None if self.match_starts is None else self.match_starts[selection]
        return Spans(self.starts[selection], self.ends[selection], self.batch_indices[selection], match_starts)

    def expand(self, segment: Segment, expansion: Expansion) -> "Spans":
        """Extend each span to the edges of its sentences. Of spans that become equal, keep the first."""
        starts = segment.find_sentence_bounds(self.starts)[1].astype(np.int64) if expansion.left else self.starts
        ends = segment.find_sentence_bounds(self.ends - 1)[2].astype(np.int64) if expansion.right else self.ends
        _, first_indices = np.unique(starts << 32 | ends, return_index=True)
        return Spans(starts, ends, self.batch_indices, self.starts)[first_indices]


class Hits:
    """The hits in one segment. They remain bitmaps as long as possible: a count or a first page needs no full list."""

    def __init__(self, batches: list[SpanBatch], strategy: str, deadline: Deadline) -> None:
        """`strategy` is one of `STRATEGIES`. If all `batches` have the same span length, it is equivalent to "all"."""
        self._batches, self.deadline = batches, deadline
        self._strategy = strategy if len({batch.length for batch in batches}) > 1 else "all"

    @lazy_property
    def count(self) -> int:
        return self._candidate_count if self._strategy in ("all", "traditional") else len(self.spans.starts)

    @lazy_property
    def spans(self) -> Spans:
        """The spans that the strategy selects."""
        require_listable(self._candidate_count, "spans")
        spans = self._list_spans(None)
        starts, ends = spans.starts, spans.ends
        if self._strategy == "standard":  # of those that share an end, the earliest
            return spans[np.sort(np.unique(ends, return_index=True)[1])]
        if self._strategy == "shortest":  # those that contain no other span
            return spans[np.append(ends[:-1] < np.minimum.accumulate(ends[::-1])[-2::-1], True)]
        if self._strategy == "longest":  # those that no other span contains
            spans = spans[np.append(find_run_starts(starts)[1:], True)]
            return spans[np.append(True, spans.ends[1:] > np.maximum.accumulate(spans.ends)[:-1])]
        return spans

    def get_first_spans(self, count: int) -> Spans:
        """Return the first `count` hits, without listing the others where the strategy allows."""
        is_listed = "spans" in vars(self) or self._strategy not in ("all", "traditional")
        return (self.spans if is_listed else self._list_spans(count))[:count]

    def get_label_positions(self, label: str, spans: Spans) -> np.ndarray:
        """Return the token position of `label` in each of `spans`, or -1 where it matched no token."""
        offsets = np.array([batch.labels.get(label, -1) for batch in self._batches], int)[spans.batch_indices]
        return np.where(offsets < 0, -1, (spans.starts if spans.match_starts is None else spans.match_starts) + offsets)

    def with_spans(self, spans: Spans) -> "Hits":
        """Return hits that consist of `spans`, which must be derived from the spans of these hits."""
        hits = Hits(self._batches, self._strategy, self.deadline)
        hits.spans, hits.count = spans, len(spans.starts)
        return hits

    @lazy_property
    def _candidate_count(self) -> int:
        return sum(count_bits(batch.starts) for batch in self._batches)

    def _list_spans(self, max_per_batch: int | None) -> Spans:
        """Convert the bitmaps to spans, taking the first `max_per_batch` (None for all) of each."""
        batch_starts = [batch.view.list_positions(batch.starts, max_per_batch) for batch in self._batches]
        starts = np.concatenate([np.zeros(0, int), *batch_starts])
        batch_indices = np.repeat(np.arange(len(batch_starts), dtype=np.int32), list(map(len, batch_starts)))
        batch_lengths = np.array([batch.length for batch in self._batches], int)
        spans = Spans(starts, starts + batch_lengths[batch_indices], batch_indices)
        return spans[np.argsort(starts, kind="stable")] if len(batch_starts) > 1 else spans
