"""One model's training rows and targets, with the means to train on them and to judge an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracker.cases import SCORING
from tracker.inverting.examples import Examples
from tracker.inverting.fits import fit_and_log
from tracker.inverting.simulator import Simulator
from tracker.learn.inverse.catalogue import DEFAULT
from tracker.learn.inverse.method import Floats, Method, Rows, Settings
from tracker.learn.inverse.paper_networks import Kind, Networks, train_networks
from tracker.learn.inverse.scores import output_differences
from tracker.running.session import Session
from tracker.studies.demonstration.plan import FOLDS, Plan
from tracker.tracking.backend import Backend


@dataclass(frozen=True)
class Bench:
    session: Session
    plan: Plan
    settings: Settings
    tags: Mapping[str, str]  # of its MLflow runs
    training: Examples
    held: Rows  # which guide nothing

    @property
    def targets(self) -> Floats:
        return self.held.y[: self.plan.targets]

    @cached_property
    def all_rows(self) -> Rows:
        rows = self.training.rows
        return replace(rows, x=np.vstack([rows.x, self.held.x]), y=np.vstack([rows.y, self.held.y]))

    @property
    def search(self) -> Simulator:
        return Simulator(self.session, self.training)

    def judge(self, x: Floats, targets: Floats | None = None) -> Floats:
        """Output Differences [targets, runs], from runs that had no part in choosing `x`."""
        fresh = Simulator(self.session, self.training, SCORING)
        runs = 1 if self.held.deterministic else self.plan.judging_runs
        return output_differences(x, self.targets if targets is None else targets, fresh, runs)

    def ours(self, size: int | None = None) -> Method:
        examples = replace(self.training, rows=self.training.rows[:size])
        backend = Backend(self.session.workspace)
        return fit_and_log(backend, examples, DEFAULT, self.settings, False, self.tags)[1].method

    def networks(
        self, kind: Kind, forward: Networks | None = None, size: int | None = None, alpha: float = 0
    ) -> Networks:
        """Ten on the same rows, since one in a few never learns, and that is luck."""
        rows = self.training.rows[:size]
        return train_networks(
            kind, rows, [np.arange(len(rows))] * FOLDS, replace(self.settings, alpha=alpha), forward
        )

    def suggestions(self, networks: Networks, count: int = 1) -> Floats:
        """Each of the ten answers a tenth of the targets."""
        parts = enumerate(np.array_split(self.targets, FOLDS))
        return np.vstack([networks.suggest(fold, part, count, self.settings.seed) for fold, part in parts])
