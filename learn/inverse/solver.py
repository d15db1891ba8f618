"""Our default method: proposals from a mixture and from the rows, refined through the forward model."""

import numpy as np
import torch

from ..fitting import seeded
from .descent import descend
from .forward import ForwardModel
from .method import Arrays, Flags, Floats, Ints, Method, OnProgress, Rows, Settings, Training
from .mixture import Mixture
from .neighbours import nearest
from .pool import Domain, Pool, spread_out
from .verdicts import distinct, judge

_MODES = 4
_ROW_STARTS = 12
_NEAR_ROWS = 256  # enough to meet every branch of solutions, the steep ones too
_MOST_SCREENED = 20_000
_STEPS, _SHORT_STEPS = 12, 4
_CALM_SHARES = (0.1, 0.3, 1.0)
_POLISHES = 2
_RETREATS = 3
_LEAST_SD = 0.01
_FORWARD_SHARE = 0.85  # of the time to train


class Solver(Method):
    def __init__(self, rows: Rows, settings: Settings, arrays: Arrays) -> None:
        super().__init__(_usable(rows), settings, arrays)
        self.forward, self._mixture = ForwardModel(self.rows, arrays), Mixture(arrays)
        # In standard deviations, or an output with a long tail would count for next to nothing.
        self._weights = 1 / np.maximum(rows.y.std(axis=0), _LEAST_SD)

    @classmethod
    def train(cls, rows: Rows, settings: Settings, on_progress: OnProgress) -> Training:
        rows, rng = _usable(rows), np.random.default_rng(settings.seed)
        with seeded(settings.seed):
            forward = ForwardModel.train(rows, rng, lambda done: on_progress(done * _FORWARD_SHARE))
            mixture = Mixture.train(
                rows, rng, lambda done: on_progress(1 - (1 - done) * (1 - _FORWARD_SHARE))
            )
        return Training(
            {**forward.arrays, **mixture.arrays}, {**forward.curves, **mixture.curves}, forward.figures
        )

    def propose(self, targets: Floats, count: int) -> Floats:
        """A target with fewer than `count` solutions has its best in the spare places."""
        return self.choose(self.search(targets, Domain.box(self.rows.x.shape[1]), count), count)

    def choose(self, pool: Pool, count: int) -> Floats:
        return distinct(pool, judge(pool, self.forward).solutions, count)[0].x

    def search(self, targets: Floats, domain: Domain, count: int) -> Pool:
        """Enough points to choose `count` distinct ones from."""
        # Descent cannot cross from one level to another, so levels need more starts.
        starts = self._starts(
            targets, domain, max(_ROW_STARTS, 2 * count) * (1 if domain.continuous.all() else 3)
        )
        closest = starts[:, 0]
        goals, starts = np.repeat(targets, starts.shape[1], axis=0), starts.reshape(-1, starts.shape[2])
        x = self._descend(starts, goals, domain.free & domain.ordered, _STEPS)
        for _ in range(_RETREATS):
            if (far := self.forward.coverage.strayed(x) > 0).any():
                x[far] = (x[far] + starts[far]) / 2
        x = domain.admit(x)
        for _ in range(_POLISHES * self.forward.interpolates or any(domain.ordered & ~domain.continuous)):
            x = self.move(x, goals - self.forward.correction(x), domain)
        unmoved = (
            self._known(targets, domain, count) if self.rows.deterministic else self.assess(targets, closest)
        )
        return self.assess(targets, x) + unmoved

    def move(self, x: Floats, goals: Floats, domain: Domain, tilts: Floats | None = None) -> Floats:
        """A short way, until the networks predict the goals."""
        return domain.admit(self._descend(x, goals, domain.free & domain.continuous, _SHORT_STEPS, tilts))

    def assess(self, targets: Floats, x: Floats) -> Pool:
        """`x` has an equal number of points for each target in turn."""
        return Pool.of(targets, self._weights, x, **vars(self.forward.forecast(x)))

    def _descend(
        self, x: Floats, goals: Floats, free: Flags, steps: int, tilts: Floats | None = None
    ) -> Floats:
        weights = torch.from_numpy(self._weights)
        tilts = np.zeros((*goals.shape, x.shape[1])) if tilts is None else tilts * self._weights[:, None]
        return descend(
            lambda at: self.forward.mean(at) * weights, x, goals * self._weights, free, steps, tilts
        )

    def _starts(self, targets: Floats, domain: Domain, count: int) -> Floats:
        # By prediction, so that neither a lucky run nor the value of a pinned parameter misleads.
        x = np.unique(domain.admit(self.rows.sample(_MOST_SCREENED).x), axis=0)
        means, sds = self.forward.moments(x)
        near = x[self._nearest(means, targets, _NEAR_ROWS)]
        varied = spread_out(near, np.ones(near.shape[:2], np.bool_), count, 0, np.inf).clip(0)
        modes = self._mixture.modes(targets, _MODES)
        modes = domain.admit(modes.reshape(-1, x.shape[1])).reshape(modes.shape)
        starts = [np.take_along_axis(near, varied[..., None], 1), modes]
        # Of the many solutions that a noisy model may have, these lead to those that scatter least.
        for share in () if self.rows.deterministic else _CALM_SHARES:
            weights, calm = np.tile(self._weights, 2), np.hstack([targets, 0 * targets])
            starts.append(x[nearest(np.hstack([means, share * sds]) * weights, calm * weights, 1)[1]])
        return np.hstack(starts)

    def _nearest(self, y: Floats, targets: Floats, count: int) -> Ints:
        return nearest(y * self._weights, targets * self._weights, count)[1]

    def _known(self, targets: Floats, domain: Domain, count: int) -> Pool:
        """Stored rows, whose outcomes are certain. They win wherever the response is too jagged to learn."""
        rows = self.rows[(domain.free | (self.rows.x == domain.pins)).all(axis=1)]
        found = rows[self._nearest(rows.y, targets, 2 * count)]
        return Pool.of(
            targets, self._weights, found.x, found.y, np.zeros_like(found.y), np.zeros_like(found.y)
        )


def _usable(rows: Rows) -> Rows:
    """A repeat of a deterministic run says nothing new, and would leak into validation."""
    return rows[np.sort(np.unique(rows.x, axis=0, return_index=True)[1])] if rows.deterministic else rows
