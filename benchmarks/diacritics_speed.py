"""Time the diacritiser against the paper's decoding of the same network in plain torch, on one core."""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import print_table
from tests.support.torch_diacritizer import TorchDiacritizer
from zamler.ml.model_files import Model
from zamler.nlp.diacritizer.runtime import Diacritizer
from zamler.util.threads import limit_threads


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.diacritics_speed", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path, help="marked")
    arguments = parser.parse_args()
    limit_threads(1)
    model, marked = Model.load(arguments.model), arguments.text.read_text("utf-8")
    free, listed, peer = Diacritizer(model, "free"), Diacritizer(model), TorchDiacritizer(model)
    alphabet, unmarked = free.alphabet, free.alphabet.strip_marks(marked)

    def diacritize_in_torch(batch_line_count: int, text: str) -> str:
        letters = alphabet.encode(text)
        return alphabet.decode(letters, peer.restore_marks(letters, batch_line_count)[0])

    decoders: dict[str, Callable[[str], str]] = {
        "zamler, free": free.diacritize,
        "zamler, with the list": listed.diacritize,
        **{f"torch, {count} line(s) at once": functools.partial(diacritize_in_torch, count) for count in (1, 8, 32)},
    }
    gold, rows = alphabet.encode(marked), []
    for name, restore in decoders.items():
        restore(unmarked[:2000])
        started = time.perf_counter()
        restored = restore(unmarked)
        rate = len(gold.starts) / (time.perf_counter() - started)
        is_correct = gold.sum_by_word(alphabet.encode(restored).marks != gold.marks) == 0
        rows.append({"decoder": name, "accuracy": round(100 * is_correct.mean(), 2), "words/s": round(rate)})
    print_table("One core", rows)


if __name__ == "__main__":
    main()
