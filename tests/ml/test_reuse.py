import json
from pathlib import Path
from unittest.mock import Mock

import pytest
import safetensors.numpy

from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.ml.model_files import MODEL_FILE, Model
from zamler.ml.reuse import manage_checkpoints, train_or_reuse

STORED = Model.build("toy", {}, made_from={"seed": 0}, name="stored")
TRAINED = Model.build("toy", {}, name="trained")


@parametrize_cases(
    ("content", "provenance", "expected"),
    {
        "no model": (None, {"seed": 0}, TRAINED),
        "same provenance": (STORED.content, {"seed": 0}, STORED),
        "other provenance": (STORED.content, {"seed": 1}, TRAINED),
        "any provenance": (STORED.content, None, STORED),
        "damaged file": (b"not a model", {"seed": 0}, TRAINED),
    },
)
def test_only_an_up_to_date_model_is_reused(tmp_path, content, provenance, expected):
    if content:
        (tmp_path / MODEL_FILE).write_bytes(content)
    train = Mock(return_value=TRAINED)
    assert train_or_reuse(tmp_path, train, provenance) == Model.load(tmp_path) == expected
    assert train.call_count == (expected == TRAINED)


def test_model_in_a_newer_format_is_not_overwritten(tmp_path):
    content = safetensors.numpy.save({}, {"zamler": json.dumps({"format": 99, "kind": "toy"})})
    (tmp_path / MODEL_FILE).write_bytes(content)
    with pytest.raises(ZamlerError, match="format 99"):
        train_or_reuse(tmp_path, lambda: TRAINED, {"seed": 0})
    assert (tmp_path / MODEL_FILE).read_bytes() == content


def test_checkpoints_survive_a_failure_and_are_deleted_on_success(tmp_path):
    def run_until_interrupted(provenance):
        with manage_checkpoints(str(tmp_path), provenance) as prefix:
            Path(f"{prefix}.checkpoint").write_text(str(provenance["seed"]))
            raise KeyboardInterrupt

    for seed in (0, 1):
        with pytest.raises(KeyboardInterrupt):
            run_until_interrupted({"seed": seed})
    with manage_checkpoints(str(tmp_path), {"seed": 0}) as prefix:
        assert Path(f"{prefix}.checkpoint").read_text() == "0"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["1"]
