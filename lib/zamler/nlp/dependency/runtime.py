"""Inference with a trained parser. Every tree has one root and no cycle."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from zamler.formats.annotated.dependencies import ROOT_HEAD, DependencyTree
from zamler.ml.layers import to_bag_inputs, to_long_tensor
from zamler.ml.model_files import Model
from zamler.ml.windows import WINDOW_SIZE, batch_by_length
from zamler.nlp.dependency.model_files import extract_tagger
from zamler.nlp.dependency.network import MASKED_SCORE, ParserNetwork
from zamler.nlp.dependency.spanning_tree import find_maximum_spanning_tree
from zamler.nlp.tagger.layers import compute_token_rows
from zamler.nlp.tagger.runtime import SmallTagger
from zamler.util import arrays
from zamler.util.jit import kernel

ROOT_DEPREL, CONTINUATION_DEPREL = "root", "parataxis"
_BATCH_TOKENS = 2_000


class ParsedWords(NamedTuple):
    """Per-token predictions. A head is a 1-based position in the sentence, or 0 for the root."""

    tags: pa.Array
    heads: np.ndarray
    deprels: pa.Array
    tag_confidences: np.ndarray
    arc_confidences: np.ndarray


class Parser:
    def __init__(self, model: Model, device: torch.device) -> None:
        self._tagger, self._device = SmallTagger(extract_tagger(model)), device
        self._network = ParserNetwork.from_model(model).to(device).eval()

    def parse_sentences(self, sentences: pa.ListArray) -> list[DependencyTree]:
        """Return an unnamed tree for each of the tokenised `sentences`."""
        words, offsets = arrays.flatten_lists(sentences)
        columns = [np.array(values).tolist() for values in (words, *self.parse_words(words, offsets))]
        spans = pairwise(offsets.tolist())
        return [DependencyTree("", *(column[start:end] for column in columns)) for start, end in spans]

    @torch.inference_mode()
    def parse_words(self, words: pa.Array, sentence_offsets: np.ndarray) -> ParsedWords:
        """Tag and parse `words`, whose sentences `sentence_offsets` delimits.

        A sentence longer than `WINDOW_SIZE` is parsed in windows, and each window's root depends on the previous one's.
        """
        network, device, positions = self._network, self._device, arrays.compute_run_indices(np.diff(sentence_offsets))
        tags, tag_confidences = self._tagger.tag_words(words, sentence_offsets)
        word_types = pc.dictionary_encode(words.fill_null(""))
        offsets = arrays.compute_run_offsets(positions % WINDOW_SIZE == 0)
        heads, deprels = np.zeros((2, len(words)), np.int64)
        confidences = np.zeros(len(words), np.float32)
        type_ids, tag_ids = arrays.to_numpy(word_types.indices), arrays.to_numpy(tags.indices)
        if len(words):
            rows = compute_token_rows(word_types.dictionary, network.ngrams.num_embeddings)
            encoded = network.encode_words(*to_bag_inputs(*rows, device))
        for batch in batch_by_length(np.diff(offsets), _BATCH_TOKENS):
            lengths = offsets[batch + 1] - offsets[batch]
            tokens = arrays.concatenate_ranges(offsets[batch], lengths)
            inputs = encoded[to_long_tensor(type_ids[tokens], device)], to_long_tensor(tag_ids[tokens] + 1, device)
            scorer = network(*inputs, to_long_tensor(lengths, device))
            scores = scorer.score_arcs().log_softmax(dim=1).cpu().numpy()
            heads[tokens] = _decode_trees(scores, arrays.compute_offsets(lengths))
            confidences[tokens] = np.exp(scores[np.arange(len(tokens)), heads[tokens]])
            deprel_scores = scorer.score_deprels(to_long_tensor(heads[tokens], device))
            deprel_scores[:, network.deprels.index(ROOT_DEPREL)] = MASKED_SCORE
            deprels[tokens] = deprel_scores.argmax(dim=1).cpu().numpy()

        roots = np.flatnonzero(heads == ROOT_HEAD)
        heads += np.where(heads == ROOT_HEAD, 0, positions - positions % WINDOW_SIZE)
        continuations = np.flatnonzero(positions[roots] >= WINDOW_SIZE)
        heads[roots[continuations]], confidences[roots[continuations]] = positions[roots[continuations - 1]] + 1, 0
        deprels[roots], deprels[roots[continuations]] = network.deprels.index(ROOT_DEPREL), len(network.deprels)
        deprel_names = pa.array([*network.deprels, CONTINUATION_DEPREL])
        return ParsedWords(tags.dictionary_decode(), heads, deprel_names.take(deprels), tag_confidences, confidences)


@kernel
def _decode_trees(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return each token's head in its sentence's best tree, from `scores` [token, head]."""
    heads = np.empty(len(scores), np.int64)
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        heads[start:end] = find_maximum_spanning_tree(scores[start:end, : end - start + 1].astype(np.float64))
    return heads
