"""Tagging beside python-crfsuite and spaCy, each from lists of strings to lists of strings.

The peers are trained on fold 0. All three are timed on sentences drawn from the whole corpus with no repeats.
"""

import gc
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zamler.formats.annotated.gold import read_gold
from zamler.ml.model_files import Model
from zamler.nlp.tagger.evaluation import Fold, read_folds
from zamler.nlp.tagger.loading import load_tagger
from zamler.text.tokenizer import Tokens
from zamler.util.arrays import flatten_lists

Tag = Callable[[Sequence[list[str]]], list[list[str]]]
_SENTENCES = 50_000  # about 900,000 tokens
_ROUNDS = 3


def compare_taggers(corpus: Tokens, treebank: Path) -> list[dict[str, object]]:
    fold = next(read_folds(str(treebank / "folds.tsv"), read_gold(str(treebank / "converted"))))
    taggers = {
        "zamler": load_tagger(Model.load()).tag_sentences,
        "python-crfsuite": _train_crfsuite(fold),
        "spaCy": _train_spacy(fold),
    }
    accuracies = {
        name: _measure_accuracy(tag, fold) for name, tag in taggers.items() if name != "zamler"
    }  # it has seen the fold

    sentences = corpus.to_sentences()
    sampled_indices = np.random.default_rng(0).permutation(len(sentences))[: _ROUNDS * _SENTENCES]
    rates: dict[str, list[float]] = {name: [] for name in taggers}
    for sample in np.array_split(sampled_indices, _ROUNDS):
        for name, tag in taggers.items():
            rates[name].append(_measure_tokens_per_second(tag, sentences.take(sample).to_pylist()))
    medians = {name: float(np.median(samples)) for name, samples in rates.items()}
    return [
        {
            "tagger": name,
            "fold 0 accuracy": accuracies.get(name),
            "tokens/s": round(rate),
            "zamler is faster by": round(medians["zamler"] / rate, 1),
        }
        for name, rate in medians.items()
    ]


def time_accurate_tagger(corpus: Tokens, model_directory: Path) -> list[dict[str, object]]:
    """Time the function that the tag stage calls, from token strings. A GPU gets more text, to saturate it."""
    import torch

    model, on_gpu = Model.load(model_directory), torch.cuda.is_available()
    tagger, count = load_tagger(model), 200_000 if on_gpu else 1_000
    for first in (0, count):  # the first round warms it up
        words, offsets = flatten_lists(corpus.to_sentences()[first : first + count])
        started = time.perf_counter()
        tagger.tag_words(words, offsets)
    rate = round(len(words) / (time.perf_counter() - started))
    device = torch.cuda.get_device_name() if on_gpu else "CPU"
    return [{"device": device, "encoders": model.description["encoders"], "tokens/s": rate}]


def _measure_tokens_per_second(tag: Tag, sentences: list[list[str]]) -> float:
    gc.collect()
    gc.freeze()  # no tagger should pay for the collector to walk the others' libraries
    started = time.perf_counter()
    tags = tag(sentences)
    seconds = time.perf_counter() - started
    gc.unfreeze()
    return sum(map(len, tags)) / seconds


def _measure_accuracy(tag: Tag, fold: Fold) -> float:
    predicted = np.concatenate(tag([gold.words for gold in fold.test]))
    return round(100 * float(np.mean(predicted == np.concatenate([gold.tags for gold in fold.test]))), 2)


def _train_crfsuite(fold: Fold) -> Tag:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("ap", {"max_iterations": 15}, verbose=False)
    for sentence in fold.training:
        trainer.append(_extract_crf_features(sentence.words), sentence.tags)
    tagger = pycrfsuite.Tagger()
    with tempfile.TemporaryDirectory() as model_directory:
        trainer.train(f"{model_directory}/model")
        tagger.open(f"{model_directory}/model")
    return lambda sentences: [tagger.tag(_extract_crf_features(words)) for words in sentences]


def _extract_crf_features(words: list[str]) -> list[list[str]]:
    """Return the conventional features: the word, its prefixes and suffixes, and two neighbours on each side."""
    padded = ["<s>", "<s>", *words, "</s>", "</s>"]
    return [
        [
            *("bias", f"w={word}", f"p1={word[:1]}", f"p2={word[:2]}", f"p3={word[:3]}", f"p4={word[:4]}"),
            *(f"s1={word[-1:]}", f"s2={word[-2:]}", f"s3={word[-3:]}", f"s4={word[-4:]}"),
            *(f"-2={padded[index]}", f"-1={padded[index + 1]}", f"+1={padded[index + 3]}", f"+2={padded[index + 4]}"),
        ]
        for index, word in enumerate(words)
    ]


def _train_spacy(fold: Fold) -> Tag:
    """Train spaCy's tagger as `add_pipe` configures it, which is its small and fast architecture."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    tagger: Any = nlp.add_pipe("tagger")
    examples = [Example.from_dict(Doc(nlp.vocab, gold.words), {"tags": gold.tags}) for gold in fold.training]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(5):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 32):
            nlp.update(batch, drop=0.1, sgd=optimizer)

    def tag(sentences: Sequence[list[str]]) -> list[list[str]]:
        docs = tagger.pipe(Doc(nlp.vocab, words) for words in sentences)
        return [[token.tag_ for token in doc] for doc in docs]

    return tag
