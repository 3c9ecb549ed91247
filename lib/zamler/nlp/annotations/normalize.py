"""The standard spelling of each token."""

import pyarrow as pa

from zamler.ml.model_files import NORMALIZER_MODEL, Model
from zamler.nlp.annotation import Codec, Column, TokenAnnotation, TokenBatch


def _check_model(model: Model) -> None:
    from zamler.nlp.normalizer.loading import require_normalizer

    require_normalizer(model)


def _normalize_tokens(model: Model, batch: TokenBatch) -> list[pa.Array]:
    from zamler.nlp.normalizer.loading import load_normalizer

    return [load_normalizer(model).normalize_words(batch.words, batch.sentence_offsets).dictionary_decode()]


ANNOTATION = TokenAnnotation(
    stage="normalize",
    summary="give every token its standard spelling, and index that as `norm`",
    source="tagged",
    table="normalized",
    view="norms",
    columns=(Column("norms", "norm", Codec.SPELLING, index_part="norms"),),
    annotate=_normalize_tokens,
    check_model=_check_model,
    bundled_model=NORMALIZER_MODEL,
    prefers_large_batches=True,
)
