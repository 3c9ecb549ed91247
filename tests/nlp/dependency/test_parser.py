import gzip
import json

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import zamler
from tests.nlp.dependency.toy_treebank import is_tree, write_toy_files
from tests.support.oracles import assert_valid_conllu, parametrize_cases
from zamler.cli import main
from zamler.formats.annotated.dependencies import DependencyTree, format_conllu_trees, read_dependency_trees
from zamler.nlp.dependency.scoring import compute_official_scores
from zamler.nlp.dependency.segmenter import Segmenter
from zamler.nlp.dependency.spanning_tree import find_maximum_spanning_tree

ROW = "{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t_\n"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    write_toy_files(directory := tmp_path_factory.mktemp("parser"))
    main(
        [
            "parse",
            "train",
            f"{directory}/treebank.conllu",
            "--out",
            f"{directory}/m",
            "--conf",
            f"{directory}/conf.toml",
        ]
    )
    return directory


@given(st.integers(1, 7).flatmap(lambda words: arrays(float, (words, words + 1), elements=st.integers(-9, 9))))
def test_spanning_tree_matches_networkx_and_has_one_root(scores):
    heads, words = find_maximum_spanning_tree(scores), range(1, len(scores) + 1)
    graph = nx.DiGraph()
    for word in words:  # each root costs more than any tree can gain
        graph.add_weighted_edges_from((head, word, 300 + scores[word - 1, head]) for head in words if head != word)
        graph.add_edge(0, word, weight=100 + scores[word - 1, 0])
    best_score = sum(scores[word - 1, head] for head, word in nx.maximum_spanning_arborescence(graph).edges)
    assert is_tree(heads)
    assert scores[np.arange(len(heads)), heads].sum() == best_score


def test_parser_learns_a_toy_grammar(directory):
    [tree] = zamler.parse("the king finds old boat.", directory / "m/parser")
    assert tree.tags == ["DET", "NOUN", "VERB", "ADJ", "NOUN", "PUNCT"]
    assert (tree.heads, tree.deprels) == ([2, 3, 0, 5, 3, 3], ["det", "nsubj", "root", "amod", "obj", "punct"])
    assert [token.tag for token in zamler.tag([tree.words], directory / "m/tagger")[0]] == tree.tags


@given(st.lists(st.lists(st.sampled_from(["the", "dog", "sees", ".", "בוך", ""]), max_size=12), max_size=4))
def test_any_sentence_gets_one_tree(directory, sentences):
    trees = zamler.parse(sentences, directory / "m/parser")
    assert [tree.words for tree in trees] == sentences
    for tree in (tree for tree in trees if tree.words):
        assert is_tree(tree.heads)
        assert [deprel == "root" for deprel in tree.deprels] == [head == 0 for head in tree.heads]


def test_sentence_longer_than_a_window_is_one_valid_tree(directory, capsys):
    (directory / "long.txt").write_text("dog " * 700 + "\n\nthe cat sees.")
    main(["parse", "apply", f"{directory}/long.txt", "--model", f"{directory}/m/parser"])
    (directory / "long.conllu").write_text(output := capsys.readouterr().out)
    assert_valid_conllu(output)
    assert [(len(tree.words), is_tree(tree.heads)) for tree in read_dependency_trees([f"{directory}/long.conllu"])] == [
        (700, True),
        (4, True),
    ]


def test_fine_tuning_learns_another_language(directory, capsys):
    line = f"parse evaluate {directory}/gold.conllu --model {directory}/m/parser --conf {directory}/conf.toml"
    scores = []
    for options in ([], ["--folds", "2"]):
        main([*line.split(), "--format", "json", *options])
        scores.append(json.loads(capsys.readouterr().out.strip("[]\n")))
    assert scores[0]["LAS"] < 90 < scores[1]["LAS"]


def test_scores_count_punctuation_and_ignore_subtypes():
    gold = DependencyTree(
        "1", ["a", "b c", "d", "."], ["NOUN", "VERB", "NOUN", "PUNCT"], [2, 0, 2, 2], "nsubj root obl:x punct".split()
    )
    predicted = DependencyTree("1", gold.words, ["X", *gold.tags[1:]], [2, 0, 2, 3], "obj root obl punct".split())
    assert compute_official_scores([gold], [predicted]) == {"words": 4, "UPOS": 75, "UAS": 75, "LAS": 50}


def test_reader_handles_ranges_empty_nodes_and_gzip(tmp_path):
    rows = [("1-2", "du", *"___"), (1, "de", "ADP", 3, "case"), (2, "le", "DET", "_", "_"), (2.1, "x", *"___")]
    text = "\ufeff# sent_id = a\n" + "".join(ROW.format(*row) for row in [*rows, (3, "pain", "NOUN", 0, "root")])
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode()))
    [tree] = read_dependency_trees([str(tmp_path)])
    assert (tree.name, tree.words, tree.heads) == ("a", ["de", "le", "pain"], [3, -1, 0])
    assert tree.contractions == [("du", ["de", "le"])]
    assert_valid_conllu("".join(format_conllu_trees([tree])))


@parametrize_cases(
    ("rows", "message"),
    {
        "a head outside": ([(1, "a", "X", 2, "dep")], "line 1: the head '2'"),
        "its own head": ([(1, "a", "X", 1, "dep")], "line 1: the head '1'"),
        "no blank line": ([(1, "a", "X", 0, "root")] * 2, "line 2: expected word 2"),
        "no tag": ([(1, "a", "_", 0, "root")], "needs a form, and a UPOS"),
        "nothing": ([], "no sentences"),
    },
)
def test_invalid_treebank_is_rejected(tmp_path, rows, message):
    (tmp_path / "a.conllu").write_text("".join(ROW.format(*row) for row in rows))
    with pytest.raises(zamler.ZamlerError, match=message):
        read_dependency_trees([f"{tmp_path}/a.conllu"])


def test_segmenter_follows_the_treebank():
    words = ["l'", "de", "le", "n't", "-il", "học sinh"]
    segmenter = Segmenter.from_trees([DependencyTree("", words, [], [], [], contractions=[("du", ["de", "le"])])] * 5)
    assert segmenter.segment_tokens("L’eau du don't dit-il Học sinh học".split()) == (
        "L' eau de le do n't dit -il Học_sinh học".split()
    )


def test_training_rejects_an_initial_model_of_another_type(directory):
    with pytest.raises(SystemExit, match="is a letter-marker, not a parser or a small tagger"):
        main(
            [
                "parse",
                "train",
                f"{directory}/treebank.conllu",
                "--from",
                "yiddish-translit",
                "--out",
                f"{directory}/other",
            ]
        )


def test_parsing_rejects_a_tagger_model():
    with pytest.raises(zamler.ZamlerError, match="not a parser"):
        zamler.parse("a", "yiddish")
