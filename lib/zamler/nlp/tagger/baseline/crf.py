"""A linear-chain conditional random field."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from zamler.ml.layers import to_long_tensor
from zamler.util.arrays import compute_offsets


class Crf(nn.Module):
    """All methods take the emission `scores`, [token, tag], of concatenated sentences that have `lengths` tokens."""

    def __init__(self, tag_count: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tag_count, tag_count))  # [previous tag, next tag]
        self.edges = nn.Parameter(torch.zeros(2, tag_count))  # scores of the first and of the last tag of a sentence

    def compute_loss(self, scores: Tensor, gold_tags: Tensor, lengths: np.ndarray) -> Tensor:
        """Return the negative log-likelihood of `gold_tags`, summed over the sentences."""
        scores = self._add_boundary_scores(scores, lengths)
        non_initial = to_long_tensor(np.setdiff1d(np.arange(len(gold_tags)), compute_offsets(lengths)), scores.device)
        emission_score = scores.gather(1, gold_tags[:, None]).sum()
        gold_score = emission_score + self.transitions[gold_tags[non_initial - 1], gold_tags[non_initial]].sum()
        return self._compute_log_partition(scores, lengths) - gold_score

    def compute_marginals(self, scores: Tensor, lengths: np.ndarray) -> Tensor:
        """Return each tag's probability at each token, computed as the gradient of the log partition function."""
        with torch.enable_grad():
            scores = self._add_boundary_scores(scores, lengths).detach().requires_grad_()
            return torch.autograd.grad(self._compute_log_partition(scores, lengths), scores)[0]

    @torch.no_grad()
    def decode_viterbi(self, scores: Tensor, lengths: np.ndarray) -> Tensor:
        """Return each token's tag on the best path through its sentence."""
        best_scores = self._add_boundary_scores(scores, lengths)
        steps = list(_iterate_time_steps(lengths, scores.device))
        backpointers = torch.zeros(best_scores.shape, dtype=torch.int64, device=best_scores.device)
        for tokens in steps[1:]:
            predecessor_scores, backpointers[tokens] = (best_scores[tokens - 1, :, None] + self.transitions).max(dim=1)
            best_scores[tokens] += predecessor_scores
        tags = best_scores.argmax(dim=1)
        for tokens in reversed(steps[1:]):
            tags[tokens - 1] = backpointers[tokens, tags[tokens]]
        return tags

    def _add_boundary_scores(self, scores: Tensor, lengths: np.ndarray) -> Tensor:
        """Return `scores` with `edges` added at the first and the last token of each sentence."""
        offsets = to_long_tensor(compute_offsets(lengths), scores.device)
        for boundary_scores, tokens in zip(self.edges, (offsets[:-1], offsets[1:] - 1), strict=True):
            scores = scores.index_add(0, tokens, boundary_scores.expand(len(tokens), -1))
        return scores

    def _compute_log_partition(self, scores: Tensor, lengths: np.ndarray) -> Tensor:
        """Return the log partition function, summed over the sentences, by the forward algorithm.

        Probabilities are renormalised at each step, so that a step is a matrix product instead of a log-sum-exp.
        """
        steps, transition_weights = list(_iterate_time_steps(lengths, scores.device)), self.transitions.exp()
        log_partition, forward_probabilities = scores.new_zeros(()), None
        for log_forward in scores[torch.cat(steps)].split([len(tokens) for tokens in steps]):
            if forward_probabilities is not None:
                log_forward = log_forward + (forward_probabilities[: len(log_forward)] @ transition_weights).log()
            log_partition = log_partition + log_forward.logsumexp(dim=1).sum()
            forward_probabilities = log_forward.softmax(dim=1)
        return log_partition


def _iterate_time_steps(lengths: np.ndarray, device: torch.device) -> Iterator[Tensor]:
    """Yield, for each position, the token indices of the sentences that reach it, longest sentence first."""
    order = np.argsort(-lengths, kind="stable")
    starts = compute_offsets(lengths)[order]
    return (to_long_tensor(starts[lengths[order] > step] + step, device) for step in range(lengths.max()))
