import pytest
import torch

from zamler.ml.layers import calibrate_temperature
from zamler.ml.process_group import ProcessGroup


def test_calibration_corrects_overconfidence():
    torch.manual_seed(0)
    true_scores, output = 2 * torch.randn(20_000, 5), torch.nn.Linear(1, 1)
    initial_weight = output.weight.item()
    gold_labels = torch.distributions.Categorical(logits=true_scores).sample().numpy()
    calibrate_temperature([output], 2 * true_scores, gold_labels, ProcessGroup())
    assert output.weight.item() == pytest.approx(initial_weight / 2, rel=0.06)
