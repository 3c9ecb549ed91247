"""Measure the time, memory and shuffle volume of this process and its descendants."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from pyspark.sql import SparkSession


@contextmanager
def measure_resources(spark: SparkSession) -> Iterator[dict[str, Any]]:
    """Yield a dict that receives the measurements when the block ends.

    Memory is the sum of the resident sets, so shared pages count more than once.
    """
    measurements: dict[str, Any] = {}
    finished, peak, driver_peak = threading.Event(), 0, 0
    before, shuffled, started = _read_cpu_seconds(), _read_shuffle_bytes(spark), time.perf_counter()
    latest = dict(before)  # an idle worker exits, after which its CPU time cannot be read

    def poll_processes() -> None:
        nonlocal peak, driver_peak
        while not finished.wait(0.5):
            latest.update(_read_cpu_seconds())
            with suppress(psutil.NoSuchProcess):
                sizes = [process.memory_info().rss for process in _list_processes()]
                peak, driver_peak = max(peak, sum(sizes)), max(driver_peak, sizes[0])

    polling_thread = threading.Thread(target=poll_processes, daemon=True)
    polling_thread.start()
    yield measurements
    finished.set()
    measurements["seconds"] = round(time.perf_counter() - started, 1)
    cpu_seconds = Counter(latest | _read_cpu_seconds()) - Counter(before)
    for name, is_jvm in {"JVM CPU s": True, "Python CPU s": False}.items():
        measurements[name] = round(sum(seconds for (_, is_java), seconds in cpu_seconds.items() if is_java == is_jvm))
    measurements |= {"peak GiB": round(peak / 2**30, 1), "Python driver GiB": round(driver_peak / 2**30, 1)}
    measurements["shuffle MB"] = (_read_shuffle_bytes(spark) - shuffled) // 10**6


def measure_disk_megabytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*")) // 10**6


def _list_processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _read_cpu_seconds() -> dict[tuple[int, bool], float]:
    """Return the CPU seconds of each process, keyed by (process id, whether it is a JVM)."""
    seconds = {}
    for process in _list_processes():
        with suppress(psutil.NoSuchProcess):
            seconds[process.pid, process.name() == "java"] = sum(process.cpu_times()[:2])
    return seconds


def _read_shuffle_bytes(spark: SparkSession) -> int:
    return spark.sparkContext._jsc.sc().statusStore().executorSummary("driver").totalShuffleWrite()
