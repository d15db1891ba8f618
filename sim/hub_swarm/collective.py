"""The 54-number collective state (the paper's Table II), and the code that stands for it.

A code packs whole numbers, lowest bit first: for each of the four leading sites, its number and
its four counts; the four counts for all other sites, if there can be any; then the three
site-agnostic counts. That is 11 bytes in the default world.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..contract import Bytes, Floats, Ints
from .parameters import OBSERVE, ORIENTED, RECRUIT, SITE, STATE, STATES, SwarmParameters

SLOTS = 4
_EMPTY_SLOT = (1.0, 1.0, 0.0)
_SCALE = 1000

FEATURE_NAMES = tuple(
    [f"{state}_{column}" for state in STATES for column in ("s0", "s1", "s2", "s3", "away", "hub")]
    + [f"s{slot}_{value}" for slot in range(SLOTS) for value in ("x", "y", "quality")]
)


class Layout(NamedTuple):
    count_bits: int
    site_bits: int
    other_bits: int  # 0 when every site has a slot
    width: int  # bytes
    preference: Ints  # site indices: lowest quality first, then highest index
    numbers: Ints  # from 1, by site. Sites alike in place and quality share one, as their vectors do


def build_layout(given: SwarmParameters) -> Layout:
    sites = len(given.site_qualities)
    count_bits, site_bits = given.agents.bit_length(), sites.bit_length()
    other_bits = count_bits if sites > SLOTS else 0
    bits = SLOTS * (site_bits + ORIENTED * count_bits) + ORIENTED * other_bits + 3 * count_bits
    _, first, kind = np.unique(_site_values(given), axis=0, return_index=True, return_inverse=True)
    preference = np.lexsort((-np.arange(sites), np.array(given.site_qualities)))
    return Layout(count_bits, site_bits, other_bits, (bits + 7) // 8, preference, first[kind] + 1)


def _site_values(given: SwarmParameters) -> NDArray[np.float32]:
    return np.column_stack([given.sites / _SCALE, given.site_qualities]).astype(np.float32)


def decode(given: SwarmParameters, codes: Bytes) -> NDArray[np.float32]:
    """Collective states [states, 54] from their codes."""
    layout = build_layout(given)
    bits = iter(np.unpackbits(np.ascontiguousarray(codes.T), axis=0, bitorder="little"))

    def take(width: int) -> NDArray[np.int16]:
        value = np.zeros(len(codes), np.int16)
        for place in range(width):
            value |= next(bits).astype(np.int16) << place
        return value

    table = np.zeros((len(STATES), SLOTS + 2, len(codes)), np.float32)
    values = np.vstack([np.array(_EMPTY_SLOT, np.float32), _site_values(given)])
    slots = []
    for slot in range(SLOTS):
        slots.append(values[take(layout.site_bits)])
        for state in range(ORIENTED):
            table[state, slot] = take(layout.count_bits)
    for state in range(len(STATES)):
        unslotted = take(layout.other_bits if state < ORIENTED else layout.count_bits)
        table[state, SLOTS + (state in (RECRUIT, OBSERVE))] = table[state, :SLOTS].sum(axis=0) + unslotted
    table /= given.agents
    return np.hstack([table.reshape(len(STATES) * (SLOTS + 2), -1).T, *slots])


def count_recruiters(given: SwarmParameters, agents: Floats) -> Ints:
    """[states, sites], from full states [states, agents, 5]."""
    sites, (state, agent) = len(given.site_qualities), np.nonzero(agents[..., STATE] == RECRUIT)
    cells = state * sites + agents[state, agent, SITE].astype(int)
    return np.bincount(cells, minlength=len(agents) * sites).reshape(-1, sites)
