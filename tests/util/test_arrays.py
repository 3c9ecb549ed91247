import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from zamler.util import arrays


def test_run_functions_describe_each_element():
    lengths = np.array([2, 0, 3])
    assert arrays.compute_offsets(lengths).tolist() == [0, 2, 2, 5]
    assert arrays.compute_run_indices(lengths).tolist() == [0, 1, 0, 1, 2]
    assert arrays.compute_run_ids(lengths).tolist() == [0, 0, 2, 2, 2]
    assert arrays.concatenate_ranges(np.array([7, 1, 4]), lengths).tolist() == [7, 8, 4, 5, 6]


@given(st.lists(st.text(), min_size=1))
def test_code_points_of_a_sliced_array_round_trip(texts):
    code_points, offsets = arrays.strings_to_code_points(pa.array(["skipped", *texts])[1:])
    assert list(map(arrays.from_code_points, np.split(code_points, offsets[1:-1]))) == texts


def test_coalesce_groups_joins_a_group_that_spans_batches():
    batches = [pa.RecordBatch.from_pydict({"key": list(keys)}) for keys in ("aab", "bc")]
    tables = arrays.coalesce_groups(batches, "key")
    assert ["".join(table["key"].to_pylist()) for table in tables] == ["aa", "bb", "c"]


def test_partitions_are_contiguous_and_balanced():
    partition_ids = arrays.assign_partitions({"a": 6, "b": 2, "c": 2, "d": 2}, 2)
    assert arrays.group_by_partition(partition_ids) == {0: ["a"], 1: ["b", "c", "d"]}
