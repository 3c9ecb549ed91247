"""The `finetune` stage: train the accurate tagger from a pre-trained encoder and gold sentences."""

from dataclasses import dataclass

from zamler.formats.annotated.gold import read_gold
from zamler.lake.lake import Lake
from zamler.ml.model_files import Model
from zamler.nlp.tagger.provenance import build_provenance
from zamler.settings import Settings
from zamler.stages.options import GOLD_HELP, option, positional
from zamler.stages.pretrain import Pretrain
from zamler.stages.tag import ACCURATE_MODEL
from zamler.stages.training import Trainer, TrainingStage
from zamler.util import files


@dataclass(frozen=True, kw_only=True)
class Finetune(TrainingStage):
    name = "finetune"
    summary = "train the accurate tagger from that encoder"
    libraries = ("transformers",)
    model_name = ACCURATE_MODEL

    gold: str = positional("GOLD", help=GOLD_HELP)
    start: str | None = option(flag="--from", metavar="MODEL", help="an encoder other than the lake's")

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.nlp.tagger.large.training import train_large_tagger
        from zamler.nlp.tagger.training import split_sentences

        encoder = Model.load(self.start or lake.require_model(Pretrain.model_name, Pretrain.name))
        training, validation = split_sentences(read_gold(self.gold, settings.train.conllu_tags), settings.train)
        provenance = build_provenance(settings.finetune, training + validation, encoder)

        def prepare_inputs(scratch_prefix: str, worker_count: int) -> Trainer:
            encoder_path, checkpoint = f"{scratch_prefix}.start", f"{scratch_prefix}.checkpoint"
            files.write_bytes(encoder_path, encoder.content)
            return lambda group: train_large_tagger(
                Model.read(encoder_path), training, validation, settings.finetune, group, checkpoint, provenance
            )

        return self.train_model(lake, settings, provenance, prepare_inputs)
