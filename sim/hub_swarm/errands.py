"""What an agent does away from the hub.

Nobody else can affect an agent between leaving the hub and coming back, so the whole errand is
drawn when it begins: waits are geometric, and a journey's length follows from its distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..contract import Ints
from ..rng import NEVER, Generator, below, inner, uniform, wait
from .parameters import (
    ASSESS,
    EXPLORE,
    NO_SITE,
    OBSERVE,
    RECRUIT,
    TRAVEL_HUB_OBSERVE,
    TRAVEL_HUB_RECRUIT,
    TRAVEL_SITE,
)
from .world import Records, World

# An agent as it will be at the end of `step`, except that a traveller has yet to make its first move.
AGENT = np.dtype(
    [
        ("index", "i4"),
        ("state", "i2"),
        ("site", "i2"),
        ("step", "i8"),
        ("x", "f8"),
        ("y", "f8"),
        ("dx", "f8"),
        ("dy", "f8"),
    ]
)
Agent = Any  # one AGENT record

# Twenty equally likely turns: nine left, nine right and two straight on.
_TURNS = np.repeat([math.pi / 30, -math.pi / 30, 0.0], [9, 9, 2])
TURN_VARIANCE = float(_TURNS.var())
_COS, _SIN = np.cos(_TURNS), np.sin(_TURNS)
# A walk is drawn this many steps at a time, since it may far outlast the run.
_STRETCH = 256


class Journal(NamedTuple):
    """A copy of each agent whenever it changes state, in order of time for any one agent."""

    entries: Records
    used: Ints  # one element; above len(entries) when they overflowed
    horizon: int  # the last step to keep
    frames: Ints  # rising: steps at which to keep the position of each explorer too


@inner
def note(journal: Journal, agent: Agent) -> None:
    if agent.step <= journal.horizon:
        if journal.used[0] < len(journal.entries):
            journal.entries[journal.used[0]] = agent
        journal.used[0] += 1


@inner
def enter(journal: Journal, agent: Agent, state: int, step: int) -> None:
    agent.state, agent.step = state, step
    note(journal, agent)


@inner
def travel(world: World, agent: Agent, most: int) -> int:
    """Move a traveller to its destination, or `most` moves towards it. Returns the moves made."""
    dx, dy = -agent.x, -agent.y
    if agent.state == TRAVEL_SITE:
        dx, dy = dx + world.sites[agent.site].x, dy + world.sites[agent.site].y
    distance = math.sqrt(dx * dx + dy * dy)
    if distance < world.near:
        return 0
    moves = int(min((distance - world.near) / world.speed + 1, float(most)))
    share = moves * world.speed / distance
    agent.x += dx * share
    agent.y += dy * share
    return moves


@inner
def _arrive(world: World, journal: Journal, agent: Agent, state: int) -> None:
    # A traveller first moves in the step that it sets out, or in step 1 if it starts that way.
    arrival = max(agent.step, 1) + travel(world, agent, NEVER)
    enter(journal, agent, state, max(arrival, agent.step + 1))


@inner
def _site_at(world: World, x: float, y: float) -> int:
    """The nearest site in reach, then the best, then the first."""
    found, nearest, best = NO_SITE, world.near * world.near, math.inf
    for index in range(len(world.sites)):
        site = world.sites[index]
        square = (x - site.x) ** 2 + (y - site.y) ** 2
        if square < nearest or (square == nearest and site.quality > best):
            found, nearest, best = index, square, site.quality
    return found


@inner
def stride(world: World, rng: Generator, x: float, y: float, dx: float, dy: float) -> tuple[float, ...]:
    turn = below(rng, len(_COS))
    dx, dy = _COS[turn] * dx - _SIN[turn] * dy, _SIN[turn] * dx + _COS[turn] * dy
    return x + world.speed * dx, y + world.speed * dy, dx, dy


@inner
def _is_frame(frames: Ints, step: int) -> bool:
    low, high = 0, len(frames) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if frames[middle] < step else (low, middle)
    return frames[low] == step


@inner
def _pause(journal: Journal, agent: Agent, state: int, step: int, pose: tuple[float, ...]) -> None:
    agent.x, agent.y, agent.dx, agent.dy = pose
    enter(journal, agent, state, step)


@inner
def _explore(world: World, rng: Generator, journal: Journal, agent: Agent) -> None:
    """Walk until the explorer assesses a site, turns home or has walked one stretch."""
    patience = wait(rng, world.return_wait)
    x, y, dx, dy = agent.x, agent.y, agent.dx, agent.dy
    step, last, state = agent.step, agent.step + _STRETCH, EXPLORE
    while step < last:
        square = x * x + y * y
        if world.inner_square < square < world.outer_square:
            found = _site_at(world, x, y)
            if found != NO_SITE:
                if len(journal.frames):
                    _pause(journal, agent, EXPLORE, step, (x, y, dx, dy))
                step += wait(rng, world.sites[found].linger_wait)
                state = TRAVEL_HUB_OBSERVE
                if uniform(rng) < world.sites[found].assess_share:
                    state, agent.site = ASSESS, found
                break
        step += 1
        patience -= square >= world.near * world.near
        if patience == 0:
            state = TRAVEL_HUB_OBSERVE
            break
        x, y, dx, dy = stride(world, rng, x, y, dx, dy)
        if len(journal.frames) and _is_frame(journal.frames, step):
            _pause(journal, agent, EXPLORE, step, (x, y, dx, dy))
    _pause(journal, agent, state, step, (x, y, dx, dy))


@inner
def run_errand(world: World, rng: Generator, journal: Journal, agent: Agent) -> None:
    """Take an agent forward to when it next recruits or observes, or pauses in a long walk."""
    if agent.state == EXPLORE:
        _explore(world, rng, journal, agent)
    if agent.state == TRAVEL_HUB_OBSERVE:
        _arrive(world, journal, agent, OBSERVE)
        return
    if agent.state == TRAVEL_SITE:
        _arrive(world, journal, agent, ASSESS)
    if agent.state == ASSESS:
        enter(journal, agent, TRAVEL_HUB_RECRUIT, agent.step + wait(rng, world.assess_wait))
    if agent.state == TRAVEL_HUB_RECRUIT:
        _arrive(world, journal, agent, RECRUIT)
