"""Conversions between Arrow and NumPy, and operations on runs, without a Python object for each element.

A *run* is a contiguous slice of a flat array. Run i of `values` is `values[offsets[i] : offsets[i + 1]]`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate, islice, pairwise
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Key = TypeVar("Key")
_PRIMITIVE_DTYPES = {pa.from_numpy_dtype(kind): kind for kind in map(np.dtype, "?bBhHiIqQfd")}


# pyarrow's own conversions import pandas, which takes longer than a whole search. The next three functions do not.
def to_arrow(values: np.ndarray) -> pa.Array:
    """Wrap the one-dimensional numeric or Boolean `values` as an Arrow array, without copying where possible."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_arrow_strings(values: Iterable[str | None]) -> pa.Array:
    """Build an Arrow string array from `values`. None becomes null."""
    items = [value if value is None else value.encode() for value in values]
    offsets = np.fromiter(accumulate((len(item or b"") for item in items), initial=0), np.int32)
    validity_bitmap = to_arrow(np.array([item is not None for item in items])).buffers()[1] if None in items else None
    buffers = [validity_bitmap, pa.py_buffer(offsets), pa.py_buffer(b"".join(filter(None, items)))]
    return pa.Array.from_buffers(pa.string(), len(items), buffers)


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Convert `column` to NumPy. A contiguous numeric column without nulls gives a read-only view."""
    column = combine_chunks(column)
    if column.null_count or column.type not in _PRIMITIVE_DTYPES:
        return column.to_numpy(zero_copy_only=False)
    if not len(column):
        return np.zeros(0, _PRIMITIVE_DTYPES[column.type])
    if column.type == pa.bool_():
        bits = np.unpackbits(np.frombuffer(column.buffers()[1], np.uint8), bitorder="little")
        return bits[column.offset :][: len(column)].view(bool)
    dtype = _PRIMITIVE_DTYPES[column.type]
    return np.frombuffer(column.buffers()[1], dtype, column.offset + len(column))[column.offset :]


def combine_chunks(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return `column` as one contiguous array, without copying if it has a single chunk."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Return the `len(lengths) + 1` offsets of consecutive runs with these `lengths`: [2, 3] gives [0, 2, 5]."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` for each pair of `starts` and `lengths`."""
    offsets = compute_offsets(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def compute_run_indices(lengths: np.ndarray) -> np.ndarray:
    """Return each element's index within its run: `lengths` [2, 3] gives [0, 1, 0, 1, 2]."""
    return concatenate_ranges(np.zeros_like(lengths), lengths)


def compute_run_ids(lengths: np.ndarray) -> np.ndarray:
    """Return the index of each element's run: `lengths` [2, 3] gives [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def find_run_starts(*keys: np.ndarray) -> np.ndarray:
    """Return a mask that is true at index 0 and wherever any array of `keys` differs from its previous element."""
    is_start = np.zeros(len(keys[0]), bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return is_start


def compute_run_offsets(is_start: np.ndarray) -> np.ndarray:
    """Return the offsets of the runs that begin where `is_start` is true."""
    return np.append(np.flatnonzero(is_start), len(is_start))


def to_list_array(values: pa.Array | np.ndarray, offsets: np.ndarray) -> pa.ListArray:
    """Build an Arrow list array whose lists are the runs of `values` between `offsets`."""
    items = to_arrow(values) if isinstance(values, np.ndarray) else values
    return pa.ListArray.from_arrays(to_arrow(offsets).cast(pa.int32()), items)


def flatten_lists(lists: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the (values, zero-based offsets) of `lists`. This is the inverse of `to_list_array`."""
    lists = combine_chunks(lists)
    offsets = to_numpy(lists.offsets).astype(np.int64)
    return lists.flatten(), offsets - offsets[0]


def split_on_whitespace(texts: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Split `texts` on ASCII whitespace, and return (items, offsets). Tables store a sentence as one such string."""
    return flatten_lists(pc.ascii_split_whitespace(combine_chunks(texts)))


def join_with_spaces(items: pa.Array, offsets: np.ndarray) -> pa.Array:
    """Join each run of `items` between `offsets` into one space-separated string."""
    return pc.binary_join(to_list_array(items, offsets), to_arrow_strings(" ")[0])


def pack_runs(values: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """Encode each run of numeric `values` as one binary value, which Spark transfers much faster than an array."""
    byte_offsets = pa.array(offsets * values.itemsize, pa.int32()).buffers()[1]
    data = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, byte_offsets, data])


def unpack_runs(packed: pa.Array | pa.ChunkedArray, dtype: npt.DTypeLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the (values, offsets) of the output of `pack_runs`. A string column gives its UTF-8 bytes."""
    packed = combine_chunks(packed).cast(pa.large_binary())
    _, offset_buffer, data = packed.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[packed.offset : packed.offset + len(packed) + 1]
    values = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]].view(dtype)
    return values, (offsets - offsets[0]) // values.itemsize


def has_pattern(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the `texts` that contain a match of the RE2 regular expression `pattern`."""
    return to_numpy(pc.match_substring_regex(texts, pattern))


def is_in(texts: pa.Array, value_set: Iterable[str]) -> np.ndarray:
    """Return a mask of the `texts` that are in `value_set`."""
    return to_numpy(pc.is_in(texts, to_arrow_strings(value_set)))


def map_lines(convert: Callable[[str], str], lines: pa.Array) -> pa.Array:
    """Apply `convert` once to the newline-joined `lines`, and split the result. It must preserve the newlines."""
    return split_lines(convert(join_lines(lines))) if len(lines) else lines


def to_code_points(text: str) -> np.ndarray:
    """Return the code points of `text` as a read-only uint32 array. Lone surrogates are preserved."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def strings_to_code_points(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the concatenated uint32 code points of `strings`, and the offsets of each string in them."""
    text = unpack_runs(strings, np.uint8)[0].tobytes().decode()
    return to_code_points(text), compute_offsets(to_numpy(pc.utf8_length(strings)))


def from_code_points(code_points: np.ndarray) -> str:
    return code_points.astype(np.uint32, copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def split_lines(text: str) -> pa.Array:
    return pc.split_pattern(to_arrow_strings([text]), "\n").flatten()


def map_distinct(convert: Callable[[str], str], column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Apply `convert` to each string of `column`, calling it only once for each distinct value."""
    encoded_column = dictionary_encode(combine_chunks(column))
    return pa.array(map(convert, encoded_column.dictionary.to_pylist()), pa.string()).take(encoded_column.indices)


def dictionary_encode(values: pa.Array) -> pa.DictionaryArray:
    """Dictionary-encode `values`, unless they are encoded already."""
    return values if isinstance(values, pa.DictionaryArray) else pc.dictionary_encode(values)


def join_lines(lines: pa.Array) -> str:
    return pc.binary_join(to_list_array(lines, np.array([0, len(lines)])), to_arrow_strings("\n")[0])[0].as_py()


def coalesce_batches(batches: Iterable[pa.RecordBatch], min_bytes: int) -> Iterator[pa.Table]:
    """Combine `batches` into tables of at least `min_bytes`, except the last.

    In a larger table, the work for each word type is shared by more tokens.
    """
    buffer: list[pa.RecordBatch] = []
    buffered_bytes = 0
    for batch in batches:
        if batch.num_rows:
            buffer.append(batch)
            buffered_bytes += batch.nbytes
        if buffered_bytes >= min_bytes:
            yield pa.Table.from_batches(buffer)
            buffer, buffered_bytes = [], 0
    if buffer:
        yield pa.Table.from_batches(buffer)


def coalesce_groups(batches: Iterable[pa.RecordBatch], key_column: str, min_bytes: int = 0) -> Iterator[pa.Table]:
    """Combine `batches` into tables of at least `min_bytes`, except the last, without splitting a group.

    A group is a run of adjacent rows with equal `key_column`. With `min_bytes` 0, each table is one group.
    """
    buffer: list[pa.RecordBatch] = []
    buffered_bytes = 0
    for batch in batches:
        keys = to_numpy(pc.dictionary_encode(batch[key_column]).indices)
        for start, end in pairwise(compute_run_offsets(find_run_starts(keys))):
            if buffer and buffered_bytes >= min_bytes and buffer[-1][key_column][-1] != batch[key_column][start]:
                yield pa.Table.from_batches(buffer)
                buffer, buffered_bytes = [], 0
            buffer.append(batch.slice(start, end - start))
            buffered_bytes += buffer[-1].nbytes
    if buffer:
        yield pa.Table.from_batches(buffer)


def assign_partitions(sizes: Mapping[Key, int], partition_count: int) -> dict[Key, int]:
    """Map each key of `sizes` to a partition id below `partition_count`.

    The partitions are contiguous in the order of `sizes`, and have approximately equal total sizes.
    """
    total_size, starts = max(sum(sizes.values()), 1), accumulate(sizes.values(), initial=0)
    midpoints = (start + size // 2 for start, size in zip(starts, sizes.values(), strict=False))
    partition_ids = (min(midpoint * partition_count // total_size, partition_count - 1) for midpoint in midpoints)
    return dict(zip(sizes, partition_ids, strict=True))


def group_by_partition(partition_ids: Mapping[Key, int]) -> dict[int, list[Key]]:
    """Invert `partition_ids`: map each partition id to its keys, in their original order."""
    partitions: dict[int, list[Key]] = {}
    for key, partition_id in partition_ids.items():
        partitions.setdefault(partition_id, []).append(key)
    return partitions


def split_into_batches(items: Iterable[Any], batch_size: int) -> Iterator[list[Any]]:
    """Yield lists of `batch_size` consecutive `items`. The last may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, batch_size)):
        yield batch
