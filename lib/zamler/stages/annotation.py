"""The job of a token annotation."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from zamler.lake.execution.workers import SMALL_BATCH_BYTES, TASK_BYTES, ArrowPipeline, get_task_gpu
from zamler.lake.lake import Lake
from zamler.lake.tables import get_annotation_table
from zamler.ml.model_files import Model
from zamler.nlp.annotation import TokenAnnotation
from zamler.settings import Settings
from zamler.stages.lake_models import ModelRole, select_model
from zamler.stages.options import ModelOptions
from zamler.stages.stage import Stage
from zamler.util.arrays import coalesce_batches


@dataclass(frozen=True, kw_only=True)
class AnnotationStage(Stage, ModelOptions):
    """Annotate the books that are new or changed. The lake stores the last `model` that it was given, and reuses it."""

    annotation: ClassVar[TokenAnnotation]
    model_role: ClassVar[ModelRole]
    index_stage: ClassVar[type[Stage]]

    def get_followers(self) -> list[Stage]:
        return [self.index_stage()] if self.annotation.attributes else []

    def run(self, lake: Lake, settings: Settings) -> str:
        [table], [source] = self.outputs, self.inputs
        name, model = select_model(lake, self.model_role, self.model)
        spec = self.build_spec(table, self.model_role.build_spec_settings(name, model.digest))
        if diff := lake.diff_table(table, spec):
            columns = ("doc_id", "fingerprint", "sentence_id", *self.annotation.input_columns)
            sentences = lake.scan_table(source, *columns, books=diff.missing)
            lake.replace_books(table, diff, annotate_sentences(sentences, self.annotation, model), spec)
        return str(diff)


@functools.cache
def build_annotation_stage(annotation: TokenAnnotation, index_stage: type[Stage]) -> type[AnnotationStage]:
    """Return the stage of `annotation`. If that has CQL attributes, its job is followed by `index_stage`."""
    table = get_annotation_table(annotation)
    role = ModelRole(annotation.stage, table, annotation.bundled_model, annotation.check_model)
    members = {"name": annotation.stage, "summary": annotation.summary, "annotation": annotation, "model_role": role}
    return type(annotation.stage.title(), (AnnotationStage,), members | {"index_stage": index_stage})


def annotate_sentences(sentences: ArrowPipeline, annotation: TokenAnnotation, model: Model) -> ArrowPipeline:
    """Return the rows of the table of `annotation`, still with the fingerprints of `sentences`."""
    batch_bytes = (TASK_BYTES if annotation.prefers_large_batches else SMALL_BATCH_BYTES) // 2

    def annotate_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for rows in coalesce_batches(batches, batch_bytes):
            yield annotation.append_columns(rows, model, get_task_gpu())

    schema = sentences.schema.append(pa.field("tagged_as", pa.int64()))
    sentences = sentences.map_batches(lambda batch: batch.append_column("tagged_as", batch["fingerprint"]), schema)
    return sentences.transform(annotate_batches, get_annotation_table(annotation).schema)
