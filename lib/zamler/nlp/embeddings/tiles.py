"""Co-occurrence records on local disk, arranged so that training stays in the CPU cache.

The matrix is divided into square tiles, whose vectors fit in the cache together. Tiles are distributed over shards,
and only one shard is in memory at a time.
"""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from zamler.settings import EmbedSettings
from zamler.util.arrays import compute_offsets, compute_run_indices, compute_run_offsets, find_run_starts
from zamler.util.jit import kernel

COUNT_DTYPE = np.dtype([("word", np.int32), ("context", np.int32), ("weight", np.float32)])
RECORD_DTYPE = np.dtype([("word", np.int32), ("context", np.int32), ("target", np.float32), ("importance", np.float32)])
TILE_WORDS = 128
_VISIT_RECORDS = 256  # more consecutive updates in one tile bias its words towards each other
_SHARD_RECORDS = 8_000_000


CountBatches = Iterable[np.ndarray]  # arrays of `COUNT_DTYPE`


class TileShards:
    """The shard files of one training run."""

    def __init__(self, counts: CountBatches, pair_count: int, directory: Path, settings: EmbedSettings) -> None:
        """Write `counts` (arrays of `COUNT_DTYPE`, about `pair_count` records in all) to shards in `directory`."""
        self.paths = [directory / f"shard-{index}" for index in range(max(1, -(-pair_count // _SHARD_RECORDS)))]
        for path in self.paths:
            path.touch()
        for batch in counts:
            self._append_to_shards(batch[batch["weight"] > 0])  # zero has no logarithm
        rng = np.random.default_rng(settings.seed)
        self._tile_offsets = [self._sort_into_tiles(path, settings, rng) for path in self.paths]

    def read_shard(self, shard: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the records of `shard`, and the offsets of its runs of at most `_VISIT_RECORDS` from one tile."""
        return np.fromfile(self.paths[shard], RECORD_DTYPE), self._tile_offsets[shard]

    def _append_to_shards(self, counts: np.ndarray) -> None:
        """Append each of `counts` to the shard file of its tile."""
        shards = (counts["word"] // TILE_WORDS + counts["context"] // TILE_WORDS) % len(self.paths)
        counts, offsets = _group_by_key(counts, shards)
        for path, (start, end) in zip(self.paths, pairwise(offsets), strict=False):
            with path.open("ab") as file:
                counts[start:end].tofile(file)

    @staticmethod
    def _sort_into_tiles(path: Path, settings: EmbedSettings, rng: np.random.Generator) -> np.ndarray:
        """Rewrite the counts at `path` as training records, grouped by tile and shuffled in each.

        Return the offsets that divide each tile into runs of at most `_VISIT_RECORDS` records.
        """
        counts = np.fromfile(path, COUNT_DTYPE)
        for axis in ("context", "word"):
            counts, _ = _group_by_key(counts, counts[axis] // TILE_WORDS)
        offsets = compute_run_offsets(find_run_starts(counts["word"] // TILE_WORDS, counts["context"] // TILE_WORDS))
        _shuffle_tiles(counts, offsets, rng.random(len(counts)))
        offsets = compute_run_offsets(compute_run_indices(np.diff(offsets)) % _VISIT_RECORDS == 0)
        records = np.empty(len(counts), RECORD_DTYPE)
        records["word"], records["context"] = counts["word"], counts["context"]
        records["target"] = np.log(counts["weight"])
        records["importance"] = np.minimum(counts["weight"] / settings.x_max, 1) ** settings.alpha
        records.tofile(path)
        return offsets


def _group_by_key(counts: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `counts` in a stable counting sort by `keys`, and the offsets of the groups."""
    offsets = compute_offsets(np.bincount(keys))
    return _scatter_by_key(counts, keys, offsets.copy()), offsets


@kernel
def _scatter_by_key(counts: np.ndarray, keys: np.ndarray, write_offsets: np.ndarray) -> np.ndarray:
    """Return `counts` with each record at `write_offsets[key]`, which is incremented after each write."""
    grouped = np.empty_like(counts)
    for index, key in enumerate(keys):
        grouped[write_offsets[key]] = counts[index]
        write_offsets[key] += 1
    return grouped


@kernel
def _shuffle_tiles(counts: np.ndarray, offsets: np.ndarray, uniform_draws: np.ndarray) -> None:
    """Shuffle each tile of `counts` in place (Fisher-Yates), with one of `uniform_draws` per record."""
    swap_buffer = np.empty_like(counts[:1])
    for tile in range(len(offsets) - 1):
        for index in range(offsets[tile], offsets[tile + 1]):
            swap_index = index + int(uniform_draws[index] * (offsets[tile + 1] - index))
            swap_buffer[0] = counts[index]
            counts[index] = counts[swap_index]
            counts[swap_index] = swap_buffer[0]
