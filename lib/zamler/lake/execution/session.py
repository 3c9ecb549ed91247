"""Start or find the Spark session, and check that it can access the lake."""

import os
import re
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from pyspark import __version__ as spark_version
from pyspark.sql import SparkSession

from zamler.errors import ZamlerError
from zamler.lake.execution.jars import require_java, resolve_delta_jars
from zamler.lake.execution.jvm_output import filter_jvm_warnings
from zamler.lake.execution.object_storage import require_connector, share_s3_properties
from zamler.lake.location import Location
from zamler.util import files, s3
from zamler.util.progress import create_progress_bar
from zamler.util.threads import count_usable_cpus

_DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_DELTA_CATALOG = {"spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog"}
# A lake's Delta logs are small, and reading one with the default of 50 tasks takes seconds.
_SMALL_LOG_PROPERTIES = {"spark.databricks.delta.snapshotPartitions": "1"}
_JVM_OPTIONS = (
    *("-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),  # saves a tenth of the start-up time
    "-XX:+ExitOnOutOfMemoryError",  # otherwise only a thread dies, and the job hangs
    *("-Darrow.enable_unsafe_memory_access=true", "-Darrow.enable_null_check_for_get=false"),
)
# JIT-optimising Spark's planner costs more time than it saves. So the optimising compiler is enabled only for a run in
# which the JVM loops over rows, with thresholds that only those loops reach.
_SHORT_RUN_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m")
_TIER4_THRESHOLDS = {"Invocation": 100_000, "MinInvocation": 20_000, "Compile": 300_000, "BackEdge": 400_000}
_LONG_RUN_OPTIONS = tuple(f"-XX:Tier4{name}Threshold={count}" for name, count in _TIER4_THRESHOLDS.items())
# A worker allocates and frees arrays for each batch, and mapping new pages is slow, so malloc retains freed memory.
_ALLOCATOR_ENVIRONMENT = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def get_spark_session(properties: dict[str, str], is_short_run: bool = False) -> SparkSession:
    """Return the active session, or start one with `properties`.

    `is_short_run` tunes a new local JVM for start-up time rather than throughput.
    """
    spark = SparkSession.getActiveSession() or _start_session(properties, is_short_run)
    if not is_connect(spark):
        share_s3_properties(spark)
    return spark


def prepare_s3(spark: SparkSession | None, properties: dict[str, str], values: Iterable[object]) -> SparkSession | None:
    """If any of `values` holds an S3 URI, return a session whose S3 configuration pyarrow has. Else return `spark`."""
    if not any(s3.has_uri(str(value)) for value in values):
        return spark
    if spark and not is_connect(spark):
        share_s3_properties(spark)
    return spark or get_spark_session(properties)


def _start_session(properties: dict[str, str], is_short_run: bool) -> SparkSession:
    """Start a session with `properties` over the defaults for Spark Connect, Databricks, spark-submit or local use."""
    remote = properties.get("spark.remote") or os.environ.get("SPARK_REMOTE", "")
    if remote.startswith("local"):
        defaults = build_local_properties(properties, is_short_run)
        del defaults["spark.master"]
    elif remote or files.is_on_databricks():
        defaults = {}
    elif "PYSPARK_GATEWAY_PORT" in os.environ:
        defaults = _build_submit_properties(properties)
    else:
        defaults = build_local_properties(properties, is_short_run)
    with warnings.catch_warnings(), filter_jvm_warnings():
        if remote.startswith("local"):  # pyspark starts the server with these properties, then sets them again
            warnings.filterwarnings("ignore", "Failed to set spark")
        try:
            return SparkSession.builder.config(map=dict(defaults | properties)).getOrCreate()
        except Exception as error:
            if "getSubject is" in str(error):  # Java 23 removed what the Hadoop of older Sparks calls
                message = f"this Java is too new for Spark {spark_version}: set JAVA_HOME to Java 17"
                raise ZamlerError(message) from error
            raise


def build_local_properties(user_properties: Mapping[str, str], is_short_run: bool) -> dict[str, str]:
    """Return the default properties of a local session. `user_properties` may name a Maven repository."""
    require_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    log_settings = Path(__file__).with_name("log4j2.properties").as_uri()
    java_options = _JVM_OPTIONS + (_SHORT_RUN_OPTIONS if is_short_run else _LONG_RUN_OPTIONS)
    cpu_count = count_usable_cpus()
    return {
        "spark.app.name": "zamler",
        "spark.master": f"local[{cpu_count}]",
        "spark.driver.memory": f"{2 + cpu_count}g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, resolve_delta_jars(user_properties))),
        "spark.driver.defaultJavaOptions": shlex.join([*java_options, f"-Dlog4j2.configurationFile={log_settings}"]),
        "spark.sql.extensions": _DELTA_EXTENSION,
        "spark.sql.shuffle.partitions": str(cpu_count),
        "spark.sql.parquet.compression.codec": "zstd",  # for the files that Delta rewrites by itself
        # Without this, VACUUM runs 10,000 tasks.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cpu_count),
        "spark.sql.codegen.cache.maxEntries": "2000",  # one Delta commit needs more than the default 100
        "spark.sql.maxPlanStringLength": "2000",
        "spark.python.daemon.module": "zamler.lake.execution.daemon",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        **{f"spark.executorEnv.{name}": value for name, value in _ALLOCATOR_ENVIRONMENT.items()},
        **_DELTA_CATALOG,
        **_SMALL_LOG_PROPERTIES,
    }


def _build_submit_properties(user_properties: Mapping[str, str]) -> dict[str, str]:
    """Return the properties that add Delta to a session from spark-submit, without overriding any that it set."""
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()
    submitted, jvm = dict(SparkConf().getAll()), SparkContext._jvm
    assert jvm
    added = {"spark.sql.extensions": [_DELTA_EXTENSION]}
    loader = jvm.Thread.currentThread().getContextClassLoader()
    if not loader.getResource(_DELTA_EXTENSION.replace(".", "/") + ".class"):
        added["spark.jars"] = [jar.as_uri() for jar in resolve_delta_jars(submitted | dict(user_properties))]
        for jar in added["spark.jars"]:
            loader.addURL(jvm.java.net.URL(jar))
    lists = {key: dict.fromkeys([*submitted.get(key, "").split(","), *additions]) for key, additions in added.items()}
    defaults = {key: value for key, value in (_DELTA_CATALOG | _SMALL_LOG_PROPERTIES).items() if key not in submitted}
    return defaults | {key: ",".join(filter(None, items)) for key, items in lists.items()}


def require_persistent_catalog(spark: SparkSession, location: Location) -> None:
    """Raise `ZamlerError` if `location` needs a connector or a persistent catalog that `spark` lacks.

    Spark's in-memory catalog loses its tables when the session ends.
    """
    if not is_connect(spark):
        require_connector(spark, location.root)
    catalog = location.root.partition(".")[0]
    if files.is_on_databricks() or not location.in_catalog:
        return
    is_hive = spark.conf.get("spark.sql.catalogImplementation", None) == "hive"
    if not (is_hive if catalog == "spark_catalog" else spark.conf.get(f"spark.sql.catalog.{catalog}", None)):
        raise ZamlerError(
            f"{location} reads as catalog.schema, but this Spark has no persistent catalog named {catalog}; "
            f"for a directory, write ./{location}"
        )


def require_shared_paths(spark: SparkSession, locations: Iterable[str]) -> None:
    """Raise `ZamlerError` if `spark` is a cluster and one of `locations` is a path without a scheme.

    Such a path is ambiguous, and as a local path it would scatter a table over the nodes' disks.
    """
    if not files.is_on_databricks() and (is_connect(spark) or is_single_machine(spark)):
        return
    example = "/Volumes/catalog/schema/volume/..." if files.is_on_databricks() else "hdfs://..."
    for location in locations:
        has_scheme = re.match(r"\w+://|(file|hdfs):/", location)
        if not has_scheme and not files.is_databricks_mount(files.make_absolute(location)):
            choices = f"{example}, or file://... if every node mounts that directory"
            raise ZamlerError(f"on a cluster, say where {location} is: {choices}")


@contextmanager
def show_task_progress(spark: SparkSession, label: str) -> Iterator[None]:
    """Show a progress bar for the running Spark tasks during the block, if standard error is a terminal."""
    if not sys.stderr.isatty() or is_connect(spark):
        yield
        return
    tracker, finished = spark.sparkContext.statusTracker(), Event()

    def update_bar() -> None:
        bar_format = "{desc}: {bar} {n}/{total} tasks [{elapsed}]"
        with create_progress_bar(label, unit="task", bar_format=bar_format, total=1) as bar:
            while not finished.wait(0.25):
                if stages := list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))):
                    bar.total = sum(stage.numTasks for stage in stages)
                    bar.n = sum(stage.numCompletedTasks for stage in stages)
                    bar.refresh()

    watcher = Thread(target=update_bar, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def is_single_machine(spark: SparkSession) -> bool:
    """Return whether `spark` is a classic session whose driver and workers all run on this machine."""
    is_remote = files.is_on_databricks() or is_connect(spark)
    return not is_remote and str(spark.conf.get("spark.master")).startswith("local")


def is_connect(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__
