import pytest

from zamler.errors import ZamlerError
from zamler.formats.annotated.reviews import Review, merge_reviews, read_reviews

HEADER = "word,variant,score,kind,frequency,decision\n"
DIALECTS = {
    "as exported": f"\ufeff{HEADER}בוך,בור,1,OCR error,3,accepted\nזי,זיא,1,spelling,9,\nא,'-א,1,spelling,2,refused\n",
    "retyped": "Review\r\n\r\nDecision;Word;Variant;Kind\r\nYes ;בוך;בור;ocr\r\nn;א;-א;\r\n",
}
ERRORS_BY_ROWS = {
    "בוך,בור,0.9,spelling,3,maybe": "line 2: the decision 'maybe'",
    "בוך,בור,0.9,typo,3,yes": "line 2: the kind 'typo'",
    "בוך,,0.9,spelling,3,yes": "line 2: the word and the variant must each be one word",
    "???,???,0.9,spelling,3,yes": "question marks",
    "בוך,בור,0,9,spelling,3,yes": "line 2: it has more cells",
    "בוך,בור,,,,yes\nבור,בוך,,,,no": "line 3: line 2 has another decision",
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=list(DIALECTS))
def test_every_dialect_yields_the_same_reviews(tmp_path, text):
    (tmp_path / "list.csv").write_text(text, newline="")
    expected = [("בוך", "בור", "OCR error", "accepted"), ("א", "-א", "spelling", "refused")]
    assert read_reviews(str(tmp_path / "list.csv")) == expected


@pytest.mark.parametrize(("rows", "message"), ERRORS_BY_ROWS.items())
def test_invalid_row_is_reported_with_its_cause(tmp_path, rows, message):
    (tmp_path / "list.csv").write_text(HEADER + rows)
    with pytest.raises(ZamlerError, match=f"list.csv: .*{message}"):
        read_reviews(str(tmp_path / "list.csv"))


def test_a_later_decision_replaces_or_withdraws_an_earlier():
    earlier = [Review(word, "x", "spelling", "accepted") for word in "abc"]
    later = [Review("x", "a", "spelling", "refused"), Review("b", "x", "spelling", "undecided")]
    assert merge_reviews(earlier, later) == [earlier[2], later[0]]
