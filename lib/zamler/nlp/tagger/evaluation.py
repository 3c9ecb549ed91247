"""Evaluation of stored taggers, through the same inference code that users run."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.errors import ZamlerError
from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.model_files import Model
from zamler.nlp.tagger.examples import list_words
from zamler.nlp.tagger.loading import load_tagger
from zamler.text.folding import fold
from zamler.text.languages import detect_tagset
from zamler.text.tokenizer import Tokenizer
from zamler.util.arrays import compute_offsets, concatenate_ranges, flatten_lists, map_distinct, map_lines, to_numpy
from zamler.util.decoding import read_text

_CONFIDENCE_BINS = 10
_CLOSING_PUNCTUATION = frozenset([*",.:;?!)]", "..."])


@dataclass(frozen=True)
class Fold:
    """One split of the gold sentences."""

    training: list[GoldSentence]
    validation: list[GoldSentence]
    test: list[GoldSentence]


def read_folds(folds: str, gold: Sequence[GoldSentence]) -> Iterator[Fold]:
    """Yield the folds of `gold`: fold k validates on bucket 2k, tests on bucket 2k + 1 and trains on the others.

    `folds` is the path of a file that gives each sentence's bucket, or the number of folds to draw at random.
    """
    bucket_count = min(2 * int(folds), len(gold) + 1) if folds.isdecimal() else 0
    buckets = _assign_buckets(gold, bucket_count) if folds.isdecimal() else _read_buckets(folds, gold)
    if not set(buckets) >= set(range(max(4, bucket_count, max(buckets) + 1))):
        raise ZamlerError(f"--folds {folds}: there must be two folds or more, with sentences in each of their buckets")
    for fold_index in range((max(buckets) + 1) // 2):
        fold = Fold([], [], [])
        for sentence, bucket in zip(gold, buckets, strict=True):
            {2 * fold_index: fold.validation, 2 * fold_index + 1: fold.test}.get(bucket, fold.training).append(sentence)
        yield fold


def _assign_buckets(gold: Sequence[GoldSentence], bucket_count: int) -> list[int]:
    """Return a random bucket for each sentence, such that each file's sentences are spread evenly."""
    order = np.lexsort((np.random.default_rng(0).random(len(gold)), np.array([sentence.file for sentence in gold])))
    return (np.argsort(order) % max(bucket_count, 1)).tolist()


def _read_buckets(location: str, gold: Sequence[GoldSentence]) -> list[int]:
    """Return the bucket of each sentence of `gold` from the TSV file at `location`."""
    rows = csv.DictReader(read_text(location).splitlines(), delimiter="\t")
    try:
        bucket_by_sentence = {(row["file"], int(row["sentence"])): int(row["bucket"]) for row in rows}
        return [bucket_by_sentence[sentence.file, sentence.number] for sentence in gold]
    except (KeyError, ValueError, TypeError) as error:
        raise ZamlerError(f"{location} must give file, sentence and bucket for every sentence: {error}") from error


def predict_tokens(
    model: Model, gold: Sequence[GoldSentence], context_sentences: Sequence[GoldSentence] | None = None
) -> pa.Table:
    """Tag `gold`, and return a row for each token with its gold tag, predicted tag and confidence.

    `context_sentences` is a text that contains `gold`; it is tagged as a whole, and its gold tags are not used.
    The column `known` says whether the word occurs in the model's training data.
    """
    sentences = context_sentences or gold
    words, offsets = flatten_lists(pa.array([sentence.words for sentence in sentences]))
    book_ids = np.array([sentence.file for sentence in sentences])
    tags, confidences = load_tagger(model).tag_words(words, offsets, book_ids)
    index_by_sentence = {(sentence.file, sentence.number): index for index, sentence in enumerate(sentences)}
    gold_indices = np.array([index_by_sentence[sentence.file, sentence.number] for sentence in gold])
    lengths = np.diff(offsets)[gold_indices]
    token_indices = concatenate_ranges(offsets[gold_indices], lengths)
    gold_words = words.take(token_indices)
    columns = {
        "file": np.repeat([sentence.file for sentence in gold], lengths),
        "sentence": np.repeat([sentence.number for sentence in gold], lengths),
        "word": gold_words,
        "gold": [tag for sentence in gold for tag in sentence.tags],
        "tag": tags.take(token_indices).dictionary_decode(),
        "confidence": confidences[token_indices],
        "known": pc.is_in(map_lines(fold, gold_words), pa.array(model.description["words"], pa.string())),
    }
    return pa.table(columns)


def convert_to_upos(predictions: pa.Table) -> pa.Table:
    """Replace the gold and the predicted tags of `predictions` by universal tags."""
    for column in ("gold", "tag"):
        upos = map_distinct(detect_tagset(predictions[column].unique().to_pylist()).to_upos, predictions[column])
        predictions = predictions.set_column(predictions.schema.get_field_index(column), column, upos)
    return predictions


def summarize_predictions(predictions: pa.Table) -> dict[str, float | None]:
    """Return the accuracy on all words and on unknown words, and the expected calibration error, in percent.

    The calibration error is the mean gap between confidence and accuracy, over ten bins of equal width.
    """
    is_correct = to_numpy(pc.equal(predictions["gold"], predictions["tag"]))
    is_known = to_numpy(predictions["known"])
    confidences = to_numpy(predictions["confidence"])
    bins = np.minimum(confidences * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return {
        "accuracy": 100 * is_correct.mean(),
        "unknown words": None if is_known.all() else 100 * is_correct[~is_known].mean(),
        "calibration error": 100 * np.abs(np.bincount(bins, confidences - is_correct)).sum() / len(bins),
    }


def score_by_tag(predictions: pa.Table) -> pa.Table:
    """Return each tag's precision, recall and F1 in percent, most frequent tag first."""
    gold, predicted = (to_numpy(predictions[column]).astype(str) for column in ("gold", "tag"))
    tags, tag_ids = np.unique(np.concatenate([gold, predicted]), return_inverse=True)
    gold_counts, predicted_counts = (np.bincount(ids, minlength=len(tags)) for ids in np.split(tag_ids, 2))
    correct_counts = np.bincount(tag_ids[: len(gold)], gold == predicted, len(tags))

    def to_percent(numerator: np.ndarray, denominator: np.ndarray) -> pa.Array:
        return pa.array(np.round(100 * numerator / np.maximum(denominator, 1), 2), mask=denominator == 0)

    scores = {
        "precision": to_percent(correct_counts, predicted_counts),
        "recall": to_percent(correct_counts, gold_counts),
        "f1": to_percent(2 * correct_counts, gold_counts + predicted_counts),
    }
    return pa.table({"tag": tags, "tokens": gold_counts, **scores}).sort_by([("tokens", "descending")])


def score_running_text(model: Model, gold: Sequence[GoldSentence], tokenizer: Tokenizer) -> float:
    """Return the accuracy in percent when `gold` is written as plain text and tokenised again by `tokenizer`.

    Each file is one paragraph. A word that is tokenised differently counts as an error.
    """
    texts = [list_words(sentences) for _, sentences in groupby(gold, lambda sentence: sentence.file)]
    tokens = tokenizer.tokenize(pa.array(map(_detokenize_words, texts), pa.string()), np.arange(len(texts)))
    words = tokens.words.dictionary_decode()
    tags = load_tagger(model).tag_words(words, tokens.sentence_offsets, tokens.line_pages[tokens.first_lines])[0]
    predicted = set(zip(*_compute_character_spans(words), tags.to_pylist(), strict=True))
    gold_tags = [tag for sentence in gold for tag in sentence.tags]
    expected = zip(*_compute_character_spans(pa.array(list_words(gold))), gold_tags, strict=True)
    return 100 * float(np.mean([token in predicted for token in expected]))


def _detokenize_words(words: list[str]) -> str:
    """Join `words` into plain text, with conventional spacing around punctuation.

    The treebank does not distinguish opening from closing quotation marks: they alternate, and one after a colon opens.
    """
    fragments, is_in_quotation, follows_opening = [], False, True
    for previous_word, word in zip(["", *words], words, strict=False):
        if word == '"':
            is_in_quotation = previous_word == ":" or not is_in_quotation
        is_closing = word in _CLOSING_PUNCTUATION or (word == '"' and not is_in_quotation)
        fragments.append(word if follows_opening or is_closing else f" {word}")
        follows_opening = word in "([" or (word == '"' and is_in_quotation)
    return "".join(fragments)


def _compute_character_spans(words: pa.Array) -> tuple[list[int], list[int]]:
    """Return the (starts, ends) of `words`, counting only letters and digits, as the tokeniser changes punctuation."""
    offsets = compute_offsets(to_numpy(pc.count_substring_regex(words, r"[\pL\pN]"))).tolist()
    return offsets[:-1], offsets[1:]
