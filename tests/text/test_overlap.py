"""Signatures, their comparison and the choice of originals, without Spark."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.synthetic_texts import STORY, generate_text, simulate_scan
from zamler.text.originals import MIN_COVERAGE, choose_originals, find_originals, rank_books
from zamler.text.overlap import MAX_POSTINGS, ProbeIndex, compute_coverage
from zamler.text.shingles import hash_skeletons
from zamler.text.signatures import _build_letter_hashes, _hash_words, compute_signature, select_probes


def sign_text(text):
    return compute_signature(pa.array([text]))


def find_candidate_pairs(signatures):
    books = list(signatures)
    index = ProbeIndex.from_probes([select_probes(signature) for signature in signatures.values()])
    pairs = {(books[match], other) for other in books for match in index.find_candidates(signatures[other])}
    return {(book, other) for book, other in pairs if book != other}


def mark_duplicates(texts):
    """Return the originals and the compared pairs. The order of `texts` is the ranking."""
    signatures = {book: sign_text(text) for book, text in texts.items()}

    def compare_pairs(pairs):
        return {(book, other): compute_coverage(signatures[book], signatures[other]) for book, other in pairs}

    return find_originals(list(texts), find_candidate_pairs(signatures), compare_pairs)


@given(st.lists(st.text("אבךכָװשׁﬡaBbßé1-„€𐤀😀 \t", max_size=20), max_size=5))
def test_word_hashes_are_equal_exactly_where_skeletons_are(sentences):
    encoded = [sentence.encode() for sentence in sentences]
    text, offsets = np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])
    hashes = _hash_words(text, offsets, _build_letter_hashes()).tolist()
    words = " ".join(sentences).replace("𐤀", "").split()  # letters outside the Basic Multilingual Plane are ignored
    expected = [skeleton for skeleton in hash_skeletons(pa.array(words, pa.string())).tolist() if skeleton]
    assert list(map(hashes.index, hashes)) == list(map(expected.index, expected))


def test_signature_ignores_spelling_punctuation_and_sentence_boundaries():
    respelled = simulate_scan(STORY, 0).replace("ען", "ן").replace("ן", "נ").replace(",", " ; ")
    signature = sign_text(STORY)
    assert len(signature) == pytest.approx(len(STORY.split()) / 4, rel=0.3)
    assert compute_signature(pa.array(respelled.split())).tolist() == signature.tolist()


@pytest.mark.parametrize("fraction", [0.3, 0.5, 0.75, 0.85, 1])
def test_coverage_is_the_shared_fraction_of_the_text(fraction):
    shared = generate_text(0, int(4000 * fraction))
    book = sign_text(f"{shared} {generate_text(1, 4000 - int(4000 * fraction))}")
    other = sign_text(f"{generate_text(2)} {shared} {generate_text(3)}")
    assert compute_coverage(book, other) == pytest.approx(fraction, abs=0.02)


@pytest.mark.parametrize("word_count", [1000, 20_000])
def test_two_poor_scans_are_duplicates(word_count):
    text = generate_text(0, word_count)
    scans = {f"scan {seed}": simulate_scan(text, 1 / 30, seed) for seed in range(2)}
    assert mark_duplicates(scans)[0] == {"scan 1": "scan 0"}


@pytest.mark.parametrize("body_length", [30, 60, 140, 1000])
def test_shared_header_and_footer_do_not_make_duplicates(body_length):
    header, footer = generate_text("header", 30), generate_text("footer", 40)
    articles = {seed: f"{header} {generate_text(seed, body_length)} {footer}" for seed in range(5)}
    assert mark_duplicates(articles)[0] == {}


def test_notices_from_one_template_are_not_duplicates():
    notices = {}
    for seed in range(5):
        words, fields = generate_text("template", 120).split(), generate_text(seed, 120).split()
        notices[seed] = " ".join(fields[index] if index % 12 < 2 else word for index, word in enumerate(words))
    assert mark_duplicates(notices)[0] == {}


def test_book_that_has_every_phrase_in_another_order_is_not_an_original():
    words = generate_text(0).split()
    phrases = [" ".join(words[start : start + 4]) for start in range(len(words))]
    random.Random(0).shuffle(phrases)
    assert mark_duplicates({"phrase book": " ".join(phrases), "story": " ".join(words)})[0] == {}


@pytest.mark.parametrize("text", ["", "...", "ער קומט", "ער קומט אַהײם. " * 500, "און " * 2000])
def test_text_with_too_few_distinct_shingles_is_not_matched(text):
    assert mark_duplicates({"first": text, "second": text})[0] == {}


@pytest.mark.parametrize("seed", range(5))
def test_probe_index_finds_every_containment_that_exhaustive_comparison_finds(seed):
    generator = random.Random(seed)
    stories = [generate_text(f"{seed} {number}", generator.choice([80, 300, 1200, 4000])) for number in range(8)]
    texts = (" ".join(generator.sample(stories, generator.randint(1, 3))) for _ in range(20))
    signatures = {
        book: sign_text(simulate_scan(text, generator.choice([0, 0.02]), book)) for book, text in enumerate(texts)
    }
    expected = {
        (book, other)
        for book, other in itertools.permutations(signatures, 2)
        if compute_coverage(signatures[book], signatures[other]) >= MIN_COVERAGE
    }
    assert expected
    assert expected <= find_candidate_pairs(signatures)


def test_phrase_in_every_book_costs_a_bounded_lookup():
    book_count, licence = 1000, generate_text("licence", 150)
    signatures = {book: sign_text(f"{generate_text(book, 100)} {licence}") for book in range(book_count)}
    index = ProbeIndex.from_probes(list(signatures.values()))
    assert np.unique(index.postings[:, 0], return_counts=True)[1].max() == MAX_POSTINGS
    assert len(find_candidate_pairs(signatures)) <= (MAX_POSTINGS + 1) * book_count


def test_all_copies_are_marked_however_many_there_are():
    story, copy_count = generate_text(0, 200), 3 * MAX_POSTINGS
    texts = dict.fromkeys(range(copy_count), story)
    originals, coverage = mark_duplicates(texts)
    assert originals == dict.fromkeys(range(1, copy_count), 0)
    assert len(coverage) <= 2 * MAX_POSTINGS * copy_count
    originals, _ = mark_duplicates(texts | {copy_count: f"{generate_text(1)} {story}"})
    assert originals == dict.fromkeys(range(copy_count), copy_count)


def test_ranking_prefers_year_then_scan_quality_then_length_then_source():
    columns = ("doc_id", "year", "known_share", "token_count", "source")
    rows = [
        ("g", 1890, 0.5, 10, "z"),
        ("f", 1920, 0.9, 10, "z"),
        ("e", 1920, 0.8, 20, "z"),
        ("d", 1920, 0.8, 10, "x"),
        ("c", 1920, 0.8, 10, "y"),
        ("b", None, 1.0, 99, "a"),
        ("a", None, None, None, "a"),
    ]
    assert rank_books(dict(zip(columns, row, strict=True)) for row in reversed(rows)) == list("gfedcba")


@pytest.mark.parametrize(
    ("containments", "expected"),
    [
        (["ab", "ba"], {"b": "a"}),
        (["ab"], {"a": "b"}),
        (["ab", "ac", "bc", "cb"], {"a": "b", "c": "b"}),
        (["ab", "bc"], {"b": "c"}),
        (["ab", "bc", "ca"], {"c": "a"}),
    ],
    ids=["whole copies", "part", "part of two copies", "containment is not transitive", "cycle"],
)
def test_originals_follow_containment_and_ranking(containments, expected):
    assert choose_originals("abc", set(map(tuple, containments))) == expected


@given(st.lists(st.permutations("abcdef").map(lambda books: tuple(books[:2]))))
def test_every_original_is_unmarked_and_contains_its_duplicates(containments):
    originals = choose_originals("abcdef", containments)
    assert originals.keys().isdisjoint(originals.values())
    assert originals.items() <= set(containments)
    assert choose_originals("abcdef", containments[::-1]) == originals


def test_known_duplicates_of_the_real_corpus_are_marked(data):
    paths = sorted((data / "corpus").rglob("*.txt"))
    originals, _ = mark_duplicates({f"{path.parent.name}/{path.stem}": path.read_text("utf-8") for path in paths})
    assert originals["reyd/bontshe"] == "haifa-stories/002"
    assert originals["opensiddur/15863"] == "yehoyesh-tanakh/tilim"
    assert originals["birobidzhaner-shtern/1267"] == "yiddish-branzhe/330"
    # The manuscripts of one play and the notices from one template are different texts.
    assert not [pair for pair in originals.items() if len({book.split("/")[0] for book in pair}) == 1]
    assert 55 <= len(originals) <= 70
