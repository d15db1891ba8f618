"""Checks the rows of a start file against the rules of the swarm."""

import numpy as np

from ..contract import Floats, Ints, StartRows
from ..inputs import RowError, TrackerError, choose, refuse_rows
from .parameters import (
    ASSESS,
    COLUMNS,
    EXPLORE,
    MAX_LENGTH,
    NO_SITE,
    OBSERVE,
    ORIENTED,
    RECRUIT,
    STATES,
    SwarmParameters,
)


def read_agents(given: SwarmParameters, rows: StartRows) -> Floats:
    """Starts [starts, agents, 5], with NaN wherever Algorithm 1 is to decide."""
    state, (site, x, y, heading), sites = _states(rows), rows.numbers, given.sites
    refuse_rows(
        np.abs(rows.numbers) > MAX_LENGTH,
        np.broadcast_to(rows.places, rows.numbers.shape),
        lambda at: f"{COLUMNS[1 + at[0]]} is {rows.numbers[at]:g}. Give a number within ±{MAX_LENGTH:g}.",
    )
    oriented = state < ORIENTED
    refuse_rows(
        ~oriented & ~np.isnan(site),
        rows.places,
        lambda at: f"An agent in state {STATES[state[at]]} has no site. Leave the site empty.",
    )
    refuse_rows(
        oriented & ~((site >= 0) & (site < len(sites)) & (site == np.floor(site))),
        rows.places,
        lambda at: (
            f"An agent in state {STATES[state[at]]} needs a site from 0 to {len(sites) - 1}, "
            f"not {'an empty cell' if np.isnan(site[at]) else format(site[at], 'g')}. "
            "Sites count from 0, in the order of site_qualities."
        ),
    )
    refuse_rows(
        np.isnan(x) != np.isnan(y),
        rows.places,
        lambda _: "Only one of x and y is given. Give both, or leave both empty.",
    )

    home = np.where(state == ASSESS, site, len(sites)).astype(int)
    home_x, home_y = (np.append(axis, 0)[home] for axis in sites.T)
    away = (x - home_x) ** 2 + (y - home_y) ** 2 >= given.near**2
    refuse_rows(
        away & ((state == RECRUIT) | (state == OBSERVE) | (state == ASSESS)),
        rows.places,
        lambda at: (
            f"An agent in state {STATES[state[at]]} must be at "
            f"{f'site {home[at]}' if state[at] == ASSESS else 'the hub'} ({home_x[at]:g}, {home_y[at]:g}), "
            f"but ({x[at]:g}, {y[at]:g}) is outside its radius. Move it, or leave x and y empty."
        ),
    )
    return np.stack(
        [state, np.where(oriented, site, NO_SITE), x, y, np.where(state == EXPLORE, heading, 0)], -1
    )


def _states(rows: StartRows) -> Ints:
    states = np.zeros(len(rows.vocabulary), np.int64)
    for word in np.flatnonzero(np.bincount(rows.words.ravel())).tolist():
        try:
            states[word] = STATES.index(choose("state", rows.vocabulary[word], STATES))
        except TrackerError as error:
            raise RowError(int(rows.places[rows.words == word].min()), str(error)) from None
    return states[rows.words]
