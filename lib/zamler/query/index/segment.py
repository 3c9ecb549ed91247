"""Read access to one segment of the index, whose data is loaded on demand.

A "position" is a token's 0-based index in the segment. A "region" is one book's body or its headers.
"""

import functools
import mmap
import threading
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from zamler.nlp.annotation import IndexedAttribute
from zamler.nlp.annotations import get_annotation_attributes
from zamler.query.cql.lexer import QueryError
from zamler.query.index.bitmaps import pack_mask
from zamler.query.index.codecs import ATTRIBUTE_READERS, EncodedAttribute
from zamler.query.index.dictionary import Dictionary
from zamler.query.index.layout import SENTENCES_PER_BLOCK, SegmentContents, unpack_word_ids
from zamler.query.index.parts import ParquetSource, PartReader, RowGroupAddress
from zamler.query.index.postings import PostingsReader
from zamler.util.arrays import compute_offsets, find_run_starts, to_numpy, unpack_runs
from zamler.util.lazy import lazy_property

BYTES_PER_TOKEN = 10  # in memory when fully loaded, including the dictionary and common tags' bitmaps
# Words dominate the read time, and a query on tags needs them only for the lines that it shows.
_WORD_COLUMNS, _TAG_COLUMNS = ("word_ranks", "word_ids"), ("tag_ids", "sentence_lengths")

Attributes = Mapping[str, IndexedAttribute]


class Segment:
    def __init__(
        self, number: int, sources: Mapping[str, Sequence[ParquetSource]], attributes: Attributes | None = None
    ) -> None:
        """Open the segment whose Parquet files are `sources`, by part. Without `postings`, words are found by a scan.

        `attributes` defaults to `get_annotation_attributes()`. A Spark worker must be given the driver's result.
        """
        self.number, self.has_postings, self._sources = number, "postings" in sources, sources
        self.attributes = get_annotation_attributes() if attributes is None else attributes
        self._postings = PostingsReader(PartReader(sources.get("postings", ())))
        self._forward = PartReader(sources["forward"])
        self.contents = msgspec.json.decode(self._read_row("contents", ["contents"])["contents"], type=SegmentContents)
        self.tags, self.dictionary = self.contents.tags, Dictionary(PartReader(sources["words"]), self.contents)
        self.block_offsets = compute_offsets(np.array(self.contents.token_counts))
        self.token_count = int(self.block_offsets[-1])
        self._tag_bitmaps: dict[int, np.ndarray] = {}
        self._annotations: dict[str, EncodedAttribute] = {}
        self._token_cache: _TokenCache | None = None
        self._lock = threading.Lock()
        read_lines = functools.partial(_read_lines, self._forward, self.block_offsets)
        self._get_lines = functools.lru_cache(maxsize=16)(read_lines)

    @classmethod
    def from_rows(cls, rows: pa.Table, attributes: Attributes | None = None) -> "Segment":
        """Open a segment from all its `rows` of the index, in any order, as Spark passes them to a worker."""
        sources = {}
        for part in pc.unique(rows["part"]).to_pylist():
            buffer = pa.BufferOutputStream()
            part_rows = rows.filter(pc.equal(rows["part"], part)).sort_by("block")
            pq.write_table(part_rows, buffer, 64, compression="none", use_dictionary=False, write_statistics=["block"])
            sources[part] = [buffer.getvalue()]
        return cls(rows["segment"][0].as_py(), sources, attributes)

    def get_word_ids(self, positions: np.ndarray | None = None) -> np.ndarray:
        """Return the word ids at `positions`, or of all tokens."""
        ids = self._load_tokens(positions, _WORD_COLUMNS).word_ids
        return ids if positions is None else ids[positions]

    def get_tag_ids(self, positions: np.ndarray | None = None) -> np.ndarray:
        """Return the tag ids at `positions`, or of all tokens."""
        ids = self._load_tokens(positions).tag_ids
        return ids if positions is None else ids[positions]

    def get_annotation(self, name: str) -> EncodedAttribute:
        """Return the values of the attribute `name`, a key of `attributes`. Raise `QueryError` if it is not indexed."""
        if name not in self._annotations:
            stage, part, column = self.attributes[name]
            reader = ATTRIBUTE_READERS[column.codec]
            if not (row := self._read_row(part, reader.columns)):
                names = " or ".join(f"`{key}`" for key, other in self.attributes.items() if other.stage == stage)
                raise QueryError(f"this index has no {names}; run the {stage} job first")
            self._annotations[name] = reader(row, self.dictionary, self.get_word_ids)
        return self._annotations[name]

    def _read_row(self, part_name: str, columns: list[str]) -> dict[str, bytes]:
        """Return `columns` of a part that has one row, or an empty dictionary if the segment lacks the part."""
        part = PartReader(self._sources.get(part_name, ()))
        return part.read_row_group(part.row_groups[0], columns).to_pylist()[0] if part.row_groups else {}

    def find_blocks(self, positions: np.ndarray) -> np.ndarray:
        """Return the number of the block that contains each of `positions`."""
        return np.searchsorted(self.block_offsets, positions, "right") - 1

    def find_sentence_bounds(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the `sentence_id`, the start and the exclusive end of the sentence at each of `positions`."""
        starts = self._load_tokens(positions).sentence_starts
        address = np.searchsorted(starts, positions.astype(starts.dtype), "right") - 1
        sentence_ids = self._first_sentence_ids[address // SENTENCES_PER_BLOCK] + address % SENTENCES_PER_BLOCK
        return sentence_ids, starts[address], starts[address + 1]

    def find_region_bounds(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and the exclusive end of the region at each of `positions`.

        No hit or context crosses them.
        """
        region_indices = np.searchsorted(self._region_offsets, positions, "right") - 1
        return self._region_offsets[region_indices], self._region_offsets[region_indices + 1]

    def find_sentence_start(self, doc_id: str, sentence_id: int) -> int | None:
        """Return the position of a sentence's first token, or None if the book `doc_id` has no such sentence."""
        is_in_book = self.block_book_indices == self.contents.books.index(doc_id)
        blocks = np.flatnonzero(is_in_book & (self._first_sentence_ids <= sentence_id))
        if not len(blocks) or (index := sentence_id - self._first_sentence_ids[blocks[-1]]) >= SENTENCES_PER_BLOCK:
            return None
        sentence_starts = self._load_tokens(self.block_offsets[blocks[-1:]]).sentence_starts
        start = sentence_starts[blocks[-1] * SENTENCES_PER_BLOCK + index]
        return int(start) if start < self.block_offsets[blocks[-1] + 1] else None

    def find_pages_and_lines(self, positions: np.ndarray) -> np.ndarray:
        """Return the printed page and line of each of `positions`, as an array of shape (len(positions), 2)."""
        pages_and_lines = np.empty((len(positions), 2), np.int32)
        groups = self._block_row_groups[self.find_blocks(positions)]
        for group in set(groups.tolist()):
            starts, lines = self._get_lines(self._forward.row_groups[group])
            pages_and_lines[groups == group] = lines[np.searchsorted(starts, positions[groups == group], "right") - 1]
        return pages_and_lines

    def find_word_positions(self, word_ids: np.ndarray) -> np.ndarray:
        """Return the unsorted positions of all occurrences of `word_ids`, using the postings."""
        words = zip(word_ids.tolist(), self.dictionary.get_words(word_ids).to_pylist(), strict=True)
        pairs = ((word, self.tags[tag]) for word_id, word in words for tag in self.dictionary.get_tag_ids(word_id))
        postings = [self._postings.read_postings(word, tag) for word, tag in pairs]
        sentences, positions = map(np.concatenate, zip(*postings, strict=True))
        starts = self._load_tokens(self.block_offsets[sentences // SENTENCES_PER_BLOCK]).sentence_starts
        return starts[sentences] + positions

    def get_tag_bitmap(self, tag_id: int) -> np.ndarray:
        """Return the cached bitmap of the tokens with the tag `tag_id`."""
        if tag_id not in self._tag_bitmaps:
            self._tag_bitmaps[tag_id] = pack_mask(self.get_tag_ids() == tag_id)
        return self._tag_bitmaps[tag_id]

    @lazy_property
    def sentence_boundaries(self) -> np.ndarray:
        """A bitmap of the first position of each sentence, and of the segment's end."""
        return self._build_boundary_bitmap(self._load_tokens(None).sentence_starts)

    @lazy_property
    def region_boundaries(self) -> np.ndarray:
        """A bitmap of the first position of each region, and of the segment's end."""
        return self._build_boundary_bitmap(self._region_offsets)

    @lazy_property
    def block_book_indices(self) -> np.ndarray:
        return np.array(self.contents.book_indices)

    @lazy_property
    def is_header(self) -> np.ndarray:
        return np.array(self.contents.is_header)

    @lazy_property
    def _first_sentence_ids(self) -> np.ndarray:
        return np.array(self.contents.first_sentence_ids)

    @lazy_property
    def _region_offsets(self) -> np.ndarray:
        return self.block_offsets[np.append(find_run_starts(self.block_book_indices, self.is_header), True)]

    @lazy_property
    def _block_row_groups(self) -> np.ndarray:
        """The row group index of each block.

        A row group has consecutive blocks unless another tool rewrote the table.
        """
        groups = np.empty(len(self.block_offsets) - 1, int)
        ranges = self._forward.get_value_ranges("block")
        is_in_order = sum(last - first + 1 for first, last in ranges) == len(groups)
        for index, (group, (first, last)) in enumerate(zip(self._forward.row_groups, ranges, strict=True)):
            if is_in_order:
                groups[first : last + 1] = index
            else:
                groups[to_numpy(self._forward.read_row_group(group, ["block"])[0])] = index
        return groups

    def _build_boundary_bitmap(self, positions: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.token_count + 1, bool)
        mask[positions] = True
        return pack_mask(mask)

    def _load_tokens(self, positions: np.ndarray | None, columns: tuple[str, str] = _TAG_COLUMNS) -> "_TokenCache":
        """Ensure that the cache has `columns` for the tokens at `positions`, or for all tokens, and return it."""
        with self._lock:
            if self._token_cache is None:
                self._token_cache = _TokenCache(self.block_offsets, self.contents, len(self._forward.row_groups))
            cache = self._token_cache
            if unread := cache.unread_row_groups[columns]:
                required = unread
                if positions is not None and len(positions) <= self.token_count // 100:
                    required = set(self._block_row_groups[self.find_blocks(positions)].tolist())
                fill = cache.fill_words if columns == _WORD_COLUMNS else cache.fill_tags_and_sentences
                for group in sorted(unread & required):
                    rows = self._forward.read_row_group(self._forward.row_groups[group], ["block", *columns])
                    for row in zip(*(column.to_pylist() for column in rows.columns), strict=True):
                        fill(*row)
                    unread.remove(group)
        return cache


def _read_lines(forward: PartReader, block_offsets: np.ndarray, row_group: RowGroupAddress) -> tuple[np.ndarray, ...]:
    """Return the ascending start positions of the printed lines in `row_group`, and the (page, line) of each."""
    rows = forward.read_row_group(row_group, ["block", "lines"])
    values, offsets = unpack_runs(rows["lines"], "<i4")
    lines, token_offsets = values.reshape(-1, 3), compute_offsets(values[2::3])
    shifts = block_offsets[to_numpy(rows["block"])] - token_offsets[offsets[:-1] // 3]
    starts = token_offsets[:-1] + np.repeat(shifts, np.diff(offsets) // 3)
    order = np.argsort(starts, kind="stable")
    return starts[order], lines[order, :2]


class _TokenCache:
    """The decoded `forward` part. Unwritten pages use no memory, so the arrays have their full size from the start."""

    def __init__(self, block_offsets: np.ndarray, contents: SegmentContents, row_group_count: int) -> None:
        self._block_offsets = block_offsets
        self.unread_row_groups = {columns: set(range(row_group_count)) for columns in (_WORD_COLUMNS, _TAG_COLUMNS)}
        self._frequent_word_ids = np.array(contents.frequent_word_ids, np.int32)
        self.word_ids = _allocate_lazily(block_offsets[-1], np.int32)
        self.tag_ids = _allocate_lazily(block_offsets[-1], np.uint8 if len(contents.tags) <= 256 else np.uint16)
        # Indexed by sentence address. Unused addresses hold their block's end, so that the array is sorted.
        self.sentence_starts = np.repeat(block_offsets.astype(np.int32), SENTENCES_PER_BLOCK)[SENTENCES_PER_BLOCK - 1 :]

    def fill_words(self, block: int, ranks: bytes, word_ids: bytes) -> None:
        start, end = self._block_offsets[block : block + 2]
        unpack_word_ids(ranks, word_ids, self._frequent_word_ids, self.word_ids[start:end])

    def fill_tags_and_sentences(self, block: int, tag_ids: bytes, lengths: bytes) -> None:
        start, end = self._block_offsets[block : block + 2]
        self.tag_ids[start:end] = np.frombuffer(tag_ids, self.tag_ids.dtype)
        ends = start + np.frombuffer(lengths, "<i4").cumsum()
        self.sentence_starts[block * SENTENCES_PER_BLOCK + 1 :][: len(ends)] = ends


def _allocate_lazily(count: int, dtype: type) -> np.ndarray:
    """Return `count` zeros in anonymous memory. NumPy would use huge pages, each cleared in full on its first write."""
    return np.frombuffer(mmap.mmap(-1, int(count) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY), dtype)
