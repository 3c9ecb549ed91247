"""The `tokenize` stage: split the pages into sentences and tokens, and update the vocabulary."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from zamler.lake.execution.workers import BATCH_BYTES, TASK_BYTES, ArrowPipeline
from zamler.lake.lake import Lake
from zamler.lake.tables import DOCUMENTS, LINE_TYPE, PAGES, TOKENIZED
from zamler.settings import Settings, TokenizeSettings
from zamler.stages.stage import Stage
from zamler.stages.vocabulary import get_counted_books, update_vocabulary
from zamler.text.languages import get_tokenizer
from zamler.text.tokenizer import Tokenizer, Tokens
from zamler.util import arrays
from zamler.util.arrays import compute_run_offsets, find_run_starts, to_numpy

TOKENIZER_VERSION = 2  # increment when the same page would be split differently


class Tokenize(Stage):
    name = "tokenize"
    summary = "split the pages into sentences and tokens, and list the vocabulary"

    def run(self, lake: Lake, settings: Settings) -> str:
        spec_settings: dict[str, Any] = {"version": TOKENIZER_VERSION, "abbreviations": settings.tokenize.abbreviations}
        if settings.tokenize.language != TokenizeSettings().language:  # stored fingerprints omit the default
            spec_settings["language"] = settings.tokenize.language
        spec = self.build_spec(TOKENIZED, spec_settings)
        diff = lake.diff_table(TOKENIZED, spec)
        counted_books = get_counted_books(lake, diff.outdated)
        if diff:
            text_bytes = lake.reader.read_book_values(DOCUMENTS, "text_bytes")
            sizes = {book: text_bytes.get(book, 1) for book in diff.missing}
            columns = ("doc_id", "fingerprint", "page", "text")
            pages = lake.scan_books(PAGES, *columns, sizes=sizes, size_per_task=TASK_BYTES // 2)
            lake.replace_books(TOKENIZED, diff, tokenize_pages(pages, settings.tokenize), spec)

        token_counts = lake.reader.count_tokens_by_book(TOKENIZED)
        lake.update_documents({book: {"token_count": count} for book, count in token_counts.items()}, spec)
        update_vocabulary(lake, counted_books, sum(token_counts.values()))
        return f"{diff}; the lake has {sum(token_counts.values()):,} tokens"


def tokenize_pages(pages: ArrowPipeline, settings: TokenizeSettings) -> ArrowPipeline:
    """Return the rows of `tokenized`. The `pages` of each book must be in one task and in reading order."""

    def tokenize_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        tokenizer = get_tokenizer(settings)
        for books in arrays.coalesce_groups(batches, "fingerprint", BATCH_BYTES):
            yield _build_sentence_rows(books, tokenizer)

    return pages.transform(tokenize_batches, TOKENIZED.schema)


def _build_sentence_rows(pages: pa.Table, tokenizer: Tokenizer) -> pa.Table:
    page_fingerprints = to_numpy(pages["fingerprint"])
    tokens = tokenizer.tokenize(arrays.combine_chunks(pages["text"]), page_fingerprints)
    first_pages = tokens.line_pages[tokens.first_lines]
    sentence_counts = np.diff(compute_run_offsets(find_run_starts(page_fingerprints[first_pages])))
    return pa.table(
        {
            "doc_id": pages["doc_id"].take(first_pages),
            "fingerprint": page_fingerprints[first_pages],
            "sentence_id": arrays.compute_run_indices(sentence_counts),
            "region": pa.array(["body", "header"]).take(tokens.is_header[tokens.first_lines].astype(np.int8)),
            "token_count": np.diff(tokens.sentence_offsets),
            "lines": _build_line_spans(tokens, to_numpy(pages["page"])),
            "words": tokens.to_stored_strings(),
        }
    )


def _build_line_spans(tokens: Tokens, page_numbers: np.ndarray) -> pa.ListArray:
    """Return for each sentence the (page, line, start, length) of its span of tokens on each printed line."""
    is_span_start = find_run_starts(tokens.token_lines)
    is_span_start[tokens.sentence_offsets[:-1]] = True
    span_offsets = compute_run_offsets(is_span_start)
    first_spans = np.searchsorted(span_offsets, tokens.sentence_offsets)
    lines = tokens.token_lines[span_offsets[:-1]]
    starts = span_offsets[:-1] - np.repeat(tokens.sentence_offsets[:-1], np.diff(first_spans))
    columns = page_numbers[tokens.line_pages[lines]], tokens.line_numbers[lines], starts, np.diff(span_offsets)
    spans = pa.StructArray.from_arrays([column.astype(np.int32) for column in columns], fields=list(LINE_TYPE))
    return arrays.to_list_array(spans, first_spans)
