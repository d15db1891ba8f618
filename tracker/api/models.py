"""`tracker.models`"""

from dataclasses import dataclass
from typing import Any

from tracker.running.session import Session
from tracker.showing.blocks import Result
from tracker.showing.summaries import datasets as summaries
from tracker.sim.contract import Model, Parameters, StateModel
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import MODELS
from tracker.store.database import Store
from tracker.store.versions import list_versions
from tracker.workspace import PathLike, Workspace


@dataclass(frozen=True)
class ModelInfo:
    name: str
    summary: str
    parameters: dict[str, Any]  # with their defaults
    ranges: dict[str, tuple[float, float]]  # what a sweep varies by default
    outputs: list[str] | None  # None for a model that cannot run until it is given parameters
    conditions: list[str]  # for `sample`, `graph` and `train`


@dataclass(frozen=True)
class Models(Result):
    models: list[ModelInfo]
    stored: list[dict[str, Any]]  # each version of your own models in the workspace

    describe = summaries.models


def models(
    model: Any = None, *, parameters: Parameters | None = None, workspace: PathLike | None = None
) -> Models:
    """List the built-in models, or describe one model. Your own has a trial, to find its outputs."""
    store, stored = Store(Workspace(workspace).store), []
    if store.exists():
        with store.reading() as transaction:
            stored = list_versions(transaction)
    if model is None:
        return Models([_describe(each) for each in MODELS.values()], stored)
    with Session("models", workspace, model, parameters=parameters) as session:
        try:
            resolved = session.model.resolve(session.given)
        except TrackerError:
            if parameters:
                raise
        else:
            session.admit([resolved])
        return Models(
            [_describe(session.model)], [row for row in stored if row["model"] == session.model.name]
        )


def _describe(model: Model) -> ModelInfo:
    outputs = list(model.outputs) if hasattr(model, "outputs") else None
    conditions = list(model.conditions) if isinstance(model, StateModel) else []
    return ModelInfo(model.name, model.summary, dict(model.defaults), dict(model.ranges), outputs, conditions)
