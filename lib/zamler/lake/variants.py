"""Read a lake's folded vocabulary, its variants and their reviews."""

import pyarrow as pa

from zamler.formats.annotated.reviews import REFUSED, Review
from zamler.lake.filters import InFilter
from zamler.lake.reader import Reader
from zamler.lake.tables import VARIANT_REVIEWS, VARIANTS, VOCABULARY, get_table
from zamler.query.cql.values import build_word_predicate
from zamler.query.variant_expansion import VariantReader, read_variant_groups
from zamler.text.folding import fold

_REVIEW_LIST_SCHEMA = pa.schema([*(VARIANTS.schema.field(index) for index in range(5)), ("decision", pa.string())])


def read_folded_vocabulary(reader: Reader) -> pa.Table:
    """Return each `folded` word with its most frequent printed form and total frequency, most frequent first."""
    reader.require_table(VOCABULARY)
    ranked = f"""SELECT folded, word, CAST(sum(frequency) OVER (PARTITION BY folded) AS BIGINT) AS frequency,
                        row_number() OVER (PARTITION BY folded ORDER BY frequency DESC, word) AS form_rank
                 FROM {reader.get_identifier(VOCABULARY)}"""
    most_frequent_forms = f"SELECT folded, word, frequency FROM ({ranked}) WHERE form_rank = 1"
    return reader.stream_query(f"{most_frequent_forms} ORDER BY frequency DESC, length(folded), folded").read_all()


def make_variant_reader(reader: Reader) -> VariantReader:
    """Return a function that looks up rows in the tables of the variants stage through `reader`."""
    reader.require_table(VARIANTS)
    return lambda name, column, values: reader.read_batches(get_table(name), where=InFilter(column, values)).read_all()


def read_stored_reviews(reader: Reader) -> list[Review]:
    return [Review(**row) for row in reader.read_rows(VARIANT_REVIEWS, *Review._fields)]


def build_review_list(reader: Reader, word: str | None, limit: int | None) -> pa.Table:
    """Return up to `limit` variants with their review decisions, followed by the rejected pairs.

    The variants are the most frequent ones, or those in the group of `word` if it is given.
    """
    read_rows, reviews = make_variant_reader(reader), read_stored_reviews(reader)
    if word:
        keys = build_word_predicate(word.strip()).literals
        keys |= set(read_rows("variants", "folded_variant", keys)["folded_word"].to_pylist())
        variants = read_variant_groups(keys, read_rows).slice(0, limit)
        reviews = [review for review in reviews if review.pair & keys]
    else:
        variants = reader.read_batches(VARIANTS, order_by="frequency DESC, variant", limit=limit).read_all()
    decision_by_variant = {fold(review.variant): review.decision for review in reviews if review.decision != REFUSED}
    decisions = pa.array(map(decision_by_variant.get, variants["folded_variant"].to_pylist()), pa.string())
    variants = variants.append_column("decision", decisions).select(_REVIEW_LIST_SCHEMA.names).cast(_REVIEW_LIST_SCHEMA)
    refused = [review._asdict() for review in reviews if review.decision == REFUSED]
    return pa.concat_tables([variants, pa.Table.from_pylist(refused, _REVIEW_LIST_SCHEMA)])
