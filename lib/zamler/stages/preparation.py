"""The preparation of a lake before the first stage of a run: its settings, its models and its format."""

import logging
from collections.abc import Collection, Sequence

from zamler.errors import ZamlerError
from zamler.lake import tables
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.staleness import get_salt
from zamler.lake.stored_settings import FILES_KEY, TAGGER_KEY, merge_settings
from zamler.ml.model_files import DEFAULT_MODEL, MODEL_FILE
from zamler.settings import Settings
from zamler.stages.lake_models import has_model_file, select_model
from zamler.stages.registry import get_annotation_stages
from zamler.stages.stage import Stage
from zamler.stages.tag import TRAINED_MODEL, Tag, select_tagger
from zamler.stages.training import TrainingStage
from zamler.util import files

log = logging.getLogger(__name__)

_ABBREVIATIONS_KEY = "tokenize.abbreviations"
_FORMAT_1_TOKENIZATION = StageSpec("tokenize", settings={"version": 1, "abbreviations": []})


def prepare_lake(lake: Lake, stages: Sequence[Stage], requested: Settings, reset_keys: Collection[str]) -> Settings:
    """Merge `requested` with the settings of `lake`, select its models, migrate it, and return the effective settings.

    If all `stages` write to the path in their option `out`, nothing in the lake changes.
    """
    previous_files_uri = lake.settings.get(FILES_KEY)
    settings, lake.settings = merge_settings(lake.settings, requested, reset_keys)
    lake.files_uri = settings.lake.files
    if stages and all(getattr(stage, "out", None) for stage in stages):
        return settings
    lake.is_storing_settings = True
    if previous_files_uri != lake.files_uri and (previous_files_uri or not lake.location.in_catalog):
        _copy_models(lake, previous_files_uri)
    if TAGGER_KEY in reset_keys:
        lake.settings[TAGGER_KEY] = TRAINED_MODEL if has_model_file(lake, TRAINED_MODEL) else DEFAULT_MODEL
    is_tokenizing = any(tables.TOKENIZED in stage.outputs for stage in stages)
    if is_tokenizing and _ABBREVIATIONS_KEY not in {*lake.settings, *reset_keys}:
        _require_known_abbreviations(lake)
    _select_models(lake, stages, settings)
    if not lake.reader.has_table(tables.LAKE_SETTINGS):
        _migrate_tables(lake)
    return settings


def _copy_models(lake: Lake, previous_files_uri: str | None) -> None:
    """Copy the lake's models from `previous_files_uri` to its new directory for files."""
    for key, name in lake.settings.items():
        if key.endswith(".model") and lake.has_files and not has_model_file(lake, name):
            source = lake.location.get_file_uri(previous_files_uri, f"{name}/{MODEL_FILE}")
            if files.exists(source):
                files.copy_file(source, lake.get_file_uri(f"{name}/{MODEL_FILE}"))


def _require_known_abbreviations(lake: Lake) -> None:
    """Raise `ZamlerError` if `tokenized` was written with non-default abbreviations whose record has been lost."""
    reader = lake.reader
    is_lost = reader.get_record(tables.TOKENIZED).get("is_lost") and reader.get_book_fingerprints(tables.TOKENIZED)
    if is_lost and get_salt(reader, tables.TOKENIZED) != _FORMAT_1_TOKENIZATION.salt:
        raise ZamlerError(
            f"log clean-up has removed the {_ABBREVIATIONS_KEY} that {lake.location} was made with: "
            "pass them once with --conf, or pass --reset tokenize"
        )


def _select_models(lake: Lake, stages: Sequence[Stage], settings: Settings) -> None:
    """Load the models of a run that tags, so that a missing one fails before `ingest` makes any table stale."""
    tag = next((stage for stage in stages if isinstance(stage, Tag)), None)
    if tag and not any(isinstance(stage, TrainingStage) for stage in stages):
        select_tagger(lake, tag.model or settings.tag.model)
    if tag and any(tables.PAGES in stage.outputs for stage in stages):
        overridden_names = {stage.name for stage in stages if getattr(stage, "model", None)}
        for role in filter(None, (stage_type.model_role for stage_type in get_annotation_stages())):
            if lake.reader.has_table(role.table) and role.stage not in overridden_names:
                select_model(lake, role, None)


def _migrate_tables(lake: Lake) -> None:
    for table in tables.get_tables():
        is_trained = table in (tables.COOCCURRENCE, tables.VECTORS, tables.FASTTEXT_VECTORS)
        if is_trained and lake.reader.get_record(table).get("is_lost"):
            log.warning("log clean-up has removed the settings of %s; pass them to its job with --conf", table.name)
        lake.migrate_table(table)
