"""Epstein's civil violence model, by the authors' rules; `vision` and `round_ratio` give Mesa's variant.

The authors' setup files each agent under the transpose of its cell. Here it does not, which
is probably why fewer are active and more are jailed than in the authors' data.
"""

from types import MappingProxyType
from typing import Self

from pydantic import Field, model_validator

from ..contract import Parameters
from ..inputs import TrackerError
from ..parameters import ParameterSet
from .base import Classic, Outcome, Share, Steps, limit
from .torus import von_neumann


class ViolenceParameters(ParameterSet):
    citizen_density: Share = 0.3
    cop_density: Share = 0.1
    legitimacy: Share = 0.5
    size: int = Field(40, ge=3, le=500)
    vision: int = Field(1, ge=1, le=50)
    max_jail_term: int = Field(1000, ge=0, le=100_000)
    round_ratio: bool = False
    steps: Steps = 1010

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.citizen_density + self.cop_density > 1 + 1e-9:
            raise TrackerError("citizen_density and cop_density add up to more than 1. Lower either.")
        if 2 * self.vision >= self.size:
            raise TrackerError(
                f"A vision of {self.vision} would reach round a grid of size {self.size}. "
                "Keep vision below half the size."
            )
        limit("size² × vision²", (self.size * self.vision) ** 2, 5_000_000)
        limit("size² × vision² × steps", (self.size * self.vision) ** 2 * self.steps, 5_000_000_000)
        return self


class CivilViolence(Classic):
    name = "civil_violence"
    version = "1"
    summary = "Aggrieved citizens rebel, and cops jail them"
    outputs = ("quiet", "active", "jailed")
    ranges = MappingProxyType(
        {"citizen_density": (0.0, 0.5), "cop_density": (0.0, 0.5), "legitimacy": (0.0, 1.0)}
    )
    steps_parameter = "steps"
    parameter_set = ViolenceParameters

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        from .kernels.civil_violence import police

        rules = dict(parameters)
        in_sight = von_neumann(rules.pop("size"), rules.pop("vision"))
        return parameters["steps"], police(seed, in_sight, **rules)
