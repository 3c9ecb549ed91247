"""Training of the eight baseline methods.

`memory` and `word-word` are the reranker's own `PairLookupTable` and `Transducer`, used alone.
"""

import functools
from dataclasses import dataclass, replace

import pyarrow as pa

from zamler.formats.annotated.pairs import SpellingPairs, WordList
from zamler.nlp.normalizer.alignment import align_letters
from zamler.nlp.normalizer.baselines.analyzer import MorphAnalyzer
from zamler.nlp.normalizer.baselines.ensembles import FallbackEnsemble, VotingEnsemble
from zamler.nlp.normalizer.baselines.morphs import MorphSegmenter, MorphTransducer
from zamler.nlp.normalizer.candidates import Method
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.dictionary import Dictionary, apply_filter
from zamler.nlp.normalizer.pair_lookup import count_distinct_pairs
from zamler.nlp.normalizer.transducer import Transducer


@dataclass
class BaselineTrainer:
    """Trains baseline methods on canonical `pairs`. The members of an ensemble share one segmenter of forms."""

    pairs: SpellingPairs
    word_list: WordList | None
    config: NormalizerConfig
    dictionary: Dictionary | None

    def train_method(self, name: str) -> Method:
        """Train the method `name`, with the dictionary filter applied to it or to each member of its ensemble."""
        if name == "voting":
            return VotingEnsemble(tuple(map(self.train_method, ("word-word", "word-morph", "morph-morph"))))
        if name == "analyser-first":  # strict, so that a non-standard analysis does not pre-empt the transducer
            analyzer = apply_filter(self._train_unfiltered("analyser"), self.dictionary, is_strict=True)
            return FallbackEnsemble((analyzer, self.train_method("word-word")))
        return apply_filter(self._train_unfiltered(name), self.dictionary, self.config.filter == "require")

    def _train_unfiltered(self, name: str) -> Method:
        if name == "neural":
            from zamler.nlp.normalizer.baselines.neural import EncoderDecoder

            return EncoderDecoder.from_pairs(self.pairs, self.config)
        table, _ = count_distinct_pairs(self.pairs)
        if name == "memory":
            return table
        if name == "analyser":
            return MorphAnalyzer.from_pairs(table, self._form_segmenter)
        if name == "word-word":
            return self._train_transducer(table.words, table.forms)
        segmenter = MorphSegmenter.from_words(table.words) if name == "morph-morph" else None
        words = segmenter.segment_words(table.words) if segmenter else table.words
        forms = self._form_segmenter.segment_words(table.forms)
        return MorphTransducer(self._train_transducer(words, forms), segmenter)

    def _train_transducer(self, words: pa.Array, forms: pa.Array) -> Transducer:
        # `min_count` limits only the size of the reranker.
        return Transducer.from_alignment(align_letters(words, forms), replace(self.config, min_count=1))[0]

    @functools.cached_property
    def _form_segmenter(self) -> MorphSegmenter:
        extra_words = [self.word_list.words] if self.word_list else []
        return MorphSegmenter.from_words(pa.concat_arrays([self.pairs.forms, *extra_words]))
