"""An axis of parameter space: a range of numbers, or a list of values."""

import ast
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from tracker.sim.contract import Floats, Model
from tracker.sim.inputs import TrackerError, normalise

GivenAxes = Mapping[str, str | Sequence[Any]]

_FLAGS = ("log", "int", "real")
_LARGEST_WHOLE = 2**53


@dataclass(frozen=True)
class Axis:
    name: str
    low: float = 0
    high: float = 0
    whole: bool = False
    log: bool = False
    levels: list[Any] | None = None  # of a categorical axis, which has none of the above

    def __str__(self) -> str:
        if not self.varies:
            return f"always {self.levels[0] if self.levels else self.low}"
        if self.levels is not None:
            more = ", …" * (len(self.levels) > 8)
            return f"one of {', '.join(map(str, self.levels[:8]))}{more}"
        kind = "whole numbers" if self.whole else "numbers"
        return f"{kind} from {self.low:.12g} to {self.high:.12g}" + ", on a log scale" * self.log

    @property
    def varies(self) -> bool:
        return len(self.levels) > 1 if self.levels else self.low < self.high

    @property
    def size(self) -> float:
        """How many values it has."""
        if self.levels is not None:
            return len(self.levels)
        return self.high - self.low + 1 if self.whole else math.inf

    def at(self, shares: Floats) -> list[Any]:
        """The values at these shares of the way along. Each whole number or level has a stretch."""
        if self.levels is not None:
            return [self.levels[each] for each in (shares * self.size).astype(int).tolist()]
        values = self._between(self.low, self.high + self.whole, shares).clip(self.low, self.high)
        return (np.floor(values).astype(int) if self.whole else values).tolist()

    def evenly(self, count: int) -> list[Any]:
        """Up to `count` values that take in both ends."""
        if self.levels is not None:
            return self.levels
        if self.size <= count:
            return list(range(int(self.low), int(self.high) + 1))
        values = self._between(self.low, self.high, np.linspace(0, 1, count)).tolist()
        # Rounded, so that 0.3 is 0.3, and a finer grid meets the points of a coarser one.
        inner = [round(each) if self.whole else float(f"{each:.12g}") for each in values[1:-1]]
        return list(dict.fromkeys([self.low, *inner, self.high]))

    def _between(self, low: float, high: float, shares: Floats) -> Floats:
        return low * (high / low) ** shares if self.log else low + (high - low) * shares


def parse_axes(model: Model, given: GivenAxes) -> list[Axis]:
    """In order of name, so that the order of the options does not move the points."""
    names = [model.parameter(typed) for typed in given]
    if len(set(names)) < len(names):
        raise TrackerError(f"{max(names, key=names.count)} is given two ranges. Keep one.")
    axes = [_axis(model, name, each) for name, each in zip(names, given.values(), strict=True)]
    return sorted(axes, key=lambda axis: axis.name)


def _axis(model: Model, name: str, given: str | Sequence[Any]) -> Axis:
    if isinstance(given, str):
        if set(given) & set("[({"):
            levels = _lists(given)
        elif ":" in given:
            return _range(model, name, given.split(":"), given)
        else:
            levels = [each.strip() for each in given.split(",") if each.strip()]
    elif isinstance(given, tuple):
        return _range(model, name, given, given)
    else:
        levels = list(given) if np.iterable(given) else []
    if len(levels) < 2:
        raise TrackerError(
            f"{name} cannot vary over {given!r}. Give a range, as in {name}=0:1, or values: {name}=a,b,c."
        )
    return Axis(name, levels=levels)


def _lists(text: str) -> list[Any]:
    """The values in `[1,2],[3,4]`, or none if it is not of that form."""
    try:
        return ast.literal_eval(f"[{text}]")
    except ValueError, SyntaxError, TypeError:
        return []


def parse_bounds(name: str, pair: Sequence[Any], given: object) -> tuple[float, float]:
    try:
        low, high = map(float, pair)
    except TypeError, ValueError:
        low = high = math.nan
    if not (low < high and math.isfinite(high - low)):
        raise TrackerError(
            f"{name} cannot vary over {given!r}. Give two rising numbers, as in {name}=low:high."
        )
    return low, high


def _range(model: Model, name: str, parts: Sequence[Any], given: object) -> Axis:
    (low, high), flags = parse_bounds(name, parts[:2], given), {normalise(each) for each in parts[2:]}
    if not flags <= set(_FLAGS):
        raise TrackerError(
            f"{name} cannot vary over {given!r}. Only :log, :int and :real may follow a range."
        )
    typed_whole = all(isinstance(each, Integral) or str(each).strip("+- ").isdecimal() for each in parts[:2])
    # A default of 0 or 1 is no sign that a share is a whole number.
    seems_whole = model.is_whole(name) and (model.built_in or (typed_whole and (low, high) != (0, 1)))
    whole = "int" in flags or (seems_whole and "real" not in flags)
    if whole and not (low.is_integer() and high.is_integer() and max(-low, high) < _LARGEST_WHOLE):
        raise TrackerError(f"{name} takes whole numbers, so it cannot vary over {given!r}.")
    if "log" in flags and low <= 0:
        raise TrackerError(f"{name} cannot vary over {given!r}: a log scale must begin above 0.")
    return Axis(name, int(low) if whole else low, int(high) if whole else high, whole, "log" in flags)


def axis_of(name: str, values: Sequence[Any]) -> Axis:
    """The smallest axis that holds these values."""
    if {type(each) for each in values} <= {int, float}:
        return Axis(name, min(values), max(values))
    return Axis(name, levels=list(dict.fromkeys(values)))
