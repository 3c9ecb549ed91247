import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.query.corpora import InMemoryCorpus, build_tagged_table
from zamler import ZamlerError, fold
from zamler.query.index.building import build_segment
from zamler.query.index.layout import SENTENCES_PER_BLOCK
from zamler.query.index.planning import plan_segments
from zamler.query.search import Search

TOKEN = st.tuples(
    st.sampled_from(["אַ", "א", "בוך", "x", "."]), st.sampled_from(["RP", "RP~VBN", "DR+P", "PRO$", "PRO~PRO"])
)
BOOK = st.tuples(st.lists(st.lists(TOKEN, min_size=1, max_size=5), min_size=1, max_size=4), st.sampled_from([1, 150]))


@settings(max_examples=40)
@given(st.lists(BOOK.map(lambda book: book[0] * book[1]), min_size=1, max_size=3))
def test_parts_decode_to_the_tokens_by_the_documented_layout(books):
    tokens = [
        (f"book{book}", sentence_id, position, word, tag)
        for book, sentences in enumerate(books)
        for sentence_id, sentence in enumerate(sentences)
        for position, (word, tag) in enumerate(sentence)
    ]
    tagged = build_tagged_table({f"book{book}": sentences for book, sentences in enumerate(books)})
    rows = pa.Table.from_batches(build_segment(3, tagged)).to_pylist()
    [contents], forward, postings, [block] = (
        [row for row in rows if row["part"] == part] for part in ("contents", "forward", "postings", "words")
    )

    words, tags = block["words"].decode().split("\n"), json.loads(contents["contents"])["tags"]
    assert list(zip(map(fold, words), words, np.frombuffer(block["word_counts"], "<i4"), strict=True)) == sorted(
        (fold(word), word, count) for word, count in Counter(token[3] for token in tokens).items()
    )

    decoded = []
    for block in forward:
        lengths = np.frombuffer(block["sentence_lengths"], "<i4")
        locations = [
            (block["sentence_id"] + index, position)
            for index, length in enumerate(lengths)
            for position in range(length)
        ]
        word_ids = [json.loads(contents["contents"])["commonest"][rank] for rank in block["word_ranks"]]
        for location, word, tag in zip(locations, word_ids, block["tag_ids"], strict=True):
            decoded.append((block["doc_id"], *location, words[word], tags[tag]))
    assert decoded == tokens

    hits = [
        (
            row["tag_part"],
            block["doc_id"],
            block["sentence_id"] + address % SENTENCES_PER_BLOCK,
            position,
            row["word"],
            row["tag"],
        )
        for row in postings
        for address, position in zip(row["sentences"], row["positions"], strict=True)
        for block in [forward[address // SENTENCES_PER_BLOCK]]
    ]
    assert sorted(hits) == sorted((part, *token) for token in tokens for part in set(token[4].split("~")))
    keys = [(row["tag_part"], row["word"], row["tag"]) for row in postings]
    assert keys == sorted(set(keys))


def test_segment_holds_over_65536_words_and_over_256_tags():
    tokens = [(f"w{number % 70_000}", f"T{number % 300}") for number in range(71_000)]
    corpus = InMemoryCorpus(
        build_tagged_table({"book": [tokens[start : start + 100] for start in range(0, len(tokens), 100)]})
    )
    lines = Search(corpus, "<s> []{100}").concordance(None, context=0)
    assert (
        list(zip(*(" ".join(lines[name].to_pylist()).split() for name in ("hit", "hit_tags")), strict=True)) == tokens
    )
    assert Search(corpus, "w999").concordance()["hit_tags"].to_pylist() == ["T99", "T199"]


def test_contents_keep_their_stored_keys():
    rows = pa.Table.from_batches(build_segment(0, build_tagged_table({"book": [[("b", "N"), ("a", "N"), ("b", "D")]]})))
    assert json.loads(rows["contents"].drop_null()[0].as_py()) == {
        **{"tags": ["D", "N"], "word_count": 2, "commonest": [1, 0], "first_keys": ["a"], "books": ["book"]},
        **{"book": [0], "is_header": [False], "sentence_id": [0], "token_count": [3]},
    }


def test_more_labels_than_two_bytes_can_number_are_rejected():
    labels = " ".join(map(str, range(65_537)))
    tagged = build_tagged_table({"book": [[("a", "N")] * 65_537]}).append_column("deprels", pa.array([labels]))
    with pytest.raises(ZamlerError, match="65,537 labels"):
        InMemoryCorpus(tagged)


@given(st.lists(st.integers(1, 130), min_size=1, max_size=40))
def test_books_added_one_by_one_fill_segments(sizes):
    segment_by_book, token_counts = {}, {}
    for number, size in enumerate(sizes):
        token_counts[f"book{number}"] = size
        plan = plan_segments(segment_by_book, [], token_counts, segment_tokens=100)
        assert not set(plan.segment_by_book.values()) & set(segment_by_book.values())
        segment_by_book = {
            book: segment for book, segment in segment_by_book.items() if segment not in plan.dropped_segments
        } | plan.segment_by_book
        assert segment_by_book.keys() == token_counts.keys()
    assert len(set(segment_by_book.values())) <= sum(sizes) // 50 + 2


def test_only_the_segment_of_a_stale_book_is_rebuilt():
    segment_by_book = {"a": 0, "b": 0, "c": 1, "d": 2, "gone": 2}
    plan = plan_segments(segment_by_book, ["gone"], dict.fromkeys("abcd", 60), segment_tokens=100)
    assert (plan.dropped_segments, plan.segment_by_book) == ({2}, {"d": 3})
