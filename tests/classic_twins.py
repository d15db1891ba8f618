"""Slow, plain versions of the compiled classic models. They share no code with them."""

import cmath
import math
import random
from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

import numpy as np


class Stream:
    """SplitMix64, for the twins whose draws line up with the simulator's."""

    def __init__(self, seed):
        self.state = self.mix(seed % 2**64)

    @staticmethod
    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def bits(self, count):
        self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        return self.mix(self.state) >> 64 - count

    def random(self):
        return self.bits(53) / 2**53

    def below(self, count):
        return self.bits(43) * count >> 43

    def shuffle(self, items):
        for last in reversed(range(1, len(items))):
            other = self.below(last + 1)
            items[last], items[other] = items[other], items[last]


AROUND = [step for step in product((-1, 0, 1), repeat=2) if step != (0, 0)]


def fire(seed, density, size, neighbours):
    """The steps taken, the share burnt, and whether the fire crossed the grid."""
    rng = Stream(seed)
    trees = {cell for cell in product(range(size), repeat=2) if rng.random() < density}
    reach = [step for step in AROUND if neighbours == 8 or 0 in step]
    burning = {(row, column) for row, column in trees if column == 0}
    standing, steps = trees - burning, 0
    while burning:
        burning = {
            (row + down, column + right) for row, column in burning for down, right in reach
        } & standing
        standing -= burning
        steps += 1
    burnt = trees - standing
    return steps, len(burnt) / len(trees) if trees else 0, any(column == size - 1 for _, column in burnt)


def schelling(seed, density, minority, size, like_neighbours, like_share, steps):
    rng, kinds, empty = Stream(seed), {}, []
    for cell in product(range(size), repeat=2):
        if rng.random() < density:
            kinds[cell] = rng.random() < minority
        else:
            empty.append(cell)

    def is_happy(row, column):
        cells = [((row + down) % size, (column + right) % size) for down, right in AROUND]
        alike = [kinds[cell] == kinds[row, column] for cell in cells if cell in kinds]
        if like_share is None:
            return sum(alike) >= like_neighbours
        return not alike or sum(alike) / len(alike) >= like_share

    homes, history = list(kinds), []
    for _ in range(steps):
        rng.shuffle(homes)
        history.append(0)
        for agent, home in enumerate(homes):
            if is_happy(*home):
                history[-1] += 1
            elif empty:
                choice = rng.below(len(empty))
                homes[agent], empty[choice] = empty[choice], home
                kinds[homes[agent]] = kinds.pop(home)
    return np.mean(history[-11:])


def turbulence(seed, coupling, roughness, size, steps):
    """Every cell's value after each step."""
    rng, rows = Stream(seed), []
    x = np.array([1.5 - 0.75 * rng.random() for _ in range(size)])
    for _ in range(steps):
        u = (1 - coupling) * x + coupling * (np.roll(x, 1) + np.roll(x, -1)) / 2
        x = np.maximum(0, np.select([u <= 0.5, u <= 1], [3 * u, 3 * (1 - u)], u) - roughness)
        rows.append(x)
    return np.array(rows)


def chances_against(i, x, w):
    """P(j, i) for every j."""
    votes = w * (abs(x - x[i]) - abs(x - x[:, None]))
    cast = abs(votes).sum(axis=1)
    return np.maximum(votes, 0).sum(axis=1) / np.where(cast > 0, cast, 1)


def risk_exponent(i, x, w):
    tried = [chances_against(i, np.r_[x[:i], tenth / 10, x[i + 1 :]], w).sum() for tenth in range(11)]
    most, least = max(tried), min(tried)
    daring = (2 * chances_against(i, x, w).sum() - most - least) / (most - least) if most > least else 0
    r = (1 - daring / 3) / (1 + daring / 3)
    return 0.5 if r < 0 else min(r, 2)


def bargained(x, w, s, median, status_quo, favourable):
    """The positions after one round."""
    actors = range(len(x))
    p = np.array([chances_against(j, x, w) for j in actors]).T
    r = [risk_exponent(i, x, w) for i in actors]

    def expected(i, j, judge):
        def u(z):
            return 2 - 4 * max(0.5 + z, 0) ** r[judge]

        d, far = abs(x[i] - x[j]), abs(x[i] - median) + abs(x[j] - median)
        challenge = s[j] * (p[i, j] * u(-d / 2) + (1 - p[i, j]) * u(d / 2)) + (1 - s[j]) * u(-d / 2)
        change = favourable * u(-far / 4) + (1 - favourable) * u(far / 4)
        return challenge - status_quo * u(0) - (1 - status_quo) * change if d else 0

    moved = x.copy()
    for j in actors:
        if senders := [i for i in actors if expected(i, j, judge=i) > 0.0001]:
            threat, _, best = max((expected(i, j, judge=j), -abs(x[i] - x[j]), i) for i in senders)
            own = expected(j, senders[-1], judge=j)
            if own <= 0:
                moved[j] = x[j] + abs(own / threat) * (x[best] - x[j]) if abs(own) < threat else x[best]
    return moved


def eum(actors, status_quo, favourable, steps):
    capability, position = np.array(actors).T
    x, table, history = (position + 100) / 200, random.Random(0), []
    for _ in range(steps):
        s = np.array([table.random() for _ in x])
        w = capability * s
        median = min(x, key=lambda place, w=w, x=x: w @ abs(x - place))
        history.append((median, w @ x / w.sum()))
        x = bargained(x, w, s, median, status_quo, favourable)
    return np.mean(history[-11:], axis=0)


def aids(seed, condom_use, test_frequency, people, infected, size, commitment, coupling_tendency, steps):
    """The weeks taken, then the two outputs."""
    rng = random.Random(seed)

    def trait(mean):
        return sum(rng.uniform(0, mean) for _ in range(40)) / 20

    def cell(person, shift=0):
        return (math.floor(person.x) + shift) % size, math.floor(person.y) % size

    def count():
        return sum(each.age is None for each in crowd), sum(each.knows for each in crowd)

    crowd = [
        SimpleNamespace(
            x=rng.uniform(0, size),
            y=rng.uniform(0, size),
            initiator=rng.random() < 0.5,
            age=rng.uniform(0, 200) if index < infected else None,
            knows=False,
            partner=None,
            together=0,
            commitment=trait(commitment),
            tendency=trait(coupling_tendency),
            condom_use=trait(condom_use),
            tests=trait(test_frequency),
        )
        for index in range(people)
    ]
    history = [count()]
    while sum(history[-1]) < people and len(history) <= steps:
        rng.shuffle(crowd)
        for each in crowd:
            if each.age is not None:
                each.age += 1
            if each.partner:
                each.together += 1
            else:
                angle = rng.uniform(0, math.tau)
                each.x, each.y = each.x + math.cos(angle), each.y + math.sin(angle)
        for each in crowd:
            if each.initiator and not each.partner and rng.random() < each.tendency / 10:
                west = cell(each, -1)
                singles = [one for one in crowd if not (one.initiator or one.partner) and cell(one) == west]
                if singles and rng.random() < (other := rng.choice(singles)).tendency / 10:
                    each.partner, other.partner = other, each
                    for one in (each, other):
                        one.x, one.y, one.together = cell(one)[0] + 0.5, cell(one)[1] + 0.5, 0
        for each in crowd:
            if each.partner and each.together > each.commitment:
                each.partner.partner = None
                each.partner = None
        for each in crowd:
            if each.partner and each.age is not None and not each.knows and each.partner.age is None:
                protected = all(rng.random() < one.condom_use / 10 for one in (each, each.partner))
                if not protected and rng.random() < 0.5:
                    each.partner.age = 0
        for each in crowd:
            if each.age is not None:
                each.knows |= rng.random() < each.tests / 52 or (each.age > 200 and rng.random() < 0.05)
        history.append(count())
    return len(history) - 1, *np.mean(history, axis=0)


def flocking(seed, align, cohere, separate, birds, size, vision, min_separation, steps):
    """Each bird's last position and heading, as complex numbers."""
    rng, places, headings = Stream(seed), [], []
    for _ in range(birds):
        places.append(size * complex(rng.random(), rng.random()))
        headings.append(cmath.rect(1, math.tau * rng.random()))

    def shortest(way):
        return complex(math.remainder(way.real, size), math.remainder(way.imag, size))

    def turn(bird, rotation, most):
        headings[bird] *= cmath.rect(
            1, math.radians(np.clip(math.degrees(cmath.phase(rotation)), -most, most))
        )

    order = list(range(birds))
    for _ in range(steps):
        rng.shuffle(order)
        for bird in order:
            ways = {other: shortest(places[other] - places[bird]) for other in order if other != bird}
            ways = {other: way for other, way in ways.items() if abs(way) <= vision}
            if not ways:
                continue
            distance, nearest = min((abs(way), other) for other, way in ways.items())
            if distance < min_separation:
                turn(bird, headings[bird] / headings[nearest], separate)
            else:
                turn(bird, sum(headings[other] for other in ways) / headings[bird], align)
                turn(bird, sum(way / abs(way) for way in ways.values()) / headings[bird], cohere)
        places = [place + heading for place, heading in zip(places, headings, strict=True)]
    return np.array([complex(place.real % size, place.imag % size) for place in places]), np.array(headings)


@dataclass
class Resident:
    cell: tuple
    cop: bool
    hardship: float
    risk_aversion: float
    active: bool = False
    sentence: int = 0


def civil_violence(
    seed, citizen_density, cop_density, legitimacy, size, vision, max_jail_term, round_ratio, steps
):
    rng, cells, grid = random.Random(seed), list(product(range(size), repeat=2)), {}
    for cell in cells:
        cop = rng.random() < cop_density
        if cop or rng.random() < cop_density + citizen_density:
            grid[cell] = Resident(cell, cop, rng.random(), rng.random())
    ways = [way for way in product(range(-vision, vision + 1), repeat=2) if 0 < sum(map(abs, way)) <= vision]
    view = {(x, y): [((x + right) % size, (y + up) % size) for right, up in ways] for x, y in cells}

    agents, history = list(grid.values()), []
    for _ in range(steps):
        rng.shuffle(agents)
        for agent in agents:
            if agent.sentence:
                agent.sentence -= 1
                continue
            seen = [grid[cell] for cell in view[agent.cell] if cell in grid]
            rebels = [other for other in seen if other.active and not other.sentence]
            if not agent.cop:
                ratio = sum(other.cop for other in seen) / (1 + len(rebels))
                arrest = 1 - math.exp(-2.3 * (round(ratio) if round_ratio else ratio))
                agent.active = agent.hardship * (1 - legitimacy) - agent.risk_aversion * arrest > 0.1
            elif rebels:
                rng.choice(rebels).sentence = rng.randint(0, max_jail_term)
            if empty := [cell for cell in view[agent.cell] if cell not in grid]:
                del grid[agent.cell]
                agent.cell = rng.choice(empty)
                grid[agent.cell] = agent
        states = [2 if each.sentence else int(each.active) for each in agents if not each.cop]
        history.append([states.count(state) for state in range(3)])
    return np.mean(history[-11:], axis=0)
