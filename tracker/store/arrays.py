"""NumPy arrays as Arrow columns and back, without a Python object for each row."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tracker.sim.contract import Bytes, Ints


def _offsets(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)])


def lists(values: NDArray[Any], lengths: Ints) -> pa.Array:
    return pa.LargeListArray.from_arrays(_offsets(lengths), values)


def rows(matrix: NDArray[Any]) -> pa.Array:
    return lists(matrix.ravel(), np.full(len(matrix), matrix.shape[1]))


def blobs(values: Bytes, lengths: Ints) -> pa.Array:
    buffers = [None, pa.py_buffer(_offsets(lengths)), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.large_binary(), len(lengths), buffers)


def matrix(column: pa.ChunkedArray) -> NDArray[Any]:
    """The inverse of `rows`, for a column with at least one."""
    return pc.list_flatten(column).to_numpy().reshape(len(column), -1)


def byte_matrix(column: pa.ChunkedArray) -> Bytes:
    """Blobs of one length, a row each."""
    width = len(column[0].as_py())
    fixed = column.cast(pa.binary(width)).combine_chunks()
    return np.frombuffer(fixed.buffers()[1], np.uint8, len(fixed) * width).reshape(-1, width)
