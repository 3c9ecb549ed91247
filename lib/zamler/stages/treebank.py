"""The `treebank` stage: convert the treebank to gold in Yiddish script, and check its words against the lake's."""

from dataclasses import dataclass

import pyarrow.compute as pc

from zamler.lake.lake import Lake
from zamler.lake.tables import VOCABULARY
from zamler.settings import Settings
from zamler.stages.options import OutputOptions, TreebankOptions
from zamler.stages.stage import Stage


@dataclass(frozen=True, kw_only=True)
class Treebank(OutputOptions, TreebankOptions, Stage):
    name = "treebank"
    summary = "convert the PPCHY's trees to gold in Yiddish script"

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.nlp.treebank.gold_export import convert_directory

        directory = self.out or lake.get_file_uri("gold")
        lookup = lake.reader.find_attested_words if lake.reader.has_table(VOCABULARY) else None
        is_in_lake = not self.out and directory.startswith(f"{lake.location.root}/")  # --files may hold user files
        texts = convert_directory(self.trees, directory, settings, lookup, self.editions, self.overwrite, is_in_lake)
        caveat = "" if lookup else "; the lake has no vocabulary to check them against"
        return f"{len(texts):,} text(s) of {pc.sum(texts['words']).as_py():,} words in {directory}{caveat}"
