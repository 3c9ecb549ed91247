import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zamler.errors import ZamlerError
from zamler.nlp.embeddings import tiles
from zamler.nlp.embeddings.glove import Glove, train_glove
from zamler.nlp.embeddings.tiles import COUNT_DTYPE, TileShards
from zamler.settings import EmbedSettings


def make_two_topic_counts(word_count):
    """Return counts in which words of the same parity co-occur often."""
    word, context = np.tril_indices(word_count)
    weights = np.where(word % 2 == context % 2, 30, 1) * np.random.default_rng(0).uniform(0.5, 1.5, len(word))
    return np.rec.fromarrays([word, context, weights], COUNT_DTYPE)


@settings(max_examples=25)
@given(st.integers(1, 70), st.floats(0.1, 50), st.integers(0, 9))
def test_updates_equal_reference_adagrad(tmp_path_factory, dimensions, weight, seed):
    """The two updates of one pair touch different rows, so their order cannot matter."""
    embed_settings = EmbedSettings(dimensions=dimensions, seed=seed, threads=1)
    glove = Glove(
        TileShards([np.array([(1, 0, weight)], COUNT_DTYPE)], 1, tmp_path_factory.mktemp("shards"), embed_settings),
        2,
        embed_settings,
    )
    vectors = glove.trainer.get_parameters().vectors[:, :dimensions].astype(float)
    biases = glove.trainer.get_parameters().biases[:, 0].astype(float)
    vector_squares, bias_squares = np.ones_like(vectors), np.ones(4)
    for _ in range(3):
        cost = 0
        for rows in ([1, 2], [0, 3]):
            error = vectors[rows[0]] @ vectors[rows[1]] + biases[rows].sum() - np.log(weight)
            gradient = min(1, weight / 10) ** 0.75 * error
            steps = 0.05 * gradient * vectors[rows[::-1]]
            vectors[rows] -= steps / np.sqrt(vector_squares[rows])
            biases[rows] -= gradient / np.sqrt(bias_squares[rows])
            vector_squares[rows] += steps**2
            bias_squares[rows] += gradient**2
            cost += gradient * error / 4
        glove.run_pass()
        assert glove.costs[-1] == pytest.approx(cost, rel=0.01, abs=1e-6)
    np.testing.assert_allclose(glove.compute_vectors(), vectors[:2] + vectors[2:], atol=2e-3 / dimensions)


@pytest.mark.parametrize("thread_count", [1, 2])
def test_nearest_neighbours_have_the_same_topic(thread_count, monkeypatch):
    monkeypatch.setattr(tiles, "_SHARD_RECORDS", 10_000)
    counts = make_two_topic_counts(300)
    glove = train_glove(np.array_split(counts, 3), len(counts), 300, EmbedSettings(dimensions=10, threads=thread_count))
    unit_vectors = glove.compute_vectors() / np.linalg.norm(glove.compute_vectors(), axis=1, keepdims=True)
    nearest = np.argsort(unit_vectors @ unit_vectors.T, axis=1)[:, -2]
    assert (nearest % 2 == np.arange(300) % 2).all()
    assert glove.costs[-1] < glove.costs[0] / 5


def test_shards_contain_every_count_once(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "_SHARD_RECORDS", 10_000)
    counts = make_two_topic_counts(300)
    shards = TileShards(np.array_split(counts, 4), len(counts), tmp_path, EmbedSettings())
    records = np.sort(np.concatenate([shards.read_shard(shard)[0] for shard in range(5)]), order=["word", "context"])
    assert records[["word", "context"]].tolist() == counts[["word", "context"]].tolist()
    np.testing.assert_allclose(np.exp(records["target"]), counts["weight"], rtol=1e-5)


def test_extreme_counts_leave_the_vectors_finite():
    counts = make_two_topic_counts(10)
    counts["weight"][:2] = 1e9, 0
    assert np.isfinite(train_glove([counts], len(counts), 10, EmbedSettings(learning_rate=5)).compute_vectors()).all()


def test_divergence_names_the_pass():
    counts = make_two_topic_counts(10)
    with pytest.raises(ZamlerError, match="pass 1"):
        train_glove([counts], len(counts), 10, EmbedSettings(learning_rate=1e30))


def test_resumed_training_gives_the_same_vectors(tmp_path, monkeypatch):
    counts, embed_settings, checkpoint = (
        make_two_topic_counts(50),
        EmbedSettings(dimensions=10, passes=5, threads=1),
        str(tmp_path / "saved"),
    )
    uninterrupted, run_pass, passes = train_glove([counts], len(counts), 50, embed_settings), Glove.run_pass, []

    def fail_once_in_fourth_pass(glove):
        passes.append(len(glove.costs) + 1)
        if passes == [1, 2, 3, 4]:
            raise KeyboardInterrupt
        run_pass(glove)

    monkeypatch.setattr("zamler.nlp.embeddings.glove._CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(Glove, "run_pass", fail_once_in_fourth_pass)
    with pytest.raises(KeyboardInterrupt):
        train_glove([counts], len(counts), 50, embed_settings, checkpoint)
    resumed = train_glove([counts], len(counts), 50, embed_settings, checkpoint)
    assert (passes, resumed.costs) == ([1, 2, 3, 4, 4, 5], uninterrupted.costs)
    np.testing.assert_array_equal(resumed.compute_vectors(), uninterrupted.compute_vectors())


def test_device_gpu_fails_without_a_gpu(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ZamlerError, match="NVIDIA GPU"):
        train_glove([make_two_topic_counts(3)], 6, 3, EmbedSettings(device="gpu"))
