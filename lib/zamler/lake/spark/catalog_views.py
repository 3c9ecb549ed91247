"""The persistent views of a lake in a catalog."""

from pyspark.sql import SparkSession

from zamler.lake.staleness import compute_root_salt, get_root
from zamler.lake.state import StateReader
from zamler.lake.tables import DOCUMENTS, Table
from zamler.lake.views import SPARK, filter_books, get_views
from zamler.util.fingerprints import compute_hex_fingerprint

_DEFINITION_PROPERTY = "zamler.definition"


class CatalogViews:
    def __init__(self, spark: SparkSession, reader: StateReader) -> None:
        self._spark, self._reader, self._location = spark, reader, reader.location
        self._published_queries: dict[str, str] = {}

    def publish_views(self) -> None:
        """Create each view whose tables exist, and alter each whose definition has changed."""
        for view in get_views():
            if all(map(self._reader.get_state, view.tables)):
                query = view.build_query(SPARK, *map(self._build_relation, view.tables))
                if self._published_queries.get(view.name) != query:
                    self._publish_view(view.name, query)
                    self._published_queries[view.name] = query

    def _build_relation(self, table: Table) -> str:
        """Return a FROM clause item for `table` that omits stale books.

        It compares fingerprints with `documents` at query time, because the view outlives the run that defines it.
        """
        condition = None
        if table.book_row_filter and get_root(self._reader, table) is DOCUMENTS:
            salt, documents = compute_root_salt(self._reader, table), self._location.get_identifier(DOCUMENTS.name)
            condition = f"fingerprint IN (SELECT fingerprint ^ ({salt}) FROM {documents})"
        return filter_books(self._location.get_identifier(table.name), condition)

    def _publish_view(self, name: str, query: str) -> None:
        """Create the view `name`, or alter it if the digest of `query` differs from the stored one."""
        identifier, digest, sql = self._location.get_identifier(name), compute_hex_fingerprint(query), self._spark.sql
        properties = f"TBLPROPERTIES ('{_DEFINITION_PROPERTY}' = '{digest}')"
        views = sql(f"SHOW VIEWS IN {self._location.get_identifier()} LIKE '{name}'").collect()
        if all(view.isTemporary for view in views):
            sql(f"CREATE VIEW IF NOT EXISTS {identifier} {properties} AS {query}")
        elif (_DEFINITION_PROPERTY, digest) not in sql(f"SHOW TBLPROPERTIES {identifier}").collect():
            sql(f"ALTER VIEW {identifier} AS {query}")  # CREATE OR REPLACE would drop its grants
            sql(f"ALTER VIEW {identifier} SET {properties}")
