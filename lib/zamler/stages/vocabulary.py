"""The table `vocabulary`: each word type with its frequency and its transliterated and folded spellings."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.lake.execution.workers import BATCH_BYTES, PARTITION_ID, ArrowPipeline, shuffle_rows
from zamler.lake.lake import Lake, StageSpec, TableDiff
from zamler.lake.tables import TOKENIZED, VOCABULARY
from zamler.nlp.transliterator.transliteration import romanize_lines
from zamler.text.ascii import to_ascii
from zamler.text.folding import fold
from zamler.text.word_encoding import encode_words
from zamler.util.arrays import coalesce_batches, combine_chunks, map_lines, to_arrow, to_numpy, unpack_runs

SPELLINGS_VERSION = 3  # increment when a word would be transliterated or folded differently
_SPELLINGS = {"ascii": to_ascii, "roman": romanize_lines, "folded": fold}
_SPEC = StageSpec("vocabulary", TOKENIZED, {"version": SPELLINGS_VERSION})
_TOKENS_PER_TASK = 12_000_000
_MAX_SUBTRACTED_BOOKS = 500  # their counts may pass through the driver
_BYTE_HASHES = np.arange(256, dtype=np.uint32) ** 3 % 65_521  # a word's hash is the sum of these over its bytes


class CountedBooks(NamedTuple):
    """The state of the vocabulary before `tokenized` is updated."""

    fingerprints: dict[str, int]  # of the books that it counts
    negative_counts: ArrowPipeline | None  # of the books that the update removes


def count_words(lake: Lake, books: Collection[str] | None = None, sign: int = 1) -> ArrowPipeline:
    """Return the word counts of `books` (by default, all) times `sign`, with null spellings and many rows per word."""

    def count_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for rows in coalesce_batches(batches, BATCH_BYTES):
            words = encode_words(rows["words"])[0]
            counts = to_arrow(sign * np.bincount(to_numpy(words.indices)))
            spellings = [pa.nulls(len(counts), pa.string())] * len(_SPELLINGS)
            yield pa.table([words.dictionary, counts, *spellings], schema=VOCABULARY.schema)

    return lake.scan_table(TOKENIZED, "words", books=books).transform(count_batches, VOCABULARY.schema)


def merge_counts(partial_counts: Sequence[ArrowPipeline], task_count: int) -> ArrowPipeline:
    """Sum `partial_counts` into one row per word. Only the words that have no spellings yet are transliterated."""
    schema = VOCABULARY.schema.append(PARTITION_ID)

    def add_partition_ids(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for rows in coalesce_batches(batches, BATCH_BYTES):
            word_bytes, offsets = unpack_runs(rows["word"], np.uint8)
            partition_ids = np.add.reduceat(_BYTE_HASHES[word_bytes], offsets[:-1]) % task_count
            yield pa.table([*map(combine_chunks, rows.columns), to_arrow(partition_ids)], names=schema.names)

    def merge_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        rows = _sum_by_word(pa.Table.from_batches(batches, schema).select(VOCABULARY.schema.names))
        rows = rows.filter(pc.greater(rows["frequency"], 0)).sort_by("word")
        is_new = pc.is_null(rows["folded"])
        new_rows = rows.filter(is_new).select(["word", "frequency"])
        for name, convert in _SPELLINGS.items():
            new_rows = new_rows.append_column(name, map_lines(convert, combine_chunks(new_rows["word"])))
        yield from (rows.filter(pc.invert(is_new)), new_rows)

    partitioned = [counts.transform(add_partition_ids, schema) for counts in partial_counts]
    return shuffle_rows(partitioned, task_count).transform(merge_partition, VOCABULARY.schema)


def _sum_by_word(rows: pa.Table) -> pa.Table:
    """Return one row per word, with the sum of its frequencies and any spellings that are not null."""
    aggregations = [(name, "sum" if name == "frequency" else "max") for name in rows.column_names[1:]]
    totals = rows.group_by("word").aggregate(aggregations)
    return totals.select(["word", *map("_".join, aggregations)]).rename_columns(rows.column_names)


def get_counted_books(lake: Lake, outdated: Collection[str]) -> CountedBooks | None:
    """Return the state for an incremental update that removes the books `outdated`, or None to count all again.

    Call it before `tokenized` is written.
    """
    books = lake.reader.get_book_fingerprints(TOKENIZED)
    if len(outdated) > _MAX_SUBTRACTED_BOOKS or len(outdated) == len(books) or not lake.is_current(VOCABULARY, _SPEC):
        return None
    return CountedBooks(books, lake.materialize(count_words(lake, outdated, sign=-1)) if outdated else None)


def update_vocabulary(lake: Lake, counted: CountedBooks | None, token_count: int) -> None:
    """Count the books that have changed since `counted`, or all if it is None. The lake has `token_count` tokens."""
    if lake.is_current(VOCABULARY, _SPEC):
        return
    if counted is None:
        counts = [count_words(lake)]
    else:
        diff = TableDiff.from_fingerprints(counted.fingerprints, lake.reader.get_book_fingerprints(TOKENIZED))
        counts = [lake.scan_table(VOCABULARY), count_words(lake, diff.missing)]
        counts += [counted.negative_counts] if counted.negative_counts else []
    lake.write_table(VOCABULARY, merge_counts(counts, lake.count_tasks(token_count, _TOKENS_PER_TASK)), _SPEC)


def require_current_vocabulary(lake: Lake) -> None:
    if not lake.is_current(VOCABULARY, _SPEC):
        raise ZamlerError(f"the vocabulary of {lake.location} is missing or out of date; run the tokenize job first")


def read_frequent_words(lake: Lake, section: str, min_count: int, max_words: int) -> pa.Table:
    """Return the most frequent words (word, frequency). If none reaches `min_count`, name the setting in `section`."""
    if not len(words := lake.reader.read_frequent_words(min_count, max_words)):
        raise ZamlerError(f"no word occurs {min_count} times; add books, or lower {section}.min_count")
    return words
