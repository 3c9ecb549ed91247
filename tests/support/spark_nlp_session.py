"""A Spark session with Spark NLP's JAR."""

import os

from pyspark.sql import SparkSession

from zamler.lake.execution.jars import resolve_delta_jars, resolve_package_jars
from zamler.lake.execution.session import get_spark_session

_NATIVE_BACK_ENDS = ("tensorflow-cpu", "jsl-llamacpp-cpu", "jsl-openvino-cpu")  # which these annotators do not use


def start_spark_nlp_session(**properties: str) -> SparkSession:
    excluded = {"spark.jars.excludes": ",".join(f"com.johnsnowlabs.nlp:{name}_2.12" for name in _NATIVE_BACK_ENDS)}
    jars = resolve_delta_jars({}) + resolve_package_jars("com.johnsnowlabs.nlp:spark-nlp_2.12:5.5.3", excluded)
    return get_spark_session(
        {
            "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            **properties,
        }
    )
