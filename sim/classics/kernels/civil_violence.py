"""Epstein's rules."""

import math

import numpy as np

from ...contract import Bytes
from ...rng import Generator, below, inner, kernel, uniform
from ..base import WINDOW
from ..torus import Cells
from .draws import seeded, shuffle

QUIET, ACTIVE, JAILED, COP, EMPTY = range(5)
THRESHOLD = 0.1
DETERRENCE = 2.3


@inner
def _nerve(grievance: float, risk_aversion: float) -> float:
    """The ratio of cops to rebels below which a citizen rebels: the rule, solved once for that ratio."""
    margin = grievance - THRESHOLD
    if margin <= 0:
        return 0.0
    return math.inf if margin >= risk_aversion else -math.log1p(-margin / risk_aversion) / DETERRENCE


@inner
def _cop_ratio(grid: Bytes, in_sight: Cells, cell: int) -> float:
    cops, rebels = 0, 1
    for place in range(in_sight.shape[1]):
        seen = grid[in_sight[cell, place]]
        cops += seen == COP
        rebels += seen == ACTIVE
    return cops / rebels


@inner
def _pick(rng: Generator, grid: Bytes, in_sight: Cells, cell: int, wanted: int, found: Cells) -> int:
    """A random one of the cells in sight that hold `wanted`, or else `cell`. `found` is scratch space."""
    count = 0
    for place in range(in_sight.shape[1]):
        other = in_sight[cell, place]
        found[np.uint64(count)] = other
        count += grid[other] == wanted
    found[np.uint64(count)] = cell  # drawn only if nothing was found, which saves a branch
    return found[np.uint64(below(rng, count))]


@inner
def _vacancy(rng: Generator, grid: Bytes, in_sight: Cells, cell: int, found: Cells) -> int:
    # In a wide view, a few guesses usually save the search. Both ways are uniform.
    for _ in range(in_sight.shape[1] // 8):
        guess = in_sight[cell, below(rng, in_sight.shape[1])]
        if grid[guess] == EMPTY:
            return guess
    return _pick(rng, grid, in_sight, cell, EMPTY, found)


@kernel
def police(
    seed: int,
    in_sight: Cells,
    citizen_density: float,
    cop_density: float,
    legitimacy: float,
    max_jail_term: int,
    round_ratio: bool,
    steps: int,
) -> tuple[float, float, float]:
    """The mean numbers of quiet, active and jailed citizens over the last steps."""
    rng = seeded(seed)
    cells = len(in_sight)
    grid = np.empty(cells, np.uint8)
    homes, found = np.empty(cells, np.uint32), np.empty(in_sight.shape[1] + 1, np.uint32)
    nerve, sentence = np.zeros(cells), np.zeros(cells, np.uint32)  # of whoever is in the cell
    agents = citizens = aggrieved = 0
    for cell in range(cells):
        if uniform(rng) < cop_density:
            grid[cell] = COP
        elif uniform(rng) < cop_density + citizen_density:
            grid[cell] = QUIET
            nerve[cell] = _nerve(uniform(rng) * (1 - legitimacy), uniform(rng))
            citizens += 1
            aggrieved += nerve[cell] > 0
        else:
            grid[cell] = EMPTY
            continue
        homes[agents] = cell
        agents += 1
    if not aggrieved or agents == citizens:  # nobody will be jailed, or change their mind
        return float(citizens - aggrieved), float(aggrieved), 0.0

    window, active, jailed = min(WINDOW, steps), 0, 0
    for remaining in range(steps - 1, -1, -1):
        shuffle(rng, homes, agents)
        for agent in range(agents):
            home = homes[agent]
            state = grid[home]
            if state == JAILED:
                sentence[home] -= 1
                if not sentence[home]:
                    grid[home] = ACTIVE  # as when arrested, until its next turn
                continue
            if state == COP:
                suspect = _pick(rng, grid, in_sight, home, ACTIVE, found)
                if suspect != home:
                    sentence[suspect] = below(rng, max_jail_term + 1)
                    grid[suspect] = JAILED if sentence[suspect] else ACTIVE
            elif nerve[home] > 0:
                ratio = _cop_ratio(grid, in_sight, home)
                state = ACTIVE if (np.rint(ratio) if round_ratio else ratio) < nerve[home] else QUIET
            target = _vacancy(rng, grid, in_sight, home, found)
            grid[home] = EMPTY
            homes[agent], grid[target], nerve[target] = target, state, nerve[home]
        if remaining < window:
            for cell in range(cells):
                active += grid[cell] == ACTIVE
                jailed += grid[cell] == JAILED
    return (citizens * window - active - jailed) / window, active / window, jailed / window
