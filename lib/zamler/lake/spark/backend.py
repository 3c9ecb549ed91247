"""The `Backend` of a lake at a URI or in a catalog, and of any lake that a cluster or Spark Connect accesses."""

from collections.abc import Callable

from pyspark.sql import SparkSession

from zamler.lake.execution.session import is_connect
from zamler.lake.local.backend import LocalBackend
from zamler.lake.local.delta_files import ParquetReader
from zamler.lake.location import Location
from zamler.lake.reader import Reader
from zamler.lake.spark.corpus import SparkCorpus
from zamler.lake.spark.reader import SparkReader
from zamler.lake.spark.store import SparkStore
from zamler.settings import SearchSettings


class SparkBackend:
    """Spark reads and writes the rows.

    If the driver has the lake mounted, it reads the state and small tables itself: that takes milliseconds, and Spark
    takes seconds for each Delta log.
    """

    def __init__(self, location: Location, spark: SparkSession) -> None:
        self._location, self._spark = location, spark
        self._is_mounted = location.is_local and not is_connect(spark)

    def open_reader(self) -> Reader:
        if self._is_mounted:
            return LocalBackend(self._location).open_reader()
        return SparkReader(self._spark, self._location)

    def open_store(self, get_file_uri: Callable[[str], str]) -> SparkStore:
        return SparkStore(self._spark, self.open_reader(), get_file_uri)

    def open_corpus(self, settings: SearchSettings) -> SparkCorpus:
        reader = SparkReader(self._spark, self._location)
        return SparkCorpus(reader, settings, ParquetReader(self._location) if self._is_mounted else reader)
