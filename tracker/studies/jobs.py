"""Gives each core a process, since PyTorch gains little from a second thread at these sizes."""

import os
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Any, Protocol

import psutil
from joblib import Parallel, delayed

from tracker.running.session import Session
from tracker.showing.progress import progress_bar

_MOST_PROCESSES = 8  # each takes about a gigabyte


class Job(Protocol):
    @property
    def effort(self) -> int: ...

    def __call__(self) -> Any: ...


def run_jobs(jobs: Sequence[Job], session: Session, description: str) -> list[Any]:
    """Their results, in their order."""
    # Longest first, so that no core is left alone with one at the end.
    order = sorted(range(len(jobs)), key=lambda place: -jobs[place].effort)
    processes = max(min(session.workers, _MOST_PROCESSES, len(jobs)), 1)
    pool = Parallel(
        processes,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    total, spent, results = sum(job.effort for job in jobs), 0, {}
    with progress_bar(description, 100, "%", session.progress) as bar, warnings.catch_warnings():
        # Between jobs, joblib replaces a process whose memory has grown. Nothing is lost by that.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        for place, result in pool(delayed(_placed)(place, jobs[place]) for place in order):
            results[place], spent = result, spent + jobs[place].effort
            bar.update(100 * spent // total - bar.n)
    return [results[place] for place in range(len(jobs))]


def _end_with(parent: int) -> None:
    """joblib's processes would finish their jobs, and then wait minutes, after their parent is killed."""

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _placed(place: int, job: Job) -> tuple[int, Any]:
    return place, job()
