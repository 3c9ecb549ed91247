import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.query.corpora import InMemoryCorpus, build_tagged_table, index_text, parse_sentences
from tests.support.oracles import parametrize_cases
from zamler.query.cql.lexer import QueryError
from zamler.query.cql.parser import parse_query
from zamler.query.search import Search

FRAGMENTS = [
    *"[](){}|&!=:.,?*+%\"'\\<>; 1a",
    "::",
    "tag",
    "word",
    "year",
    '"N"',
    '"["',
    "within s",
    "<s>",
    "%cd",
    "בוך",
    "[]",
    "a:",
    "<s/>",
    " containing ",
    " cut ",
    " expand to s",
]
CORPUS = index_text("a/N בוך/N")


@parametrize_cases(
    ("query", "message"),
    {
        "an unclosed bracket": ('[tag="N" ☞[tag="V"]', r"expected \]"),
        "an unclosed quotation": ('[tag=☞"N]', "never closed"),
        "no quotation marks": ("[tag=☞N]", "in quotation marks"),
        "no brackets": ('☞tag="N"', "square brackets"),
        "an unknown attribute": ('[☞lemma="x"]', "word, folded, roman"),
        "a bad regex": ('[word=☞"a)|(b"]', "RE2"),
        "a back-reference": ('[word=☞"(a)\\1"]', "RE2"),
        "an unknown flag": ('[word="a"☞%x]', "the flags are"),
        "an unknown label": ("a:[] [] :: a.word = ☞b.word", "label 'b'"),
        "a label on a group": ("a:☞([] [])", "marks one token"),
        "whose attribute": ('[] :: ☞tag = "N"', "match.tag"),
        "unlike attributes": ("a:[] b:[] :: a.word = ☞b.tag", "same attribute"),
        "counts in the wrong order": ("[]☞{3,1}", "lower count first"),
        "a gap that is too long": ("[]☞{0,9999}", "500"),
        "too much repetition": ("☞([]{0,400}){400}", "1,000 tokens"),
        "too deep": ("(" * 30 + "☞" + "(" * 900, "30 deep"),
        "within what": ("[] within ☞p", "within s"),
        "nothing to find": ("☞<s>", "from 1 to 500"),
        "cut to nothing": ("[] cut ☞0", "at least 1"),
        "clauses out of order": ("[] expand to s ☞cut 5", "`cut` is out of place"),
        "containing after within": ('[] within <s/> ☞containing "a"', "`containing` is out of place"),
        "containing in brackets": ('(<s/> ☞containing "a") []', "`containing` is out of place"),
        "a label from containing": ("<s/> containing a:[] :: ☞a.word = match.word", "label 'a'"),
        "expansion by tokens": ("[] expand to ☞5", "only `expand to s`"),
        "within some sentences": ("bukh within ☞3 s", "within s"),
        "negated within": ("[] !☞within s", "`within`"),
        "an operator in a test": ('[word ☞contains "a"]', "keyword `contains`"),
        "sorting a bare word": ("bukh ☞sort by word", "keyword `sort`"),
        "an operator after a Yiddish word": ("בוך ☞overlap sefer", "keyword `overlap`"),
        "BlackLab's literal": ('[] ☞l"."', "%l"),
        "BlackLab's function": ('☞rspan("a", "full")', r"function rspan\(\)"),
        "meet and union": ('☞MU(meet "a" "b" 1 5)', "keyword `MU`"),
        "a trailing wildcard in CQL": ('☞אַרײַן* [tag="N"]', r'\[folded="אַרײַן\.\*"\]'),
        "a leading wildcard in CQL": ('[tag="D"] *☞dik', r'\[roman="\.\*dik"\]'),
        "cut short": ("[] | ☞", "expected a word"),
    },
)
def test_syntax_error_reports_its_position(query, message):
    with pytest.raises(QueryError, match=message) as error_info:
        parse_query(query.replace("☞", ""))
    assert error_info.value.position == query.index("☞")


@pytest.mark.parametrize(
    "keyword", "overlap OVERLAP sort count meet union TAB diff join intersect subset where not matches reduce _".split()
)
def test_unquoted_keyword_is_rejected_by_name(keyword):
    with pytest.raises(QueryError, match=f"keyword `{keyword}`"):
        parse_query(f"[] {keyword} []")
    assert Search(index_text(f"a {keyword} b"), f'[] "{keyword}" []').count() == 1


def test_keywords_are_words_in_a_phrase_and_where_they_are_yiddish():
    assert Search(index_text("not cut by size"), "not cut by size").count() == 1
    assert Search(index_text("אין אָן טאָ האָסט ."), "in on to host []").count() == 1


@parametrize_cases(
    ("query", "message"),
    {
        "a prefix of tags": ('[tag=☞"V"]', r"no tag 'V'; the nearest are VB, .*V\.\*. matches all"),
        "lower case": ('[tag=☞"adj"]', "no tag 'adj'; the nearest is ADJ"),
        "a phrase label": ('[tag=☞"NP-SBJ"]', "no tag 'NP-SBJ'; the nearest are N, "),
        "among valid tags": ('[] [tag!=☞"N|VBZ"]', "no tag 'VBZ'; the nearest are VB"),
        "a part of a fused tag": ('[wholetag=☞"RP~VVN"]', "no tag 'RP~VVN'"),
        "a regular expression": ('[pos=☞"adj.*"]', "no tag matches 'adj.*; the nearest is ADJ"),
        "in a constraint": ('a:[] :: a.upos = ☞"NOUNS"', "no universal tag 'NOUNS'; the nearest are NOUN"),
        "a region": ('[region=☞"head"]', "no region 'head'; the nearest are header"),
    },
)
def test_unknown_tag_is_rejected_with_suggestions(query, message):
    with pytest.raises(QueryError, match=message) as error_info:
        Search(CORPUS, query.replace("☞", ""))
    assert error_info.value.position == query.index("☞")


def test_valid_tags_are_those_of_the_index_and_its_tagset():
    assert Search(CORPUS, '[tag="VBN"] | [wholetag="RP~VBN"] | [tag="W.*"] | [wholetag=".*~VB"]').count() == 0
    universal_corpus = index_text("a/NOUN b/VERB c/custom")
    assert Search(universal_corpus, '[tag="custom|ADP"]').count() == 1
    with pytest.raises(QueryError, match=r"no tag 'N'; the nearest are .*NOUN"):
        Search(universal_corpus, '[tag="N"]')


def test_valid_relations_are_those_of_the_index_and_the_universal_ones():
    parsed = build_tagged_table({"book": parse_sentences("a b")}).append_column("deprels", pa.array(["nmod:poss root"]))
    corpus = InMemoryCorpus(parsed.append_column("heads", pa.array([bytes([0, 0, 0, 2, 0, 0, 0, 0])])))
    assert Search(corpus, '[deprel="nmod:poss|obj"]').count() == 1
    with pytest.raises(QueryError, match="no relation 'subj'; the nearest are csubj, nsubj"):
        Search(corpus, '[deprel="subj"]')


def test_error_caret_skips_combining_marks():
    with pytest.raises(QueryError) as error_info:
        parse_query('[word="אַ" tag="N"]')
    assert str(error_info.value).splitlines() == [
        "expected ], at character 12:",
        '  [word="אַ" tag="N"]',
        " " * 12 + "^",
    ]


@pytest.mark.parametrize("query", ["", " \u200f", "a" * 5000, "\udcff"])
def test_empty_overlong_or_undecodable_query_is_rejected(query):
    with pytest.raises(QueryError, match="query"):
        parse_query(query)


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=9).map("".join) | st.text())
def test_any_text_gives_valid_hits_or_a_located_error(query):
    try:
        search = Search(CORPUS, query)
        hits = search.concordance(None)["hit"].to_pylist()
    except QueryError as error:
        assert_error_points_into_query(error, query)
    else:
        assert len(set(hits)) == len(hits) == search.count()
        assert set(hits) <= {"a", "בוך", "a בוך"}


def assert_error_points_into_query(error, query):
    assert error.query in ("", query)
    assert 0 <= error.position <= len(error.query)
    assert str(error).endswith("^") == bool(error.query)
