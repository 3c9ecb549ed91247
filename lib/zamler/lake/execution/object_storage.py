"""Object storage, which Spark reads through a Hadoop connector and the Python code through pyarrow."""

import json
import os
from contextlib import suppress
from typing import Any

from pyspark.sql import SparkSession

from zamler.errors import ZamlerError
from zamler.util import s3

_PREFIX = "fs.s3a."
_S3A_CLASS = "org.apache.hadoop.fs.s3a.S3AFileSystem"
_CONNECTORS = {"s3": "hadoop-aws", "s3a": "hadoop-aws", "abfs": "hadoop-azure", "abfss": "hadoop-azure"}


def share_s3_properties(spark: SparkSession) -> None:
    """Give pyarrow the S3 endpoint and credentials of a classic session, on the driver and in the Python workers.

    `SparkContext.environment` travels with each task. Unlike `spark.executorEnv`, it is not part of the Spark
    configuration, so it reaches neither the event log, the UI nor YARN's launch scripts.
    """
    from py4j.protocol import Py4JError  # a Spark Connect client need not have py4j

    with suppress(Py4JError):  # some Databricks clusters forbid the call
        configuration = spark.sparkContext._jsc.hadoopConfiguration()
        if not configuration.get("fs.s3.impl"):  # only EMR and Databricks have a connector of their own for s3://
            configuration.set("fs.s3.impl", _S3A_CLASS)
        if properties_json := _export_properties(configuration):
            spark.sparkContext.environment[s3.PROPERTIES_VARIABLE] = properties_json


def load_submitted_s3_properties() -> None:
    """Give pyarrow the S3 properties of spark-submit before a session exists, so that `--conf` can be an S3 URI."""
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()
    assert SparkContext._jvm
    hadoop_util = SparkContext._jvm.org.apache.spark.deploy.SparkHadoopUtil.get()
    _export_properties(hadoop_util.newConfiguration(SparkConf()._jconf))


def require_connector(spark: SparkSession, location: str) -> None:
    """Raise `ZamlerError` if the classic session `spark` has no Hadoop file system for the scheme of `location`."""
    from py4j.protocol import Py4JJavaError

    scheme, separator, _ = location.partition("://")
    if not separator or scheme in ("file", "hdfs"):
        return
    assert spark.sparkContext._jvm
    hadoop = spark.sparkContext._jvm.org.apache.hadoop
    try:
        hadoop.fs.FileSystem.getFileSystemClass(scheme, spark.sparkContext._jsc.hadoopConfiguration())
    except Py4JJavaError as error:
        version = hadoop.util.VersionInfo.getVersion()
        package = f"org.apache.hadoop:{_CONNECTORS[scheme]}:{version}" if scheme in _CONNECTORS else "its package"
        raise ZamlerError(f"Spark has no connector for {scheme}://; add {package} to spark.jars.packages") from error


def _export_properties(configuration: Any) -> str | None:
    """Copy the S3A properties of a Hadoop `configuration` to this process's environment, and return them as JSON."""
    from py4j.protocol import Py4JJavaError

    properties = {name: configuration.getTrimmed(_PREFIX + name) for name in s3.PROPERTY_NAMES}
    for name, value in dict(configuration.getPropsWithPrefix(f"{_PREFIX}bucket.")).items():
        if name.endswith(s3.PROPERTY_NAMES):
            properties[f"bucket.{name}"] = value.strip()
    for name in s3.CREDENTIAL_OPTIONS:
        with suppress(Py4JJavaError):  # the site's credential store may be unreadable for a user who needs no S3
            properties[name] = "".join(configuration.getPassword(_PREFIX + name) or "").strip()
    properties = {name: value for name, value in properties.items() if value}
    if properties.keys() <= {"connection.ssl.enabled"}:  # Hadoop's defaults
        return None
    os.environ[s3.PROPERTIES_VARIABLE] = json.dumps(properties)
    return os.environ[s3.PROPERTIES_VARIABLE]
