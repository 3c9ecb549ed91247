"""The stored layout of the index. Each row belongs to one part of a segment, and fills only that part's columns."""

import msgspec
import numpy as np
import pyarrow as pa

SENTENCES_PER_BLOCK = 256  # a sentence's address in its segment is block * SENTENCES_PER_BLOCK + its index in the block
WORDS_PER_BLOCK = 2048  # a word's id is block * WORDS_PER_BLOCK + its index in the block
FREQUENT_WORD_COUNT = 255  # these words are stored as a one-byte rank; the rank 255 stands for any other word

SEGMENT_SCHEMA = pa.schema(
    {
        # postings: a row for each word and tag, under each part of the tag
        "tag_part": pa.string(),
        "word": pa.string(),
        "tag": pa.string(),
        # forward: a row for each block of sentences of one book and region
        "block": pa.int32(),  # also in words
        "doc_id": pa.string(),
        "fingerprint": pa.int64(),
        "region": pa.string(),
        "sentence_id": pa.int32(),
        # Delta keeps no statistics from here on.
        "token_count": pa.int32(),  # postings and forward
        "sentences": pa.list_(pa.int32()),  # postings
        "positions": pa.list_(pa.int32()),  # postings
        "sentence_lengths": pa.binary(),  # forward, as are the next four
        "word_ranks": pa.binary(),
        "word_ids": pa.binary(),
        "tag_ids": pa.binary(),
        "lines": pa.binary(),
        # words: a row for each block of the dictionary
        "words": pa.binary(),
        "word_counts": pa.binary(),
        "word_tags": pa.binary(),
        # a `Codec.SPELLING` attribute, such as norm: one row in its part
        "norms": pa.binary(),
        "norm_counts": pa.binary(),
        "norm_choices": pa.binary(),
        # a `Codec.LABEL` attribute, such as deprel: one row in its part
        "deprels": pa.binary(),
        "deprel_ids": pa.binary(),
        # a `Codec.HEAD` attribute: one row in its part
        "head_distances": pa.binary(),
        # contents: one row
        "contents": pa.binary(),
        "segment": pa.int32(),
        "part": pa.string(),
    }
)


class SegmentContents(msgspec.Struct, kw_only=True):
    """A segment's table of contents, which is stored as JSON and read first."""

    tags: list[str]  # by tag id
    word_count: int
    frequent_word_ids: list[int] = msgspec.field(name="commonest")  # by rank
    first_keys: list[str]  # the first folded word of each block of the dictionary
    books: list[str]
    # For each block of the `forward` part:
    book_indices: list[int] = msgspec.field(name="book")
    is_header: list[bool]
    first_sentence_ids: list[int] = msgspec.field(name="sentence_id")
    token_counts: list[int] = msgspec.field(name="token_count")


def pack_word_ids(ids: np.ndarray) -> bytes:
    """Encode 24-bit `ids` as all their low bytes, then the middle and the high ones, which compresses better."""
    return ids.astype("<i4", copy=False).view(np.uint8).reshape(-1, 4)[:, :3].T.tobytes()


def unpack_word_ids(ranks: bytes, packed_ids: bytes, frequent_word_ids: np.ndarray, output: np.ndarray) -> None:
    """Decode one block's `word_ranks` and `word_ids` columns into `output`, which has an element for each token."""
    codes = np.frombuffer(ranks, np.uint8)
    frequent_word_ids.take(codes, out=output, mode="clip")
    low, middle, high = np.frombuffer(packed_ids, np.uint8).reshape(3, -1).astype(np.int32)
    output[np.flatnonzero(codes == FREQUENT_WORD_COUNT)] = low | middle << 8 | high << 16
