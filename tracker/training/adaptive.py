"""The `adaptive` blend: a budget of simulated steps, spent in rounds on fresh starts.

After the first round, a small value network picks out the starts that seem nearest the threshold.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tracker.cases import Stream
from tracker.learn.fitting import threads
from tracker.learn.presets import ValueSettings
from tracker.learn.value_training import Course
from tracker.running.session import StateSession
from tracker.sampling.budget import LEAST_FAMILIES, Judge, Purse
from tracker.sampling.conditions import slow_threshold
from tracker.sampling.datasets import Dataset, Request, build_dataset, label_dataset
from tracker.sim.contract import Floats
from tracker.training.forecasts import forecast
from tracker.training.walks import walks_of

Guide = Callable[[StateSession, Dataset], Judge]

_ROUNDS = (0.2, 0.5, 1.0)  # the share of the budget spent by the end of each
_ORIGIN_SHARE = 0.1
_MOST_ORIGIN_RUNS = 50_000
_GUIDE = ValueSettings(hidden_channels=48, layers=2, batch_size=512, epochs=8)
_GUIDE_RUNS = 40_000  # at most: it has only to tell near from far


def rough_times(session: StateSession, dataset: Dataset, seed: int = 0) -> Callable[[Floats], Floats]:
    # Its seed and threads are fixed, so that a repeat picks the same starts and reuses their runs.
    with threads(1):
        network = Course(walks_of(session, dataset), _GUIDE).train_roughly(seed)

    def mean_times(starts: Floats) -> Floats:
        with threads(1):
            return forecast(network, session.model, session.world.parameters, starts).mean_time

    return mean_times


def near_threshold(session: StateSession, dataset: Dataset) -> Judge:
    mean_times, threshold = rough_times(session, dataset), slow_threshold(session)
    return lambda starts: -np.abs(np.log(mean_times(starts) / threshold))


def training_set(
    session: StateSession, wanted: Request, with_origin: bool, guide: Guide | None = near_threshold
) -> Dataset:
    """The dataset of any blend. Without a guide, `adaptive` takes fresh starts as they come.

    `with_origin` adds runs from the default start, which are of use only to `value`.
    """
    budget, worlds = wanted.blend.budget, wanted.blend.worlds
    if budget is None:
        return build_dataset(session, wanted)
    origin = _from_origin(session, budget) if with_origin and not worlds else None
    purse = Purse(session, wanted, budget, spent=origin.total_steps if origin else 0)
    judge, guided_by = None, 0
    # Among many worlds there is no one threshold to be near.
    for share in _ROUNDS[-1:] if worlds or guide is None else _ROUNDS:
        if guide and len(purse.costs) >= LEAST_FAMILIES and guided_by < _GUIDE_RUNS:
            cases, families = purse.bought(max(_GUIDE_RUNS // wanted.runs, LEAST_FAMILIES))
            judge = guide(session, label_dataset(session, wanted, cases, families, listed=False))
            guided_by = len(cases) * wanted.runs
        purse.spend(share, judge)
    return replace(label_dataset(session, wanted, *purse.bought(), listed=not worlds), origin=origin)


def _from_origin(session: StateSession, budget: int) -> Dataset | None:
    """Fresh starts are rarely as calm as the early part of a real run, which users ask about most."""
    case, purpose, steps = session.default_case(), "train_origin", int(_ORIGIN_SHARE * budget)
    # As many as could all time out; their mean then says how many more the share pays for.
    trial = min(steps // session.model.step_limit(session.world.parameters), _MOST_ORIGIN_RUNS)
    if trial < LEAST_FAMILIES:
        return None
    labels = session.measure(case, purpose, trial, 0, "Running from the origin")
    if labels.known.all():
        runs = min(int(steps / max(labels.mean_time[0], 1)), 30 * trial, _MOST_ORIGIN_RUNS)
        labels = session.measure(case, purpose, runs, 0, "Running from the origin")
    if not labels.known.all():
        return None
    return Dataset("origin", case, np.zeros(1, np.int64), labels, Stream(session.seed, purpose), runs, 0)
