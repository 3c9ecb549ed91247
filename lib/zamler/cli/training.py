"""`zamler fetch`, `treebank`, `teach` and `learn-spelling`, which rebuild the bundled models without a JVM."""

import argparse
import logging

from zamler.cli import options
from zamler.cli.options import Subparsers, add_command, load_command_settings
from zamler.cli.queries import print_result
from zamler.errors import ZamlerError
from zamler.ml import require_library
from zamler.stages.options import GOLD_HELP, LeaveOutOptions, TreebankOptions, add_options, parse_non_empty

log = logging.getLogger(__name__)


def add_commands(commands: Subparsers) -> None:
    fetch = add_command(commands, "fetch", "download the Penn Parsed Corpus of Historical Yiddish", _run_fetch)
    fetch.add_argument("path", metavar="DIR", nargs="?", default="ppchy", type=parse_non_empty, help="default: ppchy")
    fetch.add_argument("--url", help="another copy of the same archive")

    treebank = add_command(commands, "treebank", "convert that treebank to gold in Yiddish script", _run_treebank)
    add_options(treebank, TreebankOptions)
    treebank.add_argument("--out", metavar="DIR", required=True, type=parse_non_empty)
    treebank.add_argument("--lake", help="list the converted words that this lake lacks")

    teach = add_command(commands, "teach", "train the accurate tagger and the fast one, and score them", _run_teach)
    teach.add_argument("gold", metavar="GOLD", type=parse_non_empty, help=GOLD_HELP)
    teach.add_argument("books", metavar="BOOKS", type=parse_non_empty, help="a directory of unlabelled text")
    teach.add_argument("--out", metavar="DIR", required=True, type=parse_non_empty)
    teach.add_argument("--folds", metavar="FILE|N", help="also cross-validate, and score on running text")
    teach.add_argument("--first", metavar="N", type=options.parse_positive_int, help="only the first N folds")
    teach.add_argument("--more-gold", metavar="GOLD", nargs="+", default=[], help="used for training, not for scoring")
    add_options(teach, LeaveOutOptions)
    teach.add_argument("--only", metavar="SPLIT", nargs="+", help="such as fold-0, running-text or final")

    spelling = add_command(commands, "learn-spelling", "train the transliteration model", _run_learn_spelling)
    spelling.add_argument("texts", metavar="TEXT", type=parse_non_empty, help="a directory of .txt files, some pointed")
    spelling.add_argument("--words", metavar="FILE", nargs="+", default=[], help="lists of pointed words")
    spelling.add_argument("--out", metavar="DIR", required=True, type=parse_non_empty)
    for parser in (fetch, treebank, teach, spelling):
        options.add_overwrite_option(parser)
    for parser in (treebank, teach):
        options.add_conf_option(parser)
        options.add_format_option(parser)


def _run_fetch(arguments: argparse.Namespace) -> None:
    from zamler.nlp.treebank.download import URL, fetch_treebank

    file_count = fetch_treebank(arguments.path, arguments.url or URL, overwrite=arguments.overwrite)
    log.info("fetch: %d files in %s, by Beatrice Santorini, under CC BY-NC-SA 4.0", file_count, arguments.path)


def _run_treebank(arguments: argparse.Namespace) -> None:
    from zamler.lake.backend import open_reader
    from zamler.nlp.treebank.gold_export import convert_directory

    settings = load_command_settings(arguments)
    attested = open_reader(arguments.lake, settings).find_attested_words if arguments.lake else None
    paths = arguments.trees, arguments.out
    summary = convert_directory(*paths, settings, attested, arguments.editions, arguments.overwrite)
    print_result(summary.to_reader(), arguments.format)


def _run_teach(arguments: argparse.Namespace) -> None:
    require_library("transformers")
    import pyarrow as pa

    from zamler.formats.annotated.gold import read_gold
    from zamler.nlp.tagger.distillation_pipeline import FINAL_SPLIT, DistillationPipeline, plan_splits
    from zamler.nlp.tagger.evaluation import read_folds
    from zamler.nlp.tagger.examples import list_words
    from zamler.nlp.tagger.reports import build_score_table
    from zamler.nlp.tagger.unlabeled_corpus import read_unlabeled_corpus
    from zamler.stages.output_checks import check_teach_outputs
    from zamler.util import files

    settings = load_command_settings(arguments)
    tag_column = settings.train.conllu_tags
    gold = read_gold(arguments.gold, tag_column)
    extra_gold = [sentence for location in arguments.more_gold for sentence in read_gold(location, tag_column)]
    if scored_files := {sentence.file for sentence in gold} & {sentence.file for sentence in extra_gold}:
        log.info("teach: of --more-gold, %s is left out, as GOLD has it", ", ".join(sorted(scored_files)))
    extra_gold = [sentence for sentence in extra_gold if sentence.file not in scored_files]
    folds = list(read_folds(arguments.folds, gold))[: arguments.first] if arguments.folds else []
    splits = plan_splits(gold, folds, settings)
    if unknown_splits := set(arguments.only or ()) - splits.keys():
        raise ZamlerError(f"--only {unknown_splits.pop()}: the splits are {', '.join(splits)}")
    output_directory = files.require_local_path(arguments.out, "--out")
    check_teach_outputs(arguments.out, arguments.only or splits, arguments.overwrite)
    test_words = pa.array(list_words(gold) if arguments.folds else [], pa.string())
    corpus = read_unlabeled_corpus([arguments.books], settings)
    corpus = corpus.exclude_overlapping_books([test_words, read_unlabeled_corpus(arguments.leave_out, settings).words])

    pipeline = DistillationPipeline(corpus, output_directory, settings)
    rows: list[dict[str, object]] = []
    for name in arguments.only or splits:
        models = pipeline.train_taggers(name, splits[name].training + extra_gold, splits[name].validation)
        rows += pipeline.score_taggers(name, models, splits[name], gold)
        if name == FINAL_SPLIT:
            log.info("teach: the models are in %s/%s", arguments.out, FINAL_SPLIT)
    if rows:
        print_result(build_score_table(rows).to_reader(), arguments.format)


def _run_learn_spelling(arguments: argparse.Namespace) -> None:
    from zamler.ml.model_files import check_model_output
    from zamler.nlp.transliterator.mark_predictor import MODEL_TYPE
    from zamler.util.decoding import read_texts

    check_model_output(arguments.out, [MODEL_TYPE], arguments.overwrite)
    require_library("torch")
    from zamler.nlp.transliterator.training import train_transliterator

    train_transliterator(read_texts([arguments.texts]), read_texts(arguments.words)).save(arguments.out)
