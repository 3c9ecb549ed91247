"""A BiLSTM in numba, for inference without torch. States, and the weights that multiply them, are int16."""

import math
from typing import Any

import numpy as np

from zamler.util import simd
from zamler.util.jit import inline, kernel
from zamler.util.simd import LANES, accumulator_to_float, add_product, exp, load, load_broadcast, prefetch, splat, store

BLOCK_ROWS = 8  # `multiply_add` processes this many rows at once; buffers need a multiple of it
FLOATS_PER_CACHE_LINE = 16
STATE_SCALE = 2**15 - 1  # converts a state in [-1, 1] to int16


def compute_quantization_step(weight: np.ndarray) -> float:
    """Return the smallest power-of-two step with which `weight` fits int16, and a row times any states fits int32."""
    max_magnitude = max(np.abs(weight).sum(axis=1).max() / 2, np.abs(weight).max(), 1e-6)
    return 2.0 ** math.ceil(math.log2(max_magnitude / 32_000))


def to_int16_pairs(weight: np.ndarray) -> np.ndarray:
    """Quantise `weight` to int16, and pack each two adjacent columns into one int32."""
    return np.rint(weight / compute_quantization_step(weight)).astype(np.int16, order="C").view(np.int32)


def compute_product_scale(weight: np.ndarray) -> float:
    """Return the factor that converts the integer product of states and `to_int16_pairs(weight)` to a float."""
    return compute_quantization_step(weight) / STATE_SCALE


def to_panels(weight: np.ndarray) -> np.ndarray:
    """Rearrange `weight` from torch's [output, input] to [output // LANES, input, output % LANES]."""
    return copy_aligned(weight.reshape(-1, LANES, weight.shape[1]).transpose(0, 2, 1))


def copy_aligned(values: np.ndarray) -> np.ndarray:
    """Return a copy of `values` whose memory is aligned for SIMD loads."""
    copy = simd.allocate_aligned(values.shape, values.dtype.type)
    copy[...] = values
    return copy


@kernel
def multiply_add(
    out: np.ndarray,
    inputs: np.ndarray,
    row_count: int,
    panels: np.ndarray,
    scale: np.float32,
    biases: np.ndarray,
    rows: np.ndarray,
    bias_offset: int,
) -> None:
    """Set `out[i] = inputs[i] @ matrix * scale + biases[rows[i], bias_offset:]` for each i < `row_count`.

    `panels` is `to_panels(matrix)`. `row_count` is rounded up to a multiple of `BLOCK_ROWS`.
    """
    for panel_index in range(len(panels)):
        panel, column = panels[panel_index], panel_index * LANES
        for i in range(0, row_count, BLOCK_ROWS):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0)
            for k in range(len(panel)):
                weights = load(panel, k, 0)
                s0 = add_product(inputs, s0, load_broadcast(inputs, i, k), weights)
                s1 = add_product(inputs, s1, load_broadcast(inputs, i + 1, k), weights)
                s2 = add_product(inputs, s2, load_broadcast(inputs, i + 2, k), weights)
                s3 = add_product(inputs, s3, load_broadcast(inputs, i + 3, k), weights)
                s4 = add_product(inputs, s4, load_broadcast(inputs, i + 4, k), weights)
                s5 = add_product(inputs, s5, load_broadcast(inputs, i + 5, k), weights)
                s6 = add_product(inputs, s6, load_broadcast(inputs, i + 6, k), weights)
                s7 = add_product(inputs, s7, load_broadcast(inputs, i + 7, k), weights)
            offset = bias_offset + column
            store(out, i, column, accumulator_to_float(inputs, s0) * scale + load(biases, rows[i], offset))
            store(out, i + 1, column, accumulator_to_float(inputs, s1) * scale + load(biases, rows[i + 1], offset))
            store(out, i + 2, column, accumulator_to_float(inputs, s2) * scale + load(biases, rows[i + 2], offset))
            store(out, i + 3, column, accumulator_to_float(inputs, s3) * scale + load(biases, rows[i + 3], offset))
            store(out, i + 4, column, accumulator_to_float(inputs, s4) * scale + load(biases, rows[i + 4], offset))
            store(out, i + 5, column, accumulator_to_float(inputs, s5) * scale + load(biases, rows[i + 5], offset))
            store(out, i + 6, column, accumulator_to_float(inputs, s6) * scale + load(biases, rows[i + 6], offset))
            store(out, i + 7, column, accumulator_to_float(inputs, s7) * scale + load(biases, rows[i + 7], offset))


@kernel
def run_lstms(
    table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, recurrent: np.ndarray, scales: np.ndarray, scratch: Any
) -> None:
    """Run both LSTM directions over windows that are sorted longest first, and fill `scratch.states`.

    `offsets` delimits the windows' tokens. `rows` has each token's row of `table`, plus one entry for prefetching.
    A row starts with the gate inputs of both directions. `recurrent` and `scales` have each direction's recurrent
    weights and their product scale.
    """
    hidden, cells, gates, states = scratch.hidden, scratch.cells, scratch.gates, scratch.states
    step_rows, hidden_pairs, width = np.zeros(len(hidden), np.int64), hidden.view(np.int32), hidden.shape[1]
    for direction in range(2):
        hidden[:] = 0
        cells[:] = 0
        active_count, gate_offset = len(offsets) - 1, direction * 4 * width
        for step in range(offsets[1]):
            while offsets[active_count] - offsets[active_count - 1] <= step:
                active_count -= 1
            for i in range(active_count):
                step_rows[i] = rows[offsets[i + 1] - 1 - step if direction else offsets[i] + step]
            weights, scale = recurrent[direction], scales[direction]
            multiply_add(gates, hidden_pairs, active_count, weights, scale, table, step_rows, gate_offset)
            for i in range(active_count):
                token = offsets[i + 1] - 1 - step if direction else offsets[i] + step
                next_row = rows[max(token - 1, 0) if direction else token + 1]
                for unit in range(0, width, LANES):
                    for column in range(4 * unit, 4 * (unit + LANES), FLOATS_PER_CACHE_LINE):
                        prefetch(table, next_row, gate_offset + column)
                    state = _step_lstm(gates, cells, i, unit) * STATE_SCALE
                    store(hidden, i, unit, state)
                    store(states, token, direction * width + unit, state)


@inline
def _step_lstm(gates: np.ndarray, cells: np.ndarray, row: int, unit: int) -> np.ndarray:
    """Update `LANES` cells of `row`, starting at `unit`, and return their new hidden states.

    Each sigmoid and tanh is written as a ratio of exponentials, so that they share divisions.
    """
    width = cells.shape[1]
    input_exp = exp(0 - load(gates, row, unit))
    forget_exp = exp(0 - load(gates, row, width + unit))
    candidate_exp = exp(-2 * load(gates, row, 2 * width + unit))
    output_exp = exp(0 - load(gates, row, 3 * width + unit))
    cell = load(cells, row, unit) / (1 + forget_exp) + (1 - candidate_exp) / ((1 + input_exp) * (1 + candidate_exp))
    cell_exp = exp(-2 * cell)
    store(cells, row, unit, cell)
    return (1 - cell_exp) / ((1 + output_exp) * (1 + cell_exp))
