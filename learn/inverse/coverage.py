"""Where in parameter space the rows can speak for the model."""

import numpy as np
import torch
from scipy.spatial import KDTree

from .method import Floats, Rows

MOST_TREE_WIDTH = 8  # parameters, past which a tree is slower than trying every row
_MOST_WIDE_ROWS = 10_000
_PROBES = 2_000
_REACH = 1.5
_VOTERS = 3
_MOST_GRID_VALUES = 30


class Coverage:
    def __init__(self, rows: Rows) -> None:
        self._tree = KDTree(np.unique(searchable(rows).x, axis=0))
        gaps = self._tree.query(probes(self._tree.data), [2])[0]
        self.spacing, self._reach = np.median(gaps), _REACH * np.quantile(gaps, 0.99)
        # Finished runs first, so that a place tells how a run went.
        self._finished = len(rows)
        self._all = KDTree(np.vstack([rows.x, rows.failed])) if rows.failed is not None else None
        values = enumerate(map(np.unique, self._tree.data.T))
        self._grid = {at: each for at, each in values if len(each) <= min(_MOST_GRID_VALUES, len(rows) / 2)}

    def strayed(self, x: Floats) -> Floats:
        """0 among the rows. 1 at twice the distance that they vouch for, or where most runs fail."""
        if x.shape[1] > MOST_TREE_WIDTH:
            rows = torch.tensor(self._tree.data, dtype=torch.float32)
            parts = torch.from_numpy(x).float().split(2**24 // len(rows) + 1)
            distances = torch.cat([torch.cdist(part, rows).amin(dim=1) for part in parts]).numpy()
        else:
            distances = self._tree.query(x)[0]
        failing = (
            self._all is not None and (self._all.query(x, _VOTERS)[1] >= self._finished).mean(axis=1) > 0.5
        )
        return np.maximum(distances / self._reach - 1, failing)

    def on_grid(self, x: Floats) -> Floats:
        """Each parameter that has only a few values in the rows, at the nearest of them."""
        x = x.copy()
        for at, values in self._grid.items():
            x[:, at] = values[np.abs(x[:, [at]] - values).argmin(axis=1)]
        return x


def searchable(rows: Rows) -> Rows:
    """Few enough for their neighbours to be found quickly."""
    if rows.x.shape[1] <= MOST_TREE_WIDTH or len(rows) <= _MOST_WIDE_ROWS:
        return rows
    return rows.sample(_MOST_WIDE_ROWS)


def probes(x: Floats) -> Floats:
    """Enough of the rows for an estimate."""
    return x[:: len(x) // _PROBES + 1]
