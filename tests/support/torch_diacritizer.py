"""The paper's decoding in plain torch: an oracle for the diacritiser's kernels, and their benchmark baseline."""

import numpy as np
import torch
from torch import Tensor

from zamler.ml.layers import to_bag_inputs
from zamler.ml.model_files import Model
from zamler.nlp.diacritizer.alphabet import EncodedText
from zamler.nlp.diacritizer.decoding import BEAM_SIZE
from zamler.nlp.diacritizer.features import compute_feature_keys, index_keys
from zamler.nlp.diacritizer.network import DiacritizerNetwork
from zamler.util.arrays import compute_offsets
from zamler.util.hashing import find_values

_CPU = torch.device("cpu")


class TorchDiacritizer:
    """Beam search of width eight over each letter's eight best labels, batched over the words of several lines."""

    def __init__(self, model: Model) -> None:
        self.network = DiacritizerNetwork.from_model(model).eval()
        self._table = index_keys(self.network.keys)

    def compute_base_scores(
        self, letters: EncodedText, first: int, last: int, rows: np.ndarray | None = None
    ) -> Tensor:
        """Return the network's output for the markable letters of lines `first` to `last`."""
        offsets = letters.line_offsets[first : last + 1]
        span = slice(offsets[0], offsets[-1])
        rows = find_values(self._table, compute_feature_keys(letters)) if rows is None else rows
        is_open, counts = letters.is_ambiguous[span], np.zeros(span.stop - span.start, int)
        counts[is_open] = (rows >= 0).sum(axis=1)
        kinds, lengths = torch.tensor(letters.letter_ids[span]).long(), torch.tensor(np.diff(offsets))
        return self.network(kinds, *to_bag_inputs(rows[rows >= 0], counts, _CPU), lengths, None)[torch.tensor(is_open)]

    @torch.inference_mode()
    def restore_marks(self, letters: EncodedText, batch_line_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each letter's marks and each word's probability."""
        rows, open_offsets = (
            find_values(self._table, compute_feature_keys(letters)),
            compute_offsets(letters.is_ambiguous),
        )
        kinds = torch.tensor(letters.letter_ids[letters.is_ambiguous]).long()
        labels = torch.zeros(len(rows), dtype=torch.long)
        starts = torch.tensor(open_offsets[letters.starts])
        sizes = torch.tensor(letters.sum_by_word(letters.is_ambiguous))
        probabilities = torch.ones(len(starts))
        for line in range(0, len(letters.line_offsets) - 1, batch_line_count):
            bounds = letters.line_offsets[line : line + batch_line_count + 1][[0, -1]]
            (first, last), words = open_offsets[bounds], torch.arange(*np.searchsorted(letters.starts, bounds).tolist())
            if last > first:
                bases = self.compute_base_scores(letters, line, line + batch_line_count, rows[first:last])
                for size in set(sizes[words].tolist()) - {0}:
                    same_size_words = words[sizes[words] == size]
                    letter_indices = starts[same_size_words, None] + torch.arange(size)
                    labels[letter_indices], probabilities[same_size_words] = self._run_beam_search(
                        bases[letter_indices - first], kinds[letter_indices]
                    )
        marks = letters.marks.copy()
        marks[letters.is_ambiguous] = self.network.alphabet.labels[labels.numpy()]
        return marks, probabilities.numpy()

    def _run_beam_search(self, bases: Tensor, kinds: Tensor) -> tuple[Tensor, Tensor]:
        paths, totals = torch.full((len(bases), 1, 2), self.network.output.out_features), torch.zeros(len(bases), 1)
        for step in range(bases.shape[1]):
            scores = self.network.compute_logits(
                bases[:, step, None], kinds[:, step, None], paths[..., -1], paths[..., -2]
            )
            best, labels = scores.log_softmax(dim=2).topk(min(BEAM_SIZE, scores.shape[2]))
            totals, top_indices = (totals[..., None] + best).flatten(1).topk(min(BEAM_SIZE, best[0].numel()))
            parents = (top_indices // best.shape[2])[..., None].expand(-1, -1, paths.shape[2])
            paths = torch.cat([paths.gather(1, parents), labels.flatten(1).gather(1, top_indices)[..., None]], dim=2)
        return paths[:, 0, 2:], totals[:, 0].exp()
