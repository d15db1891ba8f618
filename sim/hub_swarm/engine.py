"""One run, as a sequence of events at the hub, ordered by step and then by agent.

An observer has two clocks, one to explore and one to follow a recruiter; following wins a tie.
Both are memoryless. So the second may keep running while nobody recruits: if it rings then, it
stops, and starts afresh when somebody next does.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ..contract import Floats, Ints
from ..rng import NEVER, Generator, below, inner, reseed, uniform, wait
from .errands import AGENT, Agent, Journal, enter, note, run_errand, stride
from .parameters import EXPLORE, HEADING, NO_SITE, OBSERVE, RECRUIT, SITE, STATE, TRAVEL_SITE, X, Y
from .world import Records, World

_INDEX_BITS = 16  # an event is its step and its agent in one integer
_STOPPED = 4 * NEVER
_CLOCKS = np.dtype([("explore", "i8"), ("follow", "i8"), ("recruiting", "i8")])


class Hub(NamedTuple):
    """Working memory, reused from run to run."""

    agents: Records
    clocks: Records
    events: Ints  # a tournament tree with a leaf for each agent; the earliest event is at [1]
    recruiters: Ints  # by site
    rng: Generator


@njit
def new_hub(world: World) -> Hub:
    return Hub(
        np.zeros(world.agents, AGENT),
        np.zeros(world.agents, _CLOCKS),
        np.zeros(2 << math.ceil(math.log2(world.agents)), np.int64),
        np.zeros(len(world.sites), np.int64),
        np.zeros(1, np.uint64),
    )


@inner
def _schedule(events: Ints, index: int, step: int) -> None:
    event, node = np.int64((step << _INDEX_BITS) | index), np.uint64(len(events) // 2 + index)
    while node > 1:
        events[node] = event
        event = min(event, events[node ^ np.uint64(1)])
        node >>= np.uint64(1)
    events[1] = event


@inner
def _plan(world: World, hub: Hub, journal: Journal, agent: Agent, anyone_recruiting: bool) -> int:
    """Draw what follows an agent's latest change. Returns the step of its next event."""
    run_errand(world, hub.rng, journal, agent)
    if agent.state != OBSERVE:
        return agent.step
    clocks = hub.clocks[agent.index]
    clocks.explore = agent.step + wait(hub.rng, world.explore_wait)
    clocks.follow = agent.step + wait(hub.rng, world.follow_wait) if anyone_recruiting else _STOPPED
    return min(clocks.explore, clocks.follow)


@inner
def _alert_observers(world: World, hub: Hub, recruiter: int, step: int) -> None:
    for index in range(world.agents):
        agent, clocks = hub.agents[index], hub.clocks[index]
        if (agent.state == OBSERVE) & (clocks.follow == _STOPPED):
            # Agents after the recruiter see it in this very step.
            last_blind = max(agent.step, step - (index > recruiter))
            clocks.follow = last_blind + wait(hub.rng, world.follow_wait)
            _schedule(hub.events, index, min(clocks.explore, clocks.follow))


@inner
def _pick_site(hub: Hub, total: int) -> int:
    pick, site = below(hub.rng, total), 0
    for count in hub.recruiters:
        pick -= count
        site += pick >= 0
    return site


@inner
def _begin(world: World, hub: Hub, journal: Journal, start: Floats) -> int:
    """Set the agents up. Returns the number who recruit."""
    hub.events[:] = _STOPPED << _INDEX_BITS
    hub.recruiters[:] = 0
    journal.used[0] = total = 0
    for index in range(world.agents):
        if start[index, STATE] == RECRUIT:
            hub.recruiters[int(start[index, SITE])] += 1
            total += 1
    for index in range(world.agents):
        agent, row = hub.agents[index], start[index]
        agent.index, agent.state, agent.site, agent.step = index, int(row[STATE]), int(row[SITE]), 0
        agent.x, agent.y = row[X], row[Y]
        if agent.state == EXPLORE:
            agent.dx, agent.dy = math.cos(row[HEADING]), math.sin(row[HEADING])
        note(journal, agent)
        hub.clocks[index].recruiting = agent.state == RECRUIT
        if agent.state == RECRUIT:
            due = wait(hub.rng, world.sites[agent.site].recruit_wait)
        else:
            due = _plan(world, hub, journal, agent, total > 0)
        _schedule(hub.events, index, due)
    return total


@inner
def _quorum_site(world: World, recruiters: Ints) -> int:
    """The largest quorum's site, then the first."""
    chosen, most = NO_SITE, world.quorum - 1
    for site in range(len(recruiters)):
        if recruiters[site] > most:
            chosen, most = site, recruiters[site]
    return chosen


@njit(_nrt=False, error_model="numpy")
def run(world: World, hub: Hub, journal: Journal, start: Floats, seed: int) -> tuple[int, int]:
    """Returns the run's steps and the site chosen, which is NO_SITE after a timeout."""
    rng = hub.rng
    reseed(rng, seed)
    total = _begin(world, hub, journal, start)
    check = 0  # the next step at whose end the run may be over
    while True:
        step, index = hub.events[1] >> _INDEX_BITS, hub.events[1] & ((1 << _INDEX_BITS) - 1)
        if step > check:
            chosen = _quorum_site(world, hub.recruiters)
            if chosen != NO_SITE or check == world.max_steps:
                return check, chosen
            check = world.max_steps
            continue

        agent, clocks = hub.agents[index], hub.clocks[index]
        if agent.state == RECRUIT and not clocks.recruiting:
            clocks.recruiting = True
            hub.recruiters[agent.site] += 1
            total += 1
            if hub.recruiters[agent.site] >= world.quorum:
                check = step
            if total == 1:
                _alert_observers(world, hub, index, step)
            _schedule(hub.events, index, step + wait(rng, world.sites[agent.site].recruit_wait))
            continue

        if agent.state == RECRUIT:
            clocks.recruiting = False
            hub.recruiters[agent.site] -= 1
            total -= 1
            if uniform(rng) < world.sites[agent.site].revisit_share:
                enter(journal, agent, TRAVEL_SITE, step)
            else:
                agent.site = NO_SITE
                enter(journal, agent, OBSERVE, step)
        elif agent.state == OBSERVE:
            if clocks.follow == step and total > 0:
                agent.site = _pick_site(hub, total)
                enter(journal, agent, TRAVEL_SITE, step)
            elif clocks.explore == step:
                heading = 2 * math.pi * uniform(rng)
                pose = stride(world, rng, agent.x, agent.y, math.cos(heading), math.sin(heading))
                agent.x, agent.y, agent.dx, agent.dy = pose
                enter(journal, agent, EXPLORE, step)
            else:
                clocks.follow = _STOPPED
                _schedule(hub.events, index, clocks.explore)
                continue
        _schedule(hub.events, index, _plan(world, hub, journal, agent, total > 0))
