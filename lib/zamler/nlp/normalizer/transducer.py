"""The joint n-gram transducer: a language model over edits, each of which rewrites one letter."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zamler.nlp.normalizer.alignment import Alignment
from zamler.nlp.normalizer.beam_search import EditOptions, search_edit_paths
from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.ngrams import NgramModel
from zamler.nlp.normalizer.ragged_array import RaggedArray
from zamler.util.arrays import compute_run_ids, compute_run_indices, concatenate_ranges

_MAX_EDITS_PER_LETTER = 48
Guide = tuple[NgramModel, float]  # a letter model of standard spelling, and the weight of its costs
_NO_GUIDE = NgramModel(np.zeros(1, np.uint32), 1), 0.0


class SearchResult(NamedTuple):
    """The paths of a beam search, grouped by word and best first. `option_costs` is the options' part of `costs`."""

    word_indices: np.ndarray
    spellings: RaggedArray
    costs: np.ndarray
    paths: RaggedArray
    option_costs: np.ndarray


@dataclass(frozen=True)
class Transducer:
    letters: np.ndarray  # the source letter of each edit, sorted
    replacements: RaggedArray
    counts: np.ndarray
    joint_model: NgramModel
    candidate_count: int  # for each word

    @classmethod
    def from_alignment(cls, alignment: Alignment, config: NormalizerConfig) -> tuple["Transducer", RaggedArray]:
        """Train a transducer, keeping the `_MAX_EDITS_PER_LETTER` most frequent edits of each letter.

        Also return the paths of `alignment` in the new edit ids, without those that use a dropped edit.
        """
        counts = np.bincount(alignment.paths.symbols, minlength=len(alignment.letters))
        edits = np.lexsort((-counts, alignment.letters))
        ranks = compute_run_indices(np.unique(alignment.letters, return_counts=True)[1])
        edits = edits[(ranks < _MAX_EDITS_PER_LETTER) & (counts[edits] > 0)]
        new_ids = np.full(len(counts), -1)
        new_ids[edits] = np.arange(len(edits))
        paths = RaggedArray(new_ids[alignment.paths.symbols], alignment.paths.offsets)
        paths = paths.take((paths.sum_rows(paths.symbols < 0) == 0) & (paths.lengths > 0))
        joint_model = NgramModel.from_sequences(paths, config.edit_order, config.min_count)
        replacements = alignment.replacements.take(edits)
        return cls(alignment.letters[edits], replacements, counts[edits], joint_model, config.candidate_count), paths

    def propose_candidates(self, words: pa.Array) -> Candidates:
        letters = RaggedArray.from_strings(words)
        starts, ends = self.find_edit_ranges(letters.symbols)
        edits = RaggedArray.from_lengths(concatenate_ranges(starts, ends - starts), ends - starts)
        options = EditOptions(edits, np.zeros(len(edits.symbols), np.float32))
        result = self.search_spellings(letters, options, 3 * self.candidate_count, _NO_GUIDE)
        forms = result.spellings.to_strings()
        candidates = Candidates.from_unsorted(forms, -result.costs, result.word_indices, len(words))
        return candidates.filter(candidates.ranks < self.candidate_count)

    def find_edit_ranges(self, letters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (starts, ends) of the range of edit ids for each of `letters`."""
        return np.searchsorted(self.letters, letters), np.searchsorted(self.letters, letters, side="right")

    def search_spellings(self, words: RaggedArray, options: EditOptions, beam_size: int, guide: Guide) -> SearchResult:
        """Run a beam search over `options` for `words`. A letter without options is copied."""
        copied = np.flatnonzero(options.edits.lengths == 0)  # each of these letters gets a temporary identity edit
        insertions = options.edits.offsets[copied]
        edits = np.insert(options.edits.symbols, insertions, len(self.letters) + np.arange(len(copied)))
        option_costs = np.insert(options.costs, insertions, 0)
        options = EditOptions(RaggedArray.from_lengths(edits, np.maximum(options.edits.lengths, 1)), option_costs)
        lengths = np.append(self.replacements.lengths, np.ones_like(copied))
        replacements = RaggedArray.from_lengths(np.append(self.replacements.symbols, words.symbols[copied]), lengths)
        models = (self.joint_model, *guide)
        path_counts, path_options, costs = search_edit_paths(words.offsets, options, replacements, models, beam_size)

        word_indices = compute_run_ids(path_counts)
        paths = RaggedArray.from_lengths(edits[path_options], words.lengths[word_indices])
        output = replacements.take(paths.symbols)
        spellings = RaggedArray(output.symbols, output.offsets[paths.offsets])
        return SearchResult(word_indices, spellings, costs, paths, paths.sum_rows(option_costs[path_options]))
