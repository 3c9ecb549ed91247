"""The `duplicates` stage: mark reprints and second scans, which would distort every frequency.

A book is a duplicate of another that contains nearly all of its text. So a story is a duplicate of the collection
that reprints it, but two collections that share some stories are not duplicates. Only new books' text is read: the
marks are a function of the stored signatures and of the books' ranking, and `overlaps` merely caches comparisons.
"""

import functools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from zamler.lake.execution.workers import TASK_BYTES, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.staleness import read_ranking
from zamler.lake.tables import DOCUMENTS, DUPLICATES, OVERLAPS, SIGNATURES, TOKENIZED, filter_body
from zamler.settings import Settings
from zamler.stages.stage import Stage
from zamler.text.originals import Pair, find_originals
from zamler.text.overlap import ProbeIndex, compute_coverage
from zamler.text.signatures import SHINGLE, compute_signature, select_probes
from zamler.util.arrays import coalesce_groups
from zamler.util.fingerprints import compute_hex_fingerprint

SIGNATURE_VERSION = 1  # increment when the signature of a text, or the coverage of two signatures, changes
MARKS_VERSION = 2  # increment when the same signatures would give different marks
_TOKENS_PER_TASK = 8_000_000
_TOKENS_PER_COMPARISON_BATCH = 64_000_000  # the driver loads their signatures, at about a byte a token
_MAX_PROBE_BYTES = 32 << 20  # sent to each task of one scan; the probes of about 17,000 long books
_CANDIDATE_SCHEMA = pa.schema({"book_index": pa.int64(), "other": pa.string()})


def compute_signatures(sentences: ArrowPipeline) -> ArrowPipeline:
    """Return a row of `signatures` for each book, whose `sentences` must be in one task and in reading order."""

    def compute_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for book in coalesce_groups(batches, "fingerprint"):
            signature = compute_signature(filter_body(book)["words"])
            row = book.select(["doc_id", "fingerprint"]).slice(0, 1).to_pydict()
            yield pa.table(row | {"shingles": [signature.tobytes()], "probes": [select_probes(signature).tobytes()]})

    return sentences.transform(compute_rows, SIGNATURES.schema)


def find_candidates(lake: Lake, ranking: Sequence[str]) -> Iterator[Pair]:
    """Yield (book, other) for each book of `ranking` whose probes match the signature of `other`, without a shuffle."""
    probes = lake.reader.read_book_values(SIGNATURES, "probes")
    scan_count = math.ceil(sum(map(len, probes.values())) / _MAX_PROBE_BYTES)
    for books in (ranking[start::scan_count] for start in range(scan_count)):
        search = functools.partial(_search_probes, [bytes(probes[book]) for book in books])
        signatures = lake.scan_table(SIGNATURES, "doc_id", "shingles", bytes_per_task=8 * TASK_BYTES)
        matches = signatures.transform(search, _CANDIDATE_SCHEMA).to_frame().collect()
        yield from ((books[book_index], other) for book_index, other in matches if books[book_index] != other)


def _search_probes(probes: Sequence[bytes], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Yield a row of `_CANDIDATE_SCHEMA` for each item of `probes` that matches a signature in `batches`."""
    index = ProbeIndex.from_probes([np.frombuffer(book_probes, SHINGLE) for book_probes in probes])
    for batch in batches:
        book_indices, others = [], []
        for other, shingles in zip(batch["doc_id"].to_pylist(), batch["shingles"], strict=True):
            candidates = index.find_candidates(np.frombuffer(shingles.as_py(), SHINGLE)).tolist()
            book_indices += candidates
            others += [other] * len(candidates)
        yield pa.table([book_indices, others], schema=_CANDIDATE_SCHEMA)


def compare_books(lake: Lake, pairs: Iterable[Pair], token_counts: Mapping[str, int]) -> dict[Pair, float]:
    """Compute the coverage of `pairs` on the driver."""
    coverage: dict[Pair, float] = {}
    for batch, books in _batch_pairs(sorted(pairs, key=sorted), token_counts):
        rows = lake.reader.read_rows(SIGNATURES, "doc_id", "shingles", where=InFilter("doc_id", books))
        signatures = {row["doc_id"]: np.frombuffer(row["shingles"], SHINGLE) for row in rows}
        coverage |= {(book, other): compute_coverage(signatures[book], signatures[other]) for book, other in batch}
    return coverage


def _batch_pairs(pairs: Iterable[Pair], token_counts: Mapping[str, int]) -> Iterator[tuple[list[Pair], set[str]]]:
    """Yield batches of `pairs`, each with its books, which have about `_TOKENS_PER_COMPARISON_BATCH` tokens."""
    batch: list[Pair] = []
    books: set[str] = set()
    token_count = 0
    for pair in pairs:
        batch.append(pair)
        token_count += sum(token_counts[book] for book in pair if book not in books)
        books.update(pair)
        if token_count >= _TOKENS_PER_COMPARISON_BATCH:
            yield batch, books
            batch, books, token_count = [], set(), 0
    if batch:
        yield batch, books


def _update_marks(lake: Lake, ranking: Sequence[str], token_counts: Mapping[str, int], spec: StageSpec) -> None:
    """Rewrite the table `duplicates`, and the cache `overlaps` if the compared pairs have changed."""
    fingerprints = lake.reader.get_book_fingerprints(SIGNATURES)
    cache = {(row["fingerprint"], row["other_fingerprint"]): row["share"] for row in lake.reader.read_rows(OVERLAPS)}
    new_cache: dict[tuple[int, int], float] = {}

    def compare_with_cache(pairs: Collection[Pair]) -> dict[Pair, float]:
        keys = {(book, other): (fingerprints[book], fingerprints[other]) for book, other in pairs}
        coverage = {pair: cache[key] for pair, key in keys.items() if key in cache}
        coverage |= compare_books(lake, keys.keys() - coverage.keys(), token_counts)
        new_cache.update((key, coverage[pair]) for pair, key in keys.items())
        return coverage

    candidates = (pair for pair in find_candidates(lake, ranking) if pair[1] in token_counts)
    originals, coverage = find_originals(ranking, candidates, compare_with_cache)
    if new_cache != cache:
        rows = [dict(zip(OVERLAPS.schema.names, (*key, value), strict=True)) for key, value in new_cache.items()]
        lake.write_table(OVERLAPS, pa.Table.from_pylist(rows, OVERLAPS.schema), StageSpec("duplicates"))
    marks = [{"doc_id": doc, "duplicate_of": other, "share": coverage[doc, other]} for doc, other in originals.items()]
    lake.write_table(DUPLICATES, pa.Table.from_pylist(marks, DUPLICATES.schema), spec)


class Duplicates(Stage):
    name = "duplicates"
    summary = "mark reprints and second scans"

    def run(self, lake: Lake, settings: Settings) -> str:
        documents = lake.reader.read_rows(DOCUMENTS, "doc_id", "token_count", "duplicate_of")
        token_counts = {row["doc_id"]: row["token_count"] or 1 for row in documents}
        self._update_signatures(lake, token_counts)

        ranking = [book for book in read_ranking(lake.reader) if book in lake.reader.get_book_fingerprints(SIGNATURES)]
        spec = self.build_spec(DUPLICATES, {"version": MARKS_VERSION, "ranking": compute_hex_fingerprint(ranking)})
        if not lake.is_current(DUPLICATES, spec):
            _update_marks(lake, ranking, token_counts, spec)
        originals = {row["doc_id"]: row["duplicate_of"] for row in lake.reader.read_rows(DUPLICATES)}
        if originals != {row["doc_id"]: row["duplicate_of"] for row in documents if row["duplicate_of"]}:
            lake.update_documents({book: {"duplicate_of": originals.get(book)} for book in token_counts}, spec)
        return f"{len(originals):,} of {len(documents):,} book(s) are duplicates"

    def _update_signatures(self, lake: Lake, token_counts: Mapping[str, int]) -> None:
        spec = self.build_spec(SIGNATURES, {"version": SIGNATURE_VERSION})
        if diff := lake.diff_table(SIGNATURES, spec):
            sizes = {book: token_counts.get(book, 1) for book in diff.missing}
            columns = ("doc_id", "fingerprint", "region", "words")
            sentences = lake.scan_books(TOKENIZED, *columns, sizes=sizes, size_per_task=_TOKENS_PER_TASK)
            lake.replace_books(SIGNATURES, diff, compute_signatures(sentences), spec)
