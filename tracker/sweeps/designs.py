"""Designs: which points of parameter space a sweep takes."""

import math
import warnings
from bisect import bisect_right
from itertools import product
from typing import Any

import numpy as np

from tracker.axes import Axis
from tracker.sim.inputs import TrackerError

DESIGNS = ("uniform", "lhs", "sobol", "grid")


def design_points(design: str, axes: list[Axis], count: int, seed: int) -> list[tuple[Any, ...]]:
    """A larger `uniform` or `sobol` design begins with the points of a smaller one."""
    if design == "grid":
        return _grid(axes, count)
    rng = np.random.default_rng(seed)
    if design == "uniform":
        shares = rng.random((count, len(axes)))
    else:
        from scipy.stats import qmc

        engine = (qmc.Sobol if design == "sobol" else qmc.LatinHypercube)(len(axes), rng=rng)
        with warnings.catch_warnings(action="ignore"):  # that Sobol points are best in powers of two
            shares = engine.random(count)
    shares = np.minimum(shares, np.nextafter(1, 0))
    return list(zip(*(axis.at(column) for axis, column in zip(axes, shares.T, strict=True)), strict=True))


def _grid(axes: list[Axis], count: int) -> list[tuple[Any, ...]]:
    """The finest grid within `count` points, with every level, and equally many values for each range."""

    def size(steps: int) -> float:
        return math.prod(axis.size if axis.levels else min(axis.size, steps) for axis in axes)

    if size(2) > count:
        raise TrackerError(f"The smallest grid over these axes has {size(2):,.0f} points. Raise points.")
    steps = 1 + bisect_right(range(2, count + 1), float(count), key=size)
    return list(product(*(axis.evenly(steps) for axis in axes)))
