import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.oracles import parametrize_cases
from zamler.formats.items import CatalogueRecord, ReadError
from zamler.formats.metadata.marc import read_binary_marc, read_marc_xml
from zamler.formats.xml import parse_xml

TITLE = "מעשיות פאר קינדער"


def encode_record(*fields, coding=b"a", encoding="utf-8"):
    """Encode a record in ISO 2709 without pymarc. Each of `fields` is a tag and its data, with $ as the delimiter."""
    directory, data = b"", b""
    for field in fields:
        content = field[3:].replace("$", "\x1f").encode(encoding) + b"\x1e"
        directory += b"%s%04d%05d" % (field[:3].encode(), len(content), len(data))
        data += content
    base_address = 24 + len(directory) + 1
    leader = b"%05dnam %s22%05d   4500" % (base_address + len(data) + 1, coding, base_address)
    return leader + directory + b"\x1e" + data + b"\x1d"


def read_record(*fields, **options):
    [record] = read_binary_marc(encode_record(*fields, **options))
    return record


@pytest.mark.parametrize("coding", [b"a", b" "])
def test_encoding_is_detected_regardless_of_the_leader(coding):
    assert read_record("24510$aMayses", f"88010$6245-01/(2/r$a{TITLE}", coding=coding).title == TITLE
    marc8_hebrew = "".join(chr(ord(letter) - ord("א") + 0x60) for letter in "לידער")
    assert read_record("24510$aLider", f"88010$6245-01$a\x1b(2{marc8_hebrew}\x1b(B", coding=coding).title == "לידער"


def test_marc8_marks_and_character_references_are_decoded():
    assert read_record("24510$aCaf\xe2e &#x05F0;", coding=b" ", encoding="latin-1").title == "Café װ"


@pytest.mark.parametrize("coding", [b"a", b" "])
def test_another_encoding_is_rejected(coding):
    assert "neither UTF-8 nor MARC-8" in read_record(f"24510$a{TITLE}", coding=coding, encoding="cp1255").reason


@parametrize_cases(
    ("dates", "imprints", "year"),
    {
        "a single date": ("s1912    ", ["260  $c1913."], 1912),
        "a bare century": ("q19001999", ["264 1$c[between 1900 and 1999?]"], None),
        "a decade": ("q19101919", ["260  $c[1910?-1919?]"], None),
        "a century with unknown digits": ("q190019uu", [], None),
        "a century filled with zeros": ("s1900    ", ["260  $c[19--]"], None),
        "one of two years": ("q19171918", [], 1917),
        "a reprint": ("r19991912", ["260  $c1999."], 1912),
        "a reprint with its dates swapped": ("r19121999", [], 1912),
        "a reprint with a note on its original": ("r1999uuuu", ["534  $pReprint:$cVilne, 1912."], 1912),
        "a reprint of an undated original": ("r199918uu", ["260  $c1999."], None),
        "several volumes": ("m19171923", [], 1917),
        "a copyright date first": ("nuuuuuuuu", ["264 4$c©1910", "264 3$c1914", "264 1$c1912."], 1912),
        "only a copyright date": ("|||||||||", ["264 1$c[date of publication not identified]", "264 4$c©1910"], 1910),
    },
)
def test_year_is_that_of_original_publication(dates, imprints, year):
    assert read_record(f"008900101{dates}", *imprints).year == year


@parametrize_cases(
    ("subfields", "title"),
    {
        "parts": ("$aAle verk.$nBand 2,$pMayses /$cPerets.", "Ale verk. Band 2, Mayses"),
        "omitted punctuation": ("$aAle verk$bgeklibn$nBand 2", "Ale verk : geklibn. Band 2"),
        "a medium": ("$aLider$h[microform] =$bPoems.", "Lider = Poems"),
        "a non-filing article": ("$a<<Di>> klyatshe.", "Di klyatshe"),
        "a collection": ("$kBriv,$f1900-1910.", "Briv"),
    },
)
def test_title_joins_its_subfields(subfields, title):
    assert read_record(f"24510{subfields}").title == title


def test_hebrew_script_and_a_personal_author_are_preferred():
    record = read_record(
        "1001 $aAsh, Sholem,", "1112 $aKonferents", "24510$aLider", "88010$6245-01$aלידער", "88010$6245-01$aПесни"
    )
    assert (record.title, record.author) == ("לידער", "Ash, Sholem")


@given(st.lists(st.tuples(st.sampled_from([b"", b"\n", b"\r\n", b"\x00 "]), st.booleans()), min_size=1, max_size=5))
def test_every_intact_record_is_read(layout):
    records = [encode_record(f"001id{index}", f"24510$a{TITLE}") for index in range(len(layout))]
    content = b"".join(
        (record[:-9] + b"\x1d" if is_damaged else record) + separator
        for record, (separator, is_damaged) in zip(records, layout, strict=True)
    )
    items = [item.position if isinstance(item, ReadError) else item.doc_id for item in read_binary_marc(content)]
    assert items == [
        f"record {index + 1}" if is_damaged else f"id{index}" for index, (_, is_damaged) in enumerate(layout)
    ]


@given(st.data())
def test_a_changed_byte_never_raises(data):
    content = bytearray(encode_record("001a", "008900101r19991912", "24510$aLider$h[x]", coding=b" "))
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.sampled_from(b"\x00\x1b\x1d\x1e\x1f09 a\xe2"))
    items = list(read_binary_marc(bytes(content)))
    assert 1 <= len(items) <= 2  # a new record terminator splits the record
    assert all(isinstance(item, CatalogueRecord) or item.reason.startswith("not valid MARC") for item in items)


def test_records_are_read_from_an_oai_pmh_response():
    record = (
        '<record><header/><metadata><m:record xmlns:m="http://www.loc.gov/MARC21/slim"><m:leader>short</m:leader>'
        '<m:controlfield tag="001">{}</m:controlfield><m:datafield tag="245"><m:subfield code="a">Lider</m:subfield>'
        "</m:datafield></m:record></metadata></record>"
    )
    root = parse_xml(f"<OAI-PMH>{record.format('a')}{record.format('b')}</OAI-PMH>".encode(), "utf-8")
    assert [(record.doc_id, record.title) for record in read_marc_xml(root)] == [("a", "Lider"), ("b", "Lider")]
