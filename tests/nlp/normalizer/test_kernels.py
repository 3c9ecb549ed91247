"""Tests of the numba kernels against simple reference computations."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.nlp.normalizer.toy_language import TRAINING_WORDS, to_old_spelling
from zamler.nlp.normalizer.alignment import align_letters
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.count_table import build_count_table, find_log_counts
from zamler.nlp.normalizer.ngrams import BOUNDARY_SYMBOL, NATS_PER_COST, NgramModel, advance_state, initialize_state
from zamler.nlp.normalizer.ragged_array import RaggedArray
from zamler.nlp.normalizer.ranking_network import RankerTrainingConfig, RankingBatch, RankingNetwork
from zamler.nlp.normalizer.transducer import Transducer
from zamler.util.arrays import to_arrow_strings

WORD = st.text("abc", min_size=1, max_size=6)


def encode_words(words):
    return RaggedArray.from_strings(to_arrow_strings(words))


@given(st.lists(st.text()))
def test_ragged_array_round_trips_and_reverses_strings(words):
    assert encode_words(words).to_strings().to_pylist() == words
    assert encode_words(words).reverse_rows().to_strings().to_pylist() == [word[::-1] for word in words]


@given(st.dictionaries(WORD, st.integers(1, 10**6)))
def test_count_table_returns_approximate_log_counts(counts):
    table = build_count_table(encode_words(counts).hash_rows(), np.array(list(counts.values()), int))
    log_counts = find_log_counts(table, encode_words([*counts, "absent"]).hash_rows())
    assert log_counts == pytest.approx(np.log1p([*counts.values(), 0]), abs=1 / 16)


@settings(max_examples=40)
@given(st.lists(WORD, min_size=1), WORD, st.integers(1, 4), st.integers(1, 2))
@pytest.mark.filterwarnings("ignore:overflow")
def test_ngram_probabilities_sum_to_one_after_any_context(words, context, order, min_count):
    model, states = (
        NgramModel.from_sequences(encode_words(["abc", *words]), order, min_count),
        np.zeros((2, order + 1), np.int64),
    )
    with np.errstate(over="ignore"), pytest.MonkeyPatch.context() as patch:  # run the kernel helpers in Python
        patch.setattr("zamler.nlp.normalizer.ngrams.HASH_SEED", np.int64(1 << 40))
        initialize_state(model.table, states, 0)
        cost = sum(advance_state(model.table, states, 0, 0, ord(letter)) for letter in context)
        costs = np.array(
            [advance_state(model.table, states, 0, 1, symbol) for symbol in (BOUNDARY_SYMBOL, *map(ord, "abc"))]
        )
    assert np.exp(-NATS_PER_COST * costs).sum() == pytest.approx(1, abs=0.15)  # costs are rounded
    assert model.score_sequences(encode_words([*words, context]))[-1] == pytest.approx(
        -NATS_PER_COST * (cost + costs[0])
    )


@settings(max_examples=25)
@given(st.lists(st.tuples(WORD, st.text("abcd", min_size=1, max_size=4)), min_size=1))
def test_alignment_reconstructs_words_and_forms(pairs):
    words, forms = map(list, zip(*pairs, strict=True))
    alignment = align_letters(to_arrow_strings(words), to_arrow_strings(forms))
    assert (
        RaggedArray(alignment.letters[alignment.paths.symbols], alignment.paths.offsets).to_strings().to_pylist()
        == words
    )
    output = alignment.replacements.take(alignment.paths.symbols)
    assert RaggedArray(output.symbols, output.offsets[alignment.paths.offsets]).to_strings().to_pylist() == forms


def test_alignment_recovers_the_spelling_rules():
    alignment = align_letters(to_arrow_strings(map(to_old_spelling, TRAINING_WORDS)), to_arrow_strings(TRAINING_WORDS))
    edits = set(zip(map(chr, alignment.letters), alignment.replacements.to_strings().to_pylist(), strict=True))
    assert {("x", "ks"), ("c", "k"), ("y", "i"), ("h", "")} == {edit for edit in edits if edit[0] != edit[1]}


@settings(max_examples=25)
@given(st.lists(st.tuples(WORD, WORD), max_size=12), st.text("abc", min_size=1, max_size=2))
def test_beam_search_matches_exhaustive_search(pairs, word):
    words, forms = zip(("abc", "abc"), *pairs, strict=True)
    alignment = align_letters(to_arrow_strings(words), to_arrow_strings(forms))
    transducer, _ = Transducer.from_alignment(alignment, NormalizerConfig(edit_order=3))
    paths = np.array(list(itertools.product(*(np.flatnonzero(transducer.letters == ord(letter)) for letter in word))))
    scores = transducer.joint_model.score_sequences(RaggedArray(paths.flatten(), len(word) * np.arange(len(paths) + 1)))
    replacements = transducer.replacements.to_strings().to_pylist()
    best_scores = {"".join(replacements[edit] for edit in paths[index]): scores[index] for index in np.argsort(scores)}
    [candidates] = transducer.propose_candidates(to_arrow_strings([word])).to_lists()
    assert candidates[0][1] == pytest.approx(scores.max(), abs=1e-4)
    assert len(dict(candidates)) == len(candidates)
    assert all(score <= best_scores[form] + 1e-4 for form, score in candidates)


def test_ranking_network_learns_a_nonlinear_target_and_matches_numpy():
    random = np.random.default_rng(0)
    features, starts = random.normal(size=(6000, 2)), np.arange(0, 6000, 3)
    target_rows = starts + features.prod(1).reshape(-1, 3).argmax(1)
    batch = RankingBatch.from_arrays(
        starts,
        starts + 3,
        random.normal(size=6000) / 9,
        dense_features=features,
        sparse_features=random.integers(5, size=(6000, 2)),
    )
    network = RankingNetwork.from_examples(
        batch,
        target_rows,
        np.ones(2000),
        RankerTrainingConfig(32, 10, 0.03, sparse_weight_count=5, sparse_learning_rate=0.1),
    )
    log_probabilities = network.compute_log_probabilities(batch).reshape(-1, 3)
    assert np.mean(starts + log_probabilities.argmax(1) == target_rows) > 0.9

    hidden = np.maximum((features - network.means) * network.scales @ network.input_weights + network.embeddings[0], 0)
    scores = (
        batch.priors + hidden @ network.output_weights[0] + network.sparse_weights[batch.sparse_features].sum(1)
    ).reshape(-1, 3)
    assert log_probabilities == pytest.approx(scores - np.logaddexp.reduce(scores, 1, keepdims=True), abs=1e-3)
