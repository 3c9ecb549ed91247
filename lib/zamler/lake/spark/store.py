"""The store of any lake: Spark's Delta connector reads and writes the tables."""

import functools
import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from zamler.lake import store
from zamler.lake.execution import workers
from zamler.lake.execution.workers import PARTITION_ID, SMALL_BATCH_BYTES, TASK_BYTES, ArrowPipeline
from zamler.lake.filters import InFilter
from zamler.lake.reader import Reader
from zamler.lake.spark.catalog_views import CatalogViews
from zamler.lake.spark.reader import add_null_columns, get_missing_columns
from zamler.lake.state import ColumnMetadata, Record, build_column_metadata
from zamler.lake.store import SMALL_FILE_BYTES, TRANSACTION_APP_ID, BookIds, ColumnsByTable, RowFilter, Rows, Store
from zamler.lake.tables import Table
from zamler.lake.views import SPARK, get_views
from zamler.util import files
from zamler.util.arrays import coalesce_batches, coalesce_groups

_ROWS_PER_READ = 1024  # a row of counts may have megabytes
_CONFLICT_PATTERN = "DELTA_(CONCURRENT_|PROTOCOL_CHANGED|METADATA_CHANGED)|(DELTA_TABLE|TABLE_OR_VIEW)_ALREADY_EXISTS"


class SparkStore(Store):
    def __init__(self, spark: SparkSession, reader: Reader, get_file_uri: Callable[[str], str]) -> None:
        """`get_file_uri` maps a name to a URI that the driver and all workers can access."""
        self.spark, self.reader, self._location, self._get_file_uri = spark, reader, reader.location, get_file_uri
        self._views = CatalogViews(spark, reader)

    def scan_table(self, table: Table, columns: Sequence[str], books: BookIds, bytes_per_task: int) -> ArrowPipeline:
        return ArrowPipeline(self._read_frame(table, books).select(*columns), table.select_schema(columns))

    def scan_partitions(self, partition_ids: Mapping[str, int], columns: ColumnsByTable) -> ArrowPipeline:
        """Union the tables and sort them, then join their columns in the workers, which avoids a Spark join."""
        order, schema = store.get_order_columns(next(iter(columns))), store.build_joined_schema(columns)
        parts = (
            self._read_frame(table, partition_ids).select(*{*order, *names}).withColumn("part", F.lit(number))
            for number, (table, names) in enumerate(columns.items())
        )
        rows = functools.reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), parts)
        key, task_count = PARTITION_ID.name, len(set(partition_ids.values())) or 1
        assignments = self.spark.createDataFrame(list(partition_ids.items()), f"doc_id string, {key} int")
        rows = workers.repartition_by_id(rows.join(F.broadcast(assignments), "doc_id", "inner"), task_count)
        rows = rows.sortWithinPartitions(key, *order)
        if len(columns) == 1:
            return ArrowPipeline(rows.select(*schema.names), schema)

        def join_columns(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
            for partition in coalesce_groups(batches, key):
                parts = [partition.filter(pc.equal(partition["part"], number)) for number in range(len(columns))]
                sources = zip(parts, columns.values(), strict=True)
                yield pa.table({key: parts[0][key]} | {name: part[name] for part, names in sources for name in names})

        return ArrowPipeline(rows, schema).transform(join_columns)

    def stream_rows(
        self, table: Table, columns: Sequence[str], books: BookIds = None, row_filter: RowFilter | None = None
    ) -> Iterator[pa.Table]:
        """Pass the rows through scratch files, as Spark's driver would retain every row until the last is read."""
        directory = self._get_file_uri(f"scratch/rows-{uuid.uuid4().hex}")
        options = {"parquet.enable.dictionary": "false", "parquet.page.size.row.check.min": "10"}
        try:
            rows = self.scan_table(table, columns, books, TASK_BYTES)
            frame, uri = (rows.map_batches(row_filter) if row_filter else rows).to_frame(), files.add_scheme(directory)
            frame.write.options(compression="snappy", **options).parquet(uri)
            # Only Spark's own listing leaves out the uncommitted files of failed and speculative tasks.
            committed = self.spark.read.schema(frame.schema).parquet(uri).select("_metadata.file_name").distinct()
            for (file_name,) in sorted(committed.collect()):
                with files.open_file(f"{directory}/{file_name}") as file:
                    yield from coalesce_batches(pq.ParquetFile(file).iter_batches(_ROWS_PER_READ), SMALL_BATCH_BYTES)
        finally:
            if files.exists(directory):
                files.remove_directory(directory)

    def materialize(self, rows: ArrowPipeline) -> ArrowPipeline:
        """Compute `rows` now, as Spark Connect analyses a frame again at each action.

        Delta then refuses a version that is no longer the latest and is older than the table's file retention.
        """
        schema = rows.schema

        def deserialize(blocks: list[bytes]) -> Iterator[pa.Table]:
            return (pa.Table.from_batches([pa.ipc.read_record_batch(block, schema)]) for block in blocks)

        blocks = workers.collect_results(rows, iter, lambda batch: batch.serialize().to_pybytes())
        return ArrowPipeline.from_items(self.spark, [blocks], deserialize, schema)

    def write_table(self, table: Table, rows: Rows, record: Record, replacing: InFilter | None) -> None:
        options = {
            "compression": "zstd",
            "maxRecordsPerFile": str(table.max_rows_per_file),
            "userMetadata": json.dumps(record),
            "txnAppId": TRANSACTION_APP_ID,
            "txnVersion": str(self._get_transaction_version(table)),
            "partitionOverwriteMode": "static",
        }
        try:
            if not (state := self.reader.get_state(table)):
                self._create_table(table)
            elif state.written_version is None:
                self._require_unchanged(table, state.version)
            with self._convert_to_frame(table, rows) as frame:
                if replacing:
                    self._replace_rows(table, _sort_partitions(frame, table), options, replacing)
                else:
                    metadata = build_column_metadata(table, state, record)
                    self._replace_table(table, _sort_partitions(frame, table), options, metadata)
        except Exception as error:  # its class depends on the client
            if re.search(_CONFLICT_PATTERN, str(error)):
                raise self.make_conflict_error(table) from error
            raise
        self.reader.invalidate_cache(table)
        if not replacing and any(table in view.tables for view in get_views()):
            self.publish_views()
        if replacing and self._has_too_many_files(table):
            file_sizes = {"optimize.minFileSize": SMALL_FILE_BYTES, "optimize.maxFileSize": 4 * SMALL_FILE_BYTES}
            with self._override_delta_settings(file_sizes):
                self.spark.sql(f"OPTIMIZE {self._location.get_identifier(table.name)}").collect()
            self.reader.invalidate_cache(table)

    def set_properties(self, table: Table, properties: Mapping[str, str]) -> None:
        identifier = self._location.get_identifier(table.name)
        self.spark.sql(f"ALTER TABLE {identifier} SET TBLPROPERTIES ({_format_properties(properties)})")

    def publish_views(self) -> None:
        if self._location.in_catalog:
            self._views.publish_views()

    def vacuum_table(self, table: Table, keep_hours: float) -> None:
        overrides = {"retentionDurationCheck.enabled": "false"} if keep_hours < store.DEFAULT_RETENTION_HOURS else {}
        with self._override_delta_settings(overrides):
            self.spark.sql(f"VACUUM {self._location.get_identifier(table.name)} RETAIN {keep_hours:f} HOURS").collect()

    def _read_frame(self, table: Table, books: BookIds = None) -> DataFrame:
        """Return the rows of `books` (by default, all) in the version of `table` that the reader has cached."""
        state = self.reader.get_state(table)
        assert state
        snapshot = f"{self._location.get_identifier(table.name)} VERSION AS OF {state.version}"
        rows = self.spark.sql(f"SELECT * FROM {add_null_columns(snapshot, table, state)}")
        if books is None or len(books) == len(self.reader.get_book_fingerprints(table)):
            return rows
        return rows.where(InFilter("doc_id", books).to_sql(SPARK))

    @contextmanager
    def _convert_to_frame(self, table: Table, rows: Rows) -> Iterator[DataFrame]:
        """Provide `rows` as a DataFrame. An iterator passes through a scratch file that lasts as long as the block."""
        if isinstance(rows, ArrowPipeline):
            yield rows.to_frame()
        elif isinstance(rows, pa.Table):
            values = list(zip(*(rows[name].to_pylist() for name in table.schema.names), strict=True))
            yield self.spark.createDataFrame(values, from_arrow_schema(table.schema)).coalesce(1)
        else:
            scratch_uri = self._get_file_uri(f"scratch/{table.name}-{uuid.uuid4().hex}.parquet")
            try:
                with (
                    files.write_atomically(scratch_uri) as file,
                    pq.ParquetWriter(file, table.schema, use_dictionary=False) as writer,
                ):
                    for part in rows:
                        writer.write_table(part.cast(table.schema))
                yield self.spark.read.parquet(files.add_scheme(scratch_uri))
            finally:
                files.remove_file(scratch_uri)

    def _require_unchanged(self, table: Table, version: int) -> None:
        """Raise a conflict error if a stage has written `table` since `version`.

        Once log clean-up has removed the last write, its transaction version is unknown and Delta cannot detect this.
        """
        self.reader.invalidate_cache(table)
        if not (state := self.reader.get_state(table)) or (state.written_version or 0) > version:
            raise self.make_conflict_error(table)

    def _replace_table(self, table: Table, rows: DataFrame, options: dict[str, str], metadata: ColumnMetadata) -> None:
        # Without the casts, Spark Connect stores a string column with a collation, which delta-rs cannot read.
        columns = (
            F.col(field.name).cast(field.dataType.simpleString()).alias(field.name, metadata=dict(metadata[field.name]))
            for field in from_arrow_schema(table.schema)
        )
        rows = rows.select(*columns)
        writer = rows.write.format("delta").mode("overwrite").options(**options, overwriteSchema="true")
        if table.partition_by:
            writer = writer.partitionBy(*table.partition_by)
        if self._location.in_catalog:
            writer.saveAsTable(self._location.get_identifier(table.name))
        else:
            writer.save(self._location.get_table_uri(table.name))

    def _replace_rows(self, table: Table, rows: DataFrame, options: dict[str, str], replacing: InFilter) -> None:
        state, identifier = self.reader.get_state(table), self._location.get_identifier(table.name)
        assert state
        if missing_columns := get_missing_columns(table, state):
            definitions = ", ".join(f"`{name}` {sql_type}" for name, sql_type in missing_columns.items())
            self.spark.sql(f"ALTER TABLE {identifier} ADD COLUMNS ({definitions})")
        writer = rows.select(*state.columns, *missing_columns).write.format("delta").mode("overwrite")
        writer = writer.options(**options, replaceWhere=replacing.to_sql(SPARK))
        if self._location.in_catalog:
            writer.insertInto(identifier)
        else:
            writer.save(self._location.get_table_uri(table.name))

    def _create_table(self, table: Table) -> None:
        """Create `table` empty, as Delta refuses a directory that has only the data files of a killed first write."""
        location = self._location
        if location.in_catalog and not self.spark.catalog.databaseExists(location.get_identifier()):
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {location.get_identifier()}")
        statement = _build_create_statement(table, location.get_identifier(table.name))
        try:
            self.spark.sql(statement)
        except AnalysisException as error:
            self.reader.invalidate_cache(table)
            is_occupied = re.search("ALREADY_EXISTS|NON_EMPTY_LOCATION", str(error)) and not location.in_catalog
            if not is_occupied or self.reader.get_state(table):
                raise
            if files.list_files(directory := f"{location.root}/{table.name}"):
                raise self._make_occupied_error(table) from error
            files.remove_directory(f"{directory}/_delta_log")  # a run was killed during CREATE TABLE
            self.spark.sql(statement)

    @contextmanager
    def _override_delta_settings(self, settings: Mapping[str, object]) -> Iterator[None]:
        """Set the session's `spark.databricks.delta.*` properties to `settings` during the block, where allowed."""
        conf, previous_values = self.spark.conf, {}
        with suppress(AnalysisException):  # serverless Databricks forbids them, and has adequate defaults
            for name, value in settings.items():
                key = f"spark.databricks.delta.{name}"
                previous_value = conf.get(key, None)
                conf.set(key, str(value))
                previous_values[key] = previous_value
        try:
            yield
        finally:
            for key, previous_value in previous_values.items():
                conf.unset(key) if previous_value is None else conf.set(key, previous_value)


def _sort_partitions(rows: DataFrame, table: Table) -> DataFrame:
    """Sort `rows` stably by the partition columns of `table`.

    The writer's own sort would lose the row order on which data skipping depends.
    """
    if not table.partition_by:
        return rows
    return rows.withColumn("order", F.monotonically_increasing_id()).sortWithinPartitions(*table.partition_by, "order")


def _format_properties(properties: Mapping[str, str]) -> str:
    return ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())


def _build_create_statement(table: Table, identifier: str) -> str:
    columns = ", ".join(f"`{field.name}` {field.dataType.simpleString()}" for field in from_arrow_schema(table.schema))
    partitions = f"PARTITIONED BY ({', '.join(table.partition_by)})" if table.partition_by else ""
    properties = _format_properties(table.properties)
    return f"CREATE TABLE {identifier} ({columns}) USING delta {partitions} TBLPROPERTIES ({properties})"
