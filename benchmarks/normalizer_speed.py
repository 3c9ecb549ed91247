"""Time the default normaliser against Phonetisaurus. Both train on 50,000 tokens and are timed on unseen words."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import phonetisaurus
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import print_table
from tests.support.normalization_data import read_histnorm_pairs, read_histnorm_words
from zamler.formats.annotated.pairs import SpellingPairs, WordList
from zamler.nlp.normalizer.evaluation import sample_pairs
from zamler.nlp.normalizer.pair_lookup import count_distinct_pairs
from zamler.nlp.normalizer.runtime import Normalizer
from zamler.nlp.normalizer.storage import deserialize_components
from zamler.nlp.normalizer.training import train_normalizer
from zamler.util.arrays import join_lines, to_arrow, to_numpy
from zamler.util.threads import limit_threads

_SETS = ("Anselm", "Hungarian", "Gaj")
_TOKENS, _WORDS, _REPEATS = 50_000, 3000, 3
TimedRun = tuple[float, float, list[str]]  # seconds to train, seconds for the words, and their spellings


def measure_cpu_seconds(function: Callable[[], Any]) -> tuple[float, Any]:
    """Call `function`, and return the CPU seconds of this process and its children, and the result."""

    def read_cpu_time() -> float:
        return time.process_time() + sum(os.times()[2:4])

    start = read_cpu_time()
    result = function()
    return read_cpu_time() - start, result


def time_zamler(training: SpellingPairs, word_list: WordList, words: pa.Array) -> TimedRun:
    train_normalizer(sample_pairs(training, 300))  # so that compiling is not timed
    training_seconds, model = measure_cpu_seconds(lambda: train_normalizer(training, word_list))
    trained, offsets = deserialize_components(model), np.array([0, len(words)])
    runs = [measure_cpu_seconds(lambda: Normalizer(trained).normalize_words(words, offsets)) for _ in range(_REPEATS)]
    return training_seconds, min(seconds for seconds, _ in runs), runs[0][1].to_pylist()


def time_phonetisaurus(training: SpellingPairs, words: pa.Array, directory: Path) -> TimedRun:
    """Train and decode with Phonetisaurus's default settings, one spelling per word. Model loading is not counted."""

    def run(*command: str) -> str:
        environment = phonetisaurus.guess_environment()
        return subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, encoding="utf-8", check=True
        ).stdout

    def decode(batch: pa.Array) -> tuple[float, str]:
        (directory / "words").write_text(join_lines(batch) + "\n", "utf-8")
        command = ("phonetisaurus-g2pfst", "--model=model.fst", "--wordlist=words", "--nbest=1")
        return min(measure_cpu_seconds(lambda: run(*command)) for _ in range(_REPEATS))

    def train() -> None:
        run("phonetisaurus-align", "--input=lexicon", "--ofile=aligned", "--seq1_del=false", "--seq2_del=true")
        run("estimate-ngram", "-o", "8", "-t", "aligned", "-wl", "model.arpa")
        run("phonetisaurus-arpa2wfst", "--lm=model.arpa", "--ofile=model.fst")

    pairs, _ = count_distinct_pairs(training)
    rows = zip(pairs.words.to_pylist(), pairs.forms.to_pylist(), strict=True)
    (directory / "lexicon").write_text("".join(f"{word}\t{' '.join(form)}\n" for word, form in rows), "utf-8")
    training_seconds, _ = measure_cpu_seconds(train)
    (load_seconds, _), (seconds, output) = decode(words[:1]), decode(words)
    form_by_word = {cells[0]: cells[-1].replace(" ", "") for line in output.split("\n") if (cells := line.split("\t"))}
    return training_seconds, seconds - load_seconds, [form_by_word.get(word, word) for word in words.to_pylist()]


def select_alphabetic_pairs(pairs: SpellingPairs) -> SpellingPairs:
    """Keep the pairs that have only letters and marks, because Phonetisaurus reserves spaces and some punctuation."""
    sides = (to_numpy(pc.match_substring_regex(side, r"^[\pL\pM]+$")) for side in (pairs.words, pairs.forms))
    return pairs.take(np.flatnonzero(np.logical_and(*sides)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.normalizer_speed", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds normalization/")
    data = parser.parse_args().data
    limit_threads(1)
    rows = []
    for name in _SETS:
        training = sample_pairs(select_alphabetic_pairs(read_histnorm_pairs(data, name, "train")), _TOKENS)
        test = select_alphabetic_pairs(read_histnorm_pairs(data, name, "dev"))
        first_indices = np.sort(np.unique(to_numpy(pc.dictionary_encode(test.words).indices), return_index=True)[1])
        test = test.take(
            first_indices[~to_numpy(pc.is_in(test.words.take(to_arrow(first_indices)), training.words))][:_WORDS]
        )
        with tempfile.TemporaryDirectory() as directory:
            peer = time_phonetisaurus(training, test.words, Path(directory))
        zamler_run = time_zamler(training, read_histnorm_words(data, name), test.words)
        for tool, (training_seconds, seconds, forms) in {"Phonetisaurus": peer, "zamler": zamler_run}.items():
            accuracy = np.mean(np.array(forms) == np.array(test.forms.to_pylist()))
            rows.append(
                {"set": name, "tool": tool, "seconds to train": round(training_seconds, 1), "words": len(test)}
                | {"words/s": round(len(test) / seconds), "ratio": round(peer[1] / seconds, 1)}
                | {"accuracy": round(100 * float(accuracy), 1)}
            )
    print_table("Distinct unseen words, in CPU time on one core", rows)


if __name__ == "__main__":
    main()
