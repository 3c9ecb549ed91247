"""Compare GloVe training with Stanford's, on the same counts and with the same settings.

Only the passes are timed, without Stanford's `shuffle`, zamler's sorting into tiles, or any output.
"""

import re
import subprocess
import tempfile
import time
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zamler.nlp.embeddings.cooccurrence import build_id_stream, count_cooccurrences
from zamler.nlp.embeddings.glove import Glove, has_gpu
from zamler.nlp.embeddings.tiles import COUNT_DTYPE, TileShards
from zamler.settings import CooccurSettings, EmbedSettings
from zamler.text.tokenizer import Tokens
from zamler.util.arrays import compute_offsets, concatenate_ranges, to_numpy

_STANFORD_RECORD = np.dtype([("word", np.int32), ("context", np.int32), ("weight", np.float64)])
_SENTENCE_STEP = 5  # Stanford's trainer needs a quarter of an hour for each full run on the whole corpus
_NEIGHBOUR_COUNT = 10
_FREQUENT_WORD_COUNT = 2_000


class TrainingResult(NamedTuple):
    seconds: float  # per pass
    cost: float
    vectors: np.ndarray


def compare_trainers(corpus: Tokens, binary: Path | None, passes: int) -> list[dict[str, object]]:
    counts, word_count = _count_corpus(corpus)
    settings = EmbedSettings(passes=passes, threads=1, device="cpu")
    updates = 2 * len(counts) - int((counts["word"] == counts["context"]).sum())
    runs = {"zamler": _train_zamler(counts, word_count, settings)}
    if has_gpu():
        runs["zamler on the GPU"] = _train_zamler(counts, word_count, EmbedSettings(passes=passes, device="gpu"))
    if binary:
        runs["Stanford"] = _train_stanford(binary, counts, word_count, settings)
    return [
        {
            "trainer": name,
            "words": word_count,
            "updates per pass": updates,
            "updates/s": round(updates / run.seconds),
            "final cost": round(run.cost, 6),
            "zamler is faster by": round(run.seconds / runs["zamler"].seconds, 1),
            "zamler's cost differs by": f"{runs['zamler'].cost / run.cost - 1:+.1%}",
        }
        for name, run in runs.items()
    ]


def compare_neighbours(corpus: Tokens, binary: Path) -> list[dict[str, object]]:
    """Return the fraction of each word's ten nearest neighbours that two runs share, with the default settings."""
    counts, word_count = _count_corpus(corpus, _SENTENCE_STEP)
    runs = {
        f"Stanford {seed}": _train_stanford(binary, counts, word_count, EmbedSettings(seed=seed)) for seed in (1, 2)
    }
    runs["zamler"] = _train_zamler(counts, word_count, EmbedSettings())
    nearest = {name: _find_nearest_neighbours(run.vectors) for name, run in runs.items()}
    rows: list[dict[str, object]] = []
    for first, second in combinations(runs, 2):
        shared = (nearest[first][:, :, None] == nearest[second][:, None, :]).any(axis=2)
        rows.append(
            {
                "runs": f"{first}, {second}",
                "costs": f"{runs[first].cost:.5f}, {runs[second].cost:.5f}",
                f"most frequent {_FREQUENT_WORD_COUNT:,} words": f"{shared[:_FREQUENT_WORD_COUNT].mean():.1%}",
                f"all {word_count:,}": f"{shared.mean():.1%}",
            }
        )
    return rows


def _find_nearest_neighbours(vectors: np.ndarray) -> np.ndarray:
    unit_vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    ranks = range(1, _NEIGHBOUR_COUNT + 1)  # rank 0 is the word itself
    return np.concatenate(
        [
            np.argpartition(-batch @ unit_vectors.T, (0, ranks[-1]))[:, ranks]
            for batch in np.array_split(unit_vectors, 20)
        ]
    )


def _count_corpus(corpus: Tokens, sentence_step: int = 1) -> tuple[np.ndarray, int]:
    """Return the co-occurrence counts of every `sentence_step`-th sentence, and the vocabulary size."""
    settings, lengths = CooccurSettings(), np.diff(corpus.sentence_offsets)[::sentence_step]
    types = to_numpy(corpus.words.indices)[concatenate_ranges(corpus.sentence_offsets[:-1:sentence_step], lengths)]
    frequencies = np.bincount(types)
    word_count = int((frequencies >= settings.min_count).sum())
    ids = np.full(len(frequencies), -1)
    ids[np.argsort(-frequencies, kind="stable")[:word_count]] = np.arange(word_count)
    [rows] = count_cooccurrences(
        build_id_stream(ids[types], compute_offsets(lengths)), word_count, settings.window, bucket_count=1
    )
    return np.rec.fromarrays(
        [np.repeat(rows.words, rows.lengths), rows.contexts, rows.weights], COUNT_DTYPE
    ), word_count


def _train_zamler(counts: np.ndarray, word_count: int, settings: EmbedSettings) -> TrainingResult:
    with tempfile.TemporaryDirectory() as directory:
        glove = Glove(TileShards([counts], len(counts), Path(directory), settings), word_count, settings)
        pass_ends = []
        for _ in range(settings.passes):
            glove.run_pass()
            pass_ends.append(time.perf_counter())
    return TrainingResult(_compute_seconds_per_pass(pass_ends), glove.costs[-1], glove.compute_vectors())


def _train_stanford(binary: Path, counts: np.ndarray, word_count: int, settings: EmbedSettings) -> TrainingResult:
    mirrored = counts[counts["word"] != counts["context"]][["context", "word", "weight"]]
    records = np.concatenate([counts.astype(_STANFORD_RECORD), mirrored.astype(_STANFORD_RECORD)])
    records["word"] += 1
    records["context"] += 1
    options = {
        **{"input-file": "counts.bin", "vocab-file": "vocab.txt", "save-file": "vectors", "binary": 1},
        **{"threads": 1, "seed": settings.seed + 1, "iter": settings.passes, "vector-size": settings.dimensions},
        **{"x-max": settings.x_max, "alpha": settings.alpha, "eta": settings.learning_rate},
    }
    command = [str(binary.resolve()), *(word for name, value in options.items() for word in (f"-{name}", str(value)))]
    pass_ends, costs = [], []
    with tempfile.TemporaryDirectory() as directory:
        records[np.random.default_rng(settings.seed).permutation(len(records))].tofile(f"{directory}/counts.bin")
        Path(directory, "vocab.txt").write_text("".join(f"w{word} 5\n" for word in range(word_count)))
        with subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or []:
                if cost := re.search(r"iter: \d+, cost: (\S+)", line):
                    pass_ends.append(time.perf_counter())
                    costs.append(float(cost[1]))
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        word_vectors, context_vectors = np.fromfile(f"{directory}/vectors.bin").reshape(2, word_count, -1)[
            :, :, :-1
        ]  # less the bias
    return TrainingResult(_compute_seconds_per_pass(pass_ends), costs[-1], word_vectors + context_vectors)


def _compute_seconds_per_pass(pass_ends: list[float]) -> float:
    """Return the mean duration of the passes after the first, which excludes start-up."""
    return (pass_ends[-1] - pass_ends[0]) / (len(pass_ends) - 1)
