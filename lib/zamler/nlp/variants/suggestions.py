"""Suggested corrections for the tokens of books. The books' text is never changed."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.ml.model_files import Model
from zamler.nlp.variants import ocr_errors
from zamler.nlp.variants.corpus import BigramCounts, EncodedCorpus
from zamler.nlp.variants.groups import MIN_SCORE, Links
from zamler.nlp.variants.lexicon import Lexicon
from zamler.nlp.variants.ocr_errors import OcrErrorModel
from zamler.nlp.variants.spacing import find_merged_words, find_split_words
from zamler.util.arrays import find_run_starts, pack_runs, unpack_runs

MISREAD, SPLIT, GLUED = "misread", "split", "glued"
CONFIDENT_SCORE = 0.7
_NO_WORD = -1
# The stored keys of the arrays of `OcrErrorModel`, in the order of its fields.
_LEXICON_NAMES = ("letters", "offsets", "alphabet", "frequencies", "is_word", "hashes", "by_hash")
_LEXICON_KEYS = [f"lexicon.{name}" for name in _LEXICON_NAMES]
_BIGRAM_KEYS = ["neighbours.pairs", "neighbours.counts", "neighbours.frequencies"]
_OTHER_KEYS = ["candidates", "spelled_for", "coinage", "sites", "errors", "inflections", "derivation_rates"]


class Corrector(NamedTuple):
    """The error model and the user's decisions, which the driver sends to the workers as a model file."""

    error_model: OcrErrorModel
    printed_forms: pa.Array  # each word's most frequent printed form
    # For each word: its accepted correction, itself if it is accepted as no error, or `_NO_WORD`.
    reviewed_targets: np.ndarray

    @classmethod
    def from_error_model(cls, error_model: OcrErrorModel, printed_forms: pa.Array, accepted: Links) -> "Corrector":
        """Build a corrector in which the user's `accepted` links override `error_model`."""
        targets = np.full(len(printed_forms), _NO_WORD, np.int32)
        targets[accepted.word] = accepted.word
        targets[accepted.variant] = np.where(accepted.is_error, accepted.word, accepted.variant)
        return cls(error_model, printed_forms, targets)

    @classmethod
    def from_model(cls, model: Model) -> "Corrector":
        """Rebuild the corrector that `to_model` stored."""
        arrays = model.load_weights()
        groups = (_LEXICON_KEYS, _BIGRAM_KEYS, _OTHER_KEYS)
        lexicon, bigrams, others = ([arrays[key] for key in keys] for keys in groups)
        error_model = OcrErrorModel(Lexicon(*lexicon), BigramCounts(*bigrams), *others)
        return cls(error_model, pack_runs(arrays["printed"], arrays["offsets"]).cast(pa.string()), arrays["settled"])

    def to_model(self) -> Model:
        """Store the corrector's arrays in a model."""
        lexicon, bigrams, *others = self.error_model
        arrays = [*lexicon, *bigrams, *others, *unpack_runs(self.printed_forms, np.uint8), self.reviewed_targets]
        keys = [*_LEXICON_KEYS, *_BIGRAM_KEYS, *_OTHER_KEYS, "printed", "offsets", "settled"]
        return Model.build("corrector", dict(zip(keys, arrays, strict=True)))

    def suggest_corrections(self, sentences: pa.Table) -> pa.Table:
        """Return rows of the `suggestions` table for `sentences`, which are whole books in order.

        No token is part of two suggestions.
        """
        corpus = EncodedCorpus.from_sentences(sentences, self.error_model.lexicon)
        misread = ocr_errors.find_misreadings(corpus, self.error_model)
        split, merged = find_split_words(corpus, self.error_model), find_merged_words(corpus, self.error_model)
        targets = self.reviewed_targets[corpus.word_ids]
        reviewed = np.flatnonzero((targets != _NO_WORD) & (targets != corpus.word_ids))
        is_unreviewed = targets == _NO_WORD
        misread_scores = misread.probabilities * is_unreviewed[misread.positions]
        merged_scores = merged.probabilities * is_unreviewed[merged.positions]
        proposals: list[tuple[Any, ...]] = [
            (MISREAD, reviewed, targets[reviewed], _NO_WORD, 1.0),
            (MISREAD, misread.positions, misread.words, _NO_WORD, misread_scores),
            (SPLIT, split.positions, split.words, _NO_WORD, split.probabilities),
            (GLUED, merged.positions, merged.first_words, merged.second_words, merged_scores),
        ]
        columns = zip(*(np.broadcast_arrays(*proposal) for proposal in proposals), strict=True)
        kinds, positions, first_ids, second_ids, scores = map(np.concatenate, columns)
        lengths = 1 + (kinds == SPLIT)
        selected = _resolve_overlaps(positions, lengths, scores)
        positions, lengths, second_ids = positions[selected], lengths[selected], second_ids[selected]
        rows = np.searchsorted(corpus.sentence_offsets, positions, "right") - 1
        table = {name: sentences[name].take(rows) for name in ("doc_id", "sentence_id")}
        table |= {"position": positions - corpus.sentence_offsets[rows], "length": lengths}
        table["word"] = _join_words(corpus.tokens, positions, np.where(lengths > 1, positions + 1, _NO_WORD))
        table["suggestion"] = _join_words(self.printed_forms, first_ids[selected], second_ids)
        return pa.table(table | {"score": scores[selected].round(3), "kind": pa.array(kinds[selected], pa.string())})


def _resolve_overlaps(positions: np.ndarray, lengths: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the indices of the suggestions that reach `MIN_SCORE` and outrank those that they overlap.

    A confident split has priority, because half of a split word can resemble a misreading of another word.
    """
    priorities = scores + (lengths > 1) * (scores >= CONFIDENT_SCORE)
    selected = np.flatnonzero(scores >= MIN_SCORE)
    selected = selected[np.lexsort((-priorities[selected], positions[selected]))]
    selected = selected[find_run_starts(positions[selected])]
    overlaps = np.flatnonzero(positions[selected[:-1]] + lengths[selected[:-1]] > positions[selected[1:]])
    return np.delete(selected, overlaps + (priorities[selected[overlaps]] >= priorities[selected[overlaps + 1]]))


def _join_words(words: pa.Array, first_ids: np.ndarray, second_ids: np.ndarray) -> pa.Array:
    """Join the `words` at `first_ids` and `second_ids` with a space.

    Where the second is `_NO_WORD`, give the first alone.
    """
    second_words = words.take(pa.array(second_ids, mask=second_ids == _NO_WORD))
    return pc.binary_join_element_wise(words.take(first_ids), second_words, " ", null_handling="skip")
