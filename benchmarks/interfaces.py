"""Time each command, Python call and job, on a sentence, a book, a corpus and a library."""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import zamler
from benchmarks import print_table
from tests.support.synthetic_library import FULL_BOOKS, FULL_TOKENS, LibraryGenerator

_SIZES = {"sentence": 12, "book": FULL_TOKENS // FULL_BOOKS, "3M tokens": 3_000_000}
_SEED = 1  # not that of the libraries on which the pipeline was tuned
_TEXT_COMMANDS: dict[str, Callable[[str], object]] = {
    "tokenize": zamler.tokenize,
    "tag": zamler.tag,
    "translit": zamler.translit,
    "normalize apply": zamler.normalize,
    "diacritize apply": zamler.diacritize,
}
_COUNT, _PATTERN = "SELECT count(*) FROM postings WHERE tag_part = 'N' AND word = 'בוך'", '[tag="ADJ"] [tag="N"]'
_LAKE_QUERIES: dict[tuple[str, ...], Callable[[Path], object]] = {
    ("status",): zamler.status,
    ("sql", _COUNT): functools.partial(zamler.sql, _COUNT),
    ("search", "פּאַפּוגײַ"): lambda lake: zamler.search("פּאַפּוגײַ", lake).concordance(),
    ("search", _PATTERN): lambda lake: zamler.search(_PATTERN, lake).concordance(),
    ("similar", "בוך"): functools.partial(zamler.similar, "בוך"),
}
_JOBS = [
    ["cooccur"],
    ["embed"],
    ["variants"],
    ["duplicates"],
    ["diacritize"],
    ["normalize"],
    ["sample", "{}.conllu"],
    ["search", _PATTERN, "--out", "{}.hits"],
    ["vacuum"],
]
Row = dict[str, object]


def time_text_commands(generator: LibraryGenerator, directory: Path) -> list[Row]:
    texts = {name: generator.generate_book(tokens, _SEED + tokens) for name, tokens in _SIZES.items()}
    for name, text in texts.items():
        (directory / f"{name}.txt").write_text(text, "utf-8")
    rows: list[Row] = []
    for command, call in _TEXT_COMMANDS.items():
        call(generator.generate_book(12, _SEED))  # loads its model
        rows.append(
            {"what": command} | {name: _time_command(*command.split(), directory / f"{name}.txt") for name in texts}
        )
        rows.append({"what": f"{call.__name__}()"} | {name: _time_call(call, text) for name, text in texts.items()})
    runs: Row = {name: _time_command("run", directory / f"{name}.txt", "--lake", directory / name) for name in texts}
    return [*rows, {"what": "run", **runs}]


def time_jobs(lakes: list[Path]) -> list[Row]:
    def time_job(job: list[str]) -> Row:
        return {lake.name: _time_command("job", *(word.format(lake) for word in job), "--lake", lake) for lake in lakes}

    return [{"what": f"job {job[0]}", **time_job(job)} for job in _JOBS]


def time_lake_queries(lakes: list[Path], new_book: Path) -> list[Row]:
    rows: list[Row] = []
    for query, call in _LAKE_QUERIES.items():
        rows.append({"what": " ".join(query)} | {lake.name: _time_command(*query, "--lake", lake) for lake in lakes})
        rows.append({"what": "the same again in Python"} | {lake.name: _time_warm_call(call, lake) for lake in lakes})
    return [
        *rows,
        {"what": "run, a new book"} | {lake.name: _time_command("run", new_book, "--lake", lake) for lake in lakes},
    ]


def _time_command(*arguments: object) -> float:
    command_line = [sys.executable, "-m", "zamler", *map(str, arguments)]
    return _time_call(functools.partial(subprocess.run, stdout=subprocess.DEVNULL, check=True), command_line)


def _time_warm_call(call: Callable[[Path], object], lake: Path) -> float:
    call(lake)
    return _time_call(call, lake)


def _time_call(call: Callable[..., object], argument: object) -> float:
    started = time.perf_counter()
    call(argument)
    return float(f"{time.perf_counter() - started:.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory of real .txt books")
    parser.add_argument("--lakes", type=Path, nargs="+", required=True, help="with vectors; each gains a book")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        print_table("Seconds on text", time_text_commands(LibraryGenerator(arguments.corpus), directory))
        print_table("Seconds on a lake of that text", time_jobs([directory / "book", directory / "3M tokens"]))
        print_table("Seconds on a library", time_lake_queries(arguments.lakes, directory / "book.txt"))


if __name__ == "__main__":
    main()
