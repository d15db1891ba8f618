"""A stepwise model, which tracker can stop, describe and start again from any state.

tracker train --model examples/stepwise.py:Outbreak --blend combined3
"""

from dataclasses import dataclass

import numpy as np


@dataclass
class Outbreak:
    """An infection passes along a line of villages until it dies out. A state is the sick in each."""

    villages: int = 4
    people: int = 12
    infection: float = 0.17
    recovery: float = 0.25
    travel: float = 0.1

    def start(self, rng):
        sick = rng.binomial(self.people, rng.random(self.villages) ** 4)
        return sick if sick.any() else self.start(rng)

    def step(self, sick, rng):
        visitors = np.convolve(sick, [1, 0, 1])[1:-1]
        risk = self.infection * (sick + self.travel * visitors) / self.people
        return rng.binomial(sick, 1 - self.recovery) + rng.binomial(self.people - sick, risk)

    def done(self, sick):
        return not sick.any()

    def features(self, sick):
        return sick / self.people

    # The rest is optional.

    def origin(self):
        """Where `trajectory` begins: the first village is sick."""
        return np.array([self.people] + [0] * (self.villages - 1))

    def perturb(self, sick, rng):
        """For `informed_random`: a start like this one."""
        return np.clip(sick + rng.integers(-1, 2, self.villages), sick > 0, self.people)

    def extreme(self, rng):
        """For `near_extremes`: a start that `start` would rarely give."""
        return rng.integers(1, self.people + 1) * (
            np.arange(self.villages) < rng.integers(1, self.villages + 1)
        )
