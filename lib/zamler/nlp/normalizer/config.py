"""The training options of a normaliser."""

from dataclasses import asdict, dataclass
from typing import Any

from zamler.errors import ZamlerError

MODEL_TYPE = "normaliser"
_TRANSDUCERS = ("word-word", "word-morph", "morph-morph")
METHODS = ("reranker", "memory", *_TRANSDUCERS, "analyser", "analyser-first", "voting", "neural")
FILTERS = ("prefer", "require")
ENCODERS, ATTENTIONS, FEATURES = ("two-way", "one-way"), ("general", "mlp"), ("note", "sound", "bigrams")
_NEURAL_SETTINGS = ("encoder", "attention", "layers", "width", "epochs", "features")
_MAX_CANDIDATES = 100
# The keys in a model's header of the fields that are stored under another name.
_STORED_KEYS = {
    "candidate_count": "best",
    "edit_order": "order",
    "letter_embedding_count": "letter_signs",
    "context_weight_count": "context_cues",
    "min_count": "least_count",
}


@dataclass(frozen=True)
class NormalizerConfig:
    """The method and its hyperparameters. Construction raises `ZamlerError` for an inconsistent combination."""

    method: str = "reranker"
    candidate_count: int = 20  # for each word
    edit_order: int = 7  # of the n-gram models of edits

    # The dictionary filter.
    filter: str | None = None
    hunspell: str | None = None
    lemmatizer: str | None = None

    # The reranker's size.
    spelling_order: int = 7  # of the n-gram models of letters
    letter_embedding_count: int = 1 << 14
    context_weight_count: int = 1 << 20
    min_count: int = 1  # for a pair, a phrase or a long n-gram to be stored

    # The encoder-decoder.
    encoder: str = "two-way"
    attention: str = "general"
    layers: int = 2
    width: int = 128
    epochs: int = 8
    features: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        changed_settings = [name for name in _NEURAL_SETTINGS if getattr(self, name) != getattr(NormalizerConfig, name)]
        if changed_settings and self.method != "neural":
            raise ZamlerError(f"--{changed_settings[0]} is a setting of --method neural")
        if self.hunspell and not self.filter:
            raise ZamlerError("--hunspell is the filter's dictionary: add --filter prefer, or --filter require")
        if self.candidate_count > _MAX_CANDIDATES:
            raise ZamlerError(f"--best is {self.candidate_count}, but the maximum is {_MAX_CANDIDATES}")
        if self.width % 2:
            raise ZamlerError(f"--width is {self.width}, but must be even: the encoder's two directions share it")

    def to_header(self) -> dict[str, Any]:
        """Return the fields under the keys that model files use."""
        return {_STORED_KEYS.get(name, name): value for name, value in asdict(self).items()}

    @property
    def required_libraries(self) -> list[str]:
        """The optional libraries that training and applying this method need."""
        libraries = {"reranker": [], "memory": [], "word-word": [], "neural": ["torch"]}.get(self.method, ["morfessor"])
        return [*libraries, "simplemma"] if self.lemmatizer and self.filter else libraries
