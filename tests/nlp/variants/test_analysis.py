from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zamler
from tests.nlp.variants.synthetic_library import generate_library, to_sentence_table
from tests.support.paths import SAMPLES
from zamler.formats.annotated.reviews import Review
from zamler.nlp.embeddings.vectors import WordVectors
from zamler.nlp.variants.analysis import analyze_library
from zamler.nlp.variants.groups import Links, group_variants
from zamler.nlp.variants.suggestions import CONFIDENT_SCORE, Corrector
from zamler.nlp.variants.word_index import WordIndex

STEMS, TEXTS = generate_library()
COUNTS = Counter(word for lines in TEXTS.values() for line in lines for word in line.split())
SCORE_TOTALS_SCHEMA = pa.schema([("word", pa.string()), ("suggestion", pa.string()), ("total", pa.float64())])


def build_word_index(counts, reviews=()):
    words, frequencies = zip(*counts.most_common(), strict=True)
    return WordIndex(pa.table({"folded": words, "word": words, "frequency": frequencies}), reviews)


def run_analysis(*reviews, texts=TEXTS):
    """Run the steps of the variants job without Spark. Return (variants, suggestions, confusions)."""
    counts = Counter(word for lines in texts.values() for line in lines for word in line.split())
    word_index, sentences = build_word_index(counts, reviews), to_sentence_table(texts)
    decisions, no_vectors = word_index.resolve_decisions(), WordVectors(pa.array(["."]), np.ones((1, 2), np.float32))
    spellings, error_model = analyze_library(word_index.lexicon, sentences, no_vectors, decisions)
    suggestions = Corrector.from_model(
        Corrector.from_error_model(error_model, word_index.printed_forms, decisions.accepted).to_model()
    ).suggest_corrections(sentences)
    misread = [row | {"total": row["score"]} for row in suggestions.to_pylist() if row["kind"] == "misread"]
    grouped = group_variants(
        spellings,
        word_index.build_error_links(pa.Table.from_pylist(misread, SCORE_TOTALS_SCHEMA)),
        decisions,
        len(word_index.printed_forms),
    )
    variants = {
        row["variant"]: (row["word"], row["kind"]) for row in word_index.build_variants_table(grouped).to_pylist()
    }
    return variants, suggestions.to_pylist(), word_index.build_confusions_table(grouped)


@pytest.fixture(scope="module")
def results():
    return run_analysis()


def test_spellings_are_grouped_and_inflections_are_not(results):
    variants, _, _ = results
    variant_stems = [stem for stem in STEMS if COUNTS[f"{stem}n"] > COUNTS[f"{stem}en"] >= 2]
    assert np.mean([variants.get(f"{stem}en") == (f"{stem}n", "spelling") for stem in variant_stems]) > 0.9
    forms = {stem + ending for stem in STEMS for ending in ("", "s", "r", "n") if COUNTS[stem + ending] >= 2}
    merged_inflections = [(form, variants[form][0]) for form in forms & variants.keys() if variants[form][0] in forms]
    assert merged_inflections == []
    assert not {"house", "mouse"} & variants.keys()


def test_ocr_errors_are_corrected_and_their_confusions_are_learned(results):
    variants, suggestions, confusions = results
    misread = [word for word in COUNTS if "rn" in word and COUNTS[word.replace("rn", "m", 1)] > COUNTS[word]]
    assert np.mean([variants.get(word, [None])[0] is not None for word in misread]) > 0.8
    assert variants["rnouse"] == ("mouse", "OCR error")
    confident = [
        row for row in suggestions if row["score"] >= CONFIDENT_SCORE and row["word"][:-1] != row["suggestion"][:-2]
    ]
    assert np.mean([int(row["doc_id"][4:]) % 5 == 1 for row in confident]) > 0.97
    sorted_confusions = confusions.sort_by([("words", "descending")]).to_pylist()
    errors = [(row["letters"], row["printed_as"]) for row in sorted_confusions if row["kind"] == "OCR error"]
    assert sorted(errors[:2]) == [("h", "m"), ("m", "rn")]


def test_real_word_errors_are_detected_from_context(results):
    _, suggestions, _ = results
    corrected = {
        (row["doc_id"], row["sentence_id"])
        for row in suggestions
        if (row["word"], row["suggestion"]) == ("mouse", "house")
    }
    errors = {
        (book, index) for book, lines in TEXTS.items() for index, line in enumerate(lines) if "in a mouse" in line
    }
    assert corrected <= errors
    assert len(corrected) > 0.8 * len(errors) > 10


def test_split_and_glued_words_are_suggested(results):
    _, suggestions, _ = results
    spacing = [tuple(row.values()) for row in suggestions if row["kind"] != "misread"]
    assert [row[:6] for row in spacing] == [
        ("book01", 601, 2, 1, "withone", "with one"),
        ("book01", 602, 2, 2, "for th", "forth"),
    ]


def read_folded_books(paths):
    return {path.name: [zamler.fold(" ".join(words)) for words in zamler.tokenize(path.read_text())] for path in paths}


def test_small_clean_library_has_no_variants_or_suggestions():
    variants, suggestions, _ = run_analysis(texts=read_folded_books(sorted(SAMPLES.rglob("*.txt"))))
    assert (variants, suggestions) == ({}, [])


@pytest.mark.parametrize(("source", "book_count"), [("forverts", 25), ("haifa-stories", 1), ("in-geveb", 10)])
def test_real_clean_texts_have_almost_no_errors(data, source, book_count):
    texts = read_folded_books(sorted(data.glob(f"corpus/{source}/*.txt"))[:book_count])
    variants, suggestions, _ = run_analysis(texts=texts)
    token_count = sum(len(line.split()) for lines in texts.values() for line in lines)
    assert max(len(variants), len(suggestions)) < token_count / 1_000
    assert "טרעפט" not in variants


def test_review_decisions_override_the_results(results):
    variant_spelling = f"{max(STEMS, key=lambda stem: COUNTS[f'{stem}en'])}en"
    variants, suggestions, _ = run_analysis(
        Review("mouse", "rnouse", "OCR error", "refused"),
        Review(results[0][variant_spelling][0], variant_spelling, "spelling", "refused"),
        Review("forwards", "forth", "spelling", "accepted"),
        Review("sat", "sit", "OCR error", "accepted"),
    )
    assert variants.get("rnouse", [None])[0] != "mouse"
    assert variant_spelling not in variants
    assert (variants["forth"], variants["sit"]) == (("forwards", "spelling"), ("sat", "OCR error"))
    changed = {(row["word"], row["suggestion"]) for row in suggestions}
    assert ("sit", "sat") in changed
    assert not {("rnouse", "mouse"), ("forth", "forwards")} & changed


PAIRS = st.lists(st.permutations(range(7)).map(lambda order: tuple(order[:2])), max_size=6, unique_by=frozenset)


@given(PAIRS, PAIRS, st.integers(0, 6))
def test_accepted_pairs_share_a_group_and_refused_pairs_do_not(links, reviewed_pairs, accepted):
    names = "abcdefg"
    reviews = [
        Review(names[word], names[variant], "spelling", "accepted" if index < accepted else "refused")
        for index, (word, variant) in enumerate(reviewed_pairs)
    ]
    decisions = build_word_index(
        Counter({name: 9 - index for index, name in enumerate(names)}), reviews
    ).resolve_decisions()
    words, variants = np.sort(np.array(links, int).reshape(-1, 2)).T
    spellings = Links(variants, words, np.full(len(links), 0.9), np.zeros(len(links), bool))
    no_errors = spellings.select_rows(variants < 0)
    heads, reviewed_heads = (
        {
            **{index: index for index in range(7)},
            **dict(zip(*group_variants(inferred_links, no_errors, decisions, 7)[:2], strict=True)),
        }
        for inferred_links in (spellings, no_errors)
    )
    assert all(heads[head] == head for head in heads.values())
    assert all(heads[first] == heads[second] for first, second in reviewed_pairs[:accepted])
    assert all(
        heads[first] != heads[second] or reviewed_heads[first] == reviewed_heads[second]
        for first, second in reviewed_pairs[accepted:]
    )
