"""`zamler sql` and `zamler status`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from zamler.cli.options import Subparsers, add_command, add_format_option, add_lake_options, load_command_settings

if TYPE_CHECKING:
    import pyarrow as pa

_MAX_PRINTED_REJECTS = 10


def add_commands(commands: Subparsers) -> None:
    status = add_command(commands, "status", "show the tables, the rejects and what is out of date", _run_status)
    add_lake_options(status)
    add_format_option(status)
    sql = add_command(commands, "sql", "query the lake's tables", _run_sql)
    sql.add_argument("query", metavar="QUERY")
    add_lake_options(sql)
    add_format_option(sql)


def print_result(result: "pa.RecordBatchReader", output_format: str) -> None:
    from zamler.formats.results import WRITERS

    write_byte_order_mark(output_format)
    WRITERS[output_format](result, sys.stdout)


def write_byte_order_mark(output_format: str) -> None:
    """Write the UTF-8 byte order mark that Excel needs if standard output is a new CSV file, but not to a pipe."""
    from zamler.formats.results import BYTE_ORDER_MARK

    is_file = sys.stdout.seekable() and not sys.stdout.isatty()
    # A file that the shell opened with >> reports position 0 until the first write, whatever its size.
    if output_format == "csv" and is_file and sys.stdout.tell() == 0 and sys.stdout.seek(0, os.SEEK_END) == 0:
        sys.stdout.write(BYTE_ORDER_MARK)


def _run_sql(arguments: argparse.Namespace) -> None:
    from zamler.lake.backend import open_reader

    settings = load_command_settings(arguments)
    print_result(open_reader(arguments.lake, settings).run_sql(arguments.query, settings), arguments.format)


def _run_status(arguments: argparse.Namespace) -> None:
    import pyarrow as pa

    from zamler.lake.backend import open_reader
    from zamler.lake.status import get_table_status
    from zamler.lake.tables import REJECTS

    reader = open_reader(arguments.lake, load_command_settings(arguments))
    print_result(get_table_status(reader).to_reader(), arguments.format)
    rejects = reader.read_rows(REJECTS, order_by="source", limit=_MAX_PRINTED_REJECTS)
    if rejects and arguments.format == "table":
        print("\nRejected" + (" (the table `rejects` has them all):" if len(rejects) == _MAX_PRINTED_REJECTS else ":"))
        print_result(pa.Table.from_pylist(rejects).to_reader(), "table")
