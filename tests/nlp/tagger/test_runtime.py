import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import zamler
from tests.support.oracles import parametrize_cases
from tests.support.paths import SAMPLES
from zamler.ml.model_files import Model
from zamler.ml.windows import cut_windows
from zamler.nlp.tagger import runtime
from zamler.nlp.tagger.features import compute_ngram_rows
from zamler.nlp.tagger.network import SmallTaggerNetwork
from zamler.nlp.tagger.runtime import SmallTagger
from zamler.util.arrays import compute_offsets, concatenate_ranges, flatten_lists, to_numpy

MODEL = Model.load()
TAGGER, NETWORK = SmallTagger(MODEL), SmallTaggerNetwork.from_model(MODEL).eval()
STORY = (SAMPLES / "mayses/der-zamler.txt").read_text()
WORDS = [word for sentence in zamler.tokenize(STORY) for word in sentence]


def assert_agrees_with_torch(sentences, tagger=TAGGER, network=NETWORK):
    words, offsets = flatten_lists(pa.array(sentences, pa.list_(pa.string())))
    start, end, keep_from, keep_to = cut_windows(offsets).T
    rows, row_offsets = compute_ngram_rows(
        words.take(concatenate_ranges(start, end - start)), network.ngrams.num_embeddings
    )
    with torch.no_grad():
        scores = network(torch.tensor(rows).long(), torch.tensor(row_offsets), torch.tensor(end - start))
    kept_positions = concatenate_ranges(compute_offsets(end - start)[:-1] + keep_from - start, keep_to - keep_from)
    expected = scores[kept_positions].softmax(dim=1).max(dim=1)
    tags, confidences = tagger.tag_words(words, offsets)
    assert to_numpy(tags.indices).tolist() == expected.indices.tolist()
    np.testing.assert_allclose(confidences, expected.values, atol=1e-4)


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(WORDS) | st.text(), min_size=1, max_size=20), min_size=1, max_size=40))
def test_runtime_matches_torch_on_random_sentences(sentences):
    assert_agrees_with_torch(sentences)


def test_runtime_matches_torch_on_the_treebank(ppchy, monkeypatch):
    monkeypatch.setattr(runtime, "_MAX_CACHED_TYPES", 500)
    assert_agrees_with_torch([sentence.words for sentence in ppchy[::4]])


@pytest.mark.parametrize("tag_count", [1, 32, 300])
def test_runtime_matches_torch_with_any_tag_count(tag_count):
    torch.manual_seed(0)
    untrained = SmallTaggerNetwork([f"T{number}" for number in range(tag_count)])
    torch.nn.init.normal_(untrained.ngrams.weight)
    model = untrained.to_model()
    assert_agrees_with_torch([WORDS[:40], WORDS[40:43]], SmallTagger(model), SmallTaggerNetwork.from_model(model))


def test_sentence_of_20000_words_is_tagged_completely():
    sentences = [["און"] * 20_000, *[["ער", "קומט", "."]] * 50]
    tags = TAGGER.tag_sentences(sentences)
    assert [len(sentence_tags) for sentence_tags in tags] == [20_000] + [3] * 50
    assert tags[1:] == [["PRO", "VBF", "PUNC"]] * 50
    assert_agrees_with_torch([(WORDS * 200)[:20_000], WORDS[:3]])


def test_empty_sentences_get_no_tags():
    assert TAGGER.tag_sentences([]) == []
    assert TAGGER.tag_sentences([[], ["און"], []]) == [[], ["CONJ"], []]


@parametrize_cases(
    ("text", "tags"),
    {
        "YIVO": ("ער האָט אױפֿגעמאַכט די טיר.", "PRO HVF RP~VBN D N PUNC"),
        "no points or ligatures": ("ער האט אויפגעמאכט די טיר.", "PRO HVF RP~VBN D N PUNC"),
        "what the gold lacks": ("ער קױפֿט (אין 1905) 48 ביכער.", "PRO VBF PUNC P NUM PUNC NUM N PUNC"),
    },
)
def test_bundled_model_handles_spelling_variants_and_numbers(text, tags):
    assert " ".join(word.tag for word in zamler.tag(text)[0]) == tags


def test_the_bundled_model_is_at_most_10_mb():
    assert len(MODEL.content) <= 10_000_000


def test_generic_cpu_gives_the_same_tags_without_importing_torch(tmp_path):
    script = (
        "import sys, zamler, zamler.util.simd;"
        "print(*(word.tag for sentence in zamler.tag(sys.stdin.read()) for word in sentence));"
        "print(zamler.util.simd.LANES, 'torch' in sys.modules, 'pyspark' in sys.modules)"
    )
    environment = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    stdout = subprocess.check_output([sys.executable, "-c", script], input=STORY, encoding="utf-8", env=environment)
    assert stdout.splitlines() == [
        " ".join(word.tag for words in zamler.tag(STORY) for word in words),
        "8 False False",
    ]
