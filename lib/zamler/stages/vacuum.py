"""The `vacuum` stage: delete the files of old table versions, and the scratch files of killed runs."""

import argparse
import logging
import re
import time
from dataclasses import dataclass

from zamler.lake.lake import Lake
from zamler.lake.store import DEFAULT_RETENTION_HOURS
from zamler.lake.tables import Table
from zamler.settings import Settings
from zamler.stages.options import option
from zamler.stages.stage import Stage
from zamler.util import files

log = logging.getLogger(__name__)

# The paths that the stages create under scratch/. That directory may also hold the user's files.
SCRATCH_PATTERN = re.compile(
    r"""
    train-[0-9a-f]{16}(\d*|\.(parquet|model|start|checkpoint\d*))
    | embed-[0-9a-f]{16}\.checkpoint
    | model-[0-9a-f]{16}
    | corrector-[0-9a-f]{32}
    | rows-[0-9a-f]{32}/.+
    | [a-z_]+-[0-9a-f]{32}\.parquet
    | \.[0-9a-f]{32}\.partial
    """,
    re.VERBOSE,
)
# Delta's VACUUM deletes every untracked file of a table's directory, except under names that start with _ or a dot.
_TABLE_FILE_PATTERN = re.compile(r"(.*/)?(_.*|part-[^/]*\.parquet(#\d+)?|deletion_vector_[^/]*\.bin)")


def _parse_hours(text: str) -> float:
    if not 0 <= float(text) < 1e6:
        raise argparse.ArgumentTypeError("must be from 0 to a million")
    return float(text)


@dataclass(frozen=True, kw_only=True)
class Vacuum(Stage):
    name = "vacuum"
    summary = "delete the files of old versions"

    keep_hours: float = option(
        DEFAULT_RETENTION_HOURS, type=_parse_hours, help="default: a week; a query or a run that is older may fail"
    )

    def run(self, lake: Lake, settings: Settings) -> str:
        """Vacuum each table that has no foreign file, and delete the scratch files older than `keep_hours`."""
        vacuumed_count = 0
        for table in lake.reader.list_tables():
            if path := _find_foreign_file(lake, table):
                log.warning("vacuum: skipped %s, as Delta would also delete %s; move that file", table.name, path)
                continue
            lake.vacuum_table(table, self.keep_hours)
            vacuumed_count += 1
        if lake.has_files:
            cutoff_time = time.time() - 3600 * self.keep_hours
            files.remove_older_files(lake.get_file_uri("scratch"), cutoff_time, SCRATCH_PATTERN)
        return f"{vacuumed_count} table(s) keep the versions of the last {self.keep_hours:g} hours"


def _find_foreign_file(lake: Lake, table: Table) -> str | None:
    """Return a file in the directory of `table` that neither zamler nor Delta wrote, if there is one."""
    if lake.location.in_catalog:
        return None
    directory = f"{lake.location.root}/{table.name}"
    locations = files.list_files(directory)
    return next((path for path in locations if not _TABLE_FILE_PATTERN.fullmatch(path[len(directory) + 1 :])), None)
