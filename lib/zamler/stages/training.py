"""The base class of the stages that train a tagger or its encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from zamler.errors import ZamlerError
from zamler.lake.lake import Lake
from zamler.lake.stored_settings import TAGGER_KEY
from zamler.ml import require_library
from zamler.ml.model_files import MODEL_FILE, Model, read_model_type
from zamler.ml.reuse import manage_checkpoints, train_or_reuse
from zamler.settings import Settings
from zamler.stages.options import OutputOptions
from zamler.stages.output_checks import check_training_output
from zamler.stages.stage import Stage
from zamler.stages.tag import TRAINED_MODEL
from zamler.util import files

if TYPE_CHECKING:
    from zamler.ml.process_group import ProcessGroup

Trainer = Callable[["ProcessGroup"], Model]  # runs in every training process


@dataclass(frozen=True, kw_only=True)
class TrainingStage(OutputOptions, Stage):
    """A stage that saves a model in `out`, or else as `model_name` among the lake's files."""

    model_name: ClassVar[str]
    needs_files = True

    def check(self, settings: Settings) -> None:
        if self.out:
            check_training_output(self.name, self.out, self.overwrite)
        for library in ("torch", *self.libraries, settings.train.launcher, settings.train.reader):
            require_library(library)

    def train_model(
        self, lake: Lake, settings: Settings, provenance: dict[str, Any], prepare: Callable[[str, int], Trainer]
    ) -> str:
        """Train and save the model unless the saved one has `provenance`, and return a summary.

        `prepare(scratch_prefix, worker_count)` runs on the driver, and writes the inputs that the workers read.
        """
        from zamler.stages.launchers import choose_launcher, launch_workers

        directory = files.make_absolute(self.out or lake.get_file_uri(self.model_name))
        path, summary = f"{directory}/{MODEL_FILE}", f"{directory} is up to date"
        if directory.startswith(lake.get_file_uri("models/")) and files.exists(path) and not read_model_type(path):
            raise ZamlerError(f"{path} exists and is not a zamler model; move it, or choose another --out")

        def train_in_workers() -> Model:
            nonlocal summary
            launcher, worker_count = choose_launcher(lake.spark, settings.train)
            trainer = prepare(scratch_prefix, worker_count)

            def train_and_save(process_group: "ProcessGroup") -> None:
                """Pass the model through a scratch file: a launcher cannot return a large one to the driver."""
                model = trainer(process_group)
                if process_group.rank == 0:
                    files.write_bytes(f"{scratch_prefix}.model", model.content)

            launch_workers(lake.spark, train_and_save, launcher, worker_count)
            model = Model.read(f"{scratch_prefix}.model")
            accuracies = model.description.get("validation_accuracies")
            score = f", {max(accuracies):.2%} accuracy on held-out sentences" if accuracies else ""
            summary = f"{directory}, by {worker_count} worker(s){score}"
            return model

        with manage_checkpoints(lake.get_file_uri("scratch"), provenance) as scratch_prefix:
            train_or_reuse(directory, train_in_workers, provenance)
        if self.model_name == TRAINED_MODEL and not self.out:
            lake.settings[TAGGER_KEY] = TRAINED_MODEL
        return summary
