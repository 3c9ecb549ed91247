"""Run Arrow code in Spark's Python workers. pyspark is imported on first use, so that stages load without it."""

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.util.arrays import compute_run_offsets, find_run_starts, pack_runs, to_arrow, to_numpy
from zamler.util.threads import limit_threads

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Serverless Databricks gives a worker 1 GB. Only the driver may see the variable, so pass sizes in closures.
IS_SERVERLESS = os.environ.get("IS_SERVERLESS") == "TRUE"
# 64 MB are about 7M tokens of text: enough for each word type to recur, and little enough for 1.5 GB of memory.
TASK_BYTES = (16 if IS_SERVERLESS else 64) << 20
BATCH_BYTES = TASK_BYTES * 3 // 2  # with their other columns, a task's rows are still one batch
SMALL_BATCH_BYTES = 8 << 20  # for work with much memory per token, or little gain from repeated words
BLOCK_SCHEMA = pa.schema({"block": pa.binary()})  # serialised values
PARTITION_ID = pa.field("partition_id", pa.int32())  # rows with the same value are processed in one task
_SHUFFLE_SCHEMA = pa.schema([PARTITION_ID, *BLOCK_SCHEMA])

Item = TypeVar("Item")
Result = TypeVar("Result")
Transform = Callable[[Iterable[pa.RecordBatch]], Iterable[pa.Table | pa.RecordBatch]]


@dataclass(frozen=True)
class ArrowPipeline:
    """A DataFrame followed by Arrow transforms, which are fused into one task.

    Between separate tasks the JVM would convert each batch to rows and back, which costs more than most transforms.
    """

    source: "DataFrame"
    schema: pa.Schema
    steps: tuple[tuple[Transform, pa.Schema], ...] = ()

    @classmethod
    def from_items(
        cls, spark: "SparkSession", items: Sequence[Item], read: Callable[[Item], Iterable[pa.Table]], schema: pa.Schema
    ) -> "ArrowPipeline":
        """Return a pipeline with one task for each of `items`, in which `read` yields that item's rows.

        All of `items` are sent to every task, so they should be small.
        """

        def read_items(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
            return (rows for batch in batches for index in batch["id"].to_pylist() for rows in read(items[index]))

        return cls(spark.range(len(items), numPartitions=max(len(items), 1)), schema, ((read_items, schema),))

    def transform(self, transform: Transform, schema: pa.Schema | None = None) -> "ArrowPipeline":
        """Append `transform`, which maps all of a task's batches to rows of `schema` (by default, the current one)."""
        schema = schema or self.schema
        return ArrowPipeline(self.source, schema, (*self.steps, (transform, schema)))

    def map_batches(self, convert: Callable[[pa.Table], pa.Table], schema: pa.Schema | None = None) -> "ArrowPipeline":
        """Append a step that applies `convert` to each batch."""
        return self.transform(lambda batches: (convert(pa.Table.from_batches([batch])) for batch in batches), schema)

    def to_frame(self) -> "DataFrame":
        """Return the DataFrame that runs all the steps in one `mapInArrow`."""
        from pyspark.sql.pandas.types import from_arrow_schema

        steps = self.steps

        def run_steps(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            _limit_threads_to_task()
            _freeze_modules(len(sys.modules))
            for transform, schema in steps:
                batches = _cast_to_schema(transform(batches), schema)
            return batches

        return self.source.mapInArrow(run_steps, from_arrow_schema(self.schema)) if steps else self.source


def shuffle_rows(pipelines: Sequence[ArrowPipeline], task_count: int) -> ArrowPipeline:
    """Union `pipelines` and shuffle them into `task_count` tasks, with the rows of each `PARTITION_ID` contiguous.

    A batch's rows for one partition are serialised as a single value, which Spark shuffles at the cost of a copy.
    """
    schema = pipelines[0].schema

    def deserialize(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.ipc.read_record_batch(block.as_buffer(), schema) for batch in batches for block in batch["block"])

    frames = (pipeline.transform(_serialize_partitions, _SHUFFLE_SCHEMA).to_frame() for pipeline in pipelines)
    blocks = repartition_by_id(reduce(lambda left, right: left.union(right), frames), task_count)
    return ArrowPipeline(blocks.sortWithinPartitions(PARTITION_ID.name), schema).transform(deserialize)


def repartition_by_id(rows: "DataFrame", task_count: int) -> "DataFrame":
    """Distribute `rows` over `task_count` tasks round-robin by `PARTITION_ID`.

    Before 4.1 Spark can partition only by hash, so four times as many tasks are used to make collisions rare.
    """
    if hasattr(type(rows), "repartitionById"):
        return rows.repartitionById(task_count, rows[PARTITION_ID.name])
    return rows.repartition(4 * task_count if task_count > 1 else 1, PARTITION_ID.name)


def collect_results(
    rows: "ArrowPipeline | DataFrame",
    read_items: Callable[[Iterable[pa.RecordBatch]], Iterable[Item]],
    function: Callable[[Item], Result],
    fetch_count: int | None = None,
) -> list[Result]:
    """Apply `function` in the workers to each item that `read_items` makes of a task's `rows`, and return the results.

    A `ZamlerError` from `function` is raised on the driver as it is, without Spark's stack trace. With `fetch_count`,
    the results are fetched in that many parts, so that only each part must fit `spark.driver.maxResultSize`.
    """

    def pickle_results(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        for item in read_items(batches):
            try:
                result: object = function(item)
            except ZamlerError as error:
                result = error
            yield pa.table({"block": [pickle.dumps(result)]})

    pipeline = rows if isinstance(rows, ArrowPipeline) else ArrowPipeline(rows, BLOCK_SCHEMA)
    frame = pipeline.transform(pickle_results, BLOCK_SCHEMA).to_frame()
    # The shuffle lets the tasks run in parallel, although the driver fetches one partition at a time.
    blocks = frame.repartition(fetch_count).toLocalIterator() if fetch_count else frame.collect()
    results = [pickle.loads(row.block) for row in blocks]
    if errors := [result for result in results if isinstance(result, ZamlerError)]:
        raise errors[0]
    return results


def map_in_tasks(spark: "SparkSession", function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `list(map(function, items))`, computed with one Spark task for each item. Items may be large."""

    def unpickle_items(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Item]]:
        return (pickle.loads(block) for batch in batches for block in batch["block"].to_pylist())

    rows = spark.createDataFrame([(pickle.dumps(entry),) for entry in enumerate(items)], "block binary")
    rows = rows.repartition(len(items))
    results = dict(collect_results(rows, unpickle_items, lambda entry: (entry[0], function(entry[1])), len(items)))
    return [results[index] for index in range(len(items))]


def get_task_gpu() -> int | None:
    """Return the index of the GPU that Spark assigned to this task, or 0 if it assigned none, as in local mode."""
    from pyspark import TaskContext

    task = TaskContext.get()
    assigned = task.resources().get("gpu") if task else None
    return int(assigned.addresses[0]) if assigned else 0


def make_arrow_udf(compute: Callable[..., pa.Array], result_type: pa.DataType) -> Any:
    """Wrap `compute`, a function of Arrow arrays, as a pandas UDF: Spark 3.5 has no other batched column function."""

    import pandas as pd  # imported here, as it is slow to load in each worker
    from pyspark.sql.functions import pandas_udf
    from pyspark.sql.pandas.types import from_arrow_type

    def compute_series(*columns: pd.Series) -> pd.Series:
        _limit_threads_to_task()
        return compute(*map(pa.Array.from_pandas, columns)).to_pandas()

    return pandas_udf(compute_series, from_arrow_type(result_type))  # type: ignore[call-overload]


def _cast_to_schema(results: Iterable[pa.Table | pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for result in results:
        table = result if isinstance(result, pa.Table) else pa.Table.from_batches([result])
        yield from table.select(schema.names).cast(schema).to_batches()


def _serialize_partitions(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Yield a row of `_SHUFFLE_SCHEMA` for each partition of each batch."""
    for batch in batches:
        partition_ids = to_numpy(batch[PARTITION_ID.name])
        order = np.argsort(partition_ids, kind="stable")
        offsets = compute_run_offsets(find_run_starts(partition_ids[order]))
        for start, end in pairwise(offsets):
            rows = batch.take(to_arrow(order[start:end])) if len(offsets) > 2 else batch
            block = np.frombuffer(rows.serialize(), np.uint8)
            packed = pack_runs(block, np.array([0, len(block)]))
            yield pa.table([rows[PARTITION_ID.name][:1], packed], schema=_SHUFFLE_SCHEMA)


@cache
def _freeze_modules(module_count: int) -> None:
    """Exempt the existing objects from garbage collection, once for each value of `module_count`.

    Spark collects garbage after each task, and would spend longer on the libraries' objects than on a small task.
    """
    gc.freeze()


def _limit_threads_to_task() -> None:
    from pyspark import TaskContext

    task = TaskContext.get()
    limit_threads(task.cpus() if task else 1)
