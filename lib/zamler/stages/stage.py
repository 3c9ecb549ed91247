"""The declaration of a stage, from which its job, its early checks and its position in a run are derived."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from zamler.errors import ZamlerError
from zamler.lake.lake import Lake, StageSpec
from zamler.lake.tables import Table, get_tables
from zamler.ml import require_library
from zamler.settings import Settings
from zamler.stages.lake_models import ModelRole
from zamler.util import files


@dataclass(frozen=True, kw_only=True)
class Stage(ABC):
    """A subclass declares a stage, and an instance is one step of a run.

    The fields are the stage's options; those declared with `option` or `positional` are the arguments of its job.
    A stage's module imports pyspark and the optional libraries only inside functions, because every job imports it.
    """

    name: ClassVar[str]
    summary: ClassVar[str]  # its line in `zamler job --help`
    libraries: ClassVar[tuple[str, ...]] = ()  # the optional dependencies that it imports
    needs_files: ClassVar[bool] = False  # whether it uses the lake's directory for files
    is_jvm_bound: ClassVar[bool] = False  # whether its rows pass through the JVM even in a local lake
    model_role: ClassVar[ModelRole | None] = None  # the model that the lake stores for it

    is_refresh: bool = False  # skip the step unless the lake already has the first of `outputs`

    @property
    def outputs(self) -> tuple[Table, ...]:
        """The tables whose `producer` is this stage."""
        return tuple(table for table in get_tables() if table.producer == self.name)

    @property
    def inputs(self) -> tuple[Table, ...]:
        """The tables that must exist before `run`; by default, the sources of `outputs` that other stages write."""
        sources = (source for table in self.outputs for source in (table.source, *table.secondary_sources))
        return tuple(dict.fromkeys(source for source in sources if source and source.producer != self.name))

    @property
    def shared_paths(self) -> tuple[str, ...]:
        """The paths among the options that the workers open."""
        return ()

    def check(self, settings: Settings) -> None:
        """Raise `ZamlerError` if the step cannot succeed. Every step is checked before Spark starts."""
        for library in self.libraries:
            require_library(library, f"the {self.name} job")

    def get_prerequisites(self, lake: Lake) -> list["Stage"]:
        """Return the steps to run before this one, unless they are already earlier in the run."""
        return []

    def get_followers(self) -> list["Stage"]:
        """Return the steps that `zamler job` runs after this one."""
        return []

    def build_spec(self, table: Table, settings: Mapping[str, Any]) -> StageSpec:
        """Return the specification of the output `table`, whose rows depend only on its source and `settings`."""
        return StageSpec(self.name, table.source, settings)

    @abstractmethod
    def run(self, lake: Lake, settings: Settings) -> str:
        """Update the outputs in `lake`, and return a one-line summary for the log."""


def require_path(path: str) -> None:
    """Raise `ZamlerError` if the input file or directory `path` does not exist."""
    if not files.exists(files.make_absolute(path)):
        raise ZamlerError(f"{path} does not exist")
