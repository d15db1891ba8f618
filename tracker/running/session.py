"""One command's settings, checked before anything is stored, with its store and its runner."""

import logging
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypedDict, cast

from joblib import cpu_count

from tracker import limits
from tracker.cases import Cases, Stream, World
from tracker.files import read_text
from tracker.locks import Busy
from tracker.running.executors import Workforce
from tracker.running.runner import OnFailure, Runner
from tracker.running.shards import WHOLE, GivenShard, Shard
from tracker.sim.contract import Model, Parameters, StateModel
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import find_model
from tracker.store.database import Store
from tracker.store.labels import Labels, add_labels, read_labels
from tracker.store.overview import add_usage
from tracker.store.versions import note_use
from tracker.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from tracker.sim.user.model import UserModel

log = logging.getLogger("tracker")


class Options(TypedDict, total=False):
    """Keywords of every function that simulates. `Session` has their defaults."""

    workspace: PathLike | None
    model: Any  # a name, FILE.py:OBJECT, or the object itself
    config: PathLike | None
    parameters: Mapping[str, Any] | None
    steps: int | None
    seed: int
    workers: int | None
    scheduler: Any  # Dask's: an address, a scheduler file, a Client or a cluster
    timeout: float | None
    retry_failed: bool
    window: int
    slow_threshold: float | None
    progress: bool


class Session:
    """A user's model has processes, which end with the `with` block."""

    model: Model

    def __init__(
        self,
        command: str,
        workspace: PathLike | None = None,
        model: Any = "hub_swarm",
        config: PathLike | None = None,
        parameters: Mapping[str, Any] | None = None,
        steps: int | None = None,
        seed: int = 0,
        workers: int | None = None,
        scheduler: Any = None,
        timeout: float | None = None,
        retry_failed: bool = False,
        window: int = limits.DEFAULT_WINDOW,
        slow_threshold: float | None = None,
        progress: bool = True,
        refuse_failures: bool = False,
        shard: GivenShard = None,
    ) -> None:
        self.command, self.progress, self.notes = command, progress, list[str]()
        self.seed = limits.whole_number("seed", seed, 0, limits.MAX_SEED)
        self.window = limits.whole_number("window", window, 1, limits.MAX_WINDOW)
        self.workers = limits.whole_number(
            "workers", cpu_count() if workers is None else workers, 1, limits.MAX_WORKERS
        )
        self.slow_threshold = self._threshold = limits.above_zero("slow_threshold", slow_threshold, "steps")
        timeout = limits.above_zero("timeout", timeout, "seconds")
        configured = _read_config(config) if config else {}
        self.shard = Shard.parse(shard) or WHOLE
        self.workspace = whole = Workspace(workspace)
        if shard is not None and not whole.named:
            self.workspace = Workspace(whole.shards / f"{self.shard.number}-of-{self.shard.count}")

        with ExitStack() as closing:
            self._presence = ExitStack()
            closing.callback(self._presence.close)
            self.store = Store(self.workspace.store, until=self._presence)
            self.model = find_model(model, whole.folder, timeout)
            closing.callback(self.model.close)
            self._local = workforce = Workforce(self.workers)
            if scheduler is not None:
                from tracker.running.cluster.driver import Cluster

                workforce = Cluster(scheduler)
            for each in {self._local, workforce}:
                closing.callback(each.shutdown, wait=False, cancel_futures=True)
            on_failure = OnFailure(timeout, retry_failed, refuse_failures)
            self.runner = Runner(self.store, workforce, self._local, progress, on_failure)

            self.model_option = model if isinstance(model, str) else self.model.name  # for a command to paste
            self.set = {self.model.parameter(name): value for name, value in (parameters or {}).items()}
            if steps is not None:
                if self.model.steps_parameter is None:
                    raise TrackerError(f"{self.model.name} has no parameter for steps to set. Leave it out.")
                self.set[self.model.steps_parameter] = steps
            self.given = {self.model.parameter(name): configured[name] for name in configured} | self.set
            self._check_model()
            self._closing = closing.pop_all()

    def _check_model(self) -> None:
        """For a subclass that asks more of it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._closing:
            if error is None and any((counts := self.runner.cost().counts).values()):
                # Mere figures are not worth a long wait, or failing a command whose work is done.
                with suppress(Busy), self.store.writing(hurried=True) as transaction:
                    add_usage(transaction, self.command, **counts)
                    if not self.model.built_in:
                        note_use(transaction, self.model.version)

    def admit(self, candidates: Sequence[Parameters]) -> None:
        """Settle the version of a user's model, which cases need for their ids."""
        if not self.model.built_in and not hasattr(self.model, "version"):
            from tracker.running.versions import settle_version

            self.notes += settle_version(self.store, cast("UserModel", self.model), candidates, self._local)

    @cached_property
    def world(self) -> World:
        parameters = self.model.resolve(self.given)
        self.admit([parameters])
        return World(self.model, parameters)

    def default_case(self) -> Cases:
        if isinstance(self.model, StateModel):
            return Cases.of(self.world, self.model.default_start(self.world.parameters)[None])
        return Cases.across([self.world])

    def measure(self, cases: Cases, purpose: str, runs: int, window: int, description: str) -> Labels:
        """Simulate what is missing, and summarise replicates 0 to `runs` − 1 of each case."""
        stream = Stream(self.seed, purpose)
        self.runner.ensure(cases, stream, runs, window, description)
        with self.store.reading() as transaction:
            return read_labels(transaction, cases.ids, stream, runs, self.slow_threshold)

    def label(self, cases: Cases, purpose: str, runs: int, window: int, description: str) -> Labels:
        """`measure`, and list the result in the `labels` view."""
        labels = self.measure(cases, purpose, runs, window, description)
        with self.store.writing() as transaction:
            add_labels(transaction, cases.ids, Stream(self.seed, purpose), runs, self.slow_threshold)
        if (share := labels.timeouts.sum() / labels.runs.sum()) > 0.5:
            log.warning(
                f"{description}: most runs timed out ({share:.0%}), so mean times are only lower bounds. "
                "Raise max_steps, or change the world so that it can decide."
            )
        return labels


class StateSession(Session):
    """For a command that samples starts, which only some models have."""

    model: StateModel

    def _check_model(self) -> None:
        if not isinstance(self.model, StateModel):
            raise TrackerError(
                f"{self.model.name} cannot begin from a given state, which `{self.command}` needs. "
                "Use `tracker sweep`, or write it as a stepwise model."
            )
        self.settle_in(self.world)

    def settle_in(self, world: World) -> None:
        """Make this the session's world. Its slow threshold is None until measured, unless customary."""
        self.world, self.slow_threshold = (
            world,
            self._threshold or self.model.slow_threshold(world.parameters),
        )


def _read_config(path: PathLike) -> dict[str, Any]:
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise TrackerError(f"{path} is not valid TOML: {error}. Write one `name = value` a line.") from None
    table = content.get("parameters")
    return table if isinstance(table, dict) and len(content) == 1 else content
