"""Hands batches to a Dask cluster. A thread sees each one through."""

import asyncio
import logging
import math
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

from tracker.running.executors import Timed, Workforce
from tracker.showing.addresses import without_password
from tracker.sim.contract import Batch, Model
from tracker.sim.inputs import TrackerError
from tracker.sim.user.model import UserModel

try:
    import distributed
except ImportError:
    raise TrackerError(
        "A cluster needs Dask. Install tracker with its extra, as `tracker[cluster]`."
    ) from None

from tracker.running.cluster import host
from tracker.running.cluster.visits import Escort

log = logging.getLogger("tracker")

BATCH_SECONDS = 1.0
MOST_IN_HAND = 4_096
_BATCHES_A_SECOND = 50
_CONNECT_SECONDS = 10
_TRIES = 5  # after Dask's own, for a batch whose workers keep being lost


@dataclass(frozen=True)
class _Call:
    """Is made as it is unpickled. So the scheduler needs no tracker, and a worker without it says so."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _sealed(function: Callable[..., Any], *arguments: Any) -> bytes:
    """For `pickle.loads` on a worker, which checks its versions before it reads the rest."""
    calls = [_Call(host.require_versions, (host.versions(),)), _Call(function, arguments)]
    return pickle.dumps(_Call(itemgetter(1), (calls,)))


class Cluster(Workforce):
    def __init__(self, scheduler: Any) -> None:
        """`scheduler` is a Client, which is left open, or a cluster, an address or a scheduler file."""
        super().__init__(MOST_IN_HAND)
        self._is_ours = not isinstance(scheduler, distributed.Client)
        self._client: Any = _connect(scheduler) if self._is_ours else scheduler
        self._futures: set[distributed.Future] = set()
        self._escort: Escort | None = None
        self._lock = threading.Lock()
        self._threads_there, self._counted_at, self._is_closed = -1, -math.inf, False
        try:
            self._ask(None, str)
        except BaseException:
            self.shutdown()
            raise

    def slots(self) -> int:
        """Twice the cluster's threads: that hides the journey, and makes an adaptive cluster grow."""
        if time.monotonic() - self._counted_at > 1:
            with self._explained():
                count = sum(self._client.nthreads().values())
            if not count and self._threads_there:
                log.warning("The cluster has no workers. Waiting for one to join.")
            self._threads_there, self._counted_at = count, time.monotonic()
        return min(2 * max(self._threads_there, 1), MOST_IN_HAND)

    def batch_seconds(self, model: Model) -> float:
        """Longer on a large cluster, as each batch costs this process and the scheduler time."""
        return BATCH_SECONDS * max(1, self._threads_there / _BATCHES_A_SECOND)

    def simulate(self, model: Model, batch: Batch, window: int) -> Timed:
        if not model.built_in:
            with self._lock:
                self._escort = self._escort or Escort(cast("UserModel", model), self._send, self._ask)
            return self._escort.simulate(batch, window)
        return cast("Timed", self._send(model.name, batch, window).timed)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_closed = True
        super().shutdown(wait=False, cancel_futures=True)
        # A worker cleans up by itself if it does not hear of this.
        with suppress(Exception):
            if self._client.status == "running":
                self._client.cancel(list(self._futures))
                if self._escort:
                    self._ask(None, host.dismiss, self._escort.name, timeout=5)
        if self._is_ours:
            # One that is trying to reconnect logs a long traceback when it is closed.
            with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
                self._client.close()

    def _send(self, model: str | host.Visit, batch: Batch, window: int) -> host.Answer:
        task, lost = _sealed(host.simulate, model, batch, window), 0
        while not self._is_closed:
            with self._explained():
                future = self._client.submit(pickle.loads, task, key=f"tracker-{uuid4().hex}")
                self._futures.add(future)
                try:
                    return future.result()
                except distributed.KilledWorker:
                    if (lost := lost + 1) == _TRIES:
                        raise TrackerError(
                            "Every worker that takes one batch is lost. See their logs."
                        ) from None
                finally:
                    self._futures.discard(future)
        raise CancelledError

    def _ask(
        self, worker: str | None, function: Callable[..., Any], *arguments: Any, timeout: float | None = None
    ) -> Any:
        """Ahead of that worker's batches, or of every worker's. One that is lost meanwhile gives None."""
        with self._explained():
            answers = self._client.run(
                asyncio.to_thread,
                pickle.loads,
                _sealed(function, *arguments),
                workers=worker and [worker],
                on_error="return",
                callback_timeout=timeout,
            )
            for answer in answers.values():
                if isinstance(answer, Exception) and not isinstance(answer, ConnectionError | TimeoutError):
                    raise answer
        return None if isinstance(answer := answers.get(worker), Exception) else answer

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise TrackerError(f"A worker is refused: {error}. Install the same tracker there.") from None
        except TrackerError:
            raise
        except Exception as error:
            if self._client.status == "running" and not isinstance(
                error, CancelledError | distributed.comm.CommClosedError
            ):
                raise
            raise TrackerError(
                "The cluster's scheduler has gone. Finished runs are stored; the same command does the rest."
            ) from None


def _connect(scheduler: Any) -> distributed.Client:
    if isinstance(scheduler, str | os.PathLike):
        scheduler = os.fspath(scheduler).strip()
    name = "scheduler_file" if str(scheduler).endswith(".json") else "address"
    if name == "scheduler_file" and not Path(scheduler).is_file():
        raise TrackerError(f"There is no scheduler file {scheduler}. Start the scheduler first.")
    if not scheduler:  # Dask would start a cluster of its own
        raise TrackerError("The scheduler's address is empty. Give one such as tcp://HOST:8786.")
    try:
        return distributed.Client(**{name: scheduler}, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, KeyError) as error:
        message = (
            f"Cannot reach a Dask scheduler at {scheduler}. Check that it is running. Dask says: {error}"
        )
        raise TrackerError(without_password(message, str(scheduler))) from None
