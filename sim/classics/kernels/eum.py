"""The expected utility model's rules."""

import math

import numpy as np

from ...contract import Floats
from ...rng import inner, kernel
from ..base import WINDOW

TRIALS = 11  # an actor judges its safety against the positions 0, 0.1, …, 1
LEAST_GAIN = 0.0001  # that is worth a threat
WIN, LOSE, ABSTAIN = range(3)  # what can come of a challenge, or of making none


@inner
def _median_and_mean(position: Floats, weight: Floats) -> tuple[float, float]:
    median, least, moment, total = 0.0, math.inf, 0.0, 0.0
    for actor in range(len(position)):
        cost = 0.0
        for other in range(len(position)):
            cost += weight[other] * abs(position[other] - position[actor])
        if cost < least:
            median, least = position[actor], cost
        moment += weight[actor] * position[actor]
        total += weight[actor]
    return median, moment / total


@inner
def _count_votes(places: Floats, weight: Floats, votes: Floats) -> None:
    """Fill `votes[a, b]` with the votes for place a over place b. The actors' own places come first."""
    for a in range(len(places)):
        for b in range(len(places)):
            votes[a, b] = 0.0
        for voter in range(len(weight)):
            stand, say = places[voter], weight[voter]
            distance = abs(stand - places[a])
            for b in range(len(places)):
                votes[a, b] += max(0.0, say * (abs(stand - places[b]) - distance))


@inner
def _chance(votes_for: float, votes_against: float) -> float:
    return votes_for / (votes_for + votes_against) if votes_for + votes_against > 0 else 0.0


@inner
def _exposure(places: Floats, weight: Floats, votes: Floats, actor: int, place: int) -> float:
    """The others' summed chances of beating the actor, if it moved to `place` and took its vote along."""
    total = 0.0
    for rival in range(len(weight)):
        if rival != actor:
            old = weight[actor] * (abs(places[actor] - places[place]) - abs(places[actor] - places[rival]))
            new = weight[actor] * abs(places[place] - places[rival])
            total += _chance(votes[rival, place] - max(0.0, old), votes[place, rival] - max(0.0, -old) + new)
    return total


@inner
def _risk_exponent(places: Floats, weight: Floats, votes: Floats, actor: int) -> float:
    least, most = math.inf, -math.inf
    for trial in range(len(weight), len(places)):
        exposure = _exposure(places, weight, votes, actor, trial)
        least, most = min(least, exposure), max(most, exposure)
    actual = _exposure(places, weight, votes, actor, actor)
    daring = (2 * actual - most - least) / (most - least) if most > least else 0.0
    exponent = (1 - daring / 3) / (1 + daring / 3)
    return 0.5 if exponent < 0 else min(exponent, 2.0)


@inner
def _utilities(shift: float, one: float, other: float) -> tuple[float, float]:
    """U(shift) for each of two risk exponents. Sharing the logarithm saves much of a run's time."""
    logarithm = math.log(max(0.5 + shift, 1e-300))
    return 2 - 4 * math.exp(one * logarithm), 2 - 4 * math.exp(other * logarithm)


@inner
def _value_outcomes(
    position: Floats, risk: Floats, median: float, status_quo: float, favourable: float, worth: Floats
) -> None:
    """Fill `worth[i, j, outcome]` for a quarrel between i and j, by i's attitude to risk."""
    for i in range(len(position)):
        steady = 2 - 4 * 0.5 ** risk[i]
        for j in range(len(position)):
            worth[i, j, ABSTAIN] = status_quo * steady
    for i in range(len(position)):
        for j in range(i):
            if position[i] != position[j]:
                gap = abs(position[i] - position[j]) / 2
                drift = (abs(position[i] - median) + abs(position[j] - median)) / 4
                worth[i, j, WIN], worth[j, i, WIN] = _utilities(-gap, risk[i], risk[j])
                worth[i, j, LOSE], worth[j, i, LOSE] = _utilities(gap, risk[i], risk[j])
                better, worse = _utilities(-drift, risk[i], risk[j]), _utilities(drift, risk[i], risk[j])
                worth[i, j, ABSTAIN] += (1 - status_quo) * (
                    favourable * better[0] + (1 - favourable) * worse[0]
                )
                worth[j, i, ABSTAIN] += (1 - status_quo) * (
                    favourable * better[1] + (1 - favourable) * worse[1]
                )


@inner
def _gain(votes: Floats, salience: Floats, worth: Floats, challenger: int, target: int, judge: int) -> float:
    """The challenger's expected utility, as `judge`, who is one of the two, sees it."""
    foe = challenger + target - judge
    defeat = salience[target] * (1 - _chance(votes[challenger, target], votes[target, challenger]))
    return (
        (1 - defeat) * worth[judge, foe, WIN] + defeat * worth[judge, foe, LOSE] - worth[judge, foe, ABSTAIN]
    )


@inner
def _respond(places: Floats, votes: Floats, salience: Floats, worth: Floats, target: int) -> float:
    """The target's next position."""
    here = there = places[target]
    pressure, last = -math.inf, -1
    for rival in range(len(salience)):
        if places[rival] != here and _gain(votes, salience, worth, rival, target, rival) > LEAST_GAIN:
            threat, last = _gain(votes, salience, worth, rival, target, target), rival
            if threat > pressure or (threat == pressure and abs(places[rival] - here) < abs(there - here)):
                pressure, there = threat, places[rival]
    if last < 0:
        return here
    defiance = _gain(votes, salience, worth, target, last, target)
    if defiance > 0:
        return here
    return here - defiance / pressure * (there - here) if -defiance < pressure else there


@kernel
def bargain(
    capability: Floats, position: Floats, saliences: Floats, status_quo: float, favourable: float
) -> tuple[float, float]:
    """The weighted median and mean position, averaged over the last rounds. It moves `position`."""
    rounds, actors = saliences.shape
    weight, risk, places = np.empty(actors), np.empty(actors), np.empty(actors + TRIALS)
    votes, worth = np.empty((len(places), len(places))), np.empty((actors, actors, 3))
    for trial in range(TRIALS):
        places[actors + trial] = trial / (TRIALS - 1)

    window, medians, means = min(WINDOW, rounds), 0.0, 0.0
    for turn in range(rounds):
        salience, agreed = saliences[turn], True
        for actor in range(actors):
            weight[actor], places[actor] = capability[actor] * salience[actor], position[actor]
            agreed &= position[actor] == position[0]
        median, mean = _median_and_mean(position, weight)
        if turn >= rounds - window:
            medians, means = medians + median, means + mean
        if agreed:
            continue
        _count_votes(places, weight, votes)
        for actor in range(actors):
            risk[actor] = _risk_exponent(places, weight, votes, actor)
        _value_outcomes(position, risk, median, status_quo, favourable, worth)
        for actor in range(actors):
            position[actor] = _respond(places, votes, salience, worth, actor)
    return medians / window, means / window
