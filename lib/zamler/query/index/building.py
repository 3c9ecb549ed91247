"""Build one segment of the index from the tagged sentences of its books. docs/design/index.md describes the layout."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.nlp.annotation import HEAD_DTYPE, Codec, IndexedAttribute
from zamler.query.index import layout
from zamler.text.folding import fold
from zamler.text.tags import split_tag
from zamler.text.word_encoding import encode_words
from zamler.util import arrays
from zamler.util.arrays import combine_chunks, compute_run_indices, concatenate_ranges, pack_runs, to_numpy
from zamler.util.jit import kernel

_ROWS_PER_BATCH = 50_000
_MAX_WORDS, _MAX_LABELS = 1 << 24, 1 << 16  # their ids have three and two bytes

Columns = dict[str, Any]  # the rows of one part, as an array or a list for each column that it fills


@dataclass(frozen=True)
class _EncodedSegment:
    """A segment's tokens as indices into the sorted `words` and `tags`."""

    words: pa.Array
    tags: list[str]
    word_ids: np.ndarray
    tag_ids: np.ndarray
    sentence_offsets: np.ndarray
    block_offsets: np.ndarray  # into the sentences; `sentence_offsets` index the tokens


def build_segment(
    number: int, tagged: pa.Table, attributes: Iterable[IndexedAttribute] = ()
) -> Iterator[pa.RecordBatch]:
    """Yield the index rows of the segment `number`, each part in its sort order.

    `tagged` has rows of the table `tagged` and the column of each of `attributes`. Each book's sentences must be
    consecutive and in reading order.
    """
    words, word_ids, sentence_offsets = _encode_sorted(tagged["words"])
    if len(words) > _MAX_WORDS:
        raise ZamlerError(f"a segment has {len(words):,} distinct words, over {_MAX_WORDS:,}: split its largest book")
    tags, tag_ids, _ = _encode_sorted(tagged["tags"])
    regions = to_numpy(pc.dictionary_encode(combine_chunks(tagged["region"])).indices)
    region_offsets = arrays.compute_run_offsets(arrays.find_run_starts(to_numpy(tagged["fingerprint"]), regions))
    is_block_start = compute_run_indices(np.diff(region_offsets)) % layout.SENTENCES_PER_BLOCK == 0
    block_offsets = arrays.compute_run_offsets(is_block_start)
    encoded = _EncodedSegment(words, tags.to_pylist(), word_ids, tag_ids, sentence_offsets, block_offsets)

    postings, folded = _PostingsBuilder(encoded), arrays.map_lines(fold, words)
    dictionary_order = to_numpy(pc.sort_indices(folded))  # stored word ids follow this order
    stored_ids = _invert_permutation(dictionary_order)
    first_keys = folded.take(dictionary_order[:: layout.WORDS_PER_BLOCK])
    frequent_ids = np.argsort(-postings.word_counts, kind="stable")[: layout.FREQUENT_WORD_COUNT]
    forward = _build_forward_part(encoded, tagged) | _build_word_columns(encoded, stored_ids, frequent_ids)
    parts = {
        "contents": _build_contents_part(encoded, forward, stored_ids[frequent_ids], first_keys),
        "forward": forward,
        "postings": postings.build_postings_part(),
        "words": postings.build_words_part(dictionary_order),
    }
    for _, part, column in attributes:
        if column.codec is Codec.SPELLING:
            columns = _encode_spellings(tagged[column.name], stored_ids[word_ids])
        else:
            columns = {Codec.LABEL: _encode_labels, Codec.HEAD: _encode_heads}[column.codec](tagged[column.name])
        parts.setdefault(part, {}).update(columns)
    schema = layout.SEGMENT_SCHEMA
    for part, columns in parts.items():
        row_count = len(next(iter(columns.values())))
        columns |= {"segment": np.full(row_count, number), "part": pa.repeat(part, row_count)}
        all_columns = {field.name: columns.get(field.name, pa.nulls(row_count, field.type)) for field in schema}
        yield from pa.table(all_columns).cast(schema).to_batches(_ROWS_PER_BATCH)


def _encode_sorted(sentences: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return (sorted distinct items, token ids, sentence offsets) for the space-separated `sentences`."""
    encoded, offsets = encode_words(sentences)
    order = to_numpy(pc.sort_indices(encoded.dictionary))
    return encoded.dictionary.take(order), _invert_permutation(order)[to_numpy(encoded.indices)], offsets


def _invert_permutation(order: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return ranks


def _build_contents_part(
    encoded: _EncodedSegment, forward: Columns, frequent_ids: np.ndarray, first_keys: pa.Array
) -> Columns:
    """Return the `contents` row.

    `frequent_ids` are stored word ids by rank; `first_keys` begin the dictionary's blocks.
    """
    books = pc.dictionary_encode(combine_chunks(forward["doc_id"]))
    contents = layout.SegmentContents(
        tags=encoded.tags,
        word_count=len(encoded.words),
        frequent_word_ids=frequent_ids.tolist(),
        first_keys=first_keys.to_pylist(),
        books=books.dictionary.to_pylist(),
        book_indices=books.indices.to_pylist(),
        is_header=pc.equal(forward["region"], "header").to_pylist(),
        first_sentence_ids=forward["sentence_id"].to_pylist(),
        token_counts=forward["token_count"].tolist(),
    )
    return {"contents": [msgspec.json.encode(contents)]}


def _build_word_columns(encoded: _EncodedSegment, stored_ids: np.ndarray, frequent_word_ids: np.ndarray) -> Columns:
    """Return the columns `word_ranks` and `word_ids` of the `forward` part.

    `stored_ids` maps a word id of `encoded` to its id in the stored dictionary.
    """
    rank_by_word_id = np.full(len(stored_ids), layout.FREQUENT_WORD_COUNT, np.uint8)
    rank_by_word_id[frequent_word_ids] = np.arange(len(frequent_word_ids))
    columns: Columns = {"word_ranks": [], "word_ids": []}
    for start, end in pairwise(encoded.sentence_offsets[encoded.block_offsets]):
        ids = encoded.word_ids[start:end]
        ranks = rank_by_word_id.take(ids)
        columns["word_ranks"].append(ranks.tobytes())
        rare_ids = stored_ids.take(ids.compress(ranks == layout.FREQUENT_WORD_COUNT))
        columns["word_ids"].append(layout.pack_word_ids(rare_ids))
    return columns


def _encode_spellings(sentences: pa.ChunkedArray, word_ids: np.ndarray) -> Columns:
    """Return the row that `SpellingAttribute` reads. `word_ids` has the stored word id of each token."""
    spellings = pc.dictionary_encode(pc.split_pattern(combine_chunks(sentences), "\t").flatten())
    pair_ids, pair_words, pair_spellings = _encode_pairs(word_ids, to_numpy(spellings.indices), word_ids.max() + 1)
    order, counts = np.argsort(pair_words, kind="stable"), np.bincount(pair_words)
    return {
        "norms": [arrays.join_lines(spellings.dictionary.take(pair_spellings[order])).encode()],
        "norm_counts": [counts.astype("<u2").tobytes()],
        "norm_choices": [compute_run_indices(counts).astype("<u2")[_invert_permutation(order)][pair_ids].tobytes()],
    }


def _encode_labels(sentences: pa.ChunkedArray) -> Columns:
    """Return the row that `LabelAttribute` reads."""
    labels, label_ids, _ = _encode_sorted(sentences)
    if len(labels) > _MAX_LABELS:
        raise ZamlerError(f"an attribute has {len(labels):,} labels in one segment, and may have {_MAX_LABELS:,}")
    return {"deprels": [arrays.join_lines(labels).encode()], "deprel_ids": [label_ids.astype("<u2").tobytes()]}


def _encode_heads(sentences: pa.ChunkedArray) -> Columns:
    """Return the row that `HeadAttribute` reads."""
    heads, offsets = arrays.unpack_runs(sentences, HEAD_DTYPE)
    distances = np.where(heads > 0, heads - 1 - compute_run_indices(np.diff(offsets)), 0)
    return {"head_distances": [distances.astype("<i2").tobytes()]}


def _build_forward_part(encoded: _EncodedSegment, tagged: pa.Table) -> Columns:
    """Return the columns of the `forward` part, except those of `_build_word_columns`."""
    first_sentences = tagged.select(["doc_id", "fingerprint", "region", "sentence_id"]).take(encoded.block_offsets[:-1])
    token_offsets = encoded.sentence_offsets[encoded.block_offsets]
    lines, line_offsets = arrays.flatten_lists(tagged["lines"])
    line_triples = np.stack([to_numpy(lines.field(name)) for name in ("page", "line", "length")], axis=1)
    return {
        **dict(zip(first_sentences.column_names, first_sentences.columns, strict=True)),
        "block": np.arange(len(first_sentences)),
        "token_count": np.diff(token_offsets),
        "sentence_lengths": pack_runs(np.diff(encoded.sentence_offsets).astype("<i4"), encoded.block_offsets),
        "tag_ids": pack_runs(encoded.tag_ids.astype("<u1" if len(encoded.tags) <= 256 else "<u2"), token_offsets),
        "lines": pack_runs(line_triples.astype("<i4").ravel(), 3 * line_offsets[encoded.block_offsets]),
    }


class _PostingsBuilder:
    """Groups the tokens of a segment by their (word, tag) pair."""

    def __init__(self, encoded: _EncodedSegment) -> None:
        self._segment = encoded
        self._token_pair_ids, word_ids, tag_ids = _encode_pairs(encoded.word_ids, encoded.tag_ids, len(encoded.words))
        self._sorted_pair_ids = np.lexsort((tag_ids, word_ids))
        self._word_ids, self._tag_ids = word_ids[self._sorted_pair_ids], tag_ids[self._sorted_pair_ids]
        self._counts = np.bincount(self._token_pair_ids)[self._sorted_pair_ids]
        self.word_counts = np.bincount(self._word_ids, self._counts).astype("<i4")

    def build_postings_part(self) -> Columns:
        """Return a row for each pair under each part of its tag, so that a lookup of RP also finds RP~VBN."""
        encoded = self._segment
        parts, part_offsets = arrays.flatten_lists(pa.array([split_tag(tag) for tag in encoded.tags]))
        part_counts = np.diff(part_offsets)[self._tag_ids]
        pair_indices = np.repeat(np.arange(len(part_counts)), part_counts)
        part_indices = concatenate_ranges(part_offsets[self._tag_ids], part_counts)
        order = np.argsort(to_numpy(pc.rank(parts, tiebreaker="dense"))[part_indices], kind="stable")
        pair_indices, part_indices = pair_indices[order], part_indices[order]

        counts, block_sizes = self._counts[pair_indices], np.diff(encoded.block_offsets)
        offsets, pair_ids = arrays.compute_offsets(counts), self._sorted_pair_ids[pair_indices]
        addresses = concatenate_ranges(np.arange(len(block_sizes)) * layout.SENTENCES_PER_BLOCK, block_sizes)
        starts = np.empty(len(self._sorted_pair_ids), np.int32)
        starts[pair_ids] = offsets[:-1]  # one row of each pair is filled, and its other rows copy that one
        token_pair_ids, sentence_offsets = self._token_pair_ids, encoded.sentence_offsets
        sentences, positions = _fill_postings(token_pair_ids, sentence_offsets, addresses, starts.copy(), offsets[-1])
        copies = np.flatnonzero(starts[pair_ids] != offsets[:-1])
        target, source = (concatenate_ranges(first[copies], counts[copies]) for first in (offsets, starts[pair_ids]))
        sentences[target], positions[target] = sentences[source], positions[source]
        return {
            "tag_part": parts.take(part_indices),
            "word": encoded.words.take(self._word_ids[pair_indices]),
            "tag": pa.array(encoded.tags).take(self._tag_ids[pair_indices]),
            "token_count": counts,
            "sentences": arrays.to_list_array(sentences, offsets),
            "positions": arrays.to_list_array(positions, offsets),
        }

    def build_words_part(self, order: np.ndarray) -> Columns:
        """Return the blocks of the dictionary. `order` lists the word ids in the stored order."""
        word_offsets = arrays.compute_run_offsets(arrays.find_run_starts(self._word_ids))
        tag_numbers = pa.array(map(str, range(len(self._segment.tags))))
        tags = arrays.join_with_spaces(tag_numbers.take(self._tag_ids), word_offsets)
        block_offsets = np.append(np.arange(0, len(order), layout.WORDS_PER_BLOCK), len(order))
        return {
            "block": np.arange(len(block_offsets) - 1),
            "words": pc.binary_join(arrays.to_list_array(self._segment.words.take(order), block_offsets), "\n"),
            "word_counts": pack_runs(self.word_counts[order], block_offsets),
            "word_tags": pc.binary_join(arrays.to_list_array(tags.take(order), block_offsets), "\n"),
        }


@kernel
def _encode_pairs(word_ids: np.ndarray, value_ids: np.ndarray, word_count: int) -> tuple[np.ndarray, ...]:
    """Number the distinct (word, value) pairs. Return each token's pair id, and each pair's word id and value id.

    The pairs of one word form a short linked list.
    """
    list_heads, token_pair_ids = np.full(word_count, -1, np.int32), np.empty_like(word_ids)
    pairs, pair_count = np.empty((len(word_ids), 3), np.int32), 0  # the word, the value and the next pair
    for token in range(len(word_ids)):
        word, value = word_ids[token], value_ids[token]
        previous, pair = -1, list_heads[word]
        while pair >= 0 and pairs[pair, 1] != value:
            previous, pair = pair, pairs[pair, 2]
        if pair < 0:
            pair, pair_count = pair_count, pair_count + 1
            pairs[pair, 0], pairs[pair, 1], pairs[pair, 2] = word, value, -1
            if previous < 0:
                list_heads[word] = pair
            else:
                pairs[previous, 2] = pair
        token_pair_ids[token] = pair
    return token_pair_ids, pairs[:pair_count, 0].copy(), pairs[:pair_count, 1].copy()


@kernel
def _fill_postings(
    pair_ids: np.ndarray, sentence_offsets: np.ndarray, addresses: np.ndarray, write_indices: np.ndarray, total: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sentence address and the position of each of `total` postings.

    `write_indices` holds the first index of each pair's postings, and is advanced in place.
    """
    sentences, positions = np.empty(total, np.int32), np.empty(total, np.int32)
    for sentence, address in enumerate(addresses):
        for position, pair in enumerate(pair_ids[sentence_offsets[sentence] : sentence_offsets[sentence + 1]]):
            sentences[write_indices[pair]], positions[write_indices[pair]] = address, position
            write_indices[pair] += 1
    return sentences, positions
