"""The `zamler` command. Each command imports what it needs only when it runs, so that all start quickly."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from zamler.cli import diacritize, evaluate, jobs, normalize, parse, queries, search, text, training, vectors
from zamler.cli.options import CommandParser
from zamler.errors import ZamlerError
from zamler.util.version import VERSION

_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141


def build_parser() -> argparse.ArgumentParser:
    description = "Turn a library of OCR'd books into a tagged corpus that linguists can search."
    parser = CommandParser(prog="zamler", description=description)
    parser.add_argument("--version", action="version", version=f"zamler {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (jobs, search, queries, vectors, text, normalize, diacritize, parse, training, evaluate):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command in `argv`. Return on success, because Databricks reports even `sys.exit(0)` as a failure."""
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("zamler")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    if "file" in arguments and "lake" not in arguments:
        _prevent_pandas_import()
    try:
        _check_model_names(arguments)
        arguments.command(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit logs an error
        sys.exit(_EXIT_BROKEN_PIPE)
    except (ZamlerError, OSError) as error:
        sys.exit(f"zamler: {error}")
    except UnicodeEncodeError as error:
        if error.reason != "surrogates not allowed":  # Python decodes an argument's invalid bytes as surrogates
            raise
        sys.exit(f"zamler: {error.object!a} is not valid UTF-8; set the terminal's encoding, or rename the file")
    except KeyboardInterrupt:
        sys.exit(_EXIT_INTERRUPTED)


def _check_model_names(arguments: argparse.Namespace) -> None:
    """Raise `ZamlerError` if a model argument names both a bundled model and a local directory."""
    for value in filter(None, (getattr(arguments, option, None) for option in ("model", "start", "points"))):
        from zamler.ml.model_files import require_unambiguous_name

        for name in value if isinstance(value, list) else [value]:
            require_unambiguous_name(name)


def _prevent_pandas_import() -> None:
    """Hide pandas during pyarrow's first conversion, as importing it takes a third of a text command's start-up."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _PandasBlocker())
    pa.array([])
    sys.meta_path.remove(finder)


class _PandasBlocker:
    """A meta path finder under which `import pandas` fails."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
