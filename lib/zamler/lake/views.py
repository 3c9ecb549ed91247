"""The SQL views of a lake, defined once for both Spark SQL and DuckDB.

Tables store a sentence's words as one string, which Spark transfers several times faster than an array. The views
expand those strings to arrays and to one row for each token.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from zamler.lake.tables import COOCCURRENCE, COOCCURRENCE_WORDS, INDEX, TAGGED, TOKENIZED, Table, get_annotation_table
from zamler.nlp.annotation import Codec, Column, TokenAnnotation
from zamler.nlp.annotations import get_annotations
from zamler.query.index.layout import SENTENCES_PER_BLOCK

_WORDS = "split(replace(words, chr(9), ' '), ' ')"


@dataclass(frozen=True)
class Dialect:
    """`str.format` templates for the expressions in which the two engines differ. Indices are 0-based."""

    explode: str  # a row for each element of array {0}
    explode_pairs: str  # a row for each pair from arrays {0} and {1}, in columns named {2} and {3}
    element: str  # element {1} of array {0}
    length: str  # the element count of array {0}
    byte: str  # byte {1} of binary value {0}; it must be below 128
    sequence: str  # the array of the integers from {0} to {1}, inclusive
    integer: str  # big-endian int32 number {1} of binary value {0}
    text: str  # the string whose UTF-8 bytes are {0} in hexadecimal


SPARK = Dialect(
    explode="explode({0})",
    explode_pairs="inline(arrays_zip({0}, {1})) AS ({2}, {3})",
    element="{0}[{1}]",
    length="size({0})",
    byte="ascii(CAST(substring({0}, {1} + 1, 1) AS STRING))",
    sequence="sequence({0}, {1})",
    integer="CAST(conv(hex(substring({0}, 4 * {1} + 1, 4)), 16, 10) AS INT)",
    text="CAST(X'{0}' AS STRING)",
)
DUCKDB = Dialect(
    explode="unnest({0})",
    explode_pairs="unnest({0}) AS {2}, unnest({1}) AS {3}",
    element="{0}[{1} + 1]",
    length="len({0})",
    byte="ascii(decode({0}[{1} + 1 : {1} + 1]))",
    sequence="generate_series({0}, {1})",
    integer="CAST('0x' || hex({0}[4 * {1} + 1 : 4 * {1} + 4]) AS INT)",
    text="decode(unhex('{0}'))",
)


@dataclass(frozen=True)
class View:
    name: str
    tables: tuple[Table, ...]
    build_query: Callable[..., str]  # takes a `Dialect` and a relation for each of `tables`


def filter_books(relation: str, condition: str | None) -> str:
    """Restrict `relation` by a `condition` on `fingerprint`, and keep the index rows where that is null."""
    return f"(SELECT * FROM {relation} WHERE fingerprint IS NULL OR {condition})" if condition else relation


def _build_sentences_query(sql: Dialect, tokenized: str) -> str:
    first_line = sql.element.format("lines", 0)
    return f"""
        SELECT doc_id, sentence_id, {first_line}.page AS page, {first_line}.line AS line, region,
               replace(words, chr(9), '') AS text, {_WORDS} AS words
        FROM {tokenized}"""


def _build_tokens_query(sql: Dialect, tagged: str) -> str:
    positions = sql.sequence.format("printed.start", "printed.start + printed.length - 1")
    return f"""
        WITH by_sentence AS (
            SELECT doc_id, sentence_id, region, lines, {_WORDS} AS words, split(tags, ' ') AS tags, confidences
            FROM {tagged}
        ), by_line AS (
            SELECT *, {sql.explode.format("lines")} AS printed FROM by_sentence
        ), by_token AS (
            SELECT *, {sql.explode.format(positions)} AS token_index FROM by_line
        )
        SELECT doc_id, sentence_id, CAST(token_index AS INT) AS position, printed.page AS page, printed.line AS line,
               region, {sql.element.format("words", "token_index")} AS word,
               {sql.element.format("tags", "token_index")} AS tag,
               {sql.byte.format("confidences", "token_index")} / 100 AS confidence
        FROM by_token"""


def _build_annotation_query(annotation: TokenAnnotation, sql: Dialect, *relations: str) -> str:
    """Return a query with a row for each token. A `Codec.HEAD` column adds the tag, and the head's word and tag."""
    if annotation.source == TAGGED.name:
        join = "{} t JOIN {} a ON t.fingerprint = a.tagged_as AND t.sentence_id = a.sentence_id"
        source, token_count = join.format(*relations), "token_count"
    else:
        source, token_count = f"{relations[0]} a", sql.length.format(_WORDS)
    arrays, values = map(list, zip(*(_decode_column(sql, column) for column in annotation.columns), strict=True))
    outputs = [column.value_name for column in annotation.columns]
    if heads := [column.value_name for column in annotation.columns if column.codec is Codec.HEAD]:
        arrays.append("split(tags, ' ') AS tags")
        outputs.insert(0, f"{sql.element.format('tags', 'token_index')} AS tag")
        for head in heads:
            outputs += (f"{sql.element.format(f'{name}s', head)} AS {head}_{name}" for name in ("word", "tag"))
    return f"""
        WITH by_sentence AS (
            SELECT a.doc_id, a.sentence_id, {token_count} AS token_count, {_WORDS} AS words, {", ".join(arrays)}
            FROM {source}
        ), by_token AS (
            SELECT *, {sql.explode.format(sql.sequence.format(0, "token_count - 1"))} AS token_index FROM by_sentence
        ), decoded AS (
            SELECT *, {sql.element.format("words", "token_index")} AS word, {", ".join(values)} FROM by_token
        )
        SELECT doc_id, sentence_id, CAST(token_index AS INT) AS position, word, {", ".join(outputs)} FROM decoded"""


def _decode_column(sql: Dialect, column: Column) -> tuple[str, str]:
    """Return two SELECT items: the sentence's values of `column` in an indexable form, and the one at `token_index`."""
    stored, array = f"a.{column.name}", f"all_{column.name}"
    element, word = (sql.element.format(name, "token_index") for name in (array, "words"))
    values, value = {
        Codec.LABEL: (f"split({stored}, ' ')", element),
        Codec.SPELLING: (f"split({stored}, chr(9))", f"coalesce(nullif({element}, ''), {word})"),
        Codec.HEAD: (stored, f"nullif({sql.integer.format(array, 'token_index')}, 0) - 1"),
        Codec.PROBABILITY: (stored, f"{sql.byte.format(array, 'token_index')} / 100"),
    }[column.codec]
    return f"{values} AS {array}", f"{value} AS {column.value_name}"


def _build_postings_query(sql: Dialect, index: str) -> str:
    """Return a query with a row for each posting, whose sentence address is resolved through the `forward` part."""
    return f"""
        WITH hits AS (
            SELECT segment, tag_part, word, tag,
                   {sql.explode_pairs.format("sentences", "positions", "address", "token_index")}
            FROM {index} WHERE part = 'postings'
        ), blocks AS (
            SELECT segment, block * {SENTENCES_PER_BLOCK} AS address, doc_id, sentence_id, region
            FROM {index} WHERE part = 'forward'
        )
        SELECT tag_part, word, tag, doc_id, sentence_id + hits.address - blocks.address AS sentence_id,
               token_index AS position, region
        FROM hits JOIN blocks
          ON hits.segment = blocks.segment AND hits.address - hits.address % {SENTENCES_PER_BLOCK} = blocks.address"""


def _build_word_pairs_query(sql: Dialect, cooccurrence: str, words: str) -> str:
    """Return a query for both orders of each stored pair. It decodes each float32 weight from its bits."""
    return f"""
        WITH by_pair AS (
            SELECT *, {sql.explode.format(sql.sequence.format(0, "pairs - 1"))} AS pair_index FROM {cooccurrence}
        ), unpacked AS (
            SELECT word_id, {sql.integer.format("contexts", "pair_index")} AS context_id,
                   {sql.integer.format("weights", "pair_index")} AS bits
            FROM by_pair
        ), triangle AS (
            SELECT word_id, context_id, ((bits & 8388607) + 8388608) * pow(2, floor(bits / 8388608) - 150) AS weight
            FROM unpacked
        ), symmetric_pairs AS (
            SELECT word_id, context_id, weight FROM triangle
            UNION ALL
            SELECT context_id, word_id, weight FROM triangle WHERE context_id <> word_id
        )
        SELECT words.word, contexts.word AS context, weight
        FROM symmetric_pairs
        JOIN {words} words ON words.word_id = symmetric_pairs.word_id
        JOIN {words} contexts ON contexts.word_id = symmetric_pairs.context_id"""


def _build_annotation_view(annotation: TokenAnnotation) -> View:
    table = get_annotation_table(annotation)
    tables = (TAGGED, table) if table.source is TAGGED else (table,)
    return View(annotation.view, tables, functools.partial(_build_annotation_query, annotation))


def get_views() -> list[View]:
    """Return every view that a lake can have."""
    return [
        View("sentences", (TOKENIZED,), _build_sentences_query),
        View("tokens", (TAGGED,), _build_tokens_query),
        *map(_build_annotation_view, get_annotations()),
        View("postings", (INDEX,), _build_postings_query),
        View("word_pairs", (COOCCURRENCE, COOCCURRENCE_WORDS), _build_word_pairs_query),
    ]
