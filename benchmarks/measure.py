"""Times a command or a call, with its peak memory."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

TRACKER = Path(sys.executable).with_name("tracker")
# A small parent, because a child's peak memory starts from that of the process that forked it.
_PARENT = """
import resource, subprocess, sys, time
began = time.perf_counter()
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as child:
    serves = sys.argv[2] == "ui"
    printed = child.stdout.readline() if serves else child.stdout.read()
    ended = time.perf_counter()
    if serves:
        child.terminate()
seconds = (ended if serves else time.perf_counter()) - began
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, printed)
sys.exit(child.returncode)
"""


class Timing(NamedTuple):
    seconds: float
    gigabytes: float  # of the largest process
    result: Any


def program(*words: object, folder: Path | str | None = None) -> Timing:
    line = [sys.executable, "-ISc", _PARENT, *map(str, words)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{words} failed: {done.stderr}")
    seconds, peak, printed = done.stdout.split(" ", 2)
    return Timing(float(seconds), int(peak) / (1e9 if sys.platform == "darwin" else 1e9 / 1024), printed)


def command(workspace: Path | str, *words: object) -> Timing:
    """The result is what it prints with --json."""
    done = program(TRACKER, *words, "--workspace", workspace, "--json")
    return done._replace(result=json.loads(done.result))


def fresh(*words: object) -> Timing:
    with TemporaryDirectory() as workspace:
        return command(workspace, *words)


def call(function: Any, *arguments: Any, **keywords: Any) -> Timing:
    """The memory is this whole session's, looked at every 20 ms."""
    session, peaks, done = psutil.Process(), [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peaks.append(session.memory_info().rss)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    began = time.perf_counter()
    result = function(*arguments, **keywords)
    seconds = time.perf_counter() - began
    done.set()
    watcher.join()
    return Timing(seconds, max(session.memory_info().rss, *peaks, 0) / 1e9, result)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def spread(values: list[float]) -> str:
    """The median, least and most."""
    return f"{figure(median(values))} ({figure(min(values))}–{figure(max(values))})"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
