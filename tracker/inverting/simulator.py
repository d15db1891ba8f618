"""Runs a dataset's model at suggested points, and stores the runs."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tracker.cases import Cases, Stream, World
from tracker.inverting.examples import Examples
from tracker.running.session import Session
from tracker.sim.contract import Floats, Ints
from tracker.sim.inputs import TrackerError
from tracker.store.labels import mean_outputs


@dataclass(frozen=True)
class Simulator:
    session: Session
    examples: Examples
    purpose: str = "search"

    def __call__(self, x: Floats, runs: Ints) -> Floats:
        """The scaled means of each point's first `runs` replicates: NaN if one fails or is refused."""
        worlds = [self.world(point) for point in self.examples.space.points(x)]
        outputs = np.full((len(x), len(self.examples.dataset.outputs)), np.nan)
        if not len(allowed := np.flatnonzero([world is not None for world in worlds])):
            return outputs
        cases, runs = Cases.across([world for world in worlds if world]), runs[allowed]
        # Where a point comes up twice, the runner heeds the first.
        order = np.argsort(-runs, kind="stable")
        self.session.runner.ensure(cases[order], self.stream, runs[order], 0, "Simulating")
        with self.session.store.reading() as transaction:
            for count in np.unique(runs).tolist():
                alike = runs == count
                found = mean_outputs(transaction, cases.ids[alike], self.stream, count, outputs.shape[1])
                outputs[allowed[alike]] = found
        return self.examples.scale.scaled(outputs)

    @property
    def stream(self) -> Stream:
        return Stream(self.session.seed, self.purpose)

    def world(self, point: dict[str, object]) -> World | None:
        with suppress(TrackerError):
            return World(self.session.model, self.session.model.resolve({**self.examples.fixed, **point}))
        return None


def require_maker(session: Session, examples: Examples) -> None:
    """Refuses any model but the one that made the dataset."""
    dataset = examples.dataset
    model, again = session.model, f"Sweep {dataset.name} again"
    if model.name != dataset.model:
        raise TrackerError(
            f"{dataset.name} was made by {dataset.model}, not by {model.name}. Name that model."
        )
    try:
        session.admit([model.resolve(examples.first_parameters)])
    except TrackerError as error:
        raise TrackerError(f"{model.name} no longer runs as it did. {error} {again}.") from None
    if model.version != dataset.version:
        raise TrackerError(
            f"{model.name} has changed since {dataset.name} was made. {again}, or undo the edit."
        )
    session.runner.model_works = True
