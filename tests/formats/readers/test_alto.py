import xml.etree.ElementTree as ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reader_helpers import get_lines, get_page_numbers, read_book, tokenize_pages
from tests.support.oracles import parametrize_cases

SP = "<SP/>"
FIRST_PART = '<String CONTENT="געקו" SUBS_TYPE="HypPart1" SUBS_CONTENT="געקומען"/>'
SECOND_PART = '<String CONTENT="מען" SUBS_TYPE="HypPart2" SUBS_CONTENT="געקומען"/>'
HYP = '<HYP CONTENT="-"/>'


def make_string(content, left=None, top=10, width=80):
    box = "" if left is None else f'HPOS="{left}" VPOS="{top}" WIDTH="{width}" HEIGHT="30"'
    return f'<String CONTENT="{content}" {box}/>'


def make_words(text):
    return SP.join(map(make_string, text.split()))


def make_ascending_words(text):
    return SP.join(make_string(word, 100 * index) for index, word in enumerate(text.split()))


def make_block(*lines, attributes=""):
    return f"<TextBlock {attributes}>{''.join(f'<TextLine>{line}</TextLine>' for line in lines)}</TextBlock>"


def read_alto(*pages, header="", labels=None):
    labelled_pages = zip(labels or range(1, len(pages) + 1), pages, strict=True)
    layout = "".join(f'<Page PHYSICAL_IMG_NR="{label}">{page}</Page>' for label, page in labelled_pages)
    return read_book("a.xml", f"<alto>{header}<Layout>{layout}</Layout></alto>")


@parametrize_cases(
    ("line", "expected"),
    {
        "gaps": (make_string("ער", 700) + make_string("לייענט", 560), "ער לייענט"),
        "touching": (make_string("ליי", 700) + make_string("ענט", 619), "לייענט"),
        "left to right": (make_string("and", 0) + make_string("libel", 95), "and libel"),
        "stacked": (make_string("ער", 700) + make_string("לייענט", 690, top=50), "ער לייענט"),
        "placeholder boxes": (make_string("ער", 700) + make_string("לייענט", 700), "ער לייענט"),
        "no boxes": (make_string("ער") + make_string("לייענט"), "ער לייענט"),
        "no boxes, maqaf": ("".join(map(make_string, ["בית", "־", "מדרש"])), "בית־מדרש"),
        "one SP missing": (make_words("א") + SP + make_string("גוט", 700) + make_string("בוך", 560), "א גוט בוך"),
        "distant comma": (make_words("א") + SP + make_string("בוך", 700) + make_string(",", 560), "א בוך,"),
        "trailing SP": (FIRST_PART + SP, "געקו-"),
        "soft hyphen": (make_string("געקו") + '<HYP CONTENT="\u00ad"/>', "געקו-"),
        "both parts on a line": (FIRST_PART + SP + SECOND_PART, "געקומען"),
        "alternative first part": (
            "".join(make_string(part, 9).replace("/>", ' SUBS_TYPE="HypPart1"/>') for part in ("moun", "motin")),
            "moun-",
        ),
    },
)
def test_spaces_are_inferred_in_a_file_with_sp(line, expected):
    assert get_lines(read_alto(make_block(make_words("זי שרייבט"), line))) == ["זי שרייבט", expected]


def test_without_sp_only_touching_punctuation_attaches():
    line = make_string("ער", 700) + make_string("לייענט", 620) + make_string(".", 610, width=9)
    assert get_lines(read_alto(make_block(line))) == ["ער לייענט."]


@parametrize_cases(
    ("listed", "expected"),
    {
        "Hebrew script": ("בוך. א לייענט ער", "ער לייענט א בוך."),
        "Latin phrase inside": ("גערן New York Times דעם לייענט ער", "ער לייענט דעם New York Times גערן"),
        "Hebrew phrase inside": ("the words עליכם שלום mean hello", "the words שלום עליכם mean hello"),
        "estimated coordinates": ("ער לייענט א בוך.", "ער לייענט א בוך."),
        "reversed characters too": (".םייהא ןעמוקעג זיא ןוא", "און איז געקומען אהיים."),
        "Latin script": ("er leyent a bukh", "er leyent a bukh"),
    },
)
def test_strings_with_ascending_positions_are_put_in_reading_order(listed, expected):
    assert get_lines(read_alto(make_block(make_ascending_words(listed)))) == [expected]


@given(st.permutations(range(5)), st.sampled_from(["ReadingOrder", "IDNEXT"]))
def test_blocks_follow_the_declared_order(file_order, mechanism):
    def make_linked_block(index):
        link = f'IDNEXT="b{index + 1}"' if mechanism == "IDNEXT" else ""
        return make_block(make_words(f"w{index}"), attributes=f'ID="b{index}" {link}')

    references = "".join(f'<ElementRef REF="b{index}"/>' for index in range(5))
    header = f"<ReadingOrder><OrderedGroup>{references}</OrderedGroup></ReadingOrder>" * (mechanism == "ReadingOrder")
    book = read_alto("".join(map(make_linked_block, file_order)), header=header)
    assert get_lines(book) == [f"w{index}" for index in range(5)]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5))
def test_cyclic_and_dangling_links_lose_no_block(targets):
    blocks = [
        make_block(make_words(f"w{index}"), attributes=f'ID="b{index}" IDNEXT="b{target}"')
        for index, target in enumerate(targets)
    ]
    assert sorted(get_lines(read_alto("".join(blocks)))) == [f"w{index}" for index in range(len(targets))]


@parametrize_cases(
    ("references", "expected"),
    {
        "composed block": ("last composed", ["d e", "a", "b", "c"]),
        "lines": ("line-c line-a line-b last", ["c", "a", "b", "d e"]),
        "strings": ("e d composed", ["e d", "a", "b", "c"]),
        "unlisted line": ("last line-a line-c", ["d e", "a", "b", "c"]),
        "repeated reference": ("last composed last", ["d e", "a", "b", "c"]),
    },
)
def test_reading_order_applies_to_blocks_lines_and_strings(references, expected):
    lines = "".join(f'<TextLine ID="line-{word}">{make_string(word)}</TextLine>' for word in "abc")
    last_block = make_block('<String ID="d" CONTENT="d"/><SP/><String ID="e" CONTENT="e"/>', attributes='ID="last"')
    members = "".join(f'<ElementRef REF="{reference}"/>' for reference in references.split())
    book = read_alto(
        f'<ComposedBlock ID="composed"><TextBlock>{lines}</TextBlock></ComposedBlock>{last_block}',
        header=f"<ReadingOrder><OrderedGroup>{members}</OrderedGroup></ReadingOrder>",
    )
    assert get_lines(book) == expected


@pytest.mark.parametrize("is_file_per_page", [False, True])
def test_hyphenated_word_continues_past_a_footnote_and_page_numbers(is_file_per_page):
    pages = [
        make_block(make_words("ער איז") + SP + FIRST_PART + HYP)
        + make_block(make_words("זע אויבן."))
        + make_block(make_words("17")),
        make_block(make_words("18")) + make_block(SECOND_PART + SP + make_words("אהיים.")),
    ]
    books = map(read_alto, pages) if is_file_per_page else [read_alto(*pages)]
    sentences = tokenize_pages([page for book in books for page in book.pages])
    assert sentences == [["ער איז געקומען אהיים .", "זע אויבן ."], ["17", "18"]]


@parametrize_cases(
    "lines",
    {
        "line": [FIRST_PART + HYP, make_words("וו"), SECOND_PART],
        "before the second part": [FIRST_PART + HYP, make_words("וו") + SP + SECOND_PART],
        "after the first part": [FIRST_PART + SP + make_words("וו"), SECOND_PART],
    },
)
def test_hyphenated_word_continues_past_noise(lines):
    body, _ = tokenize_pages(read_alto(make_block(*lines)).pages)
    assert sorted(" ".join(body).split()) == ["געקומען", "וו"]


def test_unpaired_first_part_joins_the_next_line():
    book = read_alto(make_block(FIRST_PART + HYP) + make_block(make_words("מען אהיים.")))
    assert tokenize_pages(book.pages) == [["געקומען אהיים ."], []]


def test_margins_and_tags_give_roles():
    tags = '<Tags><OtherTag ID="t" LABEL="RunningTitleZone"/><LayoutTag ID="n" LABEL="Footnote"/></Tags>'
    book = read_alto(
        make_block(make_words("אלע ווערק"), attributes='TAGREFS="t"')
        + make_block(make_words("ער איז געקו-"))
        + make_block(make_words("זע אויבן."), attributes='TAGREFS="n"'),
        f"<TopMargin>{make_block(make_words('מעשיות'))}</TopMargin>"
        f"<LeftMargin>{make_block(make_words('זע אונטן.'))}</LeftMargin>"
        f"<PrintSpace>{make_block(make_words('מען אהיים.'))}</PrintSpace>",
        header=tags,
    )
    assert tokenize_pages(book.pages) == [
        ["ער איז געקומען אהיים .", "זע אויבן .", "זע אונטן ."],
        ["אלע ווערק", "מעשיות"],
    ]


@parametrize_cases(
    ("labels", "software", "expected"),
    {
        "from 1": ([1, 2], "Jochre", [1, 2]),
        "from 0": ([0, 1], "kraken", [1, 2]),
        "all 0": ([0, 0], "kraken", [1, 2]),
        "Tesseract's later pages": ([4, 5], "tesseract 5.3.0", [5, 6]),
        "floats": (["7.0", "8.0"], "ABBYY", [7, 8]),
    },
)
def test_pages_count_from_one(labels, software, expected):
    header = f"<Description><Processing><softwareName>{software}</softwareName></Processing></Description>"
    book = read_alto(*[make_block(make_words("א"))] * 2, header=header, labels=labels)
    assert get_page_numbers(book) == expected


@pytest.mark.parametrize("name", ["nybc200089-11-12_alto4.xml", "MotlPeysiDemKhazns_alto4.xml"])
def test_real_lines_equal_an_independent_extraction(data, name):
    path = data / "formats/alto" / name
    expected = [
        "".join(" " if child.tag.endswith("}SP") else child.get("CONTENT", "") for child in line)
        for line in ElementTree.parse(path).iterfind(".//{*}TextLine")
    ]
    actual = get_lines(read_book(name, path.read_bytes()))
    assert [line.rstrip("-־").split() for line in actual] == [
        line.strip().rstrip("-־").split() for line in expected if line.strip()
    ]
