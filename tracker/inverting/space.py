"""Between the user's units and the learners', in which every column runs from 0 to 1."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any

import numpy as np

from tracker.axes import Axis
from tracker.cases import identify
from tracker.learn.inverse.pool import Domain
from tracker.sim.contract import Floats
from tracker.sim.inputs import TrackerError, normalise

MOST_LEVELS = 100
_LOOSE = 0.2  # of a parameter's range


class Scale(ABC):
    """One parameter's columns."""

    width = 1
    continuous = ordered = False

    def __init__(self, axis: Axis) -> None:
        self.axis = axis

    @abstractmethod
    def encode(self, values: Sequence[Any]) -> Floats: ...

    @abstractmethod
    def decode(self, columns: Floats) -> list[Any]: ...

    @abstractmethod
    def read(self, given: Any) -> Any:
        """The value that the user means."""

    @abstractmethod
    def looseness(self, columns: Floats) -> list[Any]:
        """The values or the bounds of these points, or nothing if they agree."""

    def shares(self, columns: Floats) -> Floats:
        """For a plot: how far along the axis each point is."""
        return columns[:, 0]


class Numbers(Scale):
    ordered = True

    def __init__(self, axis: Axis, seen: Sequence[Any]) -> None:
        """Its values are a range, or else the `levels` of the axis."""
        self._seen = np.unique(np.array(axis.levels or seen, float))
        bounds = {"low": self._seen[0], "high": self._seen[-1]} if axis.levels else {}
        super().__init__(replace(axis, **bounds))
        self.continuous = not (axis.whole or axis.levels)
        self._low, self._high = self._warp(np.array([self.axis.low, self.axis.high], float))
        self._marks = self.encode(self._seen)[:, 0]

    def _warp(self, values: Floats) -> Floats:
        return np.log(values) if self.axis.log else values

    def encode(self, values: Any) -> Floats:
        return ((self._warp(np.array(values, float)) - self._low) / (self._high - self._low))[:, None]

    def decode(self, columns: Floats) -> list[Any]:
        shares, axis = columns[:, 0], self.axis
        closest = np.searchsorted((self._marks[:-1] + self._marks[1:]) / 2, shares)
        if axis.levels:
            levels = sorted(axis.levels)
            return [levels[each] for each in closest]
        values = self._low + shares * (self._high - self._low)
        values = (np.exp(values) if axis.log else values).clip(axis.low, axis.high)
        # A stored row comes back to the last digit, on which a chaotic model's outcome hangs.
        values = np.where(np.abs(self._marks[closest] - shares) < 1e-14, self._seen[closest], values)
        return (values.round().astype(int) if axis.whole else values).tolist()

    def read(self, given: Any) -> Any:
        try:
            value = float(given)
        except TypeError, ValueError:
            value = np.nan
        axis = self.axis
        if (
            not axis.low <= value <= axis.high
            or (axis.whole and value % 1)
            or value not in (axis.levels or [value])
        ):
            raise _outside(axis, given)
        return value

    def looseness(self, columns: Floats) -> list[Any]:
        return self.decode(np.array([[columns.min()], [columns.max()]])) * bool(np.ptp(columns) > _LOOSE)


class Categories(Scale):
    def __init__(self, axis: Axis) -> None:
        super().__init__(axis)
        self._levels = axis.levels or []
        self.width = len(self._levels)
        if self.width > MOST_LEVELS:
            raise TrackerError(
                f"{axis.name} has {self.width:,} values that are not numbers, past the limit of "
                f"{MOST_LEVELS}. Leave it out of the dataset's inputs."
            )

    def encode(self, values: Sequence[Any]) -> Floats:
        places = {identify(level): place for place, level in enumerate(self._levels)}
        return np.eye(self.width)[[places[identify(each)] for each in values]]

    def decode(self, columns: Floats) -> list[Any]:
        return [self._levels[each] for each in columns.argmax(axis=1)]

    def read(self, given: Any) -> Any:
        for level in self._levels:
            if str(level) == str(given):
                return level
        for level in self._levels:
            if same_value(level, given):
                return level
        raise _outside(self.axis, given)

    def looseness(self, columns: Floats) -> list[Any]:
        used = np.unique(columns.argmax(axis=1))
        return [self._levels[each] for each in used] * (len(used) > 1)

    def shares(self, columns: Floats) -> Floats:
        return columns.argmax(axis=1) / (self.width - 1)


class Space:
    """The parameters that vary in a dataset."""

    def __init__(self, axes: Sequence[Axis], columns: Mapping[str, Sequence[Any]]) -> None:
        self.scales = {axis.name: _scale(axis, columns[axis.name]) for axis in axes}
        ends = accumulate((scale.width for scale in self.scales.values()), initial=0)
        self._slices = dict(zip(self.scales, (slice(*pair) for pair in pairwise(ends)), strict=True))

    def encode(self, columns: Mapping[str, Sequence[Any]]) -> Floats:
        return np.hstack([scale.encode(columns[name]) for name, scale in self.scales.items()])

    def decode(self, x: Floats) -> dict[str, list[Any]]:
        return {name: scale.decode(x[:, self._slices[name]]) for name, scale in self.scales.items()}

    def points(self, x: Floats) -> list[dict[str, Any]]:
        return [
            dict(zip(self.scales, row, strict=True)) for row in zip(*self.decode(x).values(), strict=True)
        ]

    def shares(self, x: Floats) -> Floats:
        return np.column_stack(
            [scale.shares(x[:, self._slices[name]]) for name, scale in self.scales.items()]
        )

    def loose(self, x: Floats) -> dict[str, list[Any]]:
        """The parameters on which these points disagree."""
        spans = {name: scale.looseness(x[:, self._slices[name]]) for name, scale in self.scales.items()}
        return {name: span for name, span in spans.items() if span}

    def domain(self, pins: Mapping[str, Any]) -> Domain:
        scales = self.scales.values()
        widths = [scale.width for scale in scales]
        pinned = np.full(sum(widths), np.nan)
        for name, value in pins.items():
            pinned[self._slices[name]] = self.scales[name].encode([value])[0]
        continuous = np.repeat([scale.continuous for scale in scales], widths)
        ordered = np.repeat([scale.ordered for scale in scales], widths)
        return Domain(pinned, continuous, ordered, self._snap)

    def _snap(self, x: Floats) -> Floats:
        x = x.copy()
        for name, scale in self.scales.items():
            if not scale.continuous:
                x[:, self._slices[name]] = scale.encode(scale.decode(x[:, self._slices[name]]))
        return x


def same_value(value: Any, typed: Any) -> bool:
    """Forgives letter case, brackets, and 1 for 1.0."""

    def words(each: Any) -> list[Any]:
        parts = str(each).translate(str.maketrans("[](),;'\"", " " * 8)).split()
        return [_number_or_word(part) for part in parts]

    return words(value) == words(typed)


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return normalise(text)


def _scale(axis: Axis, seen: Sequence[Any]) -> Scale:
    numeric = all(isinstance(each, Real) and not isinstance(each, bool) for each in axis.levels or [])
    return Numbers(axis, seen) if numeric else Categories(axis)


def _outside(axis: Axis, given: Any) -> TrackerError:
    return TrackerError(
        f"{axis.name} cannot be pinned at {given!r}. The dataset covers {axis}. "
        "Choose from those, or sweep further."
    )
