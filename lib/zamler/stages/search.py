"""The `search` stage: write every hit of a query as Parquet."""

from dataclasses import MISSING, dataclass

from zamler.lake.lake import Lake
from zamler.lake.tables import INDEX
from zamler.settings import Settings
from zamler.stages.options import OverwriteOptions, QueryOptions, get_option_values, option, parse_non_empty
from zamler.stages.output_checks import check_hits_output
from zamler.stages.stage import Stage
from zamler.util import files


@dataclass(frozen=True, kw_only=True)
class SearchExport(OverwriteOptions, QueryOptions, Stage):
    name = "search"
    summary = "write every hit of a query as Parquet"
    inputs = (INDEX,)
    is_jvm_bound = True

    out: str = option(MISSING, metavar="DIR", type=parse_non_empty, help="a new directory")

    @property
    def shared_paths(self) -> tuple[str, ...]:
        return (self.out,)

    def check(self, settings: Settings) -> None:
        check_hits_output(files.make_absolute(self.out), self.overwrite)

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.lake.spark.backend import SparkBackend
        from zamler.query.search import Search
        from zamler.query.variant_expansion import describe_expansion

        self.check(settings)  # again, as the write deletes `out`, which may have changed during the wait for the lock
        directory, options = files.make_absolute(self.out), get_option_values(self, QueryOptions)
        corpus, context = SparkBackend(lake.location, lake.spark).open_corpus(settings.search), options.pop("context")
        search = Search(corpus, options.pop("query"), **options)
        corpus.build_hits_frame(search, context).write.mode("overwrite").parquet(files.add_scheme(directory))
        expansion = "" if search.variants is None else f"; {describe_expansion(search.variants)}"
        return f"{search.count():,} hit(s) in {directory}{expansion}"
