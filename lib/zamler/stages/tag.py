"""The `tag` stage: tag every sentence, and update the books' quality metrics."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from zamler.lake.execution.workers import BATCH_BYTES, SMALL_BATCH_BYTES, ArrowPipeline, get_task_gpu
from zamler.lake.lake import Lake
from zamler.lake.tables import TAGGED, TOKENIZED
from zamler.ml.model_files import ACCURATE, BUNDLED_MODELS, DEFAULT_MODEL, Model, require_unambiguous_name
from zamler.nlp.tagger.constants import SMALL_TAGGER_TYPE
from zamler.nlp.tagger.loading import load_tagger, require_tagger
from zamler.settings import Settings
from zamler.stages.lake_models import ModelRole, select_model
from zamler.stages.options import ModelOptions
from zamler.stages.quality import update_quality_metrics
from zamler.stages.stage import Stage
from zamler.text.word_encoding import encode_words
from zamler.util import arrays, files

# Directories among the lake's files.
TRAINED_MODEL = "models/tagger"
ACCURATE_MODEL = "models/accurate"
_ROLE = ModelRole("tag", TAGGED, DEFAULT_MODEL, require_tagger, (TRAINED_MODEL, ACCURATE_MODEL))
_TOKENS_PER_LARGE_MODEL_TASK = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Tag(ModelOptions, Stage):
    name = "tag"
    summary = "tag every sentence"
    model_role = _ROLE

    follows_training: bool = False  # use the model that this run trains, even if the setting `tag.model` names another

    def check(self, settings: Settings) -> None:
        require_unambiguous_name(settings.tag.model)
        if not self.follows_training and (name := self.model or settings.tag.model) and name != ACCURATE:
            require_tagger(Model.load(name))

    def run(self, lake: Lake, settings: Settings) -> str:
        name, model = select_tagger(lake, self.model or (None if self.follows_training else settings.tag.model))
        spec = self.build_spec(TAGGED, _ROLE.build_spec_settings(name, model.digest))
        diff = lake.diff_table(TAGGED, spec)
        if diff and model.model_type == SMALL_TAGGER_TYPE:  # pickled with the task, so workers need no shared disk
            sentences = lake.scan_table(TOKENIZED, books=diff.missing)
            lake.replace_books(TAGGED, diff, tag_sentences(sentences, lambda: model), spec)
        elif diff:
            sizes = lake.reader.count_tokens_by_book(TOKENIZED, diff.missing)
            books = lake.scan_books(TOKENIZED, sizes=sizes, size_per_task=_TOKENS_PER_LARGE_MODEL_TASK)
            files.write_bytes(model_uri := lake.get_file_uri(f"scratch/model-{model.digest}"), model.content)
            tagged = tag_sentences(books, functools.partial(_read_model, model_uri), by_book=True)
            lake.replace_books(TAGGED, diff, tagged, spec)
            files.remove_file(model_uri)
        update_quality_metrics(lake, model)
        return f"{diff}, with the model {name}"


def tag_sentences(sentences: ArrowPipeline, get_model: Callable[[], Model], by_book: bool = False) -> ArrowPipeline:
    """Return the rows of `tagged` for `sentences`. The workers call `get_model`.

    A tagger whose context crosses sentences needs `by_book`, and each book in one task and in reading order.
    """

    def tag_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        if by_book:
            groups = arrays.coalesce_groups(batches, "fingerprint", SMALL_BATCH_BYTES)
        else:
            groups = arrays.coalesce_batches(batches, BATCH_BYTES)
        for rows in groups:
            words, offsets = (arrays.split_on_whitespace if by_book else encode_words)(rows["words"])
            tagger = load_tagger(get_model(), get_task_gpu())
            tags, confidences = tagger.tag_words(words, offsets, arrays.to_numpy(rows["fingerprint"]))
            rows = rows.append_column("tags", arrays.join_with_spaces(tags.dictionary_decode(), offsets))
            percents = np.rint(confidences * 100).astype(np.uint8)
            yield rows.append_column("confidences", arrays.pack_runs(percents, offsets))

    return sentences.transform(tag_rows, TAGGED.schema)


def select_tagger(lake: Lake, requested_name: str | None) -> tuple[str, Model]:
    """Return the display name and the model of the tagger `requested_name`, or by default of the lake's tagger."""
    if requested_name == ACCURATE:
        lake.require_model(ACCURATE_MODEL, "finetune")
        lake.settings[_ROLE.key], requested_name = ACCURATE_MODEL, None
    name, model = select_model(lake, _ROLE, requested_name)
    return requested_name or (name if name in BUNDLED_MODELS or not lake.has_files else lake.get_file_uri(name)), model


@functools.lru_cache(maxsize=1)  # `location` contains the model's digest; only one, as a large model takes gigabytes
def _read_model(location: str) -> Model:
    return Model.read(location)
