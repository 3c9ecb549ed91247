"""Unlabelled text for pretraining and distillation."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.formats.inventory.entry import REJECT
from zamler.formats.inventory.library_files import find_files
from zamler.settings import Settings
from zamler.text.folding import fold
from zamler.text.languages import get_tokenizer
from zamler.text.shingles import compute_shingles
from zamler.util import arrays, files
from zamler.util.fingerprints import compute_hex_fingerprint

MAX_PASSAGE_WORDS = 80  # a passage is a run of sentences that the encoder reads together

# A book overlaps a text if more than this fraction of one region's shingles are shared. Common phrases give fewer.
_MAX_SHARED_SHINGLE_FRACTION = 0.5


@dataclass(frozen=True)
class UnlabeledCorpus:
    """Tokenised text in columnar form."""

    words: pa.Array
    offsets: np.ndarray  # of the sentences
    book_ids: np.ndarray  # per sentence; a passage never crosses a change of book

    @classmethod
    def from_sentences(cls, spaced_sentences: pa.Array | pa.ChunkedArray, book_ids: np.ndarray) -> "UnlabeledCorpus":
        """Build a corpus from one string per sentence, in which spaces separate the words."""
        return cls(*arrays.split_on_whitespace(spaced_sentences), book_ids)

    @functools.cached_property
    def digest(self) -> str:
        """A fingerprint of the words and of the sentence and book boundaries."""
        word_bytes, word_offsets = arrays.unpack_runs(self.words, np.uint8)
        parts = word_bytes, word_offsets, self.offsets, arrays.find_run_starts(self.book_ids)
        return compute_hex_fingerprint(*(part.tobytes() for part in parts))

    def take(self, sentence_indices: np.ndarray) -> "UnlabeledCorpus":
        lengths = np.diff(self.offsets)[sentence_indices]
        words = self.words.take(arrays.concatenate_ranges(self.offsets[sentence_indices], lengths))
        return UnlabeledCorpus(words, arrays.compute_offsets(lengths), self.book_ids[sentence_indices])

    def split_long_sentences(self) -> "UnlabeledCorpus":
        """Split sentences evenly into parts of at most `MAX_PASSAGE_WORDS`, and drop the empty ones."""
        lengths = np.diff(self.offsets)
        counts = -(-lengths // MAX_PASSAGE_WORDS)
        sentences = arrays.compute_run_ids(counts)
        starts = self.offsets[sentences] + arrays.compute_run_indices(counts) * lengths[sentences] // counts[sentences]
        return UnlabeledCorpus(self.words, np.append(starts, len(self.words)), self.book_ids[sentences])

    def find_passage_offsets(self) -> np.ndarray:
        """Pack consecutive sentences of a book into passages, and return their offsets, counted in sentences.

        Call `split_long_sentences` first.
        """
        starts, capacity, is_book_start = [], 0, arrays.find_run_starts(self.book_ids).tolist()
        for index, length in enumerate(np.diff(self.offsets).tolist()):
            if is_book_start[index] or length > capacity:
                starts.append(index)
                capacity = MAX_PASSAGE_WORDS
            capacity -= length
        return np.array([*starts, len(self.book_ids)])

    def sample_passages(self, token_count: int, seed: int) -> "UnlabeledCorpus":
        """Return random passages with about `token_count` tokens, or the whole corpus if it is no larger."""
        if len(self.words) <= token_count:
            return self
        corpus = self.split_long_sentences()
        passages = corpus.find_passage_offsets()
        return corpus._take_passages(passages, np.random.default_rng(seed).permutation(len(passages) - 1), token_count)

    def select_diverse_passages(self, token_count: int, seed: int) -> "UnlabeledCorpus":
        """Return passages with about `token_count` tokens, chosen to include a few occurrences of many word types."""
        corpus = self.split_long_sentences()
        passages = corpus.find_passage_offsets()
        lengths, type_ids = np.diff(corpus.offsets[passages]), encode_folded_words(corpus.words)[1]
        passage_ranks = np.random.default_rng(seed).permutation(len(lengths))[arrays.compute_run_ids(lengths)]
        order, frequencies = np.lexsort((passage_ranks, type_ids)), np.bincount(type_ids)
        occurrence_ranks = np.empty(len(type_ids))
        occurrence_ranks[order] = arrays.compute_run_indices(frequencies)
        # A word that occurs only once is usually noise, and scores 0.
        token_scores = np.minimum(frequencies[type_ids] - 1, 10) / (1 + occurrence_ranks) ** 2
        scores = np.add.reduceat(token_scores, arrays.compute_offsets(lengths)[:-1]) / (lengths + MAX_PASSAGE_WORDS / 4)
        return corpus._take_passages(passages, np.argsort(-scores, kind="stable"), token_count)

    def _take_passages(self, passages: np.ndarray, order: np.ndarray, token_count: int) -> "UnlabeledCorpus":
        """Take `passages` in `order` until they have `token_count` tokens. Each gets a book ID of its own."""
        selected = np.sort(order[: np.searchsorted(np.cumsum(np.diff(self.offsets[passages])[order]), token_count) + 1])
        sentence_counts = np.diff(passages)[selected]
        subset = self.take(arrays.concatenate_ranges(passages[selected], sentence_counts))
        return UnlabeledCorpus(subset.words, subset.offsets, arrays.compute_run_ids(sentence_counts))

    def exclude_overlapping_books(self, excluded_texts: Iterable[pa.Array]) -> "UnlabeledCorpus":
        """Remove every book that repeats a passage of any of `excluded_texts`, in any spelling."""
        hash_arrays = [compute_shingles(words)[0] for words in excluded_texts]
        excluded_hashes = np.unique(np.concatenate([[np.iinfo(np.int64).max], *hash_arrays]))
        book_offsets = arrays.compute_run_offsets(arrays.find_run_starts(self.book_ids))
        is_kept = []
        for start, end in zip(self.offsets[book_offsets[:-1]], self.offsets[book_offsets[1:]], strict=True):
            hashes, regions = compute_shingles(self.words[start:end])
            is_shared = excluded_hashes[np.searchsorted(excluded_hashes, hashes)] == hashes
            is_repeated = np.bincount(regions, is_shared) > _MAX_SHARED_SHINGLE_FRACTION * np.bincount(regions)
            is_kept.append(not is_repeated.any())
        if not any(is_kept):
            raise ZamlerError("no raw text is left: every book repeats the gold, or a text that is to be left out")
        return self.take(np.flatnonzero(np.repeat(is_kept, np.diff(book_offsets))))


def encode_folded_words(words: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct folded forms of `words`, and each word's index among them."""
    encoded_words = pc.dictionary_encode(words)
    folded = pc.dictionary_encode(arrays.map_lines(fold, pc.replace_substring(encoded_words.dictionary, "\n", " ")))
    return folded.dictionary, arrays.to_numpy(folded.indices)[arrays.to_numpy(encoded_words.indices)]


def read_unlabeled_corpus(locations: Sequence[str], settings: Settings) -> UnlabeledCorpus:
    """Read and tokenise the books at `locations` without Spark, omitting page headers."""
    pages: list[str] = []
    book_ids = []
    for location in locations:
        for file in find_files(files.make_absolute(location), settings.ingest.encoding, settings.ingest.max_file_mb)[0]:
            for entry, book_pages in file.read_entries():
                if entry.kind == REJECT:
                    raise ZamlerError(f"{entry.source}: {entry.reason}")
                book_ids += [len(pages)] * len(book_pages)
                pages += [page.text for page in book_pages]
    tokens = get_tokenizer(settings.tokenize).tokenize(pa.array(pages, pa.string()), np.array(book_ids, int))
    sentence_books = np.array(book_ids, int)[tokens.line_pages[tokens.first_lines]]
    corpus = UnlabeledCorpus(tokens.words.dictionary_decode(), tokens.sentence_offsets, sentence_books)
    return corpus.take(np.flatnonzero(~tokens.is_header[tokens.first_lines]))
