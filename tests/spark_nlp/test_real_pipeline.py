"""Tests against Spark NLP's real JAR, in a separate Spark session. `make test-twin` runs them."""

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from sparknlp.annotator import Chunker, SentenceDetector, Tokenizer, WordEmbeddings
from sparknlp.base import DocumentAssembler

import zamler
from tests.support.docs import read_code_blocks
from tests.support.paths import ROOT, SAMPLES
from tests.support.spark_nlp_session import start_spark_nlp_session
from tests.support.stages import run_steps
from zamler.settings import load_settings
from zamler.spark_nlp import ZamlerTagger, to_annotations

pytestmark = pytest.mark.spark_nlp


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    cache = {"spark.jsl.settings.pretrained.cache_folder": str(tmp_path_factory.mktemp("cache"))}
    session = start_spark_nlp_session(**cache)
    yield session
    session.stop()


def test_tagger_works_between_annotators_and_survives_saving(spark, tmp_path):
    texts = spark.createDataFrame([("דער אַלטער מאַן קומט. זי לײענט אַ בוך.",), ("",), (None,)], "text string")
    stages = [
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        SentenceDetector().setInputCols("document").setOutputCol("sentence"),
        Tokenizer().setInputCols("sentence").setOutputCol("token"),
        ZamlerTagger().setInputCols("sentence", "token").setOutputCol("pos"),
        Chunker().setInputCols("sentence", "pos").setOutputCol("phrase").setRegexParsers(["<D><ADJ>*<N>"]),
    ]
    fitted = Pipeline(stages=stages).fit(texts)
    fitted.save(str(tmp_path / "pipeline"))
    for pipeline in (fitted, PipelineModel.load(str(tmp_path / "pipeline"))):
        row, empty, null = pipeline.transform(texts).collect()
        assert " ".join(annotation.result for annotation in row.pos) == "D ADJ N VBF PUNC PRO VBF D N PUNC"
        assert [annotation.result for annotation in row.phrase] == ["דער אַלטער מאַן", "אַ בוך"]
        assert empty.phrase == null.phrase == []


def test_the_documented_examples_run_on_a_lake(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zamler.run(SAMPLES, "build/demo", vectors=True, conf=ROOT / "conf/demo.toml", spark=spark)
    namespace = {"spark": spark}
    for block in read_code_blocks(ROOT / "docs/how-to/spark-nlp.md", "python"):
        exec(block, namespace)

    vectors = {row["word"]: row["vector"] for row in zamler.sql("SELECT * FROM vectors", "build/demo").to_pylist()}
    rows = namespace["embedded"].orderBy("doc_id", "sentence_id").collect()
    embedded_tokens = [annotation for row in rows for annotation in row.embeddings if annotation.result in vectors]
    assert {annotation.result for annotation in embedded_tokens} == vectors.keys()
    np.testing.assert_array_equal(
        [annotation.embeddings for annotation in embedded_tokens],
        [vectors[annotation.result] for annotation in embedded_tokens],
    )
    stored = zamler.sql("SELECT tag FROM tokens ORDER BY doc_id, sentence_id, position", "build/demo")
    assert [annotation.result for row in rows for annotation in row.pos] == stored["tag"].to_pylist()


@pytest.mark.parametrize(("vector_format", "read_as"), [("glove", "TEXT"), ("word2vec", "BINARY")])
def test_spark_nlp_loads_exported_fasttext_vectors(spark, tmp_path, vector_format, read_as):
    steps = {"ingest": {"books": str(SAMPLES)}, "tokenize": {}, "fasttext": {}}
    run_steps(steps, lake := tmp_path / "lake", load_settings(ROOT / "conf/demo.toml"), spark)
    zamler.export_vectors(lake, tmp_path / "vectors", format=vector_format)
    embeddings = WordEmbeddings().setInputCols("sentence", "token").setOutputCol("embeddings")
    embeddings.setStoragePath(str(tmp_path / "vectors"), read_as).setDimension(32).setStorageRef(vector_format)
    annotated = to_annotations(spark.createDataFrame([(["בוך"],)], "words array<string>"))
    [[annotation]] = embeddings.setCaseSensitive(True).fit(annotated).transform(annotated).select("embeddings").first()
    [stored] = zamler.sql("SELECT vector FROM fasttext_vectors WHERE word = 'בוך'", lake)["vector"].to_pylist()
    assert annotation.embeddings == stored
