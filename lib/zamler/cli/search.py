"""`zamler search` and `zamler serve`."""

import argparse
import atexit
import gc
import logging
import sys
from typing import Any

from zamler.cli.options import Subparsers, add_command, add_lake_options, load_command_settings, parse_positive_int
from zamler.cli.queries import write_byte_order_mark
from zamler.stages.options import QueryOptions, add_options

log = logging.getLogger(__name__)


def add_commands(commands: Subparsers) -> None:
    search = add_command(commands, "search", "find a word, a phrase or a CQL pattern", _run_search)
    add_options(search, QueryOptions)
    add_lake_options(search)
    views = search.add_mutually_exclusive_group()
    views.add_argument("--count", action="store_true", help="only the number of hits")
    views.add_argument("--frequencies", metavar="KEYS", help="count the hits by attributes, such as word or a.tag,year")
    views.add_argument("--collocates", metavar="ATTRIBUTE", nargs="?", const="word", help="nearby tokens, by logDice")
    views.add_argument("--by-year", action="store_true", help="hits per million tokens")
    search.add_argument("--window", type=int, help="for --collocates: tokens on each side; default: 5")
    search.add_argument("--sort", choices=["book", "hit", "before", "after", "year"], help="default: book")
    search.add_argument("--sample", metavar="N", type=parse_positive_int, help="this many hits, drawn at random")
    search.add_argument("--seed", type=int, help="of the sample; default: 0")
    limit_help = "rows per page; default: 50 in a table, otherwise all"
    search.add_argument("--limit", metavar="N", type=parse_positive_int, help=limit_help)
    search.add_argument("--page", metavar="N", type=parse_positive_int)
    search.add_argument("--format", choices=["table", "csv", "json", "conllu"], default="table")

    serve = add_command(commands, "serve", "serve the search page, on the loopback interface", _run_serve)
    add_lake_options(serve)
    serve.add_argument("--port", type=_parse_port, default=8000, help="default: 8000; 0 selects a free port")


def _parse_port(text: str) -> int:
    if not 0 <= int(text) < 2**16:
        raise argparse.ArgumentTypeError("must be from 0 to 65535")
    return int(text)


def _run_search(arguments: argparse.Namespace) -> None:
    atexit.register(gc.freeze)  # the garbage collection at exit would take as long as a quick search
    from zamler.lake.backend import open_corpus
    from zamler.query.results.request import SearchRequest
    from zamler.query.variant_expansion import describe_expansion

    view_flags = {"count": arguments.count, "years": arguments.by_year}
    view_flags |= {"frequencies": arguments.frequencies, "collocates": arguments.collocates}
    options = {name: value for name, value in vars(arguments).items() if value is not None}
    request_fields = {name: options[name] for name in SearchRequest.__struct_fields__ if name in options}
    view: Any = next((name for name, value in view_flags.items() if value), "concordance")
    request = SearchRequest(**request_fields, view=view, by=arguments.frequencies or arguments.collocates or "word")
    search = request.create_search(open_corpus(arguments.lake, load_command_settings(arguments)))
    if search.variants is not None:
        log.info("%s", describe_expansion(search.variants))
    if view == "count" and request.format == "table":
        print(search.count())
    else:
        result = request.compute_result(search)
        write_byte_order_mark(request.format)
        request.write_result(result, sys.stdout)
        log.info("%s", f"{search.count():,} hit(s) by the {request.strategy} strategy; {len(result):,} row(s) shown")
    for notice in search.notices:
        log.warning("%s", notice)


def _run_serve(arguments: argparse.Namespace) -> None:
    from zamler.lake.backend import open_corpus
    from zamler.web.server import SearchServer

    settings = load_command_settings(arguments)
    open_corpus(arguments.lake, settings)
    with SearchServer(lambda: open_corpus(arguments.lake, settings), arguments.port) as server:
        print(server.url, flush=True)
        server.serve_forever()
