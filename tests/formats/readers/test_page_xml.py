import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reader_helpers import get_lines, get_page_numbers, read_book, tokenize_pages
from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError


def make_equivalent(text, attributes=""):
    return f"<TextEquiv {attributes}><Unicode>{text}</Unicode></TextEquiv>"


def make_line(text, attributes=""):
    return f"<TextLine {attributes}>{make_equivalent(text)}</TextLine>"


def make_word(text, left):
    return f'<Word><Coords points="{left},0 {left + 80},30"/>{make_equivalent(text)}</Word>'


def make_region(text, attributes=""):
    return f"<TextRegion {attributes}>{make_line(text)}</TextRegion>"


def read_page(content, version="2019-07-15"):
    namespace = f"http://schema.primaresearch.org/PAGE/gts/pagecontent/{version}"
    return read_book("a.xml", f'<PcGts xmlns="{namespace}"><Metadata/><Page>{content}</Page></PcGts>')


@pytest.mark.parametrize("version", ["2010-03-19", "2013-07-15", "2024-07-15"])
def test_file_is_one_ocr_page(version):
    book = read_page(make_region("ער לייענט"), version)
    assert (get_page_numbers(book), get_lines(book), book.is_ocr) == ([1], ["ער לייענט"], True)


@parametrize_cases(
    ("content", "expected"),
    {
        "lines, and not the region's copy": (make_line("a") + make_line("b") + make_equivalent("a\nb"), ["a", "b"]),
        "region only": ("<TextLine/>" + make_equivalent("a\nb"), ["a", "b"]),
        "line, and not its words": (f"<TextLine>{make_word('x', 0)}{make_equivalent('a')}</TextLine>", ["a"]),
        "words only": (f"<TextLine>{make_word('א', 100)}{make_word('בוך', 0)}</TextLine>", ["א בוך"]),
        "words from left to right": (f"<TextLine>{make_word('בוך', 0)}{make_word('א', 100)}</TextLine>", ["א בוך"]),
        "glyphs only": (
            "<TextLine><Word><Glyph>{}</Glyph><Glyph>{}</Glyph></Word></TextLine>".format(*map(make_equivalent, "ab")),
            ["ab"],
        ),
        "lowest index": (
            "<TextLine>{}{}</TextLine>".format(make_equivalent("x", 'index="2"'), make_equivalent("a", 'index="1"')),
            ["a"],
        ),
        "plain text": ("<TextEquiv><PlainText>a</PlainText><Unicode/></TextEquiv>", ["a"]),
        "nested regions": (make_region("a") + make_region("b") + make_equivalent("a\nb"), ["a", "b"]),
        "line indices": (make_line("b", 'index="1"') + make_line("a", 'index="0"'), ["a", "b"]),
        "Transkribus's line indices": (
            make_line("b", 'custom="readingOrder {index:10;}"') + make_line("a", 'custom="readingOrder {index:9;}"'),
            ["a", "b"],
        ),
    },
)
def test_region_text_comes_from_lines_then_words_then_region(content, expected):
    assert get_lines(read_page(f"<TextRegion>{content}</TextRegion>")) == expected


@given(st.permutations(range(4)), st.permutations(range(4)))
def test_regions_follow_the_reading_order(region_order, reference_order):
    references = "".join(f'<RegionRefIndexed index="{index}" regionRef="r{index}"/>' for index in reference_order)
    regions = "".join(make_region(f"w{index}", f'id="r{index}"') for index in region_order)
    book = read_page(f"<ReadingOrder><OrderedGroup>{references}</OrderedGroup></ReadingOrder>{regions}")
    assert get_lines(book) == ["w0", "w1", "w2", "w3"]


def test_nested_groups_are_ordered_and_unlisted_regions_come_last():
    book = read_page(
        """<ReadingOrder><OrderedGroup><RegionRefIndexed index="1" regionRef="last"/>
        <UnorderedGroupIndexed index="0"><RegionRef regionRef="table"/></UnorderedGroupIndexed>
        </OrderedGroup></ReadingOrder>"""
        + make_region("c", 'id="last"')
        + make_region("d", 'id="unlisted"')
        + f'<TableRegion id="table">{make_region("a")}<TableCell>{make_line("b")}</TableCell></TableRegion>'
    )
    assert get_lines(book) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("template", ['type="{}"', 'type="paragraph" custom="structure {{type:{};}}"'])
def test_region_types_give_roles(template):
    regions = [
        ("אלע ווערק", "header"),
        ("12", "heading"),
        ("ע", "drop-capital"),
        ("ר איז געקו-", "paragraph"),
        ("זע אויבן.", "footnote"),
        ("מען אהיים.", "paragraph"),
        ("און", "catch-word"),
    ]
    book = read_page("".join(make_region(text, template.format(region_type)) for text, region_type in regions))
    assert tokenize_pages(book.pages) == [["12", "ער איז געקומען אהיים .", "זע אויבן ."], ["אלע ווערק", "און"]]


def test_page_number_is_detected_where_every_region_is_a_paragraph():
    book = read_page("".join(make_region(text, 'type="paragraph"') for text in ("12", "ער לייענט.")))
    assert tokenize_pages(book.pages) == [["ער לייענט ."], ["12"]]


def test_layout_without_transcription_is_rejected():
    with pytest.raises(ZamlerError, match="no text"):
        read_page("<TextRegion><TextLine/></TextRegion>")
