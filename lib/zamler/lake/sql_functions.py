"""zamler's SQL functions, written once on Arrow for Spark and DuckDB. A null argument gives null."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.ml.model_files import DEFAULT_MODEL, Model
from zamler.nlp.tagger.loading import load_tagger
from zamler.nlp.transliterator.transliteration import romanize_lines, transliterate
from zamler.settings import Settings, TokenizeSettings
from zamler.text.cleaning import normalize_line_ends
from zamler.text.folding import fold
from zamler.text.languages import get_tokenizer
from zamler.util.arrays import combine_chunks, flatten_lists, map_lines, to_list_array, to_numpy

_TEXT, _WORDS = pa.string(), pa.list_(pa.string())


@dataclass(frozen=True)
class SqlFunction:
    """A scalar SQL function of one argument."""

    name: str
    parameter_type: pa.DataType
    result_type: pa.DataType
    compute_non_null: Callable[[pa.Array], pa.Array]  # its argument has no nulls

    def compute(self, column: pa.Array | pa.ChunkedArray) -> pa.Array:
        """Apply the function to each value of `column`, giving null for null."""
        column = combine_chunks(column).cast(self.parameter_type)
        is_null = to_numpy(column.is_null())
        results = self.compute_non_null(column.drop_null())
        return results.take(pa.array(np.cumsum(~is_null) - 1, mask=is_null))


def build_sql_functions(settings: Settings) -> list[SqlFunction]:
    conversions: dict[str, Callable[[str], str]] = {
        "fold": fold,
        "to_ascii": partial(transliterate, source="yiddish", target="ascii"),
        "from_ascii": partial(transliterate, source="ascii", target="yiddish"),
        "to_roman": romanize_lines,
        "from_roman": partial(transliterate, source="roman", target="yiddish"),
    }
    # A user's model is serialised with the function. Every worker already has the bundled one.
    model = Model.load(settings.tag.model) if settings.tag.model else None
    return [
        *(SqlFunction(name, _TEXT, _TEXT, partial(_convert_texts, convert)) for name, convert in conversions.items()),
        SqlFunction("tokenize", _TEXT, _WORDS, partial(_tokenize_texts, settings.tokenize)),
        SqlFunction("tag_words", _WORDS, _WORDS, partial(_tag_words, model)),
    ]


def _convert_texts(convert: Callable[[str], str], texts: pa.Array) -> pa.Array:
    """Apply `convert` to each line of `texts`, computing each distinct line once."""
    lines, offsets = flatten_lists(pc.split_pattern(texts, "\n"))
    encoded = pc.dictionary_encode(lines)
    converted = map_lines(convert, encoded.dictionary)
    if len(converted) != len(encoded.dictionary):  # from_ascii can decode a code point to a newline
        converted = pa.array(map(convert, encoded.dictionary.to_pylist()), _TEXT)
    return pc.binary_join(to_list_array(converted.take(encoded.indices), offsets), "\n")


def _tokenize_texts(settings: TokenizeSettings, texts: pa.Array) -> pa.Array:
    """Return the list of tokens of each of `texts`."""
    pages = pa.array(map(normalize_line_ends, texts.to_pylist()), _TEXT)
    tokens = get_tokenizer(settings).tokenize(pages, np.arange(len(pages)))
    offsets = np.searchsorted(tokens.line_pages[tokens.token_lines], np.arange(len(texts) + 1))
    return to_list_array(tokens.words.dictionary_decode(), offsets)


def _tag_words(model: Model | None, sentences: pa.Array) -> pa.Array:
    """Return the list of tags of each of `sentences`, using `model` or else the bundled tagger."""
    words, offsets = flatten_lists(sentences)
    tags, _ = load_tagger(model or Model.load(DEFAULT_MODEL)).tag_words(words, offsets, np.arange(len(sentences)))
    return to_list_array(tags.dictionary_decode(), offsets)
