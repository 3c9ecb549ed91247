"""Spark NLP from files to a tagged Delta table. It runs on the twin stack, and prints its figures as JSON."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from pyspark.ml import Pipeline
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from sparknlp.annotator import PerceptronApproach, PerceptronModel, SentenceDetector, Tokenizer
from sparknlp.base import DocumentAssembler

from tests.support.spark_nlp_session import start_spark_nlp_session
from zamler.formats.annotated.gold import read_gold
from zamler.nlp.tagger.evaluation import Fold, read_folds
from zamler.spark_nlp import to_annotations

_ITERATIONS = 8


def train_perceptron(spark: SparkSession, fold: Fold) -> tuple[PerceptronModel, float]:
    """Return Spark NLP's tagger trained on `fold`, and its accuracy on the fold's pre-tokenised test sentences."""
    training, test = (
        to_annotations(
            spark.createDataFrame(
                [(sentence.words, sentence.tags) for sentence in part], "words array<string>, gold array<string>"
            )
        )
        for part in (fold.training, fold.test)
    )
    labels = F.zip_with(
        "token",
        "gold",
        lambda token, tag: token.withField("result", tag).withField(
            "metadata", F.create_map(F.lit("word"), token.result)
        ),
    )
    approach = PerceptronApproach().setInputCols("sentence", "token").setOutputCol("pos").setIterations(_ITERATIONS)
    model = approach.setPosColumn("labels").fit(
        training.withColumn("labels", labels.alias("labels", metadata={"annotatorType": "pos"}))
    )
    predicted, gold = zip(*model.transform(test).select("pos.result", "gold").collect(), strict=True)
    return model, round(100 * float(np.mean(np.concatenate(predicted) == np.concatenate(gold))), 2)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark_nlp_peer", description=__doc__)
    for name in ("treebank", "books", "out"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    spark = start_spark_nlp_session(
        **{"spark.driver.defaultJavaOptions": "-XX:+UseParallelGC", "spark.log.level": "ERROR"}
    )
    tagger, accuracy = train_perceptron(
        spark, next(read_folds(str(arguments.treebank / "folds.tsv"), read_gold(str(arguments.treebank / "converted"))))
    )
    stages = [
        DocumentAssembler().setInputCol("value").setOutputCol("document"),
        SentenceDetector().setInputCols("document").setOutputCol("sentence"),
        Tokenizer().setInputCols("sentence").setOutputCol("token"),
        tagger,
    ]
    spark.range(1).write.format("delta").save(str(arguments.out / "warm-up"))
    started = time.perf_counter()
    pages = spark.read.text(str(arguments.books), lineSep="\f").select("value", F.input_file_name().alias("book"))
    tagged = Pipeline(stages=stages).fit(pages).transform(pages)
    columns = ("book", F.col("token.result").alias("words"), F.col("pos.result").alias("tags"))
    tagged.select(*columns).write.format("delta").save(str(arguments.out / "tagged"))
    print(json.dumps({"seconds": time.perf_counter() - started, "accuracy": accuracy}))


if __name__ == "__main__":
    main()
