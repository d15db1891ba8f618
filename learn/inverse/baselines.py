"""The two methods that learn nothing."""

import numpy as np

from .method import Floats, Method
from .neighbours import nearest


class Nearest(Method):
    def propose(self, targets: Floats, count: int) -> Floats:
        return self.rows.x[nearest(self.rows.y, targets, count)[1]]


class Random(Method):
    def propose(self, targets: Floats, count: int) -> Floats:
        shape = count, self.rows.x.shape[1]
        return np.array([rng.random(shape) for rng in streams(self.settings.seed, targets)])


def streams(seed: int, targets: Floats) -> list[np.random.Generator]:
    """A generator for each target, which differs even if targets repeat or are asked for one at a time."""
    bits = np.ascontiguousarray(targets, np.float64).view(np.uint64).tolist()
    return [np.random.default_rng([seed, place, *target]) for place, target in enumerate(bits)]
