"""The model of each stage, which the lake stores until another is requested.

The stored setting `<stage>.model` is a bundled model's name, or the name of a directory among the lake's files. A lake
with no directory for files has its copies in the table `lake_models`, under the same names.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.lake.filters import InFilter
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.staleness import get_salt
from zamler.lake.tables import LAKE_MODELS, TAGGED, Table
from zamler.ml.model_files import BUNDLED_MODELS, DEFAULT_MODEL, DIACRITICS_MODEL, MODEL_FILE, NORMALIZER_MODEL, Model
from zamler.util import files

_MODELS_DIRECTORY = "models"
# The digests of the models that were bundled with format 1, whose records do not name them.
_FORMAT_1_DIGESTS = {
    DEFAULT_MODEL: "60996e66a89e3f90",
    NORMALIZER_MODEL: "ea51534a81e13300",
    DIACRITICS_MODEL: "2530bf4665765412",
}


class ModelRole(NamedTuple):
    """The kind of model with which `stage` writes `table`."""

    stage: str
    table: Table
    bundled_name: str | None  # the default model, if there is one
    check: Callable[[Model], object]  # raises on the driver for a model of the wrong type
    trained_names: tuple[str, ...] = ()  # where the lake's training jobs save such a model

    @property
    def key(self) -> str:
        return f"{self.stage}.model"

    def build_spec_settings(self, name: str, digest: str) -> dict[str, Any]:
        """Return the `StageSpec.settings` for the model with the stored `name` and `digest`. Their keys are hashed."""
        return {"model": digest} if self.table is TAGGED else {"model": digest, "own": name not in BUNDLED_MODELS}


def select_model(lake: Lake, role: ModelRole, requested_name: str | None) -> tuple[str, Model]:
    """Return the stored name and the model for `role`. `requested_name` replaces the lake's choice."""
    if requested_name:
        model = Model.load(requested_name)
        role.check(model)
        name = requested_name if requested_name in BUNDLED_MODELS else _store_copy(lake, role, model)
    else:
        name = lake.settings.get(role.key) or _infer_name(lake, role)
        model = _load_stored_model(lake, role, name)
        role.check(model)
    lake.settings[role.key] = name
    return name, model


def has_model_file(lake: Lake, name: str) -> bool:
    return lake.has_files and files.exists(lake.get_file_uri(f"{name}/{MODEL_FILE}"))


def _store_copy(lake: Lake, role: ModelRole, model: Model) -> str:
    """Copy `model` into `lake` unless it is already there, and return the name of the copy."""
    name = f"{_MODELS_DIRECTORY}/{role.stage}-{model.digest}"
    if lake.has_files:
        if not has_model_file(lake, name):
            model.save(lake.get_file_uri(name))
    elif not lake.reader.read_rows(LAKE_MODELS, "name", where=InFilter("name", [name])):
        row = pa.table({"name": [name], "content": [model.content]}, LAKE_MODELS.schema)
        lake.write_table(LAKE_MODELS, row, StageSpec(role.stage), InFilter("name", [name]))
    return name


def _load_stored_model(lake: Lake, role: ModelRole, name: str) -> Model:
    if name in BUNDLED_MODELS:
        return Model.load(name)
    if has_model_file(lake, name):
        return Model.load(lake.get_file_uri(name))
    for row in lake.reader.read_rows(LAKE_MODELS, "content", where=InFilter("name", [name])):
        return Model.parse(bytes(row["content"]), f"{name} in {LAKE_MODELS.name}")
    raise ZamlerError(
        f"the lake's model {lake.get_file_uri(name) if lake.has_files else name} is missing: "
        f"restore it, or name a model with `zamler job {role.stage} --model`"
    )


def _infer_name(lake: Lake, role: ModelRole) -> str:
    """Return the name of the model that wrote `role.table`, or of the default model if the table is empty.

    The model is identified by the salt of the table's fingerprints, which works even if its record was lost.
    """
    if not lake.reader.get_book_fingerprints(role.table):
        default_name = next((name for name in role.trained_names[:1] if has_model_file(lake, name)), role.bundled_name)
        if not default_name:
            raise ZamlerError(f"the first {role.stage} job on a lake needs --model")
        return default_name
    salt = get_salt(lake.reader, role.table)
    for name, digest in _list_candidates(lake, role):
        if StageSpec(role.stage, settings=role.build_spec_settings(name, digest)).salt == salt:
            return name
    alternative = f", or {role.bundled_name} for the bundled one" if role.bundled_name else ""
    raise ZamlerError(
        f"{lake.location} has no copy of the model that made its table {role.table.name}: "
        f"name that model once with `zamler job {role.stage} --model`{alternative}"
    )


def _list_candidates(lake: Lake, role: ModelRole) -> Iterator[tuple[str, str]]:
    """Yield the name and digest of each model that may have made the table of `role`."""
    if role.bundled_name:
        yield role.bundled_name, _FORMAT_1_DIGESTS[role.bundled_name]
        yield role.bundled_name, Model.load(role.bundled_name).digest
    for entry in files.list_directory(lake.get_file_uri(_MODELS_DIRECTORY)) if lake.has_files else ():
        if entry.startswith(prefix := f"{role.stage}-"):
            yield f"{_MODELS_DIRECTORY}/{entry}", entry.removeprefix(prefix)
    for name in role.trained_names:
        if has_model_file(lake, name):
            yield name, Model.load(lake.get_file_uri(name)).digest
