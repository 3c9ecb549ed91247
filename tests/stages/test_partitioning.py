"""Behaviour that appears only with several tasks, files and row groups."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.oracles import count_pairs
from zamler.lake.execution.workers import ArrowPipeline
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.location import Location
from zamler.lake.tables import TAGGED
from zamler.settings import IndexSettings, Settings
from zamler.stages.cooccur import aggregate_cooccurrences
from zamler.stages.embed import stream_counts
from zamler.stages.index import Index

TAGS = np.array(["ADJ", "D", "N", "P", "RP", "RP~VBN", "VBF", "VBN"])


def test_cooccurrences_from_several_tasks_equal_a_brute_force_count(spark):
    random = np.random.default_rng(0)
    sentences = [[f"w{word}" for word in random.zipf(1.3, random.integers(1, 30))] for _ in range(300)]
    words = [f"w{word}" for word in range(1, 60)]
    table = pa.table({"words": list(map(" ".join, sentences)), "region": ["body"] * len(sentences)})
    pipeline = ArrowPipeline.from_items(
        spark, [table[:70], table[70:200], table[200:]], lambda rows: [rows], table.schema
    )
    counts = [
        row.asDict()
        for row in aggregate_cooccurrences(pipeline, pa.array(words), window=4, task_count=2).to_frame().collect()
    ]
    counts = next(stream_counts([pa.Table.from_pylist(counts)])).tolist()
    expected = count_pairs(sentences, set(words), 4)
    expected = {pair: weight for pair, weight in expected.items() if words.index(pair[1]) <= words.index(pair[0])}
    assert len(counts) == len(expected)
    assert {(words[word], words[context]): weight for word, context, weight in counts} == pytest.approx(expected)


@pytest.mark.classic
def test_statistics_let_a_query_skip_most_of_the_index(spark, select_rows, tmp_path):
    random = np.random.default_rng(0)
    words, tags = random.integers(0, 30_000, (40_000, 20)), TAGS[random.integers(0, len(TAGS), (40_000, 20))]
    sentences = [
        {
            **{"doc_id": f"book{index % 4}", "fingerprint": index % 4, "sentence_id": index // 4, "region": "body"},
            **{"token_count": 20, "lines": [{"page": 1, "line": 1, "start": 0, "length": 20}]},
            **{"words": " ".join(map(str, words[index])), "tags": " ".join(tags[index]), "confidences": bytes(20)},
        }
        for index in range(len(words))
    ]
    lake = Lake(spark, Location.parse(tmp_path))
    lake.write_table(TAGGED, pa.Table.from_pylist(sentences, TAGGED.schema), StageSpec("tag"))
    Index().run(lake, Settings(index=IndexSettings(segment_tokens=400_000)))

    files = [pq.read_metadata(path) for path in tmp_path.glob("index/*/part=postings/*.parquet")]
    groups = [
        (index, file.row_group(group)) for index, file in enumerate(files) for group in range(file.num_row_groups)
    ]

    def find_matching_groups(*values):
        return [
            (file, group)
            for file, group in groups
            if all(
                group.column(index).statistics.min <= value <= group.column(index).statistics.max
                for index, value in enumerate(values)
            )
        ]

    assert len(list(tmp_path.glob("index/segment=*"))) == 2
    assert len({file for file, _ in find_matching_groups("ADJ")}) == 2 < len(files)
    assert sum(group.num_rows for _, group in find_matching_groups("RP")) < sum(file.num_rows for file in files) / 2
    assert len(find_matching_groups("RP", "9990")) < len(find_matching_groups("RP")) < len(groups)
    assert select_rows("SELECT count(*) FROM postings WHERE tag_part = 'RP' AND word = '9990'", tmp_path) == [
        (((words == 9990) & np.isin(tags, ["RP", "RP~VBN"])).sum(),)
    ]


def test_a_worker_uses_as_many_threads_as_its_task_has_cpus(spark):
    def report_threads(batches):
        import numba
        import threadpoolctl
        import torch

        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        for _ in batches:
            yield pa.table({"threads": [*pools, numba.get_num_threads(), torch.get_num_threads(), pa.cpu_count()]})

    reported = ArrowPipeline(spark.range(2, numPartitions=2), pa.schema({"threads": pa.int32()})).transform(
        report_threads
    )
    assert {row.threads for row in reported.to_frame().collect()} == {1}
