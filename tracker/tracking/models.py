"""Finds a logged value model or fit, and fetches its files."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from mlflow.entities import Run

from tracker.cases import World
from tracker.sampling.worlds import Ranges, Worlds, describe_ranges
from tracker.sim.contract import StateModel
from tracker.sim.inputs import TrackerError
from tracker.tracking.backend import Backend

WEIGHTS = "weights.safetensors"
TREES = "trees.skops"
ANSWERS = "answers.json"
STUDY_TAG = "tracker.study"
_MOST_SEARCHED = 1000


@dataclass(frozen=True)
class LoggedModel:
    mlflow_run_id: str
    home: str  # the world that it was scored in
    home_id: int
    ranges: Ranges
    fixed_id: int
    model: str
    model_version: str
    outlook_version: str
    slow_threshold: float  # in its home world

    def objection(self, model: StateModel, world: World) -> str | None:
        """Why it cannot speak for this world, if it cannot."""
        if (model.name, model.version) != (self.model, self.model_version):
            return f"it was trained on version {self.model_version} of {self.model}"
        if model.outlook_version != self.outlook_version:
            return "it was trained on the inputs of another version of tracker"
        worlds = Worlds(world, self.ranges)
        if worlds.fixed_id != self.fixed_id:
            ranges = f", with {describe_ranges(self.ranges)}" if self.ranges else ""
            return f"it was trained in the world ({self.home}){ranges}"
        if name := worlds.stray():
            lengths = model.list_lengths.get(name)
            count = f", and {lengths[0]} to {lengths[1]} of them" if lengths else ""
            return f"it was trained with {describe_ranges({name: self.ranges[name]})}{count}"
        return None


def value_models(backend: Backend) -> list[LoggedModel]:
    """Newest first. A study's are left out: many are starved of data on purpose."""
    runs = backend.finished_runs(_MOST_SEARCHED, "params.arch = 'value'")
    return [_logged_model(run) for run in runs if STUDY_TAG not in run.data.tags]


def value_model(backend: Backend, run_id: str) -> LoggedModel:
    run_id = str(run_id).strip().lower()
    found = re.fullmatch(r"\w+", run_id) and backend.finished_runs(1, f"attributes.run_id = '{run_id}'")
    if not found:
        raise TrackerError(
            f"No finished training has the id {run_id!r}. `tracker compare --json` lists them."
        )
    if (arch := found[0].data.params["arch"]) != "value":
        raise TrackerError(f"Run {run_id} trained {arch}. Only a model from --arch value can predict.")
    return _logged_model(found[0])


def latest_fit(backend: Backend, parameters: Mapping[str, str]) -> str | None:
    """The id of the newest that was logged with these parameters."""
    found = backend.fits(1, " AND ".join(f"params.`{name}` = '{parameters[name]}'" for name in parameters))
    return found[0].info.run_id if found else None


def _logged_model(run: Run) -> LoggedModel:
    given = run.data.params
    return LoggedModel(
        mlflow_run_id=run.info.run_id,
        home=given["world"],
        home_id=int(given["world_id"]),
        ranges={name: (low, high) for name, (low, high) in json.loads(given["vary"]).items()},
        fixed_id=int(given["fixed_parameters_id"]),
        model=given["model"],
        model_version=given["version.model"],
        outlook_version=given["version.outlook"],
        slow_threshold=float(given["slow_threshold"]),
    )
