"""The search page in a real browser, and its server."""

import http.client
import json
import os
import shutil
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.query.corpora import InMemoryCorpus, build_tagged_table, parse_sentences
from zamler.query.index.attributes import Book
from zamler.web.server import SearchServer

MARKUP = "<img/src=x/onerror=document.title='owned'>"
TEXTS = {
    "nybc200089": parse_sentences("אַלט/ADJ גוט/ADJ בוך/N דאָ/ADV ./PUNC\nגאָר/ADV אַלט/ADJ בוך/N אױסגעלײענט/RP~VBN"),
    "long": parse_sentences("ער/PRO שרײַבט/VBF\n" * 300),
    "reprint": parse_sentences("זעלטן/ADJ"),
    "odd": parse_sentences(f"{MARKUP}/<b> -/PUNC זעלטן/ADJ"),
}
BOOKS = {"nybc200089": Book("מאָטל", "שלום־עליכם", 1917), "long": Book(year=1930), "odd": Book(MARKUP, MARKUP)}
VARIANT = {"word": "בוך", "variant": MARKUP, "kind": "OCR error", "folded_word": "בוכ", "folded_variant": MARKUP}


@pytest.fixture(scope="module")
def server():
    corpus = InMemoryCorpus(
        build_tagged_table(dict(sorted(TEXTS.items()))),
        books=BOOKS,
        seconds=2,
        variants=[VARIANT],
        originals={"reprint": "odd"},
    )
    with SearchServer(lambda: corpus, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("BROWSER", ""), "chromium", "chromium-browser", "google-chrome"]
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(path).exists():
            pytest.fail("these tests need Chromium or Chrome: run `make browser`, or name one in BROWSER")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, server):
    page, errors = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith((server.url, "data:")) or errors.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.goto(server.url)
    yield page
    page.close()
    assert errors == []


def submit_query(page, query):
    page.get_by_label("Query").fill(query)
    page.keyboard.press("Enter")


def fetch_path(server, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_a_concordance_reads_from_right_to_left(page):
    submit_query(page, "bukh")
    expect(page.locator("#count")).to_contain_text("2 hits")
    row = page.locator("#rows tr").first
    before, hit, after = (
        row.locator(f".{name} span[title]").last.bounding_box()["x"] for name in ("before", "hit", "after")
    )
    assert before > hit > after
    expect(page.get_by_text("אױסגעלײענט").first).to_have_attribute(
        "title", "RP~VBN: verbal particle + verb, participle"
    )
    assert "spb-nybc200089?book-page=0" in row.get_by_role("link", name="scan").get_attribute("href")


def test_url_restores_the_search_on_reload_and_back(page):
    submit_query(page, "בוך")
    page.get_by_label("Sort").select_option("before")
    expect(page.locator(".before").first).to_contain_text("גאָר אַלט")
    page.reload()
    expect(page.locator(".before").first).to_contain_text("גאָר אַלט")
    page.go_back()
    expect(page.locator(".before").first).to_have_text("אַלט גוט")
    expect(page.get_by_label("Query")).to_have_value("בוך")


def test_variants_checkbox_toggles_query_expansion(page):
    page.get_by_label("Variants").check()
    submit_query(page, "bukh")
    expect(page.locator("#count")).to_contain_text("3 hits")
    page.reload()
    expect(page.locator("#variants bdi")).to_have_text(["בוך", MARKUP])
    page.get_by_label("Variants").uncheck()
    submit_query(page, "bukh")
    expect(page.locator("#count")).to_contain_text("2 hits")
    expect(page.locator("#variants")).to_be_hidden()


def test_a_duplicate_is_reported_and_can_be_included(page):
    submit_query(page, "זעלטן")
    expect(page.locator("#notices")).to_contain_text("1 hit(s) in 1 duplicate book(s) are left out")
    expect(page.locator("#count")).to_contain_text("1 hit ")
    page.get_by_label("Duplicates").check()
    submit_query(page, "זעלטן")
    expect(page.locator("#count")).to_contain_text("2 hits")
    expect(page.locator("#notices")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert download.value.path().read_text().count('"doc_id"') == 2
    page.get_by_label("Duplicates").uncheck()
    submit_query(page, "זעלטן")
    expect(page.locator("#count")).to_contain_text("1 hit ")


def test_a_click_shows_the_passage(page):
    submit_query(page, "alt bukh")
    page.locator(".hit").click()
    expect(page.locator("dialog p")).to_have_text("אַלט גוט בוך דאָ. גאָר אַלט בוך אױסגעלײענט")
    expect(page.locator("dialog mark")).to_have_text(["אַלט", "בוך"])
    expect(page.locator("dialog h2")).to_contain_text("שלום־עליכם")


def test_paging_views_and_year_chart_update_the_result(page):
    submit_query(page, '[upos="VERB"]')
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#pages")).to_contain_text("Page 2")
    page.get_by_role("link", name="Frequencies").click()
    expect(page.locator("#rows td")).to_have_text(["שרײַבט", "300", "אױסגעלײענט", "1"])
    page.get_by_role("link", name="Collocations").click()
    expect(page.locator("#rows td")).to_have_text(["ער", "300", "300", "14"])
    page.get_by_title("1917: 111111.11 per million").click()
    expect(page.locator("#count")).to_contain_text("1 hit ")


def test_csv_export_has_a_byte_order_mark_and_escapes_formulas(page):
    submit_query(page, '[word="-"] []')
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    content = download.value.path().read_bytes()
    assert content.startswith(b"\xef\xbb\xbfdoc_id,")
    assert ",'- זעלטן," in content.decode()


def test_markup_in_books_and_queries_is_shown_as_text(page):
    submit_query(page, "זעלטן")
    expect(page.locator(".book")).to_have_text(MARKUP)
    page.locator(".hit").click()
    expect(page.locator("dialog p")).to_contain_text(MARKUP)
    page.keyboard.press("Escape")
    submit_query(page, f'[tag="N"] {MARKUP}')
    expect(page.locator("#error code")).to_contain_text(MARKUP)
    expect(page.locator("#error mark")).to_have_text("<")
    assert (page.locator("img, b").count(), page.title() == "owned") == (0, False)


def test_server_keeps_serving_after_a_query_times_out(server):
    status, body = fetch_path(
        server, "/api/search?query=" + quote('[]* a:[] []* b:[] []* c:[] :: a.word = b.word & c.tag = "NEG"')
    )
    assert (status, "stopped after 2 seconds" in json.loads(body)["error"]) == (400, True)
    assert json.loads(fetch_path(server, "/api/search?query=bukh")[1])["hits"] == 2


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {"Host": "books.example:8000"}, 403),
        ("/api/search?query=bukh", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("/../server.py", {}, 404),
        ("/api/search?query=bukh&page=0", {}, 400),
        ("/api/search?query=bukh&sort=colour", {}, 400),
        ("/export?query=bukh&format=csv%0d%0aX:1", {}, 400),
        ("/api/passage?doc_id=absent&sentence_id=1", {}, 400),
    ],
)
def test_server_rejects_invalid_requests(server, path, headers, status):
    assert (server.server_address[0], fetch_path(server, path, **headers)[0]) == ("127.0.0.1", status)
