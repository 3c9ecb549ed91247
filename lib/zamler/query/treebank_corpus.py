"""A corpus of a treebank's own words and tags. Its texts are dated, but too old for the tagger."""

import pyarrow as pa

from zamler.errors import ZamlerError
from zamler.formats.annotated.penn_trees import parse_name_year, parse_penn_trees
from zamler.nlp.treebank.conversion import strip_annotations
from zamler.query.corpus import Corpus, Result, SegmentFunction, SegmentNumbers
from zamler.query.index.attributes import Book
from zamler.query.index.building import build_segment
from zamler.query.index.segment import Segment
from zamler.util import files
from zamler.util.decoding import read_text


class TreebankCorpus(Corpus):
    """Each .psd file is a book, each tree a sentence and each leaf a token. A tree's number is its line number."""

    def __init__(self, directory: str, timeout_seconds: float) -> None:
        sources, rows = files.list_files_by_stem(directory, ".psd"), []
        for fingerprint, (name, source) in enumerate(sorted(sources.items())):
            with files.add_error_location(source):
                for number, tree in enumerate(parse_penn_trees(read_text(source))):
                    tags, words = zip(*(strip_annotations(leaf)[0] for leaf in tree.leaves), strict=True)
                    line = {"page": 1, "line": number + 1, "length": len(words)}
                    address = {"doc_id": name, "fingerprint": fingerprint, "sentence_id": number, "region": "body"}
                    rows.append(address | {"lines": [line], "words": " ".join(words), "tags": " ".join(tags)})
        if not rows:
            raise ZamlerError(f"{directory} has no trees in .psd files; `zamler fetch` downloads them")
        self.books, self.timeout_seconds = {name: Book(year=parse_name_year(name)) for name in sources}, timeout_seconds
        self._segment = Segment.from_rows(pa.Table.from_batches(build_segment(0, pa.Table.from_pylist(rows))))

    def map_segments(self, function: SegmentFunction[Result], segment_numbers: SegmentNumbers = None) -> list[Result]:
        return [function(self._segment)] if segment_numbers is None or segment_numbers else []
