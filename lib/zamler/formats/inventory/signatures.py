"""Fingerprints of a text that do not depend on its path: an exact one, and a bottom-k MinHash for edited copies."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from zamler.formats.items import Page
from zamler.text.characters import BODY_MARK, NOTE_MARK, PARAGRAPH_END
from zamler.util.fingerprints import compute_fingerprint

_HASH_COUNT = 32
_MIN_SHARED_FRACTION = 0.75
_SHINGLE_BYTES = 32  # about three words of Yiddish
_BLOCK_BYTES = 4 << 20
_MULTIPLIER, _HALF_BITS = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_LAYOUT_MARKS = [mark.encode() for mark in (PARAGRAPH_END, BODY_MARK, NOTE_MARK)]


def measure_text(pages: Sequence[Page]) -> dict[str, Any]:
    """Return the `InventoryEntry` fields that depend only on `pages`, except the more expensive `signature`."""
    texts = [page.text.encode() for page in pages]
    layout = [(page.number, len(text)) for page, text in zip(pages, texts, strict=True)]
    text_fingerprint, text_bytes = compute_fingerprint(layout, *texts), sum(map(len, texts))
    return {"text_fingerprint": text_fingerprint, "page_count": len(pages), "text_bytes": text_bytes}


def decode_signature(signature: str | None) -> list[int]:
    """Return the 32-bit hashes in the Base64 `signature`, or an empty list for None."""
    return np.frombuffer(base64.b64decode(signature or ""), "<u4").tolist()


def is_similar(first_signature: str | None, second_signature: str | None) -> bool:
    """Return whether each text has about `_MIN_SHARED_FRACTION` of the other's shingles, or more."""
    first, second = set(decode_signature(first_signature)), set(decode_signature(second_signature))
    return len(first & second) >= _MIN_SHARED_FRACTION * max(len(first), len(second), 1)


def compute_signature(pages: Sequence[Page]) -> str:
    """Return the `_HASH_COUNT` lowest distinct shingle hashes of `pages`, in Base64."""
    text = " ".join(page.text for page in pages).encode()
    lowest = np.empty(0, np.uint32)
    for start in range(0, len(text), _BLOCK_BYTES):
        hashes = _hash_shingles(text[start : start + _BLOCK_BYTES])
        candidate_count = _HASH_COUNT**2  # leaves room for repeated shingles, without sorting the whole block
        if len(hashes) > candidate_count:
            hashes = np.partition(hashes, candidate_count)[:candidate_count]
        lowest = np.union1d(lowest, hashes)[:_HASH_COUNT]
    return base64.b64encode(lowest.astype("<u4").tobytes()).decode()


def _hash_shingles(text: bytes) -> np.ndarray:
    """Hash the `_SHINGLE_BYTES` bytes from the start of each word, skipping white space and layout marks."""
    for mark in _LAYOUT_MARKS:
        text = text.replace(mark, b" ")
    is_visible = np.frombuffer(b" " + text, np.uint8) > ord(" ")
    word_starts = np.flatnonzero(~is_visible[:-1][is_visible[1:]])
    visible = text.translate(None, bytes(range(ord(" ") + 1))) + bytes(_SHINGLE_BYTES)
    windows: np.ndarray = np.ndarray(len(visible) - 7, "<u8", visible, strides=(1,))
    hashes = np.zeros(len(word_starts), np.uint64)
    for offset in range(0, _SHINGLE_BYTES, 8):
        hashes = (hashes ^ (hashes >> _HALF_BITS) ^ windows[word_starts + offset]) * _MULTIPLIER
    return (hashes >> _HALF_BITS).astype(np.uint32)
