"""The processes that run a user's model. One that sticks or crashes costs only its own run."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import psutil

from ..contract import Failure
from ..inputs import TrackerError
from ..tether import Tether
from .forms import Outcome, Run
from .origins import Origin
from .parts import Parts, describe, short
from .serving import Description
from .surroundings import Surroundings

_MARK = "TRACKER_WORKER"
# The parent's import path, but not its main script, which need not guard against being imported.
_BOOT = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from {} import serve; serve()"
_ALWAYS_CHECKED = ("named:", "exists:", "waived:", "rolling:")  # even if seen on loading
_SPARE_BYTES = 200_000_000
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Crash(TrackerError):
    pass


class Overdue(Exception):
    pass


class _Process:
    def __init__(
        self, origin: Origin, workspace: Path, working: Path, imports: list[str], cache: str
    ) -> None:
        # The order of a set of texts follows the hash seed, and a run must not depend on its process.
        settings = {**dict.fromkeys(_THREAD_LIMITS, "1"), **os.environ, "PYTHONHASHSEED": "0", _MARK: "1"}
        # Numba's own cache would keep compiled code after an edit to a global or another file.
        settings["NUMBA_CACHE_DIR"] = cache
        line = [
            sys.executable,
            "-P",
            "-c",
            _BOOT.format(Description.__module__),
            json.dumps(imports, default=str),
        ]
        # A session of its own keeps Ctrl-C from looking like a failure of the model.
        self._child: Any = subprocess.Popen(
            line,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=working,
            env=settings,
            start_new_session=True,
        )
        self._tether = Tether(self._child.pid)
        self._greeting, self._overdue = pickle.dumps((origin, workspace)), False

    def begin_weighing(self) -> None:
        """Its usual size is what it has after a second's work."""
        self._usual_bytes, self._weighed_at = 0, time.monotonic()

    def is_bloated(self) -> bool:
        """Many models leak, Mesa's among them, as each is meant to run once."""
        if time.monotonic() - self._weighed_at < 1:
            return False
        used, self._weighed_at = psutil.Process(self._child.pid).memory_info().rss, time.monotonic()
        self._usual_bytes = self._usual_bytes or used
        return used > 1.5 * self._usual_bytes + _SPARE_BYTES

    @property
    def alive(self) -> bool:
        return not self._overdue and self._child.poll() is None

    def call(self, method: str, *arguments: Any, timeout: float | None = None) -> tuple[Any, Parts]:
        timer = threading.Timer(timeout, self._expire) if timeout else None
        try:
            self._child.stdin.write(self._greeting + pickle.dumps((method, arguments)))
            self._child.stdin.flush()
            self._greeting = b""
            if timer:
                timer.start()
            return pickle.load(self._child.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            code = self._child.wait()
            self.kill()
            if self._overdue:
                raise Overdue from None
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise Crash(f"The worker process crashed ({cause}).") from None
        finally:
            if timer and timer.is_alive():
                timer.cancel()
                timer.join()  # or it could still kill the process under its next run

    def kill(self) -> None:
        """With any programs that the model started."""
        self._tether.cut()
        self._child.kill()  # in case the guard has been killed
        self._child.wait()

    def _expire(self) -> None:
        self._overdue = True
        self.kill()


class Workers:
    """Lends a process to each thread that calls, and gathers the parts that the model turns out to use."""

    def __init__(
        self, origin: Origin, workspace: Path, working: Path | None = None, imports: list[str] | None = None
    ) -> None:
        if _MARK in os.environ:
            raise TrackerError(
                'Its file calls tracker as it loads. Put that under `if __name__ == "__main__":`.'
            )
        self.origin, self.workspace, self._imports = origin, workspace, imports
        self.surroundings = Surroundings(origin.root, workspace, working or Path.cwd())
        self.on_loading: Parts = {}  # known once the model has loaded
        self.loaded: Parts = {}  # the same, by short keys
        self.found: Parts = {}  # known only from its runs
        self._cache = TemporaryDirectory(prefix="tracker-", ignore_cleanup_errors=True)
        self._idle: list[_Process] = []
        self._all: set[_Process] = set()
        self._lock, self._stopped = threading.Lock(), ""  # and why

    def start(self) -> Self:
        """Load the model, for its description and its parts."""
        with self._borrow():
            return self

    def close(self) -> None:
        with self._lock:
            self._stopped, processes = self._stopped or "The workers have been stopped.", list(self._all)
        for process in processes:
            process.kill()
        self._cache.cleanup()

    def call(self, method: str, *arguments: Any) -> Any:
        with self._borrow() as process:
            return self._answer(*process.call(method, *arguments))

    def run(self, runs: list[Run], timeout: float | None) -> list[Outcome | Failure]:
        if timeout is None and len(runs) > 1:
            # After a crash, only one run at a time can show which is to blame.
            with suppress(Crash):
                return self.call("run", runs)
        return [self._run_alone(run, timeout) for run in runs]

    def _run_alone(self, run: Run, timeout: float | None, tries: int = 2) -> Outcome | Failure:
        with self._borrow() as process:
            try:
                return self._answer(*process.call("run", [run], timeout=timeout))[0]
            except Overdue:
                return Failure(f"The run passed the timeout of {timeout:g} s.", timeout)
            except Crash as crash:
                if tries == 1 and not self._stopped:
                    return Failure(str(crash))
        return self._run_alone(run, timeout, max(tries - 1, 1))

    @contextmanager
    def _borrow(self) -> Iterator[_Process]:
        with self._lock:
            if self._stopped:
                raise TrackerError(self._stopped)
            is_new = not self._idle
            place = (
                self.origin,
                self.workspace,
                self.surroundings.working,
                self._imports or sys.path,
                self._cache.name,
            )
            process = _Process(*place) if is_new else self._idle.pop()
            self._all.add(process)
        if is_new:
            self._load(process)
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                if process.alive and process.is_bloated():
                    process.kill()
            with self._lock:
                self._idle.append(process) if process.alive else self._all.discard(process)

    def _load(self, process: _Process) -> None:
        try:
            answer, parts = process.call("load")
            if isinstance(answer, TrackerError):
                raise answer
        except BaseException as error:
            process.kill()
            if not self.loaded:
                self._cache.cleanup()
            if isinstance(error, TrackerError):
                raise TrackerError(f"Cannot load {self.origin.name.rstrip(':')}. {error}") from None
            raise
        if not self.loaded:
            self.description: Description = answer
            self.surroundings.folders = answer.folders
            fixed = [
                key for key in parts if not key.startswith(_ALWAYS_CHECKED) and f"rolling:{key}" not in parts
            ]
            self.on_loading = {key: parts[key] or self.surroundings.read(key) for key in fixed}
            self.loaded = {short(key): value for key, value in self.on_loading.items()}
        self.note(parts)
        process.begin_weighing()

    def roll(self) -> list[str]:
        """Read again the inputs that the model rewrites. Returns their keys."""
        keys = [key.removeprefix("rolling:") for key in list(self.found) if key.startswith("rolling:")]
        self.found.update({key: self.surroundings.read(key) for key in keys})
        return keys

    def _is_its_own(self, key: str, news: Parts) -> bool:
        return any(f"{mark}:{key}" in each for mark in ("waived", "rolling") for each in (news, self.found))

    def _answer(self, answer: Any, news: Parts) -> Any:
        self.note(news)
        if isinstance(answer, TrackerError):
            raise TrackerError(f"{self.origin.name} failed. {answer}")
        return answer

    def note(self, news: Parts) -> None:
        """Parts that have been used. An empty digest is for us to read."""
        for key, value in news.items():
            known = self.loaded.get(short(key)) or self.found.get(key)
            if known is None:
                self.found[key] = value or self.surroundings.read(key)
            elif value and value != known and not self._is_its_own(key, news):
                # A worker reports a change only once, so none may be given more to do.
                self._stopped = (
                    f"While {self.origin.name} was running, {describe(key)} changed. The runs from before "
                    "that are kept. Run the command again. If the model itself has that file written, "
                    "have it use a temporary folder."
                )
                raise TrackerError(self._stopped)
