"""The paper's networks as methods, each trained on all the rows as a single fold."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from .method import Floats, Method, OnProgress, Rows, Settings, Training
from .neighbours import nearest
from .paper_networks import Design, Kind, Networks, train_networks

_SAVED = ("weights", "centres", "spreads")


class _NetworkMethod(Method):
    uses: ClassVar[tuple[str, ...]] = ("epochs",)
    stages: ClassVar[tuple[Kind, ...]]

    @classmethod
    def train(cls, rows: Rows, settings: Settings, on_progress: OnProgress) -> Training:
        # The last stage is the largest, and its refusal should not wait for the first to train.
        cls._design(rows).check_cost(len(rows), settings.epochs)
        curves: dict[str, list[float]] = {}
        networks, figures = None, {}
        for stage, kind in enumerate(cls.stages):

            def report(share: float, stage: int = stage) -> None:
                on_progress((stage + share) / len(cls.stages))

            networks = train_networks(kind, rows, [np.arange(len(rows))], settings, networks, report)
            curves |= {f"{name}/{kind}": curve[0].tolist() for name, curve in networks.curves.items()}
            figures[f"mse/{kind}"] = networks.mse(0, rows, settings.seed)
        return Training({name: getattr(networks, name) for name in _SAVED}, curves, figures)

    def propose(self, targets: Floats, count: int) -> Floats:
        return self._networks.suggest(0, targets, count, self.settings.seed)

    @classmethod
    def _design(cls, rows: Rows) -> Design:
        return Design(cls.stages[-1], rows.x.shape[1], rows.y.shape[1])

    @cached_property
    def _networks(self) -> Networks:
        weights, centres, spreads = (self.arrays[name] for name in _SAVED)
        return Networks(self._design(self.rows), weights, centres, spreads)


class Forward(_NetworkMethod):
    stages = ("fm",)

    def propose(self, targets: Floats, count: int) -> Floats:
        """The rows whose predicted outputs are nearest the target."""
        return self.rows.x[nearest(self._networks.predict(0, self.rows.x), targets, count)[1]]


class Reverse(_NetworkMethod):
    stages = ("rm",)


class ReverseThroughForward(_NetworkMethod):
    stages = ("fm", "rm_fm")


class Variational(_NetworkMethod):
    uses = ("epochs", "alpha")
    stages = ("fm", "variational")
