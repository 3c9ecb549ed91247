"""Each token with its diacritics restored, and the probability that they are correct."""

import numpy as np
import pyarrow as pa

from zamler.ml.model_files import DIACRITICS_MODEL, Model
from zamler.nlp.annotation import Codec, Column, TokenAnnotation, TokenBatch
from zamler.util.arrays import combine_chunks, join_lines, split_lines

# Separates two tokens that the book prints without a space. The model skips it, and no token contains it.
_INVISIBLE_SEPARATOR = "\u2063"


def _check_model(model: Model) -> None:
    from zamler.nlp.diacritizer.runtime import load_alphabet

    load_alphabet(model)


def _diacritize_tokens(model: Model, batch: TokenBatch) -> tuple[pa.Array, np.ndarray]:
    """Return the marked tokens and their confidences. That of a hyphenated token is the product over its words."""
    from zamler.nlp.diacritizer.runtime import load_diacritizer

    diacritizer, texts, confidences = load_diacritizer(model), [], []
    lines = join_lines(combine_chunks(batch.sentences["words"])).replace("\t", _INVISIBLE_SEPARATOR) + "\n"
    for text, marks, word_confidences in diacritizer.restore_chunks(lines):
        texts.append(diacritizer.alphabet.decode(text, marks))
        token_ends = np.flatnonzero(np.isin(text.code_points[:-1], list(map(ord, f" \n{_INVISIBLE_SEPARATOR}"))))
        confidences.append(np.ones(len(token_ends)))
        np.multiply.at(confidences[-1], np.searchsorted(token_ends, text.source_offsets[text.starts]), word_confidences)
    tokens = split_lines("".join(texts)[:-1].replace(" ", "\n").replace(_INVISIBLE_SEPARATOR, "\n"))
    return tokens, np.concatenate(confidences)


ANNOTATION = TokenAnnotation(
    stage="diacritize",
    summary="restore every token's points or tones",
    source="tokenized",
    table="diacritized",
    view="diacritics",
    columns=(Column("marked", "marked", Codec.LABEL), Column("confidences", "confidence", Codec.PROBABILITY)),
    annotate=_diacritize_tokens,
    check_model=_check_model,
    bundled_model=DIACRITICS_MODEL,
)
