"""Part-of-speech tag sets, the universal tags (UPOS), and the fused tags of words that have several parts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

FUSION_MARK = "~"  # "+" and "$" are part of a tag's name, so they never split it
# A fused tag takes the UPOS of the part that comes first in this list.
_UPOS_BY_PRECEDENCE = "VERB AUX NOUN PROPN ADP ADJ SCONJ ADV PRON DET NUM CCONJ PART INTJ SYM PUNCT X".split()
UPOS_TAGS = sorted(_UPOS_BY_PRECEDENCE)


def split_tag(tag: str) -> list[str]:
    """Return the distinct parts of the fused `tag`, in order: `RP~VBN` gives `RP` and `VBN`."""
    return list(dict.fromkeys(tag.split(FUSION_MARK)))


@dataclass(frozen=True)
class TagSet:
    """The part-of-speech tags of one treebank."""

    tags: Mapping[str, tuple[str, str]]  # each tag's UPOS and description
    suffix_pattern: str = ""  # a regular expression for the suffixes that do not change a tag's UPOS

    @property
    def descriptions(self) -> dict[str, str]:
        return {tag: description for tag, (_, description) in self.tags.items()}

    def part_to_upos(self, part: str) -> str:
        """Return the UPOS of the unfused tag `part`. An undefined tag maps to itself if it is a UPOS, else to `X`."""
        name = re.sub(self.suffix_pattern, "", part)
        return self.tags[name][0] if name in self.tags else name if name in UPOS_TAGS else "X"

    def to_upos(self, tag: str) -> str:
        """Return the UPOS of `tag`, which for a fused tag is that of the part with the highest precedence."""
        return min(map(self.part_to_upos, split_tag(tag)), key=_UPOS_BY_PRECEDENCE.index)
