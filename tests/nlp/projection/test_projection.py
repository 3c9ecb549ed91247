import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.nlp.dependency.toy_treebank import is_tree, write_toy_files
from tests.support.oracles import assert_valid_conllu, parametrize_cases
from zamler.cli import main
from zamler.formats.annotated.dependencies import DependencyTree, read_dependency_trees
from zamler.formats.annotated.parallel import read_translation
from zamler.nlp.projection.alignment import Alignment
from zamler.nlp.projection.direct import project_tree
from zamler.nlp.projection.merging import merge_projections, project_single_source
from zamler.nlp.projection.pipeline import align_corpus
from zamler.nlp.projection.voting import Votes, vote_by_token, vote_by_type
from zamler.settings import Settings
from zamler.text.tags import UPOS_TAGS

SOURCE = DependencyTree(
    "", "the dog sees birds".split(), "DET NOUN VERB NOUN".split(), [2, 3, 0, 3], "det nsubj root obj:x".split()
)


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_toy_files(tmp_path)
    return tmp_path


@parametrize_cases(
    ("links", "arcs"),
    {
        "one to one": ("0-1 1-0 2-2 3-3", {0: (3, "nsubj"), 1: (1, "det"), 2: (0, "root"), 3: (3, "obj")}),
        "an unaligned source word": ("0-0 2-1 3-2", {0: (2, "nsubj"), 1: (0, "root"), 2: (2, "obj")}),
        "an unaligned root": ("1-0 3-1", {0: (0, "root"), 1: (1, "obj")}),
        "one to many": ("1-0 2-1 2-2 3-3", {0: (2, "nsubj"), 1: (0, "root"), 2: (2, "dep"), 3: (2, "obj")}),
        "many to one": ("0-0 1-0 2-1", {0: (2, "nsubj"), 1: (0, "root")}),
        "many to many": ("0-0 0-1 1-0 1-1 2-2", {0: (3, "nsubj"), 1: (1, "dep"), 2: (0, "root")}),
        "an unaligned target word": ("1-0 2-2", {0: (3, "nsubj"), 2: (0, "root")}),
    },
)
def test_direct_projection_handles_each_link_pattern(links, arcs):
    pairs = {tuple(map(int, link.split("-"))) for link in links.split()}
    assert {word: arc[:2] for word, arc in project_tree(SOURCE, pairs).items()} == arcs


LINKS = st.sets(st.tuples(st.integers(0, 3), st.integers(0, 4)))


@given(st.lists(st.builds(Alignment, LINKS, LINKS), min_size=1, max_size=3))
def test_any_links_give_a_tree(alignments):
    verse, sources = (
        DependencyTree("", list("abcde"), ["NOUN"] * 5, [], []),
        [(SOURCE, alignment) for alignment in alignments],
    )
    for tree in (merge_projections(verse, sources, {}), project_single_source(verse, sources[0])):
        assert is_tree(tree.heads)
        assert all(0 <= confidence <= 1 for confidence in tree.arc_confidences)
        assert [deprel == "root" for deprel in tree.deprels] == [head == 0 for head in tree.heads]


def test_two_sources_outvote_one():
    correct, incorrect = (Alignment({(1, 0), (verb, 1), (5 - verb, 2)}, set()) for verb in (2, 3))
    verse = DependencyTree("", list("abc"), ["NOUN", "VERB", "NOUN"], [], [])
    tree = merge_projections(verse, [(SOURCE, alignment) for alignment in (incorrect, correct, correct)], {})
    assert (tree.heads, tree.deprels) == ([2, 0, 2], ["nsubj", "root", "obj"])
    assert tree.arc_confidences == pytest.approx([2 / 3] * 3)


def test_type_voting_gives_one_tag_per_type_and_token_voting_does_not():
    words = pa.array(["ko", "Ko", "ko", "ko", "ko", "ni", "!"])
    links = Alignment({(1, 0), (1, 1), (1, 2), (2, 3), (2, 6)}, set())
    votes = [Votes.from_alignments([(0, SOURCE, links)])] * 8
    by_type, by_token = (vote(words, votes) for vote in (vote_by_type, vote_by_token))
    assert [UPOS_TAGS[tag] for tag in by_type[:5].argmax(axis=1)] == ["NOUN"] * 5
    assert [UPOS_TAGS[tag] for tag in by_token[[0, 3, 4, 6]].argmax(axis=1)] == ["NOUN", "VERB", "NOUN", "PUNCT"]
    assert by_type[5].sum() == by_token[5].sum() == 0


@pytest.mark.parametrize(("source", "method"), [("source.tsv treebank.conllu", "merged"), ("parsed.conllu", "thesis")])
def test_project_trains_an_accurate_parser_from_parallel_text(directory, capsys, source, method):
    with (directory / "conf.toml").open("a") as file:
        file.write(f'[project]\nmethod = "{method}"')
    main(f"project target.tsv --source {source} --exclude exclude.txt --out out --conf conf.toml".split())
    missing_count = 2 if method == "merged" else 0
    assert f"skipped {missing_count} that it lacks" in capsys.readouterr().err
    names = [tree.name for tree in read_dependency_trees(["out/projected.conllu"])]
    assert names == [f"v{number}" for number in range(3, 200 - missing_count)]
    assert_valid_conllu((directory / "out/projected.conllu").read_text())
    main("parse evaluate gold.conllu --model out/parser --format json".split())
    scores = json.loads(capsys.readouterr().out.strip("[]\n"))
    assert min(scores["UPOS"], scores["LAS"]) > 90


@parametrize_cases(
    ("target", "source", "message"),
    {
        "different lengths": ("a\nb\nc\n", "a\nb\n", r"a\.txt has 3 lines and b\.txt has 2"),
        "ids on one side": ("1\ta\n", "a\n", "has verse ids and"),
        "nothing in common": ("1\ta\n", "2\ta\n", "no verse in common"),
        "an id twice": ("1\ta\n1\tb\n", "1\ta\n", "line 2: the id 1 is there twice"),
        "a lost tab": ("1\ta\n2 b\n3\tc\n", "1\ta\n", "line 2: expected a verse's id"),
        "a third column": ("1\ta\tb\n", "1\ta\n", "no further column"),
        "empty": ("", "a", "is empty"),
    },
)
def test_invalid_parallel_text_is_rejected(directory, target, source, message):
    (directory / "a.txt").write_text(target)
    (directory / "b.txt").write_text(source)
    with pytest.raises(SystemExit, match=message):
        main("project a.txt --source b.txt treebank.conllu --out out".split())


def test_an_excluded_id_may_have_spaces(directory):
    (directory / "a.tsv").write_text("Gen 1:1\toba\nv1\taja\nv2\tile\nv3\tigi\n")
    (directory / "exclude.txt").write_text("Gen 1:1 \nv1 v2\n")
    assert list(align_corpus("a.tsv", [["parsed.conllu"]], "exclude.txt", "out", Settings()).verses) == ["v3"]
    (directory / "exclude.txt").write_text("Gen 1:1\n")  # which must count as naming a verse
    corpus = align_corpus("a.tsv", [["parsed.conllu"]], "exclude.txt", "out", Settings())
    assert list(corpus.verses) == ["v1", "v2", "v3"]


def test_translation_reader_handles_spreadsheet_exports_and_blank_lines(tmp_path):
    (tmp_path / "a.tsv").write_bytes('\ufeffid\ttext\r\n"v1" \t"a ""b"", c"\r\n\t\r\nv2\t\r\nv3\t"d," e\r\n'.encode())
    (tmp_path / "a.txt").write_text("a\n\nb\n\n\n")
    assert read_translation(f"{tmp_path}/a.tsv") == ({"v1": 'a "b", c', "v3": '"d," e'}, None)
    assert read_translation(f"{tmp_path}/a.txt") == ({"1": "a", "3": "b"}, 3)
