"""The Python API, which runs the same code as the commands and returns Python values.

`conf` is always the path of a settings file. Heavy libraries are imported on first use.
"""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from zamler.errors import ZamlerError as ZamlerError
from zamler.lake.backend import open_corpus, open_reader
from zamler.lake.location import Location
from zamler.lake.status import get_table_status
from zamler.lake.stored_settings import read_configured_keys
from zamler.ml import model_files
from zamler.ml.model_files import Model, require_unambiguous_name
from zamler.nlp.tagger.loading import load_tagger
from zamler.nlp.transliterator.transliteration import transliterate
from zamler.query.search import Search
from zamler.settings import load_settings
from zamler.text.cleaning import normalize_line_ends
from zamler.text.folding import fold as fold
from zamler.text.languages import get_tokenizer
from zamler.util.arrays import flatten_lists
from zamler.util.files import PathLike, make_absolute

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from zamler.formats.annotated.dependencies import DependencyTree

OptionalPath = PathLike | None
Sentences = Sequence[Sequence[str]]  # each is a list of tokens


class TaggedWord(NamedTuple):
    word: str
    tag: str
    confidence: float


def tokenize(text: str, *, conf: OptionalPath = None) -> list[list[str]]:
    """Split `text` into sentences, each a list of tokens."""
    return _tokenize_text(text, conf).to_pylist()


def tag(text: str | Sentences, model: OptionalPath = None, *, conf: OptionalPath = None) -> list[list[TaggedWord]]:
    """Tag running text, or sentences that are already lists of tokens. `model` defaults to the setting `tag.model`."""
    model_name = model_files.choose_tagger_name(model, load_settings(conf).tag.model)
    words, offsets = flatten_lists(_to_sentence_array(text, conf))
    tags, confidences = load_tagger(Model.load(model_name)).tag_words(words, offsets)
    with _disable_garbage_collection():
        tagged = list(map(TaggedWord, words.to_pylist(), tags.dictionary_decode().to_pylist(), confidences.tolist()))
        return [tagged[start:end] for start, end in pairwise(offsets.tolist())]


def translit(text: str, source: str = "yiddish", target: str = "roman") -> str:
    """Convert `text` between `yiddish` script, the reversible `ascii` notation and YIVO's `roman`."""
    return transliterate(text, source, target)


def normalize(text: str, model: OptionalPath = None) -> str:
    """Return `text` in standard spelling."""
    from zamler.nlp.normalizer.loading import load_normalizer
    from zamler.nlp.normalizer.running_text import normalize_text

    return normalize_text(text, load_normalizer(_load_model(model, model_files.NORMALIZER_MODEL)))


def diacritize(text: str, model: OptionalPath = None) -> str:
    """Return `text` with its missing diacritics (points or tones) restored."""
    from zamler.nlp.diacritizer.runtime import load_diacritizer

    return load_diacritizer(_load_model(model, model_files.DIACRITICS_MODEL)).diacritize(text)


def parse(text: str | Sentences, model: PathLike, *, conf: OptionalPath = None) -> list["DependencyTree"]:
    """Return each sentence's `words`, `tags`, `heads` and `deprels`. Heads count from 1, and the root's is 0."""
    from zamler.nlp.dependency.loading import load_parser

    return load_parser(_load_model(model)).parse_sentences(_to_sentence_array(text, conf))


def run(
    books: PathLike,
    lake: PathLike,
    *,
    conf: OptionalPath = None,
    vectors: bool = False,
    train: OptionalPath = None,
    model: OptionalPath = None,
    remove_missing: bool = False,
    keep_both: bool = False,
    join: Sequence[PathLike] = (),
    split: Sequence[PathLike] = (),
    reset: Sequence[str] = (),
    spark: "SparkSession | None" = None,
) -> None:
    """Run the pipeline of `zamler run` on `books`, in `spark` or else in a new session."""
    from zamler.stages.ingest import Ingest
    from zamler.stages.pipeline import build_pipeline, run_stages

    require_unambiguous_name(model)
    model_name = make_absolute(model) if isinstance(model, os.PathLike) else model  # a Path is never a bundled model
    ingest = Ingest(books=os.fspath(books), remove_missing=remove_missing, keep_both=keep_both, join=join, split=split)
    stages = build_pipeline(ingest, vectors, os.fspath(train) if train else None, model_name)
    settings, reset_keys = load_settings(conf), [reset] if isinstance(reset, str) else reset
    run_stages(stages, lake, settings, spark, [*reset_keys, *read_configured_keys(conf)])


def sql(query: str, lake: PathLike, *, conf: OptionalPath = None) -> pa.Table:
    """Run the SQL `query` on `lake`. A local lake needs no JVM."""
    settings = load_settings(conf)
    return open_reader(lake, settings).run_sql(query, settings).read_all()


def status(lake: PathLike, *, conf: OptionalPath = None) -> pa.Table:
    """Return a row for each table of `lake`, with its size and whether it is out of date."""
    return get_table_status(open_reader(lake, load_settings(conf)))


def register(spark: "SparkSession", lake: PathLike, *, conf: OptionalPath = None) -> None:
    """Register in `spark` the tables and views of `lake`, under unqualified names, and zamler's SQL functions."""
    from zamler.lake.spark.reader import SparkReader

    SparkReader(spark, Location.parse(lake)).register_names(load_settings(conf))


def search(
    query: str, lake: PathLike, strategy: str = "standard", *, conf: OptionalPath = None, **filters: Any
) -> Search:
    """Search `lake` for `query`, which is words or CQL. The `filters` are `book`, `author`, `since` and `until`.

    `variants=True` also finds each word's variants, and `duplicates=True` also searches duplicate books.
    The result's `notices` list what the search omits.
    """
    return Search(open_corpus(lake, load_settings(conf)), query, strategy, **filters)


def search_frame(
    spark: "SparkSession",
    query: str,
    lake: PathLike,
    strategy: str = "standard",
    *,
    context: int | None = 8,
    conf: OptionalPath = None,
    **filters: Any,
) -> "DataFrame":
    """Return every hit of `search` as a row of a Spark DataFrame, with `context` tokens on each side."""
    from zamler.lake.spark.backend import SparkBackend

    corpus = SparkBackend(Location.parse(lake), spark).open_corpus(load_settings(conf).search)
    return corpus.build_hits_frame(Search(corpus, query, strategy, **filters), context)


def search_treebank(
    query: str, trees: PathLike, strategy: str = "standard", *, conf: OptionalPath = None, **filters: Any
) -> Search:
    """Run `search` on the .psd files in the directory `trees`, by their romanised words and gold tags."""
    from zamler.query.treebank_corpus import TreebankCorpus

    return Search(TreebankCorpus(os.fspath(trees), load_settings(conf).search.seconds), query, strategy, **filters)


def similar(
    word: str, lake: PathLike, limit: int = 10, *, vectors: str | None = None, conf: OptionalPath = None
) -> pa.Table:
    """Return `word`, in either script, and its `limit` nearest neighbours by `vectors` (glove or fasttext)."""
    from zamler.lake.vectors import find_similar_words

    return find_similar_words(open_reader(lake, load_settings(conf)), word, vectors, limit)


def list_variants(
    lake: PathLike, word: str | None = None, limit: int | None = None, *, conf: OptionalPath = None
) -> pa.Table:
    """Return the review list: all variants, most frequent first, or those of `word` in either script."""
    from zamler.lake.variants import build_review_list

    return build_review_list(open_reader(lake, load_settings(conf)), word, limit)


def export_vectors(
    lake: PathLike,
    destination: PathLike,
    *,
    vectors: str | None = None,
    format: str | None = None,
    conf: OptionalPath = None,
    overwrite: bool = False,
) -> None:
    """Write the vectors of `lake` to `destination`, as `zamler export` does.

    The default `format` is GloVe's text format, which Spark NLP loads, unless `destination` ends in .vec or .bin.
    """
    from zamler.lake import vectors as lake_vectors

    reader = open_reader(lake, load_settings(conf))
    lake_vectors.export_vectors(reader, os.fspath(destination), vectors, format, overwrite)


def _load_model(model: OptionalPath, default_name: str = "") -> Model:
    require_unambiguous_name(model)
    return Model.load(model or default_name)


def _to_sentence_array(text: str | Sentences, conf: OptionalPath) -> pa.ListArray:
    if isinstance(text, str):
        return _tokenize_text(text, conf)
    sentences = list(text)  # a generator can be read only once
    if not any(isinstance(sentence, str) for sentence in sentences):
        with suppress(pa.ArrowTypeError):
            return pa.array(sentences, pa.list_(pa.string()))
    raise ZamlerError("the text must be one string, or a list of sentences that are each a list of tokens")


def _tokenize_text(text: str, conf: OptionalPath) -> pa.ListArray:
    pages = pa.array(normalize_line_ends(text).split("\f"))
    return get_tokenizer(load_settings(conf).tokenize).tokenize(pages).to_reading_order()


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Suspend the garbage collector, which takes longer to scan millions of new tuples than the tagger takes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
