"""For tests that run tracker as users do, in processes of its own."""

import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


@contextmanager
def started(line, program="tracker", **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = shlex.split(line) if isinstance(line, str) else line
    with psutil.Popen([BIN / program, *words], **pipes | options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.Error):
                process.kill()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def have_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))
