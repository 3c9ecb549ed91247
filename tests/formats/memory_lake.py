"""An in-memory lake that runs the planning of `ingest` on real files, and builders of book files."""

import hashlib
import io
import json
import random
import zipfile
from pathlib import Path

from zamler.formats.inventory.catalogue_matching import resolve_metadata
from zamler.formats.inventory.entry import BOOK, RECORD, InventoryEntry
from zamler.formats.inventory.library_files import find_enclosing_root, find_files, get_cached_entries, read_book_pages
from zamler.formats.inventory.migration import migrate_inventory, recover_digests
from zamler.formats.inventory.reconciliation import reconcile_inventory
from zamler.formats.inventory.signatures import compute_signature, measure_text
from zamler.util.fingerprints import compute_fingerprint


def make_text(seed, word_count=300):
    generator = random.Random(seed)
    return " ".join("".join(generator.choices("אבגדהוזטילעסקרש", k=5)) for _ in range(word_count))


def make_alto(*pages, first_number=None):
    def make_page(index, text):
        number = "" if first_number is None else f' PHYSICAL_IMG_NR="{first_number + index}"'
        strings = "<SP/>".join(f'<String CONTENT="{word}"/>' for word in text.split())
        return f"<Page{number}><PrintSpace><TextBlock><TextLine>{strings}</TextLine></TextBlock></PrintSpace></Page>"

    return f"<alto><Layout>{''.join(make_page(*page) for page in enumerate(pages))}</Layout></alto>"


def make_hocr(*pages):
    page = "<div class='ocr_page' title='ppageno {}'><p class='ocr_par'><span class='ocr_line'>{}</span></p></div>"
    return f"<html><body>{''.join(page.format(*pair) for pair in enumerate(pages))}</body></html>"


def make_json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def make_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


class MemoryLake:
    """Keeps the inventory and the pages in memory. All paths are relative to `directory`."""

    def __init__(self, directory):
        self.directory = directory
        self.inventory, self.pages, self.fingerprints = [], {}, {}

    def write_files(self, contents):
        for name, content in contents.items():
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def move_path(self, source, destination):
        (self.directory / destination).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / source).replace(self.directory / destination)

    def delete_file(self, name):
        (self.directory / name).unlink()

    def ingest(self, name="books", remove_missing=False, keep_both=False, **groupings):
        """Run twice, and assert that the second run, which has no options and parses nothing, changes nothing."""
        requests = {str(self.directory / path): grouping for grouping, path in groupings.items()}
        self.read_ids = self._run_ingest(str(self.directory / name), remove_missing, keep_both, requests)
        inventory = set(self.inventory)
        assert self._run_ingest(str(self.directory / name), remove_missing, False, {}) == set()
        assert set(self.inventory) == inventory
        return self

    def ingest_as_released(self, name="books", edit_text=str):
        """Add the entries of reader version 1, with a book for each file.

        `edit_text` simulates its different parsing.
        """
        rows, measurements = [], {}
        for file in find_files(str(self.directory / name), "utf-8", 256)[0]:
            for row, pages in file.read_entries():
                row = InventoryEntry(*row[: InventoryEntry._fields.index("reader_version")])
                digest = hashlib.sha256(Path(file.location).read_bytes()).digest()
                row = row._replace(file_fingerprint=compute_fingerprint([1, file.path, "utf-8", 256], digest))
                if row.source.endswith(("_chocr.html", "_searchtext.txt")):
                    row = row._replace(doc_id=file.path.rpartition(".")[0])
                if pages and row.doc_id is None:
                    row = row._replace(kind=BOOK, doc_id=file.path.rpartition(".")[0], reason=None)
                if row.kind == BOOK and row.doc_id not in self.pages:
                    self.pages[row.doc_id] = [page._replace(text=edit_text(page.text)) for page in pages]
                    self.fingerprints[row.doc_id] = len(self.pages)
                    signature = compute_signature(self.pages[row.doc_id])
                    measurements[row.doc_id] = measure_text(self.pages[row.doc_id]) | {"signature": signature}
                    rows.append(row._replace(fingerprint=len(self.pages)))
                elif row.kind == RECORD:
                    rows.append(row)
        self.inventory += migrate_inventory(rows, measurements)

    def get_years(self):
        return {doc_id: description["year"] for doc_id, description in self.descriptions.items()}

    def get_texts(self):
        return {doc_id: "\f".join(text for _, text in pages) for doc_id, pages in self.pages.items()}

    def _run_ingest(self, directory, remove_missing, keep_both, groupings):
        library_files, _ = find_files(directory, "utf-8", 256, find_enclosing_root(self.inventory, directory))
        cached, scanned_entries = get_cached_entries(self.inventory), []
        for file in library_files:
            rows = cached.get(file.location)
            entries = file.read_if_changed(rows and rows[0].file_fingerprint)
            scanned_entries += rows if entries is None else entries
        library = reconcile_inventory(
            scanned_entries,
            recover_digests(self.inventory, scanned_entries, "utf-8", 256),
            directory,
            remove_missing,
            keep_both,
            groupings,
        )
        fingerprints = {doc_id: book.fingerprint for doc_id, book in library.books.items()}
        assert len(set(fingerprints.values())) == len(fingerprints)
        read_ids = {doc_id for doc_id, _ in fingerprints.items() - self.fingerprints.items()}
        for book, pages in read_book_pages(library_files, [library.readable_parts[doc_id] for doc_id in read_ids]):
            self.pages[book.doc_id] = pages
        self.pages = {doc_id: self.pages[doc_id] for doc_id in fingerprints}
        assert all(book.page_count == len(self.pages[doc_id]) for doc_id, book in library.books.items())
        self.inventory, self.fingerprints = library.entries, fingerprints
        self.descriptions, self.unmatched_count = resolve_metadata(library.books, library.entries)
        self.sources = {doc_id: self._strip_directory(book.source) for doc_id, book in library.books.items()}
        self.rejects = {
            self._strip_directory(source): self._strip_directory(reason) for source, reason in library.rejects
        }
        return read_ids

    def _strip_directory(self, text):
        return text.replace(f"{self.directory}/", "")
