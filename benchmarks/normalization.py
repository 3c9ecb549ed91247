"""The normaliser's accuracy, and the comparisons of the two papers that its other methods follow."""

import argparse
import dataclasses
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from benchmarks import print_table
from tests.support.motl_scoring import score_motl
from tests.support.normalization_data import (
    HISTNORM,
    read_histnorm_pairs,
    read_histnorm_words,
)
from zamler.formats.annotated.pairs import SpellingPairs, read_pairs, read_word_list
from zamler.ml.model_files import Model
from zamler.nlp.normalizer.config import NormalizerConfig
from zamler.nlp.normalizer.count_table import count_words
from zamler.nlp.normalizer.dictionary import Dictionary, FilteredMethod
from zamler.nlp.normalizer.evaluation import (
    Predictions,
    combine_as_oracle,
    compute_learning_curve,
    compute_metrics,
    predict_forms,
    sample_pairs,
)
from zamler.nlp.normalizer.loading import load_normalizer
from zamler.nlp.normalizer.storage import serialize_components
from zamler.nlp.normalizer.training import train_normalizer
from zamler.util.arrays import to_numpy
from zamler.util.progress import create_progress_bar
from zamler.util.threads import limit_threads

Rows = Iterator[dict[str, Any]]
_TRANSDUCERS = ("word-word", "word-morph", "morph-morph")
_SAMPLE_COUNT = 5
_NETWORKS: dict[str, dict[str, Any]] = {
    "two-way": {},
    "one-way": {"encoder": "one-way"},
    "two-way, 4 layers": {"layers": 4},
    "one-way, 4 layers": {"encoder": "one-way", "layers": 4},
    "two-way, MLP attention": {"attention": "mlp"},
    "one-way, MLP attention": {"encoder": "one-way", "attention": "mlp"},
    "two-way, century": {"features": ("note",)},
    "two-way, Soundex": {"features": ("sound",)},
    "two-way, bigrams": {"features": ("bigrams",)},
}


def score_histnorm(data_directory: Path, split: str) -> Rows:
    """Yield the accuracy on each of Bollmann's eight sets, by exact match with the prepared files."""
    for name in HISTNORM:
        training = read_histnorm_pairs(data_directory, name, "train")
        test = read_histnorm_pairs(data_directory, name, split)
        word_list = read_histnorm_words(data_directory, name)
        start = time.process_time()
        normalizer = load_normalizer(train_normalizer(training, word_list))
        seconds = time.process_time() - start
        in_context, without_context = (
            to_numpy(pc.equal(normalizer.normalize_words(test.words, offsets).dictionary_decode(), test.forms))
            for offsets in (np.array([0, len(test)]), np.arange(len(test) + 1))
        )
        is_unseen = ~to_numpy(pc.is_in(test.words, training.words))
        subsets = {"accuracy": in_context, "on unseen": in_context[is_unseen], "without context": without_context}
        counts = {"set": name, "training": len(training), "seconds": round(seconds), "words": len(test)}
        yield counts | {title: round(100 * float(is_correct.mean()), 2) for title, is_correct in subsets.items()}


def score_learning_curve(data_directory: Path, split: str) -> Rows:
    for name in ("RIDGES", "Hungarian", "Bohorič"):
        sets = (
            read_histnorm_pairs(data_directory, name, "train"),
            read_histnorm_words(data_directory, name),
            NormalizerConfig(),
            read_histnorm_pairs(data_directory, name, split),
        )
        points = compute_learning_curve(*sets, [100, 1000, 10_000])
        yield {"set": name} | {f"{point['trained_on']:,}": point["accuracy"] for point in points}


def score_basque(data_directory: Path, split: str) -> Rows:
    """Yield each method's scores over distinct pairs, as means over samples of 1,000 training pairs."""
    directory = data_directory / "normalization/basque"
    training, test = (_reset_counts(read_pairs(str(directory / f"{name}_variants.tsv"))) for name in ("train", split))
    word_list = read_word_list([str(directory / "standard_words.txt.gz")])
    by_hunspell = NormalizerConfig(filter="require", hunspell="eu", candidate_count=5)
    results = defaultdict(list)
    for draw in range(_SAMPLE_COUNT):
        training_sample = sample_pairs(training, 1000, draw)
        models = {"memory": train_normalizer(training_sample, None, NormalizerConfig("memory"))}
        for method in (*_TRANSDUCERS, "analyser", "analyser-first", "voting"):
            models[method] = train_normalizer(training_sample, None, dataclasses.replace(by_hunspell, method=method))
        models["word-word, 20 best"] = train_normalizer(
            training_sample, None, dataclasses.replace(by_hunspell, method="word-word", candidate_count=20)
        )
        models["word-word, no filter"] = train_normalizer(training_sample, None, NormalizerConfig("word-word"))
        models["word-word, word list"] = train_normalizer(
            training_sample, word_list, NormalizerConfig("word-word", candidate_count=5, filter="require")
        )
        models["reranker, no word list"] = train_normalizer(training_sample)
        models["reranker"] = train_normalizer(training_sample, word_list)
        models["reranker, Hunspell"] = train_normalizer(
            training_sample, word_list, NormalizerConfig(filter="prefer", hunspell="eu", candidate_count=5)
        )
        answers = {name: predict_forms(model, test) for name, model in models.items()}
        answers["oracle"] = combine_as_oracle([answers[name] for name in _TRANSDUCERS], test)
        for name, method_answers in answers.items():
            results[name].append(compute_metrics(method_answers, test))
    for name, draws in results.items():
        means = {key: round(statistics.mean(draw[key] for draw in draws), 2) for key in ("precision", "recall", "f1")}
        yield {"method": name, **means, "lowest f1": min(draw["f1"] for draw in draws)}


def score_english(data_directory: Path, split: str) -> Rows:
    """Yield each method's scores over distinct rows.

    For speed, the networks train only on rows whose spelling changes.
    """
    directory = data_directory / "normalization/english"
    training = read_pairs(str(directory / "train.tsv"))
    test = _reset_counts(read_pairs(str(directory / f"{split}_hard.tsv")))
    changed = training.take(np.flatnonzero(to_numpy(pc.not_equal(training.words, training.forms))))
    word_list = read_word_list([str(directory / "modern_words.txt.gz")])
    table = count_words(word_list.words, word_list.counts)

    def score_model(name: str, model: Model) -> dict[str, Any]:
        answers = predict_forms(model, test)
        overall, centuries = compute_metrics(answers, test, "en"), {}
        for century in ("15", "16", "17"):
            rows = np.flatnonzero(to_numpy(pc.equal(test.notes, century)))
            part = Predictions(answers.forms.take(rows), answers.is_unseen[rows])
            centuries[f"{century}th"] = compute_metrics(part, test.take(rows))["accuracy"]
        return {"method": name, "accuracy": overall["accuracy"], "by lemma": overall["by_lemma"], **centuries}

    yield score_model("reranker", train_normalizer(training, word_list))
    yield score_model(
        "word-word, filtered",
        train_normalizer(training, word_list, NormalizerConfig("word-word", candidate_count=10, filter="prefer")),
    )
    for name, settings in _NETWORKS.items():
        model = train_normalizer(changed, None, NormalizerConfig("neural", candidate_count=10, **settings))
        yield score_model(name, model)
        for title, lemmatizer in {"filtered": None, "filtered by lemma too": "en"}.items() if not settings else ():
            trained = load_normalizer(model).components
            method = FilteredMethod(trained.method, Dictionary(table, None, lemmatizer), is_strict=False)
            filtered = serialize_components(
                dataclasses.replace(trained, method=method), recipe={"features": []}, needs=[]
            )
            yield score_model(f"{name}, {title}", filtered)


def _reset_counts(pairs: SpellingPairs) -> SpellingPairs:
    return dataclasses.replace(pairs, counts=np.ones_like(pairs.counts))


def main() -> None:
    parts = {
        part.__name__.removeprefix("score_"): part
        for part in (score_histnorm, score_learning_curve, score_basque, score_english, score_motl)
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.normalization", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds normalization/ and yiddish/")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    arguments = parser.parse_args()
    limit_threads(1)
    for name in arguments.only:
        rows = create_progress_bar(name, parts[name](arguments.data, arguments.split))
        print_table(f"{name}, {arguments.split}", list(rows))


if __name__ == "__main__":
    main()
