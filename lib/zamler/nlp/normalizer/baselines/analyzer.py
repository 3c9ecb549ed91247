"""A morphological analyser: a word is a stem and a suffix, each either standard or a variant seen in training."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa

from zamler.nlp.normalizer.alignment import align_letters
from zamler.nlp.normalizer.baselines.morphs import MORPH_SEPARATOR, MorphSegmenter
from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.pair_lookup import PairLookupTable
from zamler.util.arrays import to_arrow_strings

_MIN_VARIANT_COUNT = 2  # training pairs
_MIN_STEM_LENGTH = 3
_STANDARD_MORPH_WEIGHT = 0.5  # lower than the count of any inferred variant


@dataclass(frozen=True)
class MorphAnalyzer:
    stems: PairLookupTable
    suffixes: PairLookupTable

    @classmethod
    def from_pairs(cls, pairs: PairLookupTable, segmenter: MorphSegmenter) -> "MorphAnalyzer":
        """Infer stem and suffix variants by projecting each form's morph boundaries onto its aligned word."""
        alignment = align_letters(pairs.words, pairs.forms)
        lengths = np.split(alignment.replacements.lengths[alignment.paths.symbols], alignment.paths.offsets[1:-1])
        stems: Counter[tuple[str, str]] = Counter()
        suffixes: Counter[tuple[str, str]] = Counter()
        segmented_forms = segmenter.segment_words(pairs.forms).to_pylist()
        for word, segmented_form, word_lengths in zip(pairs.words.to_pylist(), segmented_forms, lengths, strict=True):
            source_ends = {end: index for index, end in enumerate(accumulate(word_lengths.tolist()), 1)}
            for stem, suffix in _split_stem_and_suffix(segmented_form):
                if source_end := source_ends.get(len(stem)):
                    stems[word[:source_end], stem] += 1
                    suffixes[word[source_end:], suffix] += 1
        splits = [split for word in segmenter.segmented_words.to_pylist() for split in _split_stem_and_suffix(word)]
        stem_table = _build_morph_table(stems, {stem for stem, _ in splits})
        return cls(stem_table, _build_morph_table(suffixes, {suffix for _, suffix in splits}))

    def propose_candidates(self, words: pa.Array) -> Candidates:
        return Candidates.from_lists([self._analyze_word(word) for word in words.to_pylist()])

    def _analyze_word(self, word: str) -> list[tuple[str, float]]:
        """Return (form, log probability) for every split of `word` into a known stem and suffix, best first."""
        stems, suffixes = self._morph_tables
        weights: Counter[str] = Counter()
        for stem_length in range(1, len(word) + 1):
            for stem, stem_count in stems.get(word[:stem_length], []):
                for suffix, suffix_count in suffixes.get(word[stem_length:], []):
                    weights[stem + suffix] += stem_count * suffix_count  # type: ignore[assignment]
        return [(form, np.log(weight / weights.total())) for form, weight in weights.most_common()]

    @functools.cached_property
    def _morph_tables(self) -> list[dict[str, list[tuple[str, float]]]]:
        """For stems and for suffixes, a map from a historical spelling to its (standard spelling, weight) pairs."""
        tables: list[dict[str, list[tuple[str, float]]]] = [{}, {}]
        for table, morphs in zip(tables, (self.stems, self.suffixes), strict=True):
            words, forms = morphs.words.to_pylist(), morphs.forms.to_pylist()
            for word, form, count in zip(words, forms, morphs.counts, strict=True):
                table.setdefault(word, []).append((form, count or _STANDARD_MORPH_WEIGHT))
        return tables


def _split_stem_and_suffix(segmented_form: str) -> Iterator[tuple[str, str]]:
    """Yield (stem, suffix) for each morph boundary of `segmented_form`, including its end."""
    form = segmented_form.replace(MORPH_SEPARATOR, "")
    ends = accumulate(map(len, segmented_form.split(MORPH_SEPARATOR)))
    return ((form[:end], form[end:]) for end in ends if end >= _MIN_STEM_LENGTH)


def _build_morph_table(variant_counts: Counter[tuple[str, str]], standard_morphs: set[str]) -> PairLookupTable:
    """Tabulate the recurring (variant, standard) pairs, and map each standard morph to itself with count 0."""
    counts = {(morph, morph): 0 for morph in sorted(standard_morphs)}
    counts |= {pair: count for pair, count in variant_counts.items() if count >= _MIN_VARIANT_COUNT}
    variants, forms = (to_arrow_strings(pair[side] for pair in counts) for side in (0, 1))
    return PairLookupTable(variants, forms, np.array(list(counts.values()), np.int32))
