"""Ranges of worlds: which parameters vary, and between what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from tracker.axes import parse_bounds
from tracker.cases import Stream, World, identify
from tracker.sim.contract import Parameters
from tracker.sim.inputs import TrackerError, choose

Ranges = dict[str, tuple[float, float]]
GivenRanges = Mapping[str, str | Sequence[float]]


@dataclass(frozen=True)
class Worlds:
    """The worlds that differ from `home` only in these parameters. In a list, each element varies."""

    home: World
    ranges: Ranges

    def draw(self, stream: Stream, number: int) -> World:
        rng, model, values = np.random.default_rng([stream.id, number]), self.home.model, {}
        for name, (low, high) in self.ranges.items():
            count = rng.integers(*model.list_lengths.get(name, (1, 1)), endpoint=True)
            if isinstance(self.home.parameters[name], int):
                drawn = rng.integers(int(low), int(high), count, endpoint=True).tolist()
            else:
                drawn = rng.uniform(low, high, count).tolist()
            values[name] = drawn if name in model.list_lengths else drawn[0]
        return World(model, model.resolve({**self.home.parameters, **values}))

    @property
    def fixed_id(self) -> int:
        """Names the model, its version and the parameters that do not vary."""
        fixed = {name: value for name, value in self.home.parameters.items() if name not in self.ranges}
        return identify(self.home.model.name, self.home.model.version, fixed)

    def stray(self) -> str | None:
        """The first parameter of `home` that is out of its range."""
        within = self.nearest()
        return next((name for name in within if within[name] != self.home.parameters[name]), None)

    def nearest(self) -> Parameters:
        """The values in range that are nearest to those of `home`."""
        values: dict[str, Any] = {}
        for name, bounds in self.ranges.items():
            value = self.home.parameters[name]
            if isinstance(value, list):
                value = np.resize(value, np.clip(len(value), *self.home.model.list_lengths[name]))
            values[name] = None if value is None else np.clip(value, *bounds).tolist()
        return values


def describe_ranges(ranges: Ranges) -> str:
    return " ".join(f"{name}={low:g}:{high:g}" for name, (low, high) in ranges.items())


def parse_worlds(base: World, given: GivenRanges) -> Worlds:
    """The ranges, about the world in them that is nearest to `base`."""
    model, ranges = base.model, {}
    for typed, bounds in given.items():
        name = choose("parameter", typed, base.parameters)
        if not (isinstance(base.parameters[name], int | float) or name in model.list_lengths):
            raise TrackerError(f"{name} cannot vary, as it is not a number in this world. Set it instead.")
        ranges[name] = parse_bounds(name, bounds.split(":") if isinstance(bounds, str) else bounds, bounds)
    ranges = dict(sorted(ranges.items()))
    # Every corner is tried now, so that a range cannot fail after minutes of simulation.
    for corner in product(*ranges.values()):
        values = dict(zip(ranges, corner, strict=True))
        for name in values.keys() & model.list_lengths.keys():
            # A list of zeros is a corner that no draw ever lands on.
            values[name] = np.resize([values[name], ranges[name][1]], model.list_lengths[name][0]).tolist()
        try:
            model.resolve({**base.parameters, **values})
        except TrackerError as error:
            raise TrackerError(
                f"The ranges {describe_ranges(ranges)} take in a world that cannot be. {error}"
            ) from None
    return Worlds(World(model, model.resolve({**base.parameters, **Worlds(base, ranges).nearest()})), ranges)
