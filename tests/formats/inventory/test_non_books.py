"""Rejection of zamler's own exports, and of documents that have no reader."""

import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.formats.memory_lake import make_text, make_zip
from tests.support.oracles import parametrize_cases
from zamler.errors import ZamlerError
from zamler.formats import results
from zamler.formats.annotated.dependencies import DependencyTree, format_conllu_trees
from zamler.formats.inventory.exports import get_export_reason
from zamler.formats.inventory.library_files import find_files
from zamler.formats.vectors import write_vectors
from zamler.lake.tables import DOCUMENTS
from zamler.nlp.tagger import output
from zamler.query.results.concordance import LINE_SCHEMA

TEXT = make_text(0)
WORDS, TAGS = ["ער", "קומט", "."], ["PRO", "VBF", "PUNC"]


def export_result(output_format, column_names):
    row = dict.fromkeys(column_names, 1) | {"doc_id": "a", "year": 1999}
    stream = io.StringIO()
    results.WRITERS[output_format](pa.Table.from_pylist([row]).to_reader(), stream)
    return stream.getvalue()


def export_tags(output_format):
    tagged = output.TaggedSentences(
        pa.array(WORDS), pc.dictionary_encode(pa.array(TAGS)), np.full(3, 0.9), np.array([0, 3])
    )
    return "".join(output.FORMATTERS[output_format](tagged, 0).to_pylist())


EXPORTS = {
    "hits.csv": "\ufeff" + export_result("csv", LINE_SCHEMA.names),
    "resaved.csv": export_result("csv", LINE_SCHEMA.names).replace(",", ";"),
    "frequencies.csv.gz": gzip.compress(export_result("csv", ["doc_id", "year", "hits"]).encode()),
    "documents.csv": export_result("csv", DOCUMENTS.schema.names),
    "table.txt": export_result("table", LINE_SCHEMA.names),
    "tagged.txt": export_tags("tsv"),
    "tagged.conllu": export_tags("conllu"),
    "tagged.jsonl": export_tags("json"),
    "parsed.conllu": "".join(
        format_conllu_trees([DependencyTree("", WORDS, TAGS, [2, 0, 2], ["a", "root", "b"], [1.0] * 3, [1.0] * 3)])
    ),
    "hits.conllu": "# sent_id = a:0:0:1\n# text = ער\n1\tער\t_\tPRON\tPRO\t_\t_\t_\t_\tHit=Yes\n\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_export_is_neither_book_nor_catalogue(memory_lake, name):
    memory_lake.write_files(
        {"books/a.txt": TEXT, "books/list.csv": "doc_id,year\na,1901", f"books/{name}": EXPORTS[name]}
    )
    assert memory_lake.ingest().get_years() == {"a": 1901}
    assert {source: "own output" in reason for source, reason in memory_lake.rejects.items()} == {f"books/{name}": True}


@pytest.mark.parametrize("output_format", ["glove", "vec"])
def test_exported_vectors_are_recognised(tmp_path, output_format):
    write_vectors(
        pa.array(WORDS), np.random.default_rng(0).normal(size=(3, 10)), str(tmp_path / "v.txt"), output_format
    )
    assert "own output" in get_export_reason("v.txt", (tmp_path / "v.txt").read_bytes())


@parametrize_cases(
    ("name", "text"),
    {
        "underlined title": ("a.txt", f"Mayses\n------\n{TEXT}"),
        "glossary": ("a.txt", "בוך\tbook\n\nהונט\tdog\n"),
        "treebank": ("a.conllu", "# sent_id = 1\n# text = ער\n1\tער\tער\tPRON\t_\t_\t0\troot\t_\tSpaceAfter=No\n\n"),
        "catalogue": ("a.csv", "doc_id,title,author,year,source\na,hits,b,1917,c"),
    },
)
def test_similar_user_file_is_not_an_export(name, text):
    assert get_export_reason(name, text.encode()) is None


def test_released_lake_drops_export_that_it_read_as_book(memory_lake):
    memory_lake.write_files({"books/a.txt": TEXT, "books/hits.conllu": EXPORTS["hits.conllu"]})
    memory_lake.ingest_as_released()
    assert (sorted(memory_lake.pages), list(memory_lake.ingest().pages)) == (["a", "hits"], ["a"])


def test_lake_inside_books_directory_is_not_read(memory_lake, tmp_path):
    memory_lake.write_files({"a.txt": TEXT, "lake/files/gold/b.txt": TEXT})
    library_files, _ = find_files(str(tmp_path), "utf-8", 256, lake_directory=str(tmp_path / "lake"))
    assert [file.path for file in library_files] == ["a.txt"]


def test_unsupported_document_is_rejected_unless_its_book_was_read(memory_lake):
    renditions = dict.fromkeys(["a.pdf", "docx/a.docx", "~$c.docx", "scans/nybc000001.epub"], "x")
    others = {"b.PDF": "x", "c.docx": "x", "d.zip": make_zip({"a.epub": "x"})}
    for name, content in ({"a.txt": TEXT, "nybc000001.txt": "אַ בוך"} | renditions | others).items():
        memory_lake.write_files({f"books/{name}": content})
    expected = {"books/b.PDF": "pdftotext", "books/c.docx": "save it as plain text", "books/d.zip/a.epub": "convert"}
    rejects = memory_lake.ingest().rejects
    assert rejects.keys() == expected.keys()
    assert all(advice in rejects[source] for source, advice in expected.items())


def test_directory_of_only_unsupported_documents_names_remedy(memory_lake):
    memory_lake.write_files({"books/a.pdf": "x"})
    with pytest.raises(ZamlerError, match=r"has no books .*a\.pdf: \.pdf files are not read; extract its text"):
        memory_lake.ingest()
