"""The parameters in the form that compiled code uses, with every rate worked out once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rng import wait_scale
from .parameters import SwarmParameters

Records = NDArray[Any]

_SITE = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("quality", "f8"),
        ("linger_wait", "f8"),  # until an explorer at the site assesses it or turns home
        ("assess_share", "f8"),
        ("recruit_wait", "f8"),  # until a recruiter goes back to the site or gives up
        ("revisit_share", "f8"),
    ]
)


class World(NamedTuple):
    sites: Records
    agents: int
    quorum: int
    max_steps: int
    near: float
    speed: float
    inner_square: float  # no site reaches nearer the hub than this squared distance,
    outer_square: float  # or further than this one
    explore_wait: float
    follow_wait: float
    return_wait: float
    assess_wait: float


def build_world(given: SwarmParameters) -> World:
    sites = np.zeros(len(given.site_qualities), _SITE)
    sites["x"], sites["y"] = given.sites.T
    sites["quality"] = quality = np.array(given.site_qualities)

    gamma, loyalty = np.sqrt(quality), 2 / (2 + np.exp(-7 * quality))
    revisit = gamma * (1 - given.p_persist * loyalty)
    give_up = (1 - gamma) * (1 - given.p_persist * (loyalty if given.give_up == "paper" else gamma))
    sites["recruit_wait"], sites["revisit_share"] = _race(revisit, give_up)
    sites["linger_wait"], sites["assess_share"] = _race(quality, given.p_return * (1 - quality))

    distances = np.hypot(sites["x"], sites["y"])
    return World(
        sites=sites,
        agents=given.agents,
        quorum=given.quorum_size,
        max_steps=given.max_steps,
        near=given.near,
        speed=given.speed,
        inner_square=float(distances.min() - given.radius) ** 2,
        outer_square=float(distances.max() + given.radius) ** 2,
        explore_wait=wait_scale(given.p_explore),
        follow_wait=wait_scale(given.p_recruit),
        return_wait=wait_scale(given.p_return),
        assess_wait=wait_scale(given.p_assessed),
    )


def _race(first: Records, second: Records) -> tuple[list[float], Records]:
    """For two exclusive chances a step: the wait for either, and the share that the first wins."""
    either = first + second
    return [wait_scale(chance) for chance in either], first / np.maximum(either, 1e-300)
