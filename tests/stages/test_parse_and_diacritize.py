import shutil

import pytest

import zamler
from tests.nlp.dependency.toy_treebank import write_toy_files
from zamler.cli import build_parser

BOOK = "oba ri nla ile. Aja mu eye.\n\n" + "omo " * 600


def run_job(*command_line):
    arguments = build_parser().parse_args(["job", *map(str, command_line)])
    arguments.command(arguments)


@pytest.fixture(scope="module")
def parsed(spark, make_lake_name, conf, tmp_path_factory):
    """A lake in a language without a treebank, and its parser. The second book was added after the parse job."""
    write_toy_files(directory := tmp_path_factory.mktemp("projection"))
    (books := directory / "books").mkdir()
    (books / "first.txt").write_text(BOOK)
    (project_conf := directory / "own.toml").write_text(conf.read_text() + "\n" + (directory / "conf.toml").read_text())
    lake, output_directory = make_lake_name(), directory / "out"
    source = "--source", directory / "parsed.conllu"
    run_job(
        "project",
        directory / "target.tsv",
        *source,
        *source,
        "--out",
        output_directory,
        "--lake",
        lake,
        "--conf",
        project_conf,
    )
    zamler.run(books, lake, model=output_directory / "tagger", conf=conf, spark=spark)
    with pytest.raises(zamler.ZamlerError, match="needs --model"):
        run_job("parse", "--lake", lake, "--conf", conf)
    run_job(
        "parse",
        "--lake",
        lake,
        "--conf",
        conf,
        "--model",
        shutil.copytree(output_directory / "parser", directory / "copy"),
    )
    shutil.rmtree(directory / "copy")
    shutil.copy(books / "first.txt", books / "second.txt")
    zamler.run(books, lake, model=output_directory / "tagger", conf=conf, spark=spark)
    return lake, output_directory / "parser"


def test_heads_and_relations_can_be_searched(parsed):
    lake, _ = parsed
    hits = zamler.search('[upos="ADJ"] [deprel="obj" & head="ri"]', lake).concordance()
    assert (hits["doc_id"].to_pylist(), hits["hit"].to_pylist()) == (["first", "second"], ["nla ile"] * 2)
    assert zamler.search('[head="mu" & deprel!="punct"]', lake).count() == 4
    assert zamler.search("nla", lake).frequencies("head").to_pylist() == [{"head": "ile", "hits": 2}]
    assert zamler.search('[deprel="root"]', lake).count() == 6
    assert {row["state"] for row in zamler.status(lake).to_pylist()} == {"up to date", "not made"}


def test_dependencies_view_equals_parser_output_in_both_engines(spark, select_rows, parsed, lake):
    query = "SELECT head, deprel, head_word FROM dependencies WHERE doc_id = 'second' ORDER BY sentence_id, position"
    expected = [
        (head - 1, deprel, tree.words[head - 1]) if head else (None, deprel, None)
        for tree in zamler.parse(BOOK, parsed[1])
        for head, deprel in zip(tree.heads, tree.deprels, strict=True)
    ]
    zamler.register(spark, parsed[0])
    spark_rows = list(map(tuple, spark.sql(query).collect()))
    zamler.register(spark, lake)
    assert select_rows(query, parsed[0]) == spark_rows
    assert len(spark_rows) == len(expected)
    assert spark_rows[:9] == expected[:9]  # later arcs tie, as the last sentence repeats one word


def test_deprel_query_without_trees_names_the_job(lake):
    with pytest.raises(zamler.ZamlerError, match="run the parse job"):
        zamler.search('[deprel="obj"]', lake).count()


def test_diacritics_view_equals_api_output_in_both_engines(spark, select_rows, make_lake_name, conf, lake, tmp_path):
    text = "פארוואס האט ער, בית־מדרש, ניט קיין פאפיר?\n\nדאָס איז (12) פאר דיר."
    (tmp_path / "book.txt").write_text(text)
    run_job("ingest", tmp_path, "--lake", diacritized_lake := make_lake_name(), "--conf", conf)
    for stage in ("tokenize", "diacritize"):
        run_job(stage, "--lake", diacritized_lake, "--conf", conf)
    query = "SELECT word, marked, confidence FROM diacritics ORDER BY sentence_id, position"
    zamler.register(spark, diacritized_lake)
    spark_rows = list(map(tuple, spark.sql(query).collect()))
    zamler.register(spark, lake)
    words, marked, confidences = zip(*spark_rows, strict=True)
    assert select_rows(query, diacritized_lake) == spark_rows
    for stored, source in ((words, text), (marked, zamler.diacritize(text))):
        assert list(stored) == [word for sentence in zamler.tokenize(source) for word in sentence]
    assert confidences[words.index(",")] == 1 > min(confidences) > 0
