"""`zamler evaluate`."""

import argparse
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zamler.cli import options
from zamler.cli.options import Subparsers, add_command, load_command_settings
from zamler.cli.queries import print_result
from zamler.errors import ZamlerError
from zamler.ml import require_library
from zamler.stages.options import GOLD_HELP, PaperOptions, add_options, parse_positive_int

if TYPE_CHECKING:
    from zamler.formats.annotated.gold import GoldSentence
    from zamler.ml.model_files import Model
    from zamler.nlp.tagger.evaluation import Fold
    from zamler.settings import Settings

log = logging.getLogger(__name__)


def add_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "evaluate", "score a tagger on gold sentences, or cross-validate", _run_evaluate)
    parser.add_argument("gold", metavar="GOLD", help=GOLD_HELP)
    options.add_model_option(parser)
    parser.add_argument("--folds", metavar="FILE|N", help="cross-validate; in --model, {fold} is the fold's number")
    parser.add_argument("--first", metavar="N", type=parse_positive_int, help="only the first N folds")
    add_options(parser, PaperOptions)
    parser.add_argument("--lake", help="the lake that has the vectors for --vectors glove or fasttext")
    parser.add_argument("--upos", action="store_true", help="compare universal tags, as for a UD treebank")
    parser.add_argument("--by", choices=["tag", "token"], help="a row for each tag, or for each token")
    parser.add_argument("--plot", metavar="FILE", help="save a confusion matrix as .png, .svg or .pdf")
    options.add_overwrite_option(parser)
    options.add_conf_option(parser)
    options.add_format_option(parser)


def _run_evaluate(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from zamler.formats.annotated.gold import read_gold
    from zamler.ml.model_files import Model, choose_tagger_name
    from zamler.nlp.tagger.evaluation import convert_to_upos, predict_tokens, score_by_tag, summarize_predictions
    from zamler.nlp.tagger.reports import build_score_table, plot_confusions
    from zamler.util import files
    from zamler.util.outputs import record_output

    _check_arguments(arguments)
    settings = load_command_settings(arguments)
    gold = read_gold(arguments.gold, "upos" if arguments.upos else settings.train.conllu_tags)
    convert_tags = convert_to_upos if arguments.upos else lambda predictions: predictions
    rows, tables = [], []
    if arguments.folds:
        for index, (fold, model) in enumerate(_iterate_fold_models(gold, arguments, settings)):
            tables.append(convert_tags(predict_tokens(model, fold.test, gold)))
            validation = summarize_predictions(convert_tags(predict_tokens(model, fold.validation, gold)))
            test = summarize_predictions(tables[-1])
            accuracies = {"validation": validation["accuracy"], "test": test.pop("accuracy")}
            rows.append({"fold": str(index), **accuracies, **test})
            log.info("fold %d: validation %.2f, test %.2f", index, *accuracies.values())
    else:
        name = choose_tagger_name(arguments.model, settings.tag.model)
        tables.append(convert_tags(predict_tokens(Model.load(name), gold)))
        rows.append({"model": str(name), "tokens": len(tables[0]), **summarize_predictions(tables[0])})
    predictions = pa.concat_tables(tables)
    if arguments.plot:
        plot_confusions(predictions, arguments.plot)
        record_output(files.make_absolute(arguments.plot), "evaluate")
    if arguments.by:
        result = score_by_tag(predictions) if arguments.by == "tag" else predictions
    else:
        result = build_score_table(rows, "fold")
    print_result(result.to_reader(), arguments.format)


def _check_arguments(arguments: argparse.Namespace) -> None:
    """Reject invalid options and outputs before training, which can take hours."""
    from zamler.util import files
    from zamler.util.outputs import check_file_output

    if arguments.folds and arguments.model and "{fold}" not in arguments.model:
        raise ZamlerError("each fold needs its own model: leave out --model, or name them as out/fold-{fold}/fast")
    if (arguments.paper and (arguments.model or not arguments.folds)) or (arguments.vectors and not arguments.paper):
        raise ZamlerError("--paper trains a model for each of --folds, and --vectors is for --paper")
    if arguments.plot:
        require_library("matplotlib", "--plot")
        if not arguments.plot.lower().endswith((".png", ".svg", ".pdf")):
            raise ZamlerError("--plot takes a file that ends in .png, .svg or .pdf")
        check_file_output(files.make_absolute(arguments.plot), "evaluate", arguments.overwrite)


def _iterate_fold_models(
    gold: "list[GoldSentence]", arguments: argparse.Namespace, settings: "Settings"
) -> "Iterator[tuple[Fold, Model]]":
    """Yield each fold with its model, which is loaded if `--model` is given and trained otherwise."""
    from zamler.lake.backend import open_reader
    from zamler.lake.vectors import load_named_vectors
    from zamler.ml.model_files import Model
    from zamler.nlp.tagger.evaluation import read_folds

    folds = list(read_folds(arguments.folds, gold))[: arguments.first]
    if arguments.model:
        for index, fold in enumerate(folds):
            yield fold, Model.load(arguments.model.replace("{fold}", str(index)))
        return
    require_library("torch")
    from zamler.ml.process_group import ProcessGroup
    from zamler.nlp.tagger.baseline.bilstm_crf import train_bilstm_crf
    from zamler.nlp.tagger.training import train_tagger

    vectors = load_named_vectors(arguments.vectors, open_reader(arguments.lake, settings) if arguments.lake else None)
    for fold in folds:
        if arguments.paper:
            process_group = ProcessGroup.create_local()
            yield fold, train_bilstm_crf(fold.training, fold.validation, vectors, settings.paper, process_group)
        else:
            yield fold, train_tagger(fold.training, fold.validation, settings.train)
