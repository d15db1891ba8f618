"""The AIDS model's rules."""

import numpy as np

from ...contract import Floats, Ints
from ...rng import Generator, below, inner, kernel, uniform
from .draws import seeded, shuffle

UNINFECTED, UNAWARE, AWARE = range(3)
NOBODY = -1
SYMPTOM_AGE = 200  # weeks
SYMPTOM_CHANCE = 0.05
INFECTION_CHANCE = 0.5

PERSON = np.dtype(
    [
        (name, np.float64)
        for name in ("x", "y", "commitment", "p_couple", "p_protect", "p_test", "infected_at")
    ]
    + [(name, np.int64) for name in ("health", "partner", "coupled_at", "next_in_cell")]
)

# Looking a step up is several times faster than its sine and cosine. Rounding drops the last digits,
# which differ between processors.
_ANGLES = (np.arange(4096) + 0.5) * (2 * np.pi / 4096)
DIRECTIONS = np.round(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), 9)


@inner
def _trait(rng: Generator, mean: float) -> float:
    total = 0.0
    for _ in range(40):
        total += uniform(rng)
    return mean * total / 20


@inner
def _wrapped(place: float, size: int) -> float:
    place += size if place < 0 else 0
    return place - size if place >= size else place


@inner
def _walk(rng: Generator, crowd: np.ndarray, directions: Floats, size: int) -> None:
    for person in crowd:
        if person["partner"] == NOBODY:
            way = below(rng, len(directions))
            person["x"] = _wrapped(person["x"] + directions[way, 0], size)
            person["y"] = _wrapped(person["y"] + directions[way, 1], size)


@inner
def _cell(person: np.ndarray, size: int, westward: int) -> int:
    column = int(person["x"]) - westward
    return int(person["y"]) * size + (column + size if column < 0 else column)


@inner
def _join(person: np.ndarray, partner: int, week: int) -> None:
    person["partner"], person["coupled_at"] = partner, week
    person["x"], person["y"] = int(person["x"]) + 0.5, int(person["y"]) + 0.5


@inner
def _couple(
    rng: Generator, crowd: np.ndarray, initiators: int, size: int, week: int, first: Ints, suitors: Ints
) -> None:
    """`first` and `suitors` are scratch space. `first` heads each cell's list of non-initiators."""
    for cell in range(len(first)):
        first[cell] = NOBODY
    for index in range(initiators, len(crowd)):
        cell = _cell(crowd[index], size, 0)
        crowd[index]["next_in_cell"], first[cell] = first[cell], index

    count = 0
    for index in range(initiators):
        person = crowd[index]
        suitors[count] = index
        has_company = first[_cell(person, size, 1)] != NOBODY
        count += has_company & (person["partner"] == NOBODY) & (uniform(rng) < person["p_couple"])
    shuffle(rng, suitors, count)

    for turn in range(count):
        suitor = suitors[turn]
        other, chosen, singles = first[_cell(crowd[suitor], size, 1)], NOBODY, 0
        while other != NOBODY:
            if crowd[other]["partner"] == NOBODY:
                singles += 1
                chosen = other if below(rng, singles) == 0 else chosen
            other = crowd[other]["next_in_cell"]
        if singles and uniform(rng) < crowd[chosen]["p_couple"]:
            _join(crowd[suitor], chosen, week)
            _join(crowd[chosen], suitor, week)


@inner
def _part_or_infect(rng: Generator, crowd: np.ndarray, initiators: int, week: int) -> int:
    """Returns the number newly infected."""
    infections = 0
    for index in range(initiators):
        one = crowd[index]
        if one["partner"] == NOBODY:
            continue
        other = crowd[one["partner"]]
        if week - one["coupled_at"] > min(one["commitment"], other["commitment"]):
            one["partner"] = other["partner"] = NOBODY
        elif one["health"] + other["health"] == UNAWARE + UNINFECTED:
            protected = uniform(rng) < one["p_protect"] and uniform(rng) < other["p_protect"]
            if not protected and uniform(rng) < INFECTION_CHANCE:
                victim = one if one["health"] == UNINFECTED else other
                victim["health"], victim["infected_at"] = UNAWARE, week
                infections += 1
    return infections


@inner
def _test(rng: Generator, crowd: np.ndarray, week: int) -> int:
    """Returns the number who learn that they are infected."""
    diagnoses = 0
    for person in crowd:
        if person["health"] == UNAWARE:
            ill = week - person["infected_at"] > SYMPTOM_AGE
            if uniform(rng) < person["p_test"] or (ill and uniform(rng) < SYMPTOM_CHANCE):
                person["health"] = AWARE
                diagnoses += 1
    return diagnoses


@kernel
def spread(
    seed: int,
    directions: Floats,
    condom_use: float,
    test_frequency: float,
    people: int,
    infected: int,
    size: int,
    commitment: float,
    coupling_tendency: float,
    steps: int,
) -> tuple[int, float, float]:
    """The weeks that the run lasts, and its mean numbers uninfected and known to be infected."""
    rng = seeded(seed)
    crowd = np.empty(people, PERSON)
    first, suitors = np.empty(size * size, np.int64), np.empty(people, np.int64)
    initiators = 0  # they fill the crowd from the front, and the others from the back
    for count in range(people):
        initiates = uniform(rng) < 0.5
        person = crowd[initiators if initiates else people - 1 - (count - initiators)]
        initiators += initiates
        person["x"], person["y"], person["partner"] = size * uniform(rng), size * uniform(rng), NOBODY
        person["health"] = UNAWARE if count < infected else UNINFECTED
        person["infected_at"] = -SYMPTOM_AGE * uniform(rng)
        person["commitment"] = _trait(rng, commitment)
        person["p_couple"] = _trait(rng, coupling_tendency) / 10
        person["p_protect"] = _trait(rng, condom_use) / 10
        person["p_test"] = _trait(rng, test_frequency) / 52

    week = known = total_known = 0
    total_infected = infected
    while known < infected and week < steps:
        week += 1
        _walk(rng, crowd, directions, size)
        _couple(rng, crowd, initiators, size, week, first, suitors)
        infected += _part_or_infect(rng, crowd, initiators, week)
        known += _test(rng, crowd, week)
        total_infected += infected
        total_known += known
    return week, people - total_infected / (week + 1), total_known / (week + 1)
