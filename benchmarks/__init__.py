"""Benchmarks of zamler's speed and accuracy against its peers. `make help` lists their targets."""

import sys
from typing import Any

import pyarrow as pa

from zamler.formats.results import write_table


def print_table(title: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        print(f"\n{title}")
        write_table(pa.Table.from_pylist(rows).to_reader(), sys.stdout)
