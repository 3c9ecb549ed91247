"""The `train` stage: train the small tagger, or the baseline BiLSTM-CRF, on gold sentences."""

from dataclasses import dataclass

from zamler.errors import ZamlerError
from zamler.formats.annotated.gold import GoldSentence, read_gold
from zamler.lake.lake import Lake
from zamler.lake.vectors import load_named_vectors
from zamler.ml.model_files import Model
from zamler.nlp.tagger.constants import SMALL_TAGGER_TYPE
from zamler.nlp.tagger.provenance import build_provenance
from zamler.settings import Settings
from zamler.stages.options import GOLD_HELP, PaperOptions, option, positional
from zamler.stages.stage import require_path
from zamler.stages.tag import TRAINED_MODEL
from zamler.stages.training import Trainer, TrainingStage
from zamler.util.fingerprints import compute_hex_fingerprint


@dataclass(frozen=True, kw_only=True)
class Train(TrainingStage, PaperOptions):
    name = "train"
    summary = "train the small tagger on gold sentences alone"
    model_name = TRAINED_MODEL

    gold: str = positional("GOLD", help=GOLD_HELP)
    start: str | None = option(flag="--from", metavar="MODEL", help="a small tagger to train further")

    def check(self, settings: Settings) -> None:
        require_path(self.gold)
        super().check(settings)
        if (self.paper and self.start) or (self.vectors and not self.paper):
            raise ZamlerError("--vectors is for --paper, and --from is for the small tagger")

    def run(self, lake: Lake, settings: Settings) -> str:
        gold = read_gold(self.gold, settings.train.conllu_tags)
        return (self._train_bilstm_crf if self.paper else self._train_small_tagger)(lake, settings, gold)

    def _train_small_tagger(self, lake: Lake, settings: Settings, gold: list[GoldSentence]) -> str:
        from zamler.ml.shards import read_shard, write_examples
        from zamler.nlp.tagger import training
        from zamler.nlp.tagger.examples import Examples

        if initial_model := Model.load(self.start) if self.start else None:
            initial_model.require_type(SMALL_TAGGER_TYPE, expected=f"a {SMALL_TAGGER_TYPE}", source="the --from model")
        provenance, reader = build_provenance(settings.train, gold, initial_model), settings.train.reader

        def prepare_inputs(scratch_prefix: str, worker_count: int) -> Trainer:
            tags, words = training.collect_tags_and_words(gold, initial_model)
            examples = training.build_gold_examples(*training.split_sentences(gold, settings.train), tags)
            write_examples(examples.to_table(), path := f"{scratch_prefix}.parquet", worker_count)
            config = training.TaggerTrainingConfig(
                tags, words, len(examples), settings.train, initial_model, f"{scratch_prefix}.checkpoint", provenance
            )
            return lambda group: training.train_shard(
                Examples.from_table(read_shard(path, group.rank, group.size, reader)), config, group
            )

        return self.train_model(lake, settings, provenance, prepare_inputs)

    def _train_bilstm_crf(self, lake: Lake, settings: Settings, gold: list[GoldSentence]) -> str:
        from zamler.nlp.tagger.baseline.bilstm_crf import train_bilstm_crf
        from zamler.nlp.tagger.training import split_sentences

        vectors = load_named_vectors(self.vectors, lake.reader)
        training, validation = split_sentences(gold, settings.train)
        provenance = build_provenance(settings.paper, training)
        provenance["vectors"] = vectors and compute_hex_fingerprint(vectors.matrix.tobytes())

        def prepare_inputs(scratch_prefix: str, worker_count: int) -> Trainer:
            return lambda group: train_bilstm_crf(
                training, validation, vectors, settings.paper, group, f"{scratch_prefix}.checkpoint", provenance
            )

        return self.train_model(lake, settings, provenance, prepare_inputs)
