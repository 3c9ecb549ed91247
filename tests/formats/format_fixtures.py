"""One two-page text, rendered in each format as that format's producers write it."""

import json
from xml.sax.saxutils import escape, quoteattr

import regex

# Pages of paragraphs of lines. The last paragraph of the first page continues on the second.
PAGES = [
    [["דער װינטער"], ["דער שנײ איז גע־", "פֿאַלן אױפֿן בית־", "מדרש. כּץ & זון <3", "האָבן"], ["11"]],
    [["פֿאַרמאַכט די „קראָם“, און", "זײַנען אַװעק."], ["12"]],
]
BODY = ["דער װינטער", "דער שנײ איז געפֿאַלן אױפֿן בית־מדרש .", 'כּץ & זון < 3 האָבן פֿאַרמאַכט די " קראָם " , און זײַנען אַװעק .']
HEADERS = ["11", "12"]


def _render_pages(page, paragraph, line):
    """Render `PAGES` with the format strings `page` and `paragraph`, and the function `line`."""
    return "".join(
        page.format(number, "".join(paragraph.format("".join(map(line, lines))) for lines in paragraphs))
        for number, paragraphs in enumerate(PAGES, start=1)
    )


def _render_alto_line(text):
    """Render `text` as Jochre 3 does, with a separate String for each punctuation mark."""
    hyphen = '<HYP CONTENT="־"/>' if text.endswith("־") else ""
    parts = regex.findall(r"[\pL\pM\pN]+|.", text.removesuffix("־"))
    string = '<String CONTENT={}><ALTERNATIVE>x</ALTERNATIVE><Glyph CONTENT="y"/></String>'
    strings = "".join("<SP/>" if part == " " else string.format(quoteattr(part)) for part in parts)
    return f"<TextLine>{strings}{hyphen}</TextLine>"


def _render_bare_alto_line(text):
    return f"<TextLine>{''.join(f'<String CONTENT={quoteattr(word)}/>' for word in text.split())}</TextLine>"


def _render_hocr_line(text):
    words = "".join(f"\n <span class='ocrx_word' title='bbox 0 0 1 1'>{escape(word)}</span>" for word in text.split())
    return f"<span class='ocr_line'>{words}\n</span>"


PLAIN = _render_pages("{1}\f", "{}\n", "{}\n".format)
RENDITIONS = {
    "book.txt": PLAIN,
    "book_djvu.txt": PLAIN.replace(" ", "  ").replace("\n", " \n"),
    "centre.html": '<div class="m-4">{}</div>'.format(
        _render_pages('<hr><a name="page{}"></a>{}', "<p>{}</p>", "{}<br>\n".format)
    ),
    "jochre.html": _render_pages('<div id="page{}">{}<hr></div>', "{}<br>", lambda line: f"{escape(line)}<br>"),
    "alto.xml": '<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Layout>{}</Layout></alto>'.format(
        _render_pages(
            '<Page PHYSICAL_IMG_NR="{}"><PrintSpace>{}</PrintSpace></Page>',
            "<TextBlock>{}</TextBlock>",
            _render_alto_line,
        )
    ),
    "bare-alto.xml": "<alto>{}</alto>".format(
        _render_pages("<Page>{1}</Page>", "<TextBlock>{}</TextBlock>", _render_bare_alto_line)
    ),
    "book.hocr": '<?xml version="1.0" encoding="UTF-8"?>\n<html><title>x</title><body>{}</body></html>'.format(
        _render_pages(
            "<div class='ocr_page' title='ppageno 0'>{1}</div>", "<p class='ocr_par'>{}</p>", _render_hocr_line
        )
    ),
    "tei.xml": '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>x</teiHeader><text><body>{}</body></text></TEI>'.format(
        _render_pages('<pb n="{}"/>{}', "<p>{}</p>", lambda line: f"\n  <lb/>{escape(line)}")
    ),
    "book.jsonl": "".join(json.dumps({"text": page}) + "\n" for page in PLAIN.split("\f")),
}
