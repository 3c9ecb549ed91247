"""The commands `zamler normalize train`, `apply` and `evaluate`. They start no JVM."""

import argparse
import dataclasses
import logging
import sys
from typing import TYPE_CHECKING, Any

from zamler.cli import options
from zamler.cli.options import Subparsers, add_command, parse_non_empty, parse_positive_int
from zamler.cli.queries import print_result
from zamler.cli.text import read_input_blocks
from zamler.errors import ZamlerError
from zamler.nlp.normalizer.config import ATTENTIONS, ENCODERS, FEATURES, FILTERS, METHODS, MODEL_TYPE, NormalizerConfig

if TYPE_CHECKING:
    from zamler.formats.annotated.pairs import WordList

log = logging.getLogger(__name__)
_PAIRS_HELP = "a file with an old spelling and its standard one in each row"
_COUNT: dict[str, Any] = {"metavar": "N", "type": parse_positive_int}  # declares an option that takes a count


def add_commands(commands: Subparsers) -> None:
    """Register `normalize` and its actions in `commands`."""
    normalize = add_command(commands, "normalize", "turn old spelling into today's", None)
    actions = normalize.add_subparsers(required=True, metavar="ACTION")

    train = add_command(actions, "train", "learn a normaliser from pairs of words", _run_train)
    train.add_argument("pairs", metavar="PAIRS", type=parse_non_empty, help=_PAIRS_HELP)
    train.add_argument("--out", metavar="DIR", required=True, type=parse_non_empty)
    options.add_overwrite_option(train)
    _add_training_options(train)

    apply = add_command(actions, "apply", "write a text in standard spelling", _run_apply)
    apply.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
    apply.add_argument("--candidates", **_COUNT, help="read a word a line, and list its N best")
    options.add_model_option(apply)
    options.add_conf_option(apply)

    evaluate = add_command(actions, "evaluate", "score normalisers on pairs of words", _run_evaluate)
    evaluate.add_argument("pairs", metavar="PAIRS", type=parse_non_empty, help=_PAIRS_HELP)
    source = evaluate.add_mutually_exclusive_group()
    source.add_argument("--model", nargs="+", help="directories or bundled names; several also give an oracle")
    source.add_argument("--train", metavar="PAIRS", help="draw a learning curve, by training on parts of these")
    evaluate.add_argument("--sizes", nargs="+", **_COUNT, help="of those parts, in rows")
    _add_training_options(evaluate)
    options.add_format_option(evaluate)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    """Add `--words` and the options whose destinations are fields of `NormalizerConfig`."""
    parser.add_argument("--words", metavar="FILE", nargs="+", help="standard words, one a line, perhaps with counts")
    parser.add_argument("--method", choices=METHODS, help=f"default: {NormalizerConfig.method}")
    best_help = f"candidates for each word (default: {NormalizerConfig.candidate_count})"
    parser.add_argument("--best", dest="candidate_count", **_COUNT, help=best_help)
    parser.add_argument("--filter", choices=FILTERS, help="prefer or require candidates that are in the dictionary")
    parser.add_argument("--hunspell", metavar="NAME", help="the filter's Hunspell dictionary, such as en_GB")
    parser.add_argument("--lemmatizer", metavar="LANG", help="such as en: for the filter, and for scores by lemma")
    neural = parser.add_argument_group("with --method neural")
    neural.add_argument("--encoder", choices=ENCODERS)
    neural.add_argument("--attention", choices=ATTENTIONS)
    neural.add_argument("--features", nargs="+", choices=FEATURES)
    for name in ("layers", "width", "epochs"):
        neural.add_argument(f"--{name}", **_COUNT, help=f"default: {getattr(NormalizerConfig, name)}")


def _read_training_options(arguments: argparse.Namespace) -> tuple["WordList | None", NormalizerConfig]:
    """Return the word list of `--words`, if any, and the configuration that `arguments` select."""
    from zamler.formats.annotated.pairs import read_word_list

    option_values = {field.name: getattr(arguments, field.name, None) for field in dataclasses.fields(NormalizerConfig)}
    config = NormalizerConfig(**{name: value for name, value in option_values.items() if value is not None})
    return read_word_list(arguments.words) if arguments.words else None, config


def _run_train(arguments: argparse.Namespace) -> None:
    from zamler.formats.annotated.pairs import read_pairs
    from zamler.ml.model_files import check_model_output
    from zamler.nlp.normalizer.training import train_normalizer

    check_model_output(arguments.out, [MODEL_TYPE], arguments.overwrite)
    pairs = read_pairs(arguments.pairs)
    train_normalizer(pairs, *_read_training_options(arguments)).save(arguments.out)
    log.info("normalize: learned from %s pairs, and wrote %s", f"{len(pairs):,}", arguments.out)


def _run_apply(arguments: argparse.Namespace) -> None:
    from zamler.ml.model_files import NORMALIZER_MODEL, Model
    from zamler.nlp.normalizer.loading import load_normalizer
    from zamler.nlp.normalizer.running_text import format_candidates, normalize_text

    normalizer = load_normalizer(Model.load(arguments.model or NORMALIZER_MODEL))
    count = arguments.candidates
    for block in read_input_blocks(arguments):
        sys.stdout.write(format_candidates(block, normalizer, count) if count else normalize_text(block, normalizer))


def _run_evaluate(arguments: argparse.Namespace) -> None:
    """Print a learning curve if `--train` is given, and otherwise the metrics of each `--model`."""
    import pyarrow as pa

    from zamler.formats.annotated.pairs import read_pairs
    from zamler.ml.model_files import NORMALIZER_MODEL, Model
    from zamler.nlp.normalizer.evaluation import compare_models, compute_learning_curve

    test_pairs, (word_list, config) = read_pairs(arguments.pairs), _read_training_options(arguments)
    if arguments.train:
        training_pairs = read_pairs(arguments.train)
        sizes = arguments.sizes or [100, 1000, 10_000, len(training_pairs)]
        rows = list(compute_learning_curve(training_pairs, word_list, config, test_pairs, sizes))
    elif arguments.sizes or word_list or config != NormalizerConfig(lemmatizer=config.lemmatizer):
        raise ZamlerError("a trained model keeps its own settings: the training options need --train")
    else:
        names = arguments.model or [NORMALIZER_MODEL]
        rows = compare_models([(name, Model.load(name)) for name in names], test_pairs, config.lemmatizer)
    print_result(pa.Table.from_pylist(rows).to_reader(), arguments.format)
