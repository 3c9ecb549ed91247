"""A letter n-gram model that measures how much a string resembles the library's words.

Unlike `normalizer.ngrams`, it uses absolute discounting and averages the probabilities of several orders.
"""

import numpy as np

from zamler.nlp.variants.edits import SLOT_COUNT, hash_to_slot
from zamler.nlp.variants.lexicon import Lexicon, get_letters
from zamler.util.jit import Integer, kernel

_ORDER = 4
_DISCOUNT = 0.9


def compute_letter_probabilities(lexicon: Lexicon, training_words: np.ndarray) -> np.ndarray:
    """Return the probability of every word of `lexicon` under a model of the word ids `training_words`."""
    return _score_words(lexicon, _count_ngrams(lexicon, training_words))


@kernel
def _count_ngrams(lexicon: Lexicon, training_words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, by slot, the counts of n-grams, of histories, and of the distinct letters that follow each history."""
    ngram_counts = np.zeros(SLOT_COUNT, np.float32)
    history_counts = np.zeros(SLOT_COUNT, np.float32)
    successor_counts = np.zeros(SLOT_COUNT, np.float32)
    for word in training_words:
        letters = get_letters(lexicon, word)
        for index in range(len(letters) + 1):
            for order in range(_ORDER):
                history, ngram = _hash_ngram(letters, index, order)
                history_counts[history] += 1
                successor_counts[history] += ngram_counts[ngram] == 0
                ngram_counts[ngram] += 1
    return ngram_counts, history_counts, successor_counts


@kernel
def _score_words(lexicon: Lexicon, counts: tuple[np.ndarray, np.ndarray, np.ndarray]) -> np.ndarray:
    """Return each word's mean probability under the bigram and higher orders, or 1 if it is not `lexicon.is_word`."""
    ngram_counts, history_counts, successor_counts = counts
    probabilities, order_probabilities = np.ones(len(lexicon.frequencies)), np.empty(_ORDER)
    for word in np.flatnonzero(lexicon.is_word):
        letters, order_probabilities[:] = get_letters(lexicon, word), 1
        for index in range(len(letters) + 1):
            probability = 1 / len(lexicon.alphabet)
            for order in range(_ORDER):
                history, ngram = _hash_ngram(letters, index, order)
                if history_counts[history]:
                    backoff_mass = _DISCOUNT * max(successor_counts[history], 1)
                    discounted_count = max(ngram_counts[ngram] - _DISCOUNT, 0)
                    probability = (discounted_count + backoff_mass * probability) / history_counts[history]
                order_probabilities[order] *= probability
        probabilities[word] = order_probabilities[1:].mean()  # the highest order alone underrates unseen stems
    return probabilities


@kernel
def _hash_ngram(letters: np.ndarray, index: int, order: int) -> tuple[Integer, Integer]:
    """Return the slots of the `order` letters before `index`, and of those with the letter at `index`.

    Positions outside the word hold 0.
    """
    history = np.int64(order + 1)
    for previous in range(index - order, index):
        history = history << 8 | (np.int64(letters[previous]) if previous >= 0 else 0)
    return hash_to_slot(history), hash_to_slot(history << 8 | (np.int64(letters[index]) if index < len(letters) else 0))
