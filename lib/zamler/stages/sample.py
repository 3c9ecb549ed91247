"""The `sample` stage: export the sentences most worth correcting by hand, as CoNLL-U that training can read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.formats.annotated.gold import read_gold
from zamler.lake.execution.workers import SMALL_BATCH_BYTES, ArrowPipeline
from zamler.lake.lake import Lake
from zamler.lake.tables import DOCUMENTS, TAGGED, filter_body
from zamler.nlp.tagger.output import TaggedSentences, format_tagged_conllu
from zamler.settings import Settings
from zamler.stages.options import OverwriteOptions, option, parse_positive_int, positional
from zamler.stages.stage import Stage
from zamler.text.folding import fold
from zamler.util import files
from zamler.util.arrays import coalesce_batches, split_on_whitespace, to_numpy, unpack_runs
from zamler.util.outputs import check_output

_MIN_TOKENS, _MAX_TOKENS = 5, 40  # in a sentence
_MAX_ERROR_RATE = 0.3  # a sentence with a higher expected rate is mostly another language or OCR noise
_COLUMNS = ("doc_id", "sentence_id", "words", "tags", "confidences")
_SCORED_SCHEMA = TAGGED.select_schema(_COLUMNS).append(pa.field("uncertainty", pa.float64()))
_OVERSAMPLING_FACTOR = 5  # candidates for each requested sentence

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Sample(OverwriteOptions, Stage):
    name = "sample"
    summary = "choose the sentences most worth correcting"
    inputs = (TAGGED,)
    is_jvm_bound = True

    out: str = positional("FILE", help="the CoNLL-U file to write")
    sentences: int = option(200, type=parse_positive_int, help="default: 200")
    gold: str | None = option(help="leave out the sentences that this gold has")

    def run(self, lake: Lake, settings: Settings) -> str:
        check_output(path := files.make_absolute(self.out), self.overwrite, lambda _: "may hold corrections")
        gold = read_gold(self.gold, settings.train.conllu_tags) if self.gold else []
        gold_texts = {fold(" ".join(sentence.words)) for sentence in gold}
        years = lake.reader.read_book_values(DOCUMENTS, "year")
        count_per_book = _OVERSAMPLING_FACTOR * (1 + (self.sentences + len(gold)) // max(len(years), 1))
        rows = select_uncertain_sentences(lake.scan_table(TAGGED, "region", *_COLUMNS), count_per_book)
        candidates = {text: row for row in rows if (text := fold(row["words"].replace("\t", " "))) not in gold_texts}
        sample = pa.Table.from_pylist(stratify_sample(candidates.values(), years, self.sentences), _SCORED_SCHEMA)

        (words, offsets), tags = split_on_whitespace(sample["words"]), split_on_whitespace(sample["tags"])[0]
        confidences = unpack_runs(sample["confidences"], np.uint8)[0] / 100
        tagged = TaggedSentences(words, pc.dictionary_encode(tags), confidences, offsets)
        names = pc.binary_join_element_wise(sample["doc_id"], sample["sentence_id"].cast(pa.string()), ":")
        files.write_bytes(path, "".join(format_tagged_conllu(tagged, names.combine_chunks()).to_pylist()).encode())
        return f"{len(sample):,} sentence(s) from {len(set(to_numpy(sample['doc_id']))):,} book(s) in {self.out}"


def select_uncertain_sentences(tagged: ArrowPipeline, count_per_book: int) -> list[Row]:
    """Return the `count_per_book` sentences of each book with the highest `uncertainty`.

    The uncertainty is a sentence's expected number of errors, divided by the square root of its length.
    """
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    def score_sentences(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for rows in coalesce_batches(batches, SMALL_BATCH_BYTES):
            percents, offsets = unpack_runs(rows["confidences"], np.uint8)
            errors, lengths = np.add.reduceat(1 - percents / 100, offsets[:-1]), np.diff(offsets)
            is_readable = (errors <= _MAX_ERROR_RATE * lengths) & (lengths >= _MIN_TOKENS) & (lengths <= _MAX_TOKENS)
            yield rows.append_column("uncertainty", pa.array(errors / np.sqrt(lengths))).filter(pa.array(is_readable))

    scored = tagged.map_batches(filter_body).transform(score_sentences, _SCORED_SCHEMA).to_frame()
    rank = F.row_number().over(Window.partitionBy("doc_id").orderBy(F.desc("uncertainty"), "sentence_id"))
    selected = scored.withColumn("rank", rank).where(F.col("rank") <= count_per_book)
    return [row.asDict() for row in selected.orderBy("doc_id", "rank").collect()]


def stratify_sample(candidates: Iterable[Row], years: dict[str, int | None], count: int) -> list[Row]:
    """Select `count` of `candidates`, round-robin by decade and within it by book. Undated books form one decade."""
    counts: Counter[tuple[str, object]] = Counter()

    def take_rank(stratum: str, key: object) -> int:
        counts[stratum, key] += 1
        return counts[stratum, key]

    rows = sorted(candidates, key=lambda row: (-row["uncertainty"], row["doc_id"], row["sentence_id"]))
    rows.sort(key=lambda row: take_rank("book", row["doc_id"]))
    return sorted(rows, key=lambda row: take_rank("decade", (year := years.get(row["doc_id"])) and year // 10))[:count]
