"""The points that are in the running for each target, and what is believed of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .method import Flags, Floats, Ints

# Small, since the mean should match the target: a chance of 100% scatters less than one of 90%.
_NOISE_WEIGHT = 0.4
_CONFIRMED = 0.8
DISTINCT = 0.02  # points that are closer count as one
EXACT = 1e-5  # a miss that is not worth a correction


@dataclass(frozen=True)
class Domain:
    """The values that parameters may take."""

    pins: Floats  # [n], with NaN for one that is not pinned
    continuous: Flags
    ordered: Flags  # a whole number is, and a category is not
    snap: Callable[[Floats], Floats] = field(default=lambda x: x)  # to the nearest allowed [points, n]

    @classmethod
    def box(cls, size: int) -> Domain:
        return cls(np.full(size, np.nan), np.ones(size, np.bool_), np.ones(size, np.bool_))

    @property
    def free(self) -> Flags:
        return np.isnan(self.pins)

    def admit(self, x: Floats) -> Floats:
        return np.where(self.free, self.snap(x), self.pins)


@dataclass(frozen=True)
class Pool:
    """Arrays [targets, points, ...]. A point that is out of the running has an infinite error."""

    targets: Floats  # [targets, 1, m], with NaN for an output that may be anything
    weights: Floats  # [m], of the outputs in a distance
    x: Floats
    mean: Floats
    error: Floats
    noise: Floats
    predicted: Floats  # `mean`, before any run at this point
    predicted_error: Floats
    simulated: Floats  # the mean of its runs, or NaN
    runs: Ints

    @classmethod
    def of(
        cls, targets: Floats, weights: Floats, x: Floats, mean: Floats, error: Floats, noise: Floats
    ) -> Pool:
        """From arrays [targets, points, ...], or with those two axes as one."""
        x, mean, error, noise = (
            each.reshape(len(targets), -1, each.shape[-1]) for each in (x, mean, error, noise)
        )
        runs = np.zeros(x.shape[:2], np.int64)
        return cls(
            targets[:, None],
            weights,
            x,
            mean,
            error,
            noise,
            mean.copy(),
            error.copy(),
            np.full_like(mean, np.nan),
            runs,
        )

    def __add__(self, other: Pool) -> Pool:
        return Pool(
            self.targets, self.weights, *map(np.hstack, zip(self._columns, other._columns, strict=True))
        )

    def best(self, count: int) -> Pool:
        return self.take(self.cost.argsort(axis=1, kind="stable")[:, :count])

    def take(self, places: Ints) -> Pool:
        """`places` is [targets, points]."""
        return Pool(
            self.targets,
            self.weights,
            *(each[np.arange(len(places))[:, None], places] for each in self._columns),
        )

    @property
    def _columns(self) -> list[Any]:
        return list(vars(self).values())[2:]

    @property
    def gaps(self) -> Floats:
        return self.named(np.abs(self.mean - self.targets))

    @property
    def distance(self) -> Floats:
        """How far the mean outcome is expected to be from the target."""
        return self._length(self.gaps) + self._length(self.error)

    @property
    def cost(self) -> Floats:
        gaps, checked = self.gaps, self.runs > 0
        confirmed = checked & (gaps <= 2 * self.error + EXACT).all(axis=2)
        # A few noisy runs always leave some gap, which is no evidence against the point.
        gaps[checked] = np.maximum(gaps[checked] - self.error[checked], 0)
        cost = self._length(gaps) + self._length(np.hypot(self.error, _NOISE_WEIGHT * self.noise))
        # Between near equals, one that its runs bear out is the better answer.
        return np.where(confirmed, _CONFIRMED * cost - EXACT * np.linalg.norm(self.weights), cost)

    def _length(self, values: Floats) -> Floats:
        return np.linalg.norm(self.named(values) * self.weights, axis=2)

    def named(self, values: Floats) -> Floats:
        return np.where(np.isnan(self.targets), 0, values)


def spread_out(x: Floats, allowed: Flags, count: int, apart: float, enough: float) -> Ints:
    """Places [targets, count] among `x` [targets, points, n], or −1 once none is `apart` from all before.

    Each is the first allowed point that is far `enough` from those before it, or else the farthest.
    """
    everyone, chosen = np.arange(len(x)), np.full((len(x), count), -1)
    room = np.where(allowed, enough**2, -1)
    for turn in range(count):
        best = room.argmax(axis=1)
        chosen[:, turn] = np.where(room[everyone, best] > apart**2, best, -1)
        offsets = x - x[everyone, best][:, None]
        room = np.minimum(room, np.einsum("tpn,tpn->tp", offsets, offsets))
    return chosen
