"""A function of 20 parameters and 5 outputs, which is far past any grid."""

import numpy as np

A, B = np.random.default_rng(0).standard_normal((2, 5, 20)) / np.sqrt(20)
RANGES = {f"x{place:02}": (-1.0, 1.0) for place in range(20)}


def twenty(**parameters):
    x = np.array([parameters[name] for name in RANGES])
    return {f"y{place}": value for place, value in enumerate(np.tanh(A @ x) + 0.3 * np.sin(B @ x))}
