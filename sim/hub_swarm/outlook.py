"""A full state as the value learner sees it: who is at the hub, and who is due there when.

Agents away from the hub cannot affect one another, so their times of return say nearly all there is
to say about them. Each figure is a sum over agents, which makes their order irrelevant.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..contract import Floats, Ints
from ..rng import inner, kernel
from .errands import TURN_VARIANCE
from .parameters import (
    ASSESS,
    EXPLORE,
    HEADING,
    OBSERVE,
    RECRUIT,
    SITE,
    STATE,
    TRAVEL_HUB_OBSERVE,
    TRAVEL_HUB_RECRUIT,
    SwarmParameters,
    X,
    Y,
)
from .world import World

Figures = NDArray[np.float32]

SLOTS = 6  # with more sites than this, the most followed are described

# An agent is shared between the two nearest knots. These are in trips between the hub and its site,
_INBOUND = np.array([0, 0.25, 0.6, 1, 8])
_OUTBOUND = np.array([0, 0.5, 1, 8])
_FINDING = np.array([0, 0.5, 2])
# and these in trips to a site at the average distance.
_RETURNING = np.array([0, 0.5, 1.25, 2.5, 4, 6, 8.5, 12])
_ROAMING = np.array([0, 2.5, 5, 8.5, 12, 18])
# The middles of three equally likely parts of an explorer's wait before it turns home, over its mean.
_PATIENCE = np.array([0.19, 0.71, 2.1])

_FOLLOWERS, _RECRUITERS, _PULL, _LEAN, _ASSESSORS, _INBOUND_AT = range(6)
_OUTBOUND_AT = _INBOUND_AT + len(_INBOUND)
_FINDING_AT = _OUTBOUND_AT + len(_OUTBOUND)
_SITE_COUNTS = _FINDING_AT + len(_FINDING)
_OBSERVERS, _ALL_RECRUITERS, _UNRECRUITED, _RETURNING_AT = range(4)
_ROAMING_AT = _RETURNING_AT + len(_RETURNING)
_SWARM_COUNTS = _ROAMING_AT + len(_ROAMING)


def build_outlook(given: SwarmParameters, world: World, states: Floats) -> Figures:
    """From full states [states, agents, 5]: figures for the swarm, then for SLOTS sites, best first."""
    quality, distance = world.sites["quality"], np.hypot(world.sites["x"], world.sites["y"])
    trips = (distance - world.near) / world.speed
    loyalty = np.log1p(np.minimum(world.sites["recruit_wait"], given.max_steps))
    of_sites = [quality, quality == quality.max(), np.log(trips), loyalty, world.sites["revisit_share"]]
    sizes = [
        given.agents,
        world.quorum / given.agents,
        len(trips),
        given.max_steps,
        given.speed,
        given.radius,
    ]
    chances = np.array([given.p_explore, given.p_return, given.p_assessed, given.p_recruit])
    of_world = np.log([*sizes, *(chances + 1 / given.max_steps)])
    return _describe(
        world, trips, np.argsort(-quality, kind="stable"), of_world, np.column_stack(of_sites), states
    )


@kernel
def _describe(
    world: World, trips: Floats, ranked: Ints, of_world: Floats, of_sites: Floats, states: Floats
) -> Figures:
    head, slot_width = _SWARM_COUNTS + len(of_world), _SITE_COUNTS + of_sites.shape[1]
    outlook = np.zeros((len(states), head + SLOTS * slot_width), np.float32)
    sites = np.empty((len(trips), _SITE_COUNTS), np.float32)
    walks = np.minimum(_PATIENCE * world.return_wait, world.max_steps)
    # Turning bends a walk, so it gets less far than its length.
    reaches = world.speed * -np.expm1(-walks * TURN_VARIANCE / 2) * 2 / TURN_VARIANCE
    for index in range(len(states)):
        figures, slotted = outlook[index], ranked
        sites[:] = 0
        _count(world, trips, walks, reaches, states[index], sites, figures)
        if len(ranked) > SLOTS:
            most_followed = np.argsort(-sites[:, _FOLLOWERS][ranked], kind="mergesort")[:SLOTS]
            slotted = ranked[np.sort(most_followed)]
        _put(figures, _SWARM_COUNTS, of_world)
        for slot, site in enumerate(slotted):
            _put(figures, head + slot * slot_width, sites[site])
            _put(figures, head + slot * slot_width + _SITE_COUNTS, of_sites[site])
    return outlook


@inner
def _put(figures: Figures, first: int, values: Floats) -> None:
    for index in range(len(values)):
        figures[np.uint64(first + index)] = values[index]


@inner
def _spread(figures: Figures, first: int, knots: Floats, value: float, weight: float) -> None:
    value, below = min(max(value, 0.0), knots[-1]), 0
    for index in range(1, len(knots) - 1):
        below += value > knots[index]
    upper = (value - knots[below]) / (knots[below + 1] - knots[below])
    figures[first + below] += weight * (1 - upper)
    figures[first + below + 1] += weight * upper


@inner
def _moves(world: World, dx: float, dy: float) -> float:
    return max(math.sqrt(dx * dx + dy * dy) - world.near, 0.0) / world.speed


@inner
def _find_chance(world: World, site: int, dx: float, dy: float, cos: float, sin: float) -> float:
    """Roughly, the chance that an explorer's wandering course crosses a site that lies (dx, dy) away."""
    moves, ahead = _moves(world, dx, dy), dx * cos + dy * sin
    if moves == 0:
        return world.sites[site].assess_share
    if ahead <= 0 or moves > 5 * world.return_wait:
        return 0.0
    aside = abs(dx * sin - dy * cos)
    spread = world.speed * math.sqrt(2 * TURN_VARIANCE * (moves + 1) ** 3 / 3)
    if aside - world.near > 2.5 * spread:
        return 0.0
    crossing = (math.erf((world.near - aside) / spread) + math.erf((world.near + aside) / spread)) / 2
    return crossing * math.exp(-moves / world.return_wait) * world.sites[site].assess_share


@inner
def _count(
    world: World,
    trips: Floats,
    walks: Floats,
    reaches: Floats,
    agents: Floats,
    sites: Figures,
    swarm: Figures,
) -> None:
    share, usual_trip = 1 / world.quorum, trips.mean()
    hub_x = hub_y = 0.0
    for row in agents[: world.agents]:
        state, site, x, y = int(row[STATE]), int(row[SITE]), row[X], row[Y]
        if state in (OBSERVE, RECRUIT):
            hub_x, hub_y = hub_x + x, hub_y + y
        if state == OBSERVE:
            swarm[_OBSERVERS] += share
        elif state == TRAVEL_HUB_OBSERVE:
            _spread(swarm, _RETURNING_AT, _RETURNING, _moves(world, x, y) / usual_trip, share)
        elif state == EXPLORE:
            cos, sin, lost = math.cos(row[HEADING]), math.sin(row[HEADING]), share
            for each in range(len(trips)):
                dx, dy = world.sites[each].x - x, world.sites[each].y - y
                found = share * _find_chance(world, each, dx, dy, cos, sin)
                if found > 0:
                    _spread(sites[each], _FINDING_AT, _FINDING, _moves(world, dx, dy) / trips[each], found)
                    lost = max(lost - found, 0.0)
            for each in range(len(walks)):
                back = walks[each] + _moves(world, x + reaches[each] * cos, y + reaches[each] * sin)
                _spread(swarm, _ROAMING_AT, _ROAMING, back / usual_trip, lost / len(walks))
        else:
            figures = sites[site]
            figures[_FOLLOWERS] += share
            if state == RECRUIT:
                figures[_RECRUITERS] += share
                swarm[_ALL_RECRUITERS] += share
            elif state == ASSESS:
                figures[_ASSESSORS] += share
            elif state == TRAVEL_HUB_RECRUIT:
                _spread(figures, _INBOUND_AT, _INBOUND, _moves(world, x, y) / trips[site], share)
            else:
                away = _moves(world, world.sites[site].x - x, world.sites[site].y - y) / trips[site]
                _spread(figures, _OUTBOUND_AT, _OUTBOUND, away, share)
    # Observers follow whoever recruits, however few, so a site's pull is its part of all recruiting.
    swarm[_UNRECRUITED] = swarm[_ALL_RECRUITERS] == 0
    for each in range(len(trips)):
        sites[each, _PULL] = sites[each, _RECRUITERS] / max(swarm[_ALL_RECRUITERS], share)
        # Agents stop at the hub's edge, from where the site on their side is quicker to reach and find.
        towards = hub_x * world.sites[each].x + hub_y * world.sites[each].y
        sites[each, _LEAN] = share * towards / (trips[each] * world.speed + world.near) / world.near
