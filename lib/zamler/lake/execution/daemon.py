"""The daemon that forks a local session's Python workers.

It moves the installed pyspark ahead of Spark's zipped copy, which has no bytecode and so imports slowly.
"""

import runpy
import sys

if __name__ == "__main__":
    sys.path.sort(key=lambda path: path.endswith((".zip", ".jar")))
    runpy.run_module("pyspark.daemon", run_name="__main__", alter_sys=True)
