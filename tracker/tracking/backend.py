"""Where trainings are logged: the workspace's SQLite file, or `MLFLOW_TRACKING_URI`."""

import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from tracker.locks import Register, is_writable, turn
from tracker.showing.addresses import without_password
from tracker.sim.inputs import TrackerError
from tracker.tracking import database
from tracker.tracking.database import SQLITE, sqlite_uri
from tracker.workspace import Workspace

MODEL_TAG = "tracker.model"

# It logs a traceback for each error that it then raises.
logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)


class Backend:
    def __init__(self, workspace: Workspace, own: bool = False) -> None:
        """`own` takes the workspace's file, whatever the variable says."""
        self._workspace, self._trainings = workspace, Register(workspace.folder, "trainings")
        self._own = own or not os.environ.get("MLFLOW_TRACKING_URI")
        own_uri = sqlite_uri(workspace.mlflow_database)
        self.uri = own_uri if self._own else _absolute(os.environ["MLFLOW_TRACKING_URI"])
        self.is_server = self.uri.startswith(("http://", "https://"))

    @property
    def address(self) -> str:
        return without_password(self.uri, self.uri).rstrip("/")

    def exists(self) -> bool:
        return not self._own or self._workspace.mlflow_database.exists()

    def check(self) -> None:
        """Fails now on a bad tracking address, and not after minutes of simulation."""
        self.finished_runs(1)

    @contextmanager
    def client(self) -> Iterator[MlflowClient]:
        try:
            yield self._open()
        except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
            raise self._failure(error) from None

    def _open(self) -> MlflowClient:
        if not self._own:
            try:
                return MlflowClient(self.uri)
            except (ImportError, ValueError) as error:  # a driver is missing, or the address is malformed
                raise self._failure(error) from None
        self._workspace.folder.mkdir(parents=True, exist_ok=True)
        if not is_writable(self._workspace.mlflow_database):
            return MlflowClient(self.uri)
        with turn(self._workspace.mlflow_database):
            database.prepare(self._workspace)
            client = MlflowClient(self.uri)
            for experiment in _experiments(client, ViewType.ALL):
                if experiment.artifact_location != self._workspace.artifacts.as_uri():
                    database.follow_move(self._workspace, experiment.experiment_id)
            self._mark_the_killed(client)
        return client

    def _failure(self, error: Exception) -> TrackerError:
        if self._own and re.search("disk is full|disk I/O error", str(error)):
            return TrackerError(
                f"Cannot write {self._workspace.mlflow_database}: its disk is full or failing."
            )
        remedy = (
            "Check that file, and the free space." if self._own else "Check MLFLOW_TRACKING_URI, or unset it."
        )
        cause = without_password(str(error), self.uri).partition("\n")[0]
        return TrackerError(f"Cannot use MLflow at {self.address}. {remedy} It says: {cause}")

    @contextmanager
    def at_work_on(self, run_id: str) -> Iterator[None]:
        """If the block never ends, the next command to come here marks that run as killed."""
        with ExitStack() as stack:
            if self._own:
                with turn(self._workspace.mlflow_database):
                    stack.enter_context(self._trainings.signed(run_id))
            yield

    def _mark_the_killed(self, client: MlflowClient) -> None:
        for path, is_at_work in self._trainings.entries().items():
            if not is_at_work:
                with suppress(MlflowException):  # it may have been deleted
                    if client.get_run(run_id := path.name.partition("-")[0]).info.status == "RUNNING":
                        client.set_terminated(run_id, "KILLED")
                path.unlink(missing_ok=True)

    def read_artifact(self, run_id: str, name: str) -> bytes:
        if self._own:  # by its place, so that a workspace that has moved needs no repair to be read
            return (self._workspace.artifacts_of(run_id) / name).read_bytes()
        with self.client() as client, TemporaryDirectory() as folder:
            return Path(client.download_artifacts(run_id, name, folder)).read_bytes()

    def experiment(self, client: MlflowClient, model: str) -> str:
        """The id of the model's experiment, which is created if need be."""
        # The kind marks it as model training, for the UIs that read it.
        tags = {MODEL_TAG: model, "mlflow.experimentKind": "custom_model_development"}
        # A server has its own place for artifacts; a bare database would use the current folder.
        artifacts = None if self.is_server else self._workspace.artifacts.as_uri()
        for attempt in count(1):
            for experiment in _experiments(client):
                if experiment.tags[MODEL_TAG] == model:
                    return experiment.experiment_id
            # A deleted experiment keeps its name, and so does somebody else's.
            name = model if attempt == 1 else f"{model} ({attempt})"
            try:
                return client.create_experiment(name, artifacts, tags)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        raise AssertionError

    def finished_runs(self, limit: int, condition: str = "") -> list[Run]:
        """The latest trainings, newest first."""
        return self._finished("dataset_digest", limit, condition)

    def fits(self, limit: int, condition: str = "") -> list[Run]:
        """The latest finished fits, newest first."""
        return self._finished("rows_digest", limit, condition)

    def _finished(self, having: str, limit: int, condition: str) -> list[Run]:
        ours = f"attributes.status = 'FINISHED' AND params.{having} LIKE '%'"
        return self.search(limit, f"{ours} AND {condition}" if condition else ours)

    def search(self, limit: int, condition: str, deleted: bool = False) -> list[Run]:
        if not self.exists():
            return []
        with self.client() as client:
            view = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
            ids = [experiment.experiment_id for experiment in _experiments(client, view)]
            return list(client.search_runs(ids, condition, view, max_results=limit)) if ids else []


def comparison_link(base: str, runs: Sequence[Run]) -> str:
    """The UI's page that shows these runs side by side."""
    # Without this, a link opens in the GenAI view whatever the experiment's kind.
    view = "workflowType=machine_learning"
    if not runs:
        return f"{base}/#/?{view}"
    if len(runs) == 1:
        return f"{base}/#/experiments/{runs[0].info.experiment_id}/runs/{runs[0].info.run_id}?{view}"
    ids, experiments = [run.info.run_id for run in runs], sorted({run.info.experiment_id for run in runs})
    lists = [quote(json.dumps(each, separators=(",", ":")), safe=",") for each in (ids, experiments)]
    return f"{base}/#/compare-runs?runs={lists[0]}&experiments={lists[1]}&{view}"


def _absolute(uri: str) -> str:
    """The UI runs in another folder, where a relative path would name a new, empty database."""
    if not uri.startswith(SQLITE):
        return uri
    path, mark, query = uri.removeprefix(SQLITE).partition("?")
    return sqlite_uri(Path(unquote(path))) + mark + query


def _experiments(client: MlflowClient, view: int = ViewType.ACTIVE_ONLY) -> list[Experiment]:
    return list(client.search_experiments(view, filter_string=f"tags.`{MODEL_TAG}` LIKE '%'"))
