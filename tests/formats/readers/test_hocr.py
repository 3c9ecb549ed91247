import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reader_helpers import get_lines, get_page_numbers, read_book, tokenize_pages
from tests.support.oracles import parametrize_cases


def make_word(content, left=0):
    return f"<span class='ocrx_word' title='bbox {left} 0 {left + 80} 30'>{content}</span>"


def make_line(text, line_class="ocr_line"):
    return f"<span class='{line_class}'>{' '.join(map(make_word, text.split()))}</span>"


def make_alternatives(reading, *others):
    deletions = "".join(f"\n <del class='alt'>{other}</del>" for other in others)
    return f"<span class='alternatives'>\n <ins class='alt'>{reading}</ins>{deletions}\n</span>"


def read_hocr(*pages):
    body = "".join(f"<div class='ocr_page'>{page}</div>" for page in pages)
    return read_book("a.hocr", f"<html><head><title>scan</title></head><body>{body}</body></html>")


@parametrize_cases(
    ("content", "expected"),
    {
        "alternative words": (make_word(make_alternatives("לייענט", "לײענם", "לײעגט")), "לייענט"),
        "nested alternatives": (make_word(make_alternatives("ליי" + make_alternatives("ענט", "ענם"), "x")), "לייענט"),
        "alternatives inside bare text": (f"ער ליי{make_alternatives('ע', 'צ')}נט", "ער לייענט"),
        "alternative segmentations": (make_alternatives(make_word("א") + make_word("בוך"), make_word("אבוך")), "א בוך"),
        "no space between words": (make_word("א") + make_word("בוך"), "א בוך"),
        "bare text after a word": (make_word("א") + "בוך", "א בוך"),
        "inline markup": ("<nobr>ב<em>ו</em>ך</nobr>", "בוך"),
        "empty word": (f"<span class='ocrx_word'/>{make_word('בוך')}", "בוך"),
        "drop capital": (f"<span class='ocr_dropcap'>ב</span>\n{make_word('וך')}", "בוך"),
        "drop capital as an image": (f"<span class='ocr_dropcap'><img alt='ב'></span>{make_word('וך')}", "בוך"),
        "words from left to right": (make_word("בוך.", 0) + make_word("א", 100) + make_word("איז", 200), "איז א בוך."),
    },
)
def test_line_text_is_the_best_reading_in_logical_order(content, expected):
    assert get_lines(read_hocr(f"<span class='ocr_line'>{content}</span>")) == [expected]


@pytest.mark.parametrize("has_character_boxes", [False, True])
@pytest.mark.parametrize("choice_mode", [1, 2])
def test_tesseract_choices_are_omitted(choice_mode, has_character_boxes):
    def make_choices(letter):
        choices = "".join(f"\n<span class='ocrx_cinfo' id='choice_1_1_1'>{choice}</span>" for choice in letter + "כ")
        if choice_mode == 2:
            return f"\n<span class='ocrx_cinfo' id='lstm_choices_1_1_1'>{choices}\n</span>"
        return f"\n<span class='ocr_symbol' id='symbol_1_1_1'><span id='timestep1_1_1'>{choices}</span></span>"

    if has_character_boxes:
        content = "".join(f"\n<span class='ocrx_cinfo'>{letter}</span>{make_choices(letter)}" for letter in "בוך")
    else:
        content = "בוך" + "".join(map(make_choices, "בוך"))
    assert get_lines(read_hocr(make_word(content))) == ["בוך"]


@given(st.permutations(range(4)))
def test_order_property_overrides_file_order(file_order):
    areas = (f"<div class='ocr_carea' title='order {index}'>{make_line(f'w{index}')}</div>" for index in file_order)
    assert get_lines(read_hocr("".join(areas))) == ["w0", "w1", "w2", "w3"]


def test_floats_do_not_interrupt_the_body():
    book = read_hocr(
        f"<div class='ocr_header'>{make_line('אלע ווערק')}</div><p class='ocr_par'>{make_line('ער איז געקו-')}</p>"
        f"<div class='ocr_textfloat'>{make_line('זע אויבן.')}</div><span class='ocr_pageno'>ה</span>",
        f"<p class='ocr_par'>{make_line('מען אהיים.')}</p>",
    )
    assert tokenize_pages(book.pages) == [["ער איז געקומען אהיים .", "זע אויבן ."], ["אלע ווערק", "ה"]]


def test_tesseract_headings_are_body():
    book = read_hocr(f"<p class='ocr_par'>{make_line('דער ווינטער', 'ocr_header')}{make_line('איז דא.')}</p>")
    assert tokenize_pages(book.pages) == [["דער ווינטער איז דא ."], []]


@pytest.mark.parametrize("block", ["<div class='ocrx_block'>{}</div>", "<h2>{}</h2>", "<p>{}</p>"])
def test_blocks_are_paragraphs(block):
    assert tokenize_pages(read_hocr(block.format("א בוך") + block.format("א בריוו")).pages)[0] == ["א בוך", "א בריוו"]


def test_misnested_pages_keep_each_line_once():
    book = read_hocr(f"<div>{make_line('a')}", f"</div></div>{make_line('b')}", make_line("c"))
    assert (get_page_numbers(book), get_lines(book)) == ([1, 2, 3], ["a", "b", "c"])
