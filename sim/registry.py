"""Finds a model: a built-in one by name, or the user's own."""

from pathlib import Path
from typing import Any

from .classics import CLASSICS
from .contract import Model, PictureModel, StateModel
from .hub_swarm.model import HubSwarm
from .inputs import TrackerError, choose

MODELS: dict[str, Model] = {model.name: model for model in [HubSwarm(), *CLASSICS]}
DRAWN = {name: model for name, model in MODELS.items() if isinstance(model, StateModel | PictureModel)}


def find_model(given: Any, workspace: Path = Path(), timeout: float | None = None) -> Model:
    """`given` is a name, FILE.py:OBJECT, MODULE:OBJECT, or the object itself."""
    if not isinstance(given, str) or ":" in given or "." in given:
        from .user.opening import open_user_model

        return open_user_model(given, workspace, timeout)
    try:
        model = MODELS[choose("model", given, MODELS)]
    except TrackerError as error:
        raise TrackerError(f"{error} Or name your own, as FILE.py:OBJECT.") from None
    if timeout is not None:
        raise TrackerError(f"{model.name} is built in, and always ends. A timeout is for your own models.")
    return model
