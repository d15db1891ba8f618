"""NetLogo's AIDS model, with the authors' settings.

Here a walker picks one of 4,096 evenly spaced directions, and `steps` cuts off a run that lasts too long.
"""

from types import MappingProxyType
from typing import Self

from pydantic import Field, model_validator

from ..contract import Parameters
from ..inputs import TrackerError
from ..parameters import ParameterSet
from .base import Classic, Outcome, Steps, limit


class AidsParameters(ParameterSet):
    condom_use: float = Field(1.0, ge=0, le=10)
    test_frequency: float = Field(0.1, ge=0, le=52)
    people: int = Field(300, ge=1, le=100_000)
    infected: int = Field(8, ge=0)
    size: int = Field(25, ge=2, le=1_000)
    commitment: float = Field(2.0, ge=0, le=10_000)
    coupling_tendency: float = Field(3.0, ge=0, le=10)
    steps: Steps = 10_000

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.infected > self.people:
            raise TrackerError(
                f"There are {self.infected} infected but {self.people} people. Lower infected."
            )
        limit("(people + size²) × steps", (self.people + self.size**2) * self.steps, 4_000_000_000)
        return self


class Aids(Classic):
    name = "aids"
    version = "1"
    summary = "HIV spreads between couples until every carrier knows"
    outputs = ("uninfected", "known_infected")
    ranges = MappingProxyType({"condom_use": (0.0, 10.0), "test_frequency": (0.0, 1.0)})
    steps_parameter = "steps"
    parameter_set = AidsParameters

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        from .kernels.aids import DIRECTIONS, spread

        weeks, *outputs = spread(seed, DIRECTIONS, **parameters)
        return weeks, outputs
