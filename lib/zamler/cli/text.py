"""The commands `zamler tokenize`, `tag` and `translit`, which stream text in bounded memory and need no JVM."""

import argparse
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zamler.cli.options import Subparsers, add_command, add_conf_option, add_model_option, load_command_settings

if TYPE_CHECKING:
    import pyarrow as pa

_BLOCK_BYTES = 16 << 20
_SCRIPTS = ["yiddish", "ascii", "roman"]


def add_commands(commands: Subparsers) -> None:
    tokenize = add_command(commands, "tokenize", "write a sentence a line, with spaces between tokens", _run_tokenize)
    tag = add_command(commands, "tag", "give each word its part of speech", _run_tag)
    translit = add_command(commands, "translit", "convert between script, ASCII and romanisation", _run_translit)
    for parser in (tokenize, tag, translit):
        parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: standard input")
        add_conf_option(parser)
    add_model_option(tag)
    add_model_option(translit)
    translit.add_argument("--points", metavar="MODEL", help="a Yiddish diacritiser other than the bundled one")
    tag.add_argument("--pretokenized", action="store_true", help="read what `zamler tokenize` writes")
    tag.add_argument("--format", choices=["tsv", "conllu", "json"], default="tsv")
    translit.add_argument("--from", dest="source", choices=_SCRIPTS, default="yiddish")
    translit.add_argument("--to", dest="target", choices=_SCRIPTS, default="roman")


def _run_tokenize(arguments: argparse.Namespace) -> None:
    import pyarrow.compute as pc

    for sentences in _tokenize_input(arguments):
        _write_strings(pc.binary_join_element_wise(pc.binary_join(sentences, " "), "", "\n"))


def _run_tag(arguments: argparse.Namespace) -> None:
    from zamler.ml.model_files import Model, choose_tagger_name
    from zamler.nlp.tagger.loading import load_tagger
    from zamler.nlp.tagger.output import FORMATTERS, TaggedSentences
    from zamler.util.arrays import flatten_lists

    tagger = load_tagger(Model.load(choose_tagger_name(arguments.model, load_command_settings(arguments).tag.model)))
    sentence_count = 0
    for sentences in read_input_sentences(arguments):
        words, offsets = flatten_lists(sentences)
        tagged = TaggedSentences(words, *tagger.tag_words(words, offsets), offsets)
        _write_strings(FORMATTERS[arguments.format](tagged, sentence_count))
        sentence_count += len(sentences)


def _run_translit(arguments: argparse.Namespace) -> None:
    from zamler.ml.model_files import DIACRITICS_MODEL, TRANSLIT_MODEL
    from zamler.nlp.transliterator.transliteration import transliterate

    models = arguments.model or TRANSLIT_MODEL, arguments.points or DIACRITICS_MODEL
    for block in read_input_blocks(arguments):
        sys.stdout.write(transliterate(block, arguments.source, arguments.target, *models))


def read_input_sentences(arguments: argparse.Namespace) -> Iterator["pa.ListArray"]:
    """Yield the input's sentences in batches. They are split at spaces if `arguments.pretokenized` is set."""
    from zamler.text.tokenizer import split_tokenized

    return map(split_tokenized, read_input_blocks(arguments)) if arguments.pretokenized else _tokenize_input(arguments)


def _tokenize_input(arguments: argparse.Namespace) -> Iterator["pa.ListArray"]:
    """Yield the sentences of the input in batches, tokenised with the configured settings."""
    from zamler.text.cleaning import normalize_line_ends
    from zamler.text.languages import get_tokenizer

    tokenizer = get_tokenizer(load_command_settings(arguments).tokenize)
    return tokenizer.tokenize_stream(map(normalize_line_ends, read_input_blocks(arguments)))


def read_input_blocks(arguments: argparse.Namespace) -> Iterator[str]:
    """Yield the decoded text of `arguments.file`, or of standard input for `-`, in blocks of whole lines."""
    from zamler.util.decoding import ENCODING_ADVICE, decode_blocks
    from zamler.util.progress import create_progress_bar

    is_piped = arguments.file == "-"
    with open(sys.stdin.fileno() if is_piped else arguments.file, "rb", closefd=not is_piped) as file:
        size, encoding = os.fstat(file.fileno()).st_size, load_command_settings(arguments).ingest.encoding
        with create_progress_bar("read", total=size, unit="B", unit_scale=True, show=size > _BLOCK_BYTES) as bar:
            for block in decode_blocks(file, encoding, ENCODING_ADVICE, _BLOCK_BYTES // 2):
                yield block
                bar.update(file.tell() - bar.n if size else 0)


def _write_strings(strings: "pa.Array") -> None:
    """Write the UTF-8 bytes of `strings` to standard output, with no separator."""
    from zamler.util.arrays import unpack_runs

    sys.stdout.buffer.write(unpack_runs(strings, "uint8")[0].data)
