import pytest

import zamler
from tests.support.paths import SAMPLES
from tests.support.synthetic_library import LibraryGenerator


def test_library_is_determined_by_the_seed():
    generator = LibraryGenerator(SAMPLES)
    first, repeated, reseeded = (list(generator.generate_library(200_000, seed)) for seed in (0, 0, 1))
    assert first == repeated != reseeded
    assert len({len(book) for book in first}) == 3


def test_book_has_the_requested_token_count_and_new_sentences(data):
    directory = data / "corpus/haifa-stories"
    real_sentences = {tuple(words) for path in directory.glob("*.txt") for words in zamler.tokenize(path.read_text())}
    generated = [tuple(words) for words in zamler.tokenize(LibraryGenerator(directory).generate_book(100_000, seed=0))]
    long_sentences = [words for words in generated if len(words) >= 10]
    assert sum(map(len, generated)) == pytest.approx(100_000, rel=0.1)
    assert len(set(long_sentences) - real_sentences) > 0.99 * len(long_sentences)
    assert (
        len({word for words in generated for word in words} - {word for words in real_sentences for word in words})
        > 500
    )
