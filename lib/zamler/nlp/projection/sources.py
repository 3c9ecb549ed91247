"""The source languages of a projection: parsed verses, or text with a parser or a treebank."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.annotated.dependencies import SUFFIXES, DependencyTree, is_treebank, read_dependency_trees
from zamler.formats.annotated.parallel import Translation, check_alignment, read_translation
from zamler.ml.model_files import Model
from zamler.ml.reuse import train_or_reuse
from zamler.nlp.dependency.loading import load_parser, require_parser
from zamler.nlp.dependency.model_files import extract_tagger
from zamler.nlp.dependency.segmenter import Segmenter
from zamler.nlp.dependency.training import train_parser
from zamler.settings import Settings
from zamler.text.languages import get_word_splitter
from zamler.text.tags import UPOS_TAGS
from zamler.util import files
from zamler.util.arrays import join_lines
from zamler.util.fingerprints import compute_hex_fingerprint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """One translation of the target text, with its verses by name."""

    name: str
    verses: Mapping[str, str | DependencyTree]
    parser_or_trees: Model | list[DependencyTree] | None  # None if the verses are already parsed

    @classmethod
    def read(cls, paths: Sequence[str], target_name: str, target: Translation) -> "Source":
        """Read and validate the `paths` of one `--source`: a text and then treebanks or a parser, or CoNLL-U alone."""
        text_path, *parser_paths = paths
        if text_path.lower().endswith(SUFFIXES) != (not parser_paths):
            raise ZamlerError(f"--source {text_path}: give a text and then treebanks or a parser, or CoNLL-U alone")
        if not parser_paths:
            return cls(text_path, _read_parsed_verses(text_path, target_name, target), None)
        translation = read_translation(text_path)
        check_alignment(target_name, target.line_count, text_path, translation.line_count)
        if parser_paths[1:] or is_treebank(parser_paths[0]):
            trees = read_dependency_trees(parser_paths)
            _require_upos({tag for tree in trees for tag in tree.tags}, parser_paths[0])
            return cls(text_path, translation.verses, trees)
        require_parser(model := Model.load(files.make_absolute(parser_paths[0])))
        _require_upos(set(extract_tagger(model).description["tags"]), parser_paths[0])
        return cls(text_path, translation.verses, model)

    def get_parser(self, cache_directory: str, settings: Settings) -> Model | None:
        """Return the source's parser, if any. One trained from trees is cached in `cache_directory` for reuse."""
        if not isinstance(trees := self.parser_or_trees, list):
            return trees

        def train() -> Model:
            log.info("project: training a tagger and a parser for %s", self.name)
            return train_parser(trees, settings.parse)

        fingerprint = compute_hex_fingerprint(msgspec.json.encode((trees, settings.parse)))
        return train_or_reuse(f"{cache_directory}/{fingerprint}", train)


def tokenize_verses(texts: Sequence[str], settings: Settings) -> list[list[str]]:
    """Tokenise each of `texts` as a single sentence, regardless of its punctuation."""
    verses: list[list[str]] = [[]]
    lines = join_lines(pa.array(texts, pa.string()))
    for token in get_word_splitter(settings.tokenize).split_text(lines).to_pylist():
        if token == "\n":
            verses.append([])
        elif not token.isspace():
            verses[-1].append(token)
    return verses[: len(texts)]


def parse_verses(texts: Sequence[str], parser: Model, settings: Settings) -> list[DependencyTree]:
    """Tokenise `texts`, segment them like the treebank of `parser`, and parse them."""
    segmenter = Segmenter(**parser.description["segmenter"])
    words = list(map(segmenter.segment_tokens, tokenize_verses(texts, settings)))
    return load_parser(parser).parse_sentences(pa.array(words, pa.list_(pa.string())))


def _read_parsed_verses(location: str, target_name: str, target: Translation) -> dict[str, DependencyTree]:
    """Read the CoNLL-U file at `location`, keyed like the verses of `target`: by line number or by `sent_id`."""
    trees = read_dependency_trees([location])
    _require_upos({tag for tree in trees for tag in tree.tags}, location)
    if target.line_count is not None:
        check_alignment(target_name, target.line_count, f"{location}, with one sentence per line,", len(trees))
        return {str(number): tree for number, tree in enumerate(trees, start=1)}
    if len(verses := {tree.name: tree for tree in trees}) < len(trees):
        raise ZamlerError(f"{location}: each sentence needs a sent_id of its own, which is its verse's id")
    return verses


def _require_upos(tags: set[str], location: str) -> None:
    if unknown_tags := sorted(tags - set(UPOS_TAGS)):
        raise ZamlerError(f"{location}: {unknown_tags[0]} is not one of UD's 17 tags, which the sources must share")
