"""The GloVe parameters, which the CPU and GPU trainers share."""

from typing import NamedTuple

import numpy as np

MAX_ERROR = np.float32(100)  # gradient clipping, so that an outlying count cannot overflow a vector


class GloveParameters(NamedTuple):
    """The trainable parameters: one row per word, followed by one row per context."""

    vectors: np.ndarray  # each row is the vector followed by AdaGrad's sums of squared steps
    biases: np.ndarray  # each row is the bias followed by its sum of squared steps
