"""The row type of the table `inventory`, and the values of its column `kind`. Lakes store both verbatim."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

BOOK, RECORD, REJECT, OTHER = "book", "record", "reject", "other"
CONFLICT = "rival"  # a text that was not admitted, for example because another book has its id
RENDITION = "rendition"  # a book or a page that was read from a better format
RETAINED_BOOK = "kept"  # a book whose file is missing, or can no longer be read
RETAINED_RECORD = "kept record"  # a catalogue record whose file is missing
EXPORT = "export"  # zamler's own output
UNSUPPORTED = "unsupported"  # a document in a format that has no reader
UNSUPPORTED_RENDITION = "unsupported rendition"  # an unsupported document whose book was read from another format
BLANK_PAGE = "blank page"  # a file of a joined book that has no text

REPORTED_KINDS = (REJECT, CONFLICT, EXPORT, UNSUPPORTED)  # listed in `rejects`, if the row has a reason
# Maps each kind that reconciliation assigns to the kind that the entry had when its file was read.
READ_KINDS = {CONFLICT: BOOK, RENDITION: BOOK, UNSUPPORTED_RENDITION: UNSUPPORTED, BLANK_PAGE: REJECT}


class InventoryEntry(NamedTuple):
    """A book, a catalogue record, a reject or another file that was found in the books directory.

    A book that is joined from several files has an entry for each. The field names are the table's column names.
    """

    file: str
    source: str  # `file`, or an archive member, book or line inside it
    kind: str
    file_fingerprint: int | None = None
    doc_id: str | None = None
    named_for: str | None = None  # for a file's only record: the id derived from the file's name
    rank: int | None = None
    title: str | None = None
    author: str | None = None
    year: int | None = None
    fingerprint: int | None = None  # a hash of the book's id and pages
    page_count: int | None = None
    text_bytes: int | None = None
    reason: str | None = None
    reader_version: int | None = None  # null if the row must not be reused as the result of reading `file`
    root: str | None = None  # the directory that `path_id` is relative to
    path_id: str | None = None  # the id that the current path gives; differs from `doc_id` after a move
    text_fingerprint: int | None = None  # a hash of this entry's pages, without any id or path
    signature: str | None = None  # the MinHash from `signatures.compute_signature`
    is_ocr: int | None = None  # 1 for ALTO, hOCR and PAGE XML
    first_page: int | None = None  # the lowest and highest page numbers in the file
    last_page: int | None = None
    volume_id: str | None = None  # the `path_id` of the whole book, if it is joined from several files
    page_offset: int | None = None  # added to the file's page numbers in the joined book
    grouping: str | None = None  # "join" or "split", if the user requested it
    file_digest: str | None = None  # the SHA-256 of `file`, in hexadecimal

    @property
    def member(self) -> str:
        """The file or archive member, without the id of a book inside it."""
        return self.source.removesuffix(f", {self.path_id}")

    @property
    def item(self) -> str:
        """The id that distinguishes this book within `member`; empty if the member is one book."""
        return "" if self.member == self.source else (self.path_id or "").rpartition("/")[2]

    @property
    def book_path_id(self) -> str:
        """The `doc_id` that a new lake would give this row's book."""
        return self.volume_id or self.path_id or ""

    @property
    def is_legacy(self) -> bool:
        """Whether this book's entry was written by reader version 1, which stored no page range."""
        return self.first_page is None


Entries = Sequence[InventoryEntry]
EntryMatches = Mapping[InventoryEntry, InventoryEntry]  # maps a stored entry to the current one with the same text
