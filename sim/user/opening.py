"""From what the user gave to a model."""

import logging
import os
import sys
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from ..inputs import TrackerError
from .model import StepwiseModel, UserModel
from .objects import Survey, is_local
from .origins import InFile, InMemory, InModule, parse_origin
from .workers import Workers

log = logging.getLogger("tracker")


def open_user_model(given: Any, workspace: Path, timeout: float | None) -> UserModel:
    is_name = isinstance(given, str | os.PathLike)
    workers = Workers(parse_origin(os.fspath(given)), workspace) if is_name else _for_object(given, workspace)
    return (StepwiseModel if workers.start().description.conditions else UserModel)(workers, timeout)


def _for_object(target: Any, workspace: Path) -> Workers:
    """From its file if that still gives the same object, so that Python and the command share runs."""
    module = getattr(target, "__module__", None) or "__main__"
    name = getattr(target, "__qualname__", type(target).__name__)
    path = getattr(sys.modules.get(module), "__file__", None)
    found = reduce(lambda owner, each: getattr(owner, each, None), name.split("."), sys.modules.get(module))
    is_importable = module != "__main__" and found is target
    if is_importable and not is_local(module):
        return Workers(InModule(module, name, Path.cwd()), workspace)
    survey = Survey(target)
    if is_importable and path:
        with suppress(TrackerError):
            workers = Workers(InFile(Path(path).resolve(), name), workspace)
            if workers.call("survey", sorted(survey.imported)) == survey.parts:
                return workers
            workers.close()
        log.warning(
            f"{name} in memory differs from what {Path(path).name} gives now. Running the one in memory. "
            "If you have edited the file, reload it."
        )
    named = getattr(target, "func", target)  # of a partial
    label = f"{getattr(named, '__module__', module)}:{getattr(named, '__name__', name)}"
    return Workers(InMemory(label, Path.cwd(), survey.pickled(), survey.parts, survey.mentions), workspace)
