"""What identifies a unit of work.

A *world* is a model, its version and its full parameters. A *case* is a world and a start. A *run*
is a case, a stream and a replicate number. Each id is a hash of that content, so it is the same in
every workspace.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.sim.contract import Batch, Floats, Ints, Model, Parameters

SCORING = "scoring"  # the purpose of runs that judge an answer, and so share nothing with those that made it


def _canonical(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, int | str):
        return value
    if isinstance(value, list | tuple):
        return [_canonical(each) for each in value]
    return {key: _canonical(value[key]) for key in sorted(value)} if isinstance(value, Mapping) else value


def _hash(content: bytes) -> int:
    # 63 bits, to fit a signed BIGINT.
    return int.from_bytes(blake2b(content, digest_size=8).digest()) >> 1


def identify(*parts: Any) -> int:
    """An id for JSON-like content, in which 1 equals 1.0 and key order does not count."""
    return _hash(json.dumps(_canonical(parts)).encode())


@dataclass(frozen=True, eq=False)
class World:
    model: Model
    parameters: Parameters  # resolved

    @cached_property
    def id(self) -> int:
        return identify(self.model.name, self.model.version, self.parameters)

    @cached_property
    def changes(self) -> dict[str, str]:
        """The parameters that differ from the model's defaults, as `--set` takes them."""
        defaults = self.model.defaults
        return {
            name: json.dumps(_canonical(value), separators=(",", ":")).replace('"', "")
            for name, value in self.parameters.items()
            if value not in (defaults.get(name), None)
        }

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.changes.items()) or "default"


@dataclass(frozen=True)
class Stream:
    """A source of randomness. A start that turns up for two purposes shares none between them."""

    seed: int
    purpose: str

    @cached_property
    def id(self) -> int:
        return identify(self.seed, self.purpose)

    def run_ids(self, case_ids: Ints, replicates: Ints) -> Ints:
        """A run's id is also the seed of its random numbers."""
        return case_ids ^ self.id ^ replicates


@dataclass(frozen=True)
class Cases:
    """Cases of one model, column by column. The same case may appear more than once."""

    worlds: NDArray[np.object_]
    starts: Floats
    ids: Ints

    @classmethod
    def of(cls, world: World, starts: Floats) -> Cases:
        return cls(np.full(len(starts), world), starts, np.array(_case_ids(world, starts), np.int64))

    @classmethod
    def across(cls, worlds: Sequence[World]) -> Cases:
        """One in each world, from the model's own start."""
        starts = [world.model.own_start(world.parameters) for world in worlds]
        ids = [_case_ids(world, start[None])[0] for world, start in zip(worlds, starts, strict=True)]
        width = max(map(len, starts))
        rows = (
            np.vstack([_padded(each[None], width) for each in starts]) if width else np.zeros((len(ids), 0))
        )
        return cls(np.fromiter(worlds, object), rows, np.array(ids, np.int64))

    @classmethod
    def join(cls, parts: Sequence[Cases]) -> Cases:
        if len(parts) == 1:
            return parts[0]
        width = max(part.starts.shape[1] for part in parts)
        columns = zip(*[(part.worlds, _padded(part.starts, width), part.ids) for part in parts], strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, chosen: Any) -> Cases:
        return Cases(self.worlds[chosen], self.starts[chosen], self.ids[chosen])

    @property
    def model(self) -> Model:
        return self.worlds[0].model

    def first_places(self) -> Ints:
        """Where each distinct case first appears, in order."""
        return np.sort(np.unique(self.ids, return_index=True)[1])

    def batch(self, stream: Stream, places: Ints, replicates: Ints) -> Batch:
        """The runs with these replicates, of the cases at these rising places."""
        used, case = np.unique(places, return_inverse=True)
        parameters = [world.parameters for world in self.worlds[used]]
        return Batch(parameters, self.starts[used], case, stream.run_ids(self.ids[places], replicates))


def _case_ids(world: World, starts: Floats) -> list[int]:
    prefix = world.id.to_bytes(8)
    return [_hash(prefix + start.tobytes()) for start in starts.astype("<f8", copy=False)]


def _padded(starts: Floats, width: int) -> Floats:
    spare = width - starts.shape[1]
    return np.hstack([starts, np.full((len(starts), spare), np.nan)]) if spare else starts
