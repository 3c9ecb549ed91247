"""The dependency head and relation of each token."""

import numpy as np
import pyarrow as pa

from zamler.ml.model_files import Model
from zamler.nlp.annotation import Codec, Column, TokenAnnotation, TokenBatch

_UNIVERSAL_RELATIONS = frozenset(
    """acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl
    fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root vocative
    xcomp""".split()
)


def _check_model(model: Model) -> None:
    from zamler.nlp.dependency.loading import require_parser

    require_parser(model)


def _parse_sentences(model: Model, batch: TokenBatch) -> tuple[np.ndarray, pa.Array]:
    from zamler.nlp.dependency.loading import load_parser

    parsed = load_parser(model, batch.gpu).parse_words(batch.words, batch.sentence_offsets)
    return parsed.heads, parsed.deprels


ANNOTATION = TokenAnnotation(
    stage="parse",
    summary="give every token its head and relation, and index those",
    source="tagged",
    table="parsed",
    view="dependencies",
    columns=(
        Column("heads", "head", Codec.HEAD, "trees"),
        Column("deprels", "deprel", Codec.LABEL, "trees", standard_values=_UNIVERSAL_RELATIONS, noun="relation"),
    ),
    annotate=_parse_sentences,
    check_model=_check_model,
)
