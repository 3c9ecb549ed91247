"""A sample of the lake's unlabelled text, and the Parquet file in which it is passed to the training processes."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from zamler.errors import ZamlerError
from zamler.lake.lake import Lake
from zamler.lake.tables import TOKENIZED, filter_body
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus, read_unlabeled_corpus
from zamler.settings import Settings
from zamler.util import files
from zamler.util.arrays import join_with_spaces, to_arrow, to_numpy

_SENTENCES_PER_SPAN = 32  # consecutive sentences that are sampled together
_MIN_SAMPLED_TOKENS = 100_000  # so that a sample is not empty by chance


def sample_text(lake: Lake, settings: Settings, token_count: int, test_paths: Sequence[str]) -> UnlabeledCorpus:
    """Sample about `token_count` tokens evenly from `lake`, without the books that overlap those at `test_paths`."""
    total_count = max(sum(lake.reader.count_tokens_by_book(TOKENIZED).values()), 1)
    fraction = max(token_count, _MIN_SAMPLED_TOKENS) / total_count

    def sample_spans(rows: pa.Table) -> pa.Table:
        """Select spans by a golden-ratio sequence, which is evenly spaced, from a start that differs in each book."""
        span_indices = to_numpy(rows["sentence_id"]) // _SENTENCES_PER_SPAN
        phases = to_numpy(rows["fingerprint"]) / 2**64 + span_indices * (5**0.5 - 1) / 2
        return filter_body(rows.filter(to_arrow(phases % 1 < fraction)))

    columns = ["doc_id", "fingerprint", "sentence_id", "region", "words"]
    batches = list(lake.stream_rows(TOKENIZED, columns, row_filter=sample_spans))
    if not any(map(len, batches)):
        raise ZamlerError(f"{lake.location} has no text")
    rows = pa.concat_tables(batches).sort_by([("doc_id", "ascending"), ("sentence_id", "ascending")])
    book_ids = to_numpy(pc.dictionary_encode(rows["doc_id"].combine_chunks()).indices)
    corpus = UnlabeledCorpus.from_sentences(rows["words"], book_ids)
    if test_paths:
        corpus = corpus.exclude_overlapping_books([read_unlabeled_corpus(test_paths, settings).words])
    return corpus.sample_passages(token_count, seed=0)


def write_sample(corpus: UnlabeledCorpus, location: str) -> None:
    sentences = join_with_spaces(corpus.words, corpus.offsets)
    with files.write_atomically(location) as file:
        pq.write_table(pa.table({"words": sentences, "book": corpus.book_ids}), file)


def read_sample(location: str) -> UnlabeledCorpus:
    with files.open_file(location) as file:
        rows = pq.read_table(file)
    return UnlabeledCorpus.from_sentences(rows["words"], to_numpy(rows["book"]))
