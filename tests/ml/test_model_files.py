import json

import numpy as np
import pytest
import safetensors.numpy

from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.ml.model_files import MODEL_FILE, Model, cache_loader

MODEL = Model.build("toy", {"weight": np.arange(6.0)}, tags=["נ"])


def test_saved_model_loads_with_its_type_description_and_weights(tmp_path):
    MODEL.save(tmp_path / "new")
    loaded = Model.load(tmp_path / "new")
    assert loaded == MODEL
    assert (loaded.model_type, loaded.description) == ("toy", {"format": 1, "kind": "toy", "tags": ["נ"]})
    assert loaded.load_weights()["weight"].tolist() == [0, 1, 2, 3, 4, 5]


@parametrize_cases(
    ("content", "message"),
    {
        "missing": (None, "neither a directory"),
        "truncated": (MODEL.content[:-9], "damaged"),
        "another program's": (safetensors.numpy.save({}), "not a zamler model"),
        "newer format": (safetensors.numpy.save({}, {"zamler": json.dumps({"format": 99})}), "format 99"),
    },
)
def test_invalid_model_file_is_rejected(tmp_path, content, message):
    if content:
        (tmp_path / MODEL_FILE).write_bytes(content)
    with pytest.raises(ZamlerError, match=message):
        Model.load(tmp_path)


def test_require_type_accepts_only_the_listed_types():
    MODEL.require_type("other", "toy", expected="a toy")
    with pytest.raises(ZamlerError, match=r"^out/model is a toy, not a tagger$"):
        MODEL.require_type("small-tagger", expected="a tagger", source="out/model")


def test_cached_loader_loads_equal_models_once():
    load_weights = cache_loader(Model.load_weights)
    weights = load_weights(MODEL)
    assert load_weights(Model(MODEL.content)) is weights
    assert load_weights(Model.build("toy", {})) == {}
