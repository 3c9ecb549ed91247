"""`zamler project` and `zamler parse train|apply|evaluate`. They need no JVM."""

import argparse
import logging
import sys

from zamler.cli import options
from zamler.cli.options import Subparsers, add_command, load_command_settings
from zamler.cli.queries import print_result
from zamler.cli.text import read_input_sentences
from zamler.errors import ZamlerError
from zamler.ml import require_library
from zamler.stages.options import ParallelTextOptions, add_options, parse_non_empty, parse_positive_int

log = logging.getLogger(__name__)
_TREEBANK_HELP = "CoNLL-U files, or directories of them"


def add_commands(commands: Subparsers) -> None:
    project = add_command(commands, "project", "make a tagger and a parser from parallel text", _run_project)
    add_options(project, ParallelTextOptions)
    parse = add_command(commands, "parse", "find each word's head and relation", None)
    actions = parse.add_subparsers(required=True, metavar="ACTION")
    train = add_command(actions, "train", "train a tagger and a parser on a treebank", _run_train)
    train.add_argument("trees", metavar="TREEBANK", nargs="+", type=parse_non_empty, help=_TREEBANK_HELP)
    train.add_argument("--from", dest="start", metavar="MODEL", help="a parser or a small tagger to train further")
    apply = add_command(actions, "apply", "write a text's trees as CoNLL-U", _run_apply)
    apply.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    apply.add_argument("--model", required=True, help="a parser's directory")
    apply.add_argument("--pretokenized", action="store_true", help="read what `zamler tokenize` writes")
    evaluate = add_command(actions, "evaluate", "score a parser with UD's scorer, or cross-validate", _run_evaluate)
    evaluate.add_argument("trees", metavar="GOLD", nargs="+", type=parse_non_empty, help=_TREEBANK_HELP)
    evaluate.add_argument("--model", help="a parser's directory; with --folds, each fold starts from it")
    evaluate.add_argument("--folds", metavar="N", type=parse_positive_int, help="cross-validate with N folds")
    options.add_format_option(evaluate)
    for parser in (project, train):
        parser.add_argument("--out", metavar="DIR", required=True, type=parse_non_empty)
        options.add_overwrite_option(parser)
    for parser in (project, train, apply, evaluate):
        options.add_conf_option(parser)


def _require_libraries(*libraries: str) -> None:
    for library in libraries:
        require_library(library, "this command")


def _run_project(arguments: argparse.Namespace) -> None:
    _require_libraries("torch", "eflomal")
    from zamler.nlp.projection.pipeline import run_projection

    paths = arguments.target, arguments.sources, arguments.exclude, arguments.out
    log.info("project: %s", run_projection(*paths, load_command_settings(arguments), overwrite=arguments.overwrite))


def _run_train(arguments: argparse.Namespace) -> None:
    _require_libraries("torch")
    from zamler.formats.annotated.dependencies import read_dependency_trees
    from zamler.ml.model_files import Model
    from zamler.nlp.dependency.model_files import check_parser_outputs, save_parser_and_tagger
    from zamler.nlp.dependency.training import train_parser

    check_parser_outputs(arguments.out, arguments.overwrite)
    initial_model = Model.load(arguments.start) if arguments.start else None
    parser = train_parser(read_dependency_trees(arguments.trees), load_command_settings(arguments).parse, initial_model)
    save_parser_and_tagger(parser, arguments.out)
    log.info("parse: the tagger and the parser are in %s", arguments.out)


def _run_apply(arguments: argparse.Namespace) -> None:
    from zamler.formats.annotated.dependencies import format_conllu_trees
    from zamler.ml.model_files import Model
    from zamler.nlp.dependency.loading import load_parser

    parser, sentence_count = load_parser(Model.load(arguments.model)), 0
    for sentences in read_input_sentences(arguments):
        sys.stdout.writelines(format_conllu_trees(parser.parse_sentences(sentences), sentence_count))
        sentence_count += len(sentences)


def _run_evaluate(arguments: argparse.Namespace) -> None:
    if not arguments.model and not arguments.folds:
        raise ZamlerError("give a --model to score, or --folds to train and score")
    _require_libraries("torch", "udtools")
    import pyarrow as pa

    from zamler.formats.annotated.dependencies import read_dependency_trees
    from zamler.ml.model_files import Model
    from zamler.nlp.dependency.scoring import compute_official_scores, cross_validate, predict_trees

    gold, model = read_dependency_trees(arguments.trees), Model.load(arguments.model) if arguments.model else None
    if model and not arguments.folds:
        scores = compute_official_scores(gold, predict_trees(model, gold))
    else:
        scores = cross_validate(gold, arguments.folds, load_command_settings(arguments).parse, model)
    print_result(pa.Table.from_pylist([scores]).to_reader(), arguments.format)
