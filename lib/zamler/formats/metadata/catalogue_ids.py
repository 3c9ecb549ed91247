"""The Yiddish Book Center's catalogue ids, such as nybc200089."""

import re

_CATALOGUE_ID = re.compile(r"(?<![a-z0-9])nybc\d{6}(?!\d)", re.IGNORECASE)


def find_catalogue_id(text: str) -> str | None:
    """Return the first catalogue id in `text`, in lower case, or None."""
    match = _CATALOGUE_ID.search(text)
    return match[0].lower() if match else None


def remove_catalogue_id(text: str) -> str:
    return _CATALOGUE_ID.sub("", text)
