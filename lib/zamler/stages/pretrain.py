"""The `pretrain` stage: adapt a public encoder to the lake's text."""

from dataclasses import dataclass

from zamler.lake.lake import Lake
from zamler.lake.tables import TOKENIZED
from zamler.nlp.tagger.provenance import build_provenance
from zamler.settings import Settings
from zamler.stages.options import LeaveOutOptions
from zamler.stages.text_sample import read_sample, sample_text, write_sample
from zamler.stages.training import Trainer, TrainingStage


@dataclass(frozen=True, kw_only=True)
class Pretrain(TrainingStage, LeaveOutOptions):
    name = "pretrain"
    summary = "adapt a public encoder to the lake's text"
    inputs = (TOKENIZED,)
    libraries = ("transformers",)
    model_name = "models/encoder"

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.nlp.tagger.large.pretraining import pretrain_encoder

        corpus = sample_text(lake, settings, settings.pretrain.tokens, self.leave_out)
        provenance = build_provenance(settings.pretrain, corpus=corpus)

        def prepare_inputs(scratch_prefix: str, worker_count: int) -> Trainer:
            path, checkpoint = f"{scratch_prefix}.parquet", f"{scratch_prefix}.checkpoint"
            write_sample(corpus, path)
            return lambda group: pretrain_encoder(read_sample(path), settings.pretrain, group, checkpoint, provenance)

        return self.train_model(lake, settings, provenance, prepare_inputs)
