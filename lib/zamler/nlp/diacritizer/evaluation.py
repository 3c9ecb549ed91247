"""Word accuracy as Rubinstein and Shmidman define it: a word is correct only if all its marks are."""

from collections import Counter

import numpy as np

from zamler.errors import ZamlerError
from zamler.nlp.diacritizer.alphabet import Alphabet, EncodedText
from zamler.nlp.diacritizer.runtime import Diacritizer

_REVIEWED_FRACTION = 0.1  # of the words, which an editor is assumed to check


def evaluate_diacritizer(diacritizer: Diacritizer, texts: list[str]) -> dict[str, float]:
    """Strip the marks of `texts` and restore them. Return the word count, and the other metrics as percentages."""
    gold, stripped = _encode_gold_and_stripped(texts, diacritizer.alphabet)
    _, marks, confidences = diacritizer.restore_marks(stripped)
    is_correct, is_marked = gold.sum_by_word(marks != gold.marks) == 0, gold.sum_by_word(gold.marks > 0) > 0
    least_confident = np.argsort(confidences, kind="stable")[: round(_REVIEWED_FRACTION * len(is_correct))]
    fractions = {
        "accuracy": is_correct.mean(),
        "of marked words": is_correct[is_marked].mean(),
        "mean confidence": confidences.mean(),
        "errors in the doubtful tenth": (~is_correct[least_confident]).sum() / max(1, (~is_correct).sum()),
    }
    return {"words": len(is_correct)} | {name: round(100 * float(fraction), 2) for name, fraction in fractions.items()}


def evaluate_most_frequent_form(training_texts: list[str], texts: list[str], alphabet: Alphabet) -> float:
    """Return the percentage accuracy on `texts` of each word's most frequent form in `training_texts`.

    An unseen word gets no marks.
    """
    counts = Counter(_list_forms(_encode_gold_and_stripped(training_texts, alphabet)[0]))
    most_frequent = {letters: marks for (letters, marks), _ in reversed(counts.most_common())}
    forms = _list_forms(_encode_gold_and_stripped(texts, alphabet)[0])
    accuracy = np.mean([most_frequent.get(letters, bytes(len(marks))) == marks for letters, marks in forms])
    return round(100 * float(accuracy), 2)


def _encode_gold_and_stripped(texts: list[str], alphabet: Alphabet) -> tuple[EncodedText, EncodedText]:
    """Encode `texts` with and without their marks. Raise `ZamlerError` if no word has any."""
    marked = "\n".join(map(alphabet.scheme.convert_text, texts))
    gold = alphabet.encode(marked)
    if not gold.sum_by_word(gold.marks > 0).any():
        raise ZamlerError("the text has none of the marks that the model restores, so there is nothing to score")
    return gold, alphabet.encode(alphabet.strip_marks(marked))


def _list_forms(text: EncodedText) -> list[tuple[bytes, bytes]]:
    """Return the (letter ids, marks) of each word of `text` as hashable bytes."""
    spans = map(slice, text.starts.tolist(), text.ends.tolist())
    return [(text.letter_ids[span].tobytes(), text.marks[span].tobytes()) for span in spans]
