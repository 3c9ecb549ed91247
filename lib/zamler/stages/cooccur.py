"""The `cooccur` stage: GloVe's co-occurrence counts. Each task sums its own pairs, so only sums are shuffled."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.lake import tables
from zamler.lake.execution import workers
from zamler.lake.execution.workers import BATCH_BYTES, PARTITION_ID, ArrowPipeline
from zamler.lake.lake import Lake
from zamler.lake.tables import CONTEXT_DTYPE, COOCCURRENCE, COOCCURRENCE_WORDS, WEIGHT_DTYPE
from zamler.nlp.embeddings.cooccurrence import CooccurrenceRows, build_id_stream, count_cooccurrences, merge_rows
from zamler.settings import Settings
from zamler.stages.stage import Stage
from zamler.stages.vocabulary import read_frequent_words, require_current_vocabulary
from zamler.text.word_encoding import encode_words
from zamler.util import arrays
from zamler.util.arrays import compute_offsets, pack_runs, to_arrow, to_numpy, unpack_runs

_PARTIAL_SUM_SCHEMA = COOCCURRENCE.select_schema(["word_id", "contexts", "weights"]).append(PARTITION_ID)
_TOKENS_PER_STREAM = 4_000_000 if workers.IS_SERVERLESS else 40_000_000
_BYTES_PER_COUNTING_TASK = 5 * workers.TASK_BYTES  # about `_TOKENS_PER_STREAM` tokens
_TOKENS_PER_MERGING_TASK = 8_000_000
_PARTITIONS_PER_TASK = 16  # each partition is merged in memory


class Cooccur(Stage):
    name = "cooccur"
    summary = "count which words occur near which"

    def run(self, lake: Lake, settings: Settings) -> str:
        require_current_vocabulary(lake)
        spec = self.build_spec(COOCCURRENCE, msgspec.to_builtins(settings.cooccur))
        if lake.is_current(COOCCURRENCE, spec) and lake.is_current(COOCCURRENCE_WORDS, spec):
            return "up to date"
        rows = read_frequent_words(lake, self.name, settings.cooccur.min_count, settings.cooccur.max_words)
        lake.write_table(COOCCURRENCE_WORDS, rows.add_column(0, "word_id", to_arrow(np.arange(len(rows)))), spec)
        task_count = lake.count_tasks(lake.reader.sum_column(tables.DOCUMENTS, "token_count"), _TOKENS_PER_MERGING_TASK)
        sentences = lake.scan_table(tables.TOKENIZED, "region", "words", bytes_per_task=_BYTES_PER_COUNTING_TASK)
        words = arrays.combine_chunks(rows["word"])
        counts = aggregate_cooccurrences(sentences, words, settings.cooccur.window, task_count)
        lake.write_table(COOCCURRENCE, counts, spec)
        return f"{len(words):,} words"


def aggregate_cooccurrences(sentences: ArrowPipeline, words: pa.Array, window: int, task_count: int) -> ArrowPipeline:
    """Return the rows of `cooccurrence` for the pairs of `words` at most `window` tokens apart in body `sentences`.

    A word's id is its index in `words`. The partial sums are merged in `task_count` tasks.
    """

    def count_pairs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for stream in _iterate_id_streams(arrays.coalesce_batches(batches, BATCH_BYTES), words, _TOKENS_PER_STREAM):
            partitions = count_cooccurrences(stream, len(words), window, task_count * _PARTITIONS_PER_TASK)
            for partition_id, rows in enumerate(partitions):
                offsets, partition_ids = compute_offsets(rows.lengths), np.full_like(rows.words, partition_id)
                pairs = pack_runs(rows.contexts, offsets), pack_runs(rows.weights, offsets)
                yield pa.table([to_arrow(rows.words), *pairs, to_arrow(partition_ids)], schema=_PARTIAL_SUM_SCHEMA)

    def merge_partitions(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for partition in arrays.coalesce_groups(batches, PARTITION_ID.name):
            contexts, offsets = unpack_runs(partition["contexts"], np.int32)
            weights, lengths = unpack_runs(partition["weights"], np.float32)[0], np.diff(offsets).astype(np.int32)
            rows = merge_rows(CooccurrenceRows(to_numpy(partition["word_id"]), lengths, contexts, weights))
            contexts, weights = rows.contexts.astype(CONTEXT_DTYPE), rows.weights.astype(WEIGHT_DTYPE)
            pairs = [pack_runs(values, compute_offsets(rows.lengths)) for values in (contexts, weights)]
            sums = pa.table([to_arrow(rows.words), to_arrow(rows.lengths), *pairs], schema=COOCCURRENCE.schema)
            yield sums.filter(to_arrow(rows.lengths > 0))

    partial_sums = sentences.map_batches(tables.filter_body).transform(count_pairs, _PARTIAL_SUM_SCHEMA)
    return workers.shuffle_rows([partial_sums], task_count).transform(merge_partitions, COOCCURRENCE.schema)


def _iterate_id_streams(groups: Iterable[pa.Table], words: pa.Array, token_count: int) -> Iterator[np.ndarray]:
    """Yield the sentences of `groups` as streams of indices into `words`, of about `token_count` tokens each."""
    streams: list[np.ndarray] = []
    for sentences in groups:
        tokens, offsets = encode_words(sentences["words"])
        word_ids = to_numpy(pc.index_in(tokens.dictionary, words).fill_null(-1))
        streams.append(build_id_stream(word_ids.take(to_numpy(tokens.indices)), offsets))
        if sum(map(len, streams)) >= token_count:
            yield np.concatenate(streams)
            streams = []
    if streams:
        yield np.concatenate(streams)
