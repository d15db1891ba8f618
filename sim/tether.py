"""Ties a child's life to this process's, even if this one is killed and the child is stuck."""

import subprocess
import sys
from contextlib import suppress

import psutil

# Its input ends when this process closes it or dies. Windows has no process groups to signal.
_GUARD = """
import os, sys
sys.stdin.read()
try: getattr(os, "killpg", os.kill)(int(sys.argv[1]), 9)
except OSError: pass
"""


class Tether:
    """For a child that leads a session of its own, which holds whatever it starts."""

    def __init__(self, pid: int) -> None:
        line = [sys.executable, "-I", "-S", "-c", _GUARD, str(pid)]
        self._child = psutil.Process(pid)
        self._guard = subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )

    def cut(self) -> None:
        """Kill the child and all that it started. Do so when it ends too, before its number is reused."""
        with suppress(psutil.Error):  # some may have left its session, and Windows has none
            for each in self._child.children(recursive=True):
                each.kill()
        assert self._guard.stdin
        self._guard.stdin.close()
        self._guard.wait()
