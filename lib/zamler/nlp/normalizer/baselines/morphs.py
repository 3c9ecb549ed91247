"""Transducers over words that Morfessor has segmented into morphs without supervision."""

import functools
import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.transducer import Transducer
from zamler.util.arrays import map_distinct, to_arrow_strings

MORPH_SEPARATOR = "\x02"  # text cleaning removes this character, so no word contains it
_MAX_WORDS = 6000  # Morfessor trains slowly


@dataclass(frozen=True)
class MorphSegmenter:
    segmented_words: pa.Array  # the training words, from which the Morfessor model is rebuilt

    @classmethod
    def from_words(cls, words: pa.Array) -> "MorphSegmenter":
        """Train Morfessor on a deterministic sample of the distinct `words`."""
        import morfessor

        morfessor.utils.show_progress_bar = False
        model, distinct_words, random_state = morfessor.BaselineModel(), pc.unique(words).to_pylist(), random.getstate()
        random.seed(0)  # Morfessor uses the global generator
        try:
            model.load_data((1, word) for word in random.sample(distinct_words, min(len(distinct_words), _MAX_WORDS)))
            model.train_batch()
        finally:
            random.setstate(random_state)
        return cls(to_arrow_strings([MORPH_SEPARATOR.join(morphs) for _, _, morphs in model.get_segmentations()]))

    def segment_words(self, words: pa.Array) -> pa.Array:
        """Insert `MORPH_SEPARATOR` between the morphs of each of `words`."""
        return map_distinct(lambda word: MORPH_SEPARATOR.join(self._model.viterbi_segment(word, addcount=0)[0]), words)

    @functools.cached_property
    def _model(self) -> Any:
        import morfessor

        model = morfessor.BaselineModel()
        words = self.segmented_words.to_pylist()
        model.load_segmentations((1, word.replace(MORPH_SEPARATOR, ""), word.split(MORPH_SEPARATOR)) for word in words)
        return model


@dataclass(frozen=True)
class MorphTransducer:
    """A transducer that was trained on segmented forms and, if there is a `segmenter`, on segmented words."""

    transducer: Transducer
    segmenter: MorphSegmenter | None

    def propose_candidates(self, words: pa.Array) -> Candidates:
        segmented = self.transducer.propose_candidates(self.segmenter.segment_words(words) if self.segmenter else words)
        joined = replace(segmented, forms=pc.replace_substring(segmented.forms, MORPH_SEPARATOR, ""))
        return Candidates.from_lists([_merge_duplicate_forms(scored_forms) for scored_forms in joined.to_lists()])


def _merge_duplicate_forms(scored_forms: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Add up the probabilities of equal forms in the (form, log probability) pairs, and sort them best first."""
    totals: dict[str, float] = {}
    for form, score in scored_forms:
        totals[form] = np.logaddexp(totals.get(form, -np.inf), score)
    return sorted(totals.items(), key=lambda item: -item[1])
