"""A plain function. Its keywords are the parameters, and it imports nothing of tracker's.

tracker sweep wealth --model examples/function.py:exchange --vary saving=0:0.9 --vary people=50:500
"""

import numpy as np


def exchange(rng, saving=0.5, people=200, steps=100):
    """People meet in pairs, keep a share of their money, and split the rest at random."""
    money, pairs = np.ones(people), people // 2
    for _ in range(steps):
        left, right = rng.permutation(people)[: 2 * pairs].reshape(2, pairs)
        pot = (1 - saving) * (money[left] + money[right])
        share = rng.random(pairs)
        money[left] = saving * money[left] + share * pot
        money[right] = saving * money[right] + (1 - share) * pot
    gini = np.abs(money[:, None] - money).mean() / 2
    return {"gini": gini, "richest": money.max()}
