"""The `embed` stage: GloVe vectors, trained on the driver from a stream of the co-occurrence table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.tables import CONTEXT_DTYPE, COOCCURRENCE, COOCCURRENCE_WORDS, VECTORS, WEIGHT_DTYPE, Table
from zamler.settings import Settings, get_result_settings
from zamler.stages.stage import Stage
from zamler.util import files
from zamler.util.arrays import to_list_array, to_numpy, unpack_runs
from zamler.util.fingerprints import compute_hex_fingerprint

_WORDS_PER_BATCH = 20_000


class Embed(Stage):
    name = "embed"
    summary = "train GloVe vectors on those counts"
    needs_files = True

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.nlp.embeddings.glove import train_glove

        if lake.reader.get_table_fingerprint(COOCCURRENCE) != lake.reader.get_table_fingerprint(COOCCURRENCE_WORDS):
            raise ZamlerError("the cooccur job did not finish; run it again")
        spec = self.build_spec(VECTORS, get_result_settings(settings.embed))
        if lake.is_current(VECTORS, spec):
            return "up to date"
        fingerprint = compute_hex_fingerprint(lake.compute_output_fingerprint(spec))
        checkpoint = lake.get_file_uri(f"scratch/embed-{fingerprint}.checkpoint")
        words = lake.reader.read_batches(COOCCURRENCE_WORDS, "word", "frequency", order_by="word_id").read_all()
        pair_count = lake.reader.sum_column(COOCCURRENCE, "pairs")
        counts = stream_counts(lake.stream_rows(COOCCURRENCE, COOCCURRENCE.schema.names))
        glove = train_glove(counts, pair_count, len(words), settings.embed, checkpoint)
        write_vector_table(lake, VECTORS, words, glove.compute_vectors(), spec)
        files.remove_file(checkpoint)
        return f"{len(words):,} vectors, at a final cost of {glove.costs[-1]:.4f}"


def stream_counts(cooccurrence: Iterable[pa.Table]) -> Iterator[np.ndarray]:
    """Yield each batch of `cooccurrence` as a record array with a (word, context, weight) for each pair."""
    from zamler.nlp.embeddings.tiles import COUNT_DTYPE

    for rows in cooccurrence:
        word_ids = np.repeat(to_numpy(rows["word_id"]), to_numpy(rows["pairs"]))
        contexts = unpack_runs(rows["contexts"], CONTEXT_DTYPE)[0]
        yield np.rec.fromarrays([word_ids, contexts, unpack_runs(rows["weights"], WEIGHT_DTYPE)[0]], COUNT_DTYPE)


def write_vector_table(lake: Lake, table: Table, words: pa.Table, vectors: np.ndarray, spec: StageSpec) -> None:
    """Replace `table` by `words` (word, frequency) and `vectors`, which has a row for each word."""

    def iterate_batches() -> Iterator[pa.Table]:
        for start in range(0, len(words), _WORDS_PER_BATCH):
            batch = vectors[start : start + _WORDS_PER_BATCH]
            lists = to_list_array(batch.ravel(), np.arange(len(batch) + 1) * batch.shape[1])
            yield words.slice(start, len(batch)).append_column("vector", lists)

    lake.write_table(table, iterate_batches(), spec)
