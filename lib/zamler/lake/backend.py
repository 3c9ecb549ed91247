"""`Backend`, the reader, store and search of one kind of lake, and the choice between the two backends.

Engines are imported on first use: a local search loads neither DuckDB nor pyspark.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from zamler.lake.local.backend import LocalBackend
from zamler.lake.location import Location
from zamler.settings import SearchSettings, Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from zamler.lake.reader import Reader
    from zamler.lake.store import Store
    from zamler.query.corpus import Corpus


class Backend(Protocol):
    """The engines that access one lake. `LocalBackend` and `SparkBackend` implement it."""

    def open_reader(self) -> "Reader":
        """Return a new reader of the lake's state, small tables and SQL."""

    def open_store(self, get_file_uri: Callable[[str], str]) -> "Store":
        """Return a new store, for stages. `get_file_uri` maps a name to a URI that all workers can access."""

    def open_corpus(self, settings: SearchSettings) -> "Corpus":
        """Return the current version of the lake's index, for searching."""


BackendFactory = Callable[[Location, "SparkSession"], Backend]


def select_backend(location: Location, spark: "SparkSession") -> Backend:
    """Return the local backend if the lake and all of `spark` are on this machine, or else the Spark backend."""
    from zamler.lake.execution.session import is_single_machine
    from zamler.lake.spark.backend import SparkBackend

    return (LocalBackend if location.is_local and is_single_machine(spark) else SparkBackend)(location, spark)


def open_reader(lake: str | os.PathLike[str], settings: Settings) -> "Reader":
    return _open_backend(Location.parse(lake), settings).open_reader()


def open_corpus(lake: str | os.PathLike[str], settings: Settings) -> "Corpus":
    return _open_backend(Location.parse(lake), settings).open_corpus(settings.search)


def _open_backend(location: Location, settings: Settings) -> Backend:
    """Return a backend for reading. A Spark session is started only if the lake is not on this machine."""
    if location.is_local:
        return LocalBackend(location)
    from zamler.lake.execution.session import get_spark_session, require_persistent_catalog

    spark = get_spark_session(settings.spark_properties)
    require_persistent_catalog(spark, location)
    return select_backend(location, spark)
