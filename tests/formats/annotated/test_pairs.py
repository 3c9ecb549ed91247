import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zamler.errors import ZamlerError
from zamler.formats.annotated.pairs import read_pairs, read_word_list

PAIRS = [("vnd", "und"), ("ſeyn", "sein"), ("zuo dem", "zu dem")]
DIALECTS = {
    "tabs": "vnd\tund\nſeyn\tsein\nzuo dem\tzu dem\n",
    "Excel's CSV": "\ufeffvnd,und\r\nſeyn,sein\r\nzuo dem,zu dem\r\n",
    "semicolons and quotes": '"vnd";"und"\n"ſeyn"; "sein"\nzuo dem;zu dem',
    "quoted tabs": '"vnd"\t"und"\n"ſeyn"\t"sein"\n"zuo dem"\t"zu dem"\n',
    "a title and headings": "My pairs,\n\nOld spelling,Modern form\nvnd,und\nſeyn,sein\nzuo dem,zu dem\n",
    "columns the other way round": "id;modern;historical\n1;und;vnd\n2;sein;ſeyn\n3;zu dem;zuo dem\n",
    "blank rows and columns": "vnd,und,,\n,,,\n\n ſeyn , sein ,,\nzuo dem,zu dem,,\n,,,\n",
    "a separator line": "sep=;\nvnd;und\nſeyn;sein\nzuo dem;zu dem\n",
    "added punctuation": "vnd\tund\n\t,\nſeyn\tsein\n.\t\nzuo dem\tzu dem\n",
}
MALFORMED = {
    "one cell": ("vnd\tund\nſeyn\nvns\tuns\n", "line 2: it has no standard spelling"),
    "no old word": ("vnd,und\n\n,sein\n", "line 3: it has no old spelling"),
    "a cell too many": ("vnd,und\nvns,uns\nja,ja,wohl\n", "line 3: it has 3 cells"),
    "an open quotation": ('vnd,und\n"vns,uns\n', "line 2: .* quotation mark"),
    "no count": ("vnd\tund\tKON\n", "line 1: 'KON' is not a count"),
    "a fraction": ("old,new,count\nvnd,und,2.5\n", "line 2: '2.5' is not a count"),
    "spaces": ("vnd und\n", "line 1: .* tabs, commas or semicolons"),
    "a column short": ("modern,count\nund,3\n", "line 1: the headings lack a column such as 'historical'"),
    "nothing": ("\n\n", "it has no words"),
    "only headings": ("old,new\n", "it has no words"),
}


@pytest.fixture(scope="module")
def save_file(tmp_path_factory):
    def save(content, name="pairs.csv"):
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


def list_pairs(pairs):
    return list(zip(pairs.words.to_pylist(), pairs.forms.to_pylist(), strict=True))


@pytest.mark.parametrize("text", DIALECTS.values(), ids=list(DIALECTS))
def test_every_dialect_yields_the_same_pairs(save_file, text):
    pairs = read_pairs(save_file(text))
    assert list_pairs(pairs) == PAIRS
    assert pairs.is_running_text


@pytest.mark.parametrize(("text", "message"), MALFORMED.values(), ids=list(MALFORMED))
def test_malformed_row_is_reported_with_its_line_number(save_file, text, message):
    with pytest.raises(ZamlerError, match=f"pairs.csv: {message}"):
        read_pairs(save_file(text))


def test_count_column_marks_pairs_as_not_running_text(save_file):
    pairs = read_pairs(save_file('historical,modern,lemma,century,count\nyt,it,it,15,"1,204"\nys,is,be,16,3.0\n'))
    assert (pairs.counts.tolist(), pairs.is_running_text) == ([1204, 3], False)
    assert (pairs.lemmas.to_pylist(), pairs.notes.to_pylist()) == (["it", "be"], ["15", "16"])


def test_a_lone_quotation_mark_between_tabs_is_a_token(save_file):
    assert list_pairs(read_pairs(save_file('"\t"\nvnd\tund\n"\t"\n'))) == [('"', '"'), ("vnd", "und"), ('"', '"')]


CELL = st.from_regex(r"[xyþ]([xy,;\"' ]{0,4}[xy])?", fullmatch=True)


@given(st.lists(st.tuples(CELL, CELL), min_size=1), st.sampled_from("\t,;"), st.booleans())
def test_output_of_the_csv_module_round_trips(save_file, rows, separator, quotes_all):
    output = io.StringIO()
    csv.writer(output, delimiter=separator, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL).writerows(
        [("old", "new"), *rows]
    )
    assert list_pairs(read_pairs(save_file(output.getvalue()))) == rows


def test_word_lists_may_be_compressed_and_have_counts(save_file):
    lists = [save_file(gzip.compress(b"und\nzu dem\nsein\n"), "a.gz"), save_file("der 120\ndie 95\n", "b.txt")]
    word_list = read_word_list([*lists, save_file("Word;Frequency\r\ndas;7\r\n")])
    assert word_list.words.to_pylist() == ["und", "zu dem", "sein", "der", "die", "das"]
    assert word_list.counts.tolist() == [1, 1, 1, 120, 95, 7]
    with pytest.raises(ZamlerError, match=r"a\.gz: it cannot be unpacked"):
        read_word_list([save_file("und\n", "a.gz")])
