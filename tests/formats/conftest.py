import pytest

from tests.formats.memory_lake import MemoryLake


@pytest.fixture
def memory_lake(tmp_path):
    return MemoryLake(tmp_path)
