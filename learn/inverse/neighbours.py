"""The rows whose outputs are nearest a target."""

import numpy as np
from scipy.spatial import KDTree

from .method import Floats, Ints


def nearest(y: Floats, targets: Floats, count: int) -> tuple[Floats, Ints]:
    """Distances and places [targets, up to count], nearest first. A target's NaN matches anything."""
    ranks, given = range(1, min(count, len(y)) + 1), ~np.isnan(targets)
    distances, places = np.empty((len(targets), len(ranks))), np.empty((len(targets), len(ranks)), np.int64)
    for named in np.unique(given, axis=0) if ranks else []:
        alike = (given == named).all(axis=1)
        distances[alike], places[alike] = KDTree(y[:, named]).query(targets[alike][:, named], ranks)
    return distances, places
