"""Typed options: dataclass fields that are also command-line arguments, and the groups that several commands share.

Every command imports this module, so it imports only the standard library.
"""

import argparse
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

GOLD_HELP = "a file or directory of tagged text: the converted PPCHY, CoNLL-U or word<TAB>tag"
_LEAVE_OUT_HELP = "test texts: a book that repeats a passage of them is not trained on"
_STRATEGIES = ["standard", "shortest", "longest", "traditional", "all"]
_MAX_COUNT = 2**31 - 1  # a larger count means "all", and would overflow the kernels' integers


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return min(int(text), _MAX_COUNT)


def parse_non_empty(text: str) -> str:
    """Reject an empty `text`, so that an unset shell variable does not select the working directory."""
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return text


def option(default: Any = None, *, flag: str | None = None, **argparse_keywords: Any) -> Any:
    """Declare a field that `flag` sets, by default `--field-name`. It is required if `default` is `MISSING`."""
    action = {"action": "store_true"} if default is False else {}
    return field(default=default, metadata={"flag": flag, "keywords": action | argparse_keywords})


def positional(metavar: str, **argparse_keywords: Any) -> Any:
    """Declare a field that a positional argument sets. By default the argument must not be empty."""
    return field(metadata={"keywords": {"metavar": metavar, "type": parse_non_empty} | argparse_keywords})


def add_options(parser: argparse._ActionsContainer, options_type: type) -> None:
    """Add an argument to `parser` for each `option` and `positional` field of the dataclass `options_type`."""
    for option_field in fields(options_type):
        name, default, metadata = option_field.name, option_field.default, option_field.metadata
        if "flag" in metadata:
            default = list(default) if isinstance(default, tuple) else default  # argparse appends only to a list
            presence: dict[str, Any] = {"required": True} if default is MISSING else {"default": default}
            flag = metadata["flag"] or f"--{name.replace('_', '-')}"
            parser.add_argument(flag, dest=name, **presence, **metadata["keywords"])
        elif metadata:
            parser.add_argument(name, **metadata["keywords"])


def get_option_values(arguments: object, options_type: type) -> dict[str, Any]:
    """Return the attributes of `arguments` that `add_options` declares for `options_type`, by name."""
    return {item.name: getattr(arguments, item.name) for item in fields(options_type) if item.metadata}


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str | None = option(help="a model's directory, or a bundled model's name")


@dataclass(frozen=True, kw_only=True)
class OverwriteOptions:
    overwrite: bool = option(False, help="replace existing files at the output path")


@dataclass(frozen=True, kw_only=True)
class OutputOptions(OverwriteOptions):
    out: str | None = option(metavar="DIR", help="default: among the lake's files, for the next job")


@dataclass(frozen=True, kw_only=True)
class PaperOptions:
    paper: bool = option(False, help="train the BiLSTM-CRF of Kulick and others")
    vectors: str | None = option(help="for it: none (the default), glove, fasttext, or a .vec or .bin file")


@dataclass(frozen=True, kw_only=True)
class LeaveOutOptions:
    leave_out: Sequence[str] = option((), metavar="BOOKS", nargs="+", help=_LEAVE_OUT_HELP)


@dataclass(frozen=True, kw_only=True)
class TreebankOptions:
    trees: str = positional("TREES", help="a .psd file, or a directory of them")
    editions: str | None = option(metavar="DIR", help="printed editions to check against, named like the trees")


@dataclass(frozen=True, kw_only=True)
class ParallelTextOptions:
    target: str = positional("TEXT", help="the new language, a verse a line")
    sources: Sequence[Sequence[str]] = option(
        MISSING,
        flag="--source",
        metavar=("TEXT", "TREEBANK"),
        nargs="+",
        action="append",
        help="a translation and its language's treebanks or parser, or a translation in CoNLL-U; may be repeated",
    )
    exclude: str | None = option(metavar="FILE", type=parse_non_empty, help="ids of verses to exclude from training")


@dataclass(frozen=True, kw_only=True)
class QueryOptions:
    query: str = positional("QUERY", type=str, help="words in either script, or CQL")
    strategy: str = option("standard", choices=_STRATEGIES, help="which of overlapping spans are hits")
    book: Sequence[str] | None = option(action="append", metavar="ID", help="only this book; may be repeated")
    author: str | None = option(help="only books whose author has these words")
    since: int | None = option(metavar="YEAR", type=int)
    until: int | None = option(metavar="YEAR", type=int)
    variants: bool = option(False, help="also find each word's other spellings and OCR errors")
    duplicates: bool = option(False, help="also search the duplicates of books that are searched")
    context: int | None = option(8, metavar="N", type=int, help="tokens on each side; default: 8")
