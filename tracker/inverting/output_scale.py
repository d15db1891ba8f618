"""Between outputs in the user's units and the learners', in which each runs from 0 to 1."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracker.learn.inverse.method import Flags, Floats

_FARTHEST = 1_000  # a target past this is no more out of reach, and would overflow
# With noise, a mean of logarithms is not the mean outcome, so it takes more to be worth it.
_EXACT_DECADES, _NOISY_DECADES = 2.5, 4


@dataclass(frozen=True)
class OutputScale:
    logged: Flags
    shift: Floats  # added before the logarithm, so that an output may be 0
    low: Floats
    span: Floats

    @classmethod
    def of(cls, outputs: Floats, deterministic: bool) -> Self:
        """On a log scale where the values span decades, or the small ones would all look alike."""
        small, middle, large = np.quantile(outputs, [0.02, 0.5, 0.98], axis=0)
        shift = np.maximum(small, np.where(outputs > 0, outputs, np.inf).min(axis=0))
        decades = _EXACT_DECADES if deterministic else _NOISY_DECADES
        skewed = middle < large * (0.3 if deterministic else 0.01)
        logged = (outputs.min(axis=0) >= 0) & (large / 10**decades > shift) & skewed
        bare = cls(logged, np.where(logged, shift, 0), np.zeros(len(shift)), np.ones(len(shift)))
        return bare.narrowed(bare._warped(outputs))

    def narrowed(self, y: Floats) -> Self:
        """The scale on which these scaled outputs run from 0 to 1."""
        low, span = y.min(axis=0), np.ptp(y, axis=0)
        span = np.where(span > 0, span, np.maximum(np.abs(low), 1))
        return replace(self, low=self.low + low * self.span, span=self.span * span)

    def scaled(self, outputs: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return ((self._warped(outputs) - self.low) / self.span).clip(-_FARTHEST, _FARTHEST)

    def unscaled(self, y: Floats) -> Floats:
        values = self.low + y * self.span
        return np.exp(values, out=values, where=self.logged) - self.shift

    def slope(self, y: Floats) -> Floats:
        """What turns a scaled deviation about `y` into the user's units."""
        return self.span * np.where(self.logged, self.unscaled(y) + self.shift, 1)

    def _warped(self, outputs: Floats) -> Floats:
        return np.where(self.logged, np.log(np.maximum(outputs + self.shift, 1e-300)), outputs)
