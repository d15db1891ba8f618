"""A worker process: loads the model, then answers its parent's calls until the parent is gone."""

import inspect
import os
import pickle
import sys
import threading
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from ..contract import Failure
from ..inputs import TrackerError
from .forms import Form, Function, Outcome, Run, explain
from .generators import KEPT, is_generator, library_generator, seed_globals
from .origins import Origin
from .parts import Parts
from .signature import Signature
from .stepwise_form import METHODS, Stepwise
from .surroundings import Surroundings
from .watching import Watcher


@dataclass(frozen=True)
class Description:
    kind: str
    summary: str
    signature: Signature
    steps_parameter: str | None
    conditions: tuple[str, ...]
    seeded: bool
    folders: set[str]  # texts in the code that may name one


class _Server:
    def __init__(self, origin: Origin, workspace: Path) -> None:
        surroundings = Surroundings(origin.root, workspace, Path.cwd())
        self._origin, self.watcher = origin, Watcher(surroundings, origin.name.rpartition(":")[2])

    def load(self) -> Description:
        seed_globals(0)
        self._target = self._origin.load(self.watcher)
        self._form = form = _form_of(self._target, self._origin.name)
        for name, module in sorted(sys.modules.items()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and self.watcher.is_local(path) and name.partition(".")[0] != "tracker":
                kept = filter(is_generator, vars(module).values())
                KEPT.extend(each for each in kept if each not in [*KEPT, library_generator(type(each))])
        folders = self.watcher.mentions.folders()
        summary = inspect.cleandoc(self._target.__doc__ or "").partition("\n")[0]
        return Description(
            form.kind,
            summary,
            form.signature.for_parent(),
            form.steps_parameter,
            form.conditions,
            form.seeded,
            folders,
        )

    def survey(self, imported: list[str]) -> Parts:
        for name in imported:
            import_module(name)
        with self.watcher.paused():
            from .objects import Survey

            return Survey(self._target).parts

    def run(self, runs: list[Run]) -> list[Outcome | Failure]:
        outcomes = []
        for run in runs:
            self.watcher.begin_run(run.parameters)
            outcomes.append(self._form.attempt(run))
            self.watcher.end(worked=isinstance(outcomes[-1], Outcome))
        return outcomes

    def ask(self, method: str, *arguments: Any) -> Any:
        return getattr(self._form, method)(*arguments)


def _form_of(target: Any, name: str) -> Form:
    base = getattr(sys.modules.get("mesa"), "Model", ())
    if isinstance(target, type) and issubclass(target, base):
        from .mesa_form import MesaClass

        return MesaClass(target)
    if isinstance(target, base):
        raise TrackerError(f"{name} is a Mesa model that has been built. Give its class instead.")
    missing = [each for each in METHODS if not hasattr(target, each)]
    if not missing:
        return Stepwise(target)
    if callable(target) and not isinstance(target, type):
        return Function(target)
    raise TrackerError(
        f"{name} is no function or Mesa model class. To be stepwise, it needs {', '.join(missing)}."
    )


def serve() -> None:
    # The pipes are ours alone: what the model prints goes to standard error, and it can read nothing.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout, sys.argv = sys.stderr, sys.argv[:1]
    server, queue = _Server(*pickle.load(requests)), SimpleQueue[tuple[str, tuple[Any, ...]]]()
    threading.Thread(target=_listen, args=(requests, queue), daemon=True).start()
    while True:
        method, arguments = queue.get()
        try:
            answer = getattr(server, method)(*arguments)
        except (Exception, SystemExit) as error:
            answer = TrackerError(explain(error))
        server.watcher.end(worked=True)
        pickle.dump((answer, server.watcher.take_news()), replies)
        replies.flush()


def _listen(requests: BinaryIO, queue: SimpleQueue[Any]) -> None:
    """In a thread, so that a stuck run ends with its parent too."""
    try:
        while True:
            queue.put(pickle.load(requests))
    finally:
        os._exit(0)
