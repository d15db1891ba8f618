"""The paper's two test functions. Neither has a unique inverse."""

from math import cos, sin, tau
from types import MappingProxyType
from typing import Annotated

from pydantic import Field

from ..contract import Parameters
from ..parameters import ParameterSet
from .base import Classic, Outcome

Number = Annotated[float, Field(ge=-1e6, le=1e6)]


class SineParameters(ParameterSet):
    x: Number = 0.5


class Sine(Classic):
    """Equation 1."""

    name = "sine"
    version = "1"
    summary = "The test function y = x + sin(2 pi x) / 2"
    outputs = ("y",)
    ranges = MappingProxyType({"x": (0.0, 1.0)})
    parameter_set = SineParameters
    deterministic = True

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        x = parameters["x"]
        return 0, (x + 0.5 * sin(tau * x),)


class ArmParameters(ParameterSet):
    a: Number = 0.0
    b: Number = 0.0


class Arm(Classic):
    """Equations 2 and 3, as printed."""

    name = "arm"
    version = "1"
    summary = "Where the two joint angles of an arm put its tip"
    outputs = ("p1", "p2")
    ranges = MappingProxyType({"a": (-tau, tau), "b": (-tau, tau)})
    parameter_set = ArmParameters
    deterministic = True

    def simulate(self, parameters: Parameters, seed: int) -> Outcome:
        a, b = parameters["a"], parameters["b"]
        return 0, (cos(a + b) + sin(a) * sin(b), sin(a + b) + cos(a) * sin(b))
