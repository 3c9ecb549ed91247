"""Application of a method to tokens: once for each distinct word, and in context only where scores are close."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.nlp.normalizer.candidates import Candidates, Method
from zamler.nlp.normalizer.casing import canonicalize_words, restore_style
from zamler.nlp.normalizer.context import CandidateLattice, ContextModel
from zamler.nlp.normalizer.count_table import is_in_count_table
from zamler.nlp.normalizer.ragged_array import MAX_WORD_LENGTH
from zamler.util.arrays import flatten_lists, has_pattern, to_arrow, to_arrow_strings, to_list_array, to_numpy

_WORDS_PER_BATCH = 1024  # their candidates' features fit in the CPU cache
_MAX_CACHED_WORDS = 500_000


@dataclass(frozen=True)
class NormalizerComponents:
    """Everything that a normaliser's model file stores."""

    method: Method
    context_model: ContextModel | None
    training_words: np.ndarray  # a count table of the historical words


class Normalizer:
    """Applies trained `components`, and caches the candidates of the words that it has processed."""

    def __init__(self, components: NormalizerComponents) -> None:
        self.components = components
        self._cache: pa.Table | None = None

    def normalize_words(self, words: pa.Array, sentence_offsets: np.ndarray) -> pa.DictionaryArray:
        """Return the standard form of each token of `words`, styled like the token.

        `sentence_offsets` bound the context. A token that is not a word, or needs no change, is returned unchanged.
        """
        if not len(words):
            return pc.dictionary_encode(to_arrow_strings([]))
        tokens = pc.dictionary_encode(words.fill_null("") if words.null_count else words)
        cache_rows, word_ids = self._get_cache_rows(tokens.dictionary.cast(pa.string())), to_numpy(tokens.indices)
        styled_forms, offsets_by_word = flatten_lists(cache_rows["styled"])
        if context_model := self.components.context_model:
            all_forms, scores = (flatten_lists(cache_rows[name])[0] for name in ("forms", "scores"))
            candidates = Candidates(all_forms, to_numpy(scores), offsets_by_word)
            lattice = CandidateLattice(cache_rows["canonical"].combine_chunks(), candidates, word_ids, sentence_offsets)
            selected_rows = context_model.select_candidates(lattice)
        else:
            selected_rows = offsets_by_word[word_ids]
        is_used = np.bincount(selected_rows, minlength=len(styled_forms)) > 0
        forms = pc.dictionary_encode(styled_forms.filter(to_arrow(is_used)))
        form_ids = np.zeros(len(styled_forms), np.int32)
        form_ids[is_used] = to_numpy(forms.indices)
        return pa.DictionaryArray.from_arrays(to_arrow(form_ids[selected_rows]), forms.dictionary)

    def propose_candidates(self, words: pa.Array) -> Candidates:
        """Return the candidates of canonical `words`, without context.

        A word that has none gets itself, with score 0.
        """
        is_word = has_pattern(words, r"\pL")
        is_word = is_word | has_pattern(words, r"\pN") & self.is_training_word(words)
        eligible = np.flatnonzero(is_word & (to_numpy(pc.utf8_length(words)) <= MAX_WORD_LENGTH))
        parts, has_candidates = [], np.zeros(len(words), bool)
        for start in range(0, len(eligible), _WORDS_PER_BATCH):
            batch = eligible[start : start + _WORDS_PER_BATCH]
            proposed = self.components.method.propose_candidates(words.take(to_arrow(batch)))
            proposed = proposed.filter(has_pattern(proposed.forms, r"^\S(?:.*\S)?$"))
            parts.append((proposed.forms, proposed.scores, batch[proposed.word_indices]))
            has_candidates[batch] = proposed.sizes > 0
        unchanged = np.flatnonzero(~has_candidates)
        parts.append((words.take(to_arrow(unchanged)), np.zeros(len(unchanged)), unchanged))
        forms, scores, word_indices = zip(*parts, strict=True)
        return Candidates.from_unsorted(pa.concat_arrays(forms), np.hstack(scores), np.hstack(word_indices), len(words))

    def is_training_word(self, words: pa.Array) -> np.ndarray:
        """Return a mask of the canonical `words` that occurred in the training pairs."""
        return is_in_count_table(self.components.training_words, words)

    def _get_cache_rows(self, words: pa.Array) -> pa.Table:
        """Return a cache row for each of the distinct `words`, computing the missing ones.

        When the cache is full, the oldest rows of other words are evicted.
        """
        cache = self._cache
        new_words = words if cache is None else words.filter(pc.invert(pc.is_in(words, cache["word"])))
        size = 16 * _WORDS_PER_BATCH
        parts = [self._compute_cache_rows(new_words[start : start + size]) for start in range(0, len(new_words), size)]
        cache = pa.concat_tables(parts if cache is None else [cache, *parts]).combine_chunks()
        rows = pc.index_in(words, cache["word"])
        result = cache.take(rows)
        if len(cache) > _MAX_CACHED_WORDS:
            other_rows = np.setdiff1d(np.arange(len(cache)), to_numpy(rows))
            cache = cache.take(to_arrow(np.append(other_rows, to_numpy(rows))[-_MAX_CACHED_WORDS * 3 // 4 :]))
        self._cache = cache
        return result

    def _compute_cache_rows(self, words: pa.Array) -> pa.Table:
        """Return a table of `words`, their canonical spellings and their best candidates, both plain and styled."""
        canonical_words = canonicalize_words(words)
        candidates = self.propose_candidates(canonical_words)
        has_context = self.components.context_model is not None
        candidates = candidates.keep_near_best() if has_context else candidates.filter(candidates.ranks == 0)
        word_indices = to_arrow(candidates.word_indices)
        is_changed = pc.not_equal(candidates.forms, canonical_words.take(word_indices))
        originals = words.take(word_indices)
        changed = (strings.filter(is_changed).to_pylist() for strings in (candidates.forms, originals))
        styled = pc.replace_with_mask(originals, is_changed, to_arrow_strings(map(restore_style, *changed)))
        lists = (candidates.forms, candidates.scores, styled)
        columns = [words, canonical_words, *(to_list_array(values, candidates.offsets) for values in lists)]
        return pa.Table.from_arrays(columns, ["word", "canonical", "forms", "scores", "styled"])
