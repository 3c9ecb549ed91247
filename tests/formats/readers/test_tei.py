import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reader_helpers import get_lines, get_page_numbers, read_book, tokenize_pages
from tests.support.oracles import parametrize_cases
from zamler.formats.registry import read_items

SEPARATING_ELEMENTS = (
    "w s cl phr q quote said cit stage role roleDesc actor label item cell l head speaker salute signed dateline "
    "docAuthor docDate bibl ref address addrLine caption sound view u orth def sense line zone notInTheGuidelines"
).split()
PHRASE_ELEMENTS = "name persName forename surname placeName foreign title term date num abbr seg".split()
INLINE_ELEMENTS = "hi emph c g m add unclear supplied damage sic corr orig reg ex surplus rhyme".split()


def read_tei(body="<p>א</p>", description="", resources=None):
    header = f"<teiHeader><fileDesc>{description}</fileDesc></teiHeader>"
    resources = resources or f"<text><body>{body}</body></text>"
    return read_book("a.xml", f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{header}{resources}</TEI>')


def read_words(paragraph):
    return " ".join(get_lines(read_tei(f"<p>{paragraph}</p>"))).split()


@pytest.mark.parametrize("name", SEPARATING_ELEMENTS)
def test_element_separates_words(name):
    assert read_words(f"a<{name}>b</{name}><{name}>c</{name}>d") == ["a", "b", "c", "d"]


@pytest.mark.parametrize("name", PHRASE_ELEMENTS)
def test_phrase_takes_affixes_but_not_another_phrase(name):
    assert read_words(f"a<{name}>b</{name}><{name}>c</{name}>d") == ["ab", "cd"]


@pytest.mark.parametrize("name", INLINE_ELEMENTS)
def test_inline_element_stays_inside_a_word(name):
    assert read_words(f"a<{name}>b</{name}>c") == ["abc"]


@given(st.data(), st.lists(st.text("אבג", min_size=2, max_size=4), min_size=1, max_size=6))
def test_markup_does_not_change_the_words(data, words):
    def mark_up(word):
        outer, inner = data.draw(st.sampled_from(SEPARATING_ELEMENTS)), data.draw(st.sampled_from(INLINE_ELEMENTS))
        return f"<{outer}>{word[0]}<{inner}>{word[1:]}</{inner}></{outer}>" + data.draw(st.sampled_from(["", "\n "]))

    assert read_words("".join(map(mark_up, words))) == words


@parametrize_cases(
    ("paragraph", "expected"),
    {
        "punctuation": ("<w>א</w><pc>(</pc><w>בוך</w><pc>)</pc><pc>.</pc><w>ער</w>", "א ( בוך ) . ער"),
        "maqaf": ("<w>בית</w><pc>־</pc><w>מדרש</w>", "בית־מדרש"),
        "quotation marks": ('<w>דער</w><pc>"</pc><w>מאמענט</w><pc>"</pc>', 'דער " מאמענט "'),
        "weak punctuation": ('תנ<pc force="weak">"</pc>ך', 'תנ"ך'),
        "dash after a stage direction": ("<stage>שטיל</stage>-ניין", "שטיל - ניין"),
        "join": ('<w join="right">אויפ</w>\n<w>ן</w>', "אויפן"),
        "word in parts": ('<w part="I">אויפ</w> <w part="F">ן</w>', "אויפן"),
        "indented morphemes": ("<w>\n <m>גע</m>\n <m>זאגט</m>\n</w>", "געזאגט"),
        "line break in a word": ("<w>גע<lb/>זאגט</w>", "געזאגט"),
        "page break after a line break": ('גע<lb/><fw type="catch">זא</fw><pb break="no"/>זאגט', "געזאגט"),
        "milestone in a word": ('גע\n<milestone unit="x" break="no"/>\nזאגט', "געזאגט"),
        "empty separators": ("ער<gap><desc>torn</desc></gap>איז<space/>דא<milestone/>שוין", "ער איז דא שוין"),
        "note": ("געקומען<note>פון ווילנע</note>אהיים", "געקומען אהיים פון ווילנע"),
        "figure": ("א<figure><head>בילד</head><figDesc>x</figDesc></figure>בוך", "א בוך בילד"),
        "substitution": ("א <subst><del>בריוו</del><add>בוך</add></subst>", "א בוך"),
        "indented substitution": ("ב<subst>\n<del>י</del>\n<add>ו</add>\n</subst>ך", "בוך"),
        "deletion": ("א<del> בריוו </del>בוך", "א בוך"),
        "restored deletion": ("א <restore><del>בוך</del></restore>", "א בוך"),
        "choice": ("<choice>\n<corr>בוך</corr>\n<sic>בוק</sic>\n</choice>ס", "בוקס"),
        "pair without a choice": ("<sic>בוק</sic><corr>בוך</corr>", "בוק"),
        "expansion": ("<expan>ד<am>׳</am><ex>אקטא</ex>ר</expan>", "דאקטאר"),
        "lemma": ("<app><rdg>לעזט</rdg><lem>לייענט<wit>A</wit></lem></app>", "לייענט"),
        "readings only": ("<app><rdgGrp><rdg>לייענט</rdg><rdg>לעזט</rdg></rdgGrp></app>", "לייענט"),
        "detached apparatus": ('לייענט<app from="#a"><lem>לייענט</lem></app>', "לייענט"),
        "ruby": ("<ruby><rb>ספר</rb><rt>בוך</rt></ruby>ים", "ספרים בוך"),
        "index entry": ("א<index><term>books</term></index>בוך", "א בוך"),
        "insertion mark": ("ב<metamark>^</metamark><add>ו</add>ך", "בוך"),
        "notation": ('א<formula notation="TeX">\\alpha</formula>בוך<binaryObject>QUJD</binaryObject>', "א בוך"),
        "number beside a name": ("<name>ווילנע</name>1910<date>1911</date>", "ווילנע 1910 1911"),
    },
)
def test_paragraph_markup_yields_expected_tokens(paragraph, expected):
    body, _ = tokenize_pages(read_tei(f"<p>{paragraph}</p>").pages)
    assert " ".join(body) == expected


def test_empty_glyph_uses_its_mapping():
    declaration = '<charDecl><glyph xml:id="v"><mapping>ו</mapping></glyph></charDecl>'
    assert get_lines(read_tei('<p>ב<g ref="#v"/>ך</p>', declaration)) == ["בוך"]


def test_running_head_has_the_same_rules_as_text():
    book = read_tei("<pb/><fw>אלע<lb/><choice><sic>ווערג</sic><corr>ווערק</corr></choice></fw><p>א בוך.</p>")
    assert tokenize_pages(book.pages) == [["א בוך ."], ["אלע ווערג"]]


@parametrize_cases(
    "opening",
    {
        "speaker": "<sp><speaker>משה רבינו</speaker></sp>",
        "refrain": "<lg><l>משה רבינו</l></lg>",
        "paragraph in a file that marks its headers": "<fw>מעשיות</fw><p>משה רבינו</p>",
    },
)
def test_marked_body_is_never_a_running_head(opening):
    pages = (f"<pb/>{opening}<p>א {word}.</p><p>נאך א {word}.</p>" for word in ("בוך", "בריוו", "ליד", "ווארט"))
    body, _ = tokenize_pages(read_tei("".join(pages)).pages)
    assert " ".join(body).count("משה רבינו") == 4


def test_note_stays_on_its_page():
    book = read_tei('<pb n="1"/><p>ער<note>זע אויבן.</note> איז<pb n="2"/>געקומען.</p>')
    assert ["אויבן" in page.text for page in book.pages] == [True, False]
    assert tokenize_pages(book.pages) == [["ער איז געקומען .", "זע אויבן ."], []]


@parametrize_cases(
    ("body", "expected"),
    {
        "front matter": ("".join(f'<pb n="{label}"/>א' for label in ("iii", "iv", 1, 2)), [-1, 0, 1, 2]),
        "title before front matter": ('א<pb n="iv"/>א<pb n="[1]"/>א', [-1, 0, 1]),
        "two editions": ('<pb n="1" ed="A"/>א<pb n="50" ed="B"/>א<pb n="2" ed="A"/>א', [1, 2]),
        "continued footnote": ('<pb n="1"/><p>א<note>ב<pb n="2"/>ג</note></p><pb n="2"/>א<pb n="3"/>א', [1, 2, 3]),
        "endnotes": ('<pb n="1"/><div><note>א<pb n="2"/>ב</note></div>', [1, 2]),
        "inside a deletion": ('<pb n="1"/>א<del>ב<pb n="2"/>ג</del>ד', [1, 2]),
    },
)
def test_page_breaks_yield_distinct_page_numbers(body, expected):
    assert get_page_numbers(read_tei(body)) == expected


SOURCE_DOC = """<sourceDoc><surface n="3"><graphic url="3.png"/>
    <zone type="RunningTitleZone"><line>אלע ווערק</line></zone>
    <zone><zone><line>ער איז</line></zone><zone><line>געקו-</line></zone></zone></surface>
    <surface n="4"><line>מען.</line></surface></sourceDoc>"""


@pytest.mark.parametrize("text", ["", "<text><body><p/></body></text>"])
def test_source_doc_is_read(text):
    book = read_tei(resources=SOURCE_DOC + text)
    assert (get_page_numbers(book), tokenize_pages(book.pages)) == ([3, 4], [["ער איז געקומען ."], ["אלע ווערק"]])


def test_text_has_priority_over_source_doc():
    assert get_lines(read_tei(resources=f"{SOURCE_DOC}<text><p>בוך</p></text>")) == ["בוך"]


@parametrize_cases(
    "author",
    {
        "plain": "פלוני אלמוני",
        "identifier": '<persName>פלוני אלמוני</persName><idno type="wikidata">Q1</idno>',
        "two scripts": '<persName xml:lang="en">Ploni Almoni</persName><persName>פלוני אלמוני</persName>',
        "name parts": "<persName><forename>פלוני</forename><surname>אלמוני</surname><idno>1</idno></persName>",
        "dates and a note": "פלוני אלמוני (<date>1859-1916</date>)<note>a pseudonym</note>",
    },
)
def test_author_is_one_name(author):
    assert read_tei(description=f"<titleStmt><author>{author}</author></titleStmt>").author == "פלוני אלמוני"


def test_title_is_the_main_one_in_hebrew_script():
    titles = '<title type="sub">א שפאס</title><title>The Doctor</title><title>דער<lb/>דאקטער</title>'
    assert read_tei(description=f"<titleStmt>{titles}</titleStmt>").title == "דער דאקטער"


@pytest.mark.parametrize("root", ["teiCorpus", "TEI"])
def test_nested_documents_are_books(root):
    documents = '<TEI xml:id="a"><text>א</text></TEI><TEI><text>ב</text></TEI>'
    books = read_items("a.xml", f"<{root}><teiHeader/>{documents}</{root}>".encode(), "utf-8")
    assert [(book.doc_id, get_lines(book)) for book in books] == [("a", ["א"]), ("2", ["ב"])]


def test_unexpanded_include_is_reported():
    content = '<TEI><text>א<include xmlns="http://www.w3.org/2001/XInclude" href="2.xml"/></text></TEI>'
    error, book = read_items("a.xml", content.encode(), "utf-8")
    assert ("XInclude of 2.xml" in error.reason, get_lines(book)) == (True, ["א"])
