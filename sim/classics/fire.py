"""Forest fire, by the authors' rules; with four neighbours it is NetLogo's Fire.

The authors burn trees in random order and stop after 210 steps. Here the front advances one cell a
step until the fire is out, and a forest without trees counts as unburnt.
"""

from types import MappingProxyType

from pydantic import Field, field_validator

from ..contract import Parameters
from ..inputs import TrackerError
from ..parameters import ParameterSet
from .base import Classic, Outcome, Share


class FireParameters(ParameterSet):
    density: Share = 0.45
    size: int = Field(100, ge=1, le=5_000)
    neighbours: int = 8

    @field_validator("neighbours")
    @classmethod
    def _check_neighbours(cls, neighbours: int) -> int:
        if neighbours not in (4, 8):
            raise TrackerError(f"Parameter neighbours cannot be {neighbours}. It must be 4 or 8.")
        return neighbours


class Fire(Classic):
    name = "fire"
    version = "1"
    summary = "Fire spreads through a forest from one edge"
    outputs = ("burnt",)
    ranges = MappingProxyType({"density": (0.0, 1.0)})
    parameter_set = FireParameters

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        from .kernels.fire import burn

        steps, burnt = burn(seed, **parameters)
        return steps, (burnt,)
