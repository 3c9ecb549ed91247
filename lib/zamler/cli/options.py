"""The parser class and the arguments that several commands share."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from zamler.stages.options import ModelOptions, OverwriteOptions, add_options
from zamler.stages.options import parse_non_empty as parse_non_empty
from zamler.stages.options import parse_positive_int as parse_positive_int

if TYPE_CHECKING:
    from zamler.settings import Settings


class CommandParser(argparse.ArgumentParser):
    """A parser that can defer arguments whose declarations are slow to import until its command is selected."""

    add_deferred_arguments: Callable[["CommandParser"], None] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if add_arguments := self.add_deferred_arguments:
            self.add_deferred_arguments = None
            add_arguments(self)
        return super().parse_known_args(args, namespace)


Command = Callable[[argparse.Namespace], None]
Subparsers: TypeAlias = "argparse._SubParsersAction[CommandParser]"


def add_command(commands: Subparsers, name: str, summary: str, command: Command | None) -> CommandParser:
    """Add the subcommand `name`, for which `main` calls `command` with the parsed arguments."""
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(command=command)
    return parser


def add_conf_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conf", metavar="FILE", help="settings, in TOML")


def add_lake_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lake", required=True, type=parse_non_empty, help="a directory, a URI or catalog.schema")
    add_conf_option(parser)


def add_model_option(parser: argparse._ActionsContainer) -> None:
    add_options(parser, ModelOptions)


def add_overwrite_option(parser: argparse.ArgumentParser) -> None:
    add_options(parser, OverwriteOptions)


def add_format_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["table", "csv", "json"], default="table")


def load_command_settings(arguments: argparse.Namespace) -> "Settings":
    from zamler.settings import load_settings

    return load_settings(arguments.conf)
