"""Build the segments of the index that hold new or changed books."""

import sys
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from zamler.lake.execution.workers import IS_SERVERLESS, PARTITION_ID, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.lake import Lake, salt_fingerprints
from zamler.lake.tables import INDEX, TAGGED, get_annotation_table
from zamler.nlp.annotation import IndexedAttribute, TokenAnnotation
from zamler.nlp.annotations import get_annotations
from zamler.query.index.planning import plan_segments
from zamler.settings import Settings
from zamler.stages.annotation import build_annotation_stage
from zamler.stages.stage import Stage
from zamler.util.arrays import coalesce_groups

LAYOUT_VERSION = 1  # increment it when the same books would be indexed, or their words folded, differently
_MAX_SEGMENT_TOKENS = 2_000_000 if IS_SERVERLESS else sys.maxsize
_TAGGED_COLUMNS = ["doc_id", "fingerprint", "sentence_id", "region", "lines", "words", "tags"]


class Index(Stage):
    name, summary = "index", "index the tagged text by tag and word"

    def get_prerequisites(self, lake: Lake) -> list[Stage]:
        """Return the annotation jobs to run first, as a segment needs each annotation for all of its books."""
        return [build_annotation_stage(annotation, Index)() for annotation in _list_indexed_annotations(lake)]

    def run(self, lake: Lake, settings: Settings) -> str:
        columns, models, attributes = {TAGGED: _TAGGED_COLUMNS}, {}, list[IndexedAttribute]()
        for annotation in _list_indexed_annotations(lake):
            table = get_annotation_table(annotation)
            columns[table] = [attribute.column.name for attribute in annotation.attributes.values()]
            models[annotation.stage] = lake.reader.get_record(table)["settings"].get("model")
            attributes += annotation.attributes.values()
        spec = self.build_spec(INDEX, {"version": LAYOUT_VERSION, **models})
        if not (diff := lake.diff_table(INDEX, spec)):
            return "up to date"
        segments = lake.reader.read_book_values(INDEX, "segment")
        segment_tokens = min(settings.index.segment_tokens, _MAX_SEGMENT_TOKENS)
        plan = plan_segments(segments, diff.outdated, lake.reader.count_tokens_by_book(TAGGED), segment_tokens)
        rows = build_index_rows(lake.scan_partitions(plan.segment_by_book, columns), attributes)
        new_segments = set(plan.segment_by_book.values())
        replaced = InFilter("segment", plan.dropped_segments | new_segments)
        is_full_rewrite = lake.is_full_rewrite(INDEX, diff)
        lake.write_table(INDEX, salt_fingerprints(rows, spec), spec, None if is_full_rewrite else replaced)
        return f"{diff}, in {len(new_segments):,} new segment(s)"


def build_index_rows(tagged: ArrowPipeline, attributes: Sequence[IndexedAttribute]) -> ArrowPipeline:
    """Return the rows of the index. Each partition of `tagged` becomes the segment with that number."""
    from zamler.query.index.building import build_segment

    def build_segments(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for sentences in coalesce_groups(batches, PARTITION_ID.name):
            yield from build_segment(sentences[PARTITION_ID.name][0].as_py(), sentences, attributes)

    return tagged.transform(build_segments, INDEX.schema)


def _list_indexed_annotations(lake: Lake) -> list[TokenAnnotation]:
    """Return the annotations with CQL attributes whose table is in `lake`."""
    indexed = (annotation for annotation in get_annotations() if annotation.attributes)
    return [annotation for annotation in indexed if lake.reader.has_table(get_annotation_table(annotation))]
