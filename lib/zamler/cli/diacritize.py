"""The commands `zamler diacritize train`, `apply`, `evaluate` and `experiment`. They start no JVM."""

import argparse
import logging
import re
import sys
from typing import TYPE_CHECKING, Any

from zamler.cli import options
from zamler.cli.options import Subparsers, add_command, parse_non_empty, parse_positive_int
from zamler.cli.queries import print_result
from zamler.cli.text import read_input_blocks
from zamler.errors import ZamlerError
from zamler.ml import require_library

if TYPE_CHECKING:
    from zamler.nlp.diacritizer.runtime import Diacritizer
    from zamler.text.diacritic_scheme import DiacriticScheme

log = logging.getLogger(__name__)
_TEXT_HELP = "files of marked text, or directories of such .txt files"
_LANGUAGE_HELP = "hebrew, hebrew-defective, yiddish, yoruba or a TOML file; default: detected from the marks"
_DECODING_HELP = "favour the word list's forms (the default), keep to them, or ignore them"
_DEFAULT_SIZES = [50_000, 75_000, 100_000, 120_000]


def add_commands(commands: Subparsers) -> None:
    """Register `diacritize` and its actions in `commands`."""
    diacritize = add_command(commands, "diacritize", "restore vowel points or tones", None)
    actions = diacritize.add_subparsers(required=True, metavar="ACTION")
    train = add_command(actions, "train", "learn a diacritiser from marked text", _run_train)
    apply = add_command(actions, "apply", "write a text with the marks that it lacks", _run_apply)
    evaluate = add_command(actions, "evaluate", "strip a text's marks, restore them and score the words", _run_evaluate)
    experiment = add_command(actions, "experiment", "find out how much text one must annotate", _run_experiment)

    for parser in (train, evaluate, experiment):
        parser.add_argument("texts", metavar="TEXT", nargs="+", type=parse_non_empty, help=_TEXT_HELP)
    for parser in (train, experiment):
        parser.add_argument("--out", metavar="DIR", required=True, type=parse_non_empty)
        options.add_overwrite_option(parser)
        parser.add_argument("--language", help=_LANGUAGE_HELP)
    for parser in (train, apply, evaluate):
        parser.add_argument("--words", metavar="TEXT", nargs="+", default=[], help="more marked text for the word list")
    for parser in (apply, evaluate):
        options.add_model_option(parser)
        parser.add_argument("--decoding", choices=["weighed", "held", "free"], default="weighed", help=_DECODING_HELP)
    train.add_argument("--from", dest="start", metavar="MODEL", help="another period's diacritiser, to train further")
    train.add_argument("--no-list", action="store_true", help="store none of the text's words in the model")
    apply.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    apply.add_argument("--doubtful", metavar="P", type=_parse_probability, help="list words with confidence at most P")
    evaluate.add_argument("--baseline", metavar="TEXT", nargs="+", help="also score this text's most frequent forms")
    named_texts: dict[str, Any] = {"metavar": ("NAME", "TEXT"), "nargs": "+", "action": "append"}
    experiment.add_argument("--source", default=[], help="another period's text; may be repeated", **named_texts)
    experiment.add_argument("--test", required=True, help="text to score on; may be repeated", **named_texts)
    experiment.add_argument("--sizes", metavar="WORDS", nargs="+", type=parse_positive_int, default=_DEFAULT_SIZES)
    for parser in (train, apply, experiment):
        options.add_conf_option(parser)
    for parser in (apply, evaluate, experiment):
        options.add_format_option(parser)


def _parse_probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be from 0 to 1")
    return float(text)


def _select_scheme(arguments: argparse.Namespace, texts: list[str]) -> "DiacriticScheme":
    """Load the diacritic scheme that `--language` names, or else detect it from the marks in `texts`."""
    from zamler.text.diacritic_scheme import detect_scheme, load_scheme

    return load_scheme(arguments.language) if arguments.language else detect_scheme(texts)


def _run_train(arguments: argparse.Namespace) -> None:
    from zamler.ml.model_files import Model, check_model_output
    from zamler.nlp.diacritizer.runtime import MODEL_TYPE, load_alphabet
    from zamler.util.decoding import read_texts

    check_model_output(arguments.out, [MODEL_TYPE], arguments.overwrite)
    require_library("torch")
    from zamler.nlp.diacritizer.training import train_diacritizer

    if arguments.no_list and arguments.words:
        raise ZamlerError("--words adds to the word list, so leave out --no-list")
    texts, word_list_texts = read_texts(arguments.texts), read_texts(arguments.words)
    initial_model = Model.load(arguments.start) if arguments.start else None
    if initial_model and not arguments.language:
        scheme = load_alphabet(initial_model).scheme
    else:
        scheme = _select_scheme(arguments, texts)
    settings = options.load_command_settings(arguments).diacritize
    model = train_diacritizer(texts, scheme, settings, initial_model, word_list_texts, not arguments.no_list)
    model.save(arguments.out)
    log.info("diacritize: wrote %s", arguments.out)


def _build_diacritizer(arguments: argparse.Namespace) -> "Diacritizer":
    from zamler.ml.model_files import DIACRITICS_MODEL, Model
    from zamler.nlp.diacritizer.runtime import Diacritizer
    from zamler.util.decoding import read_texts

    return Diacritizer(Model.load(arguments.model or DIACRITICS_MODEL), arguments.decoding, read_texts(arguments.words))


def _run_apply(arguments: argparse.Namespace) -> None:
    """Print the input with its marks restored or, with `--doubtful`, a table of its low-confidence words."""
    import pyarrow as pa

    from zamler.nlp.diacritizer.low_confidence import SCHEMA, find_low_confidence_words

    diacritizer, blocks = _build_diacritizer(arguments), read_input_blocks(arguments)
    if arguments.doubtful is None:
        sys.stdout.writelines(map(diacritizer.diacritize, blocks))
    else:
        batches = find_low_confidence_words(diacritizer, blocks, arguments.doubtful)
        print_result(pa.RecordBatchReader.from_batches(SCHEMA, batches), arguments.format)


def _run_evaluate(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from zamler.nlp.diacritizer.evaluation import evaluate_diacritizer, evaluate_most_frequent_form
    from zamler.util.decoding import read_texts

    diacritizer, texts = _build_diacritizer(arguments), read_texts(arguments.texts)
    row = evaluate_diacritizer(diacritizer, texts)
    if arguments.baseline:
        row["commonest form"] = evaluate_most_frequent_form(read_texts(arguments.baseline), texts, diacritizer.alphabet)
    print_result(pa.Table.from_pylist([row]).to_reader(), arguments.format)


def _run_experiment(arguments: argparse.Namespace) -> None:
    """Train the models of the learning curves, plot the curves in `--out` and print their points."""
    import pyarrow as pa

    from zamler.util import files
    from zamler.util.decoding import read_texts

    for library in ("torch", "matplotlib"):
        require_library(library, "the experiment")
    from zamler.nlp.diacritizer.experiment import SCRATCH, check_plot_output, compute_learning_curves, plot_curves

    output_directory = files.require_local_path(arguments.out, "--out")
    check_plot_output(output_directory / "curves.png", arguments.overwrite)
    for option_values, used_names in ((arguments.source, [SCRATCH]), (arguments.test, [])):
        for name, *paths in option_values:
            if not paths or not re.fullmatch(r"[\w -]+", name) or name in used_names:
                raise ZamlerError(f"{name}: --source and --test take a unique one-word name, followed by files")
            used_names.append(name)
    sources = {name: read_texts(paths) for name, *paths in arguments.source}
    tests = {name: read_texts(paths) for name, *paths in arguments.test}
    texts, settings = read_texts(arguments.texts), options.load_command_settings(arguments).diacritize
    scheme = _select_scheme(arguments, texts)
    rows = list(compute_learning_curves(texts, sources, tests, arguments.sizes, scheme, settings, output_directory))
    plot_curves(rows, output_directory / "curves.png")
    print_result(pa.Table.from_pylist(rows).sort_by("test").to_reader(), arguments.format)
