"""Word alignment in both directions, by Östling and Tiedemann's eflomal."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zamler.formats.annotated.dependencies import replace_spaces

Link = tuple[int, int]  # 0-based indices of a source word and a target word
MAX_VERSE_WORDS = 1_000  # eflomal leaves a longer verse unaligned


class Alignment(NamedTuple):
    sure: set[Link]  # found in both directions
    possible: set[Link]  # found in one direction only

    def grow_links(self) -> set[Link]:
        """Return the sure links, and each possible link that joins two unlinked words or one next to a sure link."""
        sources, targets = {source for source, _ in self.sure}, {target for _, target in self.sure}
        return self.sure | {
            (source, target)
            for source, target in self.possible
            if (target not in targets and {(source, target - 1), (source, target + 1)} & self.sure)
            or (source not in sources and {(source - 1, target), (source + 1, target)} & self.sure)
            or (source not in sources and target not in targets)
        }


def align_words(sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]) -> list[Alignment]:
    """Align each pair of tokenised sentences. eflomal samples and takes no seed, so two runs differ slightly."""
    import eflomal

    if not sources:
        return []
    lines = ([" ".join(replace_spaces(words)) for words in side] for side in (sources, targets))
    with tempfile.TemporaryDirectory(prefix="zamler-align-") as directory:
        paths = Path(directory, "forward"), Path(directory, "reverse")
        eflomal.Aligner(n_samplers=1).align(*lines, *map(str, paths))
        forward, reverse = (list(map(_parse_links, path.read_text().splitlines())) for path in paths)
    return [Alignment(first & second, first ^ second) for first, second in zip(forward, reverse, strict=True)]


def _parse_links(line: str) -> set[Link]:
    """Parse a line of `source-target` pairs."""
    return {(int(source), int(target)) for source, _, target in (pair.partition("-") for pair in line.split())}
