import gzip

import fasttext
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from zamler.errors import ZamlerError
from zamler.formats.vectors import write_vectors
from zamler.nlp.embeddings.fasttext import train_fasttext
from zamler.nlp.embeddings.vector_files import read_vector_file
from zamler.nlp.embeddings.vectors import SubwordVectors, WordVectors
from zamler.settings import FastTextSettings

WORDS = pa.array(["בוך", "װאָס", "וואס", "3", '"'])
MATRIX = np.random.default_rng(0).standard_normal((5, 7), np.float32)
SMALL_SETTINGS = FastTextSettings(dimensions=8, buckets=500, sampling=0.1, threads=1)
EXPORTS = [("glove", "v.txt"), ("vec", "v.vec"), ("word2vec", "v.bin")]


def train_model(directory, settings=SMALL_SETTINGS):
    (directory / "text").write_text("ער לײענט אַ בוך\nזי שרײַבט אַ בריװ __label__x\n" * 200)
    train_fasttext(directory / "text", directory / "model.bin", settings)
    return directory / "model.bin"


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    return train_model(tmp_path_factory.mktemp("fasttext"))


@pytest.fixture(scope="module")
def reference_model(model_path):
    return fasttext.load_model(str(model_path))


@pytest.mark.parametrize(("style", "name"), EXPORTS)
def test_exported_vectors_read_back_exactly(tmp_path, style, name):
    write_vectors(WORDS, MATRIX, path := str(tmp_path / name), style)
    vectors = read_vector_file(path)
    assert (vectors.words.to_pylist(), vectors.matrix.tolist()) == (WORDS.to_pylist(), MATRIX.tolist())


@pytest.mark.parametrize(("style", "name"), EXPORTS)
def test_gensim_and_zamler_read_each_others_files(tmp_path, style, name):
    models = pytest.importorskip("gensim.models", reason="gensim runs only on the twin stack (make test-twin)")
    write_vectors(WORDS, MATRIX, path := str(tmp_path / name), style)
    loaded = models.KeyedVectors.load_word2vec_format(path, binary=style == "word2vec", no_header=style == "glove")
    loaded.save_word2vec_format(path, binary=style == "word2vec", write_header=style != "glove")
    vectors = read_vector_file(path)
    assert loaded.index_to_key == vectors.words.to_pylist() == WORDS.to_pylist()
    assert loaded.vectors.tolist() == vectors.matrix.tolist() == MATRIX.tolist()


def test_gensim_loads_a_trained_model(model_path, reference_model):
    models = pytest.importorskip("gensim.models.fasttext", reason="gensim runs only on the twin stack (make test-twin)")
    np.testing.assert_allclose(models.load_facebook_vectors(model_path)["בוך"], reference_model["בוך"], atol=1e-5)


@pytest.mark.parametrize("name", ["v.vec", "v.vec.gz"])
def test_text_vectors_may_have_a_bom_trailing_spaces_and_crlf(tmp_path, name):
    content = "\ufeff2 2\r\nבוך 1 2.5 \r\na\u00a0b -1e-2 0 \r\n\r\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    vectors = read_vector_file(str(tmp_path / name))
    assert vectors.words.to_pylist() == ["בוך", "a\u00a0b"]
    np.testing.assert_allclose(vectors.matrix, [[1, 2.5], [-0.01, 0]])


def test_fasttext_itself_loads_a_vec_file(tmp_path):
    write_vectors(WORDS, MATRIX, str(tmp_path / "v.vec"), "vec")
    (tmp_path / "labelled").write_text("__label__a בוך\n")
    options = {"dim": 7, "epoch": 1, "lr": 0, "thread": 1, "verbose": 0}
    loaded = fasttext.train_supervised(str(tmp_path / "labelled"), pretrainedVectors=str(tmp_path / "v.vec"), **options)
    np.testing.assert_array_equal([loaded[word] for word in WORDS.to_pylist()], MATRIX)


def test_fasttext_itself_gives_the_same_vectors_for_known_and_unknown_words(model_path, reference_model):
    vectors, reference = read_vector_file(str(model_path)), reference_model
    assert set(vectors.words.to_pylist()) == set(model_path.with_name("text").read_text().split())
    np.testing.assert_allclose(
        vectors.look_up_vectors(pa.array(["בוך", "בריװ"])), [reference["בוך"], reference["בריװ"]], atol=1e-5
    )
    # Exclude the n-grams that no word has trained, which still have their random initial values.
    rows = reference.get_subwords("בריװעלע")[1]
    trained = rows[np.isin(rows - len(reference.words), vectors.subwords.used)]
    assert len(trained) >= 6
    expected = reference.get_input_matrix()[trained].sum(axis=0) / len(rows)
    np.testing.assert_allclose(vectors.look_up_vectors(pa.array(["בריװעלע"]))[0], expected, atol=1e-5)


def test_ngrams_are_hashed_as_signed_bytes():
    assert SubwordVectors(3, 3, 2_000_000, np.array([468583]), np.array([[2.0]])).compute_vector("בו").tolist() == [1]


@given(st.text("aß־בוך😀", min_size=1, max_size=9))
def test_ngram_buckets_equal_fasttexts(reference_model, word):
    rows = reference_model.get_subwords(word)[1].astype(int) - len(reference_model.words)
    subwords = SubwordVectors(3, 6, 500, np.arange(500), np.eye(500))
    np.testing.assert_allclose(
        subwords.compute_vector(word), np.bincount(rows[rows >= 0], minlength=500) / (rows >= 0).sum()
    )


def test_divergence_names_the_setting_and_writes_no_model(tmp_path):
    with pytest.raises(ZamlerError, match=r"diverged; lower fasttext\.learning_rate"):
        train_model(tmp_path, replace(SMALL_SETTINGS, learning_rate=1e30, sampling=1))
    assert not (tmp_path / "model.bin").exists()


def test_single_thread_training_is_determined_by_the_seed(model_path, tmp_path):
    assert train_model(tmp_path).read_bytes() == model_path.read_bytes()
    reseeded = read_vector_file(str(train_model(tmp_path, replace(SMALL_SETTINGS, seed=7))))
    assert not np.allclose(reseeded.matrix, read_vector_file(str(model_path)).matrix)


@pytest.mark.parametrize("byte_count", [30, 100, 2000])
def test_truncated_fasttext_model_is_rejected(model_path, tmp_path, byte_count):
    (tmp_path / "cut.bin").write_bytes(model_path.read_bytes()[:byte_count])
    with pytest.raises(ZamlerError, match="cut short"):
        read_vector_file(str(tmp_path / "cut.bin"))


def test_lookup_falls_back_to_the_most_frequent_spelling():
    vectors = WordVectors(WORDS, MATRIX).look_up_vectors(pa.array(["וואס", "וואָס", "absent"]))
    assert vectors.tolist() == [MATRIX[2].tolist(), MATRIX[1].tolist(), [0] * 7]


@pytest.mark.parametrize("content", [b"", b"just some words\nand more\n", b"9 3\nword 1 2 3\n", b"\xff\xfe\0"])
def test_invalid_vector_file_is_rejected(tmp_path, content):
    (tmp_path / "v.vec").write_bytes(content)
    with pytest.raises(ZamlerError, match="not a file of word vectors"):
        read_vector_file(str(tmp_path / "v.vec"))
