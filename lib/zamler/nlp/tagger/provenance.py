"""The provenance of a tagger or an encoder, which decides whether a stored one is up to date."""

from collections.abc import Sequence
from typing import Any

import msgspec

from zamler.formats.annotated.gold import GoldSentence
from zamler.ml.model_files import Model
from zamler.nlp.tagger.unlabeled_corpus import UnlabeledCorpus
from zamler.settings import get_result_settings
from zamler.util.fingerprints import compute_hex_fingerprint


def build_provenance(
    settings: msgspec.Struct,
    gold: Sequence[GoldSentence] = (),
    initial_model: Model | None = None,
    corpus: UnlabeledCorpus | None = None,
) -> dict[str, Any]:
    """Return the `settings` that affect the result, and a fingerprint of each other input. The keys are stored."""
    return {
        "settings": get_result_settings(settings),
        "gold": compute_hex_fingerprint([(sentence.words, sentence.tags) for sentence in gold]) if gold else None,
        "start": initial_model and initial_model.digest,
        "text": corpus and corpus.digest,
    }
