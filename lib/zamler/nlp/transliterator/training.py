"""Train the transliterator's model on pointed Yiddish."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from zamler.errors import ZamlerError
from zamler.ml.loop import train_network
from zamler.ml.model_files import Model
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.nlp.transliterator.mark_predictor import CLASS_COUNT, MODEL_TYPE, ROW_BITS, MarkTable
from zamler.text.characters import POINTS
from zamler.text.folding import fold, fold_keeping_points
from zamler.text.languages.yiddish import letters
from zamler.text.languages.yiddish.hebrew_words import HebrewLexicon, list_spellings, strip_separators

_SCHEDULE = TrainingSchedule(epochs=8, batch_tokens=8192, learning_rate=0.05, weight_decay=0.02)
_WINDOW_DROPOUT = 0.3  # so that the short windows learn too, and not only the one that spans the word
_LISTED_COUNT = 3  # a listed word counts as this many occurrences
_MAX_COUNT = 1000
_WORD = re.compile(f"[א-ת][א-ת{POINTS}]*(?:['-][א-ת][א-ת{POINTS}]*)*'?")
_UNPOINTED_PE = re.compile(f"פ(?![{POINTS}]|$)")
_IRREGULAR_SPELLING = re.compile("[חת]|וואו|ואוו|[וי]אי[קגש]")  # Hebrew letters, and the silent alef that YIVO dropped


def train_transliterator(texts: Iterable[str], word_lists: Iterable[str]) -> Model:
    """Train the mark predictor, and choose the preferred spellings of the words of Hebrew origin.

    `texts` that are not fully pointed are skipped. Each of `word_lists` is a text whose words are all correctly
    pointed.
    """
    counts: Counter[str] = Counter()
    for text in filter(letters.is_pointed, map(fold_keeping_points, texts)):
        counts.update(_WORD.findall(text))
    for word_list in word_lists:
        counts.update(dict.fromkeys(_WORD.findall(fold_keeping_points(word_list)), _LISTED_COUNT))
    if not counts:
        raise ZamlerError("the texts and the word lists contain no fully pointed Yiddish")
    preferred = _find_preferred_spellings(counts)
    for compound in [word for word in counts if "-" in word]:
        counts.update(dict.fromkeys(compound.split("-"), counts.pop(compound)))
    counts.update(dict.fromkeys(_WORD.findall("\n".join(list_spellings()).replace("-", " ")), _LISTED_COUNT))
    romanizations = _romanize_phonetic_words(counts)
    preferred |= _find_false_matches(romanizations, counts, HebrewLexicon(preferred))

    table = MarkTable(letters.MARKS_BY_LETTER)
    examples = [(letters.strip_marks(roman), roman, counts[word]) for word, roman in romanizations.items()]
    task = _MarkPredictionTask(table, examples)
    history = train_network(task, _SCHEDULE, ProcessGroup())
    scores = task.network.weight.detach().numpy()
    weights = {"scores": np.rint(scores * (127 / np.abs(scores).max())).astype(np.int8)}
    return Model.build(MODEL_TYPE, weights, marks=table.marks_by_letter, preferred=preferred, losses=history.losses)


def extract_pointed_words(word_lists: Iterable[str]) -> list[str]:
    """Return the distinct fully pointed words of `word_lists` in printed form, as the bundled diacritiser's lexicon."""
    words = dict.fromkeys(_WORD.findall(fold_keeping_points("\n".join(word_lists))))
    return letters.to_printed_form("\n".join(_filter_fully_pointed(words))).split("\n")


def _filter_fully_pointed(words: Iterable[str]) -> list[str]:
    """Return the `words` that have only YIVO's points, and a point on every non-final pe."""
    return [word for word in words if word == letters.strip_non_yivo_points(word) and not _UNPOINTED_PE.search(word)]


def _romanize_phonetic_words(words: Iterable[str]) -> dict[str, str]:
    """Map each of `words` that is spelled phonetically to its romanisation with disambiguating marks."""
    lexicon = HebrewLexicon()
    regular = (word for word in _filter_fully_pointed(words) if not _IRREGULAR_SPELLING.search(word))
    phonetic = [word for word in regular if not lexicon.find_pronunciation(fold(word))]
    return dict(zip(phonetic, letters.to_roman("\n".join(phonetic)).split("\n"), strict=False))


def _find_false_matches(romanizations: dict[str, str], counts: Counter[str], lexicon: HebrewLexicon) -> dict[str, str]:
    """Map to "" each frequent phonetic word that `lexicon` would mistake for a variant or inflection of an entry."""
    romans = (letters.strip_marks(roman) for word, roman in romanizations.items() if counts[word] >= _LISTED_COUNT)
    return {roman: "" for roman in romans if roman not in lexicon.spellings and lexicon.find_spelling(roman)}


def _find_preferred_spellings(counts: Counter[str]) -> dict[str, str]:
    """Map each pronunciation to its most frequent spelling in `counts` ("" if phonetic).

    A pronunciation is omitted if the lexicon already lists that spelling first.
    """
    folded_counts: Counter[str] = Counter()
    for word, count in counts.items():
        folded_counts[fold(word)] += count
    lexicon, preferred = HebrewLexicon(), {}
    for pronunciation, spellings in lexicon.spellings.items():
        scores: dict[str, float] = {}
        for spelling in spellings:
            # If a spelling usually has another pronunciation, most of its occurrences are another word.
            usual = lexicon.find_pronunciation(fold(spelling))
            weight = 0.1 ** (strip_separators(usual) != pronunciation) if usual else 0
            scores[spelling] = weight * folded_counts[fold(spelling).replace(" ", "-")]
        scores[""] = counts[fold_keeping_points(letters.to_script(pronunciation))] - 1
        if (best := max(scores, key=scores.__getitem__)) != spellings[0]:
            preferred[pronunciation] = best
    return preferred


class _MarkPredictionTask:
    """The training task, built from (unmarked word, marked word, count).

    An example is a letter that may lack a mark.
    """

    def __init__(self, table: MarkTable, examples: list[tuple[str, str, int]]) -> None:
        input_words, target_words, counts = zip(*examples, strict=True)
        inputs, targets = table.encode_words("\n".join(input_words)), table.encode_words("\n".join(target_words))
        indices = table.find_unmarked(inputs)
        word_indices = np.cumsum(inputs.codes == ord("\n"))[indices] - 1
        self._rows = torch.tensor(inputs.compute_features(indices).T.astype(np.int32, order="C"))
        self._class_mask = torch.tensor(table.get_class_mask(inputs.codes[indices]))
        self._classes = torch.tensor(targets.classes[indices].astype(np.int64))
        self._weights = torch.tensor(np.sqrt(np.minimum(counts, _MAX_COUNT))[word_indices], dtype=torch.float32)
        self.network = nn.Embedding.from_pretrained(torch.zeros(1 << ROW_BITS, CLASS_COUNT), freeze=False)
        self.token_counts = np.ones(len(indices), np.int64)

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        """Return the sum of the cross-entropies of `example_ids`, weighted by the square root of their word's count."""
        rows, classes = self._rows[example_ids], self._classes[example_ids]
        dropout_mask = functional.dropout(torch.ones(rows.shape), _WINDOW_DROPOUT)
        window_scores = self.network.weight.gather(0, rows.long().reshape(-1, 1).expand(-1, CLASS_COUNT))
        scores = (dropout_mask[:, None] @ window_scores.view(*rows.shape, -1))[:, 0]
        scores = scores.masked_fill(~self._class_mask[example_ids], -torch.inf)
        return functional.cross_entropy(scores, classes, reduction="none") @ self._weights[example_ids]

    def run_validation(self) -> tuple[int, int]:
        """Return (correct, total) as zeros, as this task has no validation set."""
        return 0, 0
