"""The `variants` stage, and the searches and lists that use its tables."""

import csv
import io

import nbclient
import nbformat
import pytest

import zamler
from tests.nlp.variants.synthetic_library import generate_library
from tests.support.paths import ROOT
from tests.support.stages import run_steps
from zamler.settings import load_settings

STEMS, TEXTS = generate_library()
TOKENS = [word for lines in TEXTS.values() for line in lines for word in line.split()]


@pytest.fixture(scope="module")
def variants_lake(spark, make_lake_name, conf, tmp_path_factory):
    books, lake = tmp_path_factory.mktemp("books"), make_lake_name()
    for name, lines in TEXTS.items():
        (books / f"{name}.txt").write_text("\n".join(lines))
    zamler.run(books, lake, vectors=True, conf=conf, spark=spark)
    run_steps({"variants": {}}, lake, load_settings(conf), spark)
    return lake


def test_search_expands_words_to_variants_and_reports_them(variants_lake):
    search = zamler.search("one mouse", variants_lake, variants=True)
    assert (
        search.count()
        == sum(line.count("one mouse") + line.count("one rnouse") for line in map(" ".join, TEXTS.values())) - 1
    )
    assert ("mouse", "rnouse") in [(row["word"], row["variant"]) for row in search.variants.to_pylist()]
    assert zamler.search('[word="mouse"]', variants_lake, variants=True).count() == TOKENS.count("mouse")


def test_list_for_an_ocr_error_includes_its_correct_word(variants_lake):
    rows = zamler.list_variants(variants_lake, "rnouse").to_pylist()
    assert ("mouse", "rnouse", "OCR error") in [(row["word"], row["variant"], row["kind"]) for row in rows]


def test_suggestions_address_unmodified_tokens(select_rows, variants_lake):
    joined = "suggestions JOIN tokens USING (doc_id, sentence_id, position)"
    [(count, matching_count)] = select_rows(
        f"SELECT count(*), count_if(suggestions.word = tokens.word) FROM {joined} WHERE length = 1", variants_lake
    )
    assert count == matching_count > 100


@pytest.mark.classic
def test_unattested_word_is_found_through_its_attested_variant(variants_lake):
    stem = next(stem for stem in STEMS if f"{stem}en" in TOKENS and f"{stem}n" not in TOKENS)
    assert zamler.search(f"{stem}n", variants_lake).count() == 0
    assert zamler.search(f"{stem}n", variants_lake, variants=True).count() == TOKENS.count(f"{stem}en")


@pytest.mark.classic
def test_variants_notebook_draws_its_plots(variants_lake, monkeypatch):
    monkeypatch.setenv("ZAMLER_LAKE", str(variants_lake))
    notebook = nbclient.execute(nbformat.read(ROOT / "notebooks/variants.ipynb", as_version=4))
    assert (
        sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])) == 2
    )


@pytest.mark.classic
def test_review_decisions_are_stored_and_applied(spark, command, variants_lake, conf, tmp_path):
    def read_review_list():
        return list(csv.DictReader(io.StringIO(command("variants", "--lake", variants_lake, "--format", "csv").stdout)))

    first, second, *rest = before = read_review_list()
    assert [int(row["frequency"]) for row in before] == sorted((int(row["frequency"]) for row in before), reverse=True)
    with (tmp_path / "review.csv").open("w") as file:
        writer = csv.DictWriter(file, list(first))
        writer.writeheader()
        writer.writerows([first | {"decision": "no"}, second | {"decision": "yes"}, *rest])
    run_steps({"variants": {"review": str(tmp_path / "review.csv")}}, variants_lake, load_settings(conf), spark)
    (tmp_path / "review.csv").unlink()
    run_steps({"variants": {}}, variants_lake, load_settings(conf), spark)
    decisions = [(row["variant"], row["decision"]) for row in read_review_list() if row["decision"]]
    assert decisions == [(second["variant"], "accepted"), (first["variant"], "refused")]
    result = command("search", "--lake", variants_lake, "--variants", "--count", first["word"])
    assert int(result.stdout) >= TOKENS.count(first["word"]) > 0
    assert first["variant"] not in result.stderr


def test_expansion_without_variants_table_names_the_job(lake):
    with pytest.raises(zamler.ZamlerError, match="run the variants job"):
        zamler.search("bukh", lake, variants=True)
