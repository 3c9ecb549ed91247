"""The launchers of training processes: one for each GPU, or one CPU task where there is no GPU."""

import importlib.util
import logging
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from pyspark.sql import SparkSession

from zamler.errors import ZamlerError
from zamler.lake.execution.session import is_connect
from zamler.settings import TrainSettings
from zamler.util.threads import limit_threads

if TYPE_CHECKING:
    from zamler.ml.process_group import ProcessGroup

log = logging.getLogger(__name__)

Result = TypeVar("Result")
WorkerFunction = Callable[["ProcessGroup"], Result]


def choose_launcher(spark: SparkSession, settings: TrainSettings) -> tuple[str, int]:
    """Return the launcher and the worker count for `settings`. Log what "auto" selects, unless it is Horovod."""
    if settings.launcher == "local":
        return "local", 1
    if is_connect(spark):
        if settings.launcher != "auto" or settings.workers:
            raise ZamlerError('distributed training cannot run over Spark Connect; set train.launcher to "local"')
        log.info("train: Spark Connect has no distributed training, so training runs in this process")
        return "local", 1
    worker_count = _count_workers(spark, settings.workers)
    if settings.launcher != "auto":
        return settings.launcher, worker_count
    if importlib.util.find_spec("horovod"):
        return "horovod", worker_count
    if worker_count == 1 and _has_local_master(spark):
        log.info("train: Horovod is not installed, so training runs in this process")
        return "local", 1
    log.info("train: Horovod is not installed, so TorchDistributor starts %d worker(s)", worker_count)
    return "torch-distributor", worker_count


def _count_workers(spark: SparkSession, requested_count: int | None) -> int:
    """Return `requested_count` if `spark` can run that many workers at once, or by default the number of GPUs."""
    slot_count = spark.sparkContext.defaultParallelism // _get_task_cpus(spark)
    count = requested_count or min(_count_gpus(spark), slot_count) or 1
    if _has_local_master(spark) and count > slot_count:
        raise ZamlerError(f"train.workers is {count}, but this Spark can run only {slot_count} task(s) at once")
    if _has_local_master(spark) and 0 < (gpu_count := _count_gpus(spark)) < count:
        raise ZamlerError(f"train.workers is {count}, but this machine has only {gpu_count} GPU(s)")
    return count


def launch_workers(spark: SparkSession, function: WorkerFunction[Result], launcher: str, worker_count: int) -> Result:
    """Run `function` in `worker_count` processes that `launcher` starts, and return the result of rank 0."""
    if launcher == "local":
        from zamler.ml.process_group import ProcessGroup

        return function(ProcessGroup.create_local())

    def run_worker(process_group: "ProcessGroup") -> Result | ZamlerError | None:
        if process_group.rank == 0:  # log lines reach the driver's terminal, but a progress bar does not
            logging.basicConfig(format="%(message)s")
            logging.getLogger("zamler").setLevel(logging.DEBUG)
        try:
            result = function(process_group)
        except ZamlerError as error:  # if it were raised, its message would appear only in the launcher's log
            return error
        return result if process_group.rank == 0 else None

    outcome = (_launch_horovod if launcher == "horovod" else _launch_torch_distributor)(spark, run_worker, worker_count)
    if isinstance(outcome, ZamlerError):
        raise outcome
    return cast("Result", outcome)


def _launch_horovod(spark: SparkSession, function: WorkerFunction[Result], worker_count: int) -> Result:
    import horovod.spark

    cpu_count = _get_task_cpus(spark)

    def run_worker() -> Result:
        from horovod.spark.task import get_available_devices

        from zamler.ml.process_group import ProcessGroup

        limit_threads(cpu_count)
        return function(ProcessGroup.join_horovod(get_available_devices()))

    is_local = _has_local_master(spark) or spark.conf.get("spark.driver.host", None) in ("localhost", "127.0.0.1")
    return horovod.spark.run(
        run_worker,
        num_proc=worker_count,
        use_gloo=True,
        nics={"lo0" if sys.platform == "darwin" else "lo"} if is_local else None,
        executable=spark.sparkContext.pythonExec,  # the executors' Python, which need not be at the driver's path
        stdout=sys.stderr,
        verbose=0,
    )[0]


def _launch_torch_distributor(spark: SparkSession, function: WorkerFunction[Result], worker_count: int) -> Result:
    from pyspark.ml.torch.distributor import TorchDistributor

    cpu_count, uses_gpus = _get_task_cpus(spark), bool(spark.conf.get("spark.task.resource.gpu.amount", None))
    # A local Spark assigns no GPUs, and TorchDistributor then hides the machine's own from its processes.
    local_gpu_count = _count_gpus(spark) if _has_local_master(spark) and not uses_gpus else 0
    visible_gpus = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(local_gpu_count)))

    def run_worker() -> Result:
        gpu_index = int(os.environ["LOCAL_RANK"]) if uses_gpus else None
        if local_gpu_count:
            os.environ["CUDA_VISIBLE_DEVICES"], gpu_index = visible_gpus, int(os.environ["RANK"])
        from zamler.ml.process_group import ProcessGroup

        limit_threads(cpu_count)
        return function(ProcessGroup.join_torch_distributed(gpu_index))

    distributor = TorchDistributor(num_processes=worker_count, local_mode=False, use_gpu=uses_gpus)
    return cast("Result", distributor.run(run_worker))


def _count_gpus(spark: SparkSession) -> int:
    if _has_local_master(spark):
        import torch

        return torch.cuda.device_count()
    gpus_per_executor = int(spark.conf.get("spark.executor.resource.gpu.amount", "0") or 0)
    executor_count = spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() - 1  # excluding the driver
    return gpus_per_executor * max(executor_count, int(spark.conf.get("spark.executor.instances", "1") or 1))


def _get_task_cpus(spark: SparkSession) -> int:
    return int(spark.conf.get("spark.task.cpus", "1") or 1)


def _has_local_master(spark: SparkSession) -> bool:
    return str(spark.sparkContext.master).startswith("local")
