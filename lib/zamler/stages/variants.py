"""The `variants` stage: find spelling variants and OCR errors.

The driver fits a model to a sample of the books, and the workers then apply it to every book.
"""

import functools
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.reviews import merge_reviews, read_reviews
from zamler.lake.execution.workers import SMALL_BATCH_BYTES, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.tables import CONFUSIONS, SUGGESTIONS, TOKENIZED, VARIANT_REVIEWS, VARIANTS, VECTORS
from zamler.lake.variants import read_folded_vocabulary, read_stored_reviews
from zamler.lake.vectors import read_vectors
from zamler.ml.model_files import VARIANTS_MODEL, Model
from zamler.settings import Settings
from zamler.stages.options import option, parse_non_empty
from zamler.stages.stage import Stage
from zamler.stages.vocabulary import require_current_vocabulary
from zamler.util import files
from zamler.util.arrays import coalesce_groups
from zamler.util.fingerprints import compute_fingerprint, compute_hex_fingerprint

if TYPE_CHECKING:
    from zamler.nlp.variants.suggestions import Corrector

VARIANTS_VERSION = 2  # increment when the same books would give different variants
_SAMPLE_TOKENS = 8_000_000  # about the size of the corpus that the scorer was trained on
_MAX_SAMPLED_SENTENCES = 10_000  # of one book
_TOKENS_PER_TASK = 4_000_000
_COLUMNS = ("doc_id", "sentence_id", "words")


@dataclass(frozen=True, kw_only=True)
class Variants(Stage):
    name = "variants"
    summary = "find spelling variants and OCR errors"
    needs_files = True

    review: str | None = option(metavar="FILE", type=parse_non_empty, help="a review list whose decisions to store")

    def check(self, settings: Settings) -> None:
        if self.review:
            read_reviews(self.review)

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.nlp.variants.analysis import analyze_library
        from zamler.nlp.variants.groups import group_variants
        from zamler.nlp.variants.suggestions import MISREAD, Corrector
        from zamler.nlp.variants.word_index import WordIndex

        require_current_vocabulary(lake)
        reader = lake.reader
        reviews = merge_reviews(read_stored_reviews(reader), read_reviews(self.review) if self.review else [])
        if self.review:
            lake.sync_table(VARIANT_REVIEWS, [review._asdict() for review in reviews], StageSpec("review"))
        inputs = reviews, reader.get_table_fingerprint(VECTORS), Model.load(VARIANTS_MODEL).digest
        spec = self.build_spec(VARIANTS, {"version": VARIANTS_VERSION, "inputs": compute_hex_fingerprint(*inputs)})
        if all(lake.is_current(table, spec) for table in (SUGGESTIONS, CONFUSIONS, VARIANTS)):
            return "up to date"

        index, token_counts = WordIndex(read_folded_vocabulary(reader), reviews), reader.count_tokens_by_book(TOKENIZED)
        decisions = index.resolve_decisions()
        spelling_links, error_model = analyze_library(
            index.lexicon, _sample_books(lake, token_counts), read_vectors(reader, "glove")[0], decisions
        )
        corrector = Corrector.from_error_model(error_model, index.printed_forms, decisions.accepted)
        corrector_uri = lake.get_file_uri(f"scratch/corrector-{uuid.uuid4().hex}")
        try:
            files.write_bytes(corrector_uri, corrector.to_model().content)
            books = lake.scan_books(TOKENIZED, *_COLUMNS, sizes=token_counts, size_per_task=_TOKENS_PER_TASK)
            lake.write_table(SUGGESTIONS, suggest_corrections(books, corrector_uri), spec)
        finally:
            files.remove_file(corrector_uri)

        scores = reader.sum_by_keys(SUGGESTIONS, "score", ["word", "suggestion"], InFilter("kind", [MISREAD]))
        groups = group_variants(spelling_links, index.build_error_links(scores), decisions, len(index.printed_forms))
        lake.write_table(CONFUSIONS, index.build_confusions_table(groups), spec)
        lake.write_table(VARIANTS, iter([index.build_variants_table(groups)]), spec)
        return (
            f"{len(groups.word):,} variant(s), of which {groups.is_error.sum():,} are OCR errors; "
            f"{reader.count_rows(SUGGESTIONS):,} suggestion(s); {len(reviews):,} decision(s) applied"
        )


def suggest_corrections(books: ArrowPipeline, corrector_uri: str) -> ArrowPipeline:
    """Return the rows of `suggestions` for `books`, each of which must be in one task and in reading order."""

    def correct_books(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        corrector = _read_corrector(corrector_uri)
        return map(corrector.suggest_corrections, coalesce_groups(batches, "doc_id", 2 * SMALL_BATCH_BYTES))

    return books.transform(correct_books, SUGGESTIONS.schema)


def _sample_books(lake: Lake, token_counts: dict[str, int]) -> pa.Table:
    """Return the sentences of a pseudo-random sample of books. The model needs each book's spelling preferences."""
    books, token_count = [], 0
    for book in sorted(token_counts, key=compute_fingerprint):
        if token_count < _SAMPLE_TOKENS:
            books.append(book)
            token_count += min(token_counts[book], 20 * _MAX_SAMPLED_SENTENCES)

    def truncate_books(rows: pa.Table) -> pa.Table:
        return rows.filter(pc.less(rows["sentence_id"], _MAX_SAMPLED_SENTENCES))

    sample = pa.concat_tables(lake.stream_rows(TOKENIZED, _COLUMNS, books, truncate_books))
    return sample.sort_by([("doc_id", "ascending"), ("sentence_id", "ascending")])


@functools.lru_cache(maxsize=1)
def _read_corrector(location: str) -> "Corrector":
    from zamler.nlp.variants.suggestions import Corrector

    return Corrector.from_model(Model.read(location))
