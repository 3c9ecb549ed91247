"""The runner, which checks a sequence of stages, opens the lake and runs them."""

import importlib.util
import logging
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from zamler.errors import ZamlerError
from zamler.lake.backend import BackendFactory, select_backend
from zamler.lake.damaged_files import explain_damaged_files
from zamler.lake.lake import Lake
from zamler.lake.local.lock import lock_lake
from zamler.lake.location import Location
from zamler.lake.stored_settings import expand_reset_keys
from zamler.settings import Settings
from zamler.stages.cooccur import Cooccur
from zamler.stages.duplicates import Duplicates
from zamler.stages.embed import Embed
from zamler.stages.index import Index
from zamler.stages.ingest import Ingest
from zamler.stages.interrupts import handle_interrupts
from zamler.stages.preparation import prepare_lake
from zamler.stages.registry import get_annotation_stages
from zamler.stages.stage import Stage
from zamler.stages.tag import Tag
from zamler.stages.tokenize import Tokenize
from zamler.stages.train import Train
from zamler.stages.variants import Variants

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

_JVM_EXIT_PATTERN = re.compile(r"Py4JError|Py4JNetworkError|ConnectionRefusedError\(111|EOFError")


def build_pipeline(
    ingest: Ingest, vectors: bool = False, gold: str | None = None, model: str | None = None
) -> list[Stage]:
    """Return the steps of `zamler run`. `vectors`, `gold` and `model` are its --vectors, --train and --model."""
    if gold and model:
        raise ZamlerError("--train tags with the model that it trains, so leave out --model")
    stages: list[Stage] = [ingest, Tokenize()]
    stages += [Cooccur(), Embed()] if vectors else []
    stages += [Train(gold=gold)] if gold else []
    stages += [Tag(model=model, follows_training=bool(gold)), Duplicates(), Index()]
    stages += [stage_type(is_refresh=True) for stage_type in get_annotation_stages()]
    return [*stages, Variants(is_refresh=True)] if vectors else stages


def plan_steps(stages: Sequence[Stage], lake: Lake) -> list[Stage]:
    """Return `stages` with their prerequisites, and without the refreshes that `lake` does not need."""
    steps: dict[str, Stage] = {}
    for stage in stages:
        if not stage.is_refresh or lake.reader.has_table(stage.outputs[0]):
            for step in (*stage.get_prerequisites(lake), stage):
                steps.setdefault(step.name, step)
    return list(steps.values())


def run_stages(
    stages: Sequence[Stage],
    lake_name: str | os.PathLike[str],
    settings: Settings,
    spark: "SparkSession | None" = None,
    reset_keys: Collection[str] = (),
    backend_factory: BackendFactory = select_backend,
) -> None:
    """Run `stages` in order on the lake `lake_name`, in `spark` or else in a new session.

    Where `settings` has a default value the lake's stored value applies, except for the keys and sections in
    `reset_keys`. All stages are checked first, so that a mistyped option does not fail after hours of work.
    """
    if not importlib.util.find_spec("pyspark"):
        raise ZamlerError("the jobs need Spark: install zamler with its `local` extra, or use spark-submit")
    from zamler.lake.execution import session

    location, reset_keys = Location.parse(lake_name), expand_reset_keys(reset_keys)
    with handle_interrupts():
        possible_uris = [lake_name, settings.lake.files, settings.tag.model, *stages]
        spark = session.prepare_s3(spark, settings.spark_properties, possible_uris)
        for stage in stages:
            stage.check(settings)
        is_short_run = location.is_local and not any(stage.is_jvm_bound for stage in stages)
        spark = spark or session.get_spark_session(settings.spark_properties, is_short_run)
    with handle_interrupts(spark):
        session.require_persistent_catalog(spark, location)
        paths = [None if location.in_catalog else os.fspath(lake_name), settings.lake.files]
        paths += [path for stage in stages for path in stage.shared_paths]
        session.require_shared_paths(spark, filter(None, paths))
        lake = Lake(spark, location, settings.lake.files, backend_factory)
        with lock_lake(location):
            with _translate_errors("preparation"):
                session.prepare_s3(spark, settings.spark_properties, lake.settings.values())
                settings = prepare_lake(lake, stages, settings, reset_keys)
            steps = plan_steps(stages, lake)
            if any(step.needs_files for step in steps):
                lake.require_files()
            for step in steps:
                _run_step(step, lake, settings)
            if lake.is_storing_settings:
                lake.publish_views()


def _run_step(step: Stage, lake: Lake, settings: Settings) -> None:
    """Require the inputs of `step`, run it with a progress bar, and log its summary."""
    from zamler.lake.execution.session import show_task_progress

    start_time = time.monotonic()
    with show_task_progress(lake.spark, step.name), _translate_errors(step.name):
        for table in step.inputs:
            lake.reader.require_table(table)
        summary = step.run(lake, settings)
        lake.save_settings()
    log.info("%s: %s (%.1f s)", step.name, summary, time.monotonic() - start_time)


@contextmanager
def _translate_errors(stage_name: str) -> Iterator[None]:
    """Replace Spark's long stack traces by a one-line `ZamlerError` where the cause is recognised."""
    try:
        with explain_damaged_files():
            yield
    except ZamlerError:
        raise
    except Exception as error:
        if "No space left on device" in str(error):
            message = "the disk is full. Free some space"
        elif _JVM_EXIT_PATTERN.search(repr(error)):
            message = "Spark's JVM has exited. If it ran out of memory, raise the setting spark.driver.memory"
        elif worker_error := re.search(r"ZamlerError: (.*)", str(error)):
            raise ZamlerError(worker_error[1]) from error
        else:
            raise
        raise ZamlerError(f"{stage_name}: {message}, and run again. The lake is consistent") from error
