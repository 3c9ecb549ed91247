"""Training of a normaliser by any of the methods."""

import dataclasses
import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.formats.annotated.pairs import SpellingPairs, WordList
from zamler.ml import require_library
from zamler.ml.model_files import Model
from zamler.nlp.normalizer.baselines.training import BaselineTrainer
from zamler.nlp.normalizer.casing import canonicalize_words
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.count_table import count_words
from zamler.nlp.normalizer.dictionary import Dictionary, apply_filter
from zamler.nlp.normalizer.ragged_array import MAX_WORD_LENGTH
from zamler.nlp.normalizer.reranker_training import train_reranker
from zamler.nlp.normalizer.runtime import NormalizerComponents
from zamler.nlp.normalizer.storage import serialize_components
from zamler.util.arrays import to_numpy

log = logging.getLogger(__name__)


def train_normalizer(
    pairs: SpellingPairs, word_list: WordList | None = None, config: NormalizerConfig | None = None
) -> Model:
    """Train a model on `pairs` by `config.method`.

    `word_list` supplies standard words for the lexicon and the filter.
    """
    config = config or NormalizerConfig()
    for library in config.required_libraries:
        require_library(library)
    if "note" in config.features and pairs.notes is None:
        raise ZamlerError("the feature `note` needs a column headed note, century, period, writer, author or dialect")
    pairs = _prepare_pairs(pairs)
    word_list = word_list and WordList(canonicalize_words(word_list.words), word_list.counts)
    dictionary, context_model = _build_dictionary(word_list, config, pairs.words[:1]), None
    if config.method == "reranker":
        reranker, context_model = train_reranker(pairs, word_list, config)
        method = apply_filter(reranker, dictionary, config.filter == "require")
    else:
        method = BaselineTrainer(pairs, word_list, config, dictionary).train_method(config.method)
    components = NormalizerComponents(method, context_model, count_words(pairs.words, pairs.counts, config.min_count))
    header = {"recipe": config.to_header(), "needs": config.required_libraries, "pairs": int(pairs.counts.sum())}
    return serialize_components(components, **header)


def _prepare_pairs(pairs: SpellingPairs) -> SpellingPairs:
    """Canonicalise `pairs`, and drop those with an empty side or one longer than `MAX_WORD_LENGTH`."""
    pairs = dataclasses.replace(pairs, words=canonicalize_words(pairs.words), forms=canonicalize_words(pairs.forms))
    lengths = np.array([to_numpy(pc.utf8_length(side)) for side in (pairs.words, pairs.forms)])
    is_valid = ((lengths > 0) & (lengths <= MAX_WORD_LENGTH)).all(0)
    if not is_valid.any():
        raise ZamlerError(f"no pair has two words of 1 to {MAX_WORD_LENGTH} letters; give words, not sentences")
    if not is_valid.all():
        log.warning("normalize: left out %d pairs that are longer than %d letters", (~is_valid).sum(), MAX_WORD_LENGTH)
    return pairs.take(np.flatnonzero(is_valid))


def _build_dictionary(word_list: WordList | None, config: NormalizerConfig, probe: pa.Array) -> Dictionary | None:
    """Return the dictionary of `config.filter`, if any. Look up the words `probe`, so that a bad one fails early."""
    if not config.filter:
        return None
    if not word_list and not config.hunspell:
        raise ZamlerError("--filter needs a dictionary: give --words or --hunspell")
    Dictionary(None, config.hunspell, config.lemmatizer).has_words(probe)
    word_counts = count_words(word_list.words, word_list.counts) if word_list else None
    return Dictionary(word_counts, config.hunspell, config.lemmatizer)
