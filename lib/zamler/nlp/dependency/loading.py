"""Loading of a parser, which imports torch lazily."""

from typing import TYPE_CHECKING

from zamler.ml import require_library
from zamler.ml.model_files import Model, cache_loader
from zamler.nlp.dependency.model_files import PARSER_TYPE

if TYPE_CHECKING:
    from zamler.nlp.dependency.runtime import Parser


def require_parser(model: Model) -> None:
    """Raise `ZamlerError` unless `model` is a parser and torch is installed."""
    model.require_type(PARSER_TYPE, expected="a parser")
    require_library("torch", "a parser")


@cache_loader
def load_parser(model: Model, gpu_index: int | None = 0) -> "Parser":
    """Return the parser in `model`, on GPU `gpu_index` if the machine has GPUs."""
    require_parser(model)
    from zamler.ml.process_group import select_device
    from zamler.nlp.dependency.runtime import Parser

    return Parser(model, select_device(gpu_index))
