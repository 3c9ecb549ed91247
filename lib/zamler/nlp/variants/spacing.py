"""Detection of words that OCR split in two, and of pairs of words that it merged."""

from typing import NamedTuple

import numpy as np

from zamler.nlp.variants.corpus import EncodedCorpus
from zamler.nlp.variants.lexicon import Lexicon, extend_hash, find_word, get_letters
from zamler.nlp.variants.ocr_errors import OcrErrorModel
from zamler.util.jit import kernel

_PRIOR_SPLIT_RATE, _PRIOR_MERGE_RATE = 1e-3, 3e-4  # per token
_PRIOR_TOKEN_COUNT = 2_000  # tokens
_EM_ITERATIONS = 3
_MIN_SUGGESTED_COUNT = 5  # for a word or a bigram to be suggested


class SplitWords(NamedTuple):
    positions: np.ndarray  # of the first of the two tokens
    words: np.ndarray
    probabilities: np.ndarray


class MergedWords(NamedTuple):
    positions: np.ndarray
    first_words: np.ndarray
    second_words: np.ndarray
    probabilities: np.ndarray


def find_split_words(corpus: EncodedCorpus, model: OcrErrorModel) -> SplitWords:
    """Score each pair of adjacent tokens in a sentence whose concatenation is a frequent word."""
    lexicon, bigrams = model.lexicon, model.bigrams
    joined_words = _find_concatenations(lexicon, corpus.word_ids)
    joined_words[corpus.sentence_offsets[1:] - 1] = -1
    positions = np.flatnonzero(joined_words >= 0)
    before, first, second, after = corpus.get_context_ids(positions, length=2)
    words = joined_words[positions]
    one_word_score = _compute_relative_frequencies(lexicon, words) * bigrams.compute_fit(before, words, after)
    two_word_score = _estimate_without_token(model, first) * _estimate_without_token(model, second)
    two_word_score *= bigrams.compute_lift(first, second, discount=1)
    two_word_score *= bigrams.compute_lift(before, first, discount=1) * bigrams.compute_lift(second, after, discount=1)

    ratios = one_word_score / (np.diff(lexicon.offsets)[words] - 1) / two_word_score  # a word can split at any letter
    return SplitWords(positions, words, _compute_posteriors(corpus, positions, ratios, _PRIOR_SPLIT_RATE))


def find_merged_words(corpus: EncodedCorpus, model: OcrErrorModel) -> MergedWords:
    """Score each token that is the concatenation of a frequent bigram."""
    lexicon, bigrams = model.lexicon, model.bigrams
    words, type_ids = np.unique(corpus.word_ids, return_inverse=True)
    parts = _find_best_splits(lexicon, words)
    parts[bigrams.get_counts(*parts.T) < _MIN_SUGGESTED_COUNT] = -1  # a compound's parts are rarely adjacent words
    parts = parts[type_ids]
    positions = np.flatnonzero(parts[:, 0] >= 0)
    first, second = parts[positions].T
    before, printed, after = corpus.get_context_ids(positions)
    two_word_score = bigrams.get_counts(first, second) / bigrams.frequencies.sum(dtype=float)
    two_word_score *= bigrams.compute_lift(before, first) * bigrams.compute_lift(second, after)
    one_word_score = _estimate_without_token(model, printed) * bigrams.compute_fit(before, printed, after, discount=1)
    probabilities = _compute_posteriors(corpus, positions, two_word_score / one_word_score, _PRIOR_MERGE_RATE)
    return MergedWords(positions, first, second, probabilities)


def _compute_relative_frequencies(lexicon: Lexicon, words: np.ndarray) -> np.ndarray:
    return lexicon.frequencies[words] / lexicon.frequencies.sum()


def _estimate_without_token(model: OcrErrorModel, words: np.ndarray) -> np.ndarray:
    """Return the relative frequency of `words` without the current token, plus their probability as new words."""
    token_frequency = 1 / model.lexicon.frequencies.sum()
    return _compute_relative_frequencies(model.lexicon, words) - token_frequency + model.novel_word_priors[words]


def _compute_posteriors(corpus: EncodedCorpus, positions: np.ndarray, ratios: np.ndarray, prior: float) -> np.ndarray:
    """Convert the likelihood `ratios` of the tokens at `positions` to error probabilities.

    Each book's error rate is estimated from the rate `prior` and from the book's other tokens.
    """
    books, book_sizes = corpus.book_ids[positions], np.bincount(corpus.book_ids)
    probabilities = np.zeros(len(positions))
    for _ in range(_EM_ITERATIONS):
        other_counts = np.bincount(books, probabilities, len(book_sizes))[books] - probabilities
        odds = ratios * (_PRIOR_TOKEN_COUNT * prior + other_counts) / (_PRIOR_TOKEN_COUNT + book_sizes[books])
        probabilities = odds / (1 + odds)
    return probabilities


@kernel
def _find_concatenations(lexicon: Lexicon, words: np.ndarray) -> np.ndarray:
    """Return, for each of the word ids `words`, the frequent word that it forms with the next, or -1."""
    joined_words = np.full(len(words), -1)
    for index in range(len(words) - 1):
        if lexicon.is_word[words[index]] and lexicon.is_word[words[index + 1]]:
            start = extend_hash(np.uint64(0), get_letters(lexicon, words[index]))
            joined_hash = extend_hash(start, get_letters(lexicon, words[index + 1]))
            joined_words[index] = _find_frequent_word(lexicon, joined_hash)
    return joined_words


@kernel
def _find_best_splits(lexicon: Lexicon, words: np.ndarray) -> np.ndarray:
    """Return the two frequent words [word, 2] with the highest frequency product that form each of `words`, or -1."""
    parts = np.full((len(words), 2), -1)
    for index, word in enumerate(words):
        letters, best_product = get_letters(lexicon, word), 0.0
        for boundary in range(1, len(letters) * lexicon.is_word[word]):
            first = _find_frequent_word(lexicon, extend_hash(np.uint64(0), letters[:boundary]))
            second = _find_frequent_word(lexicon, extend_hash(np.uint64(0), letters[boundary:])) if first >= 0 else -1
            if second >= 0 and lexicon.frequencies[first] * lexicon.frequencies[second] > best_product:
                parts[index, 0], parts[index, 1] = first, second
                best_product = lexicon.frequencies[first] * lexicon.frequencies[second]
    return parts


@kernel
def _find_frequent_word(lexicon: Lexicon, word_hash: np.uint64) -> int:
    """Return the id of the word with `word_hash` if it is frequent enough to be suggested, or -1."""
    word = find_word(lexicon, word_hash)
    return word if word >= 0 and lexicon.is_word[word] and lexicon.frequencies[word] >= _MIN_SUGGESTED_COUNT else -1
