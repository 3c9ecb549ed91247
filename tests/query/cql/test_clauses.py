"""`<s/>`, `containing`, `cut` and `expand`. Random combinations of them are in test_matcher.py."""

from tests.query.corpora import InMemoryCorpus, build_tagged_table, index_text, parse_sentences
from tests.support.oracles import parametrize_cases
from zamler.query.search import Search

CORPUS = index_text('ער זאָגט " גוט "\nדער אַלטער/ADJ מאַן/N גייט\nדער מאַן/N און דער גוטער/ADJ מאַן/N')
FIRST, SECOND, THIRD = 'ער זאָגט " גוט "', "דער אַלטער מאַן גייט", "דער מאַן און דער גוטער מאַן"


@parametrize_cases(
    ("query", "expected"),
    {
        "every sentence": ("<s/>", [FIRST, SECOND, THIRD]),
        "containing a word": ('<s/> containing "מאן"', [SECOND, THIRD]),
        "containing a bare word, in capitals": ("<s/> CONTAINING geyt", [SECOND]),
        "containing no match": ('<s/> !containing [tag="ADJ"] [tag="N"]', [FIRST]),
        "the shortest span that contains": ('der []+ containing "און" within s', ["דער מאַן און"]),
        "cut": ('[tag="ADJ"] [tag="N"] cut 1', ["אַלטער מאַן"]),
        "cut after a phrase": ("der man cut 10", ["דער מאַן"]),
        "expand merges equal hits": ('[tag="N"] expand to s', [SECOND, THIRD]),
        "expand after a phrase": ("geyt expand to s", [SECOND]),
        "expand left": ('[tag="ADJ"] expand left to s;', ["דער אַלטער", "דער מאַן און דער גוטער"]),
        "cut, then expand right": ('[tag="ADJ"] cut 1 expand right to s', ["אַלטער מאַן גייט"]),
        "an escaped quotation mark": (r'[word="\""] [] within s', ['" גוט']),
        "a doubled quotation mark": ('[word=""""] [] within s', ['" גוט']),
    },
)
def test_clause_gives_expected_hits(query, expected):
    assert Search(CORPUS, query).concordance()["hit"].to_pylist() == expected


def test_labels_keep_their_tokens_after_expansion():
    rows = Search(CORPUS, 'a:[tag="ADJ"] expand to s').frequencies("a.word", "matchend.word").to_pylist()
    assert [tuple(row.values()) for row in rows] == [("אַלטער", "גייט", 1), ("גוטער", "מאַן", 1)]


def test_cut_applies_across_segments_and_to_every_view():
    texts = {"a": "x x", "b": "x x x", "c": "x"}
    corpus = InMemoryCorpus(
        *(build_tagged_table({book: parse_sentences(texts[book]) for book in books}) for books in ("b", "ac"))
    )
    search = Search(corpus, "x cut 3")
    assert search.frequencies("book").to_pylist() == [{"book": "a", "hits": 2}, {"book": "b", "hits": 1}]
    assert (search.count(), search.by_year()["hits"].to_pylist()) == (3, [3])
    assert search.notices == ["`cut` keeps the first 3 of 6 hits"]
    assert Search(corpus, "x cut 6").notices == []
