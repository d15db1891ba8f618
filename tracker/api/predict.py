"""`tracker.predict`"""

import shlex
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from tracker.cases import World
from tracker.running.session import Options, StateSession
from tracker.sampling.conditions import SPLITS, fresh_starts
from tracker.sampling.start_files import read_starts
from tracker.showing.blocks import Result
from tracker.showing.summaries import learning as summaries
from tracker.sim.inputs import TrackerError
from tracker.tables.sheets import TableSource
from tracker.tracking.backend import Backend
from tracker.tracking.models import WEIGHTS, LoggedModel, value_model, value_models

if TYPE_CHECKING:
    import pandas as pd

    from tracker.learn.value import ValueNetwork


@dataclass(frozen=True)
class StartPrediction:
    start: int | str  # its name in the file
    mean_time: float
    p_slow: float  # the chance that its true mean time is above `slow_threshold`
    p_success: float  # the chance that a run ends in success
    unfamiliar: bool  # unlike the training data, so its figures deserve less trust
    slow_threshold: float


@dataclass(frozen=True)
class Prediction(Result):
    mlflow_run_id: str
    columns: dict[str, NDArray[Any]]  # an array for each field of a result

    describe = summaries.predict

    @cached_property
    def results(self) -> list[StartPrediction]:
        columns = [column.tolist() for column in self.columns.values()]
        return list(map(StartPrediction, *columns, strict=True))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns).infer_objects()


def predict(
    starts: TableSource | None = None, *, run: str | None = None, **options: Unpack[Options]
) -> Prediction:
    """Predict for each start of a file or DataFrame, or for the model's default start, without simulating.

    `run` is the MLflow id of a value model. Default: the latest that was trained on these parameters.
    """
    with StateSession("predict", **options) as session:
        return _predict(session, starts, run, options.get("slow_threshold"))


def _predict(
    session: StateSession, starts: TableSource | None, run: str | None, slow_threshold: float | None
) -> Prediction:
    named = read_starts(session, starts)
    logged = _choose_model(session, [group.world for group in named.groups], run)
    network = _load(session, logged)

    from tracker.training.forecasts import forecast

    columns = {each.name: np.empty(len(named.names), each.type) for each in fields(StartPrediction)[1:]}
    for group in named.groups:
        said = forecast(network, session.model, group.world.parameters, group.starts)
        threshold = slow_threshold or _threshold(session, network, logged, group.world)
        found = {
            **vars(said),
            "p_slow": network.p_slow(said.mean_time, threshold),
            "slow_threshold": threshold,
        }
        for name, column in columns.items():
            column[group.places] = found[name]
    return Prediction(logged.mlflow_run_id, {"start": np.array(named.names, object), **columns})


def _choose_model(session: StateSession, worlds: list[World], run: str | None) -> LoggedModel:
    backend = Backend(session.workspace)
    candidates = value_models(backend) if run is None else [value_model(backend, run)]
    refusals = []
    for logged in candidates:
        objections = [(world, cause) for world in worlds if (cause := logged.objection(session.model, world))]
        if not objections:
            return logged
        refusals.append(objections[0])
    problem = "No value model has been trained."
    if refusals:
        world, cause = refusals[0]
        subject = "the latest value model" if run is None else f"run {run}"
        problem = f"The world ({world}) is outside those that {subject} knows: {cause}."
    raise TrackerError(f"{problem} Train one with: {_training_command(session, worlds)}")


def _training_command(session: StateSession, worlds: list[World]) -> str:
    words = ["tracker", "train", "--arch", "value", "--blend", "adaptive"]
    if not session.model.built_in:
        words += ["--model", session.model_option]
    for name, first in worlds[0].parameters.items():
        values = [world.parameters[name] for world in worlds]
        if any(value != first for value in values):
            words += ["--vary", f"{name}={min(values)}:{max(values)}"]
        elif name in worlds[0].changes:
            words += ["--set", f"{name}={worlds[0].changes[name]}"]
    if session.workspace.named:
        words += ["--workspace", str(session.workspace.folder)]
    return shlex.join(words)


def _load(session: StateSession, logged: LoggedModel) -> "ValueNetwork":
    from safetensors import SafetensorError
    from safetensors.torch import load

    from tracker.learn.value import ValueNetwork

    try:
        return ValueNetwork.restore(
            load(Backend(session.workspace).read_artifact(logged.mlflow_run_id, WEIGHTS))
        )
    except SafetensorError, KeyError, RuntimeError, OSError:
        raise TrackerError(
            f"The weights of run {logged.mlflow_run_id} are missing or damaged. Train the model again."
        ) from None


def _threshold(session: StateSession, network: "ValueNetwork", logged: LoggedModel, world: World) -> float:
    """As in training, but with predictions in place of the runs that would find a median."""
    from tracker.training.forecasts import forecast

    if world.id == logged.home_id:
        return logged.slow_threshold
    if customary := session.model.slow_threshold(world.parameters):
        return customary
    starts = fresh_starts(session, world, "random", "train", np.arange(SPLITS["train"].starts))
    return float(np.median(forecast(network, session.model, world.parameters, starts).mean_time))
