"""The compiled entry points: many runs of one world in a call."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..contract import Bytes, Floats, Ints
from ..rng import kernel
from .collective import Layout
from .engine import Hub, new_hub, run
from .errands import AGENT, Journal
from .recording import new_census, write_states, write_visits
from .world import World


@njit
def _new_journal(capacity: int, horizon: int, frames: Ints) -> Journal:
    return Journal(np.empty(capacity, AGENT), np.zeros(1, np.int64), horizon, frames)


@njit
def _run_journalled(
    world: World, hub: Hub, journal: Journal, start: Floats, seed: int
) -> tuple[int, int, Journal]:
    """Run, and run again with a larger journal if this one overflows."""
    while True:
        steps, chosen = run(world, hub, journal, start, seed)
        if journal.used[0] <= len(journal.entries):
            return steps, chosen, journal
        journal = _new_journal(2 * journal.used[0], journal.horizon, journal.frames)


@kernel
def simulate(
    world: World, layout: Layout, starts: Floats, case: Ints, seeds: Ints, window: int
) -> tuple[Ints, Ints, Ints, Bytes, NDArray[np.int16]]:
    """Each run's steps, chosen site and number of visits; then the visits' codes and ends."""
    steps, chosen, visits = np.zeros((3, len(seeds)), np.int64)
    # Room for a visit a step. Pages that are never written take no memory.
    room = len(seeds) * (window + 1) if window else 0
    codes, ends = np.empty(room * layout.width, np.uint8), np.empty(room, np.int16)
    hub, census, used = new_hub(world), new_census(world), 0
    journal = _new_journal(world.agents * (2 + window // 4), window if window else -1, np.zeros(0, np.int64))
    for index in range(len(seeds)):
        start = starts[case[index]]
        if not window:
            steps[index], chosen[index] = run(world, hub, journal, start, seeds[index])
            continue
        steps[index], chosen[index], journal = _run_journalled(world, hub, journal, start, seeds[index])
        last = min(window, steps[index])
        visits[index] = write_visits(layout, census, journal, last, codes[used * layout.width :], ends[used:])
        used += visits[index]
    return steps, chosen, visits, codes[: used * layout.width].copy(), ends[:used].copy()


@kernel
def replay(
    world: World, starts: Floats, case: Ints, seeds: Ints, bounds: Ints, at: Ints
) -> tuple[Ints, Ints, Floats]:
    """Each run's steps and chosen site, and full states [k, agents, 5] at its stretch `bounds` of `at`."""
    steps, chosen = np.zeros((2, len(seeds)), np.int64)
    states = np.full((bounds[-1] - bounds[0], starts.shape[1], starts.shape[2]), np.nan)
    hub, journal = new_hub(world), _new_journal(world.agents * 64, 0, np.zeros(0, np.int64))
    for index in range(len(seeds)):
        frames = at[bounds[index] : bounds[index + 1]]
        journal = Journal(journal.entries, journal.used, frames[-1], frames)
        start = starts[case[index]]
        steps[index], chosen[index], journal = _run_journalled(world, hub, journal, start, seeds[index])
        write_states(world, journal, states[bounds[index] - bounds[0] :])
    return steps, chosen, states
