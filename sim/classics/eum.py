"""Bueno de Mesquita's expected utility model of 36 Cold War actors, by the authors' rules.

It keeps what looks like a slip of theirs, because their data depend on it: a threatened actor weighs
its strongest challenger's case against its own case towards the *last* challenger. They leave an
actor's attitude to risk undefined where no position is safer than another. Here it is neutral.
"""

from functools import lru_cache
from random import Random
from types import MappingProxyType

import numpy as np
from pydantic import Field

from ..contract import Floats, Parameters
from ..parameters import ParameterSet
from .base import Classic, Outcome, Share, Steps

# Each actor's capability, and its position from −100 to 100. Their order matters.
# fmt: off
ACTORS = (
    (0.972, 89.6), (0.889, 1.3), (1.182, 2.8), (0.993, 89.6), (0.345, -100), (1.61, 56.2),
    (11.941, 1.3), (1.401, -91), (0.24, 1.3), (0.408, 3.2), (7.863, 3.6), (3.597, 2.8),
    (0.418, 1.3), (0.45, -91), (2.468, 1.3), (0.491, 2.4), (0.157, 3.7), (0.125, 1.3),
    (2.426, 1.3), (0.774, 89.6), (0.23, 1.3), (0.836, 2.8), (1.485, 1.3), (0.408, 1.3),
    (3.273, -91), (0.606, -91), (0.125, 2.8), (0.68, 1.3), (18.256, -100), (1.683, 1.3),
    (0.648, 1.3), (0.104, 2.8), (0.414, 1.3), (1.347, 2.4), (29.956, 100), (0.891, -100),
)
# fmt: on
CAPABILITIES = np.array([capability for capability, _ in ACTORS])
POSITIONS = np.array([(position + 100) / 200 for _, position in ACTORS])


class UtilityParameters(ParameterSet):
    status_quo: Share = 0.5
    favourable: Share = 0.5
    steps: Steps = Field(200, le=10_000)


class ExpectedUtility(Classic):
    name = "eum"
    version = "1"
    summary = "Cold War actors shift position under each other's threats"
    outputs = ("median", "mean")
    ranges = MappingProxyType({"status_quo": (0.0, 1.0), "favourable": (0.0, 1.0)})
    steps_parameter = "steps"
    parameter_set = UtilityParameters
    deterministic = True

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        from .kernels.eum import bargain

        steps, status_quo, favourable = (
            parameters["steps"],
            parameters["status_quo"],
            parameters["favourable"],
        )
        return steps, bargain(CAPABILITIES, POSITIONS.copy(), _saliences(steps), status_quo, favourable)


@lru_cache(maxsize=4)
def _saliences(rounds: int) -> Floats:
    """The authors' fixed table [rounds, actors], which makes the model deterministic."""
    draw = Random(0).random
    return np.array([[draw() for _ in ACTORS] for _ in range(rounds)])
