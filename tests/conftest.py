import gc
import os
import shlex
import shutil
import socket
from contextlib import contextmanager
from functools import cache

import duckdb
import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import tracker
import tracker.tracking  # sets MLflow's defaults before any test loads it
from tracker.cli import app
from tracker.store import connection, formats

# The tests share the cores, where spare threads only spin. Only those about GPUs look for one.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}

gc.set_threshold(200_000)  # as the command does, because imports create many objects and no garbage

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Run each test in its long form.")
    parser.addoption("--kills", type=int, default=3, help="How often the fault tests kill a sampler.")
    parser.addoption(
        "--small-disk", help="An empty file system to fill. Without one, a file size limit stands in."
    )


def pytest_collection_modifyitems(items):
    """Run the slow files first, so that the test processes finish together."""
    items.sort(key=lambda item: item.path.parent.name != "tracker")


def pytest_collection_finish():
    gc.freeze()  # the libraries are loaded, and need no sweeping


def pytest_sessionfinish():
    gc.unfreeze()  # or extension modules report their frozen objects as leaks at exit


@pytest.fixture(autouse=True, scope="session")
def shortcuts(tmp_path_factory, select_size):
    """The migrations run once, and later workspaces get copies. Commands in other processes run them all."""
    from tracker.tracking import database

    folder, create, migrate = tmp_path_factory.mktemp("blank"), formats.create, database._migrate

    @cache
    def blank_store():
        create(folder / "store.duckdb")
        return folder / "store.duckdb"

    @cache
    def blank_mlflow():
        migrate(folder / "mlflow.db", folder / "mlflow.db")
        return folder / "mlflow.db"

    def migrate_mlflow(draft, path):
        return migrate(draft, path) if draft.exists() else shutil.copy(blank_mlflow(), draft)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "create", lambda path: shutil.copy(blank_store(), path))
        patch.setattr(database, "_migrate", migrate_mlflow)
        patch.setattr("tracker.training.run._MOST_THREADS", 1)
        patch.setattr("tracker.learn.gat_training._LEAST_EXAMPLES_AN_EPOCH", 1000)
        if select_size(short=True, long=False):
            # The test processes already fill the CPUs. Tests of concurrency set `workers` or use processes.
            patch.setitem(connection._SETTINGS, "threads", 1)
            patch.setattr("tracker.running.session.cpu_count", lambda: 1)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("TRACKER_WORKSPACE", raising=False)
        yield


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test has its own folder and default workspace."""
    monkeypatch.chdir(tmp_path)
    return tmp_path / "tracker-workspace"


@pytest.fixture(scope="session")
def select_size(request):
    """Return a function that selects its `short` argument in `make test`, and `long` in `make verify`."""
    return lambda *, short, long: long if request.config.getoption("--long") else short


@pytest.fixture(scope="session")
def limit_fit_steps():
    """Return a context manager in which a fit takes `step_count` steps, or its default number for None."""

    @contextmanager
    def limit_steps(step_count):
        with pytest.MonkeyPatch.context() as patch:
            if step_count is not None:
                patch.setattr("tracker.learn.inverse.forward._STEPS", {0: step_count})
                patch.setattr("tracker.learn.inverse.mixture._STEPS", step_count // 3)
            yield

    return limit_steps


@pytest.fixture
def brief_fits(limit_fit_steps):
    """For tests of what is done with a fit, which need no close one."""
    with limit_fit_steps(300):
        yield


@pytest.fixture
def cli():
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def rows():
    def query(text, workspace=None):
        return [tuple(row.values()) for row in tracker.sql_table(text, workspace=workspace).to_pylist()]

    return query


@pytest.fixture
def contents():
    """Everything that was simulated or listed, in a fixed order."""

    def read(workspace="tracker-workspace"):
        tables = ("_case", "_run", "_trajectory", "_member", "_label", "_point")
        with duckdb.connect(f"{workspace}/tracker.duckdb", read_only=True) as client:
            return [client.sql(f"FROM {table} ORDER BY ALL").fetchall() for table in tables]

    return read


@pytest.fixture
def edit_store():
    def edit(statement, workspace="tracker-workspace"):
        with duckdb.connect(f"{workspace}/tracker.duckdb") as client:
            client.execute(statement)

    return edit


@pytest.fixture
def closed_port():
    """One on this machine that is ours, and answers nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
