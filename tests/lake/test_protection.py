"""`sql` cannot write inside a lake, and a damaged lake or an unusable path gives a one-line error."""

import pytest

import zamler
from tests.lake.builders import build_lake
from zamler.errors import ZamlerError


@pytest.fixture
def lake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return build_lake(tmp_path / "lake")


@pytest.mark.parametrize(
    "statement",
    [
        "COPY (SELECT 1 AS a, 'א' AS b) TO 'lake/tagged' (FORMAT parquet, PARTITION_BY a, OVERWRITE)",
        "COPY (SELECT 1 AS a, 2 AS b) TO '.' (PARTITION_BY a, OVERWRITE)",
        "COPY (SELECT 1 AS a, 2 AS b) TO lake (PARTITION_BY a, OVERWRITE)",
        "SELECT 1; copy tokens to /* here */ 'link/tagged/new.csv'",
        'COPY tokens TO "lake/../lake/tokens.csv"',
        "COPY tokens TO ('la' || 'ke/tokens.csv')",
        "COPY tokens TO e'lake/tokens.csv'",
        "COPY tokens TO 'other/pages/new.csv'",
        "EXPLAIN ANALYZE COPY tokens TO 'lake/tokens.csv'",
        "EXPORT DATABASE 'lake/pages'",
        "ATTACH IF NOT EXISTS 'lake/pages/new.db'",
        "SET log_query_path = 'lake/pages/log'",
    ],
)
def test_sql_cannot_write_inside_a_lake(lake, tmp_path, statement):
    (tmp_path / "link").symlink_to(lake)
    (tmp_path / "other/pages/_delta_log").mkdir(parents=True)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(ZamlerError, match=r"sql cannot write inside a lake|sql writes only to"):
        zamler.sql(statement, lake)
    assert set(tmp_path.rglob("*")) == before


def test_sql_exports_beside_a_lake(lake, tmp_path):
    query = "SELECT word FROM tokens WHERE word <> '.' AND word SIMILAR TO '[ab]' ORDER BY word"
    zamler.sql(f"SET threads TO 1; COPY ({query}) TO 'lake''s words.csv' (DELIMITER '.')", lake)
    assert (tmp_path / "lake's words.csv").read_text() == "word\na\nb\n"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:100]), "has 100 bytes instead of"),
        (lambda path: path.write_bytes(bytes(path.stat().st_size)), "cannot be read"),
    ],
    ids=["missing", "truncated", "zeroed"],
)
def test_damaged_data_file_is_named_with_its_table(lake, damage, cause):
    [path] = lake.glob("tagged/*.parquet")
    damage(path)
    with pytest.raises(ZamlerError, match=f"the data file {path} {cause}.* remove the table {lake}/tagged and"):
        zamler.sql("SELECT * FROM tokens", lake)


@pytest.mark.parametrize("character", "#?\t")
def test_path_that_delta_cannot_use_is_refused_before_anything_is_created(tmp_path, character):
    with pytest.raises(ZamlerError, match="Delta cannot use the path"):
        zamler.run(tmp_path, tmp_path / f"a{character}1")
    assert not list(tmp_path.iterdir())


def test_file_is_not_taken_for_a_catalog_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ZamlerError, match="is a file; a lake is a directory"):
        zamler.status("notes.txt")
