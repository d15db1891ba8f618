"""Turns the journal of a run into state codes, or into full states."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..contract import Bytes, Floats, Ints
from ..rng import inner
from .collective import Layout
from .errands import AGENT, Journal, travel
from .parameters import (
    EXPLORE,
    HEADING,
    ORIENTED,
    SITE,
    STATE,
    TRAVEL_HUB_OBSERVE,
    TRAVEL_HUB_RECRUIT,
    TRAVEL_SITE,
    X,
    Y,
)
from .world import World

_RANK_BITS = 16


class Census(NamedTuple):
    """Who is where. The last element of `counts` and `sizes` is for agents with no site."""

    counts: Ints  # by site: the count for each state, packed as in a code
    sizes: Ints  # by site
    sites: Ints  # by agent
    shares: Ints  # by agent: what it adds to `counts`


@njit
def new_census(world: World) -> Census:
    sites, agents = np.zeros(len(world.sites) + 1, np.int64), np.zeros(world.agents, np.int64)
    return Census(sites, sites.copy(), agents, agents.copy())


@inner
def _put(codes: Bytes, cursor: tuple[int, int, int], value: int, bits: int) -> tuple[int, int, int]:
    """Append up to 56 bits. The cursor is the next byte, the bits not yet written, and their count."""
    at, held, count = cursor
    held, count = held | (value << count), count + bits
    while count >= 8:
        codes[np.uint64(at)] = held & 255
        at, held, count = at + 1, held >> 8, count - 8
    return at, held, count


@inner
def _encode(layout: Layout, census: Census, codes: Bytes, at: int) -> None:
    first = second = third = fourth = others = 0
    for rank in range(len(layout.preference)):
        site = layout.preference[rank]
        others += census.counts[site]
        key = (census.sizes[site] << _RANK_BITS) | rank
        first, key = max(first, key), min(first, key)
        second, key = max(second, key), min(second, key)
        third, key = max(third, key), min(third, key)
        fourth = max(fourth, key)
    cursor = (at, 0, 0)
    for key in (first, second, third, fourth):
        site, filled = layout.preference[key & ((1 << _RANK_BITS) - 1)], key >> _RANK_BITS > 0
        counts = census.counts[site] * filled
        others -= counts
        cursor = _put(codes, cursor, layout.numbers[site] * filled, layout.site_bits)
        cursor = _put(codes, cursor, counts, ORIENTED * layout.count_bits)
    cursor = _put(codes, cursor, others, ORIENTED * layout.other_bits)
    _put(codes, cursor, census.counts[-1], 3 * layout.count_bits + 7)


@inner
def _repeats(codes: Bytes, at: int, width: int) -> bool:
    differences = 0
    for index in range(at, at + width):
        differences |= codes[np.uint64(index)] ^ codes[np.uint64(index - width)]
    return differences == 0


@njit(error_model="numpy")
def write_visits(
    layout: Layout, census: Census, journal: Journal, last: int, codes: Bytes, ends: NDArray[np.int16]
) -> int:
    """Fill `codes` and `ends` for steps 0 to `last`. Returns the number of visits."""
    # Chain together the entries of each step, which sorts them in linear time.
    latest, earlier = np.full(last + 1, -1, np.int32), np.empty(journal.used[0], np.int32)
    for entry in range(journal.used[0]):
        step = journal.entries[entry].step
        if step <= last:
            earlier[entry], latest[step] = latest[step], entry

    census.counts[:] = census.sizes[:] = census.shares[:] = 0
    census.sites[:] = -1
    visits = 0
    for step in range(last + 1):
        entry = latest[step]
        if entry >= 0:
            while entry >= 0:
                agent = journal.entries[entry]
                left, share = census.sites[agent.index], 1 << (agent.state % ORIENTED * layout.count_bits)
                census.counts[left] -= census.shares[agent.index]
                census.sizes[left] -= 1
                census.counts[agent.site] += share
                census.sizes[agent.site] += 1
                census.sites[agent.index], census.shares[agent.index] = agent.site, share
                entry = earlier[entry]
            _encode(layout, census, codes, visits * layout.width)
            if visits == 0 or not _repeats(codes, visits * layout.width, layout.width):
                visits += 1
        ends[visits - 1] = step + 1
    return visits


@njit(error_model="numpy")
def write_states(world: World, journal: Journal, states: Floats) -> None:
    """Fill `states` [frames, agents, 5] for the journal's frames."""
    steps = journal.frames
    begins = np.full((len(steps) + 1, world.agents), -1)
    for entry in range(journal.used[0]):
        agent = journal.entries[entry]
        begins[np.searchsorted(steps, agent.step), agent.index] = entry

    moved = np.zeros(1, AGENT)
    for index in range(world.agents):
        entry = -1
        for frame in range(len(steps)):
            entry = max(entry, begins[frame, index])
            moved[0] = journal.entries[entry]
            agent, row = moved[0], states[frame, index]
            if agent.state in (TRAVEL_SITE, TRAVEL_HUB_RECRUIT, TRAVEL_HUB_OBSERVE):
                travel(world, agent, steps[frame] - max(agent.step, 1) + 1)
            row[STATE], row[SITE], row[X], row[Y] = agent.state, agent.site, agent.x, agent.y
            row[HEADING] = math.atan2(agent.dy, agent.dx) if agent.state == EXPLORE else 0.0
