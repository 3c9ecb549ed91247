import csv
import io
import json
import os
import sys
from decimal import Decimal

import pyarrow as pa
import pytest

from zamler.cli.queries import print_result
from zamler.errors import ZamlerError
from zamler.formats.results import WRITERS


def format_result(output_format, **columns):
    output = io.StringIO()
    WRITERS[output_format](pa.table(columns).to_reader(), output)
    return output.getvalue()


def test_csv_round_trips_and_escapes_formulas():
    text = format_result("csv", word=["בוך", 'תנ"ך', ",", "-", "- יא", "=1+1", "@a"], n=[-12] * 7)
    assert [row["word"] for row in csv.DictReader(io.StringIO(text))] == [
        "בוך",
        'תנ"ך',
        ",",
        "-",
        "'- יא",
        "'=1+1",
        "'@a",
    ]
    assert text.count(",-12\n") == 7


def test_json_preserves_values_and_maps_nan_to_null():
    text = format_result("json", words=[["=a", "ב"]], total=[Decimal(7)], share=[float("nan")])
    assert json.loads(text) == [{"words": ["=a", "ב"], "total": 7, "share": None}]
    assert json.loads(format_result("json", words=[])) == []


def test_a_table_aligns_pointed_words_and_shows_control_characters():
    assert format_result("table", word=["אַ", "\x1b[2J"], n=[5, 10]).splitlines() == [
        "word      n",
        "-------  --",
        "אַ         5",
        "\\x1b[2J  10",
    ]


def test_json_keeps_every_column_of_a_repeated_name():
    output = io.StringIO()
    WRITERS["json"](pa.table([[1], [2], [3], [4]], names=["a", "a", "a_1", "a"]).to_reader(), output)
    assert json.loads(output.getvalue()) == [{"a": 1, "a_2": 2, "a_1": 3, "a_3": 4}]


def test_csv_that_is_appended_to_a_file_has_no_second_byte_order_mark(tmp_path, monkeypatch):
    for _ in range(2):
        with os.fdopen(os.open(tmp_path / "a.csv", os.O_WRONLY | os.O_CREAT | os.O_APPEND), "w") as file:  # as for >>
            monkeypatch.setattr(sys, "stdout", file)
            print_result(pa.table({"n": [1]}).to_reader(), "csv")
    assert (tmp_path / "a.csv").read_text() == "\ufeffn\n1\nn\n1\n"


def test_out_of_range_date_is_reported():
    with pytest.raises(ZamlerError, match="outside the years"):
        format_result("csv", day=pa.array([10**8], pa.date32()))
