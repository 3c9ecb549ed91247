"""Thread limits for the numerical libraries."""

import functools
import os
import sys

import pyarrow as pa
from threadpoolctl import threadpool_limits


def count_usable_cpus() -> int:
    """Return the number of CPUs that this process may run on, which on Linux respects its affinity mask."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@functools.lru_cache(maxsize=1)  # discovering the thread pools is too slow to repeat for each batch
def limit_threads(thread_count: int) -> None:
    """Limit Arrow, numba, torch, OpenMP and BLAS to `thread_count` threads each.

    By default, each library in each worker sizes its thread pool for the whole machine.
    """
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(thread_count)))
    pa.set_cpu_count(thread_count)
    if numba := sys.modules.get("numba"):
        numba.set_num_threads(min(thread_count, numba.config.NUMBA_NUM_THREADS))
    else:
        os.environ["NUMBA_NUM_THREADS"] = str(thread_count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(thread_count)
    threadpool_limits(thread_count)  # must be last, because numba resizes its OpenMP pool on start-up
