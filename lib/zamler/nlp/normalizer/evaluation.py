"""Evaluation of normalisers on held-out pairs."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.pairs import SpellingPairs, WordList
from zamler.ml.model_files import Model
from zamler.nlp.normalizer.casing import canonicalize_words
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.dictionary import FilteredMethod, lemmatize_words
from zamler.nlp.normalizer.loading import load_normalizer
from zamler.nlp.normalizer.runtime import Normalizer
from zamler.nlp.normalizer.training import train_normalizer
from zamler.util.arrays import to_numpy


@dataclass(frozen=True)
class Predictions:
    forms: pa.Array  # canonical; one for each row of the pairs
    is_unseen: np.ndarray


def predict_forms(model: Model, pairs: SpellingPairs) -> Predictions:
    """Normalise the words of `pairs` with `model`, using their context or notes where the model supports them."""
    normalizer, words = load_normalizer(model), canonicalize_words(pairs.words)
    offsets = np.array([0, len(pairs)]) if pairs.is_running_text else np.arange(len(pairs) + 1)
    if "note" in model.description["recipe"]["features"] and pairs.notes:
        notes = pc.dictionary_encode(pairs.notes)
        groups = [np.flatnonzero(to_numpy(notes.indices) == note_id) for note_id in range(len(notes.dictionary))]
        parts = []
        for note, rows in zip(notes.dictionary.to_pylist(), groups, strict=True):
            parts.append(_bind_note(normalizer, note).normalize_words(words.take(rows), np.arange(len(rows) + 1)))
        forms = pa.concat_arrays([part.dictionary_decode() for part in parts]).take(np.argsort(np.concatenate(groups)))
    else:
        forms = normalizer.normalize_words(words, offsets).dictionary_decode()
    return Predictions(canonicalize_words(forms), ~normalizer.is_training_word(words))


def _bind_note(normalizer: Normalizer, note: str) -> Normalizer:
    """Return a copy of the neural `normalizer` that applies `note` to every word."""

    def replace_note(method: Any) -> Any:
        change = {"method": replace_note(method.method)} if isinstance(method, FilteredMethod) else {"note": note}
        return dataclasses.replace(method, **change)

    return Normalizer(dataclasses.replace(normalizer.components, method=replace_note(normalizer.components.method)))


def combine_as_oracle(predictions: Sequence[Predictions], pairs: SpellingPairs) -> Predictions:
    """For each row of `pairs`, select the correct form if any of `predictions` has it.

    Otherwise select the first prediction, or the first changed one if the word needs a change.
    """
    words, expected, forms = canonicalize_words(pairs.words), canonicalize_words(pairs.forms), predictions[0].forms
    for other in predictions[1:]:
        is_unfixed = pc.and_(pc.equal(forms, words), pc.not_equal(words, expected))
        forms = pc.if_else(pc.or_(pc.equal(other.forms, expected), is_unfixed), other.forms, forms)
    return Predictions(forms, predictions[0].is_unseen)


def compute_metrics(predictions: Predictions, pairs: SpellingPairs, lemmatizer: str | None = None) -> dict[str, Any]:
    """Return token counts, and the accuracy, precision, recall and F1 of `predictions` as percentages.

    Accuracy is also given for unseen words and, with `lemmatizer`, by lemma. Precision is over the words that were
    changed, and recall over those that need a change. An undefined metric is None.
    """
    words, expected = canonicalize_words(pairs.words), canonicalize_words(pairs.forms)
    is_correct = to_numpy(pc.equal(predictions.forms, expected))
    is_changed = to_numpy(pc.not_equal(predictions.forms, words))
    needs_change = to_numpy(pc.not_equal(expected, words))

    def compute_percentage(is_hit: np.ndarray, mask: np.ndarray) -> float | None:
        total = pairs.counts[mask].sum()
        return round(100 * float(pairs.counts[is_hit & mask].sum() / total), 2) if mask.any() else None

    all_rows, is_unseen = np.ones(len(pairs), bool), predictions.is_unseen
    row = {"words": int(pairs.counts.sum()), "accuracy": compute_percentage(is_correct, all_rows)}
    row |= {"unseen": int(pairs.counts[is_unseen].sum()), "on_unseen": compute_percentage(is_correct, is_unseen)}
    if lemmatizer:
        predicted_lemmas = lemmatize_words(predictions.forms, lemmatizer)
        lemmas = lemmatize_words(expected, lemmatizer) if pairs.lemmas is None else canonicalize_words(pairs.lemmas)
        row["by_lemma"] = compute_percentage(is_correct | to_numpy(pc.equal(predicted_lemmas, lemmas)), all_rows)
    true_positives = pairs.counts[is_correct & is_changed].sum()
    f1_denominator = pairs.counts[is_changed].sum() + pairs.counts[needs_change].sum()
    f1 = round(200 * float(true_positives / f1_denominator), 2) if f1_denominator else None
    precision, recall = compute_percentage(is_correct, is_changed), compute_percentage(is_correct, needs_change)
    return row | {"precision": precision, "recall": recall, "f1": f1}


def compare_models(
    named_models: Sequence[tuple[str, Model]], pairs: SpellingPairs, lemmatizer: str | None
) -> list[dict[str, Any]]:
    """Return a row of metrics on `pairs` for each (name, model), and one for their oracle if there are several."""
    results = [(name, predict_forms(model, pairs)) for name, model in named_models]
    if len(results) > 1:
        results.append(("oracle", combine_as_oracle([predictions for _, predictions in results], pairs)))
    return [{"model": name, **compute_metrics(predictions, pairs, lemmatizer)} for name, predictions in results]


def sample_pairs(pairs: SpellingPairs, size: int, seed: int = 0) -> SpellingPairs:
    """Return the first `size` rows of running text, or `size` random rows of a list in their original order."""
    rows = np.arange(len(pairs)) if pairs.is_running_text else np.random.default_rng(seed).permutation(len(pairs))
    return pairs.take(np.sort(rows[:size]))


def compute_learning_curve(
    training_pairs: SpellingPairs,
    word_list: WordList | None,
    config: NormalizerConfig,
    test_pairs: SpellingPairs,
    sizes: Sequence[int],
) -> Iterator[dict[str, Any]]:
    """Train on a sample of each of `sizes` rows, in ascending order, and yield its metrics on `test_pairs`."""
    for size in sorted({min(size, len(training_pairs)) for size in sizes}):
        model = train_normalizer(sample_pairs(training_pairs, size), word_list, config)
        yield {"trained_on": size, **compute_metrics(predict_forms(model, test_pairs), test_pairs, config.lemmatizer)}
