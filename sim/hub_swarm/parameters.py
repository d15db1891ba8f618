"""The swarm's parameters, and the layout of a start."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from ..contract import Floats
from ..inputs import TrackerError, normalise
from ..parameters import ParameterSet

# The first four states are oriented to a site.
STATES = (
    "recruit",
    "assess",
    "travel_hub_recruit",
    "travel_site",
    "observe",
    "explore",
    "travel_hub_observe",
)
RECRUIT, ASSESS, TRAVEL_HUB_RECRUIT, TRAVEL_SITE, OBSERVE, EXPLORE, TRAVEL_HUB_OBSERVE = range(7)
ORIENTED = 4

# A start has these five numbers for each agent. Only an explorer has a heading; the others hold 0.
COLUMNS = ("state", "site", "x", "y", "heading")
STATE, SITE, X, Y, HEADING = range(5)
NO_SITE = -1

MAX_AGENTS = 10_000
MAX_SITES = 1_000
MAX_STEPS = 10_000_000
MAX_AGENT_STEPS = 1_000_000_000
MAX_LENGTH = 1e9
# A traveller's step can end exactly `radius` away. The margin keeps rounding from deciding that case.
MARGIN = 1e-4


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return value.translate(str.maketrans(",;[]()", "      ")).split()
    return [value] if isinstance(value, int | float) else value


def _paired(value: Any) -> Any:
    values = _listed(value)
    if isinstance(values, list | tuple) and all(np.isscalar(each) for each in values):
        if len(values) % 2:
            raise TrackerError("site_positions has an odd count of numbers. Give x,y for each site.")
        return list(zip(values[::2], values[1::2], strict=True))
    return values


Chance = Annotated[float, Field(ge=0, le=1)]
Length = Annotated[float, Field(gt=0, le=MAX_LENGTH)]
Coordinate = Annotated[float, Field(ge=-MAX_LENGTH, le=MAX_LENGTH)]
Qualities = Annotated[tuple[Chance, ...], Field(min_length=1, max_length=MAX_SITES), BeforeValidator(_listed)]
Positions = Annotated[tuple[tuple[Coordinate, Coordinate], ...] | None, BeforeValidator(_paired)]


class SwarmParameters(ParameterSet):
    agents: int = Field(10, ge=2, le=MAX_AGENTS)
    site_qualities: Qualities = (0.913, 0.196, 0.388, 0.693)
    site_distance: Length | None = 150.0
    site_positions: Positions = None
    radius: Length = Field(20.0, gt=MARGIN)
    speed: Length = 5.0
    quorum: float = Field(0.5, ge=0, lt=1)
    p_explore: Chance = 0.01
    p_persist: Chance = 0.99
    p_return: Chance = 0.02
    p_assessed: Chance = 0.1
    p_recruit: Chance = 0.1
    give_up: Annotated[Literal["paper", "authors"], BeforeValidator(normalise)] = "paper"
    max_steps: int = Field(10_000, ge=1, le=MAX_STEPS)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if max(self.site_qualities) == 0:
            raise TrackerError("Every one of site_qualities is 0. Give at least one a quality above 0.")
        if self.agents * self.max_steps > MAX_AGENT_STEPS:
            raise TrackerError(f"agents × max_steps is past the limit of {MAX_AGENT_STEPS:,}. Lower either.")
        if self.speed >= 2 * self.near:
            raise TrackerError(
                f"A speed of {self.speed:g} would step over a site of radius {self.radius:g}. "
                "Keep speed below twice the radius."
            )
        if self.site_positions is None:
            name, nearest = "site_distance", self.site_distance or 0
        elif len(self.site_positions) == len(self.site_qualities):
            name, nearest = "site_positions", min(math.hypot(*each) for each in self.site_positions)
        else:
            raise TrackerError(
                f"site_positions has {len(self.site_positions)} sites and site_qualities has "
                f"{len(self.site_qualities)}. Give one x,y for each quality."
            )
        if nearest < 2 * self.radius:
            raise TrackerError(
                f"{name} puts a site {nearest:g} from the hub, where the two would overlap. "
                f"Keep sites at least twice the radius ({2 * self.radius:g}) away."
            )
        return self

    @property
    def near(self) -> float:
        """An agent closer than this to the hub or a site is at it."""
        return self.radius - MARGIN

    @property
    def quorum_size(self) -> int:
        return math.floor(self.quorum * self.agents + 1e-9) + 1

    @property
    def sites(self) -> Floats:
        """Positions [sites, 2]."""
        if self.site_positions is not None:
            return np.array(self.site_positions)
        angles = np.linspace(0, 2 * np.pi, len(self.site_qualities), endpoint=False)
        return np.round(np.column_stack([np.cos(angles), np.sin(angles)]) * self.site_distance, 9) + 0.0
