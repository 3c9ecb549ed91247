"""The training loop of every network.

Batches are planned over all examples from the seed alone, and each worker processes the examples that are in its
shard. The number of workers therefore changes the speed but not the result.
"""

import copy
import io
import logging
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from zamler.errors import ZamlerError
from zamler.ml.optimizer import Optimizer
from zamler.ml.process_group import ProcessGroup
from zamler.ml.schedule import TrainingSchedule
from zamler.util import files
from zamler.util.arrays import find_run_starts
from zamler.util.progress import create_progress_bar

log = logging.getLogger(__name__)
_BATCHES_PER_POOL = 32


class TrainingTask(Protocol):
    """A network, its loss, and one worker's shard of the examples. Example IDs are global to all shards."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def token_counts(self) -> np.ndarray:
        """The token count of each example, by example ID; 0 for those that this worker does not train on."""

    def compute_loss(self, example_ids: np.ndarray, epoch: int) -> Tensor:
        """Return the loss of the examples, summed over their tokens."""

    def run_validation(self) -> tuple[int, int]:
        """Return the numbers of (correctly predicted, all) validation tokens in this shard."""


@dataclass
class TrainingHistory:
    """The mean loss and the validation accuracy of each epoch. The field names are stored in checkpoints."""

    losses: list[float] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)  # empty without a validation set

    @property
    def epochs_since_best(self) -> int:
        return len(self.accuracies) - 1 - int(np.argmax(self.accuracies)) if self.accuracies else 0


def train_network(
    task: TrainingTask, schedule: TrainingSchedule, process_group: ProcessGroup, checkpoint_path: str | None = None
) -> TrainingHistory:
    """Train `task.network` in place, and leave it with the weights of its best epoch (or its last, if unvalidated).

    Training resumes from the file at `checkpoint_path` if it exists, and rewrites that file after each epoch.
    """
    network = task.network.to(process_group.device)
    optimizer = Optimizer(network, schedule)
    token_counts = process_group.sum_tensor(torch.tensor(task.token_counts)).cpu().numpy()
    history, best_state = TrainingHistory(), network.state_dict()
    if checkpoint_path and files.exists(checkpoint_path):
        checkpoint = torch.load(io.BytesIO(files.read_bytes(checkpoint_path)), process_group.device, weights_only=True)
        network.load_state_dict(checkpoint["network"])
        optimizer.load_state(checkpoint["optimizer"])
        history, best_state = TrainingHistory(**checkpoint["history"]), checkpoint["best"]
        log.info("train: resuming after epoch %d", len(history.losses))

    remaining_epochs = range(len(history.losses), schedule.epochs)
    for epoch in create_progress_bar("train", remaining_epochs, show=process_group.rank == 0):
        if history.epochs_since_best >= schedule.early_stopping_epochs:
            break
        history.losses.append(_run_epoch(task, optimizer, token_counts, epoch, schedule, process_group))
        if not np.isfinite(history.losses[-1]):
            raise ZamlerError(f"the loss is not finite in epoch {epoch + 1}; lower the learning rate")
        network.eval()
        with torch.no_grad():
            correct_count, validation_count = process_group.sum_tensor(torch.tensor(task.run_validation())).tolist()
        if validation_count:
            history.accuracies.append(correct_count / validation_count)
        # on a tie, the later epoch is more confident
        if not validation_count or history.accuracies[-1] == max(history.accuracies):
            best_state = copy.deepcopy(network.state_dict())
        log.debug("train: epoch %d of %d, loss %.4f", epoch + 1, schedule.epochs, history.losses[-1])
        if checkpoint_path and process_group.rank == 0:
            state = {"network": network.state_dict(), "optimizer": optimizer.get_state(), "best": best_state}
            with files.write_atomically(checkpoint_path) as file:
                torch.save(state | {"history": vars(history)}, file)
    network.load_state_dict(best_state)
    return history


def plan_batches(token_counts: np.ndarray, schedule: TrainingSchedule, rng: np.random.Generator) -> list[np.ndarray]:
    """Shuffle the IDs of the examples with nonzero `token_counts` into batches of about `schedule.batch_tokens`."""

    def compute_batch_indices(order: np.ndarray) -> np.ndarray:
        return (np.cumsum(token_counts[order]) - 1) // schedule.batch_tokens

    order = rng.permutation(np.flatnonzero(token_counts))
    if schedule.batch_by_length:
        order = order[np.lexsort((token_counts[order], compute_batch_indices(order) // _BATCHES_PER_POOL))]
    batches = np.split(order, np.flatnonzero(find_run_starts(compute_batch_indices(order)))[1:])
    return [batches[index] for index in rng.permutation(len(batches))] if schedule.batch_by_length else batches


def _run_epoch(
    task: TrainingTask,
    optimizer: Optimizer,
    token_counts: np.ndarray,
    epoch: int,
    schedule: TrainingSchedule,
    process_group: ProcessGroup,
) -> float:
    """Train on every batch once, and return the mean loss per token. `token_counts` covers all shards."""
    task.network.train()
    rng = np.random.default_rng([schedule.seed, epoch])
    batches = plan_batches(token_counts, schedule, rng)
    torch.manual_seed(int(rng.integers(2**31)) + process_group.rank)
    total_loss = torch.zeros((), dtype=torch.float64, device=process_group.device)
    for batch_index, batch in enumerate(batches):
        local_example_ids = batch[task.token_counts[batch] > 0]
        if len(local_example_ids):
            loss = task.compute_loss(local_example_ids, epoch)
            (loss / token_counts[batch].sum()).backward()
            total_loss += loss.detach()
        process_group.sum_gradients(optimizer.dense_weights, optimizer.sparse_weights)
        optimizer.step(completed_fraction=(epoch + (batch_index + 0.5) / len(batches)) / schedule.epochs)
    return process_group.sum_tensor(total_loss[None]).item() / int(token_counts.sum())
