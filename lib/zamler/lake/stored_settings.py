"""The settings that a lake stores in `lake_settings`, by dotted key. A key that is absent has its default."""

import json
import logging
import os
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from zamler.errors import ZamlerError
from zamler.lake import tables
from zamler.lake.reader import Reader
from zamler.settings import Settings, get_result_settings
from zamler.util import files
from zamler.util.decoding import read_text

log = logging.getLogger(__name__)

FILES_KEY = "lake.files"
TAGGER_KEY = "tag.model"  # its stored value names the lake's copy, so it is never merged into `Settings`
_UNSTORED_SECTIONS = ("spark", "search")  # they affect no table, and `spark` may hold credentials
# In a lake of format 1, each of these tables has in its record the settings section named as its producer.
_RECORDED_TABLES = (tables.INVENTORY, tables.TOKENIZED, tables.COOCCURRENCE, tables.VECTORS, tables.FASTTEXT_VECTORS)


def _flatten_settings(settings: Settings) -> dict[str, Any]:
    """Return the storable settings as JSON values."""
    names = (name for name in settings.__struct_fields__ if name not in _UNSTORED_SECTIONS)
    sections = {name: get_result_settings(getattr(settings, name)) for name in names}
    return json.loads(json.dumps(_flatten_sections(sections)))


def _flatten_sections(sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {f"{section}.{key}": value for section, values in sections.items() for key, value in values.items()}


_DEFAULTS = _flatten_settings(Settings())


def read_stored_settings(reader: Reader) -> dict[str, Any]:
    """Read `lake_settings`, or for a lake without that table, collect the settings from its tables' records."""
    if reader.has_table(tables.LAKE_SETTINGS):
        return {row["key"]: json.loads(row["value"]) for row in reader.read_rows(tables.LAKE_SETTINGS)}
    sections = {table.producer: reader.get_record(table).get("settings", {}) for table in _RECORDED_TABLES}
    values = _flatten_sections(sections)
    tables_with_files = [*tables.get_annotation_tables(), tables.TAGGED, tables.FASTTEXT_VECTORS]
    states = filter(None, map(reader.get_state, tables_with_files))
    files_uris = (state.record.get("files") for state in states if state.has_format_1_rows)
    values[FILES_KEY] = next(filter(None, files_uris), None)
    return {key: value for key, value in values.items() if value != _DEFAULTS.get(key, value)}


def expand_reset_keys(names: Collection[str]) -> set[str]:
    """Return the keys that `names` stand for; each is a key or a section."""
    keys: set[str] = set()
    for name in names:
        if not (matches := {key for key in _DEFAULTS if name in (key, key.partition(".")[0])}):
            expected = "a setting that the lake keeps, such as embed.dimensions, or its section"
            raise ZamlerError(f"--reset takes {expected}, not {name!r}")
        keys |= matches
    return keys


def read_configured_keys(conf: files.PathLike | None) -> set[str]:
    """Return the storable keys that the valid settings file `conf` names, even with their default values."""
    sections = msgspec.toml.decode(read_text(os.fspath(conf))) if conf else {}
    return _flatten_sections(sections).keys() & _DEFAULTS.keys() - {TAGGER_KEY}


def merge_settings(
    stored: Mapping[str, Any], requested: Settings, reset_keys: Collection[str]
) -> tuple[Settings, dict[str, Any]]:
    """Return the effective settings and the values to store.

    A stored value holds unless its key is in `reset_keys` or `requested` has a value other than the default.
    """
    overrides = {key: value for key, value in _flatten_settings(requested).items() if value != _DEFAULTS[key]}
    overrides.pop(TAGGER_KEY, None)
    if overrides.get(FILES_KEY):
        overrides[FILES_KEY] = files.make_absolute(overrides[FILES_KEY])
    retained = {key: value for key, value in stored.items() if key not in reset_keys and key not in overrides}
    inherited = {key: value for key, value in sorted(retained.items()) if key in _DEFAULTS and key != TAGGER_KEY}
    if inherited:
        assignments = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in inherited.items())
        log.info("the lake keeps its settings: %s", ", ".join(assignments))
    sections = msgspec.to_builtins(requested)
    for dotted_key, value in (inherited | overrides).items():
        section, key = dotted_key.split(".")
        sections[section][key] = value
    try:
        return msgspec.convert(sections, Settings), retained | overrides
    except msgspec.ValidationError as error:
        message = f"the settings conflict with the lake's own: {error}; set those too, or --reset them"
        raise ZamlerError(message) from error
