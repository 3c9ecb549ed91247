"""Small in-memory corpora for the matcher, indexed without Spark."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from zamler.lake.tables import TAGGED, VARIANTS
from zamler.nlp.annotations import get_annotation_attributes
from zamler.query.corpus import Corpus
from zamler.query.index.building import build_segment
from zamler.query.index.segment import Segment


def build_tagged_table(books, headers=(), get_norm=None):
    """Return rows of `tagged` for `books`, each a list of sentences of (word, tag), with three tokens on each line.

    The last sentence of a book in `headers` is a header. `get_norm(word, position)` adds the column `norms`.
    """
    rows = [
        {
            "doc_id": book,
            "fingerprint": fingerprint,
            "sentence_id": sentence_id,
            "region": "header" if book in headers and sentence_id == len(sentences) - 1 else "body",
            "token_count": len(tokens),
            "lines": [
                {"page": sentence_id, "line": 1 + start // 3, "start": start, "length": len(tokens[start : start + 3])}
                for start in range(0, len(tokens), 3)
            ],
            "words": " ".join(word for word, _ in tokens),
            "tags": " ".join(tag for _, tag in tokens),
            "confidences": bytes(len(tokens)),
            "norms": get_norm
            and "\t".join(get_norm(word, position) or "" for position, (word, _) in enumerate(tokens)),
        }
        for fingerprint, (book, sentences) in enumerate(books.items())
        for sentence_id, tokens in enumerate(sentences)
    ]
    return pa.Table.from_pylist(
        rows, TAGGED.schema.append(pa.field("norms", pa.string())) if get_norm else TAGGED.schema
    )


def parse_sentences(text):
    """Parse a sentence from each line of `text`. A token is word/tag, or a bare word, which gets the tag X."""
    return [[(*token.rsplit("/", 1), "X")[:2] for token in line.split()] for line in text.strip().splitlines()]


class InMemoryCorpus(Corpus):
    """A corpus with a segment for each tagged table, stored as Parquet buffers with small row groups."""

    def __init__(self, *segments, books=None, seconds=60, variants=(), originals=None, stale_books=()):
        self.originals, self.stale_books = originals or {}, frozenset(stale_books)
        self.variants = pa.Table.from_pylist(list(variants), VARIANTS.schema)
        self.books, self.timeout_seconds, self._segments = books or {}, seconds, []
        for number, tagged in enumerate(segments):
            attributes = [
                item for item in get_annotation_attributes().values() if item.column.name in tagged.schema.names
            ]
            rows, sources = pa.Table.from_batches(build_segment(number, tagged, attributes)), {}
            for part in pc.unique(rows["part"]).to_pylist():
                pq.write_table(
                    rows.filter(pc.field("part") == part), buffer := pa.BufferOutputStream(), 2 + len(rows) // 40
                )
                sources[part] = [buffer.getvalue()]
            self._segments.append((number, sources))
        self.reopen_segments()

    def read_variant_rows(self, table_name, column, values):
        return self.variants.filter(pc.is_in(self.variants[column], pa.array(values, pa.string())))

    def reopen_segments(self):
        self._open_segments = [Segment(*arguments) for arguments in self._segments]

    def map_segments(self, function, segment_numbers=None):
        return [
            function(segment)
            for segment in self._open_segments
            if segment_numbers is None or segment.number in segment_numbers
        ]


def index_text(text, **options):
    return InMemoryCorpus(build_tagged_table({"book": parse_sentences(text)}), **options)
