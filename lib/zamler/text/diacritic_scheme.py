"""The diacritics that a language's letters take.

Each scheme is a TOML file: bundled in `languages/marks`, or the user's.
"""

import re
import unicodedata
from itertools import product
from pathlib import Path

import msgspec

from zamler.errors import ZamlerError
from zamler.util import files
from zamler.util.decoding import read_text

BUNDLED_SCHEMES = ("hebrew-defective", "yiddish", "hebrew", "yoruba")  # in the order that `detect_scheme` tries them
_MAX_MARKS = 31
_MAX_LABELS = 1024
_MIN_INDICATORS_PER_WORD = 0.002  # matches of a scheme's `sign`


class MarkGroup(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A set of mutually exclusive combining marks: a letter has at most one of `choices`."""

    choices: str
    on: str | None = None  # the letters that take these marks; None means every letter


class DiacriticScheme(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A language's letters and diacritics. The field names are keys of the TOML file and of the model header."""

    letters: str
    marks: list[MarkGroup]
    sign: str | None = None  # a regular expression that is frequent in text that follows this scheme
    reads_as: dict[str, str] = {}  # the letters or the mark that each variant character stands for
    prefixes: str = ""
    free_after_prefix: str = ""
    dropped: str = ""
    rewrites: list[tuple[str, str]] = []  # (pattern, replacement) pairs that convert other marked text to this scheme

    def __post_init__(self) -> None:
        if invalid := [mark for mark in self.all_marks if not unicodedata.category(mark).startswith("M")]:
            raise ValueError(f"{invalid[0]!r} is not a combining mark")
        if invalid := [letter for letter in self.letters if unicodedata.normalize("NFD", letter.lower()) != letter]:
            raise ValueError(f"`letters` must be in lower case and have no marks, but contains {invalid[0]!r}")
        if unknown := {letter for group in self.marks for letter in group.on or ""} - set(self.letters):
            raise ValueError(f"{unknown.pop()!r} takes marks, but is not among `letters`")
        if not 0 < len(self.all_marks) <= _MAX_MARKS or len(self.labels) > _MAX_LABELS:
            raise ValueError(f"there may be 1 to {_MAX_MARKS} marks, in at most {_MAX_LABELS} combinations")
        try:
            for pattern, replacement in [(self.sign or "", ""), *self.rewrites]:
                re.sub(pattern, replacement, "")
        except re.error as error:
            raise ValueError(f"{error.pattern!r}: {error}") from error

    @property
    def all_marks(self) -> str:
        """The distinct marks of all groups, in the order of their bits."""
        return "".join(dict.fromkeys("".join(group.choices for group in self.marks)))

    @property
    def labels(self) -> list[int]:
        """The sorted bit masks of all sets of marks that some letter can have. The first is the empty set."""
        return sorted({label for letter in self.letters for label in self.list_labels(letter)})

    def list_labels(self, letter: str) -> list[int]:
        """Return the sorted bit masks of the sets of marks that `letter` can have."""
        groups = [group.choices for group in self.marks if letter in (group.on or letter)]
        return sorted(set(map(self.encode_marks, map("".join, product(*(["", *choices] for choices in groups))))))

    def encode_marks(self, marks: str) -> int:
        """Return the bit mask of `marks`. Characters that are not in `all_marks` are ignored."""
        return sum(1 << index for index, mark in enumerate(self.all_marks) if mark in marks)

    def matches_text(self, decomposed: str) -> bool:
        """Return whether the pattern `sign` is frequent in the NFD text `decomposed`."""
        return len(re.findall(self.sign or "", decomposed)) > _MIN_INDICATORS_PER_WORD * decomposed.count(" ")

    def convert_text(self, text: str) -> str:
        """Return `text` in NFD, with `rewrites` applied unless it follows this scheme already."""
        text = unicodedata.normalize("NFD", text)
        for pattern, replacement in self.rewrites if self.rewrites and not self.matches_text(text) else ():
            text = re.sub(pattern, replacement, text)
        return text

    def remove_dropped_letters(self, decomposed: str) -> str:
        """Remove from the NFD text `decomposed` each letter that has the mark `dropped`, and that mark."""
        return re.sub(f"[{re.escape(self.letters)}]{self.dropped}", "", decomposed) if self.dropped else decomposed


def load_scheme(name_or_file: str) -> DiacriticScheme:
    """Load the bundled scheme or the TOML file `name_or_file`, merged with the bundled scheme that it `extends`."""
    bundled_path = Path(__file__).with_name("languages") / "marks" / f"{name_or_file}.toml"
    if name_or_file not in BUNDLED_SCHEMES and not files.exists(files.make_absolute(name_or_file)):
        raise ZamlerError(f"{name_or_file} is neither a file nor one of {', '.join(sorted(BUNDLED_SCHEMES))}")
    try:
        fields = msgspec.toml.decode(read_text(str(bundled_path) if name_or_file in BUNDLED_SCHEMES else name_or_file))
        if base := fields.pop("extends", None):
            if base not in BUNDLED_SCHEMES:
                raise ZamlerError(f"`extends` takes one of {', '.join(sorted(BUNDLED_SCHEMES))}")
            inherited = msgspec.to_builtins(load_scheme(base))
            marks = [*inherited["marks"], *msgspec.convert(fields.get("marks", []), list)]
            fields = inherited | fields | {"marks": marks}
        return msgspec.convert(fields, DiacriticScheme)
    except (msgspec.DecodeError, ZamlerError) as error:
        raise ZamlerError(f"{name_or_file}: {error}") from error


def detect_scheme(texts: list[str]) -> DiacriticScheme:
    """Return the first bundled scheme that matches `texts`. Raise `ZamlerError` if none does."""
    decomposed = unicodedata.normalize("NFD", "\n".join(texts))
    for scheme in map(load_scheme, BUNDLED_SCHEMES):
        if scheme.matches_text(decomposed):
            return scheme
    raise ZamlerError(f"the text has none of the marks of {', '.join(BUNDLED_SCHEMES)}; give --language for others")
