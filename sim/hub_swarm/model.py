"""The hub swarm behind the model contract.

Compiled modules are imported where they are used, so that a command with nothing to simulate
does not pay for loading Numba.
"""

import json
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..contract import (
    Batch,
    Bytes,
    Floats,
    Ints,
    Parameters,
    Results,
    Scene,
    StartRows,
    StateModel,
    Status,
    Trajectories,
)
from ..inputs import RowError, TrackerError, normalise
from .collective import FEATURE_NAMES, build_layout, count_recruiters, decode
from .parameters import COLUMNS, MAX_AGENTS, NO_SITE, OBSERVE, SITE, SwarmParameters
from .scene import build_scene
from .start_files import read_agents

if TYPE_CHECKING:
    from .world import World

PAPER_THRESHOLD = 400.0


class HubSwarm(StateModel):
    name = "hub_swarm"
    version = "1"
    outlook_version = "1"
    outputs = ("time", "success")
    summary = "A swarm chooses the best of several sites by quorum at its hub"
    steps_parameter = "max_steps"
    list_lengths = MappingProxyType({"site_qualities": (2, 6)})
    ranges = MappingProxyType(
        {
            "p_explore": (0.002, 0.05),
            "p_recruit": (0.02, 0.5),
            "p_return": (0.005, 0.1),
            "p_assessed": (0.02, 0.5),
            "p_persist": (0.97, 0.999),
        }
    )
    conditions = ("trajectory", "random", "informed_random", "near_extremes")
    start_columns = COLUMNS

    def resolve(self, given: Parameters) -> Parameters:
        parameters = SwarmParameters.checked(given).model_dump(mode="json")
        if parameters["site_positions"] is not None:
            parameters["site_distance"] = None  # overridden, so it must not tell two cases apart
        return parameters

    def slow_threshold(self, parameters: Parameters) -> float | None:
        return PAPER_THRESHOLD if parameters == self.resolve({}) else None

    def step_limit(self, parameters: Parameters) -> int:
        return parameters["max_steps"]

    def run(self, batch: Batch, record: int = 0) -> Results:
        from .batches import simulate

        parts, starts = [], _agents(batch.starts)
        for parameters, runs in batch.worlds():
            world, layout = _world(parameters), build_layout(SwarmParameters(**parameters))
            steps, chosen, visits, codes, ends = simulate(
                world, layout, starts, batch.case[runs], batch.seeds[runs], record
            )
            widths = np.full(len(steps), layout.width)
            parts.append((*_outcomes(world, steps, chosen), visits, widths, codes, ends))
        status, steps, outputs, *visited = map(np.concatenate, zip(*parts, strict=True))
        return Results(status, steps, outputs, Trajectories(*visited) if record else None)

    def states_at(self, batch: Batch, counts: Ints, steps: Ints) -> tuple[Results, Floats]:
        from .batches import replay

        parts, bounds, steps = [], np.concatenate([[0], np.cumsum(counts)]), np.array(steps, np.int64)
        starts = _agents(batch.starts)
        for parameters, runs in batch.worlds():
            world = _world(parameters)
            ends, chosen, states = replay(
                world, starts, batch.case[runs], batch.seeds[runs], bounds[runs.start : runs.stop + 1], steps
            )
            parts.append((*_outcomes(world, ends, chosen), _rounded(states)))
        status, ends, outputs, states = map(np.concatenate, zip(*parts, strict=True))
        return Results(status, ends, outputs), states

    def outlook(self, parameters: Parameters, states: Floats) -> NDArray[np.float32]:
        from .outlook import build_outlook

        return build_outlook(SwarmParameters(**parameters), _world(parameters), _agents(states))

    def decided(self, parameters: Parameters, starts: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        given = SwarmParameters(**parameters)
        recruiters, quality = count_recruiters(given, _agents(starts)), np.array(given.site_qualities)
        return recruiters.max(axis=1) >= given.quorum_size, quality[
            recruiters.argmax(axis=1)
        ] == quality.max()

    def feature_names(self, parameters: Parameters) -> tuple[str, ...]:
        return FEATURE_NAMES

    def features(self, parameters: Parameters, codes: Bytes) -> NDArray[np.float32]:
        return decode(SwarmParameters(**parameters), codes)

    def default_start(self, parameters: Parameters) -> Floats:
        """The origin: every agent observing at the centre of the hub."""
        return np.tile([OBSERVE, NO_SITE, 0.0, 0.0, 0.0], parameters["agents"])

    own_start = default_start

    def random_starts(self, parameters: Parameters, seeds: Ints) -> Floats:
        from .placement import RANDOM

        return _draw(parameters, np.full(len(seeds), RANDOM), seeds)

    def extreme_starts(self, parameters: Parameters, positions: Ints, seeds: Ints) -> Floats:
        from .placement import AGNOSTIC_CROWD, NEAR_QUORUM

        return _draw(parameters, np.where(positions % 2, NEAR_QUORUM, AGNOSTIC_CROWD), seeds)

    def perturbed_starts(self, parameters: Parameters, starts: Floats, seeds: Ints) -> Floats:
        from .placement import PERTURBED

        return _draw(parameters, np.full(len(seeds), PERTURBED), seeds, starts)

    def read_starts(self, given: Parameters, rows: StartRows, seed: int) -> tuple[Parameters, Floats]:
        place, count = int(rows.places[0, 0]), rows.places.shape[1]
        size = f"The start that begins here has {count:,} row(s), one an agent"
        if not 2 <= count <= MAX_AGENTS:
            raise RowError(
                place, f"{size}. A swarm needs from 2 to {MAX_AGENTS:,}. For another model, add --model."
            )
        parameters = self.resolve({"agents": count, **{normalise(name): given[name] for name in given}})
        if parameters["agents"] != count:
            raise RowError(place, f"{size}, but agents is set to {parameters['agents']}. Leave agents unset.")
        starts = read_agents(SwarmParameters(**parameters), rows)
        if (unplaced := np.isnan(starts).any(axis=(1, 2))).any():
            from .placement import fill_in

            # Seeded by the start's own states and sites, so the rest of the file cannot move it.
            chosen = starts[unplaced]
            seeds = [seed ^ crc32(each) for each in chosen[..., : SITE + 1].astype("<i8", order="C")]
            fill_in(_world(parameters), np.array(seeds), chosen)
            starts[unplaced] = chosen
        return parameters, _rounded(starts)

    def scene(self, parameters: Parameters, states: Floats) -> Scene:
        return build_scene(SwarmParameters(**parameters), _agents(states))


def _world(parameters: Parameters) -> World:
    return _cached_world(json.dumps(parameters))


@lru_cache(maxsize=16)
def _cached_world(parameters: str) -> World:
    from .world import build_world

    return build_world(SwarmParameters.model_validate_json(parameters))


def _agents(starts: Floats) -> Floats:
    # Writable, or Numba would compile everything again.
    return np.require(starts, requirements=["C", "W"]).reshape(
        len(starts), starts.shape[1] // len(COLUMNS), len(COLUMNS)
    )


def _rounded(agents: Floats) -> Floats:
    """Start vectors from [..., agents, 5]. Adding zero turns −0 into 0."""
    return np.round(agents, 6).reshape(*agents.shape[:-2], agents.shape[-2] * agents.shape[-1]) + 0.0


def _outcomes(world: World, steps: Ints, chosen: Ints) -> tuple[NDArray[np.int8], Ints, Floats]:
    quality, decided = world.sites["quality"], chosen != NO_SITE
    status = np.where(decided, Status.DONE, Status.TIMED_OUT).astype(np.int8)
    success = decided & (quality[chosen] == quality.max())
    return status, steps, np.column_stack([steps, success]).astype(np.float64)


def _draw(parameters: Parameters, kinds: Ints, seeds: Ints, originals: Floats | None = None) -> Floats:
    from .placement import TRIES, draw

    world = _world(parameters)
    starts = np.empty((len(seeds), world.agents, len(COLUMNS)))
    if not draw(world, kinds, seeds, starts if originals is None else _agents(originals), starts):
        raise TrackerError(
            f"{TRIES:,} draws in a row gave a start that already has its quorum of {world.quorum} "
            f"among {world.agents} agents. Raise quorum."
        )
    return _rounded(starts)
