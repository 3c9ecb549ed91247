"""Measure the accuracy that a tagger loses on other spellings and on OCR errors."""

import argparse
import dataclasses
import functools
import random
import re
import statistics
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import zamler
from benchmarks import print_table
from tests.support.respelling_rules import (
    add_ocr_errors,
    respell_daytshmerish,
    respell_hasidic,
    respell_soviet,
    respell_unpointed,
)
from zamler.formats.annotated.gold import GoldSentence, read_gold
from zamler.ml.model_files import Model
from zamler.nlp.tagger.evaluation import convert_to_upos, predict_tokens, read_folds, summarize_predictions
from zamler.nlp.treebank.alignment import align_words


def measure_accuracy_losses(model: Model, gold: list[GoldSentence]) -> dict[str, float]:
    """Return the accuracy on `gold`, and the percentage points lost under each respelling."""

    def score_respelled(respell: Callable[[str], str]) -> float:
        respelled = [dataclasses.replace(sentence, words=list(map(respell, sentence.words))) for sentence in gold]
        return summarize_predictions(predict_tokens(model, respelled))["accuracy"] or 0

    clean = score_respelled(str)
    ocr_simulators = [functools.partial(add_ocr_errors, rng=random.Random(seed)) for seed in range(3)]
    losses = {
        respell.__name__.removeprefix("respell_"): clean - score_respelled(functools.cache(respell))
        for respell in (respell_unpointed, respell_daytshmerish, respell_soviet, respell_hasidic)
    }
    return {"accuracy": clean, **losses, "2% misread": clean - statistics.mean(map(score_respelled, ocr_simulators))}


def measure_pair_agreement(model: Path, pairs: list[tuple[Path, Path]]) -> dict[str, object]:
    """Return how often aligned words of the parallel texts get the same tag.

    Words align by Smith-Waterman on consonants.
    """
    is_same_tag = []
    for paths in pairs:
        first, second = (
            [
                token
                for sentence in zamler.tag(path.read_text("utf-8"), model)
                for token in sentence
                if re.search("[א-ײ]", token.word)
            ]
            for path in paths
        )
        partners = align_words(
            *([re.sub("[אעהיו']", "", zamler.fold(token.word)) or "א" for token in side] for side in (first, second))
        )
        is_same_tag += [
            token.tag == second[index].tag for token, index in zip(first, partners, strict=True) if index >= 0
        ]
    return {"aligned words": len(is_same_tag), "same tag": round(100 * statistics.mean(is_same_tag), 2)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.robustness", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds ppchy/, pairs/ and yitb/")
    parser.add_argument("--models", type=Path, required=True, help="the directory that `zamler teach --folds` wrote")
    arguments = parser.parse_args()
    data_directory, final = arguments.data, arguments.models / "final/fast"

    folds = read_folds(str(data_directory / "ppchy/folds.tsv"), read_gold(str(data_directory / "ppchy/converted")))
    model_directories = ((arguments.models / f"fold-{number}/fast", fold) for number, fold in enumerate(folds))
    by_fold = [
        measure_accuracy_losses(Model.load(directory), fold.test)
        for directory, fold in model_directories
        if directory.exists()
    ]
    print_table(
        f"Points lost on test, as a mean of {len(by_fold)} folds",
        [{name: round(statistics.mean(fold_losses[name] for fold_losses in by_fold), 2) for name in by_fold[0]}],
    )

    pairs = {
        "Motl, 1917 print and YIVO": [
            (path, Path(str(path).replace(".1917.", ".yivo.")))
            for path in sorted(data_directory.glob("pairs/motl/*.1917.txt"))
        ],
        "ashtetl, raw OCR and YIVO": [
            (data_directory / "pairs/reyd/ashtetl.raw.txt", data_directory / "pairs/reyd/ashtetl.corrected.txt")
        ],
    }
    print_table(
        "Parallel pages", [{"text": name, **measure_pair_agreement(final, paths)} for name, paths in pairs.items()]
    )

    tokens = convert_to_upos(
        predict_tokens(Model.load(final), read_gold(str(data_directory / "yitb/yi_yitb-ud-dev.conllu"), "upos"))
    )
    errors = [row for row in tokens.to_pylist() if row["gold"] != row["tag"]]
    rows = [
        {
            "YiTB": gold,
            "zamler": tag,
            "tokens": count,
            "words": " ".join(
                word
                for word, _ in Counter(
                    row["word"] for row in errors if (row["gold"], row["tag"]) == (gold, tag)
                ).most_common(5)
            ),
        }
        for (gold, tag), count in Counter((row["gold"], row["tag"]) for row in errors).most_common(8)
    ]
    print_table(
        f"UPOS on YiTB dev: {summarize_predictions(tokens)['accuracy']:.2f} of {len(tokens):,} written words", rows
    )


if __name__ == "__main__":
    main()
