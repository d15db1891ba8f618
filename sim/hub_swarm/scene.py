"""What a picture of the swarm shows."""

import numpy as np

from ..contract import Floats, Scene
from .collective import count_recruiters
from .parameters import STATE, SwarmParameters, X, Y

_KINDS = (
    "recruiting",
    "assessing",
    "heading home to recruit",
    "heading to a site",
    "observing",
    "exploring",
    "heading home to observe",
)
_MOST_METERS = 8


def build_scene(given: SwarmParameters, agents: Floats) -> Scene:
    """From full states [frames, agents, 5]. With many sites, only the most recruited for are named."""
    recruiters = count_recruiters(given, agents).T
    named = np.sort(np.argsort(-recruiters.max(axis=1), kind="stable")[:_MOST_METERS]).tolist()
    sites = [
        (
            f"site {site}\nquality {given.site_qualities[site]:.3g}" if site in named else "",
            x,
            y,
            given.radius,
        )
        for site, (x, y) in enumerate(given.sites.tolist())
    ]
    return Scene(
        places=[("hub", 0, 0, given.radius), *sites],
        kinds=_KINDS,
        agent_kinds=agents[..., STATE].astype(np.int64),
        positions=agents[..., [X, Y]],
        meter_title=f"Recruiters; the quorum is {given.quorum_size}",
        meters={f"site {site}": recruiters[site] for site in named},
        goal=given.quorum_size,
    )
