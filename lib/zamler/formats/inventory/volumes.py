"""Grouping of files into books: numbered page files are joined, and the best of several renditions is selected.

A rendition is the same text in another file format.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from zamler.formats.inventory.doc_ids import get_derivative, get_stem
from zamler.formats.inventory.entry import Entries, InventoryEntry
from zamler.formats.metadata.catalogue_ids import find_catalogue_id, remove_catalogue_id

JOIN, SPLIT = "join", "split"  # the values of `InventoryEntry.grouping`

# Best first. hOCR has pages and paragraphs, _chocr is the same by character, and the text files may have no pages.
_DERIVATIVE_RANKS = {"hocr": 0, "chocr": 1, "djvu": 2, "hocr_searchtext": 3}
_FORMAT_DIRECTORY = re.compile(r"(?:^|/)(?:alto|page|hocr|txt|pdf|epub|docx)$", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(\d+)(?:[a-z](?![a-z]))?(\D*)$")  # 12r and 12v are the sides of one leaf
_LEADING_NUMBER = re.compile(r"\d+")
_TRANSKRIBUS_NAME = re.compile(r"(?:0\d|1[0-3])\d\d_")  # the page number, before the image's own name
_CATALOGUE_PART = re.compile(r"(?:[_.-](?:(?:p|pg|page|part)[_.-]?)?\d+[a-z]?)+", re.IGNORECASE)
_PAGE_WORD = re.compile(r"(?:(?:^|[\W_]+)(?:page|pg|p|part|img|image|scan|leaf))?[\W_]*$", re.IGNORECASE)
_MAX_PAGE_NUMBER = 999_999  # a larger number in a file name is a date or an id


@dataclass(frozen=True)
class Volume:
    """The files of one book."""

    parts: list[InventoryEntry]  # in reading order; one, unless the book is joined
    renditions: list[InventoryEntry]  # the same text in worse formats


class _Series(NamedTuple):
    """The parts of a path that the page files of one book have in common."""

    directory: str
    catalogue_id: str | None
    prefix: str
    suffix: str | None  # None if only the leading number is regular, as in "01 Preface"


class _NumberedFile(NamedTuple):
    stem: str
    number: int
    entry: InventoryEntry


def group_volumes(books: Iterable[InventoryEntry], rejects: Iterable[InventoryEntry]) -> tuple[list[Volume], set[str]]:
    """Group `books` into volumes, sorted by source. Also return the sources of `rejects` that are pages of a volume.

    A book's `doc_id` must be None if the lake does not have it, and its `grouping` what the user requested.
    """
    all_series, unjoined = _group_series(books)
    _merge_leading_numbers(all_series)
    rejected_series, _ = _group_series(rejects)
    volumes = {}
    for series, numbered_files in all_series.items():
        numbered_files = _apply_majority_grouping(numbered_files)
        pages = _select_pages(series, numbered_files)
        if len(stems := {page.stem for page in pages}) < 2:
            unjoined += [file.entry for file in numbered_files]
        else:
            unjoined += [file.entry for file in numbered_files if file.stem not in stems]
            is_zero_based = any(file.number == 0 for file in (*pages, *rejected_series.get(series, [])))
            volumes[series] = _join_pages(series, pages, is_zero_based)
    rejected_pages = {
        file.entry.source
        for series, rejected_files in rejected_series.items()
        if series in volumes or series._replace(prefix="", suffix=None) in volumes
        for file in rejected_files
    }
    all_volumes = [*volumes.values(), *_group_derivatives(unjoined)]
    return sorted(all_volumes, key=lambda volume: volume.parts[0].source), rejected_pages


def is_numbered(entry: InventoryEntry) -> bool:
    """Return whether `entry` is a whole file whose name contains a number other than a catalogue id."""
    return not entry.item and bool(_LAST_NUMBER.search(remove_catalogue_id(get_stem(entry.source))))


def remove_format_directory(directory: str) -> str:
    """Return `directory` without a last component such as `alto` or `page`, by which exports separate renditions."""
    return _FORMAT_DIRECTORY.sub("", directory)


def _group_series(entries: Iterable[InventoryEntry]) -> tuple[dict[_Series, list[_NumberedFile]], list[InventoryEntry]]:
    """Return the numbered files among `entries` by series, and the other entries."""
    all_series, unnumbered = defaultdict(list), []
    for entry in entries:
        stem = get_stem(entry.source)
        name = remove_catalogue_id(stem)
        if entry.item or not (number := _LAST_NUMBER.search(name)):
            unnumbered.append(entry)
            continue
        series_id = find_catalogue_id(stem)
        is_catalogue_part = series_id and _CATALOGUE_PART.fullmatch(name)
        prefix, suffix = ("", "") if is_catalogue_part else (name[: number.start()], number[2])
        series = _Series(remove_format_directory(entry.source.rpartition("/")[0]), series_id, prefix, suffix)
        all_series[series].append(_NumberedFile(stem, int(number[1]), entry))
    return all_series, unnumbered


def _merge_leading_numbers(all_series: dict[_Series, list[_NumberedFile]]) -> None:
    """Merge, in each directory, the series of one name each whose names start with a number."""
    for series, numbered_files in list(all_series.items()):
        leading = _LEADING_NUMBER.match(numbered_files[0].stem)
        if leading and (series.prefix or series.suffix) and len({file.stem for file in numbered_files}) == 1:
            merged_files = all_series.setdefault(series._replace(prefix="", suffix=None), [])
            merged_files += [file._replace(number=int(leading[0])) for file in all_series.pop(series)]


def _apply_majority_grouping(numbered_files: list[_NumberedFile]) -> list[_NumberedFile]:
    """Give a series the `grouping` of most of its known files, so that a new page follows the earlier request."""
    entries = (file.entry for file in numbered_files)
    votes = Counter(entry.grouping for entry in entries if entry.grouping or entry.doc_id)
    grouping = max(votes, key=lambda value: (votes[value], value is None), default=None)
    return [
        file if file.entry.grouping == grouping else file._replace(entry=file.entry._replace(grouping=grouping))
        for file in numbered_files
    ]


def _select_pages(series: _Series, numbered_files: list[_NumberedFile]) -> list[_NumberedFile]:
    """Return those of `numbered_files` that a request or evidence makes the pages of one book."""
    if grouping := numbered_files[0].entry.grouping:
        return numbered_files if grouping == JOIN else []
    has_shared_id = not (series.prefix or series.suffix) if series.catalogue_id else _get_directory_id(series)
    if has_shared_id:
        return numbered_files
    # An Internet Archive item is a whole book, however short.
    ocr_files = [file for file in numbered_files if file.entry.is_ocr and not get_derivative(file.entry.source)]
    if any(file.entry.page_count != 1 for file in ocr_files):
        return []
    stems = {file.stem for file in ocr_files if series.suffix is not None or _TRANSKRIBUS_NAME.match(file.stem)}
    return [file for file in numbered_files if file.stem in stems]


def _get_directory_id(series: _Series) -> str | None:
    """Return the catalogue id in the name of the directory of `series`, or None."""
    return find_catalogue_id(series.directory.rpartition("/")[2])


def _join_pages(series: _Series, pages: list[_NumberedFile], is_zero_based: bool) -> Volume:
    """Build a volume from the best rendition of each of `pages`. `is_zero_based` refers to the file names' numbers."""

    def get_sort_key(page: _NumberedFile) -> tuple[object, ...]:
        numbers = [int(number) for number in re.findall(r"\d+", remove_catalogue_id(page.stem))]
        return numbers, page.stem, _get_rank(page.entry)

    best_pages: dict[str, _NumberedFile] = {}
    sorted_pages = sorted(pages, key=get_sort_key)
    renditions = [page.entry for page in sorted_pages if best_pages.setdefault(page.stem, page) is not page]
    parts = [page.entry for page in best_pages.values()]
    offsets = _compute_page_offsets(parts, [page.number + is_zero_based for page in best_pages.values()])
    volume_id = _make_volume_id(series, parts[0])
    parts = [part._replace(volume_id=volume_id, page_offset=shift) for part, shift in zip(parts, offsets, strict=True)]
    return Volume(parts, renditions)


def _make_volume_id(series: _Series, first_part: InventoryEntry) -> str:
    """Return the catalogue id, or else the parts' common path without the page number."""
    if known_id := series.catalogue_id or _get_directory_id(series):
        return known_id
    directory = remove_format_directory((first_part.path_id or "").rpartition("/")[0])
    path = "/".join(filter(None, [directory, _PAGE_WORD.sub("", series.prefix, count=1)]))
    return path or series.directory.rpartition("/")[2] or "book"


def _compute_page_offsets(parts: Entries, file_numbers: Sequence[int]) -> list[int]:
    """Return the offset of each part that gives every page of the book a distinct number.

    The numbers in the files are used if they increase, else those in the file names, else each part follows the last.
    """
    ranges = [(part.first_page or 0, part.last_page or 0) for part in parts]
    if all(last < first for (_, last), (first, _) in pairwise(ranges)):
        return [0] * len(parts)
    is_increasing = all(previous < following <= _MAX_PAGE_NUMBER for previous, following in pairwise(file_numbers))
    if is_increasing and all(first == last for first, last in ranges):
        return [number - first for number, (first, _) in zip(file_numbers, ranges, strict=True)]
    offsets = [0]
    for (_, last), (first, _) in pairwise(ranges):
        offsets.append(max(0, offsets[-1] + last + 1 - first))
    return offsets


def _group_derivatives(entries: Iterable[InventoryEntry]) -> Iterator[Volume]:
    """Yield a volume for each Internet Archive item among `entries`, and for each other entry."""
    items = defaultdict(list)
    for entry in entries:
        if get_derivative(entry.source) in _DERIVATIVE_RANKS and not entry.item:
            items[entry.source.rpartition("/")[0], get_stem(entry.source)].append(entry)
        else:
            yield Volume([entry], [])
    for derivatives in items.values():
        best, *others = sorted(derivatives, key=_get_rank)
        yield Volume([best], others)


def _get_rank(entry: InventoryEntry) -> tuple[bool, int, str]:
    """Return a sort key that puts the best rendition first."""
    return not entry.is_ocr, _DERIVATIVE_RANKS.get(get_derivative(entry.source) or "", -1), entry.source
