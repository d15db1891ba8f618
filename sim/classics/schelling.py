"""Schelling's segregation model, by the authors' rules; `like_share` gives NetLogo's test of happiness.

The authors do not say what happens on a full grid. Here an unhappy agent stays put.
"""

from functools import lru_cache
from types import MappingProxyType
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from ..contract import Bytes, Parameters
from ..inputs import TrackerError
from ..parameters import ParameterSet
from .base import Classic, Outcome, Share, Steps, limit
from .torus import moore


class SchellingParameters(ParameterSet):
    density: Share = 0.8
    minority: Share = 0.2
    size: int = Field(20, ge=3, le=500)
    like_neighbours: int | None = Field(4, ge=0, le=8)
    like_share: Share | None = None
    steps: Steps = 1010

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.like_neighbours is None and self.like_share is None:
            raise TrackerError("Neither like_neighbours nor like_share has a value. Give one.")
        limit("size² × steps", self.size**2 * self.steps, 2_000_000_000)
        return self


class Schelling(Classic):
    name = "schelling"
    version = "1"
    summary = "Agents of two kinds move until enough of their neighbours are like them"
    outputs = ("happy",)
    ranges = MappingProxyType({"density": (0.0, 1.0), "minority": (0.0, 1.0)})
    steps_parameter = "steps"
    parameter_set = SchellingParameters

    def resolve(self, given: Parameters) -> Parameters:
        parameters = super().resolve(given)
        if parameters["like_share"] is None:
            return parameters
        return {**parameters, "like_neighbours": None}  # overridden, so it must not tell two cases apart

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        return parameters["steps"], (self.settle(parameters, seed)[0],)

    def settle(self, parameters: Parameters, seed: int) -> tuple[float, Bytes]:
        """The output, and the last grid: 0 for an empty cell, and another number for each kind."""
        from .kernels.schelling import settle

        size, steps = parameters["size"], parameters["steps"]
        content = _contentment(parameters["like_neighbours"], parameters["like_share"])
        happy, grid = settle(seed, parameters["density"], parameters["minority"], moore(size), content, steps)
        return happy, grid.reshape(size, size)


@lru_cache(maxsize=16)
def _contentment(like_neighbours: int | None, like_share: float | None) -> NDArray[np.bool_]:
    """Whether an agent is happy: [like neighbours, unlike neighbours]."""
    like, unlike = np.indices((9, 9))
    if like_share is None:
        return like >= np.asarray(like_neighbours)
    return like >= like_share * (like + unlike) - 1e-9
