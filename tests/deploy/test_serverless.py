"""Serverless Databricks limits a worker to 1 GB, so the driver asks for smaller batches and segments there."""

import json
import os
import subprocess
import sys

import pytest

PROGRAM = """
import json
from unittest.mock import MagicMock, patch
from zamler.lake.execution.workers import BATCH_BYTES
from zamler.settings import Settings
from zamler.stages import index

lake = MagicMock()
lake.reader.has_table.return_value, lake.reader.read_book_values.return_value = False, {}
lake.reader.count_tokens_by_book.return_value = {str(book): 100_000 for book in range(80)}
with patch.object(index, "salt_fingerprints"):
    index.Index().run(lake, Settings())
print(json.dumps([BATCH_BYTES >> 20, len(set(lake.scan_partitions.call_args.args[0].values()))]))
"""


@pytest.mark.parametrize(("is_serverless", "expected"), [("TRUE", [24, 4]), ("FALSE", [96, 1])])
def test_batch_megabytes_and_the_segment_count_of_eight_million_tokens(is_serverless, expected):
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=os.environ | {"IS_SERVERLESS": is_serverless})
    assert json.loads(output) == expected
