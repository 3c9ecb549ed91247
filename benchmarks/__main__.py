"""Time zamler beside its peers on one core."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import glove, print_table, tagging, transliteration
from tests.support import treebank_agreement
from tests.support.corpus import read_corpus
from zamler.text.folding import fold
from zamler.util.arrays import join_lines
from zamler.util.threads import limit_threads


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds corpus/ and ppchy/")
    parser.add_argument("--glove", type=Path, help="Stanford's `glove` binary")
    parser.add_argument("--accurate", type=Path, help="the directory of an accurate tagger, to time it too")
    parser.add_argument("--passes", type=int, default=3, help="of GloVe")
    parser.add_argument(
        "--only", nargs="+", choices=["tagging", "accurate", "transliteration", "treebank", "glove", "neighbours"]
    )
    arguments = parser.parse_args()
    if not (arguments.data / "corpus").is_dir():
        parser.error(f"{arguments.data} has no corpus directory")

    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # peers that we start inherit it
    limit_threads(1)
    corpus = read_corpus(arguments.data / "corpus")
    data, binary = arguments.data, arguments.glove
    comparisons = {
        "tagging": lambda: tagging.compare_taggers(corpus, data / "ppchy"),
        "accurate": lambda: tagging.time_accurate_tagger(corpus, arguments.accurate) if arguments.accurate else [],
        "transliteration": lambda: transliteration.compare_transliterators(corpus, data),
        "treebank": lambda: treebank_agreement.compare_conversions(
            set(fold(join_lines(corpus.words.dictionary)).split("\n")), data / "ppchy"
        ),
        "glove": lambda: glove.compare_trainers(corpus, binary, arguments.passes),
        "neighbours": lambda: glove.compare_neighbours(corpus, binary) if binary else [],
    }
    for name in arguments.only or comparisons:
        print_table(name, comparisons[name]())
    if not binary:
        print("Stanford's glove was not run; name its binary: make bench GLOVE=PATH")


if __name__ == "__main__":
    main()
