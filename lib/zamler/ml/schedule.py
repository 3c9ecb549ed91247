"""The hyperparameters of the training loop."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class TrainingSchedule:
    epochs: int
    batch_tokens: int
    learning_rate: float
    seed: int = 0
    early_stopping_epochs: int = sys.maxsize  # epochs without a better validation accuracy
    weight_decay: float = 0.05
    has_constant_rate: bool = False  # no warm-up and no decay
    batch_by_length: bool = False  # batch examples of similar length, to reduce padding
    # Overrides of `learning_rate`, by the name of a direct submodule of the network.
    module_learning_rates: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_settings(cls, settings: Any, **overrides: Any) -> "TrainingSchedule":
        """Take the first four fields from a section of the settings that has them, and any field from `overrides`."""
        names = ("epochs", "batch_tokens", "learning_rate", "seed")
        return cls(**{name: getattr(settings, name) for name in names} | overrides)
