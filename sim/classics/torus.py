"""Neighbourhoods on a square grid that wraps. Cells are numbered row by row."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.uint32]  # unsigned, so that Numba does not test each index for being negative


@lru_cache(maxsize=4)
def moore(size: int) -> Cells:
    """The eight cells round each cell: [cells, 8]."""
    return _table(size, [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right])


@lru_cache(maxsize=8)
def von_neumann(size: int, radius: int) -> Cells:
    """The other cells within `radius` orthogonal moves of each cell: [cells, 2 × radius × (radius + 1)]."""
    span = range(-radius, radius + 1)
    offsets = [(down, right) for down in span for right in span if 0 < abs(down) + abs(right) <= radius]
    return _table(size, offsets)


def _table(size: int, offsets: list[tuple[int, int]]) -> Cells:
    cells = np.arange(size * size, dtype=np.uint32).reshape(size, size)
    return np.column_stack([np.roll(cells, (-down, -right), (0, 1)).ravel() for down, right in offsets])
