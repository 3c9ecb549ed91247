"""The Spark NLP bridge, tested without its JAR. tests/spark_nlp tests the real pipeline."""

import pytest
from pyspark.ml import PipelineModel
from sparknlp.annotation import Annotation

from zamler.errors import ZamlerError
from zamler.ml.model_files import Model
from zamler.spark_nlp import ZamlerTagger, to_annotations

pytestmark = pytest.mark.classic


@pytest.fixture(scope="module")
def annotated(spark):
    return to_annotations(spark.createDataFrame([(["ער", "𝔞", "קומט", "."],), ([],)], "words array<string>"))


def test_annotations_have_spark_nlp_schema_and_utf16_offsets(annotated):
    tagged = ZamlerTagger().transform(annotated)
    for column, annotator_type in {"sentence": "document", "token": "token", "pos": "pos"}.items():
        assert tagged.schema[column].dataType.simpleString() == Annotation.arrayType().simpleString()
        assert tagged.schema[column].metadata == {"annotatorType": annotator_type}
    full, empty = tagged.collect()
    assert [(item.begin, item.end) for item in full.pos] == [(0, 1), (3, 4), (6, 9), (11, 11)]
    assert [(item.begin, item.end, item.result) for item in full.sentence] == [(0, 11, "ער 𝔞 קומט .")]
    assert (full.pos[0].result, full.pos[0].metadata["word"], empty.pos) == ("PRO", "ער", [])


def test_saved_pipeline_includes_its_model(annotated, tmp_path):
    Model.load().save(tmp_path / "model")
    tagger = ZamlerTagger(outputCol="tags").setModel(str(tmp_path / "model"))
    PipelineModel([tagger]).save(str(tmp_path / "pipeline"))
    (tmp_path / "model/model.safetensors").unlink()
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    assert loaded.transform(annotated).select("tags").collect() == tagger.transform(annotated).select("tags").collect()


def test_missing_token_column_is_reported(annotated):
    with pytest.raises(ZamlerError, match="put a Tokenizer first"):
        ZamlerTagger().setInputCols("sentence").transform(annotated)
