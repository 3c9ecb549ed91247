"""Stable hashes for change detection. Lakes store them, so the algorithm must not change."""

import hashlib
import json


def compute_hex_fingerprint(*parts: bytes | object) -> str:
    """Return the fingerprint of `parts` as 16 hexadecimal digits, for use in a file name."""
    return f"{compute_fingerprint(*parts) % 2**64:016x}"


def compute_fingerprint(*parts: bytes | object) -> int:
    """Return a signed 64-bit hash of `parts`, each of which is bytes or a JSON-serialisable value."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return int.from_bytes(digest.digest()[:8], "little", signed=True)
