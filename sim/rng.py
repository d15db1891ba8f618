"""Random numbers for compiled models: SplitMix64, whose whole state is one integer.

Seeding costs nothing, so every run and every start can have a generator of its own.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tracker.compiling import cached

Generator = NDArray[np.uint64]  # one element

NEVER = 1 << 40  # a wait longer than any run


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point: cached on disk, and free of the GIL so that threads share the work."""
    return cached(error_model="numpy")(function)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper that allocates nothing. Counting references to its arrays would dominate it."""
    return njit(_nrt=False, forceinline=True, error_model="numpy", no_cpython_wrapper=True)(function)


@inner
def _mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inner
def reseed(rng: Generator, seed: int) -> None:
    rng[0] = _mix(np.uint64(seed))


@inner
def _bits(rng: Generator, count: int) -> np.int64:
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(_mix(rng[0]) >> np.uint64(64 - count))


@inner
def uniform(rng: Generator) -> float:
    return float(_bits(rng, 53)) * 2.0**-53


@inner
def below(rng: Generator, count: int) -> int:
    """A uniform integer from 0 to `count` − 1, for counts under a million."""
    return int((_bits(rng, 43) * count) >> 43)


@inner
def wait(rng: Generator, scale: float) -> int:
    """The number of tries up to and including the first success; `scale` is from `wait_scale`."""
    return 1 + int(min(-math.log(uniform(rng) + 2.0**-53) * scale, float(NEVER)))


def wait_scale(chance: float) -> float:
    # Finite even for a chance of 0, so that `wait` never multiplies zero by infinity.
    return 0.0 if chance >= 1 else -1 / math.log1p(-max(chance, 1e-300))
