"""The hub swarm as its rules are written: every agent, every step. It shares no code with the product.

The tests compare the product with it, and the benchmark uses it, compiled, as the baseline.
"""

import math
from collections import Counter, namedtuple

import numpy as np
from numba import njit

RECRUIT, ASSESS, TO_HUB_RECRUIT, TO_SITE, OBSERVE, EXPLORE, TO_HUB_OBSERVE = range(7)
AGENT = np.dtype([("state", "i8"), ("site", "i8"), ("x", "f8"), ("y", "f8"), ("east", "f8"), ("north", "f8")])
SITE = np.dtype([(name, "f8") for name in ("x", "y", "quality", "revisit", "give_up")])
Rules = namedtuple("Rules", "reach speed quorum p_explore p_return p_assessed p_recruit max_steps")
COS, SIN = math.cos(math.pi / 30), math.sin(math.pi / 30)


def make_sites(parameters):
    qualities, sites = parameters["site_qualities"], []
    for index, q in enumerate(qualities):
        if parameters["site_positions"]:
            place = parameters["site_positions"][index]
        else:
            angle, distance = 2 * math.pi * index / len(qualities), parameters["site_distance"]
            place = distance * math.cos(angle), distance * math.sin(angle)
        x, gamma, p2 = 2 / (2 + math.exp(-7 * q)), math.sqrt(q), parameters["p_persist"]
        give_up = (1 - gamma) * (1 - p2 * (x if parameters["give_up"] == "paper" else gamma))
        sites.append((*place, q, gamma * (1 - p2 * x), give_up))
    return np.array(sites, SITE)


def make_rules(parameters):
    return Rules(
        reach=parameters["radius"] - 0.0001,
        quorum=math.floor(parameters["quorum"] * parameters["agents"] + 1e-9) + 1,
        **{name: parameters[name] for name in Rules._fields if name not in ("reach", "quorum")},
    )


def make_swarms(starts):
    state, site, x, y, heading = starts.reshape(len(starts), -1, 5).transpose(2, 0, 1)
    return np.rec.fromarrays([state, site, x, y, np.cos(heading), np.sin(heading)], dtype=AGENT).view(
        np.ndarray
    )


@njit(inline="always")
def chance(rng):
    """Uniform on [0, 1), from the top bits of Knuth's 64-bit linear congruential generator."""
    rng[0] = rng[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(rng[0] >> np.uint64(24)) / 2.0**40


@njit(inline="always")
def is_within(agent, x, y, rules):
    return (agent.x - x) ** 2 + (agent.y - y) ** 2 < rules.reach**2


@njit(inline="always")
def site_under(agent, sites, rules):
    found, nearest = -1, rules.reach**2
    for index in range(len(sites)):
        square = (agent.x - sites[index].x) ** 2 + (agent.y - sites[index].y) ** 2
        if square < nearest or (
            found >= 0 and square == nearest and sites[index].quality > sites[found].quality
        ):
            found, nearest = index, square
    return found


@njit(inline="always")
def head_for(agent, x, y, rules):
    if not is_within(agent, x, y, rules):
        share = rules.speed / math.sqrt((x - agent.x) ** 2 + (y - agent.y) ** 2)
        agent.x += share * (x - agent.x)
        agent.y += share * (y - agent.y)


@njit(inline="always")
def wander(agent, rules, rng):
    roll = chance(rng)
    if roll < 0.9:
        east, north, sin = agent.east, agent.north, SIN if roll < 0.45 else -SIN
        agent.east, agent.north = COS * east - sin * north, sin * east + COS * north
    agent.x += rules.speed * agent.east
    agent.y += rules.speed * agent.north


@njit(fastmath=True, _nrt=False)
def run(swarm, sites, rules, recruiters, rng):
    """Changes `swarm` as it goes. Returns the steps taken and the site chosen, or -1."""
    recruiters[:] = recruiting = 0
    for agent in swarm:
        if agent.state == RECRUIT:
            recruiters[agent.site] += 1
            recruiting += 1

    for step in range(rules.max_steps + 1):
        chosen, most = -1, rules.quorum - 1
        for index in range(len(sites)):
            if recruiters[index] > most:
                chosen, most = index, recruiters[index]
        if chosen >= 0 or step == rules.max_steps:
            return step, chosen

        for agent in swarm:
            under = -1
            if agent.state == OBSERVE:
                roll, z = chance(rng), rules.p_recruit if recruiting else 0.0
                if roll < z:
                    which, site = int(chance(rng) * recruiting), 0
                    while which >= recruiters[site]:
                        which, site = which - recruiters[site], site + 1
                    agent.state, agent.site = TO_SITE, site
                elif roll < z + rules.p_explore * (1 - z):
                    heading = 2 * math.pi * chance(rng)
                    agent.state, agent.east, agent.north = EXPLORE, math.cos(heading), math.sin(heading)
            elif agent.state == RECRUIT:
                roll, own = chance(rng), sites[agent.site]
                if roll < own.revisit + own.give_up:
                    recruiters[agent.site] -= 1
                    recruiting -= 1
                    agent.state, agent.site = (TO_SITE, agent.site) if roll < own.revisit else (OBSERVE, -1)
            elif agent.state == TO_SITE:
                if is_within(agent, sites[agent.site].x, sites[agent.site].y, rules):
                    agent.state = ASSESS
            elif agent.state == ASSESS:
                if chance(rng) < rules.p_assessed:
                    agent.state = TO_HUB_RECRUIT
            elif agent.state == TO_HUB_RECRUIT:
                if is_within(agent, 0, 0, rules):
                    agent.state = RECRUIT
                    recruiters[agent.site] += 1
                    recruiting += 1
            elif agent.state == TO_HUB_OBSERVE:
                if is_within(agent, 0, 0, rules):
                    agent.state = OBSERVE
            else:
                roll, under = chance(rng), site_under(agent, sites, rules)
                y = sites[under].quality if under >= 0 else 0.0
                if roll < y:
                    agent.state, agent.site = ASSESS, under
                elif roll < y + rules.p_return * (1 - y) and not is_within(agent, 0, 0, rules):
                    agent.state = TO_HUB_OBSERVE

            if agent.state == TO_SITE:
                head_for(agent, sites[agent.site].x, sites[agent.site].y, rules)
            elif agent.state == TO_HUB_RECRUIT or agent.state == TO_HUB_OBSERVE:
                head_for(agent, 0, 0, rules)
            elif agent.state == EXPLORE and under < 0:
                wander(agent, rules, rng)
    return -1, -1


@njit
def run_all(swarms, sites, rules, seed):
    ends = np.empty((2, len(swarms)), np.int64)
    recruiters, rng = np.empty(len(sites), np.int64), np.full(1, seed, np.uint64)
    for index in range(len(swarms)):
        ends[0, index], ends[1, index] = run(swarms[index], sites, rules, recruiters, rng)
    return ends


def simulate(parameters, starts, seed=1):
    """One run from each start: steps, successes and the swarms as they ended."""
    swarms, sites = make_swarms(starts), make_sites(parameters)
    steps, chosen = run_all(swarms, sites, make_rules(parameters), seed)
    return steps, (chosen >= 0) & (sites["quality"][chosen] == sites["quality"].max()), swarms


def collective_state(parameters, start):
    """The 54 numbers of a full state."""
    sites, agents = make_sites(parameters), [(int(row[0]), int(row[1])) for row in start.reshape(-1, 5)]
    followers = Counter(site for _, site in agents if site >= 0)
    leaders = sorted(followers, key=lambda site: (-followers[site], -sites[site]["quality"], site))[:4]
    table, values = np.zeros((7, 6)), np.tile([1.0, 1.0, 0.0], (4, 1))
    for state, site in agents:
        table[state, 5 if state in (RECRUIT, OBSERVE) else 4] += 1
        if site in leaders:
            table[state, leaders.index(site)] += 1
    for slot, site in enumerate(leaders):
        values[slot] = sites[site]["x"] / 1000, sites[site]["y"] / 1000, sites[site]["quality"]
    return np.concatenate([table.ravel() / len(agents), values.ravel()])
