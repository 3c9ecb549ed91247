"""The model file format that all models share, and the models that are bundled with zamler.

A model directory holds one safetensors file, with a JSON description in its header. A model is therefore replaced
atomically, and loading it runs no code.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from zamler.errors import ZamlerError
from zamler.util import files
from zamler.util.outputs import check_output, read_prefix

FORMAT_VERSION = 1
MODEL_FILE = "model.safetensors"
DEFAULT_MODEL = "yiddish"
TRANSLIT_MODEL = "yiddish-translit"
NORMALIZER_MODEL = "yiddish-normalize"
DIACRITICS_MODEL = "yiddish-points"
FAST, ACCURATE = "fast", "accurate"
BUNDLED_MODELS = {  # name -> subdirectory of `_BUNDLED_DIRECTORY`
    DEFAULT_MODEL: DEFAULT_MODEL,
    FAST: DEFAULT_MODEL,
    TRANSLIT_MODEL: TRANSLIT_MODEL,
    NORMALIZER_MODEL: NORMALIZER_MODEL,
    DIACRITICS_MODEL: DIACRITICS_MODEL,
}
DISTILLED_TAGGER_TYPE = "distilled small-tagger"  # for `check_model_output` only: the header has the plain type
_MAX_HEADER_BYTES = 100_000_000  # the limit of the safetensors format
_BUNDLED_DIRECTORY = Path(__file__).parents[1] / "models"
VARIANTS_MODEL = _BUNDLED_DIRECTORY / "variants"  # only the `variants` job loads it

_Loaded = TypeVar("_Loaded")


class DamagedModelError(ZamlerError):
    """A file cannot be parsed as a model."""


@dataclass(frozen=True)
class Model:
    """The bytes of a model file. Two models are equal if their `content` is."""

    content: bytes = field(repr=False)

    @classmethod
    def build(cls, model_type: str, weights: dict[str, np.ndarray], **description: Any) -> "Model":
        """Serialise `weights`, with the JSON values of `description` in the header."""
        header = json.dumps({"format": FORMAT_VERSION, "kind": model_type, **description}, ensure_ascii=False)
        return cls(safetensors.numpy.save(weights, {"zamler": header}))

    @classmethod
    def load(cls, name_or_directory: files.PathLike = DEFAULT_MODEL) -> "Model":
        """Return the bundled model of that name, or else the model in that directory."""
        if isinstance(name_or_directory, str) and name_or_directory in BUNDLED_MODELS:
            return _load_bundled(BUNDLED_MODELS[name_or_directory])
        location = f"{files.make_absolute(name_or_directory)}/{MODEL_FILE}"
        if files.exists(location):
            return cls.read(location)
        if name_or_directory == ACCURATE:
            raise ZamlerError("the accurate tagger is too large to bundle: train it with `zamler teach`")
        names = ", ".join(BUNDLED_MODELS)
        raise ZamlerError(f"{name_or_directory} is neither a directory with {MODEL_FILE} nor a bundled model ({names})")

    @classmethod
    def read(cls, location: str) -> "Model":
        """Read and validate the model file at `location`."""
        return cls.parse(files.read_bytes(location), location)

    @classmethod
    def parse(cls, content: bytes, location: str) -> "Model":
        """Return `content` as a model after validating its format. Error messages name `location`."""
        model = cls(content)
        try:
            model.load_weights()
            version = model.description["format"]
        except (safetensors.SafetensorError, ValueError, KeyError) as error:
            raise DamagedModelError(f"{location} is damaged, or is not a zamler model ({error})") from error
        if version > FORMAT_VERSION:
            raise ZamlerError(f"{location} has model format {version}, newer than {FORMAT_VERSION}: upgrade zamler")
        return model

    def save(self, directory: files.PathLike) -> None:
        files.write_bytes(f"{files.make_absolute(directory)}/{MODEL_FILE}", self.content)

    def require_type(self, *model_types: str, expected: str, source: str = "this model") -> None:
        """Raise `ZamlerError` unless the model has one of `model_types`, which `expected` describes ("a tagger")."""
        if self.model_type not in model_types:
            raise ZamlerError(f"{source} is a {self.model_type}, not {expected}")

    def load_weights(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.content)

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        """The JSON header: "format", "kind" (the model type) and the keywords that were passed to `build`."""
        # The library reads a header only from a local file; it is JSON after an 8-byte length.
        header_size = int.from_bytes(self.content[:8], "little")
        return json.loads(json.loads(self.content[8 : 8 + header_size])["__metadata__"]["zamler"])

    @property
    def model_type(self) -> str:
        return self.description["kind"]

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:16]


def cache_loader(load: Callable[..., _Loaded]) -> Callable[..., _Loaded]:
    """Keep the last two results of `load`. A Spark worker outlives its task, so it then prepares a model only once."""
    return functools.lru_cache(maxsize=2)(load)


def require_unambiguous_name(name: files.PathLike | None) -> None:
    """Raise `ZamlerError` if the user's `name` is both a bundled model and a model in the working directory."""
    if isinstance(name, str) and name in BUNDLED_MODELS and Path(name, MODEL_FILE).is_file():
        raise ZamlerError(
            f"the model name {name} is ambiguous: write ./{name} for the directory, "
            "or run from another directory for the bundled model"
        )


def choose_tagger_name(requested_model: files.PathLike | None, configured_model: str | None) -> files.PathLike:
    """Return `requested_model`, or else `configured_model` (the setting `tag.model`), or else the bundled tagger."""
    require_unambiguous_name(name := requested_model or configured_model)
    return name or DEFAULT_MODEL


def check_model_output(directory: files.PathLike, model_types: Collection[str], overwrite: bool) -> None:
    """Raise `ZamlerError` unless a model may be saved in `directory`. It may replace one of `model_types`."""

    def describe_conflict(location: str) -> str | None:
        if not (model_type := read_model_type(location)):
            return "is not a zamler model"
        return None if model_type in model_types else f"is a {model_type}, made by another command"

    check_output(f"{files.make_absolute(directory)}/{MODEL_FILE}", overwrite, describe_conflict)


def read_model_type(location: str) -> str | None:
    """Read only the header of the file at `location`. Return None if the file is not a zamler model."""
    header_size = min(int.from_bytes(read_prefix(location, 8), "little"), _MAX_HEADER_BYTES)
    try:
        description = Model(read_prefix(location, 8 + header_size)).description
        is_distilled = description["kind"] == "small-tagger" and (description.get("made_from") or {}).get("text")
    except (ValueError, KeyError, TypeError):
        return None
    return DISTILLED_TAGGER_TYPE if is_distilled else description["kind"]


@functools.cache
def _load_bundled(name: str) -> Model:
    return Model.load(_BUNDLED_DIRECTORY / name)
