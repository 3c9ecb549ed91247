"""UPOS, UAS and LAS from the official UD scorer, with gold tokenisation and predicted tags."""

import io
import logging
from dataclasses import replace

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.annotated.dependencies import UNKNOWN_HEAD, DependencyTree, format_conllu_trees, replace_spaces
from zamler.ml.model_files import Model
from zamler.nlp.dependency.loading import load_parser
from zamler.nlp.dependency.training import train_parser
from zamler.settings import ParseSettings

log = logging.getLogger(__name__)


def predict_trees(model: Model, gold: list[DependencyTree]) -> list[DependencyTree]:
    """Tag and parse the words of `gold` with `model`."""
    sentences = [replace_spaces(tree.words) for tree in gold]
    parsed = load_parser(model).parse_sentences(pa.array(sentences, pa.list_(pa.string())))
    return [replace(tree, name=source.name, words=source.words) for tree, source in zip(parsed, gold, strict=True)]


def compute_official_scores(gold: list[DependencyTree], predicted: list[DependencyTree]) -> dict[str, float]:
    """Return the word count, and UPOS, UAS and LAS in percent. Punctuation counts; deprel subtypes do not."""
    from udtools import udeval

    for number, tree in enumerate(gold, start=1):
        if UNKNOWN_HEAD in tree.heads:
            raise ZamlerError(f"gold sentence {number} has a word without a head, so it cannot be scored")
    try:
        texts = ("".join(format_conllu_trees(trees)) for trees in (gold, predicted))
        scores = udeval.evaluate(*(udeval.load_conllu(io.StringIO(text), "gold", {}) for text in texts))
    except udeval.UDError as error:
        raise ZamlerError(f"the official scorer rejects the gold: {error}") from error
    percents = {name: round(100 * scores[name].f1, 2) for name in ("UPOS", "UAS", "LAS")}
    return {"words": scores["Words"].gold_total, **percents}


def cross_validate(
    gold: list[DependencyTree], fold_count: int, settings: ParseSettings, initial_model: Model | None
) -> dict[str, float]:
    """Return the scores pooled over `fold_count` folds. Sentence i is tested in fold i % `fold_count`."""
    if not 2 <= fold_count <= len(gold):
        raise ZamlerError(f"--folds must be from 2 to the number of sentences, {len(gold):,}")
    predicted = list(gold)
    for fold in range(fold_count):
        training = [tree for index, tree in enumerate(gold) if index % fold_count != fold]
        model = train_parser(training, settings, initial_model)
        predicted[fold::fold_count] = predict_trees(model, gold[fold::fold_count])
        log.info("fold %d: %s", fold, compute_official_scores(gold[fold::fold_count], predicted[fold::fold_count]))
    return compute_official_scores(gold, predicted)
