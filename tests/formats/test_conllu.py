import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.formats.readers.conllu_text import read_conllu_text


def format_row(word_id, form, misc="_"):
    return "\t".join([str(word_id), form, *"_" * 7, misc]) + "\n"


def read_paragraphs(text):
    return {book.doc_id: book.pages[0].text.split("\u2029\n") for book in read_conllu_text(text)}


@parametrize_cases(
    ("comments", "doc_ids"),
    {
        "an id and then none": (["# newdoc id = first", "# newdoc"], ["first", "2"]),
        "no ids": (["# newdoc", "# newdoc", "#newdoc id ="], [None, "2", "3"]),
        "the first has no comment": (["# sent_id = 1", "# newdoc_id = next"], [None, "next"]),
        "a number that is an id": (["# newdoc id = 1", "# newdoc", "# newdoc id = 2"], ["1", "3", "2"]),
    },
)
@pytest.mark.parametrize("blank_line", ["\n", ""])
def test_newdoc_begins_a_book(comments, doc_ids, blank_line):
    text = "".join(f"{comment}\n{format_row(1, f'w{index}')}{blank_line}" for index, comment in enumerate(comments))
    assert read_paragraphs(text) == {doc_id: [f"w{index}"] for index, doc_id in enumerate(doc_ids)}


def test_misc_attributes_are_matched_whole():
    text = format_row(1, "a", "CorrectSpaceAfter=No") + format_row(2, "b", "X=1|SpaceAfter=No") + format_row(3, ":")
    assert read_paragraphs(text + format_row(4, "c", "NewPar=Yes")) == {None: ["a b:", "c"]}


def test_conllu_plus_columns_are_read_by_name():
    text = "# global.columns = ID UPOS FORM PARSEME:MWE\n1\tPRON\tער\t*\n2\tVERB\tקומט\t*\n"
    assert read_paragraphs(text) == {None: ["ער קומט"]}
    with pytest.raises(ZamlerError, match=r"line 2: global\.columns must name"):
        read_paragraphs("# global.columns = FORM UPOS\nער\tPRON\n")


TOKENS = st.tuples(st.sampled_from(["ער", "#", "10 000", "a=b"]), st.integers(1, 3), st.booleans(), st.booleans())


@given(st.lists(st.lists(TOKENS, min_size=1, max_size=4), min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_book_text_consists_of_surface_tokens(sentences, line_end):
    text, expected = "", []
    for tokens in sentences:
        word_count = 0
        for form, part_count, has_space, has_empty_node in tokens:
            text += format_row(f"{word_count}.1", "elided") * has_empty_node
            word_ids = range(word_count + 1, (word_count := word_count + part_count) + 1)
            token_id = f"{word_ids[0]}-{word_count}" if part_count > 1 else word_count
            text += format_row(token_id, form, "_" if has_space else "SpaceAfter=No")
            text += "".join(format_row(word_id, "part") for word_id in word_ids if part_count > 1)
        text += "\n"
        expected.append("".join(form + " " * has_space for form, _, has_space, _ in tokens).strip())
    assert read_paragraphs(text.replace("\n", line_end)) == {None: expected}


def test_real_treebank_text_equals_its_text_comments(data):
    text = (data / "yitb/yi_yitb-ud-dev.conllu").read_text("utf-8")
    assert read_paragraphs(text) == {None: re.findall("^# text = (.*)", text, re.MULTILINE)}
