"""Convert a directory of `.psd` files to a directory of gold files, with reports for checking the conversion."""

import io
import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.annotated.penn_trees import parse_penn_trees
from zamler.formats.results import BYTE_ORDER_MARK, write_csv
from zamler.nlp.treebank.alignment import align_words
from zamler.nlp.treebank.conversion import Word, convert_trees, format_gold
from zamler.settings import Settings
from zamler.text.folding import fold
from zamler.text.languages import get_tokenizer
from zamler.util import files
from zamler.util.decoding import read_text
from zamler.util.outputs import check_file_output, has_content, has_prefix, open_output

FindAttested = Callable[[Collection[str]], set[str]]  # takes folded words, and returns those that a corpus has
_COMMAND = "treebank"
_UNATTESTED, _EDITIONS = "reports/unattested.csv", "reports/editions.csv"
_REPORT_PREFIX = f"{BYTE_ORDER_MARK}text,roman,script,"


def convert_directory(
    tree_directory: str,
    gold_directory: str,
    settings: Settings,
    find_attested: FindAttested | None,
    edition_directory: str | None,
    overwrite: bool = False,
    is_in_lake: bool = False,
) -> pa.Table:
    """Convert the trees in `tree_directory` to gold files in `gold_directory`. Return a summary row for each text.

    `find_attested` enables the report of words that a corpus lacks, and `edition_directory` the report of differences
    from printed editions. Nothing is written until every file has been read.

    Gold that the manifest does not list may be corrected, or another converter's. It is replaced only if its content
    stays the same, if `overwrite` is set, or if `gold_directory` is the lake's own directory (`is_in_lake`).
    """
    sources = {
        name: source
        for name, source in files.list_files_by_stem(tree_directory, ".psd").items()
        if not (year := re.match(r"\d[\dx]{3}", name)) or int(year[0].replace("x", "0")) >= settings.treebank.since
    }
    if not sources:
        raise ZamlerError(f"{tree_directory} has no .psd file from {settings.treebank.since} (treebank.since) or later")
    editions = files.list_files_by_stem(edition_directory, ".txt") if edition_directory else {}
    if edition_directory and not editions.keys() & sources.keys():
        raise ZamlerError(f"{edition_directory} has no edition named after a text, such as {min(sources)}.txt")

    output_directory = files.make_absolute(gold_directory)
    prefixes = {f"{name}.txt": "SENT\t" for name in sources}
    reports = {_UNATTESTED: find_attested, _EDITIONS: edition_directory}
    prefixes |= {name: _REPORT_PREFIX for name, is_requested in reports.items() if is_requested}
    for name, prefix in prefixes.items():
        is_replaceable = partial(has_prefix, prefix=prefix.encode())
        check_file_output(f"{output_directory}/{name}", _COMMAND, overwrite, is_replaceable)

    outputs, summary, unattested, differences = {}, [], [], []
    for name, source in sources.items():
        with files.add_error_location(source):
            sentences = convert_trees(parse_penn_trees(read_text(source)), settings.treebank.split_phrases)
            if not sentences:
                raise ZamlerError("it has no trees with words")
        outputs[f"{name}.txt"] = format_gold(sentences)
        words = [word for sentence in sentences for word in sentence.words if re.search("[א-ײ]", word.script)]
        row: dict[str, Any] = {"text": name, "sentences": len(sentences), "words": len(words)}
        if find_attested:
            attested_words = find_attested({fold(word.script) for word in words})
            missing_words = [word for word in words if fold(word.script) not in attested_words]
            rows = _count_findings(name, [(word.roman, word.script, word.tag) for word in missing_words])
            row["in the corpus"] = _compute_unaffected_percent(rows, words)
            unattested += rows
        if name in editions:
            with files.add_error_location(editions[name]):
                rows = _count_findings(name, _compare_with_edition(words, read_text(editions[name]), settings))
            row["as printed"] = _compute_unaffected_percent(rows, words)
            differences += rows
        summary.append(row)
    if find_attested:
        outputs[_UNATTESTED] = _format_report(unattested, "tag")
    if edition_directory:
        outputs[_EDITIONS] = _format_report(differences, "printed")
    for name in () if is_in_lake else sources:
        is_unchanged = partial(has_content, content=outputs[f"{name}.txt"].encode())
        check_file_output(f"{output_directory}/{name}.txt", _COMMAND, overwrite, is_unchanged)
    for name, content in outputs.items():
        with open_output(f"{output_directory}/{name}", _COMMAND) as file:
            file.write(content.encode())
    return pa.Table.from_batches([pa.RecordBatch.from_struct_array(pa.array(summary))])


def _compare_with_edition(words: list[Word], edition: str, settings: Settings) -> list[tuple[str, str, str]]:
    """Return (romanisation, script, printed word) for each of `words` that differs from its match in `edition`."""
    tokens = get_tokenizer(settings.tokenize).tokenize(pa.array(edition.split("\f"))).words.to_pylist()
    printed_words = [token for token in tokens if re.search("[א-ײ]", token)]
    indices = align_words([word.script for word in words], printed_words)
    pairs = zip(words, (printed_words[index] if index >= 0 else "" for index in indices), strict=True)
    return [(word.roman, word.script, printed) for word, printed in pairs if fold(word.script) != fold(printed)]


def _count_findings(name: str, findings: list[tuple[str, str, str]]) -> list[tuple[Any, ...]]:
    """Return a report row (`name`, the finding's three fields, its count) for each distinct one of `findings`."""
    return [(name, *finding, count) for finding, count in Counter(findings).items()]


def _compute_unaffected_percent(rows: list[tuple[Any, ...]], words: list[Word]) -> float:
    """Return the percentage of `words` that the report `rows` do not count."""
    return round(100 - 100 * sum(row[-1] for row in rows) / max(len(words), 1), 1)


def _format_report(rows: list[tuple[Any, ...]], column_name: str) -> str:
    """Format `rows` as CSV, most frequent first. `column_name` heads the fourth column."""
    sorted_rows = sorted(rows, key=lambda row: -row[-1])
    names = ("text", "roman", "script", column_name, "count")
    table = pa.table({name: [row[index] for row in sorted_rows] for index, name in enumerate(names)})
    write_csv(table.to_reader(), buffer := io.StringIO())
    return BYTE_ORDER_MARK + buffer.getvalue()
