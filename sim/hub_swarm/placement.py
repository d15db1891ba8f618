"""Draws starts, placing agents by the paper's Algorithm 1."""

import math

import numpy as np
from numba import njit

from ..contract import Floats, Ints
from ..rng import Generator, below, inner, kernel, reseed, uniform
from .parameters import (
    ASSESS,
    EXPLORE,
    HEADING,
    NO_SITE,
    ORIENTED,
    RECRUIT,
    SITE,
    STATE,
    STATES,
    TRAVEL_HUB_OBSERVE,
    TRAVEL_HUB_RECRUIT,
    TRAVEL_SITE,
    X,
    Y,
)
from .world import World

RANDOM, AGNOSTIC_CROWD, NEAR_QUORUM, PERTURBED = range(4)
TRIES = 1000
_BOX = 1000.0
_REDRAW_CHANCE = 0.1
_STATE_COUNT = len(STATES)


@inner
def _place(world: World, rng: Generator, row: Floats, state: int, site: int) -> None:
    row[STATE], row[SITE] = state, site if state < ORIENTED else NO_SITE
    row[X] = row[Y] = row[HEADING] = 0.0
    if state in (EXPLORE, TRAVEL_HUB_OBSERVE):
        row[X], row[Y] = _BOX * (2 * uniform(rng) - 1), _BOX * (2 * uniform(rng) - 1)
    elif state in (ASSESS, TRAVEL_HUB_RECRUIT, TRAVEL_SITE):
        along = 1.0 if state == ASSESS else uniform(rng)
        row[X], row[Y] = along * world.sites[site].x, along * world.sites[site].y
    if state == EXPLORE:
        row[HEADING] = math.pi * (2 * uniform(rng) - 1)


@njit(_nrt=False)
def _place_at_random(world: World, rng: Generator, row: Floats) -> None:
    _place(world, rng, row, below(rng, _STATE_COUNT), below(rng, len(world.sites)))


@inner
def _place_crowd(world: World, rng: Generator, start: Floats, kind: int) -> None:
    if kind == AGNOSTIC_CROWD:
        state = ORIENTED + below(rng, _STATE_COUNT - ORIENTED)
        fewest = (4 * world.agents + 4) // 5
        crowd = fewest + below(rng, world.agents - fewest + 1)
    else:
        state = below(rng, ORIENTED)
        crowd = max(1, world.quorum - 1 - below(rng, 2))
    site = below(rng, len(world.sites))
    # Agents act in order, so the crowd is scattered among them.
    for index in range(world.agents):
        if below(rng, world.agents - index) < crowd:
            _place(world, rng, start[index], state, site)
            crowd -= 1
        else:
            _place_at_random(world, rng, start[index])


@inner
def _perturb(world: World, rng: Generator, original: Floats, start: Floats) -> None:
    changed = False
    while not changed:
        for index in range(world.agents):
            for column in range(start.shape[1]):
                start[index, column] = original[index, column]
            if uniform(rng) < _REDRAW_CHANCE:
                _place_at_random(world, rng, start[index])
                changed |= start[index, STATE] != original[index, STATE]
                changed |= start[index, SITE] != original[index, SITE]


@inner
def _at_quorum(world: World, start: Floats, recruiters: Ints) -> bool:
    recruiters[:] = most = 0
    for row in start:
        if row[STATE] == RECRUIT:
            recruiters[int(row[SITE])] += 1
            most = max(most, recruiters[int(row[SITE])])
    return most >= world.quorum


@kernel
def draw(world: World, kinds: Ints, seeds: Ints, originals: Floats, starts: Floats) -> bool:
    """Fill `starts` [starts, agents, 5]. Returns False if one was at quorum in all of TRIES draws."""
    rng, recruiters = np.zeros(1, np.uint64), np.zeros(len(world.sites), np.int64)
    for index in range(len(seeds)):
        reseed(rng, seeds[index])
        for _ in range(TRIES):
            if kinds[index] == PERTURBED:
                _perturb(world, rng, originals[index], starts[index])
            elif kinds[index] == RANDOM:
                for row in starts[index]:
                    _place_at_random(world, rng, row)
            else:
                _place_crowd(world, rng, starts[index], kinds[index])
            if not _at_quorum(world, starts[index], recruiters):
                break
        else:
            return False
    return True


@kernel
def fill_in(world: World, seeds: Ints, starts: Floats) -> None:
    """Replace the NaN positions and headings in `starts` [starts, agents, 5]."""
    rng, placed = np.zeros(1, np.uint64), np.empty(starts.shape[2])
    for index in range(len(seeds)):
        reseed(rng, seeds[index])
        for row in starts[index]:
            _place(world, rng, placed, int(row[STATE]), int(row[SITE]))
            for column in (X, Y, HEADING):
                if math.isnan(row[column]):
                    row[column] = placed[column]
