"""Mixed precision, on the devices where it is faster."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def select_fast_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` supports it in hardware, and otherwise float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float32
    # Without these instructions, bfloat16 is many times slower than float32.
    return torch.bfloat16 if getattr(torch.cpu, "_is_avx512_bf16_supported", bool)() else torch.float32


@contextmanager
def autocast_fast_dtype(device: torch.device) -> Iterator[torch.dtype]:
    """Autocast the block to `select_fast_dtype(device)`, and yield that dtype."""
    dtype = select_fast_dtype(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=dtype != torch.float32):
        yield dtype
