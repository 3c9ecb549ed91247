from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.process_group import ProcessGroup
from zamler.nlp.embeddings.vectors import WordVectors
from zamler.nlp.tagger.baseline.bilstm_crf import train_bilstm_crf
from zamler.nlp.tagger.baseline.crf import Crf
from zamler.nlp.tagger.loading import load_tagger
from zamler.settings import PaperSettings


@settings(max_examples=30)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(0, 99))
def test_crf_matches_exhaustive_path_enumeration(lengths, seed):
    torch.manual_seed(seed)
    crf, scores, gold = Crf(3), 3 * torch.randn(sum(lengths), 3), torch.randint(3, (sum(lengths),))
    crf.transitions.data, crf.edges.data = torch.randn(3, 3), torch.randn(2, 3)
    loss, best_tags, marginals = 0, [], []
    for emissions, sentence_gold in zip(scores.split(lengths), gold.split(lengths), strict=True):
        paths = list(product(range(3), repeat=len(emissions)))
        transitions = [
            crf.edges[0, path[0]] + crf.edges[1, path[-1]] + sum(crf.transitions[step] for step in pairwise(path))
            for path in paths
        ]
        probabilities = (
            torch.stack(
                [
                    emissions[range(len(emissions)), path].sum() + transition
                    for path, transition in zip(paths, transitions, strict=True)
                ]
            )
            .softmax(0)
            .detach()
        )
        loss -= probabilities[paths.index(tuple(sentence_gold.tolist()))].log()
        best_tags += paths[probabilities.argmax()]
        marginals.append(torch.einsum("p,pwt->wt", probabilities, torch.eye(3)[torch.tensor(paths)]))
    assert crf.compute_loss(scores, gold, np.array(lengths)).item() == pytest.approx(loss.item(), abs=1e-3)
    assert crf.decode_viterbi(scores, np.array(lengths)).tolist() == best_tags
    torch.testing.assert_close(
        crf.compute_marginals(scores, np.array(lengths)), torch.cat(marginals), atol=1e-4, rtol=0
    )


def test_unseen_word_is_tagged_from_its_pretrained_vector():
    words = [f"w{number}" for number in np.random.default_rng(0).permutation(120)]
    vectors = WordVectors(pa.array(words), np.tile(5 * np.eye(2, dtype=np.float32), (60, 4)))
    gold = [GoldSentence("toy", index, ["the", word], ["D", "NV"[index % 2]]) for index, word in enumerate(words)]
    paper_settings = PaperSettings(epochs=4, batch_tokens=40)
    tagger = load_tagger(train_bilstm_crf(gold[:80], gold[80:100], vectors, paper_settings, ProcessGroup()))
    assert tagger.tag_sentences([sentence.words for sentence in gold[100:]]) == [
        sentence.tags for sentence in gold[100:]
    ]
    assert [len(tags) for tags in tagger.tag_sentences([[], ["the"] * 700, [""]])] == [0, 700, 1]
