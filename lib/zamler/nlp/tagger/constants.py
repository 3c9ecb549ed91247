"""The taggers' model types, and the dimensions that the small tagger's network and runtime share."""

import numpy as np

SMALL_TAGGER_TYPE = "small-tagger"
LARGE_TAGGER_TYPE = "large-tagger"
BILSTM_CRF_TYPE = "bilstm-crf"
ENCODER_TYPE = "pretrained encoder"

NGRAM_ROWS = 90_000  # the maximum that fits in a model file of 10 MB
WORD_WIDTH = 96
STATE_WIDTH = 64
MEAN_SCALE = 4.0


def get_state_weights(weights: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Return views of the `weights` that multiply LSTM states: both recurrent matrices and part of the output."""
    return [weights["onward.weight_hh_l0"], weights["backward.weight_hh_l0"], weights["output.weight"][:, WORD_WIDTH:]]
