"""The GPU's kernel: on a GPU where there is one, and otherwise under Triton's interpreter."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from zamler.nlp.embeddings.glove import Glove
from zamler.nlp.embeddings.tiles import COUNT_DTYPE, TileShards
from zamler.settings import EmbedSettings

triton = pytest.importorskip("triton", "3.2", reason="the GPU's kernel needs Triton 3.2 or later")

COMPILE_SCRIPT = """
import triton
from triton.backends.compiler import GPUTarget
from zamler.nlp.embeddings.gpu import _train_lane

types = "*fp32 *fp32 *i32 *i64 *fp32 i32 i32 fp32 fp32 i32 constexpr".split()
source = triton.compiler.ASTSource(_train_lane, dict(zip(_train_lane.arg_names, types)), {"BLOCK": 512})
print(len(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]))
"""
DIAGONAL_AND_PAIRS = np.array([(0, 0, 3), (2, 1, 40), (4, 3, 0.5)], COUNT_DTYPE)


def compare_with_cpu_trainer(directory):
    """No two of these updates share a row, so their order cannot matter."""
    from zamler.nlp.embeddings.gpu import GpuTrainer

    settings = EmbedSettings(dimensions=70, threads=1, device="cpu")
    shards = TileShards([DIAGONAL_AND_PAIRS], 3, directory, settings)
    on_cpu, on_gpu = Glove(shards, 5, settings), Glove(shards, 5, settings)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    on_gpu.trainer = GpuTrainer(copy.deepcopy(on_cpu.trainer.get_parameters()), settings.learning_rate, device)
    for _ in range(4):
        on_cpu.run_pass()
        on_gpu.run_pass()
    assert on_gpu.costs == pytest.approx(on_cpu.costs, rel=0.01)
    np.testing.assert_allclose(on_gpu.compute_vectors(), on_cpu.compute_vectors(), atol=1e-4)


def test_gpu_updates_equal_cpu_updates(tmp_path):
    """Run in a child process, because Triton selects its interpreter at import time."""
    function = f"runpy.run_path({__file__!r})['compare_with_cpu_trainer']"
    script = f"import runpy, pathlib; {function}(pathlib.Path({str(tmp_path)!r}))"
    interpreted = {"TRITON_INTERPRET": str(int(not torch.cuda.is_available()))}
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | interpreted, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stderr.decode()


def test_kernel_compiles_for_an_h100(tmp_path):
    environment = os.environ | {"TRITON_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", COMPILE_SCRIPT], env=environment, capture_output=True, text=True, check=False
    )
    assert int(result.stdout or 0) > 0, result.stderr
