"""A dataset's finished runs, scaled for a learner."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from tracker.axes import Axis
from tracker.inverting.output_scale import OutputScale
from tracker.inverting.space import Space, same_value
from tracker.learn.inverse.method import Rows
from tracker.sim.contract import Floats, Ints, Parameters
from tracker.sim.inputs import TrackerError, choose
from tracker.sim.registry import MODELS
from tracker.store import arrays
from tracker.store.database import Store
from tracker.store.datasets import IMPORTED, StoredDataset, read_runs
from tracker.store.versions import read_versions

FEWEST_RUNS = 10
MOST_RUNS = 2_000_000
MOST_COLUMNS = 200  # of parameters, and of outputs


@dataclass(frozen=True)
class Examples:
    dataset: StoredDataset
    space: Space
    fixed: Parameters  # those that every run shares
    rows: Rows
    scale: OutputScale

    @cached_property
    def digest(self) -> str:
        """Of all that a learner sees. A failed run that is retried changes it."""
        content = blake2b(repr((self.rows.x.shape, self.rows.deterministic)).encode(), digest_size=16)
        for each in (self.rows.x, self.rows.y):
            content.update(each.astype("<f8").tobytes())
        return content.hexdigest()

    @property
    def first_parameters(self) -> Parameters:
        """All of them, as the first finished run had them."""
        return {**self.fixed, **self.space.points(self.rows.x[:1])[0]}

    def split(self, count: int) -> tuple[Examples, Rows]:
        """The first `count` runs and the rest, both scaled by the first alone."""
        scale = self.scale.narrowed(self.rows.y[:count])
        rows = replace(self.rows, y=scale.scaled(self.scale.unscaled(self.rows.y)))
        return replace(self, rows=rows[:count], scale=scale), rows[count:]

    def pins(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """From what the user set."""
        pins = {}
        for typed, value in given.items():
            name = choose("parameter", typed, [*self.space.scales, *self.fixed])
            if name in self.space.scales:
                pins[name] = self.space.scales[name].read(value)
            elif not same_value(self.fixed[name], value):
                raise TrackerError(
                    f"Every run of {self.dataset.name} has {name}={self.fixed[name]}, so it says nothing "
                    f"about {name}={value}. Make a dataset that has it."
                )
        return pins


def read_examples(store: Store, dataset: StoredDataset) -> Examples:
    if dataset.runs > MOST_RUNS:
        raise TrackerError(f"{dataset.name} has {dataset.runs:,} runs, past a fit's limit of {MOST_RUNS:,}.")
    with store.reading() as transaction:
        runs = read_runs(transaction, dataset)
        versions = read_versions(transaction, dataset.model)
    outputs = arrays.matrix(runs["outputs"])
    finished = np.isfinite(outputs).all(axis=1)
    if finished.sum() < FEWEST_RUNS:
        raise TrackerError(
            f"{dataset.name} has {finished.sum()} finished runs, and a fit needs {FEWEST_RUNS}. Make more."
        )
    encoded = runs["parameters"].combine_chunks().dictionary_encode()
    worlds, world = list(map(json.loads, encoded.dictionary.to_pylist())), encoded.indices.to_numpy()
    columns = {axis.name: [each[axis.name] for each in worlds] for axis in dataset.axes}
    axes = [
        axis for axis in dataset.axes if any(each != columns[axis.name][0] for each in columns[axis.name])
    ]
    if not axes or len(np.unique(world[finished])) == 1:
        raise TrackerError(
            f"No parameter varies in the finished runs of {dataset.name}, so none can be chosen."
        )
    if dataset.model == IMPORTED:
        axes = [_guessed(axis, columns[axis.name]) for axis in axes]
    space = Space(axes, columns)
    if max(sum(scale.width for scale in space.scales.values()), len(dataset.outputs)) > MOST_COLUMNS:
        raise TrackerError(f"{dataset.name} is past a fit's limit of {MOST_COLUMNS} parameters or outputs.")

    if dataset.model in MODELS:
        claimed = MODELS[dataset.model].deterministic
    else:
        # A short trial can miss the randomness of a model that asks for a seed.
        claimed = any(
            each.version == dataset.version and not (each.stochastic or each.seeded) for each in versions
        )
    x, outputs = space.encode(columns)[world], outputs[finished]
    deterministic = _is_deterministic(claimed, world[finished], outputs)
    scale = OutputScale.of(outputs, deterministic)
    rows = Rows(x[finished], scale.scaled(outputs), deterministic, None if finished.all() else x[~finished])
    fixed = {name: value for name, value in worlds[0].items() if name not in space.scales}
    return Examples(dataset, space, fixed, rows, scale)


def _is_deterministic(claimed: bool, world: Ints, outputs: Floats) -> bool:
    """Repeated points decide, where there are enough."""
    _, firsts, point, counts = np.unique_all(world)
    return bool((outputs == outputs[firsts][point]).all() and (claimed or (counts > 1).mean() > 0.5))


def _guessed(axis: Axis, values: Sequence[Any]) -> Axis:
    """A file does not say that a column is a switch, or was swept on a log scale."""
    if axis.levels:
        return axis
    seen = np.unique(values)
    if seen.tolist() == [0, 1]:
        return replace(axis, whole=True)
    wide = axis.low > 0 and axis.high >= 20 * axis.low
    return replace(axis, log=bool(wide and np.median(seen) < 1.5 * np.sqrt(axis.low * axis.high)))
