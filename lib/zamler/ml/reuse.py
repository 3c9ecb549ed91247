"""Reuse of stored models and checkpoints, so that a repeated run trains only what is missing or out of date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from zamler.ml.model_files import MODEL_FILE, DamagedModelError, Model
from zamler.util import files
from zamler.util.files import PathLike
from zamler.util.fingerprints import compute_hex_fingerprint

Provenance = dict[str, Any]  # the inputs and settings of a training run; a model's header stores it as "made_from"


def train_or_reuse(directory: PathLike, train: Callable[[], Model], provenance: Provenance | None = None) -> Model:
    """Return the model in `directory` if it has this `provenance`; otherwise call `train` and save its model there.

    With `provenance` None, any stored model is reused. A damaged file is replaced, but a model in a newer format
    raises `ZamlerError`, as its provenance cannot be compared.
    """
    if files.exists(location := f"{files.make_absolute(directory)}/{MODEL_FILE}"):
        with suppress(DamagedModelError):
            model = Model.read(location)
            if provenance in (None, model.description.get("made_from")):
                return model
    model = train()
    model.save(directory)
    return model


@contextmanager
def manage_checkpoints(scratch_directory: str, provenance: Provenance) -> Iterator[str]:
    """Yield a path prefix for the run's scratch files, and delete those files if the block succeeds.

    The prefix depends only on `provenance`, so a run that follows an interrupted one finds its checkpoints.
    """
    prefix = f"{scratch_directory}/train-{compute_hex_fingerprint(provenance)}"
    yield prefix
    for location in files.list_files(scratch_directory) if files.exists(scratch_directory) else ():
        if location.startswith(prefix):
            files.remove_file(location)
