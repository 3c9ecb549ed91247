"""Training of the reranker by cross-validation: each fold's candidates come from a generator that did not see it."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.pairs import SpellingPairs, WordList
from zamler.nlp.normalizer.alignment import align_letters
from zamler.nlp.normalizer.candidate_generator import CandidateGenerator, CandidatePool
from zamler.nlp.normalizer.candidates import Candidates
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.context import CandidateLattice, ContextFeatureExtractor, ContextModel, count_phrases
from zamler.nlp.normalizer.pair_lookup import count_distinct_pairs
from zamler.nlp.normalizer.ragged_array import extend_hash, hash_words
from zamler.nlp.normalizer.ranking_network import RankerTrainingConfig, RankingBatch, RankingNetwork
from zamler.nlp.normalizer.reranker import Ranker, Reranker
from zamler.util.arrays import compute_offsets, compute_run_ids, to_arrow, to_numpy
from zamler.util.progress import create_progress_bar

_FOLD_COUNT = 5
_SPANS_PER_FOLD = 40
_SENTENCE_LENGTH = 50  # in tokens; pair files have no sentences, but the context model must also learn their boundaries
_MIN_EXAMPLES = 50  # for a choice to be learned from data
_RANKER_CONFIG = RankerTrainingConfig(width=64, epochs=6, learning_rate=0.02)
_CONTEXT_CONFIG = RankerTrainingConfig(width=32, epochs=3, learning_rate=0.005, sparse_learning_rate=0.12)


@dataclass(frozen=True)
class _Fold:
    """One held-out part of the training pairs, with the candidates that the other parts give its words."""

    counts: np.ndarray  # the part of each training row's count that is in this fold
    words: pa.Array  # distinct
    word_ids: np.ndarray  # for each row with a positive count
    pool: CandidatePool


def train_reranker(
    pairs: SpellingPairs, word_list: WordList | None, config: NormalizerConfig
) -> tuple[Reranker, ContextModel | None]:
    """Train the reranker on canonical `pairs`. Also return a context model if they are running text and allow one."""
    pair_table, pair_ids = count_distinct_pairs(pairs)
    alignment = align_letters(pair_table.words, pair_table.forms)
    folds = []
    for fold_counts in create_progress_bar("train", [counts for counts in _split_folds(pairs) if counts.any()]):
        other_counts = np.bincount(pair_ids, pairs.counts - fold_counts).astype(np.int32)
        other_pairs = replace(pair_table, counts=other_counts)
        generator = CandidateGenerator.from_pairs(other_pairs, alignment, word_list, config)
        words = pc.dictionary_encode(pairs.words.filter(to_arrow(fold_counts > 0)))
        word_ids = to_numpy(words.indices).astype(np.int64)
        folds.append(_Fold(fold_counts, words.dictionary, word_ids, generator.generate_candidates(words.dictionary)))
    form_hashes = hash_words(pairs.forms)
    ranker = _train_ranker(folds, form_hashes)
    context_model = _train_context_model(folds, form_hashes, ranker, config) if pairs.is_running_text else None
    return Reranker(CandidateGenerator.from_pairs(pair_table, alignment, word_list, config), ranker), context_model


def _split_folds(pairs: SpellingPairs) -> np.ndarray:
    """Split each row's count among the folds, and return an array [fold, row].

    Running text is split into contiguous spans, and a list at random.
    """
    if not pairs.is_running_text:
        return np.random.default_rng(0).multinomial(pairs.counts, [1 / _FOLD_COUNT] * _FOLD_COUNT).T
    span_length = max(len(pairs.counts) // (_FOLD_COUNT * _SPANS_PER_FOLD), 1)
    return pairs.counts * (np.arange(len(pairs.counts)) // span_length % _FOLD_COUNT == np.arange(_FOLD_COUNT)[:, None])


def _find_target_rows(candidates: Candidates | CandidatePool, word_ids: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return, for each token, the row in `candidates` of its word's form with the hash in `targets`, or -1."""
    candidate_keys = extend_hash(hash_words(candidates.forms), compute_run_ids(np.diff(candidates.offsets)))
    rows = pc.index_in(to_arrow(extend_hash(targets, word_ids)), to_arrow(candidate_keys))
    return to_numpy(rows.fill_null(-1)).astype(np.int64)


def _train_ranker(folds: list[_Fold], form_hashes: np.ndarray) -> Ranker:
    """Train the ranker. Each distinct word of a fold has a weight of 1, which is divided among its correct forms."""
    starts, ends, target_rows, weights, row_offset, lookup_count, changed_count = [], [], [], [], 0, 0, 0
    for fold in folds:
        pool, counts = fold.pool, fold.counts[fold.counts > 0]
        rows = _find_target_rows(pool, fold.word_ids, form_hashes[fold.counts > 0])
        target_counts = np.bincount(rows[rows >= 0], counts[rows >= 0], len(pool.priors))
        correct_rows = np.flatnonzero(target_counts)
        word_indices = compute_run_ids(np.diff(pool.offsets))[correct_rows]
        starts.append(row_offset + pool.offsets[word_indices])
        ends.append(row_offset + pool.offsets[word_indices + 1])
        target_rows.append(row_offset + correct_rows)
        weights.append(target_counts[correct_rows] / np.bincount(fold.word_ids, counts)[word_indices])
        row_offset += len(pool.priors)
        lookup_count += pool.is_training_pair.sum()
        changed_count += (pool.is_standard_input & (target_counts == 0)).sum()
    priors = np.concatenate([fold.pool.priors for fold in folds])
    features = np.concatenate([fold.pool.dense_features for fold in folds])
    batch = RankingBatch.from_arrays(np.concatenate(starts), np.concatenate(ends), priors, dense_features=features)
    network = RankingNetwork.from_examples(batch, np.concatenate(target_rows), np.concatenate(weights), _RANKER_CONFIG)
    return Ranker(network, bool(lookup_count < _MIN_EXAMPLES), bool(changed_count < _MIN_EXAMPLES))


def _train_context_model(
    folds: list[_Fold], form_hashes: np.ndarray, ranker: Ranker, config: NormalizerConfig
) -> ContextModel | None:
    """Train the context model on the ambiguous tokens of `folds`. Return None if there are too few."""
    batches, target_rows, row_offset = [], [], 0
    for fold in folds:
        candidates = ranker.rank_candidates(fold.pool).keep_near_best()
        offsets = np.append(np.arange(0, len(fold.word_ids), _SENTENCE_LENGTH), len(fold.word_ids))
        lattice = CandidateLattice(fold.words, candidates, fold.word_ids, offsets)
        tokens = lattice.find_ambiguous_tokens()
        rows = _find_target_rows(candidates, fold.word_ids[tokens], form_hashes[fold.counts > 0][tokens])
        tokens, rows = tokens[rows >= 0], rows[rows >= 0]
        phrase_counts = count_phrases(form_hashes, fold.counts == 0, config.min_count)
        batches.append(ContextFeatureExtractor(lattice, phrase_counts, config.context_weight_count).build_batch(tokens))
        target_rows.append(row_offset + batches[-1].starts + rows - candidates.offsets[fold.word_ids[tokens]])
        row_offset += len(batches[-1].priors)
    batch = RankingBatch(*map(np.concatenate, zip(*batches, strict=True)))
    if len(batch.starts) < _MIN_EXAMPLES:
        return None
    option_offsets = compute_offsets(batch.ends - batch.starts)
    network_config = _CONTEXT_CONFIG._replace(sparse_weight_count=config.context_weight_count)
    batch = batch._replace(starts=option_offsets[:-1], ends=option_offsets[1:])
    network = RankingNetwork.from_examples(batch, np.concatenate(target_rows), np.ones(len(batch.ends)), network_config)
    return ContextModel(count_phrases(form_hashes, np.ones(len(form_hashes)), config.min_count), network)
