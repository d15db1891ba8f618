"""Exact values, interpolated between the nearest rows."""

import numpy as np
from scipy.spatial import KDTree

from .method import Floats

_NEIGHBOURS = 20
_NUGGET = 1e-7  # the networks' rounding errors are noise of about this size
_CHUNK = 1_024


class Interpolant:
    """A Gaussian process on each point's neighbours, whose length is `bandwidth` times their extent."""

    def __init__(self, x: Floats, values: Floats, bandwidth: float) -> None:
        self._tree, self._values, self._bandwidth = KDTree(x), values, bandwidth

    def __call__(self, x: Floats) -> Floats:
        return np.concatenate([self._at(part) for part in np.array_split(x, len(x) // _CHUNK + 1)])

    def _at(self, x: Floats) -> Floats:
        count = min(_NEIGHBOURS, len(self._values))
        distances, nearest = self._tree.query(x, range(1, count + 1))
        offsets = (self._tree.data[nearest] - x[:, None]) / (self._bandwidth * distances[:, -1:, None])
        squares = (offsets**2).sum(axis=2, keepdims=True)
        between = np.exp(2 * offsets @ offsets.mT - squares - squares.mT) + _NUGGET * np.eye(count)
        return (np.linalg.solve(between, np.exp(-squares)) * self._values[nearest]).sum(axis=1)
