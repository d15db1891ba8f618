import json
import tracemalloc
from pathlib import Path

import pytest
from processes import started

import tracker

WATCHED = """
import json, sys
calls = []
def stop_and_note(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        calls.append(repr(details))
        raise OSError
sys.addaudithook(stop_and_note)
import tracker
tracker.sweep("d", model="sine", points=30, shard="1/1")
tracker.merge()
tracker.fit("d", method="nearest")
tracker.compare(), tracker.check(), tracker.export("out"), tracker.prune(yes=True), tracker.sql("FROM runs")
print(json.dumps(calls))
"""


def test_nothing_calls_out(monkeypatch):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    for name in ("PYTEST_CURRENT_TEST", "CI"):  # MLflow is quiet anyway when it sees these
        monkeypatch.delenv(name, raising=False)
    with started(["-c", WATCHED], "python") as process:
        printed, errors = process.communicate()
    assert printed and json.loads(printed) == [], errors
    assert process.returncode == 0 and "Warning" not in errors, errors


@pytest.mark.parametrize(
    "address",
    [
        "http://ada:hunter2@127.0.0.1:{port}",
        "http://ada:hunter2%40x@127.0.0.1:{port}/mlflow",
        "http://hunter2@127.0.0.1:{port}",
        "http://127.0.0.1:{port}/?token=hunter2",
        "postgresql://ada:hunter2/x@127.0.0.1:{port}/runs",
        "postgresql://127.0.0.1:{port}/runs?user=ada&password=hunter2",
        "nonsense://ada:hunter2 x@127.0.0.1:{port}",
    ],
)
def test_a_password_is_never_printed(address, monkeypatch, cli, caplog, closed_port):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address.format(port=closed_port))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    result = cli("compare")
    assert result.exit_code == 1 and "127.0.0.1" in result.stderr
    assert "hunter2" not in result.output + caplog.text


@pytest.mark.parametrize(
    "line",
    [
        "simulate --set agents=1000000000",
        "simulate --set max_steps=1000000000000",
        "simulate --runs 1000000000000",
        "simulate --set site_qualities=" + ",".join(["0.5"] * 1001),
        "sample --condition random --starts 1000000000",
        "sweep d --model fire --points 1000000000",
        "simulate --model fire --set size=1000000",
        "check --runs 1000000000",
        "simulate huge.csv",
        "simulate --config huge.csv",
        "import d huge.csv",
    ],
    ids=lambda line: line[:40],
)
def test_input_past_a_limit_is_refused_before_it_is_read_or_made(line, cli, workspace):
    with Path("huge.csv").open("wb") as file:
        file.truncate(10**10)
    cli(line)  # loads what the command needs
    tracemalloc.start()
    result = cli(line)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.exit_code == 1 and peak < 20_000_000
    assert not workspace.exists() and tracker.status().runs == 0
