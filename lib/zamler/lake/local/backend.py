"""The `Backend` of a lake on this machine. Each method imports only the engine that it needs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

from zamler.lake.location import Location
from zamler.settings import SearchSettings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from zamler.lake.local.reader import DuckDbReader
    from zamler.lake.store import Store
    from zamler.query.corpus import Corpus


class LocalBackend(NamedTuple):
    location: Location
    spark: "SparkSession | None" = None  # needed only for the pipelines of the store

    def open_reader(self) -> "DuckDbReader":
        from zamler.lake.local.reader import DuckDbReader

        return DuckDbReader(self.location)

    def open_store(self, get_file_uri: Callable[[str], str]) -> "Store":
        from zamler.lake.local.store import LocalStore

        return LocalStore(cast("SparkSession", self.spark), self.open_reader())

    def open_corpus(self, settings: SearchSettings) -> "Corpus":
        from zamler.lake.local.corpus import open_local_corpus

        return open_local_corpus(self.location, settings)
