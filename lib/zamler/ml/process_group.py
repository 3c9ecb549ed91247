"""The processes that train one network together. Their only collective operation is a sum."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class ProcessGroup:
    """One worker's view of the group. `ProcessGroup()` is a single process on the CPU."""

    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    all_reduce: Callable[[Tensor], Tensor] = lambda tensor: tensor

    @classmethod
    def create_local(cls) -> "ProcessGroup":
        """Return a group of this process alone, on the first GPU if there is one."""
        return cls(device=select_device(0))

    @classmethod
    def join_horovod(cls, assigned_gpus: list[str]) -> "ProcessGroup":
        """Initialise Horovod in this process, on the first of `assigned_gpus` or else the GPU of its local rank."""
        import horovod.torch as hvd

        hvd.init()
        device = select_device(int(assigned_gpus[0]) if assigned_gpus else hvd.local_rank())
        reduction_device = device if hvd.nccl_built() else "cpu"

        def all_reduce(tensor: Tensor) -> Tensor:
            return hvd.allreduce(tensor.to(reduction_device), op=hvd.Sum).to(device)

        return cls(hvd.rank(), hvd.size(), device, all_reduce)

    @classmethod
    def join_torch_distributed(cls, gpu_index: int | None) -> "ProcessGroup":
        """Initialise `torch.distributed` in this process, from the launcher's environment variables."""
        from torch import distributed

        def all_reduce(tensor: Tensor) -> Tensor:
            distributed.all_reduce(tensor)
            return tensor

        device = select_device(gpu_index)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        return cls(distributed.get_rank(), distributed.get_world_size(), device, all_reduce)

    def select_shard(self, example_count: int) -> np.ndarray:
        """Return a mask of this worker's examples, when `example_count` of them are assigned round-robin."""
        return np.arange(example_count) % self.size == self.rank

    def sum_tensor(self, tensor: Tensor) -> Tensor:
        """Return the elementwise sum of every worker's `tensor`, on this worker's device."""
        return self.all_reduce(tensor.to(self.device))

    def gather_counts(self, count: int) -> list[int]:
        """Return every worker's `count`, ordered by rank."""
        return self.sum_tensor(count * (torch.arange(self.size) == self.rank)).tolist()

    def sum_gradients(self, dense_weights: list[Tensor], sparse_weights: Iterable[Tensor]) -> None:
        """Replace each weight's gradient by its sum over all workers. A missing gradient counts as zero."""
        if self.size == 1:
            return
        gradients = [(torch.zeros_like(weight) if weight.grad is None else weight.grad) for weight in dense_weights]
        summed = self.sum_tensor(torch.cat([gradient.flatten() for gradient in gradients]))
        sizes = [weight.numel() for weight in dense_weights]
        for weight, gradient in zip(dense_weights, summed.split(sizes), strict=True):
            weight.grad = gradient.view_as(weight)
        for table in sparse_weights:
            table.grad = self._sum_sparse_gradient(table)

    def _sum_sparse_gradient(self, table: Tensor) -> Tensor:
        """Return the summed gradient of the embedding `table`, exchanging only the rows that some worker used."""
        local_gradient = None if table.grad is None else table.grad.coalesce()
        is_used = table.new_zeros(len(table), dtype=torch.int32)
        if local_gradient is not None:
            is_used[local_gradient.indices()[0]] = 1
        rows = self.sum_tensor(is_used).nonzero().flatten()
        values = table.new_zeros(len(rows), table.shape[1])
        if local_gradient is not None:
            values[torch.searchsorted(rows, local_gradient.indices()[0])] = local_gradient.values()
        sums = self.sum_tensor(values)
        return torch.sparse_coo_tensor(rows[None], sums, table.shape, is_coalesced=True, check_invariants=False)


def select_device(gpu_index: int | None) -> torch.device:
    """Make GPU `gpu_index` current and return it. Return the CPU if `gpu_index` is None or CUDA is unavailable."""
    if gpu_index is None or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(gpu_index)
    return torch.device("cuda", gpu_index)
