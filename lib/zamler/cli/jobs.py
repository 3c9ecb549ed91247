"""`zamler run` and `zamler job`. Their arguments are derived from the stages, which are imported on first use."""

import argparse
from typing import TYPE_CHECKING

from zamler.cli.options import CommandParser, Subparsers, add_command, add_lake_options, load_command_settings
from zamler.stages.options import GOLD_HELP, ModelOptions, add_options, get_option_values

if TYPE_CHECKING:
    from zamler.stages.stage import Stage


def add_commands(commands: Subparsers) -> None:
    run = add_command(commands, "run", "ingest, tokenize, tag and index a directory of books", _run_pipeline)
    run.add_deferred_arguments = _add_pipeline_arguments
    add_command(commands, "job", "run one stage", None).add_deferred_arguments = _add_job_commands


def _add_pipeline_arguments(parser: CommandParser) -> None:
    from zamler.stages.ingest import Ingest

    add_options(parser, Ingest)
    _add_common_options(parser)
    add_options(parser, ModelOptions)
    parser.add_argument("--vectors", action="store_true", help="also count co-occurrences and train GloVe")
    parser.add_argument("--train", metavar="GOLD", help=f"also train a tagger, and tag with it; {GOLD_HELP}")


def _add_job_commands(parser: CommandParser) -> None:
    from zamler.stages.registry import get_stages

    commands = parser.add_subparsers(required=True, dest="stage")
    for name, stage_type in get_stages().items():
        job_parser = add_command(commands, name, stage_type.summary, _run_job)
        job_parser.set_defaults(stage_type=stage_type)
        _add_common_options(job_parser)
        add_options(job_parser, stage_type)


def _add_common_options(parser: argparse.ArgumentParser) -> None:
    add_lake_options(parser)
    parser.add_argument("--files", metavar="URI", help="where the lake keeps models; overrides the setting lake.files")
    reset_help = "return a setting that the lake keeps, or a section of them, to its default; may be repeated"
    parser.add_argument("--reset", metavar="KEY", action="append", default=[], help=reset_help)


def _run_pipeline(arguments: argparse.Namespace) -> None:
    from zamler.stages.ingest import Ingest
    from zamler.stages.pipeline import build_pipeline

    ingest = Ingest(**get_option_values(arguments, Ingest))
    _run_stages(build_pipeline(ingest, arguments.vectors, arguments.train, arguments.model), arguments)


def _run_job(arguments: argparse.Namespace) -> None:
    stage = arguments.stage_type(**get_option_values(arguments, arguments.stage_type))
    _run_stages([stage, *stage.get_followers()], arguments)


def _run_stages(stages: list["Stage"], arguments: argparse.Namespace) -> None:
    """Run `stages` with the lake, the settings and the reset keys in `arguments`."""
    from msgspec.structs import replace

    from zamler.lake.stored_settings import read_configured_keys
    from zamler.settings import LakeSettings
    from zamler.stages.pipeline import run_stages

    settings = load_command_settings(arguments)
    settings = replace(settings, lake=LakeSettings(arguments.files or settings.lake.files))
    run_stages(stages, arguments.lake, settings, reset_keys=[*arguments.reset, *read_configured_keys(arguments.conf)])
