"""GloVe (Pennington, Socher and Manning, 2014) in float32, with AdaGrad and lock-free threads."""

import importlib.util
import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Protocol

import numpy as np

from zamler.errors import ZamlerError
from zamler.nlp.embeddings.parameters import MAX_ERROR, GloveParameters
from zamler.nlp.embeddings.tiles import CountBatches, TileShards
from zamler.settings import EmbedSettings
from zamler.util import files
from zamler.util.jit import inline, kernel
from zamler.util.progress import create_progress_bar
from zamler.util.simd import LANES, allocate_aligned, inverse_sqrt, load, pad_width, prefetch, reduce_sum, splat, store
from zamler.util.threads import count_usable_cpus

log = logging.getLogger(__name__)

_CHUNKS_PER_THREAD = 8
_CHECKPOINT_INTERVAL_SECONDS = 60


class ShardTrainer(Protocol):
    """An implementation of the GloVe updates, on the CPU or on a GPU."""

    def train_shard(self, records: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> tuple[float, int]:
        """Train on one shard's `records`, in the runs that `offsets` delimits. Return (summed cost, update count)."""

    def is_finite(self) -> bool: ...

    def get_parameters(self) -> GloveParameters: ...


class Glove:
    """A GloVe training run on one triangle of a symmetric matrix. Its memory is proportional to `word_count`."""

    def __init__(
        self, shards: TileShards, word_count: int, settings: EmbedSettings, checkpoint_path: str | None = None
    ) -> None:
        """Initialise the parameters, or resume from `checkpoint_path` if that file exists."""
        self.costs: list[float] = []  # the mean for each pass, as the reference implementation reports it
        self._shards, self._settings = shards, settings
        parameters = _initialize_parameters(word_count, settings.dimensions, np.random.default_rng(settings.seed))
        if checkpoint_path and files.exists(checkpoint_path):
            with files.open_file(checkpoint_path) as file:
                for chunk in _split_into_byte_chunks(parameters):
                    file.readinto(chunk.data)
                self.costs = np.frombuffer(file.read()).tolist()
            log.info("embed: resuming after pass %d", len(self.costs))
        self.trainer = _create_trainer(parameters, settings)

    def run_pass(self) -> None:
        """Train on every shard once, in random order, and append the mean cost to `costs`."""
        rng = np.random.default_rng([self._settings.seed, len(self.costs)])
        shards = map(self._shards.read_shard, rng.permutation(len(self._shards.paths)))
        cost, update_count = np.sum(list(starmap(partial(self.trainer.train_shard, rng=rng), shards)), axis=0)
        self.costs.append(float(cost / max(update_count, 1)))
        if not (np.isfinite(cost) and self.trainer.is_finite()):
            raise ZamlerError(f"GloVe diverged in pass {len(self.costs)}; lower embed.learning_rate")

    def save_checkpoint(self, checkpoint_path: str) -> None:
        with files.write_atomically(checkpoint_path) as file:
            for chunk in (*_split_into_byte_chunks(self.trainer.get_parameters()), np.array(self.costs)):
                file.write(chunk.data)

    def compute_vectors(self) -> np.ndarray:
        """Return the sum of each word's word vector and context vector."""
        return np.add(*np.split(self.trainer.get_parameters().vectors[:, : self._settings.dimensions], 2))


def train_glove(
    counts: CountBatches, pair_count: int, word_count: int, settings: EmbedSettings, checkpoint_path: str | None = None
) -> Glove:
    """Train for `settings.passes` on `counts`: arrays of `COUNT_DTYPE`, with about `pair_count` records in all.

    With a `checkpoint_path`, a killed run loses at most the last minute or the last pass.
    """
    with tempfile.TemporaryDirectory(prefix="zamler-glove-") as shard_directory:
        shards = TileShards(counts, pair_count, Path(shard_directory), settings)
        glove = Glove(shards, word_count, settings, checkpoint_path)
        last_save_time = time.monotonic()
        for _ in create_progress_bar("embed", range(len(glove.costs), settings.passes), unit="pass"):
            glove.run_pass()
            if checkpoint_path and time.monotonic() - last_save_time >= _CHECKPOINT_INTERVAL_SECONDS:
                glove.save_checkpoint(checkpoint_path)
                last_save_time = time.monotonic()
    return glove


class _CpuTrainer:
    """Lock-free (Hogwild) updates from `thread_count` threads."""

    def __init__(self, parameters: GloveParameters, learning_rate: float, thread_count: int) -> None:
        self._parameters, self._thread_count = parameters, thread_count
        self._learning_rate = np.float32(learning_rate)

    def train_shard(self, records: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> tuple[float, int]:
        visits = np.array_split(rng.permutation(2 * len(offsets) - 2), self._thread_count * _CHUNKS_PER_THREAD)
        train_chunk = partial(_train_tiles, self._parameters, records, offsets, self._learning_rate)
        with ThreadPoolExecutor(self._thread_count) as pool:
            costs, update_counts = zip(*pool.map(train_chunk, visits), strict=True)
        return sum(costs), sum(update_counts)

    def is_finite(self) -> bool:
        return bool(np.isfinite([self._parameters.vectors.min(), self._parameters.vectors.max()]).all())

    def get_parameters(self) -> GloveParameters:
        return self._parameters


def _create_trainer(parameters: GloveParameters, settings: EmbedSettings) -> ShardTrainer:
    if settings.device != "cpu" and has_gpu():
        from zamler.nlp.embeddings.gpu import GpuTrainer

        return GpuTrainer(parameters, settings.learning_rate)
    if settings.device == "gpu":
        raise ZamlerError('embed.device is "gpu", which needs torch, Triton and an NVIDIA GPU on the driver')
    return _CpuTrainer(parameters, settings.learning_rate, settings.threads or count_usable_cpus())


def has_gpu() -> bool:
    """Return whether CUDA training is possible. torch, which imports slowly, is loaded only if there is a driver."""
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch") and importlib.util.find_spec("triton")):
        return False
    import torch

    return torch.cuda.is_available()


def _split_into_byte_chunks(parameters: GloveParameters) -> Iterator[np.ndarray]:
    """Yield byte views of at most 64 MiB, because some file systems cannot transfer gigabytes in one call."""
    for array in parameters:
        yield from np.array_split(array.reshape(-1).view(np.uint8), 1 + array.nbytes // (64 << 20))


def _initialize_parameters(word_count: int, dimensions: int, rng: np.random.Generator) -> GloveParameters:
    width = pad_width(dimensions)  # the padding starts at zero and so stays there
    vectors, biases = allocate_aligned((2 * word_count, 2 * width)), np.ones((2 * word_count, 2), np.float32)
    for rows in np.array_split(vectors, 16):  # in chunks, to avoid a temporary copy of the whole matrix
        rows[:, :dimensions] = (rng.random((len(rows), dimensions), np.float32) - 0.5) / dimensions
    vectors[:, width:] = 1
    biases[:, 0] = (rng.random(2 * word_count) - 0.5) / dimensions
    return GloveParameters(vectors, biases)


@kernel
def _train_tiles(
    parameters: GloveParameters, records: np.ndarray, offsets: np.ndarray, learning_rate: np.float32, visits: np.ndarray
) -> tuple[float, int]:
    """Train on the runs of `records` that `visits` selects, and return (summed cost, update count).

    Visit 2n is run n of `offsets`, which lies within one tile, and visit 2n + 1 is its transpose.
    """
    vectors, biases = parameters
    word_count = len(vectors) // 2
    cost, update_count = 0.0, 0
    for visit in visits:
        is_mirrored = visit % 2
        tile = records[offsets[visit // 2] : offsets[visit // 2 + 1]]
        for index in range(len(tile)):
            record = tile[index]
            if is_mirrored and record.word == record.context:
                continue
            word, context = _get_parameter_rows(record, is_mirrored, word_count)
            error = _compute_dot_product(vectors, word, context) + biases[word, 0] + biases[context, 0] - record.target
            gradient = min(max(record.importance * error, -MAX_ERROR), MAX_ERROR)
            cost, update_count = cost + 0.5 * record.importance * error * error, update_count + 1
            next_rows = _get_parameter_rows(tile[min(index + 1, len(tile) - 1)], is_mirrored, word_count)
            _update_vectors(vectors, word, context, gradient * learning_rate, next_rows)
            for row in (word, context):
                biases[row, 0] -= gradient / np.sqrt(biases[row, 1])
                biases[row, 1] += gradient * gradient
    return cost, update_count


@inline
def _get_parameter_rows(record: np.record, is_mirrored: int, word_count: int) -> tuple[np.int64, np.int64]:
    """Return the (word, context) rows of `record` in the parameters, with the roles swapped if `is_mirrored`."""
    word, context = (record.context, record.word) if is_mirrored else (record.word, record.context)
    return np.int64(word), np.int64(word_count + context)


@inline
def _compute_dot_product(vectors: np.ndarray, word: np.int64, context: np.int64) -> np.float32:
    products = splat(0)
    for column in range(0, vectors.shape[1] // 2, LANES):
        products += load(vectors, word, column) * load(vectors, context, column)
    return reduce_sum(products)


@inline
def _update_vectors(
    vectors: np.ndarray, word: np.int64, context: np.int64, step_size: np.float32, next_rows: tuple[np.int64, np.int64]
) -> None:
    """Apply one AdaGrad step to the rows `word` and `context`, and prefetch `next_rows`."""
    width = vectors.shape[1] // 2
    for column in range(0, width, LANES):
        for prefetch_column in range(2 * column, 2 * (column + LANES), 16):
            prefetch(vectors, next_rows[0], prefetch_column)
            prefetch(vectors, next_rows[1], prefetch_column)
        word_values, context_values = load(vectors, word, column), load(vectors, context, column)
        _apply_adagrad(vectors, word, column, width, word_values, step_size * context_values)
        _apply_adagrad(vectors, context, column, width, context_values, step_size * word_values)


@inline
def _apply_adagrad(
    vectors: np.ndarray, row: np.int64, column: int, width: int, values: np.ndarray, step: np.ndarray
) -> None:
    """Subtract the scaled `step` from `values`, store them at (`row`, `column`), and update the squared sums."""
    squares = load(vectors, row, width + column)
    store(vectors, row, column, values - step * inverse_sqrt(squares))
    store(vectors, row, width + column, squares + step * step)
