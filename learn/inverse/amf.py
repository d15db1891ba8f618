"""AMF+ (Budhraja and Oates): average the points where a regression on a grid meets the target.

Its last step, which simulates several repeats and keeps the best, is the caller's.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import combinations
from math import ceil, comb

import numpy as np

from tracker.compiling import cached

from .baselines import streams
from .method import Floats, Method, OnProgress, Refusal, Rows, Settings, Training
from .neighbours import nearest

MOST_EDGES = 20_000_000  # the authors' largest grid has 2.5 million
_FEWEST_KNOTS = 5
_NEIGHBOURS = 5
_BLOCK = 256
_ROW_BITS = 0xFFF  # room for far more rows than a regression uses
_EXACT = 1e-24  # the least squared error, so that an exact hit has a finite weight


@dataclass(frozen=True)
class Sizes:
    nearest: int  # N, the rows nearest the target
    fitted: int  # T, those of them that the regression uses
    knots: int  # G, along each parameter

    @classmethod
    def of(cls, rows: Rows) -> Sizes:
        """The authors' sizes for their model of the same shape. Raises `Refusal`."""
        n, m = rows.x.shape[1], rows.y.shape[1]
        if n == 1 or (n == 2 and (m == 1 or rows.deterministic)):
            return cls(2700, 200, 300)
        if n == 2:
            return cls(1300, 300, 55)
        for knots in range(40, _FEWEST_KNOTS - 1, -1):
            edges = (knots - 1) ** n * 2 * comb(2**n - 1, 2)
            if edges <= MOST_EDGES:
                return cls(430, 330, knots)
        raise Refusal(
            f"AMF+ cannot search {n} dimensions: its coarsest grid has {knots}^{n} = "
            f"{Decimal(knots**n):.2g} knots and {Decimal(edges):.2g} edges, and the limit is "
            f"{MOST_EDGES:,} edges. Use another method, or vary fewer parameters."
        )


class Grid:
    """Knots across the unit box. Each cell has two corner sets: without its lowest corner, or its highest."""

    def __init__(self, knots: int, n: int) -> None:
        self.points = np.ascontiguousarray(np.indices((knots,) * n).reshape(n, -1).T) / (knots - 1)
        self._lowest = np.flatnonzero((self.points < 1).all(axis=1))  # each cell's lowest knot
        self._corners = knots ** np.arange(n)[::-1] @ np.indices((2,) * n).reshape(n, -1)  # from the lowest
        # With one parameter a set is a single corner, and has no edges.
        pairs = np.array(list(combinations(range(2**n - 1), 2)), np.int64).reshape(-1, 2).T
        self._starts, self._ends = np.stack([pairs + 1, pairs], axis=1)  # corners [sets, edges]

    def crossings(self, gaps: Floats, rng: np.random.Generator) -> Floats:
        """Points [some, n] where an output's gap [m, knots] to the target is zero, pruned and thinned."""
        sides = (gaps > 0).astype(np.int8) - (gaps < 0)
        sides = sides.take(self._corners[:, None] + self._lowest, axis=1)  # [m, corners, cells]
        cells = np.flatnonzero((sides != sides[:, :1]).any(axis=(0, 1)))
        sides = sides.take(cells, axis=2)
        crossed = sides.take(self._starts, axis=1) != sides.take(
            self._ends, axis=1
        )  # [m, sets, edges, cells]

        shared = crossed.all(axis=0)
        if shared.any():
            counts = shared.sum(axis=1, keepdims=True)
            crossed &= shared & (counts >= counts[counts > 0].mean())

        found = np.flatnonzero(crossed)
        m, n = len(gaps), self.points.shape[1]
        kept = rng.choice(found, ceil(len(found) / m**n), replace=False)
        output, corner_set, edge, cell = np.unravel_index(kept, crossed.shape)
        start, end = (
            self._lowest[cells[cell]] + self._corners[corner[corner_set, edge]]
            for corner in (self._starts, self._ends)
        )
        along = gaps[output, start] / (gaps[output, start] - gaps[output, end])
        return self.points[start] + along[:, None] * (self.points[end] - self.points[start])


class AmfPlus(Method):
    @classmethod
    def train(cls, rows: Rows, settings: Settings, on_progress: OnProgress) -> Training:
        """Nothing is learnt until a target is known."""
        return Training({}, {}, {"knots": Sizes.of(rows).knots})

    def propose(self, targets: Floats, count: int) -> Floats:
        """`count` independent repeats, in no order of merit."""
        sizes, answers = Sizes.of(self.rows), np.empty((len(targets), count, self.rows.x.shape[1]))
        nearby, rngs = nearest(self.rows.y, targets, sizes.nearest)[1], streams(self.settings.seed, targets)
        for repeats, target, near, rng in zip(answers, targets, nearby, rngs, strict=True):
            named = ~np.isnan(target)
            for answer in repeats:
                sample = self.rows[rng.permutation(near)[: sizes.fitted]]
                answer[:] = self._answer(sample.x, sample.y[:, named] - target[named], rng)
        return answers.clip(0, 1)

    @cached_property
    def _grid(self) -> Grid:
        return Grid(Sizes.of(self.rows).knots, self.rows.x.shape[1])

    def _answer(self, x: Floats, row_gaps: Floats, rng: np.random.Generator) -> Floats:
        x, row_gaps = np.ascontiguousarray(x), np.ascontiguousarray(row_gaps)
        gaps = regress(x, row_gaps, self._grid.points)
        points = self._grid.crossings(gaps, rng)
        if len(points) == 0:
            # A whole region shares the closest prediction, and its first knot would be at the rim.
            errors = (gaps**2).sum(axis=0)
            return self._grid.points[rng.choice(np.flatnonzero(errors <= errors.min() * (1 + 1e-9)))]
        errors = (regress(x, row_gaps, points) ** 2).sum(axis=0)
        return np.average(points, axis=0, weights=1 / np.maximum(errors, _EXACT))


@cached(fastmath=True)
def regress(x: Floats, y: Floats, points: Floats) -> Floats:
    """The mean [m, points] of `y` at the five rows of `x` nearest each point. Ties go to the earlier row.

    A block of points meets every row with no branch, which is several times faster than a tree this small.
    """
    means, count = np.zeros((y.shape[1], len(points))), min(_NEIGHBOURS, len(x))
    block, squares = np.empty((x.shape[1], _BLOCK)), np.empty(_BLOCK)
    # Positive floats sort as their bits do, so a key is a squared distance with a row in its last bits.
    bits, closest = squares.view(np.int64), np.empty((_NEIGHBOURS, _BLOCK), np.int64)
    for start in range(0, len(points), _BLOCK):
        size = min(_BLOCK, len(points) - start)
        block[:, :size], closest[:] = points[start : start + size].T, np.iinfo(np.int64).max
        for row in range(len(x)):
            squares[:] = 0
            for axis in range(x.shape[1]):
                value = x[row, axis]
                for point in range(size):
                    squares[point] += (block[axis, point] - value) ** 2
            for point in range(size):
                key = bits[point] & ~_ROW_BITS | row
                for rank in range(_NEIGHBOURS):
                    held = closest[rank, point]
                    closest[rank, point], key = min(held, key), max(held, key)
        for output in range(len(means)):
            for point in range(size):
                total = 0.0
                for rank in range(count):
                    total += y[closest[rank, point] & _ROW_BITS, output]
                means[output, start + point] = total / count
    return means
