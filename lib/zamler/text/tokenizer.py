"""Split pages into tokens and sentences.

A *chunk* is a string between spaces. The token grammar runs once for each distinct chunk.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.text.characters import NOTE_MARK, PARAGRAPH_END, POINTS
from zamler.text.cleaning import VISIBLE
from zamler.text.hyphenation import join_broken_words
from zamler.text.language import TokenizerRules
from zamler.text.layout import find_headers
from zamler.text.letter_spacing import LetterSpacingJoiner, find_spaced_lines
from zamler.text.quotations import find_quotations, split_closing_marks
from zamler.text.sentences import find_sentence_starts
from zamler.text.word_counts import WordCounter
from zamler.text.words import WordSplitter
from zamler.util import arrays

_MIN_BYTES_FOR_NUMBA = 16 << 20  # for a smaller input, importing numba takes more time than it saves
_LETTERS, _MARKS = f"[א-תװ-ײ][א-תװ-ײ{POINTS}]*", ",;:!?."
_PLAIN_CHUNK = f"^{_LETTERS}(?:[-־]{_LETTERS})*(?:[-־]|[{_MARKS}])?$"


class _ChunkTokens(NamedTuple):
    """The tokens of several chunks, concatenated."""

    tokens: pa.Array
    has_space_before: np.ndarray
    counts: np.ndarray  # the number of tokens of each chunk


@dataclass(frozen=True)
class Tokens:
    """The tokens of some books. Each book has its body, then its notes, then its headers (one sentence each)."""

    words: pa.DictionaryArray
    has_space_before: np.ndarray  # for each token: whether a space or a line break precedes it
    token_lines: np.ndarray  # for each token: the index of its line, in the per-line arrays below
    sentence_offsets: np.ndarray
    line_pages: np.ndarray  # for each line: the index of its page in the input
    line_numbers: np.ndarray  # for each line: counted from 1 on each page
    is_header: np.ndarray  # for each line
    dependent_lines: np.ndarray  # the lines that start inside a broken word or a single-quoted span

    @property
    def first_lines(self) -> np.ndarray:
        """The index of the line on which each sentence starts."""
        return self.token_lines[self.sentence_offsets[:-1]]

    def to_sentences(self) -> pa.ListArray:
        """Return the list of words of each sentence."""
        return arrays.to_list_array(self.words.dictionary_decode(), self.sentence_offsets)

    def to_reading_order(self) -> pa.ListArray:
        """Return the sentences sorted by their first line, for output that does not distinguish regions."""
        return self.to_sentences().take(np.argsort(self.first_lines, kind="stable"))

    def to_stored_strings(self) -> pa.Array:
        """Return each sentence as one string.

        Tokens are separated by a space if the book has one, and else by a tab.
        """
        types = self.words.dictionary
        forms = pa.concat_arrays([pc.binary_join_element_wise(separator, types, "") for separator in ("\t", " ", "")])
        form_indices = self.has_space_before.astype(np.int32)
        form_indices[self.sentence_offsets[:-1]] = 2
        token_strings = forms.take(arrays.to_numpy(self.words.indices) + form_indices * len(types))
        return pc.binary_join(arrays.to_list_array(token_strings, self.sentence_offsets), "")


class Tokenizer:
    """Splits pages into tokens and sentences by the `rules` of one language."""

    def __init__(self, rules: TokenizerRules) -> None:
        self.splitter = WordSplitter(rules.abbreviations, rules.clitics)
        self._rules, self._letter_joiner = rules, LetterSpacingJoiner(rules.common_words)

    def tokenize(self, pages: pa.Array, page_books: np.ndarray | None = None) -> Tokens:
        """Tokenise `pages`. `page_books` identifies each page's book; by default all pages are one book.

        Sentences continue across lines and pages. They end at a stop, or at the end of a paragraph or book.
        """
        books = np.zeros(len(pages), np.int64) if page_books is None else np.cumsum(arrays.find_run_starts(page_books))
        lines, page_offsets = arrays.flatten_lists(pc.split_pattern(pages, "\n"))
        line_pages = np.repeat(np.arange(len(pages)), np.diff(page_offsets))
        is_nonblank = arrays.has_pattern(lines, VISIBLE)
        nonblank_lines = np.flatnonzero(is_nonblank)
        is_note = arrays.to_numpy(pc.starts_with(lines, NOTE_MARK))
        is_header = find_headers(lines, nonblank_lines, line_pages, books)

        # Each book has three text flows, which are tokenised in this order: body, notes and headers.
        flow_ids = (3 * books[line_pages] + np.where(is_header, 2, is_note))[nonblank_lines]
        flow_order = np.argsort(flow_ids, kind="stable")
        order = nonblank_lines[flow_order]
        line_books = books[line_pages[order]]
        is_note_start = is_note[order] & arrays.find_run_starts(flow_order - np.arange(len(order)), line_pages[order])
        is_flow_start = arrays.find_run_starts(flow_ids[flow_order]) | is_header[order] | is_note_start
        counter = WordCounter()
        chunks, line_offsets = self._split_lines(lines.take(order), line_books, counter)
        continuation_lines = np.flatnonzero(~is_flow_start)
        chunks = join_broken_words(chunks, line_offsets, continuation_lines, line_books, counter, self._rules)
        words, has_space_before, chunk_offsets = self._split_chunks(chunks, counter.clean_types(chunks))

        first_tokens = chunk_offsets[line_offsets]
        # OCR often reports a paragraph end in the middle of a word, whose second half is now on the previous line.
        is_mid_word = chunk_offsets[line_offsets[:-1] + 1] == first_tokens[:-1]
        follows_break = _find_paragraph_starts(lines, order, is_nonblank, line_pages, page_offsets)
        is_paragraph_start = np.zeros(len(words) + 1, bool)
        is_paragraph_start[first_tokens[:-1][is_flow_start | (follows_break & ~is_mid_word)]] = True
        token_lines = np.repeat(order.astype(np.int32), np.diff(first_tokens))

        quotations = find_quotations(words, has_space_before, is_paragraph_start[:-1])
        is_mid_quotation = quotations.contains(first_tokens[:-1])
        if len(ends := quotations.attached_ends):
            words, has_space_before = split_closing_marks(words, has_space_before, ends)
            token_lines = np.insert(token_lines, ends + 1, token_lines[ends])
            is_paragraph_start = np.insert(is_paragraph_start, ends + 1, False)
        is_sentence_start = find_sentence_starts(words, has_space_before, is_paragraph_start[:-1])
        return Tokens(
            words=words,
            has_space_before=has_space_before,
            token_lines=token_lines,
            sentence_offsets=arrays.compute_run_offsets(is_sentence_start),
            line_pages=line_pages,
            line_numbers=np.arange(len(lines)) - page_offsets[line_pages] + 1,
            is_header=is_header,
            dependent_lines=order[is_mid_word | is_mid_quotation],
        )

    def tokenize_stream(self, blocks: Iterable[str]) -> Iterator[pa.ListArray]:
        """Yield the sentences of one long text that arrives as `blocks` of whole lines. Each block counts as a book."""
        buffered_text = ""
        for block in blocks:
            if buffered_text:
                sentences, buffered_text = self._split_complete_sentences(buffered_text)
                yield sentences
            buffered_text += block
        yield self.tokenize(pa.array(buffered_text.split("\f"))).to_reading_order()

    def _split_complete_sentences(self, text: str) -> tuple[pa.ListArray, str]:
        """Return the sentences of `text` that no later text can change, and the remaining text.

        The cut is before the last line that starts with a new sentence.
        """
        pages = text.split("\f")
        tokens = self.tokenize(pa.array(pages))
        lines = tokens.first_lines
        is_line_start = arrays.find_run_starts(tokens.token_lines)[tokens.sentence_offsets[:-1]]
        cut_lines = lines[is_line_start & ~tokens.is_header[lines] & ~np.isin(lines, tokens.dependent_lines)]
        if len(cut_lines) == 0:
            return tokens.to_sentences()[:0], text
        page = tokens.line_pages[cut_lines[-1]]
        rest_of_page = pages[page].split("\n", tokens.line_numbers[cut_lines[-1]] - 1)[-1]
        sentence_count = np.count_nonzero(lines < cut_lines[-1])
        return tokens.to_reading_order()[:sentence_count], "\f".join([rest_of_page, *pages[page + 1 :]])

    def _split_lines(
        self, lines: pa.Array, line_books: np.ndarray, counter: WordCounter
    ) -> tuple[pa.DictionaryArray, np.ndarray]:
        """Return the chunks of `lines` and each line's offset among them. A letter-spaced word is one chunk."""
        chunks, offsets = _encode_chunks(lines)
        if not len(spaced_lines := find_spaced_lines(chunks, offsets)):
            return chunks, offsets
        starts, chunk_counts = offsets[:-1].copy(), np.diff(offsets)
        chunk_books = np.repeat(line_books, chunk_counts)
        count_words = functools.partial(counter.count_words, chunks=chunks, chunk_books=chunk_books)
        joined_lines = self._letter_joiner.join_letters(
            lines.take(spaced_lines), line_books[spaced_lines], np.bincount(line_books, chunk_counts), count_words
        )
        new_chunks, new_offsets = _encode_chunks(joined_lines)
        starts[spaced_lines], chunk_counts[spaced_lines] = len(chunks) + new_offsets[:-1], np.diff(new_offsets)
        types = pc.dictionary_encode(pa.concat_arrays([chunks.dictionary, new_chunks.dictionary]))
        new_ids = arrays.to_numpy(types.indices)[len(chunks.dictionary) :][arrays.to_numpy(new_chunks.indices)]
        type_ids = np.append(arrays.to_numpy(chunks.indices), new_ids)[arrays.concatenate_ranges(starts, chunk_counts)]
        joined_chunks = pa.DictionaryArray.from_arrays(arrays.to_arrow(type_ids), types.dictionary)
        return joined_chunks, arrays.compute_offsets(chunk_counts)

    def _split_chunks(
        self, chunks: pa.DictionaryArray, types: pa.Array
    ) -> tuple[pa.DictionaryArray, np.ndarray, np.ndarray]:
        """Return the tokens of `chunks`, whether each has a space before it, and each chunk's offset among them.

        `types` is the cleaned dictionary of `chunks`.
        """
        is_plain = arrays.has_pattern(types, _PLAIN_CHUNK).copy()  # most types are, and bypass the grammar
        has_period = is_plain & arrays.to_numpy(pc.ends_with(types, "."))
        is_plain[has_period] = ~self.splitter.may_be_abbreviation(types.filter(arrays.to_arrow(has_period)))
        plain_types, other_types = types.filter(arrays.to_arrow(is_plain)), types.filter(arrays.to_arrow(~is_plain))
        parts = _split_plain(plain_types), self._split_by_grammar(other_types)
        tokens = pc.dictionary_encode(pa.concat_arrays([part.tokens for part in parts]))
        has_space_before = np.concatenate([part.has_space_before for part in parts])
        type_offsets = arrays.compute_offsets(np.concatenate([part.counts for part in parts]))

        type_indices = np.where(is_plain, np.cumsum(is_plain), np.count_nonzero(is_plain) + np.cumsum(~is_plain)) - 1
        chunk_types = type_indices.take(arrays.to_numpy(chunks.indices))
        counts = np.diff(type_offsets).take(chunk_types)
        token_indices = arrays.concatenate_ranges(type_offsets.take(chunk_types), counts)
        words = pa.DictionaryArray.from_arrays(arrays.to_numpy(tokens.indices)[token_indices], tokens.dictionary)
        return words, has_space_before[token_indices], arrays.compute_offsets(counts)

    def _split_by_grammar(self, chunks: pa.Array) -> _ChunkTokens:
        """Split `chunks` into tokens with the full token grammar."""
        items = self.splitter.split_text(arrays.join_lines(chunks) + "\n")
        is_space = arrays.to_numpy(pc.utf8_is_space(items))
        ends = np.cumsum(~is_space)[arrays.to_numpy(pc.equal(items, "\n"))]
        has_space_before = np.append(True, is_space[:-1])[~is_space]
        return _ChunkTokens(items.filter(arrays.to_arrow(~is_space)), has_space_before, np.diff(ends, prepend=0))


def _split_plain(chunks: pa.Array) -> _ChunkTokens:
    """Split `chunks` that match `_PLAIN_CHUNK` into a word and at most one trailing punctuation mark."""
    words = pc.ascii_rtrim(chunks, _MARKS)
    has_mark = arrays.to_numpy(pc.binary_length(words)) < arrays.to_numpy(pc.binary_length(chunks))
    marks = pc.utf8_slice_codeunits(chunks.filter(arrays.to_arrow(has_mark)), -1)
    order = np.insert(np.arange(len(words)), np.flatnonzero(has_mark) + 1, len(words) + np.arange(len(marks)))
    return _ChunkTokens(pa.concat_arrays([words, marks]).take(arrays.to_arrow(order)), order < len(words), 1 + has_mark)


def _encode_chunks(lines: pa.Array) -> tuple[pa.DictionaryArray, np.ndarray]:
    """Return the visible chunks of `lines`, dictionary-encoded, and each line's offset among them."""
    if lines.nbytes > _MIN_BYTES_FOR_NUMBA:
        from zamler.text.word_encoding import encode_words

        chunks, offsets = encode_words(lines)
    else:
        items, offsets = arrays.split_on_whitespace(lines)
        chunks = pc.dictionary_encode(items)
    is_visible = arrays.has_pattern(chunks.dictionary, VISIBLE)[arrays.to_numpy(chunks.indices)]
    return chunks.filter(pa.array(is_visible)), arrays.compute_offsets(is_visible)[offsets]


def _find_paragraph_starts(
    lines: pa.Array, order: np.ndarray, is_nonblank: np.ndarray, line_pages: np.ndarray, page_offsets: np.ndarray
) -> np.ndarray:
    """Return whether each line in `order` (indices into `lines`, in reading order) starts a paragraph.

    Blank lines at the edge of a page are ignored, so a page's first line starts one only after a `PARAGRAPH_END`.
    """
    is_closed = arrays.to_numpy(pc.ends_with(lines, PARAGRAPH_END))
    is_note = arrays.to_numpy(pc.starts_with(lines, NOTE_MARK))
    break_counts, previous_lines = arrays.compute_offsets((is_closed & ~is_note) | ~is_nonblank), np.roll(order, 1)
    closes_page = is_closed[page_offsets[line_pages[previous_lines] + 1] - 1]
    follows_break = (break_counts[order] > break_counts[previous_lines]) | is_closed[previous_lines]
    return np.where(arrays.find_run_starts(line_pages[order]), closes_page, follows_break)


def split_tokenized(text: str) -> pa.ListArray:
    """Return one sentence for each non-blank line of `text`, split at white space and otherwise unchanged."""
    lines = pc.split_pattern(pa.array([text]), "\n").flatten()
    items, offsets = arrays.split_on_whitespace(lines)
    is_token = arrays.to_numpy(pc.binary_length(items)) > 0
    token_offsets = arrays.compute_offsets(is_token)[offsets]
    return arrays.to_list_array(items.filter(pa.array(is_token)), token_offsets[arrays.find_run_starts(token_offsets)])
