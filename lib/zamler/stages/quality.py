"""Each book's quality metrics, by which a query can exclude poor scans, other languages and non-standard spelling."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.lake.execution.workers import BATCH_BYTES, TASK_BYTES, ArrowPipeline
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.tables import DOCUMENTS, TAGGED
from zamler.ml.model_files import Model
from zamler.text.folding import fold
from zamler.text.profiles import classify_language, classify_spelling, count_features
from zamler.text.word_encoding import encode_words
from zamler.util import arrays
from zamler.util.arrays import to_numpy

_MIN_SAMPLED_TOKENS = 20_000  # of a longer book, every n-th sentence is sampled
_COUNT_SCHEMA = pa.schema({"doc_id": pa.string(), "feature": pa.string(), "total": pa.float64()})


def count_book_features(sentences: ArrowPipeline, strides: Mapping[str, int], known_words: list[str]) -> ArrowPipeline:
    """Count the features in every `strides[doc_id]`-th sentence. A book may have partial counts from several tasks."""

    def sample_sentences(rows: pa.Table) -> pa.Table:
        books = pc.dictionary_encode(arrays.combine_chunks(rows["doc_id"]))
        row_strides = np.array([strides[book] for book in books.dictionary.to_pylist()], int)[to_numpy(books.indices)]
        return rows.filter(arrays.to_arrow(to_numpy(rows["sentence_id"]) % row_strides == 0))

    def count_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for rows in arrays.coalesce_batches(batches, BATCH_BYTES):
            words, offsets = encode_words(rows["words"])
            book_offsets = arrays.compute_run_offsets(arrays.find_run_starts(to_numpy(rows["fingerprint"])))
            features = count_features(words.dictionary)
            is_known = to_numpy(pc.is_in(arrays.map_lines(fold, words.dictionary), pa.array(known_words)))
            features["known"] = features["words"] & is_known
            type_features = np.stack(list(features.values()), axis=1).astype(np.float64)
            books = np.split(to_numpy(words.indices), offsets[book_offsets[1:-1]])
            type_counts = (np.unique(book, return_counts=True) for book in books)
            totals = [counts @ type_features[types] for types, counts in type_counts]
            doc_ids = rows["doc_id"].take(np.repeat(book_offsets[:-1], len(features)))
            yield pa.table([doc_ids, list(features) * len(books), np.ravel(totals)], schema=_COUNT_SCHEMA)

    return sentences.map_batches(sample_sentences).transform(count_batches, _COUNT_SCHEMA)


def compute_quality_metrics(counts: Mapping[str, float]) -> dict[str, Any]:
    """Return the quality columns of `documents` for a book with the feature `counts`."""

    def compute_ratio(numerator: str, denominator: str) -> float | None:
        return round(counts[numerator] / counts[denominator], 4) if counts[denominator] else None

    return {
        "known_share": compute_ratio("known", "words"),
        "other_script_share": compute_ratio("other script", "words"),
        "stray_share": compute_ratio("stray", "characters"),
        "language": classify_language(counts),
        "spelling": classify_spelling(counts),
    }


def update_quality_metrics(lake: Lake, tagger: Model) -> None:
    """Measure the books that were tagged since their last measurement. A word is known if `tagger` lists it."""
    fingerprints = lake.reader.get_book_fingerprints(TAGGED)
    strides = {
        row["doc_id"]: max(1, (row["token_count"] or 0) // _MIN_SAMPLED_TOKENS)
        for row in lake.reader.read_rows(DOCUMENTS, "doc_id", "measured", "token_count")
        if fingerprints.get(row["doc_id"], row["measured"]) != row["measured"]
    }
    if strides:
        columns = ("doc_id", "fingerprint", "sentence_id", "words")
        sentences = lake.scan_table(TAGGED, *columns, books=strides, bytes_per_task=4 * TASK_BYTES)
        partial_counts = count_book_features(sentences, strides, tagger.description["words"])
        counts: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for book, feature, total in partial_counts.to_frame().collect():
            counts[book][feature] += total
        values = {book: compute_quality_metrics(counts[book]) | {"measured": fingerprints[book]} for book in strides}
        lake.update_documents(values, StageSpec("quality", TAGGED))
