"""The handling of SIGINT (Ctrl-C) during a job."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)


@contextmanager
def handle_interrupts(spark: "SparkSession | None" = None) -> Iterator[None]:
    """Turn SIGINT into a plain `KeyboardInterrupt`, and cancel the jobs of `spark`.

    pyspark's own handler calls the JVM on the connection that it has interrupted, which fails with a `Py4JError`.
    py4j also logs every interrupted call with its traceback.
    """
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    is_interrupted, disabled_level = False, logging.root.manager.disable

    def raise_interrupt(*_: object) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        logging.disable(logging.ERROR)
        raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGINT, raise_interrupt)
    try:
        yield
    except BaseException:
        if not is_interrupted:
            raise
        if spark:
            _cancel_jobs(spark)
        logging.disable(disabled_level)
        log.warning("interrupted; the lake is consistent, and the same command finishes the work")
        raise KeyboardInterrupt from None
    finally:
        if signal.getsignal(signal.SIGINT) is raise_interrupt:  # a new SparkContext installs its own
            signal.signal(signal.SIGINT, previous_handler)


def _cancel_jobs(spark: "SparkSession") -> None:
    from zamler.lake.execution.session import is_connect

    with suppress(Exception):  # the signal may have terminated the JVM too
        spark.interruptAll() if is_connect(spark) else spark.sparkContext.cancelAllJobs()
