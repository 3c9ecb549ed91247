from zamler.formats.annotated.penn_trees import Leaf, parse_penn_trees


def test_restored_letters_are_words_and_comments_are_not():
    [tree] = parse_penn_trees("( (IP (P {oyf}) (N {ta}g) (NP {COM:name_omitted}) (CODE {x}) (C 0) (NP *pro*)) (ID t1))")
    assert tree.leaves == [Leaf("P", "{oyf}"), Leaf("N", "{ta}g")]
