"""The entry point of the `jobs/NAME.py` scripts, for spark-submit."""

import os
import sys


def main(*command: str) -> None:
    """Run `zamler COMMAND` with the script's arguments."""
    # Python searches a script's directory first, where tokenize.py and fasttext.py would shadow the real modules.
    script_directory = os.path.dirname(os.path.realpath(sys.argv[0]))  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != script_directory]
    from zamler import cli
    from zamler.util import s3

    if "PYSPARK_GATEWAY_PORT" in os.environ and any(map(s3.has_uri, sys.argv)):
        from zamler.lake.execution.object_storage import load_submitted_s3_properties

        load_submitted_s3_properties()
    cli.main([*command, *sys.argv[1:]])
