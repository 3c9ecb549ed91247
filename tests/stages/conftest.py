import re
import shutil

import pytest

import zamler
from tests.support.paths import ROOT, SAMPLES
from zamler.lake.location import Location
from zamler.lake.spark.reader import SparkReader
from zamler.settings import Settings


@pytest.fixture(scope="session")
def books(tmp_path_factory):
    """Return a directory with the sample books, and the kinds of unreadable file that a real library has."""
    directory = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("library") / "my books [1]")
    (directory / "_it's long.txt").write_text("און " * 20_000 + "\n\n" + "ער קומט.\n" * 50)
    (directory / "old.txt").write_bytes("אַ בוך".encode("cp1255"))
    (directory / "empty.txt").touch()
    (directory / "gone.txt").symlink_to("nowhere")
    (directory / "signin.html").write_text("<p>secret</p>")
    (directory / "nybc000000.txt").write_text("אַ צװײטער.")
    (directory / "notes.md").write_text("Not a book.")
    return directory


@pytest.fixture(scope="session")
def uses_catalog(request):
    return request.config.getoption("connect") or request.config.getoption("catalog")


@pytest.fixture(scope="session")
def make_lake_name(uses_catalog, tmp_path_factory):
    """Return a function that names a new lake: in a catalog, as on Databricks, or else a directory."""

    def make_name():
        directory = tmp_path_factory.mktemp("lake")
        return f"spark_catalog.{directory.name}" if uses_catalog else directory / "a user's lake"

    return make_name


@pytest.fixture(scope="session")
def conf(tmp_path_factory):
    directory = tmp_path_factory.mktemp("conf")
    (directory / "conf.toml").write_text(f'{(ROOT / "conf/demo.toml").read_text()}\n[lake]\nfiles = "{directory}"')
    return directory / "conf.toml"


@pytest.fixture(scope="session")
def lake(spark, books, conf, make_lake_name):
    """Return the lake that `zamler run --vectors` builds from `books`. Tests must not modify it."""
    name = make_lake_name()
    zamler.run(books, name, vectors=True, conf=conf, spark=spark)
    return name


@pytest.fixture(scope="session")
def registered_spark(spark, lake):
    zamler.register(spark, lake)
    return spark


@pytest.fixture(scope="session")
def select_rows(uses_catalog, registered_spark, lake):
    """Return a function that gives the rows of a query as tuples, from DuckDB or, for a catalog, from Spark."""
    reader = SparkReader(registered_spark, Location.parse(lake))

    def run_query(sql, other_lake=None):
        if uses_catalog and not other_lake:
            return list(map(tuple, registered_spark.sql(sql).collect()))
        columns = zamler.sql(sql, other_lake or lake).columns
        if uses_catalog:  # the query has replaced the views that it names
            reader.register_names(Settings(), set(re.findall(r"\w+", sql)))
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    return run_query
