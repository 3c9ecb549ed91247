import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.format_fixtures import BODY, HEADERS, RENDITIONS
from tests.formats.memory_lake import make_zip
from tests.formats.reader_helpers import read_book, tokenize_pages
from tests.support.oracles import extract_letters_and_points, parametrize_cases
from tests.support.paths import SAMPLES
from zamler.errors import ZamlerError
from zamler.formats import registry
from zamler.formats.inventory.doc_ids import derive_doc_id
from zamler.formats.items import Book, Page, ReadError
from zamler.formats.registry import read_items


def read_html_pages(markup):
    return [(number, text.replace("\u2029", "¶")) for number, text in read_book("book.html", markup).pages]


def make_center_page(text):
    return f'<script>user = "secret"</script><div class="m-4"><hr><a name="page1"></a><p>{text}</p></div>'


@parametrize_cases(
    ("path", "doc_id"),
    {
        "catalogue id": ("a/NYBC200089_ocr.html", "nybc200089"),
        "Internet Archive": ("a/b_djvu.txt", "a/b"),
        "path": ("a/b.c.txt", "a/b.c"),
        "a directory's id is not the file's": ("nybc200089/1.txt", "nybc200089/1"),
    },
)
def test_doc_id_is_catalogue_id_or_path_without_suffix(path, doc_id):
    assert derive_doc_id(path) == doc_id


def test_form_feeds_are_pages_and_a_blank_page_keeps_its_number():
    assert read_book("a.txt", "\ufeffא\r\nב\f \fג".encode(), "utf-8").pages == [(1, "א\nב"), (3, "ג")]


@parametrize_cases(
    ("content", "cause"),
    {
        "another encoding": ("בוך".encode("cp1255"), "ingest.encoding"),
        "UTF-16": ("book".encode("utf-16-le"), "ingest.encoding"),
        "empty": (b"", "no text"),
        "invisible": ("\u200f \n".encode(), "no text"),
    },
)
def test_unreadable_text_is_rejected_with_its_cause(content, cause):
    with pytest.raises(ZamlerError, match=cause):
        read_book("a.txt", content, "utf-8")


@pytest.mark.parametrize("name", ["a.txt", "a.html", "a.jsonl", "a.csv"])
@pytest.mark.parametrize("setting", ["utf-8", "cp1255", "latin-1"])
@pytest.mark.parametrize("encoding", ["UTF-16-LE", "UTF-16-BE", "UTF-32-LE", "UTF-32-BE"])
def test_decoding_error_names_the_byte_order_mark(name, setting, encoding):
    with pytest.raises(ZamlerError, match=rf"byte-order mark of {encoding[:6]}\); save it as UTF-8, or .*ingest\.enc"):
        read_book(name, "\ufeffא בוך".encode(encoding), setting)


def test_text_is_decoded_with_the_configured_encoding():
    assert read_book("a.txt", "בוך".encode("cp1255"), "cp1255").pages == [(1, "בוך")]


def test_book_center_page_yields_title_and_pages_only():
    book = read_book("a.html", (SAMPLES / "nybc000000.html").read_bytes(), "utf-8")
    assert book.title == "דער װינטער"
    assert [(number, text.count("\n") + 1) for number, text in book.pages] == [(0, 1), (5, 5), (6, 3)]
    assert "part" not in str(book.pages)


@parametrize_cases(
    ("markup", "pages"),
    {
        "unescaped": (make_center_page("א < ב <Paris & <b ג &copy &amp;"), [(1, "א < ב <Paris & <b ג &copy &")]),
        "inline tags inside a word": (make_center_page("ב<b>ו</b>ך"), [(1, "בוך")]),
        "lines and paragraphs": (make_center_page("א<br>\nב\nג</p><p>ד"), [(1, "א\nב\nג¶\nד")]),
        "script inside the book": (
            make_center_page('א<script>if (a<b) f("secret")</script> ב<!-- secret -->'),
            [(1, "א ב")],
        ),
        "unclosed comment": (make_center_page("א <!-- ב"), [(1, "א <!-- ב")]),
        "repeated page mark": ('<div id="page3"><a name="page3"></a>א</div>', [(3, "א")]),
        "another m-4": ('<div class="m-4">Signed in as secret</div>' + make_center_page("א"), [(1, "א")]),
        "no page marks": ('<div class="x m-4"><p>א</p></div>', [(1, "א")]),
        "Jochre": (
            '<h1>ט</h1><div id="page3">א<br>ב<br><br>ג<hr></div><div id="page4">ד<hr></div>',
            [(3, "א\nב¶\nג"), (4, "ד")],
        ),
    },
)
def test_html_yields_only_the_book_pages(markup, pages):
    assert read_html_pages(markup) == pages


@pytest.mark.parametrize("markup", ["<html><body><p>Signed in as secret</p></body></html>", ""])
def test_html_without_a_book_is_rejected(markup):
    with pytest.raises(ZamlerError, match="no book in this page"):
        read_html_pages(markup)


@given(st.text("אב <>&\"'=/", min_size=1))
def test_text_is_the_same_escaped_or_not(text):
    assert (
        read_html_pages(make_center_page(f"א{text}א"))
        == read_html_pages(make_center_page(html.escape(f"א{text}א")))
        == [(1, f"א{text}א")]
    )


@pytest.mark.parametrize(
    "convert_text", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "on Windows"]
)
@pytest.mark.parametrize("name", RENDITIONS)
def test_the_same_pages_give_the_same_tokens_in_every_format(name, convert_text):
    book = read_book(name, convert_text(RENDITIONS[name]))
    assert [page.number for page in book.pages] == [1, 2]
    assert tokenize_pages(book.pages) == [BODY, HEADERS]


def test_conllu_yields_surface_text_for_each_document():
    rows = [("1-2", "אױפֿן", "_"), ("1", "אױף", "_"), ("2", "דעם", "_"), ("3", "טיש", "SpaceAfter=No"), ("4", ".", "_")]
    sentence = "".join(f"{word_id}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n" for word_id, form, misc in rows) + "\n"
    books = read_items("a.conllu", f"{sentence}# newdoc id = b\n{sentence}{sentence}".encode(), "utf-8")
    assert [(book.doc_id, book.pages[0].text.count("אױפֿן טיש.")) for book in books] == [(None, 1), ("b", 2)]


def test_invalid_json_line_does_not_affect_other_lines():
    lines = [
        '{"id": "a", "page": 2, "text": "ב"}',
        "{",
        '{"doc_id": "b", "text": "ג", "year": "c1920"}',
        '{"id": "a", "page": 1.0, "text": "א", "year": NaN}',
    ]
    error, first, second = read_items("a.jsonl", "\n".join(lines).encode(), "utf-8")
    assert isinstance(error, ReadError)
    assert error.position == "line 2"
    assert (first.pages, second.doc_id, second.year) == ([(1, "א"), (2, "ב")], "b", 1920)


def test_tei_yields_metadata_and_original_readings():
    book = read_book(
        "a.xml",
        """<TEI><teiHeader><fileDesc><titleStmt><title>ט</title><author>מ</author></titleStmt>
        <publicationStmt><date>2020</date></publicationStmt><sourceDesc><bibl><date when="1917"/></bibl></sourceDesc>
        </fileDesc></teiHeader><text><p>ער
        <choice><reg>זײער</reg><orig>זעהר</orig></choice><note>אַ הערה.</note>
        קו<pb n="7" break="no"/>
        <fw>קאָפּ</fw>מט <hi>אַ</hi>הײם.<lb/></p></text></TEI>""",
    )
    assert (book.title, book.author, book.year, book.pages[-1].number) == ("ט", "מ", 1917, 7)
    assert tokenize_pages(book.pages) == [["ער זעהר קומט אַהײם .", "אַ הערה ."], ["קאָפּ"]]


def test_declared_xml_encoding_overrides_the_setting():
    alto = '<alto><Page><TextBlock><TextLine><String CONTENT="בוך"/></TextLine></TextBlock></Page></alto>'
    declared = f'<?xml version="1.0" encoding="windows-1255"?>{alto}'.encode("cp1255")
    for book in (
        read_book("a.xml", declared),
        read_book("a.xml", alto.encode("utf-16")),
        read_book("a.xml", alto, "cp1255"),
    ):
        assert book.pages == [(1, "בוך")]
    with pytest.raises(ZamlerError, match=r"ingest\.encoding"):
        read_book("a.xml", alto.encode("cp1255"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("doctype", ['[<!ENTITY e "x">]', '[<!ENTITY e SYSTEM "{0}">]', 'SYSTEM "{0}"'])
def test_entities_are_neither_expanded_nor_fetched(tmp_path, doctype, encoding):
    (tmp_path / "outside").write_text('<!ENTITY e "secret">')
    document = f"<!DOCTYPE TEI {doctype.format((tmp_path / 'outside').as_uri())}><TEI><text>a &e;</text></TEI>"
    with pytest.raises(ZamlerError, match="entities"):
        read_book("a.xml", document.encode(encoding))


@pytest.mark.parametrize("name", RENDITIONS)
def test_only_layout_formats_are_marked_as_ocr(name):
    assert read_book(name, RENDITIONS[name]).is_ocr == (name in ("alto.xml", "bare-alto.xml", "book.hocr"))


def test_unknown_xml_root_is_skipped():
    assert read_items("a_files.xml", b"<files><file/></files>", "utf-8") is None


@pytest.mark.parametrize(
    "name", ["nybc201086_0022_alto4.xml", "nybc200089-11-12_alto4.xml", "MotlPeysiDemKhazns_alto4.xml"]
)
def test_real_alto_preserves_exactly_its_letters(data, name):
    content = (data / "formats/alto" / name).read_text()
    printed = "".join(re.findall(r'<String\s[^>]*?\bCONTENT="([^"]*)"', content))
    body, headers = tokenize_pages(read_book(name, content).pages)
    assert sorted(extract_letters_and_points("".join(body + headers))) == sorted(
        extract_letters_and_points(html.unescape(printed))
    )


def test_a_real_word_is_joined_across_a_page_number_and_a_running_head(data):
    book = read_book("a.xml", (data / "formats/alto/nybc200089-11-12_alto4.xml").read_bytes())
    body, headers = tokenize_pages(book.pages)
    assert "9" in headers
    assert body
    assert not [word for sentence in body for word in sentence.split() if len(word) > 1 and word.endswith("־")]


@pytest.mark.parametrize("suffix", [".toy", ".rtf"], ids=["unknown suffix", "unsupported suffix"])
def test_one_registration_adds_a_format(memory_lake, monkeypatch, suffix):
    def read_toy(content, encoding):
        return [Book([Page(*page) for page in enumerate(content.decode(encoding).split("|"), start=1)])]

    monkeypatch.setitem(registry.READERS, suffix, read_toy)
    memory_lake.write_files({f"books/a{suffix}": "א|ב", "books/b.zip": make_zip({f"c{suffix}": "ג"})})
    memory_lake.write_files({"books/list.csv": f"file,year\na{suffix},1901"})
    assert memory_lake.ingest().pages == {"a": [(1, "א"), (2, "ב")], "b/c": [(1, "ג")]}
    assert (memory_lake.get_years(), memory_lake.rejects) == ({"a": 1901, "b/c": None}, {})


def test_one_registration_adds_an_xml_format(memory_lake, monkeypatch):
    monkeypatch.setitem(registry.XML_READERS, "toy", lambda root: [Book([Page(1, root.text)])])
    memory_lake.write_files({"books/a.xml": '<Toy xmlns="urn:toy">א</Toy>'})
    assert memory_lake.ingest().pages == {"a": [(1, "א")]}
