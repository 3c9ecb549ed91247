"""The lakes and models of release 0.1.0 give the answers that it gave."""

import numpy as np
import pyarrow as pa
import pytest

import zamler
from tests.released.probes import QUERIES, apply_model, list_hits, read_rows
from zamler.ml.model_files import Model
from zamler.nlp.embeddings.vector_files import read_vector_file
from zamler.nlp.tagger.large.pretraining import load_pretrained_encoder

parametrize_lakes = pytest.mark.parametrize("lake_name", ["local-lake", "spark-lake"])


@parametrize_lakes
def test_every_table_and_view_has_its_released_rows(released, released_answers, lake_name):
    tables = released_answers["lakes"][lake_name]["tables"]
    assert len(tables) == 25
    for name, expected in tables.items():
        assert read_rows(released / lake_name, name, expected["columns"]) == expected["rows"], name


@parametrize_lakes
@pytest.mark.parametrize("query", QUERIES)
def test_searches_find_the_released_hits(released, released_answers, lake_name, query):
    expected = released_answers["lakes"][lake_name]["hits"][query]
    assert list_hits(released / lake_name, query, duplicates=True) == expected
    assert list_hits(released / lake_name, query) == [hit for hit in expected if hit[0] != "reprint"]


@parametrize_lakes
def test_the_stored_fasttext_model_matches_its_table(released, lake_name, tmp_path):
    zamler.export_vectors(released / lake_name, tmp_path / "model.bin", vectors="fasttext")
    stored = zamler.sql("SELECT word, vector FROM fasttext_vectors", released / lake_name)
    vectors = read_vector_file(str(tmp_path / "model.bin")).look_up_vectors(stored["word"].combine_chunks())
    np.testing.assert_allclose(vectors, stored["vector"].to_pylist(), atol=1e-5)


def test_models_give_the_released_output(released, released_answers):
    expected = released_answers["models"]
    assert len(expected) == 14
    assert {name: apply_model(released / "models" / name) for name in expected} == expected


def test_the_transliterator_gives_the_released_output(command, released, released_answers):
    options = "--from", "roman", "--to", "yiddish", "--model", released / "models/transliterator"
    result = command("translit", *options, stdin="zi leyent a bukh in shabes\n")
    assert result.stdout == released_answers["transliteration"]


def test_the_encoder_encodes(released):
    encoder, neighbours = load_pretrained_encoder(Model.load(released / "models/encoder"))
    words = pa.array(["אַ", "בוך"])
    states = encoder.eval().encode_words(words, np.array([0, 2])).numpy()
    assert states.shape == (2, 8)
    assert not np.allclose(*states)
    assert neighbours.get_vectors(words).any(axis=1).all()


def test_the_variant_scorer_loads(released):
    model = Model.load(released / "models/variant-scorer")
    assert model.description["kind"] == "variant-scorer"
    assert {"first.hidden", "second.output"} <= model.load_weights().keys()
