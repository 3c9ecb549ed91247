"""A segment's distinct words, sorted by folded form. Blocks are read on demand."""

import bisect
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.query.index.layout import WORDS_PER_BLOCK, SegmentContents
from zamler.query.index.parts import PartReader
from zamler.text.folding import fold
from zamler.util.arrays import map_lines, split_lines, to_arrow, to_arrow_strings, to_numpy
from zamler.util.lazy import lazy_property

MAX_POINT_LOOKUPS = 2_000  # for more words than this, reading every block is faster


class Dictionary:
    def __init__(self, part: PartReader, contents: SegmentContents) -> None:
        self._part, self._first_keys, self.word_count = part, contents.first_keys, contents.word_count
        self._blocks: dict[tuple[str, int], bytes] = {}
        self._line_ends: dict[tuple[str, int], np.ndarray] = {}
        self._keys: dict[int, list[bytes]] = {}

    def find_ids(self, folded_words: Iterable[str]) -> np.ndarray:
        """Return the ascending ids of the words whose folded form is in `folded_words`."""
        ids: list[int] = []
        for key in folded_words:
            first_block, encoded_key = max(bisect.bisect_left(self._first_keys, key) - 1, 0), key.encode()
            for block in range(first_block, bisect.bisect_right(self._first_keys, key)):
                keys, first_id = self._get_folded_block(block), block * WORDS_PER_BLOCK
                start, end = bisect.bisect_left(keys, encoded_key), bisect.bisect_right(keys, encoded_key)
                ids += range(first_id + start, first_id + end)
        return np.array(sorted(ids), np.int64)

    def get_words(self, ids: np.ndarray) -> pa.Array:
        """Return the spelling of each of `ids`."""
        if "spellings" in vars(self) or len(ids) > MAX_POINT_LOOKUPS:
            return self.spellings.take(to_arrow(ids))
        words_by_id = {word_id: self._read_line("words", word_id).decode() for word_id in set(ids.tolist())}
        return to_arrow_strings(map(words_by_id.__getitem__, ids.tolist()))

    def get_tag_ids(self, word_id: int) -> list[int]:
        """Return the ids of the tags with which the word `word_id` occurs."""
        return list(map(int, self._read_line("word_tags", word_id).split()))

    def count_tokens(self, ids: np.ndarray) -> int:
        """Return the total number of occurrences of the words `ids`."""
        if len(ids) > MAX_POINT_LOOKUPS:
            return int(self._token_counts[ids].sum())
        addresses = (divmod(word_id, WORDS_PER_BLOCK) for word_id in ids.tolist())
        return sum(int(np.frombuffer(self._read_block("word_counts", block), "<i4")[i]) for block, i in addresses)

    @lazy_property
    def spellings(self) -> pa.Array:
        return split_lines(b"\n".join(self._read_all_blocks("words")).decode())

    @lazy_property
    def folded(self) -> pa.Array:
        return map_lines(fold, self.spellings)

    @lazy_property
    def canonical_ids(self) -> np.ndarray:
        """For each word, the lowest id of a word with the same folded form."""
        is_first = np.append(True, to_numpy(pc.not_equal(self.folded[1:], self.folded[:-1])))
        return np.maximum.accumulate(np.arange(self.word_count, dtype=np.int32) * is_first)

    @lazy_property
    def roman(self) -> pa.Array:
        from zamler.nlp.transliterator.transliteration import romanize_lines

        return map_lines(romanize_lines, self.spellings)

    @lazy_property
    def _token_counts(self) -> np.ndarray:
        return np.frombuffer(b"".join(self._read_all_blocks("word_counts")), "<i4")

    def _get_folded_block(self, block_number: int) -> list[bytes]:
        if block_number not in self._keys:
            self._keys[block_number] = fold(self._read_block("words", block_number).decode()).encode().split(b"\n")
        return self._keys[block_number]

    def _read_line(self, column: str, word_id: int) -> bytes:
        """Return the entry of `word_id` in `column`, whose blocks have a line for each word."""
        block_number, index = divmod(word_id, WORDS_PER_BLOCK)
        if (column, block_number) not in self._line_ends:
            is_end = np.frombuffer(b"\n%b\n" % self._read_block(column, block_number), np.uint8) == ord("\n")
            self._line_ends[column, block_number] = np.flatnonzero(is_end).astype(np.int32)
        start, end = self._line_ends[column, block_number][index : index + 2].tolist()
        return self._blocks[column, block_number][start : end - 1]

    def _read_all_blocks(self, column: str) -> list[bytes]:
        return [self._read_block(column, block_number) for block_number in range(len(self._first_keys))]

    def _read_block(self, column: str, block_number: int) -> bytes:
        """Return one block of `column`, and cache the other blocks of its row group."""
        for group in () if (column, block_number) in self._blocks else self._part.find_row_groups(block=block_number):
            rows = self._part.read_row_group(group, ["block", column]).to_pylist()
            self._blocks |= {(column, row["block"]): row[column] for row in rows}
        return self._blocks[column, block_number]
