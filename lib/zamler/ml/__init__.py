"""What all models share: the training loop, process groups, model files and numba kernels."""

import importlib.util

from zamler.errors import ZamlerError

_INSTALL_HINTS = {
    "torch": "install zamler with its `train` extra",
    "transformers": "install zamler with its `teach` extra",
    "fasttext": "install zamler with its `vectors` extra",
    "morfessor": "install zamler with its `normalize` extra",
    "simplemma": "install zamler with its `normalize` extra",
    "eflomal": "install zamler with its `project` extra",
    "udtools": "install zamler with its `project` extra",
    "matplotlib": "install zamler with its `notebook` extra",
    "horovod": 'build it with deploy/horovod/install.sh, or set train.launcher to "auto"',
    "petastorm": 'install it where pyarrow is 14 or older, or set train.reader to "arrow"',
}


def require_library(library: str, required_by: str = "training") -> None:
    """Raise `ZamlerError` with an installation hint if `library` is an optional dependency that is missing."""
    if library in _INSTALL_HINTS and not importlib.util.find_spec(library):
        raise ZamlerError(f"{required_by} needs {library}, which is not installed: {_INSTALL_HINTS[library]}")
