"""Runs the MLflow UI on this machine."""

import atexit
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from tracker.showing.addresses import without_password
from tracker.sim.inputs import TrackerError
from tracker.sim.tether import Tether

HOST = "127.0.0.1"
DEFAULT_PORT = 5000
_START_SECONDS = 120


class Server:
    def __init__(self, uri: str, port: int | None) -> None:
        """Returns once the UI answers. Without a port it takes 5000, or any free one."""
        self.port = _free_port(port)
        self.address = f"http://{HOST}:{self.port}"
        # An empty folder, because Python would import a user's own files from the current one.
        self._folder = TemporaryDirectory()
        self._log = Path(self._folder.name, "server.log")
        # One worker and no job runner: a fifth of the default's memory and start-up time.
        command = ["-m", "mlflow", "server", "--host", HOST, "--port", str(self.port), "--workers", "1"]
        settings = {
            "MLFLOW_BACKEND_STORE_URI": uri,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_ENABLE_AI_GATEWAY": "false",
        }
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, *command, "--no-serve-artifacts"],
                cwd=self._folder.name,
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._tether, self._uri = Tether(self._process.pid), uri
        atexit.register(self.stop)
        try:
            self._await_answer()
        except BaseException:
            self.stop()
            raise

    def wait(self) -> None:
        if self._process.wait():
            raise self._failure("stopped")

    def stop(self) -> None:
        self._tether.cut()
        self._process.kill()  # in case the guard has been killed
        self._process.wait()
        self._folder.cleanup()

    def _await_answer(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), closing(HTTPConnection(HOST, self.port, timeout=5)) as connection:
                connection.request("GET", "/health")
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.2)
        raise self._failure("did not start")

    def _failure(self, what: str) -> TrackerError:
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return TrackerError(f"The MLflow UI {what}. Its last words: {without_password(last, self._uri)}")


def _free_port(port: int | None) -> int:
    for candidate in [DEFAULT_PORT, 0] if port is None else [port]:
        with suppress(OSError), socket.create_server((HOST, candidate)) as probe:
            return probe.getsockname()[1]
    raise TrackerError(f"Port {port} is in use or not allowed. Choose another, or leave the port out.")
