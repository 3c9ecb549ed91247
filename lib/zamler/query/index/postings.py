"""Look up the occurrences of a word in a segment's `postings` part, reading as few row groups as possible."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zamler.query.index.parts import PartReader, RowGroupAddress
from zamler.text.tags import split_tag
from zamler.util.arrays import combine_chunks, to_numpy


class PostingsReader:
    def __init__(self, part: PartReader) -> None:
        self._part = part
        self._get_column = functools.lru_cache(maxsize=128)(functools.partial(_read_column, part))

    def read_postings(self, word: str, tag: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the sentence addresses and in-sentence positions of `word` with `tag`. The pair must be indexed."""
        for row_group in self._part.find_row_groups(tag_part=split_tag(tag)[0], word=word):
            words = self._get_column(row_group, "word")
            for row in to_numpy(pc.indices_nonzero(pc.starts_with(words, word))).tolist():
                if words[row].as_py() == word and self._get_column(row_group, "tag")[row].as_py() == tag:
                    sentences, positions = (self._get_column(row_group, name) for name in ("sentences", "positions"))
                    return to_numpy(sentences[row].values), to_numpy(positions[row].values)
        raise LookupError(f"the index lists {word} with the tag {tag}, but has no postings for that")


def _read_column(part: PartReader, row_group: RowGroupAddress, name: str) -> pa.Array:
    return combine_chunks(part.read_row_group(row_group, [name])[0])
