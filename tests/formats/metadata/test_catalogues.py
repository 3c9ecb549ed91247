import pymarc
import pytest

from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.formats.items import ReadError
from zamler.formats.metadata.years import parse_year
from zamler.formats.registry import read_items


def read_metadata(name, content):
    items = read_items(name, content.encode() if isinstance(content, str) else content, "utf-8")
    return [
        item if isinstance(item, ReadError) else (item.doc_id, item.title, item.author, item.year) for item in items
    ]


@pytest.mark.parametrize(
    ("text", "year"),
    [
        *(
            (text, 1917)
            for text in ("[1917?]", "c1917", "1917-1923", "1917.0", "1/2/1917", "677 [1917]", "5677", "[677]")
        ),
        *((text, 1917) for text in ('תרע"ז', "תרע״ז לפ״ק", "ה׳תרע״ז", "שנת תרעז", "װילנע, תּרע״ז")),
        ('תש"ך', 1960),
        ('תרט"ו', 1855),
        *((text, None) for text in ("19--", "[191-?]", "n.d.", "", None, "אָן אַ יאָר", "12345")),
        *((text, None) for text in ("[between 1900 and 1999?]", "[between 1910 and 1919]", "1800-1899", "1910s")),
        *((text, 1910) for text in ("1910-1919", "[between 1910 and 1912]")),
    ],
)
def test_year_is_parsed_from_gregorian_and_hebrew_dates(text, year):
    assert parse_year(text) == year


@parametrize_cases(
    "text",
    {
        "plain": 'doc_id,title,author,year\na,"ט, ב",מ,1917\n',
        "European Excel": "\ufeffDoc ID;Title;Author;Year\r\na;ט, ב;מ;1.917\r\n;;;\r\n",
        "separator line": "sep=;\nid;title;creator;date\na;ט, ב;מ;[1917?]",
        "title rows and other columns": 'My books,,\n\nshelf, Year ,Author,Title,File\n3,1917.0,מ,"ט,\nב", a\n',
        "a Markdown code block": '```csv\nid,title,author,year\na,"ט, ב",מ,1917\n```\n',
        "tabs": "id\ttitle\tauthor\tyear\na\tט, ב\tמ\t1917\n",
    },
)
def test_csv_dialects_yield_the_same_record(text):
    assert read_metadata("a.csv", text) == [("a", "ט, ב", "מ", 1917)]


def test_invalid_row_is_reported_and_others_are_read():
    items = read_metadata("a.csv", "id,title\na,one, two\n,three\nb,four")
    assert [item[0] for item in items] == ["line 2", "line 3", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a,b\n1,2", "needs a row of headings"), ("id,title\n", "no rows"), ('id,title\na,"one\nb,two', "quotation")],
)
def test_invalid_csv_is_rejected_with_its_cause(text, cause):
    with pytest.raises(ZamlerError, match=cause):
        read_metadata("a.csv", text)


def test_marc_is_the_same_in_binary_and_in_xml():
    def make_field(tag, **subfields):
        return pymarc.Field(tag, subfields=[pymarc.Subfield(code[-1], value) for code, value in subfields.items()])

    record = pymarc.Record(force_utf8=True)
    record.add_field(
        make_field("100", a="Perets, Y. L.,"), make_field("245", a="Lider /"), make_field("260", c='תרע"ז.')
    )
    record.add_field(
        make_field("856", u="https://example.org/details/nybc000001"), make_field("880", _6="245-01/r", a="לידער /")
    )
    expected = ("nybc000001", "לידער", "Perets, Y. L.", 1917)
    assert read_metadata("a.xml", pymarc.record_to_xml(record, namespace=True)) == [expected]
    first, second, error = read_metadata("a.mrc", record.as_marc() * 2 + record.as_marc()[:40])
    assert (first, second, error.position) == (expected, expected, "record 3")


@parametrize_cases(
    ("name", "record"),
    {
        "MARCXML": (
            "marcxml/nybc200247_marc.xml",
            ("nybc200247", "צום הונדערטסטן געבוירנטאג פון שמעון דובנאוו : זאמלונג", "דובנאוו, שמעון", 1961),
        ),
        "Internet Archive": ("ia-meta/nybc200089_meta.xml", ("nybc200089", "אלע ווערק", "שלום עליכם", 1917)),
    },
)
def test_real_records_yield_expected_metadata(data, name, record):
    assert read_metadata(name, (data / "formats" / name).read_bytes()) == [record]
