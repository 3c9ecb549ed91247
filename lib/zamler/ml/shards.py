"""Training examples as a Parquet file, whose row groups are divided among the workers."""

import pyarrow as pa
import pyarrow.parquet as pq

from zamler.util import files

_MAX_ROW_GROUP_SIZE = 10_000


def write_examples(examples: pa.Table, location: str, worker_count: int) -> None:
    """Write `examples` as Parquet, with at least four row groups for each worker if there are enough rows."""
    row_group_size = min(_MAX_ROW_GROUP_SIZE, max(1, len(examples) // (4 * worker_count)))
    with files.write_atomically(location) as file:
        pq.write_table(examples, file, row_group_size=row_group_size)


def read_shard(location: str, rank: int, worker_count: int, reader: str = "arrow") -> pa.Table:
    """Read the row groups of the worker with this `rank`. `reader` is "arrow" or "petastorm"."""
    filesystem, path = files.get_filesystem(location)
    with filesystem.open_input_file(path) as file:
        parquet_file = pq.ParquetFile(file)
        if reader == "arrow" or parquet_file.num_row_groups < worker_count:  # Petastorm rejects an empty shard
            return parquet_file.read_row_groups(range(rank, parquet_file.num_row_groups, worker_count))
    from petastorm import make_batch_reader

    schema = parquet_file.schema_arrow
    options = {"cur_shard": rank, "shard_count": worker_count, "shuffle_row_groups": False, "workers_count": 1}
    # Petastorm needs a URL with a scheme, and has its own clients for HDFS and S3, without Spark's configuration.
    with files.open_local_copy(location) as local_path, make_batch_reader(f"file://{local_path}", **options) as groups:
        return pa.concat_tables(pa.table(row_group._asdict(), schema=schema) for row_group in groups)
