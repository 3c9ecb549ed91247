"""Reading and writing of dependency trees in CoNLL-U."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.conllu import Row, format_sentences, iterate_surface_tokens, parse_sentences
from zamler.text.cleaning import clean_text
from zamler.util import files
from zamler.util.arrays import compute_offsets, split_into_batches
from zamler.util.decoding import decode_text

SUFFIXES = (".conllu", ".conllu.gz")
ROOT_HEAD, UNKNOWN_HEAD = 0, -1
_TREES_PER_BATCH = 1_000


@dataclass(frozen=True)
class DependencyTree:
    """A parsed sentence. `name` is its `sent_id`, and all lists but `contractions` have one value for each word."""

    name: str
    words: list[str]
    tags: list[str]
    heads: list[int]  # 1-based word ids, or ROOT_HEAD or UNKNOWN_HEAD
    deprels: list[str]
    tag_confidences: list[float] | None = None
    arc_confidences: list[float] | None = None
    contractions: list[tuple[str, list[str]]] = field(default_factory=list)  # (surface form, its words)


def replace_spaces(words: Iterable[str]) -> list[str]:
    """Replace the spaces inside each of `words` with "_", as the models and the aligner split words at spaces."""
    return ["_".join(word.split()) for word in words]


def is_treebank(location: str) -> bool:
    """Return whether there is a CoNLL-U file at or under `location`."""
    return any(name.lower().endswith(SUFFIXES) for name in files.list_files(files.make_absolute(location)))


def read_dependency_trees(locations: Iterable[str]) -> list[DependencyTree]:
    """Read the CoNLL-U files and directories in `locations`. A head of "_" becomes `UNKNOWN_HEAD`."""
    trees: list[DependencyTree] = []
    for location in map(files.make_absolute, locations):
        previous_count = len(trees)
        for source in files.list_input_files(location, SUFFIXES):
            with files.add_error_location(source):
                sentences = parse_sentences(clean_text(decode_text(files.read_decompressed(source))))
                trees += [_parse_tree(comments.get("sent_id", ""), rows) for comments, rows in sentences]
        if len(trees) == previous_count:
            raise ZamlerError(f"{location} has no sentences in CoNLL-U")
    return trees


def _parse_tree(name: str, rows: list[Row]) -> DependencyTree:
    """Validate the `rows` of one sentence and convert them to a tree."""
    surface_tokens = list(iterate_surface_tokens(rows))
    words = [(number, [*map(str.strip, part)]) for (number, _), parts in surface_tokens for part in parts]
    for word_id, (line_number, fields) in enumerate(words, start=1):
        if fields[0] != str(word_id):
            raise ZamlerError(f"line {line_number}: expected word {word_id}, not {fields[0]}; is a blank line missing?")
        if not fields[1] or fields[3] == "_" or any(len(fields[column].split()) != 1 for column in (3, 7)):
            raise ZamlerError(f"line {line_number}: a word needs a form, and a UPOS and a relation without spaces")
        if fields[6] != "_" and not (fields[6].isdecimal() and word_id != int(fields[6]) <= len(words)):
            raise ZamlerError(f"line {line_number}: the head {fields[6]!r} is not 0, `_` or another word's id")
    forms, tags, heads, deprels = ([fields[column] for _, fields in words] for column in (1, 3, 6, 7))
    contractions = [(fields[1], [part[1] for part in parts]) for (_, fields), parts in surface_tokens if parts[1:]]
    head_ids = [UNKNOWN_HEAD if head == "_" else int(head) for head in heads]
    return DependencyTree(name, forms, tags, head_ids, deprels, contractions=contractions)


def format_conllu_trees(trees: Iterable[DependencyTree], sentences_before: int = 0) -> Iterator[str]:
    """Yield the CoNLL-U of each of `trees`. A tree without a name is numbered, counting from `sentences_before + 1`."""
    for batch in split_into_batches(enumerate(trees, start=sentences_before + 1), _TREES_PER_BATCH):
        sentence_ids = pa.array([re.sub(r"[\s/]", "_", tree.name) or str(number) for number, tree in batch])
        offsets = compute_offsets(np.array([len(tree.words) for _, tree in batch]))
        columns: dict[str, list[str]] = defaultdict(list)
        for _, tree in batch:
            columns["form"] += tree.words
            columns["upos"] += tree.tags
            columns["head"] += ["_" if head == UNKNOWN_HEAD else str(head) for head in tree.heads]
            columns["deprel"] += tree.deprels
            columns["misc"] += _format_confidences(tree)
        arrays = {name: pa.array(values, pa.string()) for name, values in columns.items()}
        yield from format_sentences(sentence_ids, offsets, **arrays).to_pylist()


def _format_confidences(tree: DependencyTree) -> Iterable[str]:
    """Return the MISC field of each word of `tree`."""
    if tree.tag_confidences and tree.arc_confidences:
        return map("ArcConfidence={:.2f}|Confidence={:.2f}".format, tree.arc_confidences, tree.tag_confidences)
    return ["_"] * len(tree.words)
