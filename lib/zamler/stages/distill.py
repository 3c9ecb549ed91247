"""The `distill` stage: train the small tagger on the accurate tagger's predictions for the lake's text."""

from dataclasses import dataclass

import numpy as np

from zamler.formats.annotated.gold import read_gold
from zamler.lake.lake import Lake
from zamler.lake.tables import TOKENIZED
from zamler.ml.model_files import Model
from zamler.nlp.tagger.constants import LARGE_TAGGER_TYPE
from zamler.nlp.tagger.provenance import build_provenance
from zamler.settings import Settings
from zamler.stages.finetune import Finetune
from zamler.stages.options import GOLD_HELP, LeaveOutOptions, option, positional
from zamler.stages.tag import TRAINED_MODEL
from zamler.stages.text_sample import read_sample, sample_text, write_sample
from zamler.stages.training import Trainer, TrainingStage
from zamler.util import files

_OVERSAMPLING_FACTOR = 4  # the passages are selected from a sample this many times as large


@dataclass(frozen=True, kw_only=True)
class Distill(TrainingStage, LeaveOutOptions):
    name = "distill"
    summary = "distil the accurate tagger into the small one"
    inputs = (TOKENIZED,)
    libraries = ("transformers",)
    model_name = TRAINED_MODEL

    gold: str = positional("GOLD", help=GOLD_HELP)
    start: str | None = option(flag="--from", metavar="MODEL", help="a teacher other than the lake's")

    def run(self, lake: Lake, settings: Settings) -> str:
        from zamler.ml.process_group import ProcessGroup
        from zamler.nlp.tagger.distillation import distill_tagger
        from zamler.nlp.tagger.large.network import LargeTagger
        from zamler.nlp.tagger.training import split_sentences

        teacher_name = self.start or lake.require_model(Finetune.model_name, Finetune.name)
        teacher, config = Model.load(teacher_name), settings.distill
        teacher.require_type(LARGE_TAGGER_TYPE, expected="the output of the finetune job", source=teacher_name)
        training, validation = split_sentences(read_gold(self.gold, settings.train.conllu_tags), settings.train)
        corpus = sample_text(lake, settings, _OVERSAMPLING_FACTOR * config.tokens, self.leave_out)
        corpus = corpus.select_diverse_passages(config.tokens, config.seed)
        provenance = build_provenance(config, training + validation, teacher, corpus)

        def prepare_inputs(scratch_prefix: str, worker_count: int) -> Trainer:
            files.write_bytes(f"{scratch_prefix}.start", teacher.content)
            write_sample(corpus, f"{scratch_prefix}.parquet")
            checkpoint = f"{scratch_prefix}.checkpoint"

            def train_student(group: ProcessGroup) -> Model:
                model, sample = Model.read(f"{scratch_prefix}.start"), read_sample(f"{scratch_prefix}.parquet")
                shard = sample.take(np.flatnonzero(sample.book_ids % group.size == group.rank))
                labels = LargeTagger(model, group.device).predict_labels(shard)
                return distill_tagger(model, shard, labels, training, validation, config, group, checkpoint, provenance)

            return train_student

        return self.train_model(lake, settings, provenance, prepare_inputs)
