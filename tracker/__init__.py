"""Run each simulation of an agent-based model once, keep it, and learn from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracker.sim.inputs import TrackerError

if TYPE_CHECKING:
    from tracker.api.check import check
    from tracker.api.compare import compare, ui
    from tracker.api.dataset import dataset, datasets
    from tracker.api.export import export
    from tracker.api.fit import fit
    from tracker.api.graph import graph
    from tracker.api.import_runs import import_runs
    from tracker.api.inspect import sql, sql_table, status
    from tracker.api.invert import invert
    from tracker.api.merge import merge
    from tracker.api.models import models
    from tracker.api.predict import predict
    from tracker.api.prune import prune
    from tracker.api.replay import replay
    from tracker.api.sample import sample
    from tracker.api.simulate import simulate
    from tracker.api.study import study
    from tracker.api.sweep import sweep
    from tracker.api.train import train

__all__ = [
    "TrackerError",
    "check",
    "compare",
    "dataset",
    "datasets",
    "export",
    "fit",
    "graph",
    "import_runs",
    "invert",
    "merge",
    "models",
    "predict",
    "prune",
    "replay",
    "sample",
    "simulate",
    "sql",
    "sql_table",
    "status",
    "study",
    "sweep",
    "train",
    "ui",
]

_SHARED_MODULES = {
    "ui": "compare",
    "datasets": "dataset",
    "sql": "inspect",
    "sql_table": "inspect",
    "status": "inspect",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a command pays only for the libraries that it needs.
    if name not in __all__:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    return getattr(import_module(f"tracker.api.{_SHARED_MODULES.get(name, name)}"), name)


def __dir__() -> list[str]:
    return __all__
