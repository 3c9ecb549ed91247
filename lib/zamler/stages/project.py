"""The `project` stage: annotation projection, with a Spark task to parse, align and project each shard of verses."""

import functools
from dataclasses import dataclass

from zamler.lake.execution.workers import map_in_tasks
from zamler.lake.lake import Lake
from zamler.settings import Settings
from zamler.stages.options import OutputOptions, ParallelTextOptions
from zamler.stages.stage import Stage


@dataclass(frozen=True, kw_only=True)
class Project(OutputOptions, ParallelTextOptions, Stage):
    name = "project"
    summary = "make a tagger and a parser from parallel text"
    libraries = ("torch", "eflomal")
    needs_files = True

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.nlp.projection.pipeline import run_projection

        directory = self.out or lake.get_file_uri("models/projected")
        map_shards = functools.partial(map_in_tasks, lake.spark)
        return run_projection(self.target, self.sources, self.exclude, directory, settings, map_shards, self.overwrite)
