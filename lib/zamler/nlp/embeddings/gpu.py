"""GloVe's updates as a Triton kernel. Its lanes update the parameters without locks, as the CPU threads do."""

import numpy as np
import torch
import triton
import triton.language as tl

from zamler.nlp.embeddings.parameters import MAX_ERROR, GloveParameters

_MAX_LANES = 1024
_MIN_WORDS_PER_LANE = 40  # with fewer words per lane, too many concurrent updates are lost


@triton.jit
def _train_lane(  # type: ignore[no-untyped-def]
    vectors, biases, records, order, lane_costs, item_count, word_count, rate, max_error, width, BLOCK: tl.constexpr
):
    """Apply this lane's share of the updates in `order`, and store its summed cost in `lane_costs`.

    Item 2n of `order` is record n, and item 2n + 1 is its transpose. A record is four 32-bit fields.
    """
    lane, columns = tl.program_id(0), tl.arange(0, BLOCK)
    column_mask, cost = columns < width, 0.0
    for index in range(lane, item_count, tl.num_programs(0)):
        item = tl.load(order + index)
        record, is_mirrored = records + item // 2 * 4, item % 2
        word = tl.load(record + is_mirrored).to(tl.int64)
        context = word_count + tl.load(record + 1 - is_mirrored).to(tl.int64)
        target = tl.load(record + 2).to(tl.float32, bitcast=True)
        importance = tl.load(record + 3).to(tl.float32, bitcast=True)
        word_pointers, context_pointers = vectors + word * 2 * width + columns, vectors + context * 2 * width + columns
        # Bypass the L1 cache, which would hide the other lanes' updates.
        word_values = tl.load(word_pointers, column_mask, 0.0, cache_modifier=".cg")
        context_values = tl.load(context_pointers, column_mask, 0.0, cache_modifier=".cg")
        word_squares = tl.load(word_pointers + width, column_mask, 1.0, cache_modifier=".cg")
        context_squares = tl.load(context_pointers + width, column_mask, 1.0, cache_modifier=".cg")
        bias_pointers = biases + 2 * tl.where(tl.arange(0, 2) == 0, word, context)
        bias = tl.load(bias_pointers, cache_modifier=".cg")
        bias_squares = tl.load(bias_pointers + 1, cache_modifier=".cg")

        error = tl.sum(word_values * context_values) + tl.sum(bias) - target
        gradient = tl.minimum(tl.maximum(importance * error, -max_error), max_error)
        cost += 0.5 * importance * error * error
        word_step, context_step = rate * gradient * context_values, rate * gradient * word_values
        tl.store(word_pointers, word_values - word_step * tl.rsqrt(word_squares), column_mask)
        tl.store(context_pointers, context_values - context_step * tl.rsqrt(context_squares), column_mask)
        tl.store(word_pointers + width, word_squares + word_step * word_step, column_mask)
        tl.store(context_pointers + width, context_squares + context_step * context_step, column_mask)
        tl.store(bias_pointers, bias - gradient * tl.rsqrt(bias_squares))
        tl.store(bias_pointers + 1, bias_squares + gradient * gradient)
    tl.store(lane_costs + lane, cost)


class GpuTrainer:
    """A `ShardTrainer` with a copy of the parameters on `device`, which is "cpu" under Triton's interpreter."""

    def __init__(self, parameters: GloveParameters, learning_rate: float, device: str = "cuda") -> None:
        self._host_parameters, self._learning_rate, self._device = parameters, learning_rate, device
        self._vectors, self._biases = (torch.tensor(part, device=device) for part in parameters)

    def train_shard(self, records: np.ndarray, offsets: np.ndarray, rng: np.random.Generator) -> tuple[float, int]:
        """Train on `records` in a new random order.

        `offsets` is unused: tiles would make the lanes collide on a few words.
        """
        fields = torch.from_numpy(records.view(np.int32).reshape(-1, 4)).to(self._device)
        generator = torch.Generator(self._device).manual_seed(int(rng.integers(2**31)))
        order = torch.randperm(2 * len(records), generator=generator, device=self._device)
        order = order[(order % 2 == 0) | (fields[:, 0] != fields[:, 1])[order // 2]]
        word_count, width = (size // 2 for size in self._vectors.shape)
        lane_costs = torch.zeros(min(_MAX_LANES, 1 + word_count // _MIN_WORDS_PER_LANE), device=self._device)
        arrays = self._vectors, self._biases, fields, order, lane_costs
        scalars = len(order), word_count, self._learning_rate, float(MAX_ERROR), width, triton.next_power_of_2(width)
        _train_lane[(len(lane_costs),)](*arrays, *scalars, num_warps=4)
        return float(lane_costs.double().sum()), len(order)

    def is_finite(self) -> bool:
        return bool(torch.stack(torch.aminmax(self._vectors)).isfinite().all())

    def get_parameters(self) -> GloveParameters:
        """Copy the parameters from the device to the host arrays, and return those."""
        for host_array, device_array in zip(self._host_parameters, (self._vectors, self._biases), strict=True):
            torch.from_numpy(host_array).copy_(device_array)
        return self._host_parameters
