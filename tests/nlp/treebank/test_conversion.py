import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import parametrize_cases
from tests.support.treebank_agreement import compare_conversions
from zamler import ZamlerError, fold
from zamler.formats.annotated.gold import read_gold
from zamler.formats.annotated.penn_trees import Leaf, PennTree, parse_penn_trees
from zamler.nlp.treebank.alignment import GAP_SCORE, MATCH_SCORE, MISMATCH_SCORE, align_locally, align_words
from zamler.nlp.treebank.conversion import convert_trees
from zamler.nlp.treebank.gold_export import convert_directory
from zamler.settings import Settings
from zamler.util.arrays import join_lines

TREES = """( (CODE <P_1>))

( (IP-MAT (NP-SBJ (PRO er)) (VBF zitst) (PP (P oyf@) (NP (D @n) (N dakh)))
          (NP-ACC *T*-1) (ADVP (ADV shabes^Sabbath)) (PUNC %EXCL%))
  (ID TEXT,1.2))
"""


def convert_leaves(leaves, **options):
    [sentence] = convert_trees(parse_penn_trees(f"( (IP {leaves}))"), **options)
    return " ".join(f"{word.script}/{word.tag}" for word in sentence.words)


@parametrize_cases(
    ("leaves", "words"),
    {
        "pieces are joined": ("(VBF meyns@) (NP-SBJ (PRO @tu))", "מײנסטו/VBF~PRO"),
        "three pieces": ("(RP oys@) (TO @tsu@) (VB @geyn)", "אױסצוגײן/RP~TO~VB"),
        "du leans on its verb": ("(MDF vest) (PRO du) (C az) (PRO du)", "װעסטו/MDF~PRO אַז/C דו/PRO"),
        "a clitic": ("(PRO 'kh) (HVF hob)", "כ'האָב/PRO~HVF"),
        "a phrase is one word": ("(WADV vi_azoy)", "װיִאַזױ/WADV"),
        "unless it is printed apart": ("(Q a_sakh)", "אַ/D סך/Q"),
        "a speaker": ("(META (NPR dovid-noyekh:))", "דוד/NPR נח/NPR :/PUNC"),
        "Hebrew origin, inflected": ("(N mayses) (VBN geganvet)", "מעשׂיות/N געגנבֿעט/VBN"),
        "known to be Hebrew": ("(CONJ oder) (H oder)", "אָדער/CONJ אָדר/H"),
        "no words": ("(C 0) (NP *pro*) (CODE {COM:x}) (N-1 tog^day)", "טאָג/N"),
        "restored letters": ("(N {to}g) (N kind{er}) (NP-SBJ {...})", "טאָג/N קינדער/N"),
        "numbers and foreign words": ("(NUM 1648) (ADJ 18tn) (FW Montag)", "1648/NUM 18טן/ADJ Montag/FW"),
        "Hebrew by its letters": ("(N mlkhmut)", "מלחמות/N"),
    },
)
def test_leaves_become_written_words(leaves, words):
    assert convert_leaves(leaves) == words


def test_split_phrases_numbers_the_tags_of_the_words():
    assert convert_leaves("(WADV vi_azoy)", split_phrases=True) == "װי/WADV_S0 אַזױ/WADV_S1"


LEAF = st.builds(Leaf, st.sampled_from(["N", "PRO$", "DR+P"]), st.sampled_from(["tog", "@n", '"', "a_b^c"]))
NODE = st.recursive(LEAF, lambda nodes: st.lists(nodes, min_size=1, max_size=3))


@given(st.lists(NODE, max_size=3), st.sampled_from([" ", "\n\t"]))
def test_parser_returns_the_leaves_of_any_tree(trees, space):
    def format_node(node):
        return (
            f"({node.tag} {node.word})"
            if isinstance(node, Leaf)
            else f"(NP{space}{space.join(map(format_node, node))})"
        )

    def list_leaves(node):
        return [node] if isinstance(node, Leaf) else [leaf for child in node for leaf in list_leaves(child)]

    text = "\n".join(f"( {format_node(tree)}{space}(ID t{index}))" for index, tree in enumerate(trees))
    assert list(parse_penn_trees(text)) == [
        PennTree(f"t{index}", list_leaves(tree)) for index, tree in enumerate(trees)
    ]


@parametrize_cases(
    ("text", "message"),
    {
        "empty": ("", "it has no trees"),
        "cut short": (TREES[:-4], "line 3: the tree"),
        "a bracket too many": (TREES + ")", "line 6: '\\)' stands"),
    },
)
def test_a_bad_file_is_named_and_nothing_is_written(tmp_path, text, message):
    (tmp_path / "a.psd").write_text(TREES)
    (tmp_path / "b.psd").write_text(text)
    with pytest.raises(ZamlerError, match=f"b.psd: {message}"):
        convert_directory(str(tmp_path), str(tmp_path / "gold"), Settings(), None, None)
    assert not (tmp_path / "gold").exists()


def test_the_command_writes_gold_and_checks_it_against_an_edition(command, tmp_path):
    (tmp_path / "1920e-text.psd").write_bytes(("\ufeff" + TREES).replace("\n", "\r\n").encode())
    (tmp_path / "1620e-old.psd").write_text(TREES)
    (tmp_path / "1920e-text.txt").write_text("אַ הקדמה. ער זיצט אויפ'ן דאך שבת!")
    result = command("treebank", tmp_path, "--out", "gold", "--editions", tmp_path, "--format", "json", cwd=tmp_path)
    assert json.loads(result.stdout) == [{"text": "1920e-text", "sentences": 1, "words": 5, "as printed": 80}]
    [sentence] = read_gold(str(tmp_path / "gold"))
    assert (" ".join(sentence.words), sentence.tags) == ("ער זיצט אױפֿן דאַך שבת !", "PRO VBF P~D N ADV PUNC".split())
    with (tmp_path / "gold/reports/editions.csv").open(encoding="utf-8-sig") as report:
        assert list(csv.reader(report))[1:] == [["1920e-text", "oyfn", "אױפֿן", "אויפ'ן", "1"]]


@given(*[st.lists(st.integers(0, 2), min_size=1, max_size=6)] * 2)
def test_smith_waterman_finds_the_best_local_alignment(source, target):
    def compute_best_score(i, j):
        if i == len(source) or j == len(target):
            return 0
        diagonal_score = compute_best_score(i + 1, j + 1) + (MATCH_SCORE if source[i] == target[j] else MISMATCH_SCORE)
        return max(
            0, diagonal_score, compute_best_score(i + 1, j) + GAP_SCORE, compute_best_score(i, j + 1) + GAP_SCORE
        )

    pairs = [(i, j) for i, j in enumerate(align_locally(np.array(source), np.array(target))) if j >= 0]
    skipped = pairs[-1][0] - pairs[0][0] + pairs[-1][1] - pairs[0][1] + 2 - 2 * len(pairs) if pairs else 0
    score = sum(MATCH_SCORE if source[i] == target[j] else MISMATCH_SCORE for i, j in pairs) + GAP_SCORE * skipped
    assert score == max(compute_best_score(i, j) for i in range(len(source)) for j in range(len(target)))


def test_long_text_is_aligned_after_a_preface_and_across_a_gap():
    words = [f"w{number}" for number in np.random.default_rng(0).integers(0, 300, 3000)]
    edition = ["preface"] * 2000 + words[:1000] + ["note"] * 20 + words[1000:]
    assert align_words(words, edition).tolist() == [index + 2000 + 20 * (index >= 1000) for index in range(3000)]


def test_conversion_agrees_with_the_authors_and_has_more_attested_hebrew_spellings(data, corpus):
    vocabulary = set(fold(join_lines(corpus.words.dictionary)).split("\n"))
    shared, tags, words, *hebrew = (row["per cent"] for row in compare_conversions(vocabulary, data / "ppchy"))
    assert min(shared, tags, words) >= 98
    assert hebrew[0] > hebrew[1]
    assert hebrew[2] > hebrew[3]
