import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reader_helpers import get_lines, read_book
from tests.support.oracles import parametrize_cases
from zamler.formats.items import Page
from zamler.formats.readers.visual_order import restore_logical_order

LINES = ["דער טאַטע איז געקומען אַהיים פֿון שטאָט.", "ער האָט (אַזוי זאָגט מען) געהאַט אַ חלום און אַ קאָפּ."]
TEXT = "\n".join(LINES)


def reverse_characters(line):
    return line[::-1]


def reverse_graphemes(line):
    """Reverse `line` as a display does: points stay after their letter, and brackets are mirrored."""
    return "".join(regex.findall(r"\X", line)[::-1]).translate(str.maketrans("()", ")("))


def reverse_each_word(line):
    return " ".join(word[::-1] for word in line.split())


@pytest.mark.parametrize("reverse", [reverse_characters, reverse_graphemes, reverse_each_word])
def test_visual_order_is_converted(reverse):
    assert get_lines(read_book("a.txt", "\n".join(map(reverse, LINES)))) == LINES


@parametrize_cases(
    ("line", "expected"),
    {
        "number": (".1917 ראי ןיא", "אין יאר 1917."),
        "Latin phrase": (".ןענאטשעג זיא New York Times ןיא", "אין New York Times איז געשטאנען."),
        "Latin line": ("Printed in Vilna, 1910.", "Printed in Vilna, 1910."),
        "line in logical order": ("אין דעם הויז", "אין דעם הויז"),
    },
)
def test_left_to_right_runs_are_preserved(line, expected):
    visual_lines = [*map(reverse_graphemes, LINES * 3), line]
    assert get_lines(read_book("a.txt", "\n".join(visual_lines)))[-1] == expected


def test_soviet_spelling_is_detected_without_final_letters():
    line = "ער איז געקומענ פונ שטאט אונ איז געבליבנ אינ דארפ."
    assert get_lines(read_book("a.txt", line[::-1])) == get_lines(read_book("a.txt", line)) == [line]


def test_dialogue_dashes_are_not_line_final_hyphens():
    lines = ["- ווען קומען מיר אהיים", "- אין אוונט"]
    assert get_lines(read_book("a.txt", "\n".join(map(reverse_characters, lines)))) == lines


def test_points_inside_words_return_to_their_letters():
    line = "דער טאַטע איז געקומען פֿון שטאָט"
    assert get_lines(read_book("a.txt", reverse_characters(line))) == [line]


def test_role_and_paragraph_marks_stay_in_position():
    template = "\x01{}\n\u2063{}\u2029"
    visual_page = Page(1, template.format(*map(reverse_graphemes, LINES)))
    assert restore_logical_order([visual_page]) == [Page(1, template.format(*LINES))]


@given(st.lists(st.sampled_from(TEXT.split()), min_size=1), st.integers(1, 12))
def test_logical_order_is_unchanged(words, page_count):
    pages = [Page(number, " ".join(words)) for number in range(page_count)]
    assert restore_logical_order(pages) == pages


def test_ocr_noise_is_not_visual_order():
    assert get_lines(read_book("a.txt", f"{TEXT}\nןא ךב םג")) == [*LINES, "ןא ךב םג"]
