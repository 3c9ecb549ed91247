"""Score both projection methods on Yoruba from the same alignments, and then with added gold data."""

import argparse
import logging
from pathlib import Path

from benchmarks import print_table
from zamler.formats.annotated.dependencies import read_dependency_trees
from zamler.ml.model_files import Model
from zamler.nlp.dependency.scoring import compute_official_scores, cross_validate, predict_trees
from zamler.nlp.projection.pipeline import align_corpus, train_projected_models
from zamler.settings import ProjectSettings, Settings

# The thesis's trees come from the first.
_SOURCES = {"en_kjv": ["en_ewt"], "en_web": ["en_ewt"], "fr": ["fr_gsd", "fr_sequoia"], "vi": ["vi_vtb"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.projection", description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="the directory that holds bibles/, treebanks/ and gold/"
    )
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    data_directory, work_directory, settings = arguments.data, arguments.work.resolve(), Settings()
    sources = [
        [
            f"{data_directory}/bibles/{text}.tsv",
            *(f"{data_directory}/treebanks/{name}-train.conllu.gz" for name in treebanks),
        ]
        for text, treebanks in _SOURCES.items()
    ]
    excluded = f"{data_directory}/exclude_from_training.txt"
    aligned_corpus = align_corpus(
        f"{data_directory}/bibles/yo.tsv", sources, excluded, f"{work_directory}/sources", settings
    )
    logging.info(train_projected_models(aligned_corpus, f"{work_directory}/merged", settings))
    logging.info(
        train_projected_models(aligned_corpus, f"{work_directory}/thesis", Settings(project=ProjectSettings("thesis")))
    )
    gold, merged = read_dependency_trees([f"{data_directory}/gold"]), Model.load(work_directory / "merged/parser")
    rows = {
        "the thesis's method": compute_official_scores(
            gold, predict_trees(Model.load(work_directory / "thesis/parser"), gold)
        ),
        "projection": compute_official_scores(gold, predict_trees(merged, gold)),
    }
    for folds in (2, 10):
        rows[f"gold alone, {folds} folds"] = cross_validate(gold, folds, settings.parse, None)
        rows[f"projection and gold, {folds} folds"] = cross_validate(gold, folds, settings.parse, merged)
    print_table("Yoruba", [{"trained on": name, **scores} for name, scores in rows.items()])


if __name__ == "__main__":
    main()
