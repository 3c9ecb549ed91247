"""A typed word finds each of its spellings, and no other word that folds alike."""

import re

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tests.query.corpora import index_text
from tests.support.oracles import parametrize_cases
from zamler.nlp.transliterator.point_patterns import build_typed_pattern
from zamler.query.search import Search

TEXT = """אָפּ אָפ אפּ אפ אַף אף אָף אַפּ op אָן אָנ אן אָהן אַן אַנ מײַן מייַן מײן מיין פּאָר פֿאָר פאר פֿאַר
מול מוהל אָפּגעטאָן אַפֿילו אָפֿט אויף בית־מדרש ראש-השנה ראָש־השנה יום־טובֿ יום-טוב בעל־הבית חול-המועד יום-טובדיק בית-דין
בעסמעדרעש"""
CORPUS = index_text(TEXT)


def list_hits(corpus, query, **options):
    return " ".join(Search(corpus, query, **options).concordance(None)["hit"].to_pylist())


@parametrize_cases(
    ("query", "expected"),
    {
        "op": ("op", "אָפּ אָפ אפּ אפ op"),
        "af": ("af", "אפ אַף אף"),
        "on": ("on", "אָן אָנ אן אָהן"),
        "an": ("an", "אן אַן אַנ"),
        "ey": ("meyn", "מײן מיין"),
        "ay": ("mayn", "מײַן מייַן מײן מיין"),
        "p or f": ("por", "פּאָר פאר"),
        "a silent letter that makes another word": ("mul", "מול"),
        "in CQL": ('"on" []', "אָן אָנ אָנ אן אן אָהן אָהן אַן"),
        "pointed": ("אָפּ", "אָפּ אָפ אפּ אפ"),
        "a final fe": ("אף", "אָפ אפ אַף אף אָף"),
        "unpointed": ("אן", "אָן אָנ אן אַן אַנ"),
        "a wildcard": ("אָפּ*", "אָפּ אָפ אפּ אפ אָפּגעטאָן"),
        "the folded attribute": ('[folded="אָן"]', "אָן אָנ אן אַן אַנ"),
        "beys-medresh": ("beys-medresh", "בית־מדרש בעסמעדרעש"),
        "rosh-hashone": ("Rosh-Hashone", "ראש-השנה ראָש־השנה"),
        "yom-tev": ("yom-tev", "יום־טובֿ יום-טוב"),
        "bal-habos": ("bal-habos", "בעל־הבית"),
        "khol-hamoed": ("khol-hamoed", "חול-המועד"),
        "a compound with a suffix": ("yom-tevdik", "יום-טובדיק"),
    },
)
def test_typed_word_finds_its_spellings(query, expected):
    assert list_hits(CORPUS, query) == expected


def test_variants_of_a_word_that_folds_alike_are_not_used():
    variant = {"word": "אויף", "variant": "אַף", "kind": "spelling", "folded_word": "אויפ", "folded_variant": "אפ"}
    corpus = index_text("אָפּ אַף אויף", variants=[variant])
    assert [list_hits(corpus, query, variants=True) for query in ("op", "af", "oyf")] == ["אָפּ", "אַף אויף", "אַף אויף"]


def test_absent_word_is_guessed_in_both_scripts_despite_its_many_readings(monkeypatch):
    corpus = index_text("gardenen גאַרדענען")
    edits = [{"letters": "n", "printed_as": "en"}, {"letters": "נ", "printed_as": "ענ"}]
    confusions = pa.Table.from_pylist([edit | {"is_final": True, "words": 9} for edit in edits])
    monkeypatch.setattr(
        corpus, "read_variant_rows", lambda table, *_: confusions if table == "confusions" else corpus.variants
    )
    assert list_hits(corpus, "gardenn", variants=True) == "gardenen גאַרדענען"


SOUNDS = [{"א": "ao", "אַ": "a", "אָ": "o"}, {"פ": "pf", "פּ": "p", "פֿ": "f", "ף": "f"}, {"ט": "t", "טַ": "t"}]
LETTER_PAIRS = st.sampled_from(SOUNDS).flatmap(lambda sounds: st.tuples(*[st.sampled_from([*sounds.items()])] * 2))


@given(st.lists(LETTER_PAIRS, min_size=1, max_size=6))
def test_pattern_matches_if_every_letter_can_sound_alike(pairs):
    typed, printed = ("".join(letter for letter, _ in word) for word in zip(*pairs, strict=True))
    expected = all(set(typed_sounds) & set(printed_sounds) for (_, typed_sounds), (_, printed_sounds) in pairs)
    assert bool(re.fullmatch(build_typed_pattern(typed) or ".*", printed)) == expected
