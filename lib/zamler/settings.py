"""The schema and the loader of the TOML settings file. docs/reference/settings.md documents each key."""

import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from zamler.errors import ZamlerError
from zamler.util.decoding import read_text

PositiveInt = Annotated[int, msgspec.Meta(ge=1)]
PositiveFloat = Annotated[float, msgspec.Meta(gt=0)]
UnitFraction = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_EXECUTION_KEYS = ("launcher", "reader", "workers", "threads", "device")


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base class of the file's tables: immutable, and an unknown key is an error."""


class IngestSettings(_Section, frozen=True):
    encoding: str = "utf-8"
    max_file_mb: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 256

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"`encoding` is {self.encoding!r}, which is not the name of a Python codec") from None


class TokenizeSettings(_Section, frozen=True):
    abbreviations: tuple[str, ...] = ()
    language: str = "yiddish"


class CooccurSettings(_Section, frozen=True):
    window: PositiveInt = 10
    min_count: PositiveInt = 5
    max_words: PositiveInt = 2_000_000


class EmbedSettings(_Section, frozen=True):
    dimensions: PositiveInt = 300
    passes: PositiveInt = 25
    x_max: PositiveFloat = 10.0
    alpha: PositiveFloat = 0.75
    learning_rate: PositiveFloat = 0.05
    seed: Seed = 0
    threads: PositiveInt | None = None
    device: Literal["auto", "cpu", "gpu"] = "auto"


class FastTextSettings(_Section, frozen=True):
    model: Literal["cbow", "skipgram"] = "cbow"
    dimensions: PositiveInt = 300
    window: PositiveInt = 5
    epochs: PositiveInt = 5
    min_count: PositiveInt = 5
    negatives: PositiveInt = 10
    buckets: PositiveInt = 2_000_000
    shortest: PositiveInt = 3
    longest: PositiveInt = 6
    sampling: PositiveFloat = 1e-5
    learning_rate: PositiveFloat = 0.05
    seed: Seed = 0
    threads: PositiveInt | None = None

    def __post_init__(self) -> None:
        if self.shortest > self.longest:
            raise ValueError(f"`shortest` is more than `longest` ({self.shortest} > {self.longest})")


class TreebankSettings(_Section, frozen=True):
    since: int = 1900
    split_phrases: bool = False


class TrainSettings(_Section, frozen=True):
    epochs: PositiveInt = 20
    batch_tokens: PositiveInt = 250
    learning_rate: PositiveFloat = 0.01
    dropout: UnitFraction = 0.3
    validation_share: UnitFraction = 0.05
    patience: PositiveInt = 10
    seed: Seed = 0
    conllu_tags: Literal["xpos", "upos"] = "xpos"
    launcher: Literal["auto", "horovod", "torch-distributor", "local"] = "auto"
    reader: Literal["arrow", "petastorm"] = "arrow"
    workers: PositiveInt | None = None


class PaperSettings(_Section, frozen=True):
    epochs: PositiveInt = 100
    batch_tokens: PositiveInt = 6_000
    learning_rate: PositiveFloat = 0.003
    dropout: UnitFraction = 0.3
    patience: PositiveInt = 10
    seed: Seed = 0


class PretrainSettings(_Section, frozen=True):
    base: str = "FacebookAI/xlm-roberta-base"
    layers: PositiveInt | None = None
    tokens: PositiveInt = 20_000_000
    epochs: Annotated[int, msgspec.Meta(ge=0)] = 12
    batch_tokens: PositiveInt = 16_000
    learning_rate: PositiveFloat = 3e-4
    seed: Seed = 0


class FinetuneSettings(_Section, frozen=True):
    frozen: bool = False
    networks: PositiveInt = 3
    lstm_layers: Annotated[int, msgspec.Meta(ge=0)] = 0
    epochs: PositiveInt = 7
    batch_tokens: PositiveInt = 650
    learning_rate: PositiveFloat = 1e-3
    encoder_rate: PositiveFloat = 8e-5
    dropout: UnitFraction = 0.2
    seed: Seed = 0


class DistillSettings(_Section, frozen=True):
    tokens: PositiveInt = 6_000_000
    gold_repeats: PositiveInt = 5
    epochs: PositiveInt = 6
    batch_tokens: PositiveInt = 4_000
    learning_rate: PositiveFloat = 6e-3
    dropout: UnitFraction = 0.1
    patience: PositiveInt = 10
    seed: Seed = 0


class DiacritizeSettings(_Section, frozen=True):
    layers: Annotated[int, msgspec.Meta(ge=1, le=8)] = 2
    width: Annotated[int, msgspec.Meta(ge=32, le=1024, multiple_of=32)] = 128
    rows: PositiveInt = 500_000
    row_width: PositiveInt = 32
    epochs: PositiveInt | None = None
    batch_letters: PositiveInt = 2_000
    learning_rate: PositiveFloat = 6e-3
    dropout: UnitFraction = 0.2
    keep: UnitFraction = 0.2
    seed: Seed = 0


class ParseSettings(_Section, frozen=True):
    layers: Annotated[int, msgspec.Meta(ge=1, le=8)] = 2
    width: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 128
    epochs: PositiveInt | None = None
    learning_rate: PositiveFloat = 3e-3
    dropout: UnitFraction = 0.33
    seed: Seed = 0


class ProjectSettings(_Section, frozen=True):
    method: Literal["merged", "thesis"] = "merged"
    least_tag_confidence: UnitFraction = 0.6
    least_arc_confidence: UnitFraction = 0.3
    verses_a_task: PositiveInt = 40_000


class TagSettings(_Section, frozen=True):
    model: str | None = None


class IndexSettings(_Section, frozen=True):
    segment_tokens: Annotated[int, msgspec.Meta(ge=1, le=64_000_000)] = 8_000_000


class SearchSettings(_Section, frozen=True):
    seconds: PositiveFloat = 60.0
    memory_mb: Annotated[int, msgspec.Meta(ge=0)] = 8192


class LakeSettings(_Section, frozen=True):
    files: str | None = None


class Settings(_Section, frozen=True):
    """The whole settings file, with one field for each TOML table."""

    lake: LakeSettings = LakeSettings()
    ingest: IngestSettings = IngestSettings()
    tokenize: TokenizeSettings = TokenizeSettings()
    cooccur: CooccurSettings = CooccurSettings()
    embed: EmbedSettings = EmbedSettings()
    fasttext: FastTextSettings = FastTextSettings()
    treebank: TreebankSettings = TreebankSettings()
    train: TrainSettings = TrainSettings()
    paper: PaperSettings = PaperSettings()
    pretrain: PretrainSettings = PretrainSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    distill: DistillSettings = DistillSettings()
    diacritize: DiacritizeSettings = DiacritizeSettings()
    parse: ParseSettings = ParseSettings()
    project: ProjectSettings = ProjectSettings()
    tag: TagSettings = TagSettings()
    index: IndexSettings = IndexSettings()
    search: SearchSettings = SearchSettings()
    spark: dict[str, Any] = {}

    @property
    def spark_properties(self) -> dict[str, str]:
        """The `[spark]` table as flat Spark property names and string values."""
        return dict(_flatten_table(self.spark))


def _flatten_table(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield (dotted key, string value) pairs, as TOML parses an unquoted spark.driver.memory as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten_table(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


def get_result_settings(section: msgspec.Struct) -> dict[str, Any]:
    """Return the keys and values of `section` that affect a result, which is all but `_EXECUTION_KEYS`."""
    return {key: value for key, value in msgspec.to_builtins(section).items() if key not in _EXECUTION_KEYS}


def load_settings(location: str | os.PathLike[str] | None) -> Settings:
    """Return the validated settings in the TOML file at `location`, or the defaults if `location` is None."""
    if location is None:
        return Settings()
    try:
        return msgspec.toml.decode(read_text(os.fspath(location)), type=Settings)
    except (msgspec.DecodeError, OSError, ZamlerError) as error:
        raise ZamlerError(f"{location}: {str(error).replace('`$.', '`')}") from error
