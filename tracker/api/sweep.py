"""`tracker.sweep`"""

from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

import numpy as np

from tracker import limits
from tracker.api.dataset import Dataset, check_name, check_plot, fields_of
from tracker.axes import Axis, GivenAxes, parse_axes
from tracker.cases import Cases, Stream, World
from tracker.running.runner import Cost
from tracker.running.session import Options, Session
from tracker.running.shards import GivenShard
from tracker.showing.summaries import datasets as summaries
from tracker.sim.contract import Parameters
from tracker.sim.inputs import TrackerError, choose, normalise
from tracker.store.datasets import Points, add_dataset
from tracker.sweeps.designs import DESIGNS, design_points
from tracker.workspace import PathLike

_PURPOSE = "sweep"
_TRIAL_POINTS = 24


@dataclass(frozen=True)
class Sweep(Dataset, Cost):
    notes: list[str]  # on the model: what has changed, and what its trial showed
    plot: str | None = None

    describe = summaries.sweep


def sweep(
    name: str,
    *,
    points: int = 100,
    vary: GivenAxes | None = None,
    design: str = "uniform",
    runs: int = 1,
    plot: PathLike | bool = True,
    shard: GivenShard = None,
    **options: Unpack[Options],
) -> Sweep:
    """Run a model over parameter space, and keep the runs as the dataset `name`.

    `vary={"rate": (0.1, 10, "log"), "rule": ["a", "b"]}`: a tuple is a range, and a list gives the values.
    Without it, a built-in model varies its usual parameters. `design` is uniform, lhs, sobol or grid.
    `shard="2/8"` does the second of eight shares of the points, and draws no plot.
    """
    name = check_name(name)
    design = choose("design", "lhs" if normalise(design).startswith("latin") else design, DESIGNS)
    limits.check_size(points, runs, start_width=1, noun="points")
    target = None if isinstance(plot, bool) else check_plot(plot)
    with Session("sweep", shard=shard, **options) as session:
        model, stream, axes = session.model, Stream(session.seed, _PURPOSE), _axes(session, vary)
        if points * (len(model.defaults) + len(axes)) > limits.MAX_POINT_VALUES:
            raise TrackerError(f"Points × parameters is past the limit of {limits.MAX_POINT_VALUES:,}.")
        axes = [_typed(session, axes, axis) for axis in axes]
        parameters = _resolved(session, axes, design_points(design, axes, points, stream.id))
        # Scattered, so that a grid's first corner does not stand for the whole in the trial or the time left.
        order = np.random.default_rng(0).permutation(len(parameters))
        session.admit([parameters[at] for at in ([0] if design != "grid" else []) + [*order[:_TRIAL_POINTS]]])
        limits.check_size(len(parameters), runs, len(model.own_start(parameters[order[0]])), noun="points")
        chosen = Points.of(Cases.across([World(model, each) for each in parameters]), int(runs))
        if len(order := order[session.shard.holds(order)]):
            share = chosen.share(order) if session.shard.count > 1 else None
            session.runner.ensure(
                chosen.cases[order], stream, chosen.totals[order], 0, f"Sweeping {name}", share
            )
        with session.store.writing() as transaction:
            stored = add_dataset(transaction, name, f"{design} sweep", axes, chosen, stream, np.sort(order))
    result = Sweep(
        **fields_of(stored, session.workspace), **asdict(session.runner.cost()), notes=session.notes
    )
    return replace(result, plot=result.save_plot(target)) if plot and not result.points_missing else result


def _axes(session: Session, vary: GivenAxes | None) -> list[Axis]:
    model = session.model
    usual = {name: bounds for name, bounds in model.ranges.items() if name not in session.given}
    if not (axes := parse_axes(model, vary or usual)):
        raise TrackerError(
            f"Say what to vary, as in --vary name=0:1. The parameters of {model.name} are: "
            f"{', '.join(model.defaults) or 'none'}."
        )
    for axis in axes:
        if axis.name in session.set:
            raise TrackerError(f"{axis.name} is both set and varied. Keep one.")
    return axes


def _typed(session: Session, axes: list[Axis], axis: Axis) -> Axis:
    """With its levels as the model takes them, and not as they were typed."""
    if axis.levels is None:
        return axis
    others = [each for each in axes if each is not axis]
    corner = [each.levels[0] if each.levels else each.low for each in others]
    worlds = _resolved(session, [*others, axis], [(*corner, level) for level in axis.levels])
    return replace(axis, levels=list({repr(each[axis.name]): each[axis.name] for each in worlds}.values()))


def _resolved(session: Session, axes: list[Axis], points: list[tuple[Any, ...]]) -> list[Parameters]:
    names, resolved = [axis.name for axis in axes], list[Parameters]()
    try:
        for point in points:
            resolved.append(session.model.resolve({**session.given, **dict(zip(names, point, strict=True))}))
    except TrackerError as error:
        place = ", ".join(f"{name}={value}" for name, value in zip(names, point, strict=True))
        raise TrackerError(f"At {place}: {error}") from None
    return resolved
