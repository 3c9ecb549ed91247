"""Write a synthetic library of any size, generated from a real corpus."""

import argparse
from pathlib import Path

from tests.support.synthetic_library import FULL_TOKENS, LibraryGenerator


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.generate", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a directory of real .txt books")
    parser.add_argument("out", type=Path, help="a new directory")
    parser.add_argument("--tokens", type=int, default=FULL_TOKENS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    LibraryGenerator(arguments.corpus).write_library(arguments.out, arguments.tokens, arguments.seed)


if __name__ == "__main__":
    main()
