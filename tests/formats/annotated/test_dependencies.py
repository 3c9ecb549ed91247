from dataclasses import replace

from zamler.formats.annotated.dependencies import (
    UNKNOWN_HEAD,
    DependencyTree,
    format_conllu_trees,
    read_dependency_trees,
)

TREE = DependencyTree("", ["ער", "קומט"], ["PRON", "VERB"], [UNKNOWN_HEAD, 0], ["nsubj", "root"])


def test_writer_fills_ids_heads_and_confidences():
    scored_tree = replace(TREE, name="a/b c", tag_confidences=[0.5, 1.0], arc_confidences=[0.25, 0.999])
    template = "# sent_id = {}\n# text = ער קומט\n"
    template += "1\tער\t_\tPRON\t_\t_\t_\tnsubj\t_\t{}\n2\tקומט\t_\tVERB\t_\t_\t0\troot\t_\t{}\n\n"
    assert list(format_conllu_trees([scored_tree, TREE], sentences_before=7)) == [
        template.format("a_b_c", "ArcConfidence=0.25|Confidence=0.50", "ArcConfidence=1.00|Confidence=1.00"),
        template.format(9, "_", "_"),
    ]


def test_trees_round_trip_and_are_numbered_across_batches(tmp_path):
    (tmp_path / "trees.conllu").write_text("".join(format_conllu_trees([TREE] * 1001)))
    assert read_dependency_trees([str(tmp_path)]) == [replace(TREE, name=str(number)) for number in range(1, 1002)]
