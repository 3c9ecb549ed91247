import re
import time

import pytest

from tests.query.corpora import InMemoryCorpus, build_tagged_table, index_text
from tests.query.oracle import (
    BOOKS,
    HEADERS,
    ORIGINALS,
    RandomQuery,
    generate_books,
    get_norm,
    list_hit_locations,
    split_regions,
)
from tests.support.oracles import parametrize_cases
from zamler import ZamlerError
from zamler.query.index import dictionary, layout, matcher, predicates, segment, starts
from zamler.query.search import Search

# Thresholds that make the matcher treat a small segment like a large one with rare, common or mixed words.
MODES = {"sparse": (0, 0, 0, 1), "dense": (10**6, 10**6, 10**6, 1), "mixed": (2, 8, 40, 2)}


def list_hits(corpus, query, strategy="standard"):
    return Search(corpus, query, strategy).concordance(None)["hit"].to_pylist()


def build_random_corpus(monkeypatch, mode, seed):
    thresholds = (
        (predicates, "SPARSITY_RATIO"),
        (starts, "_MIN_ANCHOR_SELECTIVITY"),
        (starts, "_MIN_POSTINGS_SELECTIVITY"),
        (matcher, "_COMPACTION_RATIO"),
    )
    monkeypatch.setattr(predicates, "_NARROW_RANGE_RATIO", 2)
    for (module, name), value in zip(thresholds, MODES[mode], strict=True):
        monkeypatch.setattr(module, name, value)
    for module in (layout, dictionary):
        monkeypatch.setattr(module, "WORDS_PER_BLOCK", 3)
    for module in (layout, segment):
        monkeypatch.setattr(module, "SENTENCES_PER_BLOCK", 4)
    books = generate_books(seed, (13, 1, 9, 12))
    segments = (
        build_tagged_table({book: books[book] for book in doc_ids}, HEADERS, get_norm) for doc_ids in ("abd", "c")
    )
    return InMemoryCorpus(*segments, books=BOOKS, originals=ORIGINALS), split_regions(books)


def get_omitted_count(search, omission):
    return sum(map(int, re.findall(rf"(\d+) hit\(s\) in (?:\d+ )?{omission}", "\n".join(search.notices))))


def assert_hits_match_oracle(monkeypatch, mode, seeds):
    (corpus, regions), nonempty_count = build_random_corpus(monkeypatch, mode, seeds[0]), 0
    for seed in seeds:
        query, originals = RandomQuery(seed), {} if seed % 3 else ORIGINALS
        if nonempty_count % 5 == 0:
            corpus.reopen_segments()
        search = Search(corpus, query.text, query.strategy, duplicates=not originals, log_notices=False)
        expected = query.list_expected_hits(regions, originals)
        assert (list_hit_locations(search.concordance(None)), search.count()) == (expected, len(expected)), (
            query.text,
            query.strategy,
        )
        assert list_hit_locations(search.concordance(3, 2)) == expected[2:5]
        for omission in ("header", "duplicate"):
            expected_count = query.count_omitted_hits(regions, originals, omission)
            assert get_omitted_count(search, omission) == expected_count, query.text
        nonempty_count += bool(expected)
    assert nonempty_count > len(seeds) / 2


@pytest.mark.parametrize("mode", MODES)
def test_random_queries_match_oracle(monkeypatch, mode):
    first_seed = 700 * list(MODES).index(mode)
    assert_hits_match_oracle(monkeypatch, mode, range(first_seed, first_seed + 700))


@pytest.mark.parametrize("mode", MODES)
def test_random_queries_report_every_match_lost_to_the_length_limit(monkeypatch, mode):
    corpus, regions = build_random_corpus(monkeypatch, mode, seed=1)
    max_length, limited_count = 2, 0
    for module in (matcher, starts):
        monkeypatch.setattr(module, "MAX_MATCH_LENGTH", max_length)
    for query in map(RandomQuery, range(200)):
        if "containing" not in query.text and query.has_longer_match(regions, max_length):
            notices = Search(corpus, query.text, query.strategy, duplicates=True).notices
            assert any("cut this search" in notice for notice in notices), query.text
            limited_count += 1
    assert limited_count > 20


@pytest.mark.oracle
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("first_seed", range(10_000, 15_000, 1_000))
def test_many_more_random_queries_match_oracle(monkeypatch, mode, first_seed):
    assert_hits_match_oracle(monkeypatch, mode, range(first_seed, first_seed + 1_000))


@parametrize_cases(
    ("strategy", "expected"),
    {
        "standard": ("standard", "012 3"),
        "shortest": ("shortest", "2 3"),
        "longest": ("longest", "0123"),
        "traditional": ("traditional", "012 12 2 3"),
        "all": ("all", "012 0123 12 123 2 23 3"),
    },
)
def test_strategy_selects_among_overlapping_spans(strategy, expected):
    hits = list_hits(index_text("0/ADJ 1/ADJ 2/N 3/N"), '[tag="ADJ"]* [tag="N"]+', strategy)
    assert [hit.replace(" ", "") for hit in hits] == expected.split()


TAG_CORPUS = index_text("a/PRO b/PRO$ c/DR+P d/RP e/RP~VBN f/DRP g/WADV_S0")


@parametrize_cases(
    ("query", "expected"),
    {
        "escaped dollar": (r'[tag="PRO\$"]', "b"),
        "bare dollar": ('[tag="PRO$"]', "b"),
        "escaped plus": (r'[tag="DR\+P"]', "c"),
        "bare plus": ('[tag="DR+P"]', "c"),
        "among others": ('[tag="PRO$|DR+P|X.*"]', "bc"),
        "anchored": ('[tag="^PRO$"]', "a"),
        "a part": ('[tag="RP"]', "de"),
        "not a part": ('[tag!="RP" & tag=".*P.*"]', "abcf"),
        "the whole tag": ('[wholetag="RP"]', "d"),
        "split as in the paper": ('[pos="WADV"]', "g"),
        "universal": ('[upos="VERB"]', "e"),
        "any case": ('[tag="rp"%c]', "de"),
        "& binds before |": ('[word="a" | word="b" & tag="RP"]', "a"),
    },
)
def test_tag_value_matches_expected_tokens(query, expected):
    assert "".join(list_hits(TAG_CORPUS, query)) == expected


SPELLING_CORPUS = index_text("ייִדיש יידיש בית-מדרש תּנ\"ך װאָס ? שבת שאַבעס York café ר' בוך . a.b גוט")


@parametrize_cases(
    ("query", "expected"),
    {
        "with or without points": ("ייִדיש", "ייִדיש יידיש"),
        "exactly": ('[word="יידיש"]', "יידיש"),
        "in another Unicode form": ('[word="י\ufb1dדיש"]', "ייִדיש"),
        "folded": ('[folded="ײדיש"]', "ייִדיש יידיש"),
        "the d flag": ('[word="וואס|cafe"%d]', "װאָס café"),
        "a maqaf": ("בית־מדרש", "בית-מדרש"),
        "a double hyphen": ("בית⸗מדרש", "בית-מדרש"),
        "gershayim": ("תנ״ך", 'תּנ"ך'),
        "gershayim within quotes": ('[folded="תנ"ך"]', 'תּנ"ך'),
        "Latin letters": ("Bukh", "בוך"),
        "Hebrew origin, and its Soviet spelling": ("shabes", "שבת שאַבעס"),
        "a compound": ("besmedresh", "בית-מדרש"),
        "a Latin word": ("york", "York"),
        "a phrase": ("vos?", "װאָס ?"),
        "a quoted phrase": ('"ר׳ בוך"', "ר' בוך"),
        "a wildcard": ("*דיש", "ייִדיש יידיש"),
        "a romanised wildcard": ("shab*", "שבת שאַבעס"),
        "a regex with points and final letters": ('"װ?אָ?[סץ]|בו[ךן]"', "װאָס בוך"),
        "a doubled double quote": ('[word="תּנ""ך"]', 'תּנ"ך'),
        "a doubled single quote": ("[word='ר'''] []", "ר' בוך"),
        "a lone sign": ('[word="?"]', "?"),
        "literally": ('[word="a.b"%l] | [word="."%l]', ". a.b"),
        "a bare word among tokens": ("bukh []", "בוך ."),
        "as a word processor has it": ("\u200f[word=“גוט”]\u200e;\r\n", "גוט"),
    },
)
def test_word_matches_expected_spellings(query, expected):
    assert " ".join(list_hits(SPELLING_CORPUS, query)) == expected


def test_a_hit_has_at_most_500_tokens():
    corpus = index_text(f"a {'x ' * 498} b\na {'x ' * 499} b")
    assert Search(corpus, "a []* b").concordance()["length"].to_pylist() == [500]


def test_backtracking_regex_terminates():
    assert list_hits(index_text("a" * 5000 + "b"), '[word="(a+)+(a*)*c"]') == []


def test_expensive_pattern_times_out():
    corpus, start_time = index_text("a b c d " * 5000, seconds=0.3), time.monotonic()
    with pytest.raises(ZamlerError, match=r"stopped after 0\.3 seconds"):
        list_hits(corpus, 'a:[] []* b:[] []* c:[] :: a.word = b.word & c.word = "z"')
    assert time.monotonic() - start_time < 30
    assert list_hits(corpus, "[] a")[0] == "d a"


def test_pattern_over_memory_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(matcher, "MAX_BITMAP_BYTES", 1 << 20)
    with pytest.raises(ZamlerError, match="too many ways"):
        list_hits(index_text("a " * 200), '[]* a:[] []* b:[] []* c:[] :: a.word != b.word & c.word = "z"')
