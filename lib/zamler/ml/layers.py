"""Torch layers and tensor helpers that several networks share."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from zamler.ml.process_group import ProcessGroup
from zamler.util.arrays import compute_offsets

_DROPOUT_MASK_COUNT = 8191
_TEMPERATURES = np.geomspace(0.4, 2.5, 81)


def run_bilstm(lstms: Iterable[nn.Module], inputs: Tensor, lengths: Tensor) -> Tensor:
    """Run a forward and a backward LSTM over sentences, and return their states as [token, 2 * state width].

    `inputs` is [token, width], with the sentences concatenated, and `lengths` has each sentence's token count.
    On a CPU, two one-way LSTMs over padded batches are much faster than one BiLSTM over packed sequences.
    """
    sentence_indices = torch.repeat_interleave(lengths)
    positions = torch.arange(len(inputs), device=inputs.device) - (lengths.cumsum(0) - lengths)[sentence_indices]
    padded = inputs.new_zeros(int(lengths.max()), len(lengths), inputs.shape[1])
    steps_by_direction = (positions, lengths[sentence_indices] - 1 - positions)
    states = [
        lstm(padded.index_put((steps, sentence_indices), inputs))[0][steps, sentence_indices]
        for lstm, steps in zip(lstms, steps_by_direction, strict=True)
    ]
    return torch.cat(states, dim=1)


def create_dropout_masks(width: int, rate: float, seed: int) -> Tensor:
    """Return a table of dropout masks, [mask, `width`], scaled by 1 / (1 - `rate`).

    A token's key selects a row, which is faster than drawing a new mask and is the same on every worker.
    """
    keep_mask = np.random.default_rng(seed).random((_DROPOUT_MASK_COUNT, width), np.float32) >= rate
    return torch.tensor(keep_mask / (1 - rate), dtype=torch.float32)


def export_weights(network: nn.Module) -> dict[str, np.ndarray]:
    """Return a numpy copy of the state dict of `network`."""
    return {name: weight.detach().cpu().numpy().copy() for name, weight in network.state_dict().items()}


def load_leading_rows(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    """Copy `weights` into the leading rows of the parameters of `network` that have the same names.

    Other parameters and further rows, such as those of new tags, keep their initial values.
    """
    for name, weight in network.state_dict().items():
        if name in weights:
            weight[: len(weights[name])] = torch.tensor(weights[name])


def build_bilstm_stack(input_width: int, state_width: int, layer_count: int) -> nn.ModuleList:
    """Return `layer_count` pairs of LSTMs (forward, backward) for `run_bilstm_stack`."""
    input_widths = [input_width, *[2 * state_width] * (layer_count - 1)]
    return nn.ModuleList(nn.ModuleList(nn.LSTM(width, state_width) for _ in range(2)) for width in input_widths)


def run_bilstm_stack(stack: nn.ModuleList, states: Tensor, lengths: Tensor, masks: Tensor | None) -> Tensor:
    """Apply `run_bilstm` for each layer of `stack`. `masks` is the dropout of the outputs, [layer, token, width]."""
    for layer, lstms in enumerate(stack):
        states = run_bilstm(lstms.children(), states, lengths)
        states = states if masks is None else states * masks[layer].to(states.dtype)
    return states


def select_dropout_masks(masks: Tensor, keys: np.ndarray, layer_count: int) -> Tensor:
    """Return the rows of `masks` that the tokens' `keys` select, as [layer, token, width]."""
    return masks[to_long_tensor((keys + np.arange(layer_count)[:, None]) % len(masks), masks.device)]


def to_bag_inputs(rows: np.ndarray, row_counts: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the (input, offsets) of an `EmbeddingBag` for concatenated `rows`, with `row_counts` in each bag."""
    return to_long_tensor(rows, device), to_long_tensor(compute_offsets(row_counts), device)


def to_long_tensor(values: np.ndarray, device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.int64, device=device)


@torch.no_grad()
def calibrate_temperature(
    output_layers: Iterable[nn.Linear], scores: Tensor, gold_labels: np.ndarray, process_group: ProcessGroup
) -> None:
    """Divide the weights of `output_layers` by the temperature that best calibrates the top label's probability.

    `scores` ([token, label]) and `gold_labels` are this worker's validation tokens. If no worker has any, nothing
    changes.
    """
    is_correct = scores.argmax(dim=1) == to_long_tensor(gold_labels, scores.device)
    losses = torch.zeros(len(_TEMPERATURES), dtype=torch.float64)
    for index, temperature in enumerate(_TEMPERATURES):
        confidences = (scores.float() / temperature).softmax(dim=1).amax(dim=1)
        losses[index] = -torch.where(is_correct, confidences, 1 - confidences).clamp(min=1e-6).log().sum()
    if (losses := process_group.sum_tensor(losses)).any():
        for weight in (weight for layer in output_layers for weight in layer.parameters()):
            weight.div_(_TEMPERATURES[int(losses.argmin())])
