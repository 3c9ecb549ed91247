from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import parametrize_cases
from zamler.formats.readers.page_numbers import assign_page_numbers, parse_page_label


@parametrize_cases(
    ("labels", "expected"),
    {
        "no pages": ([], []),
        "no labels": ([None, None], [1, 2]),
        "front matter": ([None, None, 1, 2], [-1, 0, 1, 2]),
        "unnumbered opening pages": ([None, None, 9], [7, 8, 9]),
        "unnumbered chapter opening": ([4, None, 6], [4, 5, 6]),
        "plate": ([4, None, 5, 6], [4, 7, 5, 6]),
        "misprint": ([4, 4, 6], [4, 5, 6]),
        "constant label": ([1, 1, 1], [1, 2, 3]),
        "second volume": ([1, 2, 1, 2, 3], [1, 2, 3, 4, 5]),
    },
)
def test_missing_and_repeated_labels_get_unused_numbers(labels, expected):
    assert assign_page_numbers(labels) == expected


@given(st.lists(st.none() | st.integers(0, 8)))
def test_page_numbers_are_distinct(labels):
    assert len(set(assign_page_numbers(labels))) == len(labels)


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), unique_by=lambda page: page[0]))
def test_distinct_labels_are_kept(pages):
    labels = [label if is_labelled else None for label, is_labelled in pages]
    assert all(label in (None, number) for label, number in zip(labels, assign_page_numbers(labels), strict=True))


def test_only_numeric_labels_are_parsed():
    labels = ["12", " [12] ", "12.0", "012", "iv", "12a", "", None, "9" * 10]
    assert list(map(parse_page_label, labels)) == [12] * 4 + [None] * 5
