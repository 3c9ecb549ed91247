import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from zamler.text.word_encoding import encode_words
from zamler.util.arrays import to_list_array

# Long words that differ only past the bytes that a slot keeps, and words that differ only in trailing zeros.
ROWS = st.lists(st.lists(st.sampled_from([*"אב\0a \t\n\u00a0", "x" * 7, "x" * 16, "x" * 24])).map("".join))


@given(ROWS, st.integers(0, 2))
@example([" ".join(map(str, range(5000)))] * 3, 1)
def test_encode_words_matches_str_split(rows, first_row):
    expected = [[word.decode() for word in row.encode().split()] for row in rows[first_row:]]
    words, offsets = encode_words(pa.array(rows, pa.string())[first_row:])
    assert to_list_array(words.dictionary_decode(), offsets).to_pylist() == expected
    assert words.dictionary.to_pylist() == list(dict.fromkeys(word for row in expected for word in row))
