"""Loading a normaliser from a model file."""

from zamler.ml import require_library
from zamler.ml.model_files import Model, cache_loader
from zamler.nlp.normalizer.config import MODEL_TYPE
from zamler.nlp.normalizer.runtime import Normalizer
from zamler.nlp.normalizer.storage import deserialize_components


def require_normalizer(model: Model) -> None:
    """Raise `ZamlerError` unless `model` is a normaliser and the libraries that it needs are installed."""
    model.require_type(MODEL_TYPE, expected="a normaliser")
    for library in model.description["needs"]:
        require_library(library, "this normaliser")


@cache_loader
def load_normalizer(model: Model) -> Normalizer:
    """Return the normaliser of `model`. It is cached, so its word cache persists across a Spark worker's tasks."""
    require_normalizer(model)
    return Normalizer(deserialize_components(model))
