"""AdamW with warm-up, linear decay and gradient clipping."""

from typing import Any

import torch
from torch import Tensor, nn

from zamler.ml.schedule import TrainingSchedule

_WARMUP_FRACTION = 0.08
_MAX_GRADIENT_NORM = 1.0


class Optimizer:
    """AdamW for the dense weights of a network, and SparseAdam for its sparse embedding tables."""

    def __init__(self, network: nn.Module, schedule: TrainingSchedule) -> None:
        embeddings = (module for module in network.modules() if isinstance(module, nn.Embedding | nn.EmbeddingBag))
        sparse = {embedding.weight for embedding in embeddings if embedding.sparse}
        rates: dict[Tensor, float] = {
            weight: schedule.module_learning_rates.get(name.partition(".")[0], schedule.learning_rate)
            for name, weight in network.named_parameters()
            if weight.requires_grad
        }
        self.sparse_weights: list[Tensor] = [weight for weight in rates if weight in sparse]
        self.dense_weights: list[Tensor] = [weight for weight in rates if weight not in sparse]

        def group_by_rate(weights: list[Tensor]) -> list[dict[str, Any]]:
            """Return one parameter group per peak learning rate. Checkpoints store the key "peak"."""
            peaks = sorted({rates[weight] for weight in weights})
            return [{"peak": peak, "params": [weight for weight in weights if rates[weight] == peak]} for peak in peaks]

        self._is_constant = schedule.has_constant_rate
        can_fuse = torch.__version__ >= "2.4"  # Earlier versions have no fused AdamW for CPUs.
        self._optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(group_by_rate(self.dense_weights), weight_decay=schedule.weight_decay, fused=can_fuse)
        ]
        if self.sparse_weights:
            self._optimizers.append(torch.optim.SparseAdam(group_by_rate(self.sparse_weights)))

    def step(self, completed_fraction: float) -> None:
        """Apply and clear the gradients. `completed_fraction` of the planned training sets the learning rate."""
        nn.utils.clip_grad_norm_(self.dense_weights, _MAX_GRADIENT_NORM, foreach=True)
        rate_scale = min(completed_fraction / _WARMUP_FRACTION, (1 - completed_fraction) / (1 - _WARMUP_FRACTION))
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] if self._is_constant else rate_scale * group["peak"]
            optimizer.step()
            optimizer.zero_grad()

    def get_state(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)
