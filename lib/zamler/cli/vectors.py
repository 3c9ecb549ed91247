"""`zamler similar`, `zamler variants` and `zamler export`."""

import argparse
import logging

import zamler
from zamler.cli import options
from zamler.cli.options import add_command, parse_non_empty, parse_positive_int
from zamler.cli.queries import print_result

log = logging.getLogger(__name__)


def add_commands(commands: options.Subparsers) -> None:
    similar = add_command(commands, "similar", "list the words whose vectors are nearest to a word's", _list_similar)
    similar.add_argument("word", metavar="WORD", type=parse_non_empty, help="in Yiddish script or romanised")
    similar.add_argument("--limit", type=parse_positive_int, default=10, help="how many; default: 10")
    options.add_format_option(similar)
    export = add_command(commands, "export", "write the lake's vectors for other programs", _export_vectors)
    export.add_argument("file", metavar="FILE", type=parse_non_empty)
    export.add_argument("--format", choices=["glove", "vec", "word2vec", "fasttext"], help="default: by the extension")
    options.add_overwrite_option(export)
    for parser in (similar, export):
        options.add_lake_options(parser)
        parser.add_argument("--vectors", choices=["glove", "fasttext"], help="default: glove, if the lake has them")
    variants = add_command(commands, "variants", "list spelling variants and OCR errors by frequency", _list_variants)
    variants.add_argument("word", metavar="WORD", nargs="?", type=parse_non_empty, help="only this word's group")
    variants.add_argument("--limit", type=parse_positive_int, help="how many; default: 50 in a table, and else all")
    options.add_format_option(variants)
    options.add_lake_options(variants)


def _list_variants(args: argparse.Namespace) -> None:
    limit = args.limit or (50 if args.format == "table" else None)
    print_result(zamler.list_variants(args.lake, args.word, limit, conf=args.conf).to_reader(), args.format)


def _list_similar(args: argparse.Namespace) -> None:
    neighbours = zamler.similar(args.word, args.lake, args.limit, vectors=args.vectors, conf=args.conf)
    print_result(neighbours.to_reader(), args.format)


def _export_vectors(args: argparse.Namespace) -> None:
    zamler.export_vectors(
        args.lake, args.file, vectors=args.vectors, format=args.format, conf=args.conf, overwrite=args.overwrite
    )
    log.info("export: wrote %s", args.file)
