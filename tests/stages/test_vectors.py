"""The `embed` and `fasttext` stages, and the commands that read their vectors."""

import json
import shutil
from collections import Counter

import fasttext
import numpy as np
import pytest
from msgspec.structs import replace
from scipy.spatial import distance

import zamler
from tests.support.stages import run_steps
from zamler.settings import load_settings


@pytest.fixture(scope="module")
def fasttext_lake(spark, lake, conf, tmp_path_factory):
    lake_copy = shutil.copytree(lake, tmp_path_factory.mktemp("copy") / "lake")
    run_steps({"fasttext": {}}, lake_copy, load_settings(conf), spark)
    return lake_copy


def test_neighbours_have_the_highest_cosines_among_the_exported_vectors(select_rows, lake, tmp_path):
    zamler.export_vectors(lake, tmp_path / "vectors.txt")
    lines = map(str.split, (tmp_path / "vectors.txt").read_text().splitlines())
    exported = {word: np.array(values, np.float32).tolist() for word, *values in lines}
    assert exported == dict(select_rows("SELECT word, vector FROM vectors"))
    query_row, *nearest = zamler.similar("בוך", lake, 5).to_pylist()
    [(count,)] = select_rows("SELECT frequency FROM vocabulary WHERE word = 'בוך'")
    assert query_row == {"word": "בוך", "roman": "bukh", "cosine": 1, "count": count}
    cosines = Counter({word: 1 - distance.cosine(vector, exported["בוך"]) for word, vector in exported.items()})
    expected = [(word, pytest.approx(cosine, abs=6e-4)) for word, cosine in cosines.most_common(6)[1:]]
    assert [(row["word"], row["cosine"]) for row in nearest] == expected


@pytest.mark.classic
def test_similar_accepts_any_spelling_of_a_word(command, lake):
    result = command("similar", "--lake", lake, " ה\ufb2fט\u200f", "--format", "json")
    assert json.loads(result.stdout)[0]["word"] == "האָט"
    for spelling in ("hot", "Hot", "האט"):
        assert zamler.similar(spelling, lake)["word"][0].as_py() == "האָט", spelling


@pytest.mark.classic
def test_neighbours_change_after_retraining(spark, lake, conf, tmp_path):
    lake_copy, settings = shutil.copytree(lake, tmp_path / "lake"), load_settings(conf)
    before = zamler.similar("בוך", lake_copy)
    run_steps({"embed": {}}, lake_copy, replace(settings, embed=replace(settings.embed, passes=1)), spark)
    assert zamler.similar("בוך", lake_copy)["cosine"] != before["cosine"]


def test_missing_word_or_table_raises_a_descriptive_error(lake):
    with pytest.raises(zamler.ZamlerError, match="'flibber' has no vector"):
        zamler.similar("flibber", lake)
    with pytest.raises(zamler.ZamlerError, match="run the fasttext job"):
        zamler.similar("בוך", lake, vectors="fasttext")


@pytest.mark.classic
def test_fasttext_loads_the_exported_model(command, select_rows, fasttext_lake, tmp_path):
    assert command("export", "--lake", fasttext_lake, "--vectors", "fasttext", tmp_path / "yi.bin").returncode == 0
    stored = dict(select_rows("SELECT word, vector FROM fasttext_vectors", fasttext_lake))
    assert stored.keys() == {word for (word,) in select_rows("SELECT word FROM vocabulary WHERE frequency >= 2")}
    loaded = fasttext.load_model(str(tmp_path / "yi.bin"))
    np.testing.assert_allclose([loaded[word] for word in stored], list(stored.values()), atol=1e-4)
