"""The tagger as a stage of a Spark NLP pipeline.

This module relies only on the annotation schema, so it neither imports Spark NLP nor depends on its version.
"""

import functools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasInputCols, HasOutputCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsReader, DefaultParamsWriter, MLWritable
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from zamler.errors import ZamlerError
from zamler.lake.execution.workers import make_arrow_udf
from zamler.ml.model_files import DEFAULT_MODEL, Model
from zamler.nlp.tagger.loading import load_tagger
from zamler.util import arrays

_ANNOTATOR_TYPE = "annotatorType"  # the column metadata key by which annotators find their input
_WORD_LIST_TYPE = pa.list_(pa.string())


class ZamlerTagger(Transformer, HasInputCols, HasOutputCol, MLWritable, DefaultParamsReadable["ZamlerTagger"]):
    """Adds a `pos` annotation for each `token` annotation, like Spark NLP's PerceptronModel."""

    model: Param[str] = Param(Params._dummy(), "model", "a model directory or bundled name", TypeConverters.toString)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(inputCols=["sentence", "token"], outputCol="pos", model=DEFAULT_MODEL)
        self._set(**params)
        self._loaded: tuple[str, Model] | None = None

    def setInputCols(self, *columns: str | list[str]) -> "ZamlerTagger":
        return self._set(inputCols=columns[0] if isinstance(columns[0], list) else list(columns))

    def setOutputCol(self, column: str) -> "ZamlerTagger":
        return self._set(outputCol=column)

    def setModel(self, name_or_directory: str) -> "ZamlerTagger":
        return self._set(model=name_or_directory)

    def write(self) -> "_Writer":
        return _Writer(self)

    @classmethod
    def read(cls) -> "_Reader":
        return _Reader(cls)

    def _load_model(self) -> Model:
        name = self.getOrDefault(self.model)
        if self._loaded is None or self._loaded[0] != name:
            self._loaded = name, Model.load(name)
        return self._loaded[1]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        tokens, output = F.col(self._find_token_column(dataset)), self.getOutputCol()
        sentences = F.transform(tokens, lambda token: F.element_at(token.metadata, "sentence"))
        tag = make_arrow_udf(functools.partial(_tag_documents, self._load_model()), _WORD_LIST_TYPE)

        def annotate(token: Column, tagged: Column) -> Column:
            sentence, fields = F.coalesce(F.element_at(token.metadata, "sentence"), F.lit("0")), F.split(tagged, " ")
            metadata = {"word": token.result, "sentence": sentence, "confidence": fields[1]}
            return _build_annotation("pos", token.begin, token.end, fields[0], **metadata)

        tagged = dataset.withColumn(output, tag(tokens.result, sentences))
        annotated = tagged.withColumn(output, F.zip_with(tokens, output, annotate))
        return annotated.withMetadata(output, {_ANNOTATOR_TYPE: "pos"})

    def _find_token_column(self, dataset: DataFrame) -> str:
        for field in dataset.schema:
            if field.name in self.getInputCols() and field.metadata.get(_ANNOTATOR_TYPE) == "token":
                return field.name
        raise ZamlerError(f"none of the columns {self.getInputCols()} holds token annotations; put a Tokenizer first")


class _Writer(DefaultParamsWriter):
    """Also saves the weights, so that the pipeline loads on machines that lack the model's directory."""

    instance: ZamlerTagger

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        weights = self.sparkSession.createDataFrame([(self.instance._load_model().content,)], "content binary")
        weights.coalesce(1).write.parquet(f"{path}/weights")


class _Reader(DefaultParamsReader[ZamlerTagger]):
    """Restores the weights that `_Writer` saved."""

    def load(self, path: str) -> ZamlerTagger:
        tagger = super().load(path)
        [weights] = self.sparkSession.read.parquet(f"{path}/weights").collect()
        tagger._loaded = tagger.getOrDefault(tagger.model), Model.parse(bytes(weights.content), path)
        return tagger


def to_annotations(sentences: DataFrame, sentence_column: str = "sentence", token_column: str = "token") -> DataFrame:
    """Add Spark NLP's annotations to rows that have `words`. Offsets are into the words joined by spaces."""
    text, sentence_number = F.concat_ws(" ", "words"), F.lit("0")
    sentence = _build_annotation("document", F.lit(0), _count_utf16_units(text) - 1, text, sentence=sentence_number)

    def annotate(word: Column, begin: Column) -> Column:
        return _build_annotation("token", begin, begin + _count_utf16_units(word) - 1, word, sentence=sentence_number)

    compute_begins = make_arrow_udf(_compute_begin_offsets, pa.list_(pa.int32()))
    return (
        sentences.withColumn(token_column, compute_begins(F.transform("words", _count_utf16_units)))
        .withColumns({sentence_column: F.array(sentence), token_column: F.zip_with("words", token_column, annotate)})
        .withMetadata(sentence_column, {_ANNOTATOR_TYPE: "document"})
        .withMetadata(token_column, {_ANNOTATOR_TYPE: "token"})
    )


def _build_annotation(annotator_type: str, begin: Column, end: Column, result: Column, **metadata: Column) -> Column:
    """Return a struct column with Spark NLP's annotation schema. `end` is inclusive."""
    return F.struct(
        F.lit(annotator_type).alias(_ANNOTATOR_TYPE),
        F.coalesce(begin, F.lit(0)).alias("begin"),  # `begin` and `end` are not nullable in Spark NLP
        F.coalesce(end, F.lit(0)).alias("end"),
        result.alias("result"),
        F.create_map(*(column for key, value in metadata.items() for column in (F.lit(key), value))).alias("metadata"),
        F.array().cast("array<float>").alias("embeddings"),
    )


def _count_utf16_units(text: Column) -> Column:
    """Return the length of `text` as Java counts it, which is the unit of Spark NLP's offsets."""
    return (F.length(F.encode(text, "UTF-16BE")) / 2).cast("int")


def _compute_begin_offsets(word_lengths: pa.Array) -> pa.Array:
    """Return each word's offset in its sentence, when the words are joined by single spaces."""
    lengths, offsets = arrays.flatten_lists(word_lengths.cast(pa.list_(pa.int32())))
    begins = arrays.compute_offsets(arrays.to_numpy(lengths) + 1)
    sentence_begins = np.repeat(begins[offsets[:-1]], np.diff(offsets))
    return arrays.to_list_array((begins[:-1] - sentence_begins).astype(np.int32), offsets)


def _tag_documents(model: Model, documents: pa.Array, sentence_numbers: pa.Array) -> pa.Array:
    """Return "TAG CONFIDENCE" for each word of `documents`. `sentence_numbers` has each word's sentence."""
    words, offsets = arrays.flatten_lists(documents.cast(_WORD_LIST_TYPE))
    sentence_labels = sentence_numbers.cast(_WORD_LIST_TYPE).flatten().fill_null("0")
    sentence_ids = arrays.to_numpy(pc.dictionary_encode(sentence_labels).indices)
    document_ids = np.repeat(np.arange(len(documents)), np.diff(offsets))
    sentence_offsets = arrays.compute_run_offsets(arrays.find_run_starts(document_ids, sentence_ids))
    tags, confidences = load_tagger(model).tag_words(words, sentence_offsets, document_ids[sentence_offsets[:-1]])
    tagged = pc.binary_join_element_wise(tags.dictionary_decode(), pa.array(confidences).cast(pa.string()), " ")
    return arrays.to_list_array(tagged, offsets)
