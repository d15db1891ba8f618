"""The values that a shell offers. They load only when asked for, to keep `--help` quick."""

from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name

from typer import Context

import tracker


def offering(*collections: str) -> Callable[[], list[str]]:
    """The names in each `module:COLLECTION`."""
    return lambda: [name for each in collections for name in resolve_name(each)]


def dataset_names(context: Context) -> list[str]:
    with suppress(tracker.TrackerError):
        return [each.name for each in tracker.datasets(workspace=context.params.get("workspace"))]
    return []


model_names = offering("tracker.sim.registry:MODELS")
blend_names = offering("tracker.sampling.blends:BLENDS")
