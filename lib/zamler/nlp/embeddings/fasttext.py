"""fastText (Bojanowski, Grave, Joulin and Mikolov, 2017), trained by its authors' package in a child process."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec

from zamler.errors import ZamlerError
from zamler.settings import FastTextSettings
from zamler.util.threads import count_usable_cpus

_DIVERGED_STATUS = 3
# With fewer than ten threads, fastText 0.9.3 leaves part of its matrix uninitialised. This makes glibc zero it.
_ZEROED_MEMORY = {"MALLOC_PERTURB_": "255"}


def train_fasttext(text_path: Path, model_path: Path, settings: FastTextSettings) -> None:
    """Train on `text_path`, which has one sentence a line, and write the .bin model to `model_path`.

    The library cannot be interrupted while it trains, so it runs in a child process that Ctrl-C terminates.
    """
    settings_json = msgspec.json.encode(settings).decode()
    command = [sys.executable, "-P", "-m", __name__, str(text_path), str(model_path), settings_json]
    status = subprocess.run(command, env=os.environ | _ZEROED_MEMORY, check=False).returncode
    if status == _DIVERGED_STATUS:
        raise ZamlerError(f"fastText diverged; lower fasttext.learning_rate, which is {settings.learning_rate}")
    if status:
        raise ZamlerError(f"fastText ended with status {status}; if memory ran out, lower fasttext.buckets")


def _train_in_child(text_path: str, model_path: str, settings_json: str) -> None:
    import fasttext_pybind as library  # `fasttext.train_unsupervised` takes no seed

    settings = msgspec.json.decode(settings_json, type=FastTextSettings)
    arguments, model = library.args(), library.fasttext()
    arguments.input = text_path
    arguments.model = getattr(library.model_name, settings.model)
    arguments.dim = settings.dimensions
    arguments.ws = settings.window
    arguments.epoch = settings.epochs
    arguments.minCount = settings.min_count
    arguments.neg = settings.negatives
    arguments.bucket = settings.buckets
    arguments.minn = settings.shortest
    arguments.maxn = settings.longest
    arguments.t = settings.sampling
    arguments.lr = settings.learning_rate
    arguments.seed = settings.seed
    arguments.thread = settings.threads or count_usable_cpus()
    arguments.label = " "  # no token starts with a space, so none is taken for a class label
    arguments.verbose = 2 if sys.stderr.isatty() else 0
    try:
        library.train(model, arguments)
    except RuntimeError as error:
        sys.exit(_DIVERGED_STATUS if "NaN" in str(error) else str(error))
    model.saveModel(model_path)


if __name__ == "__main__":
    import signal

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _train_in_child(*sys.argv[1:])
