"""`tracker.check`"""

import json
import os
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa

from tracker import limits
from tracker.showing.blocks import Result
from tracker.showing.progress import progress_bar
from tracker.showing.summaries import upkeep as summaries
from tracker.sim.contract import Batch, Model
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import MODELS, find_model
from tracker.store import checking
from tracker.store.connection import Damaged
from tracker.store.database import Store
from tracker.store.datasets import IMPORTED
from tracker.store.deliveries import take_in_leftovers
from tracker.store.overview import read_totals
from tracker.store.runs import stage
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from tracker.sim.user.model import UserModel

# Without a number of runs, each model gets this long, within these counts.
_SECONDS, _LEAST_RUNS, _MOST_RUNS = 2.0, 5, 10_000
_BATCH_RUNS = 256


@dataclass
class Check(Result):
    workspace: str
    ok: bool = True
    problems: list[str] = field(default_factory=list)
    runs: int = 0
    runs_replayed: int = 0
    runs_differing: list[int] = field(default_factory=list)  # their ids
    not_replayed: dict[str, str] = field(default_factory=dict)  # why, by model and version
    trainings: int = 0  # with fits

    describe = summaries.check


def check(
    *,
    runs: int | None = None,
    model: Any = None,
    seed: int = 0,
    workspace: PathLike | None = None,
    progress: bool = True,
) -> Check:
    """Verify the workspace, and replay a sample of each built-in model's runs, and of `model`'s.

    `runs` is the size of each sample, and `seed` picks it. By default a model gets two seconds.
    """
    if runs is not None:
        limits.whole_number("runs", runs, 0, limits.MAX_CHECKED_RUNS)
    seed, place = limits.whole_number("seed", seed, 0, limits.MAX_SEED), Workspace(workspace)
    result = Check(str(place.folder))
    with ExitStack() as stack:
        store = Store(place.store, until=stack)
        try:
            take_in_leftovers(store)
            with store.reading() as transaction:
                result.problems += checking.find_problems(transaction)
                result.runs = read_totals(transaction)["runs"]
                versions = checking.count_by_version(transaction)
        except Damaged as error:
            result.problems, versions = [str(error)], []
        models = {(each.name, each.version): each for each in MODELS.values()}
        if model is not None and versions and not (own := find_model(model, place.folder)).built_in:
            stack.callback(own.close)
            _recognise(store, cast("UserModel", own))
            models[own.name, own.version] = own
        for name, version, count in versions:
            if why := _obstacle(name, models.get((name, version)), {name for name, _ in models}):
                result.not_replayed[f"{name} version {version}"] = f"{count:,} runs: {why}"
            elif runs != 0:
                with store.reading() as transaction:
                    sample = checking.sample_runs(transaction, name, version, runs or _MOST_RUNS, seed)
                _replay(models[name, version], sample, runs is None, progress, result)
    if place.mlflow_database.exists():
        from tracker.tracking.upkeep import check_trainings

        result.trainings, problems = check_trainings(place)
        result.problems += problems
    elif any(place.artifacts.glob("*")) and not os.environ.get("MLFLOW_TRACKING_URI"):
        result.problems.append(f"{place.artifacts} holds models, but {place.mlflow_database} is missing.")
    result.ok = not result.problems
    return result


def _recognise(store: Store, model: "UserModel") -> None:
    from tracker.running.versions import settle_as_stored

    if not settle_as_stored(store, model):
        raise TrackerError(
            f"No stored runs are of {model.name} as it is now. Undo the edit, or leave it out."
        )


def _obstacle(name: str, model: Model | None, known: set[str]) -> str | None:
    if name == IMPORTED:
        return "they have no simulator"
    if model is None:
        return "the model has changed since" if name in known else f"add --model {name}"
    if not model.built_in and cast("UserModel", model).verdict.erratic:
        return "the model is not repeatable"
    return None


def _replay(model: Model, sample: pa.Table, timed: bool, progress: bool, result: Check) -> None:
    differing = _differing(model, sample[:1].to_pylist())  # not timed, as it may wait for the compiler
    done, size, deadline = 1, 1, time.monotonic() + (_SECONDS if timed else np.inf)
    with progress_bar(f"Replaying {model.name}", len(sample) - 1, "runs", progress and not timed) as bar:
        while done < len(sample) and (done < _LEAST_RUNS or time.monotonic() < deadline):
            began, part = time.monotonic(), sample[done : done + size].to_pylist()
            differing += _differing(model, part)
            done += len(part)
            bar.update(len(part))
            if time.monotonic() - began < 0.1:
                size = min(2 * size, _BATCH_RUNS)
    result.runs_replayed += done
    result.runs_differing += differing
    if differing:
        result.problems.append(
            f"{len(differing):,} of {done:,} replayed runs of {model.name} differ from what is stored, "
            f"such as run {differing[0]}. They were changed, or made on another kind of machine."
        )


def _differing(model: Model, runs: list[dict[str, Any]]) -> list[int]:
    """Their ids. Runs go together only if their starts and their trajectories are equally long."""
    groups: dict[tuple[int, int], list[dict[str, Any]]] = {}
    for run in runs:
        groups.setdefault((len(run["start"]), run["window"]), []).append(run)
    differing = []
    for (_, window), group in groups.items():
        ids, starts = (np.array([run[name] for run in group]) for name in ("run_id", "start"))
        batch = Batch([json.loads(run["parameters"]) for run in group], starts, np.arange(len(ids)), ids)
        compared = ["status", "steps", "outputs", *(["states", "ends"] if window else [])]
        again = stage(ids, ids, model.run(batch, window), window).select(compared).to_pylist()
        differing += [
            old["run_id"]
            for old, new in zip(group, again, strict=True)
            if new != {name: old[name] for name in new}
        ]
    return differing
